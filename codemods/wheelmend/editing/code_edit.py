"""Base classes for edits of Python code: where to look, and how many matches to expect."""

from collections.abc import Sequence
from itertools import product, takewhile
from typing import Annotated

import libcst as cst
from msgspec import Meta, structs

from wheelmend.editing.edit import (
    Alternatives,
    Edit,
    Files,
    Number,
    Payloads,
    Text,
    alternatives,
)
from wheelmend.editing.inserted import holds_only_inserted
from wheelmend.editing.search import (
    Hit,
    Region,
    error_at,
    find_regions,
    no_match_error,
    quoted,
    search,
)
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError, located
from wheelmend.formats.paths import check_spec_path
from wheelmend.patterns.advice import skipped_places
from wheelmend.patterns.clauses import is_later_clause
from wheelmend.patterns.pattern import Match, Pattern
from wheelmend.patterns.scope import ScopePath, body_of
from wheelmend.patterns.statements import Block, Definition, Span, preamble_length, statements_of
from wheelmend.patterns.tree import Place

Scopes = Annotated[
    Alternatives | None,
    Meta(
        description="The class or function to look in, such as `Worker.load`, or a list of "
        "alternatives. Default: the whole module."
    ),
]
MatchPatterns = Annotated[
    Alternatives, Meta(description="The pattern to find, or a list of alternatives.")
]


def patterns_in(owner: object, key: str) -> list[Pattern]:
    """Parse and return the patterns in one key of an edit or a `[[fixed_when]]`."""
    with located(key=key):
        return [Pattern.parse(text) for text in alternatives(getattr(owner, key))]


def check_location(file: str | Sequence[str], scope: str | Sequence[str] | None = None) -> None:
    """Raise SpecError if `file` or `scope` is not valid."""
    with located(key="file"):
        for path in alternatives(file):
            check_spec_path(path)
    with located(key="scope"):
        for name in alternatives(scope):
            ScopePath.parse(name)


def skipped_error(hit: Hit, what: str, reason: str) -> PatchError:
    """Return the error for a place that `count = "all"` would leave as it is."""
    return error_at(
        f'`count = "all"` would leave out this {what}',
        [hit],
        f"{reason} Change it in an earlier edit or, to leave it, give `count` as a number.",
        kind=ErrorKind.WRONG_COUNT,
    )


class ScopedEdit(Edit, frozen=True, kw_only=True):
    """An edit of the classes, functions or modules that `file` and `scope` name."""

    file: Files
    scope: Scopes = None
    count: Annotated[
        Number,
        Meta(description='How many places must match. Default: 1. `"all"` means one or more.'),
    ] = 1

    @property
    def files(self) -> Sequence[str]:
        return alternatives(self.file)

    @property
    def scopes(self) -> Sequence[str]:
        return alternatives(self.scope)

    def check(self, payloads: Payloads) -> None:
        check_location(self.file, self.scope)

    def regions(self, workspace: Workspace, clues: Sequence[Pattern] = ()) -> list[Region]:
        """Return the regions to search. `find_regions` explains `clues`."""
        return find_regions(workspace, self.files, self.scopes, clues)

    def check_count(self, hits: Sequence[Hit], what: str) -> None:
        """Raise if the number of hits is not `count`. `what` names them in the message."""
        if self.count == "all" or self.count == len(hits):
            return
        if len(hits) > self.count:
            hint = "Narrow it with `scope`, `within`, `follows` or `precedes`, or set `count`."
        else:
            hint = "Check what became of the others, then set `count`."
        problem = f"expected {self.count} of {what}, and found {len(hits)}"
        raise error_at(problem, hits, hint, kind=ErrorKind.WRONG_COUNT)

    def check_progress(self, todo: Sequence[Hit], done: Sequence[Hit], what: str) -> None:
        """Raise if the places do not add up to `count`, or if only some have the edit already."""
        self.check_count([*todo, *done], what)
        if todo and done and self.count != "all":
            raise error_at(
                f"the edit is half made: {len(done)} of its {self.count} places already have it",
                done,
                "Start from unpatched files, or narrow the edit to the places that are left.",
                kind=ErrorKind.HALF_APPLIED,
            )


