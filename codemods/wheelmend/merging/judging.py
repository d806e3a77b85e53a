"""Judges a merged patch: finds what works on each side of the merge, and not in its result.

A type checker finds the broken uses. The rest of this file is about names that keep working, and
mean something else.
"""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from posixpath import basename, splitext
from typing import NamedTuple

from packaging.version import Version

from wheelmend.analysis.clashes import BUILTINS, changed_scopes
from wheelmend.analysis.names import attributes_defined
from wheelmend.analysis.packages import Package, top_scope
from wheelmend.analysis.scopes import Binding, BindingKind, Scope
from wheelmend.auditing.comparison import Code, TypeCheck, compare
from wheelmend.editing.overlay import Overlay, overlaid
from wheelmend.formats.markers import sides, upstream_side
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.merging.renames import Renames, has_change
from wheelmend.merging.result import Move, renamed_files
from wheelmend.planner.soundness import (
    CompileError,
    RedefinedNameError,
    UndefinedNameError,
    problems_in,
)

# Upstream gave a value another class, and the patch still uses it as the old one:
#   base    self.table = torch.zeros(n)
#   theirs  self.table = Buffer(n)
#   ours    self.table[row].fill_(0)
_WRONG_KIND = re.compile(r"of type `(?!None`)[^`]*` (with no `__getitem__`|is not (call|iter)able)")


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
    NEW_COPY = "upstream has a new copy of {detail}, without the patch's change"
    BROKEN_USE = "after the merge: {detail}"
    DOUBT = "the type checker has a new doubt: {detail}"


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


class _File(NamedTuple):
    """The top scopes of one file's versions."""

    path: str
    base: Scope
    ours: Scope
    theirs: Scope
    merged: Scope


