"""Finds the names that mean something in a merged file that they mean on neither side."""

import ast
import builtins
from collections.abc import Iterator, Sequence

from wheelmend.analysis.clashes import changed_scopes
from wheelmend.analysis.packages import top_scope
from wheelmend.analysis.scopes import Binding, BindingKind, Scope
from wheelmend.merging.source import SourceText


def changed_meanings(
    base: SourceText, ours: SourceText, theirs: SourceText, merged: SourceText
) -> Iterator[tuple[int, str]]:
    """Yield the line and the reason for each such name."""
    tops = [top_scope(source.text.encode()) for source in (base, ours, theirs, merged)]
    old, our, their = ({scope.qualname: scope for scope in top.walk()} for top in tops[:3])
    # A definition that one side has as it is was not merged.
    unlike_theirs = changed_scopes(tops[3], tops[2])
    for scope in changed_scopes(tops[3], tops[1]):
        name = scope.qualname
        if scope not in unlike_theirs or name not in our or name not in their:
            continue
        sides = our[name], their[name]
        if scope.is_function:
            yield from _lost_locals(scope, sides)
        else:
            yield from _defined_by_both(scope, sides, old.get(name) or top_scope(b""))
    yield from _new_aliases(tops[3], tops[1:3])


def _lost_locals(scope: Scope, sides: Sequence[Scope]) -> Iterator[tuple[int, str]]:
    """Yield each name that a side reads as a local, and that is a global or a builtin now."""
    for name, (first, *_) in scope.reads.items():
        readers = [side for side in sides if name in side.reads]
        if name in scope.bindings or not readers:
            continue
        is_defined = scope.outer_home(name) or hasattr(builtins, name)
        if is_defined and all(side.owns(name) for side in readers):
            yield (
                first.lineno,
                f"one side uses the local `{name}`, and the other removed or renamed it",
            )


def _defined_by_both(scope: Scope, sides: Sequence[Scope], old: Scope) -> Iterator[tuple[int, str]]:
    """Yield each new name of a module or a class that the two sides define differently."""
    for name, bindings in scope.assignments.items():
        ours, theirs = (side.assignments.get(name, []) for side in sides)
        is_repeated = ours and theirs and len(bindings) > max(len(ours), len(theirs))
        first, last = bindings[0], bindings[-1]
        if is_repeated and name not in old.assignments and _replace_each_other(first, last):
            own = last if first.meaning == theirs[0].meaning else first
            yield own.line, f"the patch and upstream both define `{name}`"


def _replace_each_other(one: Binding, other: Binding) -> bool:
    if one.builds_on_its_name or other.builds_on_its_name:
        return False
    forms = {one.kind, other.kind}
    are_settings = forms == {BindingKind.VARIABLE} and not one.branches and not other.branches
    return are_settings or BindingKind.DEFINITION in forms


def _new_aliases(merged: Scope, sides: Sequence[Scope]) -> Iterator[tuple[int, str]]:
    """Yield each member of an enum that has another one's value, and had not on either side."""
    known = {names for side in sides for _, names in _aliases_in(side)}
    for line, names in _aliases_in(merged):
        if names not in known:
            yield line, f"`{names[0]}` and `{names[1]}` have the same value after the merge"


def _aliases_in(top: Scope) -> Iterator[tuple[int, tuple[str, str]]]:
    """Yield the line and the names of each two members of an enum with one constant value."""
    for cls in top.definitions():
        if not cls.is_enum:
            continue
        names: dict[object, str] = {}
        for statement in cls.body:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Constant(value)):
                    if value in names:
                        yield statement.lineno, (names[value], name)
                    names[value] = name
