"""Judges a merged patch: finds what works on each side of the merge, and not in its result."""

import ast
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from posixpath import basename, splitext
from typing import NamedTuple

from packaging.version import Version

from wheelmend.analysis.clashes import BUILTINS, changed_scopes
from wheelmend.analysis.names import attribute_uses, attributes_defined
from wheelmend.analysis.packages import Package, top_scope
from wheelmend.analysis.scopes import Binding, BindingKind, Scope
from wheelmend.auditing.auditor import find_broken_uses
from wheelmend.editing.overlay import Overlay
from wheelmend.formats.markers import sides, upstream_side
from wheelmend.formats.syntax import last_name
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.merging.result import Move
from wheelmend.planner.soundness import (
    CompileError,
    RedefinedNameError,
    UndefinedNameError,
    problems_in,
)
from wheelmend.planner.stack import on_a_deep_stack

# An object from outside the package is likely to have these.
_COMMON_METHODS = {name for kind in (dict, list, set, str, io.TextIOBase) for name in dir(kind)}


class Fault(Enum):
    """What can be wrong with a merge. The value is its wording."""

    SYNTAX = "{detail}"
    UNDEFINED = "`{name}` is used here, and is not defined after the merge"
    REDEFINED = "`{name}` has two meanings after the merge"
    LOST_LOCAL = "one side uses the local `{name}`, and the other removed or renamed it"
    DEFINED_BY_BOTH = "the patch and upstream both define `{name}`"
    SAME_VALUE = "`{detail}` and `{name}` have the same value after the merge"
    MIXED_IMPORT = (
        "one side adds `{name}` to an import, and the other changes its module: "
        "`{detail}` may not have that name"
    )
    LOST_ATTRIBUTE = "one side uses `{detail}.{name}`, and the other removed it"
    MOVED_METHOD = "the patch uses `self.{name}`, which has moved to `{detail}`"
    REMOVED = "the patch uses `{name}`, which upstream removed"
    BROKEN_USE = "after the merge, {detail}"


@dataclass(frozen=True)
class Finding:
    """A fault at a line of a file in the new release. Most are about a name."""

    path: str
    line: int
    fault: Fault
    name: str = ""
    detail: str = ""

    @property
    def reason(self) -> str:
        """The fault in plain words."""
        return self.fault.value.format(name=self.name, detail=self.detail)

    @property
    def fails_build(self) -> bool:
        """Whether the planner would refuse the file too."""
        return self.fault in (Fault.SYNTAX, Fault.UNDEFINED, Fault.REDEFINED)


def judge(
    base: Mapping[str, bytes],
    changes: Mapping[str, bytes | None],
    release: Mapping[str, bytes],
    merged: Mapping[str, bytes | None],
    *,
    version: Version,
    moves: Iterable[Move] = (),
    allowed: Collection[str] = (),
) -> list[Finding]:
    """Return what is wrong with a merged patch, once for each name in a file.

    Args:
        base: The files that the patch was applied to.
        changes: What the patch made of them. None is a deleted file.
        release: The files of the new release.
        merged: What the patch makes of those. A conflict is read as upstream's side.
        version: The new release's version.
        moves: What the merge followed.
        allowed: The names that the patch may leave undefined, or define again.
    """
    old_paths = {move.new_path: move.old_path for move in moves if not move.old_scope}
    merge = _Merge(base, changes, release, merged, version, old_paths, allowed)
    first: dict[tuple[str, str], Finding] = {}
    for finding in on_a_deep_stack(lambda: list(merge.findings())):
        first.setdefault((finding.path, finding.name), finding)
    return sorted(first.values(), key=lambda finding: (finding.path, finding.line))


class _File(NamedTuple):
    """The top scopes of one file's versions."""

    path: str
    base: Scope
    ours: Scope
    theirs: Scope
    merged: Scope


