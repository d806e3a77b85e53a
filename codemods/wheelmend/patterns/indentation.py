"""Measure and change the indent of continuation lines, relative to their statement."""

import libcst as cst

from wheelmend.patterns.items import Gap, ItemList, has_items
from wheelmend.patterns.nodes import NodeT, map_tree
from wheelmend.patterns.tree import Place


def hanging_indent(place: Place) -> str:
    """Return how much further than its statement the line of an expression is indented."""
    for inner in place.lineage():
        if isinstance(inner.node, (cst.BaseSmallStatement, cst.BaseCompoundStatement)):
            break
        gaps = _gaps_before_item(inner)
        gaps += [paren.whitespace_after for paren in _parens_of(inner.node)]
        for gap in reversed(gaps):
            if isinstance(gap, cst.ParenthesizedWhitespace):
                return gap.last_line.value
    return ""


def _gaps_before_item(item: Place) -> list[Gap]:
    """Return the whitespace before each item of a list, up to and including this one."""
    owner = _owner_of(item)
    if not has_items(owner):
        return []
    gaps = []
    for slot in ItemList.of(owner).slots:
        if slot.lead:
            gaps.append(slot.lead)
        if slot.item is item.node:
            return gaps
    return []


def indented(node: NodeT, indent: str) -> NodeT:
    """Return the node with `indent` added to its continuation lines."""

    def shift(part: cst.CSTNode) -> cst.CSTNode:
        if isinstance(part, cst.ParenthesizedWhitespace):
            return part.with_changes(last_line=cst.SimpleWhitespace(indent + part.last_line.value))
        if isinstance(part, cst.EmptyLine) and part.comment:
            shifted = cst.SimpleWhitespace(indent + part.whitespace.value)
            return part.with_changes(whitespace=shifted)
        return part

    return map_tree(node, shift) if indent else node


def _parens_of(node: cst.CSTNode) -> list[cst.LeftParen]:
    """Return the opening parentheses around an expression, without a tuple's own."""
    if not isinstance(node, cst.BaseExpression):
        return []
    return list(node.lpar[:-1] if isinstance(node, cst.Tuple) else node.lpar)


def _owner_of(item: Place) -> cst.CSTNode:
    """Return the node that holds an item. For a parameter, that is the function."""
    return item.up.up.node if isinstance(item.up.node, cst.Parameters) else item.up.node
