"""Where new statements go: `before`, `after`, `between` or `at`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import CodeEdit, patterns_in
from wheelmend.editing.edit import Alternatives, Payloads, Text, one_of
from wheelmend.editing.search import Hit, Region, error_at, quoted, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, SpecError
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.scope import body_of, depth_in
from wheelmend.patterns.snippet import Form
from wheelmend.patterns.statements import Block, Span, preamble_length, statements_of

_ANCHOR_KEYS = ("before", "after", "between")


@dataclass(frozen=True, eq=False)
class Site(Hit):
    """An anchor, and the side of it that the code goes to: -1 above, +1 below.

    `inside` a body, it is the side of the body's start or end that the other statements are on.
    """

    side: int = 1
    inside: bool = False

    @property
    def gap(self) -> Span:
        if self.inside:
            block = body_of(self.match.place)
            statements = statements_of(block.node)
            at = preamble_length(statements) if self.side > 0 else len(statements)
            return Span(block, at, at)
        span = self.match.statement
        at = span.stop if self.side > 0 else span.start
        return Span(span.block, at, at)

    @property
    def clings_to_next(self) -> bool:
        return (self.side > 0) == self.inside


class PlacingEdit(CodeEdit, frozen=True, kw_only=True):
    """An edit that puts statements at a place."""

    before: Annotated[Alternatives | None, Meta(description="Directly above this statement.")] = (
        None
    )
    after: Annotated[Alternatives | None, Meta(description="Directly below this statement.")] = None
    between: Annotated[
        tuple[Text, Text] | None,
        Meta(description="Two neighbours. One may be gone; if both are there, they must touch."),
    ] = None
    at: Annotated[
        Literal["start", "end"] | None,
        Meta(description="In the body of the scope, or of `within`. The docstring stays first."),
    ] = None
    depth: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Meta(description="How many blocks deep in the scope a lone anchor must be; 0 is its body."),
    ] = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        one_of(self, "before", "after", "between", "at")
        if self.at and (self.follows or self.precedes or self.first):
            raise SpecError(
                "`follows`, `precedes` and `first` describe an anchor, and `at` has none",
                hint="Use `before` or `after`.",
            )
        for key in _ANCHOR_KEYS:
            patterns_in(self, key)

    def check_statement_anchors(self) -> None:
        """Refuse the anchors that could be read as two different places."""
        above = patterns_in(self, "after") + patterns_in(self, "between")[:1]
        for anchor in self.anchors:
            is_clause = anchor.snippet.form is Form.CLAUSES
            if is_clause or (anchor.snippet.is_header and anchor in above):
                whole = (
                    "" if is_clause else f"For below the whole statement, write `{anchor} $$$`. "
                )
                raise SpecError(
                    f"{quoted([anchor])} is not a whole statement",
                    hint=f'{whole}For inside it, make it `within`, with `at = "start"`.',
                )

    @property
    def anchors(self) -> list[Pattern]:
        return [one for key in _ANCHOR_KEYS for one in patterns_in(self, key)]

    @property
    def described(self) -> str:
        return quoted(self.anchors or ([self.within] if self.within else [self.scope or self.file]))

    def sites(self, workspace: Workspace, regions: Sequence[Region]) -> list[Site]:
        """Every place that the keys describe, whatever `count` says."""
        if self.at:
            return self._ends_of_bodies(regions)
        if not self.between:
            side = +1 if self.after else -1
            return self._at_depth(self._beside(workspace, regions, self.anchors, side))
        upper, lower = self.anchors
        uppers = self._beside(workspace, regions, [upper], +1)
        lowers = self._beside(workspace, regions, [lower], -1)
        if not uppers or not lowers:
            return self._at_depth(uppers or lowers)
        gaps = [site.gap for site in lowers]
        agreed = [
            site
            for site in uppers
            for reach in [self.skip_inserted(workspace, site.gap, +1)]
            if any(gap.block.node is site.gap.block.node and gap.start in reach for gap in gaps)
        ]
        if not agreed:
            raise error_at(
                f"{quoted([upper])} and {quoted([lower])} are no longer neighbours",
                [*uppers, *lowers],
                "Choose the one that the code belongs to, with `after` or `before`.",
                kind=ErrorKind.NO_MATCH,
            )
        return agreed

    def _at_depth(self, sites: list[Site]) -> list[Site]:
        """Two neighbours vouch for each other. One alone may be a lookalike in another block."""
        for site in sites if self.depth is not None else ():
            if (found := depth_in(site.region.scope, site.gap.block)) != self.depth:
                what = f"expected {quoted([site.pattern])} at depth {self.depth}, and not {found}"
                raise error_at(
                    what,
                    [site],
                    "If this is the right place, change `depth`.",
                    kind=ErrorKind.NO_MATCH,
                )
        return sites

    def _beside(
        self, workspace: Workspace, regions: Sequence[Region], anchors: Sequence[Pattern], side: int
    ) -> list[Site]:
        return [
            Site(hit.region, hit.match, hit.pattern, side)
            for hit in self.chosen(workspace, search(regions, anchors, statements=True))
            if hit.match.place.node is not hit.region.scope.node
        ]

    def _ends_of_bodies(self, regions: Sequence[Region]) -> list[Site]:
        side = +1 if self.at == "start" else -1
        if self.within:
            owners = search(regions, patterns_in(self, "within"), statements=True)
        else:
            owners = [region.as_hit() for region in regions]
        return [
            Site(hit.region, hit.match, hit.pattern, side, inside=True)
            for hit in owners
            for node in [hit.match.place.node]
            if isinstance(node, cst.Module) or isinstance(getattr(node, "body", None), Block)
        ]
