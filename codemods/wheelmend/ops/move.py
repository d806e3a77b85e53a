"""Move statements."""

from collections.abc import Iterator
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import MatchPatterns, patterns_in
from wheelmend.editing.edit import UPSTREAM_CHANGED, Effect, Example, Payloads
from wheelmend.editing.inserted import mark_inserted
from wheelmend.editing.placement import InsertionPoint, PlacingEdit
from wheelmend.editing.search import (
    Hit,
    error_at,
    hits_outside,
    no_match_error,
    quoted,
    search,
)
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, SpecError, located
from wheelmend.patterns import splice
from wheelmend.patterns.snippet import Form


class Move(PlacingEdit, frozen=True, kw_only=True, tag="move"):
    """Moves statements within their scope. The comments directly above them move too.

    `within`, `follows`, `precedes` and `first` apply to the destination, not to `match`.
    """

    match: MatchPatterns
    same_block: Annotated[
        bool, Meta(description="Fail unless the statements are in the block that they move to.")
    ] = False

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        self.check_statement_anchors()
        forms = [pattern.snippet.form for pattern in patterns_in(self, "match")]
        if self.count != 1 or Form.CLAUSES in forms:
            raise SpecError(
                "`move` takes one run of statements to one place", hint="Write an edit for each."
            )

    def find_inserted(self, workspace: Workspace) -> Iterator[cst.CSTNode]:
        hit, point = self._origin_and_destination(workspace)
        span = hit.match.statement
        if point.has_next_to_it(workspace, span):
            yield from (place.node for place in span.places)

    def could_have_inserted(self, node: cst.CSTNode) -> bool:
        return any(pattern.could_include(node) for pattern in patterns_in(self, "match"))

    def apply(self, workspace: Workspace) -> Effect:
        hit, point = self._origin_and_destination(workspace)
        span = hit.match.statement
        if point.has_next_to_it(workspace, span):
            return Effect.PRESENT
        gap = point.gap
        if self.same_block and gap.block.node is not span.block.node:
            what = "the statements and their destination are in different blocks"
            raise error_at(what, [hit, point], UPSTREAM_CHANGED, kind=ErrorKind.NO_MATCH)
        if gap.block.node is span.block.node and span.start < gap.start < span.stop:
            raise error_at("the destination lies inside the statements to move", [hit])
        with located(**hit.region.error_fields):
            workspace.write(hit.region.path, _move(hit, point))
        mark_inserted(workspace, span)
        return Effect.CHANGED

    def _origin_and_destination(self, workspace: Workspace) -> tuple[Hit, InsertionPoint]:
        """Return the statements to move, and the point that they go to."""
        patterns = patterns_in(self, "match")
        regions = self.regions(workspace, patterns)
        hits = search(regions, patterns, statements=True)
        if not hits:
            raise no_match_error(patterns, regions)
        self.check_count(hits, quoted(patterns))
        (hit,) = hits
        points = hits_outside(self.insertion_points(workspace, [hit.region]), hits)
        if not points:
            raise self.no_point_error(workspace, regions)
        self.check_count(points, self.quoted_target)
        return hit, points[0]

    examples = (
        Example(
            "Move a statement below the check that it needs",
            """
            scope = "refresh"
            match = "size = config.block_size"
            after = "if config is None: $$$"
            """,
            """
            def refresh(config):
                # In tokens.
                size = config.block_size
                if config is None:
                    return
                apply(size)
            """,
            """
            def refresh(config):
                if config is None:
                    return
                # In tokens.
                size = config.block_size
                apply(size)
            """,
        ),
    )


def _move(hit: Hit, point: InsertionPoint) -> cst.Module:
    """Return the module with the hit's statements moved to the point."""
    span = hit.match.statement
    gap = point.gap
    moved = splice.Passage(splice.movable(span.statements, comments=True, spacing=gap.start > 0))

    def remove(module: cst.Module) -> cst.Module:
        return splice.remove(span.within(module), take_comments=True)

    def insert(module: cst.Module) -> cst.Module:
        return splice.insert(gap.within(module), moved, attach_to_next=point.clings_to_next)

    # Change the later place first, so that the earlier one stays where it was.
    original = hit.region.document.module
    if gap.position <= span.position:
        return insert(remove(original))
    return remove(insert(original))
