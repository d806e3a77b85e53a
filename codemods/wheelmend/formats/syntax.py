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
