"""From syntax trees to the text that a spec holds."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import libcst as cst

from wheelmend.patterns.statements import is_elif
from wheelmend.patterns.tree import NodeT, Place, code_of, content_fields, map_children, map_tree

_WIDTH = 88
_BREAK = "\f"  # marks where a line break was; LibCST takes it for whitespace


class Placeholder(cst.Name):
    """A name that is written as it is, `$` and all."""

    def _validate(self) -> None:
        """No identifier has a `$`."""


ANY, ANY_RUN = Placeholder("$_"), Placeholder("$$$")


def body_of_only(name: str) -> cst.SimpleStatementSuite:
    return cst.SimpleStatementSuite([cst.Expr(Placeholder(name))])


def substituted(node: NodeT, instead: Callable[[cst.CSTNode], cst.CSTNode | None]) -> NodeT:
    """The tree, with the outermost nodes for which `instead` has a substitute replaced."""

    def visit(part: cst.CSTNode) -> Any:
        return instead(part) or map_children(part, visit, content_fields(type(part)))

    result: NodeT = visit(node)
    return result


def with_nodes(node: NodeT, substitutes: Mapping[cst.CSTNode, cst.CSTNode]) -> NodeT:
    return substituted(node, substitutes.get)


def as_code(*nodes: cst.CSTNode) -> str:
    """The nodes as they stand in the file, comments and all."""
    text = "".join(map(code_of, nodes))
    if re.search(r"\\\r?\n", text):
        text = "".join(code_of(map_tree(node, _without_margin)) for node in nodes)
    return text.replace("\r\n", "\n")


def as_pattern(*nodes: cst.CSTNode) -> str:
    """The nodes without comments or blank lines, each on one line if it fits."""
    return "\n".join(map(_compact, nodes))


def as_item(item: cst.CSTNode, indent: str = "") -> str:
    """An item of a list, without its comma."""
    return as_code(outdented(bare_item(item), indent)).strip()


def bare_item(item: cst.CSTNode) -> cst.CSTNode:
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
    """Those that make a tuple or a generator stay."""
    is_own = isinstance(node, (cst.Tuple, cst.GeneratorExp, cst.NamedExpr, cst.Yield))
    return node if is_own or not getattr(node, "lpar", ()) else node.with_changes(lpar=(), rpar=())


def outdented(node: NodeT, indent: str) -> NodeT:
    """The node with its continuation lines less far in: an edit will indent them again."""

    def less(space: cst.SimpleWhitespace) -> cst.SimpleWhitespace:
        return cst.SimpleWhitespace(space.value.removeprefix(indent))

    def shift(part: cst.CSTNode) -> cst.CSTNode:
        if isinstance(part, cst.ParenthesizedWhitespace):
            return part.with_changes(last_line=less(part.last_line))
        if isinstance(part, cst.EmptyLine):
            return part.with_changes(whitespace=less(part.whitespace))
        return part

    return map_tree(node, shift) if indent else node


def header_of(
    clause: Place, node: Any = None, spell: Callable[[cst.CSTNode], str] = as_pattern
) -> str:
    """A clause up to its colon. `node` is a variant to spell in place of the clause's own."""
    node = node or clause.node
    if isinstance(node, cst.Match):
        return f"match {spell(node.subject)}:"
    if isinstance(node, (cst.Try, cst.TryStar)):
        return "try:"
    bare: dict[str, object] = {"body": body_of_only("$END"), "leading_lines": ()}
    if hasattr(node, "orelse"):
        bare["orelse"] = None
    header = spell(node.with_changes(**bare)).rpartition(" $END")[0]
    return f"el{header}" if is_elif(clause) else header


def length_of(node: cst.CSTNode) -> int:
    """How many lines the node takes, the comments above it aside."""
    return code_of(node).strip().count("\n") + 1 - len(getattr(node, "leading_lines", ()))


def _compact(node: cst.CSTNode) -> str:
    bare = map_tree(node, _without_comments)
    text = as_code(map_tree(bare, _unbroken))
    text = re.sub(rf"(?<=[(\[{{]){_BREAK}|,?{_BREAK}(?=[)\]}}])", "", text).replace(_BREAK, " ")
    fits = max(map(len, text.split("\n"))) <= _WIDTH
    return (text if fits else as_code(bare)).strip("\n")


def _without_margin(node: cst.CSTNode) -> cst.CSTNode:
    """An edit indents the line after a backslash by one level, whatever the depth of its place."""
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
    if isinstance(node, cst.ParenthesizedWhitespace):
        return cst.SimpleWhitespace(_BREAK)
    if isinstance(node, cst.SimpleWhitespace) and "\\" in node.value:
        return cst.SimpleWhitespace(" ")
    if isinstance(node, cst.Tuple) and len(node.elements) == 1 and node.rpar:  # keeps its comma
        return node.with_changes(rpar=[cst.RightParen() for _ in node.rpar])
    return node
