"""Capture changes inside one statement or header: to its expressions and its list items."""

from collections.abc import Iterator, Sequence
from typing import Any

import libcst as cst

from wheelmend.analysis.alignment import Difference
from wheelmend.capturing import outlines, templates
from wheelmend.capturing.alignment import differences
from wheelmend.capturing.draft import Draft, Table, closest
from wheelmend.capturing.enclosing import (
    container_patterns,
    is_statement,
    position_keys,
    selectors_of,
    statement_pattern,
    whole_item,
)
from wheelmend.capturing.locating import Locator
from wheelmend.capturing.render import (
    as_code,
    as_item,
    as_pattern,
    bare_item,
    length_of,
    outdented,
    without_parentheses,
)
from wheelmend.capturing.text import edit_lines
from wheelmend.editing.items import count_positional
from wheelmend.patterns.clauses import BRANCH_FIELDS
from wheelmend.patterns.indentation import hanging_indent
from wheelmend.patterns.items import ItemList, Slot
from wheelmend.patterns.lists import CommaList, DecoratorList, editable_list
from wheelmend.patterns.nodes import code_of
from wheelmend.patterns.shape import same, shape_of
from wheelmend.patterns.splice import split_leading
from wheelmend.patterns.statements import Definition, Span
from wheelmend.patterns.tree import Place

_LINES_PER_EDIT = 4
_LONG_CODE = 6  # lines
_PART_OF_FIELD = {
    "args": "arguments",
    "elements": "entries",
    "params": "parameters",
    "decorators": "decorators",
    "bases": "bases",
}


def changed_parts(old: cst.CSTNode, new: cst.CSTNode) -> list[str]:
    """Return the fields in which two nodes of one type differ, not counting their bodies."""
    below = () if isinstance(old, cst.BaseExpression) else ("body", *BRANCH_FIELDS)
    before, after = shape_of(old).parts, shape_of(new).parts
    return [name for name in before if name not in below and not same(before[name], after[name])]


def edit_parts(draft: Draft, place: Place, new: Any) -> Draft | None:
    """Add edits inside a node that turn it into the new one. Return None if none can."""
    old = place.node
    if type(old) is not type(new) or isinstance(old, cst.Lambda):
        return None
    if isinstance(old, cst.BaseString):
        return edit_lines(draft, place, new)
    parts = changed_parts(old, new)
    if len(parts) > 1 and not isinstance(old, Definition):
        return None
    for part in parts:
        result = _edit_part(draft, place.within(draft.module), part, new)
        if result is None:
            return None
        draft = result
    return draft


def is_long(code: cst.CSTNode) -> bool:
    """Return whether code is too long to rewrite only to get its layout or a comment right."""
    return length_of(code) > _LONG_CODE


