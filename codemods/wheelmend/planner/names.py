"""Asks pyflakes which names a module uses without binding them."""

import ast
import symtable
from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from wheelmend.formats.syntax import blocks_of
from wheelmend.planner.bindings import Definition
from wheelmend.planner.excerpts import Excerpts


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


def has_all_its_names(path: str, excerpts: Excerpts, allowed: Collection[str]) -> bool:
    """Return True if the excerpts show that no name is newly undefined in the whole file.

    A function that no edit changed can only break when a global that it mentions is gone.
    """
    after = names_in(excerpts.new.tree, path)
    if any(use.name not in allowed for use in after.unknown):
        return False
    lost = _globals_of(b"\n".join(excerpts.old.lines), path) - after.globals
    if "annotations" in lost or _star_imports(excerpts.old.tree) - _star_imports(excerpts.new.tree):
        return False
    return all(name.isascii() and name.encode() not in excerpts.left_out for name in lost)


def _globals_of(source: bytes, path: str) -> set[str]:
    """Return the names that a module may bind at its top level. This is faster than pyflakes."""
    table = symtable.symtable(source, path, "exec")  # type: ignore[arg-type]  # it takes bytes
    symbols = table.get_symbols()
    return {one.get_name() for one in symbols if one.is_local() or one.is_declared_global()}


def _star_imports(tree: ast.Module) -> set[str]:
    """Return the module's `from ... import *` statements. None can stand in a definition."""
    found, todo = set(), list(tree.body)
    while todo:
        node = todo.pop()
        if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
            found.add(ast.unparse(node))
        elif not isinstance(node, Definition):
            todo.extend(chain.from_iterable(blocks_of(node)))
    return found
