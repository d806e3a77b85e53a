"""Move statements."""

from collections.abc import Iterator

import libcst as cst

from wheelmend.editing.code_edit import Match, patterns_in
from wheelmend.editing.edit import Effect, Example, Payloads
from wheelmend.editing.inserted import Location
from wheelmend.editing.placement import PlacingEdit
from wheelmend.editing.search import error_at, hits_outside, no_match_error, quoted, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import SpecError
from wheelmend.patterns import splice
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.snippet import Form


class Move(PlacingEdit, frozen=True, kw_only=True, tag="move"):
    """Moves statements within their scope, with the comments directly above them.

    `within`, `follows`, `precedes` and `first` describe the destination's anchor.
    """

    match: Match

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        self.check_statement_anchors()
        if self.count != 1 or any(
            p.snippet.form is Form.CLAUSES for p in patterns_in(self, "match")
        ):
            raise SpecError(
                "`move` takes one run of statements to one place", hint="Write an edit for each."
            )

    def inserted(self) -> Iterator[tuple[Location, Pattern]]:
        for pattern in patterns_in(self, "match"):
            yield self.location, pattern

    def apply(self, workspace: Workspace) -> Effect:
        patterns = patterns_in(self, "match")
        regions = self.regions(workspace, patterns)
        if not (hits := search(regions, patterns, statements=True)):
            raise no_match_error(patterns, regions)
        self.check_count(hits, quoted(patterns))
        (hit,) = hits
        sites = hits_outside(self.sites(workspace, [hit.region]), hits)
        if not sites:
            raise self.missing(workspace, regions, self.anchors or patterns_in(self, "within"))
        self.check_count(sites, self.described)
        (site,) = sites
        span, gap = hit.match.statement, site.gap
        if gap.block.node is span.block.node:
            edge = span.start if site.side > 0 else span.stop
            if edge in self.skip_inserted(workspace, gap, site.side):
                return Effect.PRESENT
            if span.start < gap.start < span.stop:
                raise error_at("the destination lies inside the statements to move", hits)
        moved = splice.movable(span.statements, comments=True, spacing=gap.start > 0)
        passage = splice.Passage(moved)

        def take(module: cst.Module) -> cst.Module:
            return splice.remove(span.within(module), take_comments=True)

        def put(module: cst.Module) -> cst.Module:
            return splice.insert(gap.within(module), passage, cling_to_next=site.clings_to_next)

        # Work at the later place first, so that the earlier one stays where it was.
        module = hit.region.document.module
        moves_up = gap.position <= span.position
        workspace.write(hit.region.path, put(take(module)) if moves_up else take(put(module)))
        return Effect.CHANGED

    examples = (
        Example(
            "Behind the guard that it needs",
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
