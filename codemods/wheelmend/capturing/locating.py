"""Find the keys that name one place only: the code that an edit changes, or the gap that it fills.

A context is a table of keys that narrow a search, such as `nested_in`, `within` and `follows`.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, takewhile, tee

import libcst as cst

from wheelmend.capturing import outlines
from wheelmend.capturing.draft import Draft, Table
from wheelmend.capturing.render import as_pattern
from wheelmend.editing.code_edit import MatchingEdit, clauses_around
from wheelmend.editing.search import Hit, Region
from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns.clauses import is_later_clause
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.scope import ScopePath, depth_in, qualified_name
from wheelmend.patterns.statements import (
    Block,
    Definition,
    Span,
    Statement,
    leaves_its_block,
    preamble_length,
    statements_of,
)
from wheelmend.patterns.tree import Place

_LONGEST_CONTEXT = 3  # statements on each side


class Locator:
    """Looks for anchors in the narrowest scope that holds a place."""

    def __init__(self, draft: Draft, inside: Place) -> None:
        self._draft = draft
        self._inside = inside
        self._hits: dict[tuple[str, bool], Iterator[Hit]] = {}

    @cached_property
    def scope(self) -> Place:
        """The innermost definition that a scope can name, or else the module."""
        *inner, module = self._inside.lineage()
        return next((place for place in inner if _is_nameable(place, self._draft.module)), module)

    def start_edit(self, op: str) -> Table:
        """Return the first keys of an edit in this scope: `op`, and `scope` if there is one."""
        table = {"op": op}
        name = qualified_name(self.scope)
        if name:
            table["scope"] = name
        return table

    def first_unique(self, texts: Sequence[str], context: Table) -> str | None:
        """Return the first statement pattern that has exactly one match in this context.

        Without a context it must also be distinctive, or another release could match by chance.
        """
        for text in texts:
            if not context and not _is_distinctive(text):
                continue
            if self._is_unique(text, context, statements=True):
                return text
        return None

    def unique_matches(
        self, texts: Sequence[str], span: Span, *, within: str = "", statements: bool = True
    ) -> Iterator[tuple[str, Table]]:
        """Yield each pattern and context that name the code to change, the simplest first.

        Every context has `nested_in`, so that similar code in another block is never changed.

        Args:
            texts: Patterns for the code at `span`, in order of preference.
            span: The statements that hold the code.
            within: A `within` pattern to start every context with.
            statements: Whether to match whole statements only.
        """
        clauses = clauses_around(self._inside, self.scope)
        base: Table = {"nested_in": [outlines.headers(clause)[0] for clause in clauses]}
        if within:
            base["within"] = within
        return self._unique(texts, span, base, statements=statements)

    def unique_anchors(
        self, texts: Sequence[str], span: Span, *, within: str = ""
    ) -> Iterator[tuple[str, Table]]:
        """Like `unique_matches`, for statements that only show where other code goes."""
        return self._unique(texts, span, {"within": within} if within else {}, statements=True)

    def _unique(
        self, texts: Sequence[str], span: Span, base: Table, *, statements: bool
    ) -> Iterator[tuple[str, Table]]:
        """Yield each pattern that has one match, with the keys of `base` and any that it needs."""
        says_where = "within" in base or any(map(_is_distinctive, base.get("nested_in", ())))
        distinctive = [text for text in texts if says_where or _is_distinctive(text)]

        def candidates() -> Iterator[tuple[str, Table]]:
            for text in distinctive:
                yield text, base
            for surroundings in self._surroundings(span):
                for text in texts:
                    yield text, base | surroundings
            for text in texts:
                if text not in distinctive:
                    yield text, base

        for text, context in candidates():
            if self._is_unique(text, context, statements=statements):
                yield text, context

    def _surroundings(self, span: Span) -> Iterator[Table]:
        """Yield the contexts of a span, from the one that quotes the least code to the most."""
        enclosing = self.enclosing(span)
        yield from enclosing
        statements = statements_of(span.block.node)
        above = statements[preamble_length(statements) : span.start]
        below = statements[span.stop :]
        if not above and span.block.parent and span.block.up.node is self.scope.node:
            yield {"first": True}
        # `else:` and `try:` say little, so they only ever add to something else, or come last.
        bare = [context for context in self._clauses_around(span) if context not in enclosing]
        for size in range(1, _LONGEST_CONTEXT + 1):
            for loose in (True, False):
                follows = {"follows": _outline_of(above[-size:], loose=loose)} if above else {}
                precedes = {"precedes": _outline_of(below[:size], loose=loose)} if below else {}
                sides = [side for side in (follows, precedes, follows | precedes) if side]
                yield from sides
                if sides:
                    for outer in (*enclosing, *bare):
                        yield outer | sides[-1]
        yield from bare

    def enclosing(self, span: Span) -> list[Table]:
        """Return a `within` for each clause around a span that has a distinctive header."""
        return [keys for keys in self._clauses_around(span) if _is_distinctive(keys["within"])]

    def _clauses_around(self, span: Span) -> list[Table]:
        """Return a `within` for each clause between a span and the scope, innermost first."""
        inner = takewhile(lambda place: place.node is not self.scope.node, span.block.lineage())
        clauses = [place.up for place in inner if isinstance(place.node, Block)]
        texts = []
        for clause in clauses:
            if clause.node is not self.scope.node:
                texts += outlines.headers(clause)
            if is_later_clause(clause):
                texts.append(as_pattern(outlines.without_bodies(Span.around(clause).statements[0])))
        return [{"within": text} for text in outlines.distinct(texts)]

    def _is_unique(self, text: str, context: Table, *, statements: bool) -> bool:
        """Return whether a pattern has exactly one match in this scope and context."""
        workspace = self._draft.workspace
        try:
            chooser = MatchingEdit(file=self._draft.path, **context)
            hits = self._hits_of(text, statements=statements)
            kept = (hit for hit in hits if chooser.filter_by_surroundings(workspace, [hit]))
            return len(list(islice(kept, 2))) == 1
        except (SpecError, PatchError):  # too deep, too long or too ambiguous to be a pattern
            self._hits.pop((text, statements), None)  # the search may have ended early
            return False

    def _hits_of(self, text: str, *, statements: bool) -> Iterator[Hit]:
        """Return a pattern's hits in the scope. They are found on demand, and each only once."""
        key = text, statements
        if key not in self._hits:
            path, pattern = self._draft.path, Pattern.parse(text)
            region = Region(path, self._draft.workspace.document(path), self.scope)
            find = pattern.find_statements if statements else pattern.each_match
            self._hits[key] = (Hit(region, match, pattern) for match in find(self.scope))
        self._hits[key], hits = tee(self._hits[key])
        return hits


