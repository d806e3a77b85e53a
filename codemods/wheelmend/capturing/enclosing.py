"""Patterns for what is around an expression: its item, its list's owner, its statement."""

from collections.abc import Sequence
from typing import Any

import libcst as cst

from wheelmend.capturing import outlines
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

_Collection = cst.Dict | cst.List | cst.Set | cst.Tuple


def selectors_of(item: Any) -> list[str]:
    """An item's key, and then all of it."""
    key = key_of(item)
    whole = [] if key and length_of(item) > 3 else [as_pattern(bare_item(item)).strip()]
    return outlines.distinct([*([as_pattern(key)] if key else []), *whole])


def holder_patterns(owner: Place, wanted: Sequence[Any]) -> tuple[list[str], str]:
    """Patterns for the call or the collection that has a list, and the statement that it is in."""
    node: Any = without_parentheses(owner.node)
    if isinstance(node, _Collection) and _is_assigned(owner):
        return [frame_of(owner)], ""
    kept = [one for one in CommaList(node).members if any(same(one, other) for other in wanted)]
    marks = [f"$$$, {as_pattern(bare_item(one))}, $$$" for one in kept[:3] if length_of(one) == 1]
    if isinstance(node, cst.Call):
        callee = as_pattern(outlines.loosened(node.func))
        texts = [as_pattern(outlines.loosened(node)), *(f"{callee}({mark})" for mark in marks)]
    else:
        brackets = (
            "[]" if isinstance(node, cst.List) else "()" if isinstance(node, cst.Tuple) else "{}"
        )
        texts = [f"{brackets[0]}{mark}{brackets[1]}" for mark in marks]
    texts, frame = [*texts, as_pattern(node)], frame_of(owner)
    if (
        is_statement(owner.up)
        and frame.endswith(" $_")
        and not frame.startswith(("assert", "raise"))
    ):
        return [frame.removesuffix("$_") + text for text in texts], ""
    return texts, frame


def _is_assigned(collection: Place) -> bool:
    """Directly, or through a call with no other argument, as in `X = OrderedDict([...])`."""
    place = collection
    while isinstance(place.up.node, cst.Arg) and len(getattr(place.up.up.node, "args", ())) == 1:
        place = place.up.up
    return isinstance(place.up.node, (cst.Assign, cst.AnnAssign)) and place.field == "value"


def frame_of(place: Place) -> str:
    """The simple statement around an expression, less the part that holds it."""
    top = next(one for one in place.lineage() if is_statement(one.up))
    statement = top.up.node
    if isinstance(statement, cst.Expr):
        is_argument = any(one.field == "args" and one.parent is top for one in place.lineage())
        return as_pattern(top.node.with_changes(args=[cst.Arg(ANY_RUN)])) if is_argument else ""
    if not isinstance(statement, cst.BaseSmallStatement) or not isinstance(
        top.node, cst.BaseExpression
    ):
        return ""
    framed = top.parent_with(ANY)
    is_bare = isinstance(framed, (cst.Assign, cst.AnnAssign, cst.Assert))
    return as_pattern(outlines.loosened(framed) if is_bare else framed)


def is_statement(place: Place) -> bool:
    kinds = (cst.BaseSmallStatement, cst.BaseCompoundStatement, cst.ExceptHandler, cst.MatchCase)
    return isinstance(place.node, kinds)
