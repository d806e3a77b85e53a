"""The indent of continuation lines, which LibCST counts from the start of their statement."""

import libcst as cst

from wheelmend.patterns.items import ItemList, has_items
from wheelmend.patterns.tree import NodeT, Place, map_tree


def hanging_indent(place: Place) -> str:
    """How far the line that holds an expression is indented beyond its statement."""
    for inner in place.lineage():
        if isinstance(inner.node, (cst.BaseSmallStatement, cst.BaseCompoundStatement)):
            break
        gaps = [paren.whitespace_after for paren in _parens_of(inner.node)]
        if has_items(owner := _owner_of(inner)):
            slots = ItemList.of(owner).slots
            at = next((index for index, slot in enumerate(slots) if slot.item is inner.node), -1)
            gaps = [*(slot.lead for slot in slots[: at + 1] if slot.lead), *gaps]
        for gap in reversed(gaps):
            if isinstance(gap, cst.ParenthesizedWhitespace):
                return gap.last_line.value
    return ""


def indented(node: NodeT, indent: str) -> NodeT:
    """The node with its continuation lines further in."""

    def shift(part: cst.CSTNode) -> cst.CSTNode:
        if isinstance(part, cst.ParenthesizedWhitespace):
            return part.with_changes(last_line=cst.SimpleWhitespace(indent + part.last_line.value))
        if isinstance(part, cst.EmptyLine) and part.comment:
            shifted = cst.SimpleWhitespace(indent + part.whitespace.value)
            return part.with_changes(whitespace=shifted)
        return part

    return map_tree(node, shift) if indent else node


def _parens_of(node: cst.CSTNode) -> list[cst.LeftParen]:
    if not isinstance(node, cst.BaseExpression):
        return []
    return list(node.lpar[:-1] if isinstance(node, cst.Tuple) else node.lpar)


def _owner_of(item: Place) -> cst.CSTNode:
    return item.up.up.node if isinstance(item.up.node, cst.Parameters) else item.up.node
