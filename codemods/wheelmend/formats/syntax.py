"""Parses Python source with CPython's own parser, which is much faster than LibCST."""

import ast
import warnings
from functools import lru_cache

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def parse_with_ast(source: bytes | str) -> ast.Module:
    """Parse with CPython's parser. Raise SyntaxError for every kind of failure."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (RecursionError, MemoryError):
        raise SyntaxError("the code is nested too deeply") from None
    except ValueError as error:
        raise SyntaxError(str(error)) from None


@lru_cache(maxsize=128)
def shared_tree(source: bytes) -> ast.Module:
    """Parse a file that the edits and the checks both read. Callers must not change the tree."""
    return parse_with_ast(source)


def means_the_same(old: bytes, new: bytes) -> bool:
    """Return whether two versions of a file are valid, and differ only in layout and comments."""
    return meaning_of(old) is not None and meaning_of(old) == meaning_of(new)


@lru_cache(maxsize=4)  # one edit's new version is the next one's old
def meaning_of(source: bytes) -> str | None:
    """Return a file's syntax tree as text, or None if it does not parse."""
    try:
        return ast.dump(parse_with_ast(source))
    except (SyntaxError, RecursionError):
        return None


def blocks_of(statement: ast.AST) -> list[list[ast.stmt]]:
    """Return the blocks of a statement's clauses, in source order. Any other node has none."""
    if not hasattr(statement, "body") and not hasattr(statement, "cases"):
        return []
    blocks = [getattr(statement, "body", [])]
    for clause in (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())):
        blocks.append(clause.body)
    blocks += [getattr(statement, "orelse", []), getattr(statement, "finalbody", [])]
    return [block for block in blocks if block and isinstance(block, list)]


def last_name(node: ast.AST) -> str:
    """Return `c` for `c`, `a.b.c` and `a.b.c(...)`, and "" for any other expression."""
    if isinstance(node, ast.Call):
        node = node.func
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def is_type_checking(test: ast.expr) -> bool:
    """Return whether a condition is `TYPE_CHECKING`, which is false at run time."""
    return isinstance(test, ast.Name | ast.Attribute) and last_name(test) == "TYPE_CHECKING"


def string_of(node: ast.AST | None) -> str | None:
    """Return the value of a string literal, or None for any other node."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        return node.value
    return None
