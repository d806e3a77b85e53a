"""Finds code that one version of Python cannot run, whichever version reads it."""

import ast
import builtins
import io
import re
import sys
import tokenize
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelmend.analysis.scopes import Scope, Site, spans_any
from wheelmend.formats import headers
from wheelmend.formats.paths import top_folders

Python = tuple[int, int]

THIS_PYTHON: Python = sys.version_info[:2]
_KNOWN_PYTHONS = [(3, minor) for minor in range(8, 100)]  # an image with an older one is refused
_GENERIC_BUILTINS = {"dict", "frozenset", "list", "set", "tuple", "type"}


def python_name(python: Python) -> str:
    return "Python {}.{}".format(*python)


def oldest_python(files: Mapping[str, bytes]) -> Python | None:
    """Return the oldest Python that a wheel's tags and `Requires-Python` admit, if it is one."""
    for folder in top_folders(files, ".dist-info"):
        tags = headers.get_all(files.get(f"{folder}/WHEEL", b""), "Tag")
        minors = [re.match(r"(?:(?:cp|py)3(\d*))?", tag) for tag in tags]
        oldest = (3, min((int(found[1] or 0) for found in minors if found), default=0))
        required = SpecifierSet()
        with suppress(InvalidSpecifier):  # pip ignores it too
            text = headers.get(files.get(f"{folder}/METADATA", b""), "Requires-Python")
            required = SpecifierSet(text)
        for python in _KNOWN_PYTHONS:
            releases = ("{}.{}.{}".format(*python, micro) for micro in (0, 99))
            if python >= oldest and any(map(required.contains, releases)):
                return python
    return None


def syntax_error_for(source: bytes, python: Python) -> SyntaxError | None:
    """Return why this Python cannot compile a file, or None if it can.

    A Python that is newer than the running one may accept what is reported here.
    """
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(source, "<file>", "exec", dont_inherit=True)  # it finds more than parsing does
            if python >= THIS_PYTHON:
                return None
            tree = ast.parse(source, feature_version=python)
    except SyntaxError as error:
        return error
    except (RecursionError, MemoryError):
        return SyntaxError("the code is nested too deeply")
    except ValueError as error:
        return SyntaxError(str(error))
    return _first(_newer_syntax(tree, source), python)


def type_error_for(top: Scope, python: Python) -> SyntaxError | None:
    """Return the first spelling of a type, such as `int | None`, that this Python would fail on."""
    return _first(_newer_types(top), python) if python < (3, 10) else None


_Newer = tuple[int, str, Python]
"""A line, what it has, and the first Python that takes it."""


def _first(found: Iterator[_Newer], python: Python) -> SyntaxError | None:
    for line, what, needs in sorted(found):
        if python < needs:
            return SyntaxError(f"{what} needs {python_name(needs)}", (None, line, None, None))
    return None


def _newer_syntax(tree: ast.Module, source: bytes) -> Iterator[_Newer]:
    """Yield the syntax that `ast.parse` accepts even when it is told an older version."""
    lines = source.splitlines()
    suspects = [number for number, line in enumerate(lines, 1) if b"*" in line or b"with" in line]
    todo: list[ast.AST] = [tree]
    while todo:
        node = todo.pop()
        if isinstance(node, ast.stmt) and not spans_any(node, suspects):
            continue
        todo += ast.iter_child_nodes(node)
        match node:
            case ast.Subscript(slice=ast.Tuple(items) as index):
                has_star = any(isinstance(item, ast.Starred) for item in items)
                if has_star and not _is_in_brackets(index, lines):
                    yield index.lineno, "a `*` in an index", (3, 11)
            case ast.arg(annotation=ast.Starred()):
                yield node.lineno, "a `*` in an annotation", (3, 11)
            case ast.With(items) | ast.AsyncWith(items):
                first = items[0].context_expr
                start = b"".join(lines[node.lineno - 1 : first.lineno])
                opens = re.search(rb"with\s*\(", start[node.col_offset :])
                last = items[-1].optional_vars
                if opens and last and _closes_after(last, lines):
                    yield node.lineno, "`as` inside the brackets of a `with`", (3, 9)
    if THIS_PYTHON >= (3, 12):
        yield from _newer_f_strings(source)


def _is_in_brackets(index: ast.Tuple, lines: list[bytes]) -> bool:
    starts_earlier = (index.lineno, index.col_offset) < (
        index.elts[0].lineno,
        index.elts[0].col_offset,
    )
    return starts_earlier and lines[index.lineno - 1][index.col_offset] == ord("(")


def _closes_after(node: ast.expr, lines: list[bytes]) -> bool:
    end = node.end_lineno or node.lineno
    rest = b"\n".join(lines[end - 1 : end + 1])[node.end_col_offset :]
    return re.match(rb"\s*,?\s*(#.*\s*)?\)", rest) is not None


def _newer_f_strings(source: bytes) -> Iterator[_Newer]:
    """Yield each field of an f-string that has its quotes, a backslash or a line break."""
    quotes: list[str] = []  # those of the f-strings around a token
    for token in tokenize.tokenize(io.BytesIO(source).readline):
        kind = tokenize.tok_name[token.type]
        if kind == "FSTRING_END":
            quotes.pop()
            continue
        around = quotes[:-1] if kind == "FSTRING_MIDDLE" else quotes
        text = token.string
        breaks_line = "\n" in text and any(len(quote) == 1 for quote in around)
        has_quote = any(quote in text for quote in around)
        if around and (has_quote or breaks_line or "\\" in text or kind == "COMMENT"):
            what = "a quote, backslash, comment or line break in an f-string's field"
            yield token.start[0], what, (3, 12)
        if kind == "FSTRING_START":
            quotes.append(text.lstrip("fFrR"))


def _newer_types(top: Scope) -> Iterator[_Newer]:
    def builtin_type(node: ast.expr, scope: Scope) -> str:
        is_builtin = isinstance(node, ast.Name) and not scope.lookup(node.id)
        name = getattr(node, "id", "") if is_builtin else ""
        return name if isinstance(getattr(builtins, name, None), type) else ""

    for node, scope in top.nodes(deep=True):
        match node:
            case ast.BinOp(left, ast.BitOr(), right):
                has_none = any(getattr(side, "value", 0) is None for side in (left, right))
                is_newer = has_none or builtin_type(left, scope) or builtin_type(right, scope)
                if is_newer and not Site(node, scope).is_for_typing:
                    yield node.lineno, f"`{ast.unparse(node)}`", (3, 10)
            case ast.Subscript(value) if builtin_type(value, scope) in _GENERIC_BUILTINS:
                if not Site(node, scope).is_for_typing:
                    yield node.lineno, f"`{ast.unparse(node)}`", (3, 9)
