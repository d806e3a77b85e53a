"""Parses Python source with CPython's own parser, which is much faster than LibCST."""

import ast
import warnings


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


def statements_in(node: ast.AST) -> list[ast.stmt]:
    """Return the statements in a module's or a statement's own blocks, in source order."""
    statements = list(getattr(node, "body", ()))
    for clause in (*getattr(node, "handlers", ()), *getattr(node, "cases", ())):
        statements += clause.body
    return [*statements, *getattr(node, "orelse", ()), *getattr(node, "finalbody", ())]
