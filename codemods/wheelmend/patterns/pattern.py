"""Patterns, and the search for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import libcst as cst

from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns.clauses import BRANCH_FIELDS, LaterClause, is_later_clause
from wheelmend.patterns.holes import ANONYMOUS, WHOLE_MATCH, Hole, RunHole, run_hole
from wheelmend.patterns.matcher import Captures, Matcher, Unsaid
from wheelmend.patterns.shape import kind_of, same
from wheelmend.patterns.snippet import Form, Snippet, parse_snippet
from wheelmend.patterns.statements import Block, Definition, Span, flattened, is_elif, statements_of
from wheelmend.patterns.tree import Place, Route, descendants

# Names that label something, and are not expressions.
_LABELS = frozenset({"attr", "keyword", "name", "names", "module"})
_HOLD_STATEMENTS = Block | cst.BaseCompoundStatement | LaterClause


@dataclass(frozen=True, eq=False)
class Match:
    """An expression, a clause, or a `span` of statements, and what the holes caught in it.

    A match is `ambiguous` when its holes could as well have caught something else.
    """

    places: Sequence[Place]
    captures: Captures
    span: Span | None = None
    ambiguous: bool = False

    @property
    def place(self) -> Place:
        return self.places[0]

    @property
    def statement(self) -> Span:
        """The matched statements, or the one that holds the match."""
        return self.span or Span.around(self.place)

    @cached_property
    def routes(self) -> tuple[Route, ...]:
        return tuple(place.route for place in self.places)


@dataclass(frozen=True, eq=False)
class Pattern:
    """Code to look for."""

    snippet: Snippet
    ignored_fields: Unsaid

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str) -> "Pattern":
        snippet = parse_snippet(text)
        if all(map(run_hole, snippet.nodes)):
            raise SpecError("the pattern holds no code", hint="Write the code that it should find.")
        if snippet.form is Form.CLAUSES and len(snippet.nodes) > 1:
            raise SpecError(
                "the pattern has several clauses but not their statement's first",
                hint="Match one clause, or the whole statement.",
            )
        return Pattern.of(snippet)

    @staticmethod
    def of(snippet: Snippet) -> "Pattern":
        _check_holes(snippet)
        return Pattern(snippet, unsaid_in(snippet))

    def __str__(self) -> str:
        return self.snippet.text.strip()

    @cached_property
    def names(self) -> frozenset[str]:
        """The placeholders that capture, as they are spelled."""
        return frozenset(hole.spelling for hole in self.snippet.holes if hole.value != ANONYMOUS)

    @cached_property
    def words(self) -> frozenset[str]:
        """Identifiers without which a file cannot hold a match."""
        nodes = descendants(self.snippet.nodes)
        return frozenset(node.value for node in nodes if type(node) is cst.Name) - {ANONYMOUS}

    def find(self, scope: Place) -> list[Match]:
        """Every match in a scope, its header included. An expression is found at any depth."""
        if (expression := self.snippet.expression) is None:
            return self.find_statements(scope)
        matcher = Matcher(self.ignored_fields)
        kind = None if isinstance(expression, (Hole, cst.Dict)) else kind_of(expression)
        found = (
            _first_way([place], matcher.part(expression, place.node, {}))
            for place in scope.walk(lambda place: place.field not in _LABELS)
            if kind in (None, kind_of(place.node)) and _is_whole_expression(place)
        )
        return [match for match in found if match]

    def find_statements(self, scope: Place) -> list[Match]:
        """Every match that is whole statements, or a whole clause."""
        places = list(scope.walk(lambda place: isinstance(place.node, _HOLD_STATEMENTS)))
        if self.snippet.form is Form.CLAUSES:
            return [match for place in places if (match := self.at(place))]
        matches = [match for match in [self.at(scope)] if match]
        for block in places:
            if isinstance(block.node, Block):
                matches += self.in_block(block)
        return sorted(matches, key=lambda match: match.routes)

    def in_block(self, block: Place) -> Iterator[Match]:
        """The matches among a block's own statements."""
        statements = statements_of(block.node)
        patterns = self.nodes
        matcher = Matcher(self.ignored_fields)
        for start in range(1 if run_hole(patterns[0]) else len(statements)):
            ways: dict[int, list[Captures]] = {}
            for stop, captures in matcher.prefix(patterns, statements, start, {}, to_end=False):
                ways.setdefault(stop, []).append(captures)
            for stop, captured in ways.items():
                span = Span(block, start, stop)
                if stop > start and (match := _first_way(span.places, iter(captured), span)):
                    yield match

    def at(self, place: Place) -> Match | None:
        """The match that is exactly this expression, statement or clause, if there is one."""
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
        match = _first_way([place], Matcher(self.ignored_fields).part(pattern, node, {}))
        if match and is_statement and not is_elif(place):
            return Match(match.places, match.captures, Span.around(place), match.ambiguous)
        return match

    def again(self, match: Match, module: cst.Module) -> Match:
        """The same match in a later version of the tree, where other edits may lie inside it."""
        if match.span is None:
            found = self.at(match.place.within(module))
        else:
            span = match.span.within(module)
            ways = Matcher(self.ignored_fields).part(self.nodes, span.statements, {})
            found = _first_way(span.places, ways, span)
        if found is None:
            raise PatchError("two matches overlap", hint="Make the pattern more specific.")
        return found

    def captures_in(self, nodes: Sequence[Any], known: Captures | None = None) -> Captures | None:
        """What the holes catch if the pattern is exactly these statements or items."""
        return next(Matcher(self.ignored_fields).part(self.nodes, nodes, known or {}), None)

    @cached_property
    def nodes(self) -> Sequence[Any]:
        return flattened(self.snippet.nodes)

    def encloses(self, place: Place) -> bool:
        """Whether the place lies in a match. A header encloses its own body, not later clauses."""
        by_clause = self.snippet.is_header or self.snippet.form is Form.CLAUSES
        return any(
            self.at(below.up) and not (by_clause and below.field in BRANCH_FIELDS[:-1])
            for below in place.lineage()
            if below.parent
        )


