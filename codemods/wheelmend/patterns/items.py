"""Read and rebuild comma-separated lists: arguments, entries, parameters, imports and others.

LibCST stores the whitespace of each kind of list differently. This module gives them one form,
so that an item can be added or removed while the others keep their lines and comments.
The node that holds a list, such as a call, is its "owner".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import libcst as cst

from wheelmend.patterns.nodes import NodeT
from wheelmend.patterns.spacing import with_room_for

Gap = cst.BaseParenthesizableWhitespace
_NOTHING = cst.SimpleWhitespace("")
_SPACE = cst.SimpleWhitespace(" ")
_DEFAULT = cst.MaybeSentinel.DEFAULT

# For each owner of a list: the field of its items, and those of its brackets.
_FIELDS: dict[type[cst.CSTNode], tuple[str, str, str]] = {
    cst.Call: ("args", "whitespace_before_args", ""),
    cst.ClassDef: ("bases", "lpar", "rpar"),
    cst.Dict: ("elements", "lbrace", "rbrace"),
    cst.FunctionDef: ("params", "whitespace_before_params", ""),
    cst.Global: ("names", "", ""),
    cst.Import: ("names", "", ""),
    cst.ImportFrom: ("names", "lpar", "rpar"),
    cst.Lambda: ("params", "", ""),
    cst.List: ("elements", "lbracket", "rbracket"),
    cst.Nonlocal: ("names", "", ""),
    cst.Set: ("elements", "lbrace", "rbrace"),
    cst.Subscript: ("slice", "lbracket", "rbracket"),
    cst.Tuple: ("elements", "lpar", "rpar"),
    cst.With: ("items", "lpar", "rpar"),
}
# Where an item keeps the whitespace that follows it, when no comma does.
_TAIL_FIELD: dict[type[cst.CSTNode], str] = {
    cst.Arg: "whitespace_after_arg",
    cst.Param: "whitespace_after_param",
    cst.ParamSlash: "whitespace_after",
}


def has_items(node: cst.CSTNode) -> bool:
    """Return whether the node holds a comma-separated list."""
    return type(node) in _FIELDS


def is_positional(argument: cst.Arg) -> bool:
    """Return whether an argument is neither `name=value` nor `**mapping`."""
    return not argument.keyword and argument.star != "**"


def members_of(owner: Any) -> list[Any]:
    """Return the owner's items in source order, including a bare `*` and `/`."""
    match owner:
        case cst.FunctionDef() | cst.Lambda():
            return members_of(owner.params)
        case cst.Parameters():
            flat: list[object] = [
                *owner.posonly_params,
                owner.posonly_ind,
                *owner.params,
                owner.star_arg,
            ]
            flat += [*owner.kwonly_params, owner.star_kwarg]
            return [member for member in flat if isinstance(member, cst.CSTNode)]
        case cst.ClassDef():
            return [*owner.bases, *owner.keywords]
        case cst.ImportFrom(names=cst.ImportStar()):
            return [owner.names]
    return list(getattr(owner, _FIELDS[type(owner)][0]))


@dataclass(frozen=True)
class Slot:
    """An item of a list, with the whitespace and comments around it.

    Attributes:
        item: The item's node, or None for a bracket.
        lead: The whitespace and comments before it. None means: lay it out like its neighbours.
        line_end: The whitespace and comment that end its line, if it is the last on that line.
    """

    item: Any
    lead: Gap | None = None
    line_end: cst.TrailingWhitespace | None = None

    @property
    def starts_line(self) -> bool:
        """Whether the item is the first on its line."""
        return isinstance(self.lead, cst.ParenthesizedWhitespace)

    @property
    def comments_above(self) -> Sequence[cst.EmptyLine]:
        """The comment lines and blank lines above the item."""
        return self.lead.empty_lines if isinstance(self.lead, cst.ParenthesizedWhitespace) else ()

    @property
    def has_comments(self) -> bool:
        """Whether the item has such lines above it, or a comment beside it."""
        return bool(self.comments_above or (self.line_end and self.line_end.comment))


