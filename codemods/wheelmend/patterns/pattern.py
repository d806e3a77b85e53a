"""Parse a pattern and find its matches in a tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import libcst as cst

from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns.clauses import BRANCH_FIELDS, is_later_clause
from wheelmend.patterns.matcher import Captures, IgnoredFields, Matcher, cannot_match
from wheelmend.patterns.nodes import core_of
from wheelmend.patterns.placeholders import (
    ANONYMOUS,
    WHOLE_MATCH,
    Placeholder,
    RunPlaceholder,
    run_placeholder,
)
from wheelmend.patterns.roles import is_label, is_whole_expression
from wheelmend.patterns.shape import Terms, indexes_with, kind_of, same, terms_in
from wheelmend.patterns.snippet import Form, Snippet, parse_snippet
from wheelmend.patterns.statements import Block, Definition, Span, flattened, is_elif, statements_of
from wheelmend.patterns.tree import Place, Route, descendants

_KEYWORDS: dict[type, str] = {
    cst.Assert: "assert",
    cst.ClassDef: "class",
    cst.For: "for",
    cst.FunctionDef: "def",
    cst.Import: "import",
    cst.ImportFrom: "import",
    cst.Raise: "raise",
    cst.Return: "return",
    cst.While: "while",
    cst.With: "with",
}


@dataclass(frozen=True, eq=False)
class Match:
    """One occurrence of a pattern in the code.

    Attributes:
        places: The matched expression, clause or statements.
        captures: What each named placeholder matched.
        span: The position of the matched statements. None for an expression or a clause.
        ambiguous: Whether the placeholders could also have captured different code here.
    """

    places: Sequence[Place]
    captures: Captures
    span: Span | None = None
    ambiguous: bool = False

    @property
    def place(self) -> Place:
        """The first matched node."""
        return self.places[0]

    @property
    def statement(self) -> Span:
        """The matched statements, or the one that holds the match."""
        return self.span or Span.around(self.place)

    @cached_property
    def routes(self) -> tuple[Route, ...]:
        """The path from the module to each matched node."""
        return tuple(place.route for place in self.places)


@dataclass(frozen=True, eq=False)
class Pattern:
    """Code to search for, which may contain placeholders."""

    snippet: Snippet
    ignored_fields: IgnoredFields

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str) -> "Pattern":
        """Parse the text of a pattern. Raise SpecError if it is not valid."""
        snippet = parse_snippet(text)
        if all(map(run_placeholder, snippet.nodes)):
            raise SpecError("the pattern holds no code", hint="Write the code that it should find.")
        if snippet.form is Form.CLAUSES and len(snippet.nodes) > 1:
            raise SpecError(
                "the pattern has several clauses but not their statement's first",
                hint="Match one clause, or the whole statement.",
            )
        return Pattern.of(snippet)

    @staticmethod
    def of(snippet: Snippet) -> "Pattern":
        """Make a pattern from parsed code. Raise SpecError if it misuses a placeholder."""
        _check_placeholders(snippet)
        return Pattern(snippet, ignored_fields_in(snippet))

    def __str__(self) -> str:
        return self.snippet.text.strip()

    @cached_property
    def names(self) -> frozenset[str]:
        """The named placeholders, such as `$X` and `$$$REST`."""
        return frozenset(
            placeholder.spelling
            for placeholder in self.snippet.placeholders
            if placeholder.value != ANONYMOUS
        )

    @cached_property
    def words(self) -> frozenset[str]:
        """The identifiers that a file must contain for the pattern to match in it."""
        nodes = descendants(self.snippet.nodes)
        return frozenset(node.value for node in nodes if type(node) is cst.Name) - {ANONYMOUS}

    @cached_property
    def _words_and_keywords(self) -> frozenset[str]:
        """What a block must contain. With its keyword, `import re` rules out most blocks."""
        kinds = [type(core_of(node)) for node in self.nodes]
        return self.words.union(_KEYWORDS[kind] for kind in kinds if kind in _KEYWORDS)

    @cached_property
    def terms(self) -> Terms:
        """The names and literals of an expression or an item. See `terms_in`."""
        return terms_in(*self.snippet.nodes)

    def find(self, scope: Place) -> list[Match]:
        """Return every match in a scope and its header. Expressions are found at any depth."""
        return list(self.each_match(scope))

    def each_match(self, scope: Place) -> Iterator[Match]:
        """Yield what `find` returns. An expression is searched for only as far as is asked."""
        expression = self.snippet.expression
        if expression is None:
            yield from self.find_statements(scope)
            return
        matcher = Matcher(self.ignored_fields)
        kind = kind_of(expression)
        matches_other_kinds = isinstance(expression, (Placeholder, cst.Dict))

        def entries(items: Sequence[cst.CSTNode]) -> Sequence[int]:
            return indexes_with(self.terms, items)

        for place in scope.walk(_is_not_label, words=self.words, entries=entries):
            if (matches_other_kinds or kind_of(place.node) is kind) and is_whole_expression(place):
                match = _first_match([place], matcher.part(expression, place.node, {}))
                if match:
                    yield match

    def find_statements(self, scope: Place) -> list[Match]:
        """Return every match that consists of whole statements or a whole clause."""
        places = list(scope.walk_blocks(words=self._words_and_keywords))
        if self.snippet.form is Form.CLAUSES:
            return [match for match in map(self.at, places) if match]
        scope_match = self.at(scope)
        matches = [scope_match] if scope_match else []
        for block in places:
            if isinstance(block.node, Block):
                matches += self.in_block(block)
        return sorted(matches, key=lambda match: match.routes)

    def in_block(self, block: Place) -> Iterator[Match]:
        """Yield the matches among a block's own statements, without nested blocks."""
        for start, stop, captured in _runs_in(block.node, self):
            span = Span(block, start, stop)
            match = _first_match(span.places, iter(captured), span)
            if match:
                yield match

    def at(self, place: Place) -> Match | None:
        """Return the match that is exactly this expression, statement or clause, or None."""
        node: cst.CSTNode = place.node
        pattern, *others = self.nodes
        if others or is_later_clause(place) != (self.snippet.form is Form.CLAUSES):
            return None
        is_statement = isinstance(node, (cst.BaseSmallStatement, cst.BaseCompoundStatement))
        if isinstance(node, cst.BaseSmallStatement):
            node = cst.SimpleStatementLine([node])
        elif isinstance(node, cst.BaseExpression):
            pattern = self.snippet.expression
        elif not is_statement and not is_later_clause(place):
            return None
        match = _first_match([place], Matcher(self.ignored_fields).part(pattern, node, {}))
        if match and is_statement and not is_elif(place):
            return Match(match.places, match.captures, Span.around(place), match.ambiguous)
        return match

    def could_include(self, statement: cst.CSTNode) -> bool:
        """Return whether a statement matches any one of the pattern's statements."""
        if isinstance(statement, cst.BaseSmallStatement):
            statement = cst.SimpleStatementLine([statement])
        matcher = Matcher(self.ignored_fields)
        return any(next(matcher.part(node, statement, {}), None) is not None for node in self.nodes)

    def again(self, match: Match, module: cst.Module) -> Match:
        """Return the same match in a later version of the tree.

        Raise PatchError if an edit inside the match has changed it so that it no longer matches.
        """
        if match.span is None:
            found = self.at(match.place.within(module))
        else:
            span = match.span.within(module)
            alternatives = Matcher(self.ignored_fields).part(self.nodes, span.statements, {})
            found = _first_match(span.places, alternatives, span)
        if found is None:
            raise PatchError("two matches overlap", hint="Make the pattern more specific.")
        return found

    def captures_in(self, nodes: Sequence[Any], known: Captures | None = None) -> Captures | None:
        """Return the captures if the pattern matches exactly these nodes, else None."""
        return next(Matcher(self.ignored_fields).part(self.nodes, nodes, known or {}), None)

    @cached_property
    def nodes(self) -> Sequence[Any]:
        """The pattern's statements, items or clauses, with `a; b` split into two."""
        return flattened(self.snippet.nodes)

    def encloses(self, place: Place) -> bool:
        """Return whether the place is inside a match.

        A header or a clause encloses its own body, but not the clauses that follow it.
        """
        is_one_clause = self.snippet.is_header or self.snippet.form is Form.CLAUSES
        for child in place.lineage():
            if is_one_clause and child.field in ("handlers", "orelse", "finalbody"):
                continue
            if child.parent and self.at(child.parent):
                return True
        return False


