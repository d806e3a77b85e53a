"""Render syntax trees as the patterns and the code of a spec."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import libcst as cst

from wheelmend.patterns.nodes import (
    NodeT,
    code_of,
    content_fields,
    map_children,
    map_tree,
    rough_code_of,
)
from wheelmend.patterns.statements import is_elif
from wheelmend.patterns.tree import Place

_WIDTH = 88
_BREAK = "\f"  # marks where a line break was; LibCST takes it for whitespace


class Placeholder(cst.Name):
    """A name such as `$ARG`, which stands for other code in a pattern."""

    def _validate(self) -> None:
        """Accept any name. LibCST would reject the `$`."""


ANY, ANY_RUN = Placeholder("$_"), Placeholder("$$$")


def body_of_only(name: str) -> cst.SimpleStatementSuite:
    """Return a body that holds one placeholder and nothing else."""
    return cst.SimpleStatementSuite([cst.Expr(Placeholder(name))])


def substituted(node: NodeT, instead: Callable[[cst.CSTNode], cst.CSTNode | None]) -> NodeT:
    """Return the tree with nodes replaced by `instead(node)`.

    Where `instead` returns None, the node is kept and its children are visited.
    """

    def visit(part: cst.CSTNode) -> Any:
        return instead(part) or map_children(part, visit, content_fields(type(part)))

    result: NodeT = visit(node)
    return result


def with_nodes(node: NodeT, substitutes: Mapping[cst.CSTNode, cst.CSTNode]) -> NodeT:
    """Return the tree with each key of `substitutes` replaced by its value."""
    return substituted(node, substitutes.get)


def as_code(*nodes: cst.CSTNode) -> str:
    """Return the nodes as they are written in the file, with their comments."""
    text = "".join(map(code_of, nodes))
    if re.search(r"\\\r?\n", text):
        text = "".join(code_of(map_tree(node, _without_margin)) for node in nodes)
    return text.replace("\r\n", "\n")


def as_pattern(*nodes: cst.CSTNode) -> str:
    """Return the nodes without comments or blank lines, each on one line if it fits."""
    return "\n".join(map(_compact, nodes))


def as_item(item: cst.CSTNode, indent: str = "") -> str:
    """Return the text of a list item without its comma."""
    return as_code(outdented(bare_item(item), indent)).strip()


def bare_item(item: cst.CSTNode) -> cst.CSTNode:
    """Return a list item without its comma and the whitespace after it."""
    if isinstance(item, cst.ParamStar):  # which cannot be without its comma
        return Placeholder("*")
    nothing = cst.SimpleWhitespace("")
    bare = {
        "comma": cst.MaybeSentinel.DEFAULT,
        "whitespace_after_arg": nothing,
        "whitespace_after_param": nothing,
    }
    return item.with_changes(**{key: value for key, value in bare.items() if hasattr(item, key)})


def without_parentheses(node: NodeT) -> NodeT:
    """Return the node without its parentheses, unless it needs them, as a tuple does."""
    needs_them = isinstance(node, (cst.Tuple, cst.GeneratorExp, cst.NamedExpr, cst.Yield))
    if needs_them or not getattr(node, "lpar", ()):
        return node
    return node.with_changes(lpar=(), rpar=())


def outdented(node: NodeT, indent: str) -> NodeT:
    """Remove `indent` from a node's continuation lines. An edit will indent them again."""

    def outdent(space: cst.SimpleWhitespace) -> cst.SimpleWhitespace:
        return cst.SimpleWhitespace(space.value.removeprefix(indent))

    def shift(part: cst.CSTNode) -> cst.CSTNode:
        if isinstance(part, cst.ParenthesizedWhitespace):
            return part.with_changes(last_line=outdent(part.last_line))
        if isinstance(part, cst.EmptyLine):
            return part.with_changes(whitespace=outdent(part.whitespace))
        return part

    return map_tree(node, shift) if indent else node


def header_of(
    clause: Place, node: Any = None, render: Callable[[cst.CSTNode], str] = as_pattern
) -> str:
    """Return the text of a clause up to its colon.

    Args:
        node: A modified copy of the clause, to render in its place.
    """
    node = node or clause.node
    if isinstance(node, cst.Match):
        return f"match {render(node.subject)}:"
    if isinstance(node, (cst.Try, cst.TryStar)):
        return "try:"
    bare: dict[str, object] = {"body": body_of_only("$END"), "leading_lines": ()}
    if hasattr(node, "orelse"):
        bare["orelse"] = None
    header = render(node.with_changes(**bare)).rpartition(" $END")[0]
    return f"el{header}" if is_elif(clause) else header


def length_of(node: cst.CSTNode) -> int:
    """Return the number of lines in a node, not counting the comments above it."""
    return rough_code_of(node).strip().count("\n") + 1 - len(getattr(node, "leading_lines", ()))


def _compact(node: cst.CSTNode) -> str:
    """Return a node's text without comments, and with its lines joined if the result fits."""
    bare = map_tree(node, _without_comments)
    text = as_code(map_tree(bare, _unbroken))
    # A break next to a bracket is dropped, along with a trailing comma. Any other becomes a space.
    text = re.sub(rf"(?<=[(\[{{]){_BREAK}|,?{_BREAK}(?=[)\]}}])", "", text).replace(_BREAK, " ")
    fits = max(map(len, text.split("\n"))) <= _WIDTH
    return (text if fits else as_code(bare)).strip("\n")


def _without_margin(node: cst.CSTNode) -> cst.CSTNode:
    """Remove one level of indentation after a backslash, since an edit adds one there."""
    if isinstance(node, cst.SimpleWhitespace):
        return node.with_changes(value=node.value.replace("\n    ", "\n"))
    return node


def _without_comments(node: cst.CSTNode) -> cst.CSTNode:
    if isinstance(node, cst.TrailingWhitespace):
        return cst.TrailingWhitespace()
    fields = ("leading_lines", "lines_after_decorators", "empty_lines", "footer")
    present = [field for field in fields if getattr(node, field, None)]
    return node.with_changes(**dict.fromkeys(present, ())) if present else node


def _unbroken(node: cst.CSTNode) -> cst.CSTNode:
    """Replace a line break in brackets with `_BREAK`, and one after a backslash with a space."""
    if isinstance(node, cst.ParenthesizedWhitespace):
        return cst.SimpleWhitespace(_BREAK)
    if isinstance(node, cst.SimpleWhitespace) and "\\" in node.value:
        return cst.SimpleWhitespace(" ")
    if isinstance(node, cst.Tuple) and len(node.elements) == 1 and node.rpar:  # keeps its comma
        return node.with_changes(rpar=[cst.RightParen() for _ in node.rpar])
    return node