@dataclass
class _Merge:
    base: Mapping[str, bytes]
    changes: Mapping[str, bytes | None]
    release: Mapping[str, bytes]
    merged: Mapping[str, bytes | None]
    version: Version
    old_paths: Mapping[str, str]
    allowed: Collection[str]

    def findings(self) -> Iterator[Finding]:
        paths = {path for path, new in self.merged.items() if new != self.release.get(path)}
        for path in sorted(paths):
            content = self.merged[path]
            if not content or not path.endswith(PYTHON_SUFFIXES):
                continue
            disputed = b"".join([*sides(content, "base"), *sides(content, "ours")])
            has_conflict = upstream_side(content) != content
            for finding in self._findings_in(path, upstream_side(content, keep_lines=True)):
                # A conflict may be the cause, and is reported already.
                if not has_conflict or (finding.name and not _mentions(disputed, finding.name)):
                    yield finding
        if paths:
            yield from self._broken_uses({*paths, *self._new_users()})

    def _findings_in(self, path: str, merged: bytes) -> Iterator[Finding]:
        old_path = self.old_paths.get(path, path)
        base, theirs = self.base.get(old_path), self.release.get(path)
        ours = self.changes.get(old_path, base)
        if (base, ours) != (theirs, merged):
            yield from self._build_failures(path, base, ours, theirs, merged)
        tops = [_parsed(content, path) for content in (base, ours, theirs, merged)]
        if all(tops):
            file = _File(path, *filter(None, tops))
            yield from _changed_meanings(file)
            yield from self._mixed_imports(file)
            yield from self._lost_attributes(file)

    def _build_failures(
        self, path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None, merged: bytes
    ) -> Iterator[Finding]:
        """Yield what the planner refuses, unless the base had it too: a later patch may mend it."""
        problems = problems_in(path, theirs, merged)
        on_base = problems_in(path, base, ours) if problems and ours else []
        known = {*self.allowed, *(getattr(problem, "name", "") for problem in on_base)}
        for problem in problems:
            line = problem.line or 1
            if isinstance(problem, CompileError):
                yield Finding(path, line, Fault.SYNTAX, detail=problem.what)
            elif isinstance(problem, UndefinedNameError) and problem.name not in known:
                yield Finding(path, line, Fault.UNDEFINED, problem.name)
            elif isinstance(problem, RedefinedNameError) and problem.name not in known:
                yield Finding(path, line, Fault.REDEFINED, problem.name)

    def _mixed_imports(self, file: _File) -> Iterator[Finding]:
        """Yield each import from another package that neither side wrote.

        base    from m import a
        ours    from m import a, b
        theirs  from n import a
        """
        on_a_side = [*_imports(file.ours), *_imports(file.theirs)]
        written = {(binding.module, binding.imported) for binding in on_a_side}
        names = {name for _, name in written}
        for binding in _imports(file.merged):
            module, name = binding.module or "", binding.imported or ""
            is_mixed = (module, name) not in written and name in names
            if is_mixed and not self._result.nearest_module(module):
                yield Finding(file.path, binding.line, Fault.MIXED_IMPORT, name, module)

    def _lost_attributes(self, file: _File) -> Iterator[Finding]:
        """Yield the uses of attributes that are gone, going by their names alone."""
        was_defined, ours, theirs, defined = (attributes_defined(top.node) for top in file[1:])
        our_uses, their_uses = (
            {use[:2] for use in attribute_uses(top.node)} for top in (file.ours, file.theirs)
        )
        for owner, name, line in attribute_uses(file.merged.node):
            by_us, by_them = (owner, name) in our_uses, (owner, name) in their_uses
            if name in defined or (by_them and name not in theirs):
                continue
            if owner in ("self", "cls") and name in was_defined:
                if (name in ours or not by_us) and not self._may_inherit(name, file):
                    yield Finding(file.path, line, Fault.LOST_ATTRIBUTE, name, owner)
            elif owner == "self" and name in self._new_owners:
                if self._new_owners[name] not in _base_classes(file.merged):
                    yield Finding(file.path, line, Fault.MOVED_METHOD, name, self._new_owners[name])
            elif not _mentions(file.theirs.module.source, name) and self._is_nowhere(name):
                yield Finding(file.path, line, Fault.REMOVED, name)

    def _may_inherit(self, name: str, file: _File) -> bool:
        """Return whether an attribute that a file no longer defines may come from another."""
        bases = _base_classes(file.merged)
        if not bases or name in _COMMON_METHODS or f"super().{name}".encode() in file.base.code:
            return bool(bases)
        for module in self._result.mentioning(name):
            if module.path != file.path and _defines(module.source, name):
                is_base = any(module.mentions(f"class {base}") for base in bases)
                if is_base or not _defines(self.base.get(module.path), name):
                    return True
        return False

    def _is_nowhere(self, name: str) -> bool:
        """Return whether the base defined an attribute that the new release does not mention."""
        if name in _COMMON_METHODS:
            return False
        if any(module.mentions(name) for module in self._released.mentioning(name)):
            return False
        was_defined = any(_defines(old.source, name) for old in self._old.mentioning(name))
        return was_defined and not any(_defines(new, name) for new in self.merged.values())

    @cached_property
    def _new_owners(self) -> dict[str, str]:
        """The class of each method that the patch adds, if the merge took it to another one."""
        old = _methods_in({path: self.base.get(path) for path in self.changes})
        ours, merged = _methods_in(self.changes), _methods_in(self.merged)
        left = {method for _, method in ours - old - merged}
        return {method: cls for cls, method in sorted(merged - ours) if method in left}

    def _broken_uses(self, paths: set[str]) -> Iterator[Finding]:
        """Yield the imports and calls in some files that fail, and fail on neither side."""
        found = find_broken_uses(self._result, paths)
        patched = self._package(Overlay(self.base, self.changes))
        for side, files in ((self._released, {use.file for use in found}), (patched, self.changes)):
            if found:
                known = {(use.rule, use.symbol) for use in find_broken_uses(side, files)}
                found = [use for use in found if (use.rule, use.symbol) not in known]
        for use in found:
            name = use.symbol.rpartition(".")[2]
            yield Finding(use.file, use.line, Fault.BROKEN_USE, name, use.message)

    def _new_users(self) -> Iterator[str]:
        """Yield the files in which upstream newly mentions something that the patch takes away."""
        for name in {name for path in self.changes for name in self._taken_from(path)}:
            for module in self._released.mentioning(name):
                old = self.base.get(module.path, b"")
                if module.source.count(name.encode()) > old.count(name.encode()):
                    yield module.path

    def _taken_from(self, path: str) -> Iterator[str]:
        """Yield a module that the patch deletes, or the names whose first line it changes."""
        ours = self.changes[path]
        if not path.endswith(".py"):
            return
        if ours is None:
            yield splitext(basename(path.removesuffix("/__init__.py")))[0]
        elif top := _parsed(self.base.get(path), path):
            kept = set(ours.splitlines())
            for binding in _bindings_in(top):
                is_public = binding.scope is top or binding.kind is BindingKind.DEFINITION
                is_changed = top.module.lines[binding.line - 1] not in kept
                if is_public and is_changed and not binding.name.startswith("__"):
                    yield binding.name

    @cached_property
    def _old(self) -> Package:
        return self._package(self.base)

    @cached_property
    def _released(self) -> Package:
        return self._package(self.release)

    @cached_property
    def _result(self) -> Package:
        return self._package(Overlay(self.release, self.merged))

    def _package(self, files: Mapping[str, bytes]) -> Package:
        return Package("release", self.version, files)