def ignored_fields_in(snippet: Snippet) -> IgnoredFields:
    """Return the fields that are not compared when this snippet is a pattern.

    A header ignores the body and later clauses.
    A single definition ignores decorators and the return type, if it has none itself.
    """
    if snippet.form is Form.CLAUSES and not snippet.is_header:
        return {node: frozenset(BRANCH_FIELDS) for node in snippet.nodes}
    if len(snippet.nodes) != 1:
        return {}
    (node,) = snippet.nodes
    ignored_fields = {"body", *BRANCH_FIELDS} if snippet.is_header else set()
    if isinstance(node, Definition):
        for field in ("decorators", "returns"):
            if not getattr(node, field, None):
                ignored_fields.add(field)
    return {node: frozenset(ignored_fields)}


@lru_cache(maxsize=1024)  # the same anchors are looked for many times, in blocks that stay the same
def _runs_in(block: cst.CSTNode, pattern: Pattern) -> list[tuple[int, int, list[Captures]]]:
    """Return the start, the stop and each way to capture, for the matches in one block."""
    statements = statements_of(block)
    patterns = pattern.nodes
    matcher = Matcher(pattern.ignored_fields)
    runs = []
    # A leading `$$$` takes everything from the start of the block.
    starts = [0] if run_placeholder(patterns[0]) else range(len(statements))
    for start in starts:
        if start < len(statements) and cannot_match(patterns[0], statements[start]):
            continue
        alternatives: dict[int, list[Captures]] = {}
        for stop, captures in matcher.prefix(patterns, statements, start, {}, to_end=False):
            alternatives.setdefault(stop, []).append(captures)
        runs += [(start, stop, captured) for stop, captured in alternatives.items() if stop > start]
    return runs