@dataclass
class Judge:
    """The versions of a patch's files, before and after its merge.

    Attributes:
        base: The files that the patch was applied to.
        changes: What the patch made of them. None is a deleted file.
        release: The files of the new release.
        merged: What the patch makes of those. A conflict is read as upstream's side.
        moves: What the merge followed.
        version: The new release's version.
        allowed: The names that the patch may leave undefined, or define again.
    """

    base: Mapping[str, bytes]
    changes: Mapping[str, bytes | None]
    release: Mapping[str, bytes]
    merged: Mapping[str, bytes | None]
    moves: Collection[Move]
    version: Version
    type_check: TypeCheck
    allowed: Collection[str] = ()

    def findings(self) -> list[Finding]:
        """Return what is wrong with the merged patch, or is in doubt, by file and line."""
        first: dict[tuple[object, ...], Finding] = {}
        for finding in filter(self._is_news, self._all_findings()):
            # Each broken use needs its own mending. Any other fault of a name is mended once.
            # A use that is wrapped may be reported on two lines.
            cause = (finding.path, finding.name)
            if finding.fault not in (Fault.BROKEN_USE, Fault.DOUBT):
                first.setdefault(cause, finding)
            elif not finding.name or first.keys().isdisjoint([cause, (*cause, finding.line - 1)]):
                first.setdefault((*cause, finding.line), finding)
        return sorted(first.values(), key=lambda finding: (finding.path, finding.line))

    def _is_news(self, finding: Finding) -> bool:
        """Return False if a conflict may be the cause. Its file is judged again later."""
        content = self.merged.get(finding.path) or b""
        if upstream_side(content) == content:
            return True
        disputed = b"".join([*sides(content, "base"), *sides(content, "ours")])
        word = rb"\b%s\b" % re.escape(finding.name.encode())
        return bool(finding.name) and not re.search(word, disputed)

    def _all_findings(self) -> list[Finding]:
        paths = {path for path, new in self.merged.items() if new != self.release.get(path)}
        found = list(self._unfixed_copies())
        for path in sorted(paths):
            if path.endswith(PYTHON_SUFFIXES) and (content := self._files.get(path)):
                found += self._findings_in(path, content)
        if any(path.endswith(PYTHON_SUFFIXES) for path in paths):
            unreadable = {finding.path for finding in found if finding.fault is Fault.SYNTAX}
            found += self._breakages({*paths, *self._new_users()} - unreadable)
        return found

    def _unfixed_copies(self) -> Iterator[Finding]:
        """Yield upstream's new copies of the patched data files. The merge finds copies of code."""
        renames = Renames(self.base, self.release)
        for path, ours in self.changes.items():
            is_kept = path in self.base and path in self.release
            if ours is None or not is_kept or path.endswith(PYTHON_SUFFIXES):
                continue
            for copy in renames.copies_of(path, self.base.keys() - self.changes.keys()):
                is_fixed = has_change(self._files.get(copy, ours), self.base[path], ours)
                if not is_fixed and copy not in self._old_paths and copy not in self.changes:
                    yield Finding(copy, 1, Fault.NEW_COPY, detail=path)

    def _findings_in(self, path: str, merged: bytes) -> Iterator[Finding]:
        old_path = self._old_paths.get(path, path)
        base, theirs = self.base.get(old_path), self.release.get(path)
        ours = self.changes.get(old_path, base)
        if (base, ours) != (theirs, merged):
            yield from self._build_failures(path, base, ours, theirs, merged)
        tops = [_parsed(content, path) for content in (base, ours, theirs, merged)]
        if all(tops):
            file = _File(path, *filter(None, tops))
            yield from _changed_meanings(file)
            yield from self._mixed_imports(file)

    def _build_failures(
        self, path: str, base: bytes | None, ours: bytes | None, theirs: bytes | None, merged: bytes
    ) -> Iterator[Finding]:
        """Yield what the planner refuses, unless the base had it too: a later patch may mend it."""
        problems = problems_in(path, theirs, merged)
        on_base = problems_in(path, base, ours) if problems and ours else []
        if any(isinstance(problem, CompileError) for problem in on_base):
            return  # such as a template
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

    def _breakages(self, paths: set[str]) -> Iterator[Finding]:
        """Yield what the type checker says of some merged files, and says of neither side."""
        patched = self._package(overlaid(self.base, self.changes))
        sides = [Code(patched, paths={*paths, *self.changes}), Code(self._released, paths=paths)]
        for broken in compare(Code(self._result, paths=paths), sides, self.type_check):
            name = broken.name.rpartition(".")[2]
            if name not in self.allowed:
                is_certain = broken.is_certain or _WRONG_KIND.search(broken.message)
                fault = Fault.BROKEN_USE if is_certain else Fault.DOUBT
                detail = f"{broken.message.rstrip('.')}. {broken.instead}".strip()
                yield Finding(broken.path, broken.line, fault, name, detail)

    def _new_users(self) -> Iterator[str]:
        """Yield the files in which upstream newly mentions something that the patch takes away."""
        for name in {name for path in self.changes for name in self._taken_from(path)}:
            for module in self._released.mentioning(name):
                old = self.base.get(module.path, b"")
                if module.source.count(name.encode()) > old.count(name.encode()):
                    yield module.path

    def _taken_from(self, path: str) -> Iterator[str]:
        """Yield the texts with which other code would use what the patch removes or changes."""
        ours = self.changes[path]
        old, new = _parsed(self.base.get(path), path), _parsed(ours, path)
        if not path.endswith(".py") or not old or not new:
            return
        if ours is None:
            yield splitext(basename(path.removesuffix("/__init__.py")))[0]
        yield from old.bindings.keys() - new.bindings.keys()
        for name in set(attributes_defined(old.node)) - set(attributes_defined(new.node)):
            yield f".{name}"
        interfaces = {scope.qualname: _interface(scope) for scope in new.walk()}
        for scope in old.walk():
            if interfaces.get(scope.qualname) == _interface(scope):
                continue
            cls = scope if scope.is_class else scope.name.startswith("__") and scope.owner
            # Code that only passes an instance on cannot notice how its class is called.
            yield from (f"{cls.name}(", f"({cls.name})") if cls else (scope.name,)

    @cached_property
    def _old_paths(self) -> dict[str, str]:
        return {new: old for old, new in renamed_files(self.moves).items()}

    @cached_property
    def _files(self) -> Overlay:
        """The merged release, with upstream's side of each conflict at its own lines."""
        merged = self.merged.items()
        changes = {path: new and upstream_side(new, keep_lines=True) for path, new in merged}
        return overlaid(self.release, changes)

    @cached_property
    def _released(self) -> Package:
        return self._package(self.release)

    @cached_property
    def _result(self) -> Package:
        return self._package(self._files)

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


def _imports(top: Scope) -> list[Binding]:
    by_name = (bindings for scope in top.walk() for bindings in scope.bindings.values())
    return [binding for bindings in by_name for binding in bindings if binding.imported]


def _interface(scope: Scope) -> object:
    """Return what a caller relies on: a function's header, or the fields and bases of a class."""
    node = scope.node
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return type(node), [ast.dump(part) for part in (node.args, *node.decorator_list)]
    if isinstance(node, ast.ClassDef):
        fields = [part for part in node.body if isinstance(part, ast.AnnAssign)]
        return [ast.dump(part) for part in (*node.bases, *fields)]
    return None