def _is_distinctive(text: str) -> bool:
    try:
        return outlines.is_distinctive(Pattern.parse(text).nodes)
    except SpecError:
        return False


def _outline_of(statements: Sequence[cst.CSTNode], *, loose: bool) -> str:
    """Return a pattern for statements without their bodies. `loose` also drops arguments."""
    outlined = [outlines.without_bodies(statement) for statement in statements]
    if loose:
        outlined = [outlines.loosened(statement) for statement in outlined]
    return as_pattern(*outlined)


def _is_nameable(place: Place, module: cst.Module) -> bool:
    """Return whether this is a definition that a `scope` key can select alone."""
    if not isinstance(place.node, Definition):
        return False
    try:
        found = ScopePath.parse(qualified_name(place)).resolve(module)
    except (PatchError, SpecError):  # another definition has the same name
        return False
    return [other.node for other in found] == [place.node]


def placements(locator: Locator, gap: Span, last: Statement) -> Iterator[Table]:
    """Yield each set of keys that names a gap between statements, the most robust first.

    `last` is the last of the statements that go there.
    """
    statements = statements_of(gap.block.node)
    depth = depth_in(locator.scope, gap.block)
    if not depth and gap.start == preamble_length(statements):
        yield {"at": "start"}
    for context, key, anchors in _by_neighbours(locator, gap, is_nested=depth > 0):
        if key == "after" and gap.stop == len(statements) and leaves_its_block(last):
            key, anchors = "between", [*anchors, ""]  # What upstream appends would never run.
        value = anchors if key == "between" else anchors[0]
        # Upstream may put a lone anchor into a new branch, which the code must not follow.
        yield {**context, key: value, "depth": depth}
    if not depth and gap.stop == len(statements):
        yield {"at": "end"}


def _by_neighbours(
    locator: Locator, gap: Span, *, is_nested: bool
) -> Iterator[tuple[Table, str, list[str]]]:
    """Yield a context, a key (`between`, `after` or `before`) and the anchors for that key."""
    statements = statements_of(gap.block.node)
    above, below = statements[: gap.start], statements[gap.stop :]
    uppers = outlines.anchors(above[-1]) if above else []
    lowers = outlines.anchors(below[0], lower=True) if below else []
    # Each neighbour must be unique by itself: when the other is gone, it alone names the place.
    contexts = [{}, *locator.enclosing(gap)]
    found = []
    for context in contexts:
        upper, lower = locator.first_unique(uppers, context), locator.first_unique(lowers, context)
        found.append((context, upper, lower))
        if upper and lower:
            yield context, "between", [upper, lower]
    if is_nested and not (above and below):
        found.insert(1, found.pop(0))  # at a block's edge, its header is the other neighbour
    for context, upper, lower in found:
        if upper:
            yield context, "after", [upper]
        if lower:
            yield context, "before", [lower]
    # The last resort is a neighbour that is unique only together with the code around it.
    for key, texts, at in (("after", uppers, gap.start - 1), ("before", lowers, gap.stop)):
        if texts:
            for text, context in locator.unique_anchors(texts, Span(gap.block, at, at + 1)):
                yield context, key, [text]
                break
