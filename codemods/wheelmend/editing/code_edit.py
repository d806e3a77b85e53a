"""What the structural operations share: where to look, and how many matches to expect."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.edit import (
    Alternatives,
    Edit,
    Files,
    Number,
    Payloads,
    Text,
    alternatives,
    in_key,
)
from wheelmend.editing.inserted import Location, inserted_near, positions_past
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
from wheelmend.errors import ErrorKind, PatchError, SpecError
from wheelmend.formats.paths import check_spec_path
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.scope import Scope, body_of
from wheelmend.patterns.statements import Span, preamble_length, statements_of

Scopes = Annotated[
    Alternatives | None,
    Meta(description="A dotted class or function, or a list of them. Default: the whole module."),
]
Match = Annotated[Alternatives, Meta(description="The pattern to find, or a list of alternatives.")]


def patterns_in(owner: object, key: str) -> list[Pattern]:
    """The patterns that a key holds."""
    with in_key(key):
        return [Pattern.parse(text) for text in alternatives(getattr(owner, key))]


def check_location(file: str | Sequence[str], scope: str | Sequence[str] | None) -> None:
    with in_key("file"):
        for path in alternatives(file):
            check_spec_path(path)
    with in_key("scope"):
        for name in alternatives(scope):
            Scope.parse(name)


class ScopedEdit(Edit, frozen=True, kw_only=True):
    """An edit of some scopes in some Python files."""

    file: Files
    scope: Scopes = None
    count: Annotated[
        Number, Meta(description='How many places there must be; `"all"` is one or more.')
    ] = 1

    def check(self, payloads: Payloads) -> None:
        check_location(self.file, self.scope)

    @property
    def location(self) -> Location:
        scopes = map(Scope.parse, alternatives(self.scope) or [""])
        names = (tuple(name for name, _ in scope.steps) for scope in scopes)
        return Location(alternatives(self.file), tuple(names))

    def regions(self, workspace: Workspace, clues: Sequence[Pattern] = ()) -> list[Region]:
        return find_regions(workspace, alternatives(self.file), alternatives(self.scope), clues)

    def check_count(self, hits: Sequence[Hit], what: str) -> None:
        if self.count not in ("all", len(hits)):
            too_many = len(hits) > int(self.count)
            narrow = "Narrow it with `scope`, `within`, `follows` or `precedes`, or set `count`."
            raise error_at(
                f"expected {self.count} of {what}, and found {len(hits)}",
                hits,
                narrow if too_many else "Check what became of the others, then set `count`.",
                kind=ErrorKind.WRONG_COUNT,
            )

    def is_pending(self, todo: Sequence[Hit], done: Sequence[Hit], what: str) -> bool:
        """Whether there is work left, given every place where the edit belongs."""
        self.check_count([*todo, *done], what)
        if todo and done and self.count != "all":
            raise error_at(
                f"the edit is half made: {len(done)} of its {self.count} places already have it",
                done,
                "Start from unpatched files, or narrow the edit to the places that are left.",
                kind=ErrorKind.HALF_APPLIED,
            )
        return bool(todo)


class CodeEdit(ScopedEdit, frozen=True, kw_only=True):
    """An edit of the code that a pattern finds, chosen by its surroundings if need be."""

    within: Annotated[
        Text | None, Meta(description="Only inside this statement, clause or expression.")
    ] = None
    follows: Annotated[
        Alternatives | None, Meta(description="Only in the statement directly after this one.")
    ] = None
    precedes: Annotated[
        Alternatives | None, Meta(description="Only in the statement directly before this one.")
    ] = None
    first: Annotated[
        bool, Meta(description="Only in the scope's first statement, the docstring aside.")
    ] = False

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        for key in ("follows", "precedes"):
            patterns_in(self, key)
        if any(len(pattern.snippet.nodes) > 1 for pattern in patterns_in(self, "within")):
            raise SpecError(
                "a match can only be within one statement", key="within", hint="Keep that one."
            )

    @property
    def has_surroundings(self) -> bool:
        return bool(self.within or self.follows or self.precedes or self.first)

    def chosen(self, workspace: Workspace, hits: Sequence[Hit]) -> list[Hit]:
        """The hits that have the right surroundings."""
        return [hit for hit in hits if not self._unmet(workspace, hit)]

    def missing(
        self, workspace: Workspace, regions: Sequence[Region], patterns: Sequence[Pattern]
    ) -> PatchError:
        """Why the patterns gave no hit."""
        if not (hits := search(regions, patterns)):
            return no_match_error(patterns, regions)
        if unmet := self._unmet(workspace, hits[0]):
            return error_at(
                f"{quoted(patterns)} is there, but is not {unmet}", hits, kind=ErrorKind.NO_MATCH
            )
        return error_at(
            f"{quoted(patterns)} is there, but is not a whole statement of the scope's body",
            hits,
            "Write the whole statement; `$_` and `$$$` can stand for its other parts.",
            kind=ErrorKind.NO_MATCH,
        )

    def skip_inserted(self, workspace: Workspace, gap: Span, step: int) -> list[int]:
        """The gap's position, then those beyond the statements that this spec adds next to it."""
        inserted = inserted_near(self.location, workspace.inserted)
        return positions_past(inserted, statements_of(gap.block.node), gap.start, step)

    def _unmet(self, workspace: Workspace, hit: Hit) -> str:
        """The first condition on its surroundings that a hit does not meet."""
        if not self.has_surroundings:
            return ""
        if self.within and not Pattern.parse(self.within).encloses(hit.match.place):
            return f"within {quoted([self.within])}"
        span = hit.match.statement
        above = self.skip_inserted(workspace, Span(span.block, span.start, span.start), -1)
        below = self.skip_inserted(workspace, Span(span.block, span.stop, span.stop), +1)
        if self.first:
            in_body = span.block.node is body_of(hit.region.scope).node
            if not in_body or preamble_length(statements_of(span.block.node)) not in above:
                return "the scope's first statement"
        for key, edges, side in (("follows", above, "after"), ("precedes", below, "before")):
            patterns = patterns_in(self, key)
            others = [match.statement for one in patterns for match in one.in_block(span.block)]
            if patterns and not any(
                (other.stop if side == "after" else other.start) in edges for other in others
            ):
                return f"directly {side} {quoted(patterns)}"
        return ""
