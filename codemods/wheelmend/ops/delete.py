"""Delete statements, a definition, a branch, an operand or an item."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import CodeEdit, Match, patterns_in
from wheelmend.editing.edit import (
    Effect,
    Example,
    KeepComments,
    MissingOk,
    Payloads,
    absence,
    in_key,
)
from wheelmend.editing.search import Hit, Region, quoted, rewrite_each, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.patterns import splice
from wheelmend.patterns.clauses import is_later_clause, splice_clauses
from wheelmend.patterns.lists import editable_list
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.precedence import fit
from wheelmend.patterns.statements import Span, statements_of
from wheelmend.patterns.tree import Place

_ITEMS = (cst.Arg, cst.Element, cst.Decorator, cst.WithItem)


class Delete(CodeEdit, frozen=True, kw_only=True, tag="delete"):
    """Deletes statements, a definition, a branch, an operand of `and` or `or`, or an item.

    An emptied block gets `pass`, and comments above a statement stay. Name the statement's
    neighbours, and a later run can tell that it was deleted rather than changed: `between` only
    proves that, while `follows` and `precedes` also choose the match.
    """

    match: Match
    between: Annotated[
        tuple[str, str] | None,
        Meta(description='Its neighbours, as proof alone. `""` is the start or end of the block.'),
    ] = None
    keep_comments: KeepComments = True
    missing_ok: MissingOk = False

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        patterns_in(self, "match")
        self._neighbours()

    def apply(self, workspace: Workspace) -> Effect:
        patterns = patterns_in(self, "match")
        neighbours = [pattern for side in self._neighbours() for pattern in side]
        regions = self.regions(workspace, patterns + neighbours)
        if hits := self.chosen(workspace, search(regions, patterns)):
            self.check_count(hits, quoted(patterns))
            rewrite_each(workspace, hits, self._delete)
            self._warn_if_a_twin_moved_up(workspace, patterns)
            return Effect.CHANGED
        if neighbours and self._neighbours_touch(workspace, regions):
            return Effect.PRESENT
        return absence(self.missing(workspace, regions, patterns), missing_ok=self.missing_ok)

    def _delete(self, hit: Hit, module: cst.Module) -> cst.Module:
        place = hit.match.place
        if hit.match.span or isinstance(place.up.node, cst.Expr):
            is_header = hit.pattern is not None and hit.pattern.snippet.is_header
            if is_header and getattr(place.node, "orelse", None):
                raise PatchError(
                    "the statement has other branches, which would be deleted with it",
                    hint="To delete them too, write them in `match`, with `$$$` for each body.",
                )
            span = hit.match.statement.within(module)
            return splice.remove(span, take_comments=not self.keep_comments)
        if is_later_clause(place):
            return splice_clauses(place.within(module), [], offset=0, drop=1)
        # Deleting one operand moves the others, so their routes do not last.
        for now in Place(module).walk():
            if now.node is place.node:
                return _delete_part(now)
        raise PatchError("two matches overlap", hint="Make the pattern more specific.")

    def _warn_if_a_twin_moved_up(self, workspace: Workspace, patterns: list[Pattern]) -> None:
        if not self.has_surroundings:
            return
        with suppress(PatchError):  # the scope itself was deleted
            if self.chosen(workspace, search(self.regions(workspace, patterns), patterns)):
                workspace.warnings.append(
                    f"another {quoted(patterns)} now has the same surroundings, so a second run "
                    "would delete it too. Say more of them in `follows` and `precedes`."
                )

    def _neighbours(self) -> list[list[Pattern]]:
        """The patterns of the statement above, and those of the one below."""
        if self.between is None:
            return [patterns_in(self, "follows"), patterns_in(self, "precedes")]
        with in_key("between"):
            return [[Pattern.parse(text)] if text else [] for text in self.between]

    def _neighbours_touch(self, workspace: Workspace, regions: Sequence[Region]) -> bool:
        """Whether nothing is left between the neighbours, or between one and the block's edge."""
        above, below = self._neighbours()
        if search(regions, patterns_in(self, "match")) and not (above and below):
            return False
        uppers, lowers = (
            [hit.match.statement for hit in search(regions, side, statements=True)]
            for side in (above, below)
        )
        if not above:
            return any(span.start == 0 for span in lowers)
        for upper in uppers:
            reach = self.skip_inserted(workspace, Span(upper.block, upper.stop, upper.stop), +1)
            edges = [lower.start for lower in lowers if lower.block.node is upper.block.node]
            if set(reach) & set(edges if below else [len(statements_of(upper.block.node))]):
                return True
        return False

    examples = (
        Example(
            "A statement, with its neighbours as proof",
            """
            match = "assert version == $_"
            follows = "version = probe()"
            precedes = "start()"
            """,
            """
            version = probe()
            assert version == "2.5.1"
            # Now it is safe.
            start()
            """,
            """
            version = probe()
            # Now it is safe.
            start()
            """,
        ),
        Example(
            "A class's only method",
            """
            scope = "Platform"
            match = "def check_driver($$$): $$$"
            """,
            """
            class Platform:
                def check_driver(self):
                    raise SystemExit
            """,
            """
            class Platform:
                pass
            """,
            provable=False,
        ),
        Example(
            "One operand of a condition",
            'match = "is_cuda()"',
            """
            if enabled and is_cuda() and size > 1:
                fuse()
            """,
            """
            if enabled and size > 1:
                fuse()
            """,
            provable=False,
        ),
    )


def _delete_part(place: Place) -> cst.Module:
    parent = place.up
    if isinstance(parent.node, cst.BooleanOperation):
        return _keep_other_operand(parent, "right" if place.field == "left" else "left")
    if isinstance(parent.node, _ITEMS) and place.field != "asname":
        items = editable_list(parent.up.node, decorators=isinstance(parent.node, cst.Decorator))
        return parent.up.replace(items.spliced(items.members.index(parent.node), 1, []))
    raise PatchError(
        "the code around this expression cannot do without it",
        hint="Match the whole statement, or use `replace`.",
    )


def _keep_other_operand(operation: Place, side: str) -> cst.Module:
    whole = cst.ensure_type(operation.node, cst.BooleanOperation)
    kept: cst.BaseExpression = getattr(whole, side)
    if whole.lpar and not kept.lpar:
        kept = kept.with_changes(lpar=whole.lpar, rpar=whole.rpar)
    module = operation.replace(fit(kept, operation))
    outer, gap = operation.up, whole.operator.whitespace_before
    if (
        side == "left"
        and operation.field == "left"
        and isinstance(outer.node, cst.BooleanOperation)
    ):
        # The end of the kept operand's line, and any comment on it, belongs to the operator after.
        operator = outer.within(module).child("operator")
        if type(gap) is type(outer.node.operator.whitespace_before) is cst.ParenthesizedWhitespace:
            ending = outer.node.operator.whitespace_before.with_changes(first_line=gap.first_line)
            return operator.replace(operator.node.with_changes(whitespace_before=ending))
    return module