def unsaid_in(snippet: Snippet) -> Unsaid:
    """A header says nothing of bodies; a lone definition, of decorators or a type it leaves out."""
    if snippet.form is Form.CLAUSES and not snippet.is_header:
        return {node: frozenset(BRANCH_FIELDS) for node in snippet.nodes}
    if len(snippet.nodes) != 1:
        return {}
    (node,) = snippet.nodes
    ignored_fields = {"body", *BRANCH_FIELDS} if snippet.is_header else set()
    if isinstance(node, Definition):
        ignored_fields |= {
            part for part in ("decorators", "returns") if not getattr(node, part, None)
        }
    return {node: frozenset(ignored_fields)}


def _first_way(
    places: Sequence[Place], ways: Iterator[Captures], span: Span | None = None
) -> Match | None:
    first = next(ways, None)
    if first is None:
        return None
    ambiguous = bool(first) and any(
        not same(list(first.values()), list(way.values())) for way in ways
    )
    return Match(places, first, span, ambiguous)


def _is_whole_expression(place: Place) -> bool:
    is_piece = place.parent is not None and isinstance(place.up.node, cst.ConcatenatedString)
    return isinstance(place.node, cst.BaseExpression) and not is_piece


def _check_holes(snippet: Snippet) -> None:
    spellings: dict[str, str] = {}
    for hole in snippet.holes:
        if hole.value == WHOLE_MATCH:
            raise SpecError(
                f"`${WHOLE_MATCH}` stands for the matched code, in the `code` of a `replace` alone",
                hint="Give this placeholder another name.",
            )
        other = spellings.setdefault(hole.value, hole.spelling)
        if hole.value != ANONYMOUS and other != hole.spelling:
            raise SpecError(f"`{other}` and `{hole.spelling}` share a name", hint="Rename one.")
    check_runs(snippet)


def check_runs(snippet: Snippet) -> None:
    """A named run can only stand in a list."""
    places = (place for node in snippet.nodes for place in Place(node).walk())
    in_lists = {run_hole(place.node) for place in places if place.index >= 0 or not place.parent}
    in_lists |= {
        run_hole(node) for node in descendants(snippet.nodes) if isinstance(node, cst.Param)
    }
    for hole in snippet.holes:
        if isinstance(hole, RunHole) and hole.value != ANONYMOUS and hole not in in_lists:
            raise SpecError(
                f"`{hole.spelling}` stands where only one expression can",
                hint=f"Write `${hole.value}`.",
            )