def has_few_edits(before: Draft, after: Draft, code: cst.CSTNode) -> bool:
    """Return whether the edits added to `before` are few enough to read better than new code."""
    return len(after.edits) - len(before.edits) <= max(2, length_of(code) // _LINES_PER_EDIT)


def _edit_part(draft: Draft, owner: Place, field: str, new: Any) -> Draft | None:
    """Capture the change in one field: a list item by item, or else its only changed child."""
    if field == "elements" and len(owner.children(field)) == len(new.elements) == 1:
        return _edit_node(draft, owner.children(field)[0], new.elements[0])
    if field in _PART_OF_FIELD:
        return _ListEditor(owner, new, field).edit(draft)
    if not hasattr(new, field):
        return None
    old_children, new_children = owner.children(field), Place(new).children(field)
    if len(old_children) != len(new_children):
        return None
    pairs = zip(old_children, new_children, strict=True)
    changed = [(before, after) for before, after in pairs if not same(before.node, after.node)]
    if len(changed) != 1:
        return None
    before, after = changed[0]
    return _edit_node(draft, before, after.node)


def _edit_node(draft: Draft, place: Place, new: cst.CSTNode) -> Draft | None:
    """Capture a changed node by edits inside it or by replacing it, whichever comes closer."""
    if isinstance(new, cst.Annotation):  # a type reads best whole, with what it annotates
        return None

    def drafts() -> Iterator[Draft | None]:
        in_parts = edit_parts(draft, place, new)
        yield in_parts
        if in_parts and is_long(place.node):
            return
        if _stands_alone(place) and isinstance(new, cst.BaseExpression):
            for candidates in _replacements(draft, place, new):
                yield draft.first_that_gives(place.replace(new), candidates)

    return closest(drafts(), lambda one: code_of(place.within(one.module).node), code_of(new))


def _stands_alone(place: Place) -> bool:
    """Return whether an expression makes a good `match` by itself.

    A name is too common, and the whole value of a statement reads better with the statement.
    """
    node = place.node
    while isinstance(node, cst.Attribute):
        node = node.value
    is_inner = isinstance(place.node, cst.BaseExpression) and not is_statement(place.up)
    return is_inner and not isinstance(node, cst.Name) and outlines.is_distinctive([place.node])


def _replacements(draft: Draft, place: Place, new: cst.CSTNode) -> Iterator[Iterator[Table]]:
    """Yield the candidate edits for each way to write the replacement of an expression."""
    locator = Locator(draft, place)
    old = without_parentheses(place.node)
    if old is not place.node:
        new = without_parentheses(new)
    new = outdented(new, hanging_indent(place))

    def edits_for(matches: Sequence[cst.CSTNode], code: cst.CSTNode) -> Iterator[Table]:
        texts = outlines.distinct(map(as_pattern, matches))
        for text, context in locator.unique_matches(
            texts, Span.around(place), within=statement_pattern(place), statements=False
        ):
            yield {**locator.start_edit("replace"), **context, "match": text, "code": as_code(code)}

    wrapped = templates.around_expression(old, new)
    if wrapped:
        yield edits_for([old], wrapped)
    (match,), (code,) = templates.sharing_arguments([old], [new])
    if match is not old:
        yield edits_for([match], code)
    yield edits_for([old], new)


class _ListEditor:
    """Adds, removes and changes the items of one list, from the first to the last."""

    def __init__(self, owner: Place, new: Any, field: str) -> None:
        self._owner = owner
        self._new = new
        self._field = field
        self._wanted = self._list(new).members

    def edit(self, draft: Draft) -> Draft | None:
        """Add the edits that give the list its new items. Return None if one cannot be made."""
        for difference in differences(self._list(self._owner.node).members, self._wanted):
            for step in _item_by_item(difference):
                result = self._step(draft, step)
                if result is None:
                    return None
                draft = result
        return draft

    def _list(self, owner: cst.CSTNode) -> CommaList | DecoratorList:
        return editable_list(owner, decorators=self._field == "decorators")

    def _step(self, draft: Draft, step: Difference) -> Draft | None:
        """Add the edit for one addition, removal or change."""
        owner = self._owner.within(draft.module)
        if type(owner.node) is not type(self._new):  # a set that lost its last item
            return None
        at, new = step.new.start, self._wanted[step.new.start : step.new.stop]
        items = self._list(owner.node)
        try:
            expected = owner.replace(items.spliced(at, len(step.old), [Slot(one) for one in new]))
        except cst.CSTValidationError:  # this step alone would leave parameters in a bad order
            return None

        def try_edit(op: str, variants: Sequence[Table]) -> Draft | None:
            counted = self._positional(items.members, items.members[at : at + len(step.old)], new)
            variants = [counted | variant for variant in variants]
            return draft.first_that_gives(expected, self._located(draft, owner, op, variants))

        if not step.old:
            code = self._code_for(step.new)
            return try_edit(
                "add_item", [{**where, "code": code} for where in self._positions(at, step)]
            )
        old = items.members[at]
        selector: Table = {"item": whole_item(old)}
        if self._field in ("args", "elements"):
            selector |= position_keys(owner.node, at)
        if not step.new:
            options = {"keep_comments": False} if self._lost_its_comment(owner.node, at) else {}
            return try_edit("remove_item", [selector | options])

        def drafts() -> Iterator[Draft | None]:
            if self._field in ("args", "elements") and len(new) == 1:
                inner = edit_parts(draft, owner.children(self._field)[at], new[0])
                if inner and has_few_edits(draft, inner, old):
                    yield inner
                    if is_long(old):
                        return
            yield try_edit("change_item", [{**selector, "code": self._code_for(step.new)}])

        def text(one: Draft) -> str:
            members = self._list(owner.within(one.module).node).members
            return as_code(*map(bare_item, members[at : at + len(new)]))

        return closest(drafts(), text, as_code(*map(bare_item, new)))

    def _positional(self, members: Sequence[Any], old: Sequence[Any], new: Sequence[Any]) -> Table:
        """Return `positional` if one more positional argument could make this step wrong.

        It could be the keyword that the step adds, or be shifted to another parameter.
        """
        if self._field != "args":
            return {}
        keywords = [[item.keyword for item in side] for side in (old, new)]
        only_drops_keyword = not new and not count_positional(old)
        if only_drops_keyword or same(*keywords):
            return {}
        return {"positional": count_positional(members)}

    def _lost_its_comment(self, owner: cst.CSTNode, at: int) -> bool:
        """Return whether the comment above a removed item was removed with it."""
        if self._field == "decorators":
            return False
        _, own = split_leading(ItemList.of(owner).slots[at].comments_above)
        return bool(own) and code_of(own[-1]).strip() not in code_of(self._new)

    def _positions(self, at: int, step: Difference) -> list[Table]:
        """Return the ways to place added items. No position comes first if order is irrelevant."""
        if at == 0:
            return [{"at": "start"}]
        after = [{"after": selector} for selector in selectors_of(self._wanted[at - 1])]
        first, rest = self._wanted[at], self._wanted[step.new.stop :]
        is_positional = isinstance(first, cst.Arg) and first.keyword is None
        is_last = all(getattr(item, "star", "") == "**" for item in rest)
        return [{}, *after] if is_last and not is_positional else [*after, {"at": "end"}]

    def _code_for(self, positions: range) -> str:
        """Return the `code` for the new items at these positions, with their comments."""
        if self._field == "decorators":
            return as_code(*(self._wanted[at] for at in positions)).strip()
        slots = ItemList.of(self._new).slots[positions.start : positions.stop]
        lines = []
        for slot in slots:
            indent = end = ""
            if isinstance(slot.lead, cst.ParenthesizedWhitespace):
                indent = slot.lead.last_line.value
            if slot.line_end and slot.line_end.comment:
                end = code_of(slot.line_end).rstrip()
            for line in slot.comments_above:
                lines.append(line.comment.value if line.comment else "")
            lines.append(f"{as_item(slot.item, indent)},{end}")
        has_comments = any(slot.has_comments for slot in slots)
        if has_comments or (len(slots) > 1 and slots[-1].starts_line):
            return "\n".join(lines)
        return " ".join(lines).removesuffix(",")

    def _located(
        self, draft: Draft, owner: Place, op: str, variants: Sequence[Table]
    ) -> Iterator[Table]:
        """Yield a complete edit for each way to locate the list and each of the `variants`."""
        locator = Locator(draft, owner)
        start = {**locator.start_edit(op), "part": _PART_OF_FIELD[self._field]}
        if isinstance(owner.node, Definition):
            if locator.scope.node is owner.node:
                yield from ({**start, **variant} for variant in variants)
            return
        texts, within = container_patterns(owner, self._wanted)
        for text, context in locator.unique_matches(
            texts, Span.around(owner), within=within, statements=False
        ):
            yield from ({**start, **context, "match": text, **variant} for variant in variants)


def _item_by_item(difference: Difference) -> Iterator[Difference]:
    """Split a difference into steps. Items are added together, but removed one at a time."""
    old, new = difference.old, difference.new
    nothing = range(new.start, new.start)
    removed = old[:-1] if new else old  # the last old item is changed into the new ones
    for at in removed:
        yield Difference(range(at, at + 1), nothing)
    if new:
        yield Difference(old[-1:], new)
