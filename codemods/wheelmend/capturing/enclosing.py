"""Build patterns for what encloses an expression: its item, its list and its statement."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import libcst as cst

from wheelmend.capturing import outlines
from wheelmend.capturing.draft import Table
from wheelmend.capturing.render import (
    ANY,
    ANY_RUN,
    as_pattern,
    bare_item,
    length_of,
    without_parentheses,
)
from wheelmend.editing.items import key_of
from wheelmend.patterns.lists import CommaList
from wheelmend.patterns.shape import same
from wheelmend.patterns.tree import Place

_MAX_ITEM_LINES = 3
_MAX_RECORD_LENGTH = 6  # a longer tuple is a collection, in which the order means little
_Assignment = cst.Assign | cst.AnnAssign | cst.AugAssign
_Collection = cst.Dict | cst.List | cst.Set | cst.Tuple


def selectors_of(item: Any) -> list[str]:
    """Return the patterns that select an item: its key, then the whole item unless it is long."""
    key = key_of(item)
    selectors = [as_pattern(key)] if key else []
    if not key or length_of(item) <= _MAX_ITEM_LINES:
        selectors.append(as_pattern(bare_item(item)).strip())
    return outlines.distinct(selectors)


def whole_item(item: Any) -> str:
    """Return a pattern that matches an item only as it is now, with its value."""
    text = as_pattern(bare_item(item)).strip()
    # Without the comma, a name would also be the key of a parameter with a default or a type.
    is_lone_name = isinstance(item, cst.Param) and not item.star and text.isidentifier()
    return f"{text}," if is_lone_name else text


def position_keys(owner: cst.CSTNode, at: int) -> Table:
    """Return `position` if the item at this index has its meaning from there, else nothing."""
    items = CommaList(owner).members
    item = items[at]
    if isinstance(owner, cst.Call):
        matters = item.keyword is None and not item.star
    elif isinstance(owner, (cst.List, cst.Tuple)):
        is_record = isinstance(owner, cst.Tuple) and not isinstance(item.value, cst.BaseString)
        is_repeated = sum(same(item, other) for other in items) > 1
        is_number = isinstance(item.value, (cst.BaseNumber, cst.UnaryOperation))
        matters = is_number or is_repeated or (is_record and len(items) <= _MAX_RECORD_LENGTH)
    else:
        matters = False
    return {"position": at} if matters else {}


def container_patterns(owner: Place, wanted: Sequence[Any]) -> tuple[list[str], str]:
    """Return patterns for the call or collection that holds a list, and a `within` or "".

    Only items that are also in `wanted` are used to recognize the list.
    """
    node: Any = without_parentheses(owner.node)
    if isinstance(node, _Collection) and _is_assigned(owner):
        return [statement_pattern(owner)], ""
    kept = (item for item in CommaList(node).members if any(same(item, new) for new in wanted))
    one_liners = [item for item in islice(kept, 3) if length_of(item) == 1]
    marks = [f"$$$, {as_pattern(bare_item(item))}, $$$" for item in one_liners]
    if isinstance(node, cst.Call):
        callee = as_pattern(outlines.loosened(node.func))
        loose = as_pattern(outlines.loosened(node))
        texts = [loose, *(f"{callee}({mark})" for mark in marks)]
        if isinstance(owner.up.node, cst.Expr) and loose == f"{callee}($$$)":
            texts.append(texts.pop(0))  # it has no target, so an argument says which call it is
    else:
        opening, closing = _brackets_of(node)
        texts = [f"{opening}{mark}{closing}" for mark in marks]
        if not marks and length_of(node) > _MAX_ITEM_LINES:
            texts.append(f"{opening}$$$,{closing}" if opening == "(" else f"{opening}$$${closing}")
    if length_of(node) <= _MAX_ITEM_LINES:
        texts.append(as_pattern(node))
    frame = statement_pattern(owner)
    ends_statement = is_statement(owner.up) and frame.endswith(" $_")
    if ends_statement and not frame.startswith(("assert", "raise")):
        return [frame.removesuffix("$_") + text for text in texts], ""
    return texts, frame


def _brackets_of(collection: cst.CSTNode) -> tuple[str, str]:
    if isinstance(collection, cst.List):
        return "[", "]"
    if isinstance(collection, cst.Tuple):
        return "(", ")"
    return "{", "}"


def _is_assigned(collection: Place) -> bool:
    """Return whether a collection is assigned, directly or as in `X = OrderedDict([...])`."""
    place = collection
    while isinstance(place.up.node, cst.Arg) and len(getattr(place.up.up.node, "args", ())) == 1:
        place = place.up.up
    return isinstance(place.up.node, _Assignment) and place.field == "value"


def statement_pattern(place: Place) -> str:
    """Return a pattern for the simple statement around an expression, or "" if there is none.

    A wildcard stands for the part that holds the expression, as in `return $_`.
    """
    top = next(part for part in place.lineage() if is_statement(part.up))
    statement = top.up.node
    if isinstance(statement, cst.Expr):
        is_argument = any(part.field == "args" and part.parent is top for part in place.lineage())
        return as_pattern(top.node.with_changes(args=[cst.Arg(ANY_RUN)])) if is_argument else ""
    if not isinstance(statement, cst.BaseSmallStatement):
        return ""
    if not isinstance(top.node, cst.BaseExpression):
        return ""
    framed = top.parent_with(ANY)
    if isinstance(framed, (cst.Assign, cst.AnnAssign, cst.Assert)):
        framed = outlines.loosened(framed)
    return as_pattern(framed)


def is_statement(place: Place) -> bool:
    """Return whether the node is a statement, an `except` clause or a `case`."""
    kinds = (cst.BaseSmallStatement, cst.BaseCompoundStatement, cst.ExceptHandler, cst.MatchCase)
    return isinstance(place.node, kinds)
