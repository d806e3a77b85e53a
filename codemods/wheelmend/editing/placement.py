"""Find where new statements go, from the keys `before`, `after`, `between` and `at`.

An anchor is the existing statement that `before`, `after` or `between` names.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import libcst as cst
from msgspec import Meta, structs

from wheelmend.editing.code_edit import CodeEdit, patterns_in
from wheelmend.editing.edit import Alternatives, Edit, Payloads, Text, one_of
from wheelmend.editing.inserted import holds_only_inserted
from wheelmend.editing.search import Hit, Region, error_at, quoted, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError, located
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.scope import body_of, depth_in
from wheelmend.patterns.snippet import Form
from wheelmend.patterns.statements import Block, Span, preamble_length, statements_of

ABOVE = -1
BELOW = +1


@dataclass(frozen=True, eq=False)
class InsertionPoint(Hit):
    """A hit that new code goes next to, or into.

    Attributes:
        side: Whether the code goes ABOVE or BELOW the hit.
        inside: Whether the code goes into the hit's body instead. Then BELOW means below the
            start of the body, and ABOVE means above its end.
    """

    side: int = BELOW
    inside: bool = False

    @property
    def gap(self) -> Span:
        """The empty span at which the code goes."""
        if self.inside:
            block = body_of(self.match.place)
            statements = statements_of(block.node)
            at = preamble_length(statements) if self.side == BELOW else len(statements)
            return Span(block, at, at)
        span = self.match.statement
        at = span.stop if self.side == BELOW else span.start
        return Span(span.block, at, at)

    @property
    def clings_to_next(self) -> bool:
        """Whether the code belongs with the statement below it, so blank lines stay above both."""
        if self.inside:
            return self.side == BELOW
        return self.side == ABOVE

    def has_next_to_it(self, workspace: Workspace, span: Span) -> bool:
        """Return whether statements are at this point. Only inserted code may be in between."""
        gap = self.gap
        if span.block.node is not gap.block.node:
            return False
        if self.side == BELOW:
            between = Span(gap.block, gap.start, span.start)
        else:
            between = Span(gap.block, span.stop, gap.start)
        return holds_only_inserted(workspace, self.region.path, between)


class PlacingEdit(CodeEdit, frozen=True, kw_only=True):
    """An edit that puts statements next to an anchor, or at the start or the end of a body."""

    before: Annotated[
        Alternatives | None, Meta(description="Put the code directly above this statement.")
    ] = None
    after: Annotated[
        Alternatives | None, Meta(description="Put the code directly below this statement.")
    ] = None
    between: Annotated[
        tuple[Text, str] | None,
        Meta(
            description="Put the code between these two statements. One of them may be missing. "
            "If both are there, they must be next to each other. "
            'If the second is `""`, the first must end its block.'
        ),
    ] = None
    at: Annotated[
        Literal["start", "end"] | None,
        Meta(
            description="Put the code at the start or the end of the body of `scope`, or of "
            "`within` if that is given. A docstring stays first."
        ),
    ] = None
    depth: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Meta(
            description="How many blocks deep in the scope the anchor must be. 0 is the scope's "
            "own body. It is not checked when both statements of `between` are found."
        ),
    ] = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        one_of(self, "before", "after", "between", "at")
        if self.at and (self.follows or self.precedes or self.first):
            raise SpecError(
                "`follows`, `precedes` and `first` describe an anchor, and `at` has none",
                hint="Use `before` or `after`.",
            )
        self.anchors()  # raises if one is invalid

    def check_statement_anchors(self) -> None:
        """Raise SpecError if an anchor could mean two places.

        "After `if x:`" could mean inside the `if` statement or below all of it.
        """
        upper_anchors = self.anchors()[:1] if self.between else patterns_in(self, "after")
        for anchor in self.anchors():
            what = f"{quoted([anchor])} is not a whole statement"
            inside = 'To go inside it, name it in `within` and set `at = "start"`.'
            if anchor.snippet.form is Form.CLAUSES:
                raise SpecError(what, hint=inside)
            if anchor.snippet.is_header and anchor in upper_anchors:
                below = f"To go below the whole statement, write `{anchor} $$$`."
                raise SpecError(what, hint=f"{below} {inside}")

    def anchors(self) -> list[Pattern]:
        """Parse and return the patterns in `before`, `after` or `between`."""
        if not self.between:
            return patterns_in(self, "before") + patterns_in(self, "after")
        with located(key="between"):
            return [Pattern.parse(text) for text in self.between if text]

    @property
    def quoted_target(self) -> str:
        """What a message calls the code that the new statements go next to, or into."""
        if self.anchors():
            return quoted(self.anchors())
        return quoted([self.within or self.scope or self.file])

    def without_neighbours(self) -> Sequence[Edit]:
        (loose,) = super().without_neighbours()
        if self.between is None:
            return [loose]
        upper, lower = self.between
        loose = structs.replace(loose, between=None, depth=None)
        above_lower = [structs.replace(loose, before=lower)] if lower else []
        return [structs.replace(loose, after=upper), *above_lower]

    def with_exact_nesting(self) -> Edit:
        return self if self.at else structs.replace(self, depth=self.depth or 0)

    def no_point_error(self, workspace: Workspace, regions: Sequence[Region]) -> PatchError:
        """Return an error that says why no insertion point was found."""
        patterns = self.anchors() or patterns_in(self, "within")
        return self.explain_no_match(workspace, regions, patterns)

    def insertion_points(
        self, workspace: Workspace, regions: Sequence[Region]
    ) -> list[InsertionPoint]:
        """Return every place that the keys describe. The caller checks `count`."""
        if self.at:
            return self._points_in_bodies(regions)
        if self.between and self.between[1]:
            return self._points_between(workspace, regions)
        side = ABOVE if self.before else BELOW
        points = self._points_beside(workspace, regions, self.anchors(), side)
        self._check_depth(points)
        if self.between:
            _check_at_end(workspace, points)
        return points

    def _points_between(
        self, workspace: Workspace, regions: Sequence[Region]
    ) -> list[InsertionPoint]:
        """Return the points between the two anchors, or beside the only one that is found."""
        upper, lower = self.anchors()
        below_upper = self._points_beside(workspace, regions, [upper], BELOW)
        above_lower = self._points_beside(workspace, regions, [lower], ABOVE)
        if not below_upper or not above_lower:
            points = below_upper or above_lower
            self._check_depth(points)
            return points

        lower_gaps = [point.gap for point in above_lower]
        points = []
        for point in below_upper:
            if any(point.has_next_to_it(workspace, gap) for gap in lower_gaps):
                points.append(point)
        if not points:
            raise error_at(
                f"{quoted([upper])} and {quoted([lower])} are no longer neighbours",
                [*below_upper, *above_lower],
                "Choose the one that the code belongs to, with `after` or `before`.",
                kind=ErrorKind.NO_MATCH,
            )
        return points

    def _check_depth(self, points: Sequence[InsertionPoint]) -> None:
        """Raise if a lone anchor is not at the expected depth.

        Without a second anchor to confirm it, it may be similar code in another block.
        """
        if self.depth is None:
            return
        for point in points:
            found = depth_in(point.region.scope, point.gap.block)
            if found != self.depth:
                what = f"expected {quoted([point.pattern])} at depth {self.depth}, and not {found}"
                hint = "If this is the right place, set `depth`."
                raise error_at(what, [point], hint, kind=ErrorKind.NO_MATCH)

    def _points_beside(
        self, workspace: Workspace, regions: Sequence[Region], anchors: Sequence[Pattern], side: int
    ) -> list[InsertionPoint]:
        """Return a point on one side of each statement that matches an anchor."""
        points = []
        for hit in self.filter_by_surroundings(
            workspace, search(regions, anchors, statements=True)
        ):
            # Code next to the scope's own definition would be outside the scope.
            if hit.match.place.node is not hit.region.scope.node:
                points.append(InsertionPoint(hit.region, hit.match, hit.pattern, side))
        return points

    def _points_in_bodies(self, regions: Sequence[Region]) -> list[InsertionPoint]:
        """Return a point at the start or the end of each body that `within` or `scope` names."""
        side = BELOW if self.at == "start" else ABOVE
        if self.within:
            hits = search(regions, patterns_in(self, "within"), statements=True)
        else:
            hits = [region.as_hit() for region in regions]
        return [
            InsertionPoint(hit.region, hit.match, hit.pattern, side, inside=True)
            for hit in hits
            if _has_body(hit.match.place.node)
        ]


def _check_at_end(workspace: Workspace, points: Sequence[InsertionPoint]) -> None:
    """Raise if upstream has code below one of the points."""
    for point in points:
        block = point.gap.block
        end = len(statements_of(block.node))
        if not point.has_next_to_it(workspace, Span(block, end, end)):
            what = f"{quoted([point.pattern])} no longer ends its block"
            hint = "Decide whether the code goes above or below the new statements."
            raise error_at(what, [point], hint, kind=ErrorKind.NO_MATCH)


def _has_body(node: cst.CSTNode) -> bool:
    """Return whether the node contains a block of statements."""
    return isinstance(node, cst.Module) or isinstance(getattr(node, "body", None), Block)