@dataclass(frozen=True)
class ItemList:
    """The items of one owner. The brackets are slots too, without an item."""

    owner: Any
    opening: Slot
    slots: Sequence[Slot]
    closing: Slot
    trailing_comma: bool

    @classmethod
    def of(cls, owner: cst.CSTNode) -> "ItemList":
        """Read the items and the layout of an owner's list."""
        items = members_of(owner)
        opening, closing = _inside_brackets(owner)
        gaps = [opening, *map(_gap_after, items)]
        if gaps[-1].empty:
            gaps[-1] = closing
        ends = [getattr(gap, "first_line", None) for gap in gaps]
        return cls(
            owner,
            opening=Slot(None, None, ends[0]),
            slots=[Slot(*fields) for fields in zip(items, gaps, ends[1:], strict=False)],
            closing=Slot(None, gaps[-1]),
            trailing_comma=bool(items) and isinstance(getattr(items[-1], "comma", None), cst.Comma),
        )

    @property
    def spans_lines(self) -> bool:
        """Whether the list has a line break between its brackets and items."""
        return any(slot.starts_line for slot in (*self.slots, self.closing))

    def without(self, index: int) -> "ItemList":
        """Return the list without one item. Keep comments that may be about other items."""
        row = [self.opening, *self.slots, self.closing]
        previous, removed, following = row[index : index + 3]
        if index > 0 and not removed.starts_line and following.starts_line:
            # It ended a shared line, so the previous item now ends that line.
            row[index] = replace(previous, line_end=removed.line_end)
        elif removed.starts_line and not following.starts_line and following is not self.closing:
            # It started a shared line, so the next item now starts that line.
            row[index + 2] = replace(following, lead=removed.lead)
        elif removed.comments_above and following.lead and following.starts_line:
            above = [*removed.comments_above, *following.comments_above]
            row[index + 2] = replace(following, lead=following.lead.with_changes(empty_lines=above))
        del row[index + 1]
        if index == 0 and len(row) > 2 and not removed.starts_line and not row[1].comments_above:
            row[1] = replace(row[1], lead=removed.lead)
        return replace(self, slots=row[1:-1], closing=row[-1])

    def owner_with(self, slots: Sequence[Slot] | None = None) -> Any:
        """Return the owner rebuilt with `slots`, which default to this list's own."""
        slots = self._laid_out(self.slots if slots is None else slots)
        row = [self.opening, *slots, self.closing]
        if not slots and not self.opening.has_comments and not self.closing.has_comments:
            return _with_members(self.owner, [], _NOTHING, _NOTHING)
        opening, *gaps = map(self._gap_between, row, row[1:])
        items = [_followed_by(slot.item, gap) for slot, gap in zip(slots, gaps, strict=True)]
        if not items:
            return _with_members(self.owner, [], opening, _NOTHING)
        tail: Gap
        closing: Gap
        if isinstance(self.owner, (cst.Call, cst.FunctionDef)):
            # These have no node for the closing bracket, so the last item holds the whitespace.
            tail, closing = gaps[-1], _NOTHING
        else:
            tail, closing = _NOTHING, gaps[-1]
        items[-1] = _followed_by(slots[-1].item, tail, comma=self._ends_in_comma(len(items)))
        owner = self.owner
        if any(slot.starts_line or slot.has_comments for slot in row):
            owner = _ready_for_line_breaks(owner)
        return _with_members(owner, items, opening, closing)

    def _ends_in_comma(self, length: int) -> bool:
        """Return whether the list needs a trailing comma when it has `length` items."""
        if isinstance(self.owner, cst.Tuple) and 1 in (length, len(self.owner.elements)):
            return length == 1 or self.closing.starts_line
        return self.trailing_comma

    def _laid_out(self, slots: Sequence[Slot]) -> list[Slot]:
        """Set the whitespace before new slots, and before one that moved to or from the front."""
        old = [slot.lead for slot in self.slots if slot.lead is not None] or [_NOTHING]
        front = _without_empty_lines(old[0])
        on_own_lines = isinstance(old[-1], cst.ParenthesizedWhitespace)
        between = _without_empty_lines(old[-1]) if on_own_lines else _SPACE
        laid_out = []
        for index, slot in enumerate(slots):
            changed_ends = (slot.lead is old[0]) != (index == 0)
            if slot.lead is None or (changed_ends and not slot.comments_above):
                slot = replace(slot, lead=between if index else front)
            laid_out.append(slot)
        return laid_out

    def _gap_between(self, left: Slot, right: Slot) -> Gap:
        """Return the whitespace between two slots, with a line break after any comment."""
        lead = right.lead or _NOTHING
        if not right.starts_line and left.line_end and left.line_end.comment:
            lead = cst.ParenthesizedWhitespace(indent=True, last_line=cst.SimpleWhitespace("    "))
        if isinstance(lead, cst.ParenthesizedWhitespace):
            return _with(lead, first_line=left.line_end or cst.TrailingWhitespace())
        return lead


def _without_empty_lines(lead: Gap) -> Gap:
    """Return the whitespace without its comment lines and blank lines."""
    if isinstance(lead, cst.ParenthesizedWhitespace):
        return lead.with_changes(empty_lines=())
    return lead


