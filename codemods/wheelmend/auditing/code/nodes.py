"""Small questions about `ast` nodes."""

import ast
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from wheelmend.formats.syntax import blocks_of


def statements_on(block: Sequence[ast.stmt], lines: Sequence[int]) -> Iterator[ast.stmt]:
    """Yield the statements, at any depth, that span one of these ascending lines."""
    if not lines:
        return
    for statement in block:
        if spans_any(statement, lines):
            yield statement
            for inner in blocks_of(statement):
                yield from statements_on(inner, lines)


def spans_any(statement: ast.stmt, lines: Sequence[int]) -> bool:
    """Return whether one of these ascending lines lies in the statement."""
    position = bisect_left(lines, statement.lineno)
    return position < len(lines) and lines[position] <= (statement.end_lineno or 0)


def string_of(node: ast.AST | None) -> str | None:
    """Return the value of a string literal, or None for any other node."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return None