class CodeEdit(ScopedEdit, frozen=True, kw_only=True):
    """An edit of the code that a pattern finds.

    The keys below are its "surroundings". They choose among several matches.
    """

    within: Annotated[
        Text | None,
        Meta(description="Match only inside this statement, clause or expression."),
    ] = None
    follows: Annotated[
        Alternatives | None,
        Meta(description="Match only in the statement that comes directly after this one."),
    ] = None
    precedes: Annotated[
        Alternatives | None,
        Meta(description="Match only in the statement that comes directly before this one."),
    ] = None
    first: Annotated[
        bool,
        Meta(description="Match only in the scope's first statement. A docstring does not count."),
    ] = False

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        patterns_in(self, "follows")
        patterns_in(self, "precedes")
        if any(len(pattern.snippet.nodes) > 1 for pattern in patterns_in(self, "within")):
            raise SpecError(
                "a match can only be within one statement",
                key="within",
                hint="Keep only the statement that contains the match.",
            )

    @property
    def has_surroundings(self) -> bool:
        """Whether any of `within`, `follows`, `precedes` and `first` is set."""
        return bool(self.within or self.follows or self.precedes or self.first)

    def filter_by_surroundings(self, workspace: Workspace, hits: Sequence[Hit]) -> list[Hit]:
        """Return the hits that satisfy `within`, `follows`, `precedes` and `first`."""
        return [hit for hit in hits if self._unmet_condition(workspace, hit) is None]

    def check_none_is_skipped(
        self,
        workspace: Workspace,
        regions: Sequence[Region],
        patterns: Sequence[Pattern],
        *,
        statements: bool = False,
    ) -> None:
        """Raise if `count = "all"` leaves out code that reads like one of the patterns."""
        if self.count != "all":
            return
        for region, pattern in product(regions, patterns):
            for place, reason in skipped_places(pattern, region.scope, statements=statements):
                hit = Hit(region, Match([place], {}))
                has_own_pattern = any(other.at(place) for other in patterns if other is not pattern)
                if not has_own_pattern and self.filter_by_surroundings(workspace, [hit]):
                    raise skipped_error(hit, quoted([pattern]), reason)

    def explain_no_match(
        self, workspace: Workspace, regions: Sequence[Region], patterns: Sequence[Pattern]
    ) -> PatchError:
        """Return an error that says why the patterns gave no usable hit."""
        hits = search(regions, patterns)
        if not hits:
            return no_match_error(patterns, regions)
        condition = self._unmet_condition(workspace, hits[0])
        if condition:
            what = f"{quoted(patterns)} is there, but is not {condition}"
            return error_at(what, hits, kind=ErrorKind.NO_MATCH)
        return error_at(
            f"{quoted(patterns)} is there, but is not a whole statement of the scope's body",
            hits,
            "Write the whole statement; `$_` and `$$$` can stand for its other parts.",
            kind=ErrorKind.NO_MATCH,
        )

    def check_none_is_left(self, hits: Sequence[Hit], error: PatchError) -> None:
        """Raise the error if code that should be gone is still there, whatever its neighbours."""
        within = patterns_in(self, "within")
        for hit in hits:
            if all(pattern.encloses(hit.match.place) for pattern in within):
                raise error

    def without_neighbours(self) -> Sequence[Edit]:
        return [structs.replace(self, follows=None, precedes=None, first=False)]

    def _unmet_condition(self, workspace: Workspace, hit: Hit) -> str | None:
        """Return, in words, the first condition on its surroundings that a hit does not meet."""
        if not self.has_surroundings:
            return None
        if self.within and not Pattern.parse(self.within).encloses(hit.match.place):
            return f"within {quoted([self.within])}"

        span = hit.match.statement
        block = span.block

        def touch(upper_stop: int, lower_start: int) -> bool:
            between = Span(block, upper_stop, lower_start)
            return holds_only_inserted(workspace, hit.region.path, between)

        if self.first:
            in_body = block.node is body_of(hit.region.scope).node
            if not in_body or not touch(preamble_length(statements_of(block.node)), span.start):
                return "the scope's first statement"

        follows = patterns_in(self, "follows")
        if follows and not any(
            touch(other.stop, span.start) for other in _spans_in(block, follows)
        ):
            return f"directly after {quoted(follows)}"
        precedes = patterns_in(self, "precedes")
        if precedes and not any(
            touch(span.stop, other.start) for other in _spans_in(block, precedes)
        ):
            return f"directly before {quoted(precedes)}"
        return None


def _spans_in(block: Place, patterns: Sequence[Pattern]) -> list[Span]:
    """Return the statements of a block that the patterns match."""
    return [match.statement for pattern in patterns for match in pattern.in_block(block)]


class MatchingEdit(CodeEdit, frozen=True, kw_only=True):
    """An edit that changes or removes the code that it matches."""

    nested_in: Annotated[
        tuple[Text, ...] | None,
        Meta(
            description="The headers of all blocks between the scope and the match, outermost "
            "first. For an `else` block, give two: `'if x:', 'else:'`. "
            "`[]` means the scope's own body."
        ),
    ] = None
    exact: Annotated[
        bool,
        Meta(
            description="Match a definition only if the pattern has its decorators and its "
            "return type too."
        ),
    ] = False

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with located(key="nested_in"):
            for header in self.nested_in or ():
                Pattern.parse(header)

    def with_exact_nesting(self) -> Edit:
        return structs.replace(self, nested_in=self.nested_in or ())

    def _unmet_condition(self, workspace: Workspace, hit: Hit) -> str | None:
        if self.nested_in is not None and not _is_nested_in(hit, self.nested_in):
            if not self.nested_in:
                return "in the scope's own body, as `nested_in` or `exact_nesting` asks"
            return "directly in " + ", then ".join(quoted([header]) for header in self.nested_in)
        if self.exact and _has_more_than_its_pattern(hit):
            return "exactly as written: it has a decorator or a return type besides"
        return super()._unmet_condition(workspace, hit)


def clauses_around(place: Place, scope: Place) -> list[Place]:
    """Return the clauses between a scope and a place in it, outermost first.

    An `else` says nothing by itself, so the first clause of its statement comes before it.
    """
    clauses = []
    for inner in takewhile(lambda above: above.node is not scope.node, place.lineage()):
        if not isinstance(inner.node, Block) or inner.up.node is scope.node:
            continue
        clauses.append(inner.up)
        if isinstance(inner.up.node, cst.Else):
            clauses.append(next(up for up in inner.up.lineage() if not is_later_clause(up)))
    return clauses[::-1]


def _is_nested_in(hit: Hit, headers: tuple[str, ...]) -> bool:
    """Return whether the headers match the clauses around a hit, one for one."""
    clauses = clauses_around(hit.match.place, hit.region.scope)
    if len(clauses) != len(headers):
        return False
    pairs = zip(headers, clauses, strict=True)
    return all(Pattern.parse(header).at(clause) for header, clause in pairs)


def _has_more_than_its_pattern(hit: Hit) -> bool:
    """Return whether a definition has decorators or a return type that its pattern leaves out."""
    node = hit.match.place.node
    if hit.pattern is None or not isinstance(node, Definition):
        return False
    written = hit.pattern.nodes[0]
    return any(
        getattr(node, field, None) and not getattr(written, field, None)
        for field in ("decorators", "returns")
    )
