"""Finds the names that mean something in a merged file that they mean on neither side."""

import ast
import builtins
from collections.abc import Iterator, Sequence

from wheelmend.merging.source import SourceText
from wheelmend.planner.bindings import (
    BindingKind,
    NameBinding,
    Namespace,
    SourceFile,
    is_enum,
    namespaces_in,
)

_Scopes = dict[tuple[str, ...], Namespace]


def changed_meanings(
    base: SourceText, ours: SourceText, theirs: SourceText, merged: SourceText
) -> Iterator[tuple[int, str]]:
    """Yield the line and the reason for each such name."""
    files = [
        SourceFile(one.tree, one.text.encode().splitlines()) for one in (base, ours, theirs, merged)
    ]
    definitions = [file.definitions() for file in files]
    # A definition that one side has as it is was not merged.
    unmerged = definitions[3] & (definitions[1] | definitions[2])
    skipped = unmerged | (definitions[0] & definitions[1] & definitions[2])
    old, our, their, new = (_scopes_of(file, skipped) for file in files)
    for path, scope in new.items():
        if path not in our or path not in their:
            continue
        sides = our[path], their[path]
        if scope.is_function:
            yield from _lost_locals(scope, sides)
        else:
            yield from _defined_by_both(scope, sides, old.get(path, Namespace()))
    yield from _new_aliases(merged, [ours, theirs])


def _scopes_of(file: SourceFile, skipped: set[bytes]) -> _Scopes:
    return {scope.path: scope for scope in namespaces_in(file, skipped)}


def _lost_locals(scope: Namespace, sides: Sequence[Namespace]) -> Iterator[tuple[int, str]]:
    """Yield each name that a side reads as a local, and that is a global or a builtin now."""
    for name, lines in scope.reads.items():
        readers = [side for side in sides if name in side.reads]
        if name in scope.bindings or not readers:
            continue
        is_defined = scope.outer_bindings(name) or hasattr(builtins, name)
        if is_defined and all(name in side.bindings for side in readers):
            yield lines[0], f"one side uses the local `{name}`, and the other removed or renamed it"


def _defined_by_both(
    scope: Namespace, sides: Sequence[Namespace], old: Namespace
) -> Iterator[tuple[int, str]]:
    """Yield each new name of a module or a class that the two sides define differently."""
    for name, bindings in scope.bindings.items():
        ours, theirs = (side.bindings.get(name, []) for side in sides)
        is_repeated = ours and theirs and len(bindings) > max(len(ours), len(theirs))
        first, last = bindings[0], bindings[-1]
        if is_repeated and name not in old.bindings and _replace_each_other(first, last):
            own = last if first.meaning == theirs[0].meaning else first
            yield own.line, f"the patch and upstream both define `{name}`"


def _replace_each_other(one: NameBinding, other: NameBinding) -> bool:
    if one.builds_on_its_name or other.builds_on_its_name:
        return False
    forms = {one.form, other.form}
    are_settings = forms == {BindingKind.VARIABLE} and not one.branches and not other.branches
    return are_settings or BindingKind.DEFINITION in forms


def _new_aliases(merged: SourceText, sides: Sequence[SourceText]) -> Iterator[tuple[int, str]]:
    """Yield each member of an enum that has another one's value, and had not on either side."""
    known = {names for side in sides for _, names in _aliases_in(side)}
    for line, names in _aliases_in(merged):
        if names not in known:
            yield line, f"`{names[0]}` and `{names[1]}` have the same value after the merge"


def _aliases_in(source: SourceText) -> Iterator[tuple[int, tuple[str, str]]]:
    """Yield the line and the names of each two members of an enum with one constant value."""
    for node in source.tree.body:
        if not isinstance(node, ast.ClassDef) or not is_enum(node):
            continue
        names: dict[object, str] = {}
        for statement in node.body:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Constant(value)):
                    if value in names:
                        yield statement.lineno, (names[value], name)
                    names[value] = name