def _gap_after(item: Any) -> Gap:
    """Return the whitespace after an item, or after its comma."""
    comma = getattr(item, "comma", None)
    if isinstance(comma, cst.Comma) and not comma.whitespace_after.empty:
        return comma.whitespace_after
    return getattr(item, _TAIL_FIELD.get(type(item), ""), _NOTHING)


def _followed_by(item: Any, gap: Gap, *, comma: bool = True) -> Any:
    """Return the item with an optional comma and `gap` after it."""
    if isinstance(item, cst.ImportStar):
        return item
    changes: dict[str, object] = {"comma": _DEFAULT}
    if comma:
        old = item.comma if isinstance(item.comma, cst.Comma) else cst.Comma()
        changes["comma"] = _with(old, whitespace_after=gap)
    field = _TAIL_FIELD.get(type(item))
    if field:
        changes[field] = _NOTHING if comma else gap
    return _with(item, **changes)


def _with(node: NodeT, **fields: object) -> NodeT:
    """Return the node with these fields. Copy it only if one differs, as few do in a long list."""
    if all(getattr(node, name) is value for name, value in fields.items()):
        return node
    return node.with_changes(**fields)


def _brackets(owner: Any) -> tuple[Any, Any]:
    """Return the owner's opening and closing bracket, or what LibCST stores in their place."""
    _, left, right = _FIELDS[type(owner)]
    if isinstance(owner, cst.Tuple):
        return (owner.lpar[-1], owner.rpar[0]) if owner.lpar else (None, None)
    return getattr(owner, left, None), getattr(owner, right, None)


def _inside_brackets(owner: cst.CSTNode) -> tuple[Gap, Gap]:
    """Return the whitespace after the opening bracket and before the closing one."""
    left, right = _brackets(owner)
    if isinstance(left, Gap):
        return left, _NOTHING
    opening = getattr(left, "whitespace_after", _NOTHING)
    closing = getattr(right, "whitespace_before", _NOTHING)
    return opening, closing


def _ready_for_line_breaks(owner: Any) -> Any:
    """Return the owner with parentheses, if they are optional and its list is on one line."""
    if isinstance(_brackets(owner)[0], cst.CSTNode) or ItemList.of(owner).spans_lines:
        return owner
    if isinstance(owner, cst.Tuple):
        return owner.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    if isinstance(owner, (cst.With, cst.ImportFrom, cst.ClassDef)):
        return owner.with_changes(lpar=cst.LeftParen(), rpar=cst.RightParen())
    return owner


def _with_members(owner: Any, items: list[Any], opening: Gap, closing: Gap) -> Any:
    """Return the owner with new items, and new whitespace inside its brackets."""
    field, left_field, right_field = _FIELDS[type(owner)]
    changes: dict[str, Any] = {field: items}
    left, right = _brackets(owner)
    if isinstance(left, Gap):
        changes[left_field] = opening
    elif isinstance(left, cst.CSTNode):
        changes[left_field] = left.with_changes(whitespace_after=opening)
        changes[right_field] = right.with_changes(whitespace_before=closing)
    match owner:
        case cst.Set() if not items:
            return cst.Call(cst.Name("set"))
        case cst.Tuple() if left is not None:
            changes["lpar"] = [*owner.lpar[:-1], changes["lpar"]]
            changes["rpar"] = [changes["rpar"], *owner.rpar[1:]]
        case cst.Tuple() if not items:
            return cst.Tuple([])
        case cst.ClassDef():
            changes["bases"] = list(takewhile(is_positional, items))
            changes["keywords"] = items[len(changes["bases"]) :]
            if not items:
                changes["lpar"] = changes["rpar"] = _DEFAULT
        case cst.FunctionDef() | cst.Lambda():
            changes["params"] = _parameters(items)
            owner = with_room_for(changes["params"], owner, "params", -1)
        case cst.With() if items:
            owner = with_room_for(items[0], owner, "items", 0)
    return owner.with_changes(**changes)


def _parameters(items: list[Any]) -> cst.Parameters:
    """Sort a flat list of parameters into the fields that LibCST has for each kind."""
    fields: dict[str, Any] = {"params": [], "kwonly_params": []}
    for item in items:
        if "star_kwarg" in fields:
            raise cst.CSTValidationError("No parameter can follow `**`.")
        if isinstance(item, cst.ParamSlash):
            fields.update(posonly_params=fields["params"], posonly_ind=item, params=[])
        elif isinstance(item, cst.ParamStar) or item.star == "*":
            if "star_arg" in fields:
                raise cst.CSTValidationError("Only one parameter can have a `*`.")
            fields["star_arg"] = item
        elif item.star == "**":
            fields["star_kwarg"] = item
        else:
            fields["kwonly_params" if "star_arg" in fields else "params"].append(item)
    return cst.Parameters(**fields)