def _changed_meanings(file: _File) -> Iterator[Finding]:
    """Yield the names that mean something in a merged file that they mean on neither side."""
    old, our, their = ({scope.qualname: scope for scope in top.walk()} for top in file[1:4])
    unlike_ours = changed_scopes(file.merged, file.ours)
    for scope in changed_scopes(file.merged, file.theirs):
        place = scope.qualname
        if scope not in unlike_ours or place not in our or place not in their:
            continue
        ours, theirs = our[place], their[place]
        if scope.is_function:
            for name, reads in scope.reads.items():
                if _is_lost_local(name, scope, ours, theirs):
                    yield Finding(file.path, reads[0].lineno, Fault.LOST_LOCAL, name)
            continue
        for name in scope.assignments:
            is_new = place not in old or name not in old[place].assignments
            if is_new and (own := _our_rival(name, scope, ours, theirs)):
                yield Finding(file.path, own.line, Fault.DEFINED_BY_BOTH, name)
        known = {*_aliases_in(ours), *_aliases_in(theirs)}
        for first, name in _aliases_in(scope):
            if (first, name) not in known:
                line = scope.bindings[name][0].line
                yield Finding(file.path, line, Fault.SAME_VALUE, name, first)


def _is_lost_local(name: str, merged: Scope, *sides: Scope) -> bool:
    """Return whether a side reads a name as a local, and it is a global or a builtin now."""
    readers = [side for side in sides if name in side.reads]
    if name in merged.bindings or not (merged.outer_home(name) or name in BUILTINS):
        return False
    return bool(readers) and all(side.owns(name) for side in readers)


