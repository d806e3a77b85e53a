"""Read and rebuild a LibCST node without knowing where in a tree it is."""

import dataclasses
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cache
from typing import Any, TypeGuard, TypeVar, cast

import libcst as cst
from libcst._nodes.internal import CodegenState

NodeT = TypeVar("NodeT", bound=cst.CSTNode)

# An f-string or a t-string, and its two kinds of part.
FieldString = cst.FormattedString | cst.TemplatedString
StringText = cst.FormattedStringText | cst.TemplatedStringText
StringField = cst.FormattedStringExpression | cst.TemplatedStringExpression

_LAYOUT_FIELDS = frozenset(
    """lpar rpar lbrace rbrace lbracket rbracket comma trailing_comma semicolon colon first_colon
    second_colon dot equal separator leading_lines lines_after_decorators header footer indent
    encoding default_indent default_newline has_trailing_newline""".split()  # noqa: SIM905
)
_NO_CONTEXT = nullcontext()
_BLOCK_FIELDS = frozenset({"body", "orelse", "handlers", "finalbody", "cases"})
_HOLD_STATEMENTS = (
    *(cst.Module, cst.BaseSuite, cst.BaseCompoundStatement, cst.Else, cst.Finally),
    *(cst.ExceptHandler, cst.ExceptStarHandler, cst.MatchCase),
)


@cache
def _all_fields(kind: type[cst.CSTNode]) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


@cache
def content_fields(kind: type[cst.CSTNode]) -> tuple[str, ...]:
    """Return the names of the fields that hold code rather than layout."""
    return tuple(
        name
        for name in _all_fields(kind)
        if name not in _LAYOUT_FIELDS and "whitespace" not in name
    )


@cache
def block_fields(kind: type[cst.CSTNode]) -> tuple[str, ...]:
    """Return the fields that hold a block, its statements or a later clause, if there are any."""
    if not issubclass(kind, _HOLD_STATEMENTS):
        return ()
    return tuple(name for name in _all_fields(kind) if name in _BLOCK_FIELDS)


def is_node(value: object) -> TypeGuard[cst.CSTNode]:
    """Return whether a value is a node. `isinstance` is slow for LibCST's abstract classes."""
    return cst.CSTNode in type(value).__mro__


# For each node that only wraps an expression: the field that holds the expression.
_CORE_FIELD: dict[type[cst.CSTNode], str] = {
    cst.Arg: "value",
    cst.Decorator: "decorator",
    cst.Element: "value",
    cst.Expr: "value",
    cst.ImportAlias: "name",
    cst.Index: "value",
    cst.NameItem: "name",
    cst.Param: "name",
    cst.StarredDictElement: "value",
    cst.SubscriptElement: "slice",
    cst.WithItem: "item",
}


def core_of(node: cst.CSTNode) -> cst.CSTNode:
    """Return the node inside an item or a one-statement line. Return other nodes unchanged."""
    if type(node) is cst.SimpleStatementLine and len(node.body) == 1:
        node = node.body[0]
    while type(node) in _CORE_FIELD:
        node = getattr(node, _CORE_FIELD[type(node)])
    return node


def map_children(node: NodeT, change: Callable[[Any], Any], fields: Sequence[str]) -> NodeT:
    """Return the node with `change` applied to each child, or the same node if none changes."""
    changes: dict[str, object] = {}
    for field in fields:
        old = getattr(node, field)
        if is_node(old):
            new = change(old)
            if new is not old:
                changes[field] = new
        elif isinstance(old, (tuple, list)):
            new = list(map(change, old))
            if new != list(old):
                changes[field] = new
    return node.with_changes(**changes) if changes else node


def map_tree(node: NodeT, change: Callable[[cst.CSTNode], cst.CSTNode]) -> NodeT:
    """Return the tree with `change` applied to every node, layout included, children first."""
    rebuilt = map_children(node, lambda child: map_tree(child, change), _all_fields(type(node)))
    return cast(NodeT, change(rebuilt))


def code_of(node: cst.CSTNode) -> str:
    """Return the node's source text, without indent."""
    return Writer("    ", "\n").text_of(node)


def rough_code_of(node: cst.CSTNode) -> str:
    """Return a node's text with any indent, to count its lines or words. No block is parsed."""
    return RoughWriter("    ", "\n").text_of(node)


def bytes_of(module: cst.Module) -> bytes:
    """Return a whole file, in its own indent, line ending and encoding."""
    text = Writer(module.default_indent, module.default_newline).text_of(module)
    return text.encode(module.encoding)


class Writer(CodegenState):
    """Collects a tree's text. LibCST's own makes a generator for each node, which is slow."""

    def text_of(self, node: cst.CSTNode) -> str:
        node._codegen(self)
        return "".join(self.tokens)

    def record_syntactic_position(self, *_nodes: Any, **_ends: Any) -> Any:
        return _NO_CONTEXT


class RoughWriter(Writer):
    """Takes an unedited block as its file has it, whatever the indent around it."""