def _first_match(
    places: Sequence[Place], alternatives: Iterator[Captures], span: Span | None = None
) -> Match | None:
    """Return a match with the first captures, marked ambiguous if any others differ."""
    first = next(alternatives, None)
    if first is None:
        return None
    if first:
        for other in alternatives:
            if not same(list(first.values()), list(other.values())):
                return Match(places, first, span, ambiguous=True)
    return Match(places, first, span)


def _is_not_label(place: Place) -> bool:
    return not is_label(place)


def _check_placeholders(snippet: Snippet) -> None:
    """Raise SpecError if a placeholder has a reserved or conflicting name, or is misplaced."""
    spellings: dict[str, str] = {}
    for placeholder in snippet.placeholders:
        if placeholder.value == WHOLE_MATCH:
            raise SpecError(
                f"`${WHOLE_MATCH}` stands for the matched code, in the `code` of a `replace` alone",
                hint="Give this placeholder another name.",
            )
        other = spellings.setdefault(placeholder.value, placeholder.spelling)
        if placeholder.value != ANONYMOUS and other != placeholder.spelling:
            raise SpecError(
                f"`{other}` and `{placeholder.spelling}` share a name", hint="Rename one."
            )
    check_runs(snippet)


def check_runs(snippet: Snippet) -> None:
    """Raise SpecError if a `$$$NAME` is not an item of a list or a statement of a block."""
    if not snippet.placeholders:
        return
    in_lists = set()
    for node in snippet.nodes:
        for place in Place(node).walk():
            if place.index >= 0 or not place.parent or isinstance(place.node, cst.Param):
                in_lists.add(run_placeholder(place.node))
    for placeholder in snippet.placeholders:
        if (
            isinstance(placeholder, RunPlaceholder)
            and placeholder.value != ANONYMOUS
            and placeholder not in in_lists
        ):
            raise SpecError(
                f"`{placeholder.spelling}` stands where only one expression can",
                hint=f"Write `${placeholder.value}`.",
            )