def _our_rival(name: str, merged: Scope, ours: Scope, theirs: Scope) -> Binding | None:
    """Return our binding of a name, if both sides added one and the later replaces the earlier."""
    bindings, our, their = (scope.assignments.get(name, []) for scope in (merged, ours, theirs))
    first, last = bindings[0], bindings[-1]
    if not our or not their or len(bindings) <= max(len(our), len(their)):
        return None
    if first.builds_on_its_name or last.builds_on_its_name:
        return None
    kinds = {first.kind, last.kind}
    are_settings = kinds == {BindingKind.VARIABLE} and not first.branches and not last.branches
    if not are_settings and BindingKind.DEFINITION not in kinds:
        return None
    return last if first.meaning == their[0].meaning else first


def _aliases_in(scope: Scope) -> Iterator[tuple[str, str]]:
    """Yield each two members of an enum that have one constant value."""
    names: dict[object, str] = {}
    for name, (member, *_) in scope.assignments.items() if scope.is_enum else ():
        if isinstance(member.value, ast.Constant):
            if member.value.value in names:
                yield names[member.value.value], name
            names[member.value.value] = name


def _parsed(content: bytes | None, path: str = "") -> Scope | None:
    try:
        return top_scope(content or b"", path)
    except SyntaxError:
        return None


def _bindings_in(top: Scope) -> Iterator[Binding]:
    for scope in top.walk():
        for bindings in scope.bindings.values():
            yield from bindings


def _imports(top: Scope) -> Iterator[Binding]:
    return (binding for binding in _bindings_in(top) if binding.imported)


def _base_classes(top: Scope) -> set[str]:
    bases = [base for scope in top.walk() for base in getattr(scope.node, "bases", ())]
    return {last_name(base.value if isinstance(base, ast.Subscript) else base) for base in bases}


def _methods_in(files: Mapping[str, bytes | None]) -> set[tuple[str, str]]:
    """Return the class and the name of each method."""
    tops = [_parsed(content) for path, content in files.items() if path.endswith(PYTHON_SUFFIXES)]
    scopes = [scope for top in tops if top for scope in top.walk()]
    return {(scope.owner.name, scope.name) for scope in scopes if scope.owner}


def _mentions(content: bytes, name: str) -> bool:
    word = name.encode()
    return word in content and re.search(rb"\b%s\b" % re.escape(word), content) is not None


def _defines(content: bytes | None, name: str) -> bool:
    top = _parsed(content) if content and _mentions(content, name) else None
    return top is not None and name in attributes_defined(top.node)
