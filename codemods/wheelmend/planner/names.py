"""Asks pyflakes which names a module uses without binding them.

pyflakes is slow. So it first reads a file without the functions that no edit changed.
"""

import ast
import copy
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

from wheelmend.planner.bindings import Function, SourceFile

_FEWEST_LINES = 3  # leaving out a shorter function saves nothing
_DECLARATION = re.compile(rb"\b(global|nonlocal)\b")  # pyflakes treats the two alike


class Use(NamedTuple):
    """A use of a name that the module does not bind. Under `import *` that is not certain."""

    name: str
    line: int
    is_certain: bool


class Names(NamedTuple):
    """What a module does with names.

    Attributes:
        unknown: The uses of names that it does not bind.
        defined: The names that it binds in any scope.
        globals: The names that its functions can read from the top level.
    """

    unknown: list[Use]
    defined: set[str]
    globals: set[str]


def names_in(tree: ast.Module, path: str) -> Names:
    """Return what pyflakes finds in a module."""
    from pyflakes import checker, messages

    undefined = (messages.UndefinedName, messages.UndefinedLocal, messages.UndefinedExport)
    checked = checker.Checker(tree, filename=path)
    unknown = []
    for message in checked.messages:
        is_certain = isinstance(message, undefined)
        if is_certain or isinstance(message, messages.ImportStarUsage):
            unknown.append(Use(message.message_args[0], message.lineno, is_certain))
    defined = {name for scope in checked.deadScopes for name in scope}
    top_level = checked.deadScopes[-1].items()
    bound = {name for name, binding in top_level if not isinstance(binding, checker.Annotation)}
    return Names(unknown, defined, bound)


def surely_adds_no_unknown_name(
    path: str, old: SourceFile, new: SourceFile, allowed: Collection[str]
) -> bool:
    """Return True if a look at the changed code shows that no name is newly undefined.

    A function that no edit changed can only break when a global that it mentions is gone.
    """
    unchanged = _unchanged_functions(old, new)
    if not unchanged:
        return False
    after = names_in(_without_bodies(new.tree, unchanged.__contains__), path)
    if any(use.name not in allowed for use in after.unknown):
        return False
    top_level = _without_bodies(old.tree, lambda node: _binds_no_global(old.code_of(node)))
    lost = names_in(top_level, path).globals - after.globals
    if any(name == "annotations" or name.endswith("*") or not name.isascii() for name in lost):
        return False
    return not any(name.encode() in code for name in lost for code in unchanged.values())


def _unchanged_functions(old: SourceFile, new: SourceFile) -> dict[ast.stmt, bytes]:
    """Return the code of each function of `new` that `old` has too, and that sets no global."""
    available = Counter((classes, old.code_of(node)) for classes, node in _functions(old.tree.body))
    unchanged: dict[ast.stmt, bytes] = {}
    for classes, node in _functions(new.tree.body):
        code = new.code_of(node)
        is_long = code.count(b"\n") >= _FEWEST_LINES
        if is_long and available[classes, code] and _binds_no_global(code):
            available[classes, code] -= 1
            unchanged[node] = code
    return unchanged


def _functions(
    block: list[ast.stmt], classes: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], ast.stmt]]:
    """Yield the plain functions and methods, with the type parameters of the classes around."""
    for node in block:
        if isinstance(node, Function):
            yield classes, node
        elif isinstance(node, ast.ClassDef):
            parameters = ", ".join(map(ast.unparse, getattr(node, "type_params", ())))
            yield from _functions(node.body, (*classes, parameters))


def _binds_no_global(code: bytes) -> bool:
    return not _DECLARATION.search(code)


def _without_bodies(node: Any, is_left_out: Callable[[ast.stmt], bool]) -> Any:
    """Return a copy of a tree in which some classes and functions have an empty body."""
    if not isinstance(node, ast.Module | ast.ClassDef | Function):
        return node
    result = copy.copy(node)
    if not isinstance(node, ast.Module) and is_left_out(node):
        result.body = []
    elif not isinstance(node, Function):
        result.body = [_without_bodies(statement, is_left_out) for statement in node.body]
    return result
