"""Asks pyflakes which names a module uses without binding them."""

import ast
import symtable
from collections import Counter
from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from wheelmend.formats.syntax import blocks_of
from wheelmend.planner.bindings import BUILTINS, Definition, SourceFile
from wheelmend.planner.excerpts import Excerpts
from wheelmend.planner.type_checking import evaluated_names, without_typing_blocks


class Use(NamedTuple):
    """A use of a name that the module does not bind when it runs.

    Attributes:
        name: The name.
        line: The line of the use.
        is_certain: False if an `import *` may bind the name.
        is_for_typing: Whether it is imported under `if TYPE_CHECKING`.
    """

    name: str
    line: int
    is_certain: bool
    is_for_typing: bool = False


class Names(NamedTuple):
    """What a module does with names.

    Attributes:
        unknown: The uses of names that it does not bind.
        defined: The names that it binds in any scope.
        globals: The names that it binds at its top level, for its functions to read.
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
    unbound = (checker.Annotation, checker.Builtin)
    bound = {name for name, binding in top_level if not isinstance(binding, unbound)}
    return Names([*unknown, *_uses_of_typing_imports(tree, path)], defined, bound)


def _uses_of_typing_imports(tree: ast.Module, path: str) -> list[Use]:
    """Return the uses at run time of names that only `if TYPE_CHECKING` imports."""
    from pyflakes import checker, messages

    running, for_typing = without_typing_blocks(tree)
    names = evaluated_names(running) if for_typing else ()
    suspects = {(one.id, one.lineno, one.col_offset) for one in names if one.id in for_typing}
    if not suspects:
        return []
    return [
        Use(message.message_args[0], message.lineno, is_certain=True, is_for_typing=True)
        for message in checker.Checker(running, filename=path).messages
        if isinstance(message, messages.UndefinedName)
        and (message.message_args[0], message.lineno, message.col) in suspects
    ]


def has_all_its_names(path: str, excerpts: Excerpts, allowed: Collection[str]) -> bool:
    """Return True if the excerpts show that no name is newly undefined in the whole file.

    A function that no edit changed can only break if a name that it mentions changes its meaning:
    a global is gone, or is left to the type checker, or a builtin is hidden or deleted.
    """
    old, new = excerpts.old.tree, excerpts.new.tree
    after = names_in(new, path)
    unknown = Counter(use.name for use in after.unknown if use.name not in allowed)
    if unknown:  # They may be upstream's own, as under an `import *`.
        before = names_in(old, path)
        if unknown - Counter(use.name for use in before.unknown):
            return False
        old_globals = before.globals
    else:
        old_globals = _globals_of(excerpts.old, path)
    changed = old_globals - after.globals
    changed |= (after.globals - old_globals) & BUILTINS
    changed |= BUILTINS - after.defined  # pyflakes takes a deleted builtin out of the module
    changed |= _newly_only_for_typing(excerpts, path)
    if "annotations" in changed or _star_imports(old) - _star_imports(new):
        return False
    return all(name.isascii() and name.encode() not in excerpts.left_out for name in changed)


def _newly_only_for_typing(excerpts: Excerpts, path: str) -> set[str]:
    """Return the `TYPE_CHECKING` imports that are new, or have lost their run-time binding."""
    running, names = without_typing_blocks(excerpts.new.tree)
    if not names:
        return set()
    ran, old_names = without_typing_blocks(excerpts.old.tree)
    lost = names & _globals_of(excerpts.old._replace(tree=ran), path)
    if lost:
        lost -= names_in(running, path).globals
    return (names - old_names) | lost


def _globals_of(module: SourceFile, path: str) -> set[str]:
    """Return the names that a module may bind at its top level. This is faster than pyflakes."""
    names, others = set(), []
    for statement in module.tree.body:
        code = module.code_of(statement)
        if isinstance(statement, Definition) and b"global" not in code and b":=" not in code:
            names.add(statement.name)
        else:
            # The `else` of an `if TYPE_CHECKING` leaves indented statements at the top level.
            others.append(b"if 1:\n" + code if code[:1].isspace() else code)
    table = symtable.symtable(b"\n".join(others), path, "exec")  # type: ignore[arg-type]
    symbols = table.get_symbols()
    return names | {one.get_name() for one in symbols if one.is_local() or one.is_declared_global()}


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
