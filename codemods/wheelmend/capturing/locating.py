"""The keys that single out one place: a scope, a pattern, and if need be its surroundings."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, takewhile

import libcst as cst

from wheelmend.capturing import outlines
from wheelmend.capturing.draft import Draft, Table
from wheelmend.capturing.render import as_pattern
from wheelmend.editing.code_edit import CodeEdit
from wheelmend.editing.search import Hit, Region, search
from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns.clauses import is_later_clause
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.scope import Scope, qualified_name
from wheelmend.patterns.statements import Block, Definition, Span, preamble_length, statements_of
from wheelmend.patterns.tree import Place

_LONGEST_CONTEXT = 3  # statements on each side


class Locator:
    """Looks for anchors in the narrowest scope that holds a place."""

    def __init__(self, draft: Draft, inside: Place) -> None:
        self._draft = draft
        self._inside = inside
        self._hits: dict[tuple[str, bool], list[Hit]] = {}

    @cached_property
    def scope(self) -> Place:
        """The innermost definition that a scope can name, or else the module."""
        *inner, module = self._inside.lineage()
        return next((one for one in inner if _is_nameable(one, self._draft.module)), module)

    def edit(self, op: str) -> Table:
        """The first keys of an edit in this scope."""
        name = qualified_name(self.scope)
        return {"op": op, **({"scope": name} if name else {})}

    def unique(self, texts: Sequence[str], context: Table) -> str | None:
        """The first pattern of statements that has one match, and would have no other by chance."""
        telling = texts if context else filter(_is_telling, texts)
        return next((text for text in telling if self._is_unique(text, context, True)), None)

    def ways(
        self, texts: Sequence[str], span: Span, *, within: str = "", statements: bool = True
    ) -> Iterator[tuple[str, Table]]:
        """Patterns for the code at a span, each with the least surroundings that single it out."""
        base = {"within": within} if within else {}
        telling = [text for text in texts if within or _is_telling(text)]
        tries = chain(
            ((text, base) for text in telling),
            ((text, base | more) for more in self._surroundings(span) for text in texts),
            ((text, base) for text in texts if text not in telling),
        )
        return ((text, keys) for text, keys in tries if self._is_unique(text, keys, statements))

    def _surroundings(self, span: Span) -> Iterator[Table]:
        """From the least code to the most."""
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
                follows = {"follows": _run(above[-size:], loose)} if above else {}
                precedes = {"precedes": _run(below[:size], loose)} if below else {}
                sides = [side for side in (follows, precedes, follows | precedes) if side]
                yield from sides
                yield from (outer | sides[-1] for outer in (*enclosing, *bare) if sides)
        yield from bare

    def recurs(self, text: str) -> bool:
        """Whether a pattern of statements has other matches anywhere in the file."""
        return len(Pattern.parse(text).find_statements(Place(self._draft.module))) > 1

    def enclosing(self, span: Span) -> list[Table]:
        """A `within` for each clause around a span whose header is worth naming."""
        return [one for one in self._clauses_around(span) if _is_telling(one["within"])]

    def _clauses_around(self, span: Span) -> list[Table]:
        inner = takewhile(lambda place: place.node is not self.scope.node, span.block.lineage())
        clauses = [place.up for place in inner if isinstance(place.node, Block)]
        texts = []
        for clause in clauses:
            if clause.node is not self.scope.node:
                texts += outlines.headers(clause)
            if is_later_clause(clause):
                texts.append(as_pattern(outlines.without_bodies(Span.around(clause).statements[0])))
        return [{"within": text} for text in outlines.distinct(texts)]

    def _is_unique(self, text: str, context: Table, statements: bool) -> bool:
        try:
            if (text, statements) not in self._hits:
                region = Region(
                    self._draft.path, self._draft.workspace.document(self._draft.path), self.scope
                )
                self._hits[text, statements] = search(
                    [region], [Pattern.parse(text)], statements=statements
                )
            chooser = CodeEdit(file=self._draft.path, **context)
            return len(chooser.chosen(self._draft.workspace, self._hits[text, statements])) == 1
        except (SpecError, PatchError):  # too deep, too long or too ambiguous to be a pattern
            return False


def _is_telling(text: str) -> bool:
    try:
        return outlines.is_distinctive(Pattern.parse(text).nodes)
    except SpecError:
        return False


def _run(statements: Sequence[cst.CSTNode], loose: bool) -> str:
    hollow = [outlines.without_bodies(statement) for statement in statements]
    return as_pattern(*(map(outlines.loosened, hollow) if loose else hollow))


def _is_nameable(place: Place, module: cst.Module) -> bool:
    if not isinstance(place.node, Definition):
        return False
    try:
        return [one.node for one in Scope.parse(qualified_name(place)).resolve(module)] == [
            place.node
        ]
    except (PatchError, SpecError):  # it has a twin that nothing tells from it
        return False
