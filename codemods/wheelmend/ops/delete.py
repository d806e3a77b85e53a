"""Delete statements, a definition, a branch, an operand or an item."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import MatchingEdit, MatchPatterns, patterns_in
from wheelmend.editing.edit import (
    Effect,
    Example,
    KeepComments,
    MissingOk,
    Payloads,
    absence,
)
from wheelmend.editing.inserted import holds_only_inserted
from wheelmend.editing.search import Hit, Region, error_at, quoted, rewrite_each, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, located
from wheelmend.patterns import splice
from wheelmend.patterns.clauses import is_later_clause, splice_clauses
from wheelmend.patterns.folding import is_folded
from wheelmend.patterns.lists import editable_list
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.precedence import fit
from wheelmend.patterns.roles import could_be_statement
from wheelmend.patterns.statements import Block, Span, statements_of
from wheelmend.patterns.tree import Place

_ITEMS = (cst.Arg, cst.Element, cst.Decorator, cst.WithItem)


class Delete(MatchingEdit, frozen=True, kw_only=True, tag="delete"):
    """Deletes statements, a definition, a branch, an operand of `and` or `or`, or an item.

    A block that becomes empty gets `pass`. Comments above a deleted statement stay.
    To delete only a part of a statement, such as an argument, name the code around it in `within`.

    `between` does not choose among matches: use `follows` and `precedes` for that. With
    `nested_in`, it refuses a match elsewhere if its two statements are neighbours already.
    """

    match: MatchPatterns
    between: Annotated[
        tuple[str, str] | None,
        Meta(
            description="The statements above and below the deleted one, which must be a "
            'whole statement. `""` means the start or the end of the block.'
        ),
    ] = None
    keep_comments: KeepComments = True
    missing_ok: MissingOk = False

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        patterns_in(self, "match")
        self._neighbours()

    def apply(self, workspace: Workspace) -> Effect:
        patterns = patterns_in(self, "match")
        above, below = self._neighbours()
        regions = self.regions(workspace, patterns + above + below)
        hits = self.filter_by_surroundings(workspace, search(regions, patterns))
        if hits:
            self.check_count(hits, quoted(patterns))
            for hit in hits:
                self._check_role(hit)
            self._check_not_moved(workspace, regions, hits)
            self.check_none_is_skipped(workspace, regions, patterns)
            rewrite_each(workspace, hits, self._delete)
            return Effect.CHANGED
        error = self.explain_no_match(workspace, regions, patterns)
        if not self.missing_ok:
            self.check_none_is_left(search(regions, patterns), error)
        return absence(error, missing_ok=self.missing_ok)

    def _check_not_moved(
        self, workspace: Workspace, regions: Sequence[Region], hits: Sequence[Hit]
    ) -> None:
        """Raise if an edit with `nested_in` finds its match away from the place in `between`."""
        if self.nested_in is None or self.between is None:
            return
        if self._neighbours_touch(workspace, regions):
            what = f"{quoted([hits[0].pattern])} is there, but not between its neighbours"
            hint = "If it is the same code and was only moved, change `between`."
            raise error_at(what, hits, hint, kind=ErrorKind.NO_MATCH)

    def _check_role(self, hit: Hit) -> None:
        """Raise if the edit may mean a statement, and the hit is only a part of one."""
        place = hit.match.place
        if not isinstance(place.node, cst.BaseExpression) or isinstance(place.up.node, cst.Expr):
            return
        what = f"{quoted([hit.pattern])} is there, but is not a statement of its own"
        if self.between is not None:
            raise error_at(what, [hit], kind=ErrorKind.NO_MATCH)
        if self._is_within_its_statement(place):
            return
        hint = "To delete this part, name the code around it in `within`, or use `remove_item`."
        is_item = isinstance(place.up.node, (cst.Arg, cst.Element, cst.WithItem))
        may_mean_statement = could_be_statement(place.node) and (is_item or self.has_surroundings)
        if may_mean_statement or self.nested_in is not None:
            raise error_at(what, [hit], hint, kind=ErrorKind.NO_MATCH)

    def _is_within_its_statement(self, place: Place) -> bool:
        """Return whether `within` names the statement or an expression that holds the place."""
        holders = takewhile(lambda above: not isinstance(above.node, Block), place.up.lineage())
        return self.within is not None and any(map(Pattern.parse(self.within).at, holders))

    def _delete(self, hit: Hit, module: cst.Module) -> cst.Module:
        """Return the module without the code of one hit."""
        place = hit.match.place
        is_whole_statement = hit.match.span or isinstance(place.up.node, cst.Expr)
        if is_whole_statement:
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
        # Deleting one operand moves the others in the tree, so look for the node itself.
        for current in Place(module).walk(lambda below: not is_folded(below.node)):
            if current.node is place.node:
                return _delete_expression(current)
        raise PatchError("two matches overlap", hint="Make the pattern more specific.")

    def _neighbours(self) -> tuple[list[Pattern], list[Pattern]]:
        """Return the patterns in `between`: for the statement above, and for the one below."""
        if self.between is None:
            return [], []
        upper, lower = self.between
        with located(key="between"):
            above = [Pattern.parse(upper)] if upper else []
            below = [Pattern.parse(lower)] if lower else []
        return above, below

    def _neighbours_touch(self, workspace: Workspace, regions: Sequence[Region]) -> bool:
        """Return whether the neighbours are next to each other.

        The start or the end of the block takes the place of a neighbour that is not given.
        """
        above, below = self._neighbours()
        uppers = search(regions, above, statements=True)
        lowers = [hit.match.statement for hit in search(regions, below, statements=True)]
        if not above:
            return any(lower.start == 0 for lower in lowers)
        for hit in uppers:
            upper = hit.match.statement
            block = upper.block
            if below:
                ends = {lower.start for lower in lowers if lower.block.node is block.node}
            else:
                ends = {len(statements_of(block.node))}
            spans = [Span(block, upper.stop, end) for end in ends]
            if any(holds_only_inserted(workspace, hit.region.path, span) for span in spans):
                return True
        return False

    examples = (
        Example(
            "Delete a statement, and name its neighbours",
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
            "Delete the only method of a class",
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
        ),
        Example(
            "Delete one operand of a condition",
            'match = "is_cuda()"',
            """
            if enabled and is_cuda() and size > 1:
                fuse()
            """,
            """
            if enabled and size > 1:
                fuse()
            """,
        ),
    )


def _delete_expression(place: Place) -> cst.Module:
    """Return the module without an operand or a list item. Raise for any other expression."""
    parent = place.up
    if isinstance(parent.node, cst.BooleanOperation):
        other_side = "right" if place.field == "left" else "left"
        return _keep_one_operand(parent, other_side)
    if isinstance(parent.node, _ITEMS) and place.field != "asname":
        items = editable_list(parent.up.node, decorators=isinstance(parent.node, cst.Decorator))
        index = items.members.index(parent.node)
        return parent.up.replace(items.spliced(index, 1, []))
    raise PatchError(
        "the code around this expression cannot do without it",
        hint="Match the whole statement, or use `replace`.",
    )


def _keep_one_operand(operation: Place, side: str) -> cst.Module:
    """Return the module with an `and` or `or` replaced by its "left" or "right" operand."""
    whole = cst.ensure_type(operation.node, cst.BooleanOperation)
    kept: cst.BaseExpression = getattr(whole, side)
    if whole.lpar and not kept.lpar:
        kept = kept.with_changes(lpar=whole.lpar, rpar=whole.rpar)
    module = operation.replace(fit(kept, operation))

    # LibCST stores the comment after an operand in the next operator. When `b` is deleted from
    # `a and b and c`, the comment after `a` must move to the operator that is left.
    outer = operation.up
    was_in_the_middle = side == "left" and operation.field == "left"
    if not was_in_the_middle or not isinstance(outer.node, cst.BooleanOperation):
        return module
    after_kept = whole.operator.whitespace_before
    after_deleted = outer.node.operator.whitespace_before
    if not isinstance(after_kept, cst.ParenthesizedWhitespace):
        return module
    if not isinstance(after_deleted, cst.ParenthesizedWhitespace):
        return module
    whitespace = after_deleted.with_changes(first_line=after_kept.first_line)
    operator = outer.within(module).child("operator")
    return operator.replace(operator.node.with_changes(whitespace_before=whitespace))
