"""Capture and write back what stands between the brackets of a subscript.

Python passes `x[a, b]` one key, the tuple `(a, b)`. So `x[$KEY]` matches it, and also `x[1:]`.
"""

from collections.abc import Sequence
from typing import Any

import libcst as cst

from wheelmend.patterns.holes import Hole, RunHole


class TupleKey(list[cst.SubscriptElement]):
    """A captured key that is a tuple without parentheses, as in `x[a, b]` or `x[a,]`."""


def index_hole(element: cst.CSTNode) -> Hole | None:
    """Return the placeholder if it is one whole index of a subscript."""
    match element:
        case cst.SubscriptElement(slice=cst.Index(value=Hole() as hole, star=None)):
            return hole
    return None


def key_hole(node: cst.CSTNode) -> Hole | None:
    """Return the placeholder if the node is a subscript with only that between its brackets."""
    if isinstance(node, cst.Subscript) and not _is_tuple(node.slice):
        return index_hole(node.slice[0])
    return None


def captured_key(hole: Hole, subscript: cst.Subscript) -> Any:
    """Return what the only placeholder between the brackets captures from a subscript.

    Return None for a `$$$` that captures the indexes like the items of any other list.
    """
    first, *others = subscript.slice
    if isinstance(hole, RunHole):
        has_lone_comma = not others and isinstance(first.comma, cst.Comma)
        return TupleKey([first]) if has_lone_comma else None
    if _is_tuple(subscript.slice):
        return TupleKey(subscript.slice)
    return first.slice.value if isinstance(first.slice, cst.Index) else first.slice


def as_value(captured: Any) -> Any:
    """Return a `TupleKey` without slices as a tuple. Return any other capture as it is."""
    if not isinstance(captured, TupleKey):
        return captured
    elements: list[cst.BaseElement] = []
    for element in captured:
        index = element.slice
        if not isinstance(index, cst.Index):
            return captured
        kind = cst.StarredElement if index.star else cst.Element
        elements.append(kind(index.value, comma=element.comma))
    return cst.Tuple(elements)


def _is_tuple(elements: Sequence[cst.SubscriptElement]) -> bool:
    first = elements[0]
    is_starred = isinstance(first.slice, cst.Index) and bool(first.slice.star)
    return len(elements) > 1 or isinstance(first.comma, cst.Comma) or is_starred
