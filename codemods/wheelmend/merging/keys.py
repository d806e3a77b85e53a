"""Compares code by its syntax tree, so that layout makes no difference."""

import ast
from collections.abc import Collection, Hashable
from textwrap import dedent

from wheelmend.merging.source import is_docstring

# The fields of a compound statement that lie outside the header of its first clause.
OUTSIDE_HEADER = frozenset({"body", "orelse", "handlers", "finalbody", "cases", "decorator_list"})
LAYOUT_FIELDS = frozenset({"ctx", "kind", "type_comment"})


def code_key(node: object, skipped: Collection[str] = ()) -> Hashable:
    """Return a value that is equal for nodes that differ only in layout and comments."""
    if isinstance(node, list):
        return tuple(map(code_key, node))
    if not isinstance(node, ast.AST):
        return node
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Constant):
        return ("constant", repr(node.value))
    if isinstance(node, ast.JoinedStr) and not _has_placeholders(node):
        return ("constant", repr("".join(ast.literal_eval(part) for part in node.values)))
    if isinstance(node, ast.Expr) and is_docstring(node):
        return docstring_key(ast.literal_eval(node.value))
    key: list[Hashable] = [type(node)]
    for field in node._fields:
        if field not in LAYOUT_FIELDS and field not in skipped:
            key.append(code_key(getattr(node, field, None)))
    return tuple(key)


def docstring_key(docstring: str) -> Hashable:
    """Return a docstring without its margin and the other spaces that a formatter changes."""
    first, *rest = (line.rstrip() for line in docstring.expandtabs().split("\n"))
    return ("docstring", (first + "\n" + dedent("\n".join(rest))).strip())


def _has_placeholders(node: ast.JoinedStr) -> bool:
    return not all(isinstance(part, ast.Constant) for part in node.values)
