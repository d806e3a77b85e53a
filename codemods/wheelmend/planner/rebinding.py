"""Finds what an edit newly shadows, redefines or duplicates in a Python file.

Only the classes and functions that differ between the two versions are looked into.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from wheelmend.planner.bindings import (
    BUILTINS,
    BindingKind,
    Clash,
    NameBinding,
    Namespace,
    SourceFile,
    namespaces_in,
)
from wheelmend.planner.duplicates import new_duplicates


def new_clashes(old: SourceFile, new: SourceFile) -> list[Clash]:
    """Return the clashes that `new` has and `old` has not, one for each name."""
    unchanged = old.definitions() & new.definitions()
    old_scopes, new_scopes = namespaces_in(old, unchanged), namespaces_in(new, unchanged)
    old_code = {line.strip() for line in old.lines}
    old_lines = {number for number, line in enumerate(new.lines, 1) if line.strip() in old_code}

    clashes = list(new_duplicates(old_scopes, new_scopes))
    clashes += _hidden_builtins(old_scopes[0], new_scopes[0], new, old_lines)
    # A scope may have been renamed, so the clashes that were there are counted by name alone.
    more_pairs = _count_pairs(new_scopes) - _count_pairs(old_scopes)
    by_path = defaultdict(list)
    for scope in old_scopes:
        by_path[scope.path].append(scope)
    for scope in new_scopes:
        namesakes = by_path[scope.path]
        change = _Change(namesakes.pop(0) if namesakes else Namespace(), scope, old_lines)
        for name in scope.bindings:
            if name in more_pairs:
                clashes += change.redefinitions(name)
            clashes += change.shadowings(name)
            clashes += change.lost_globals(name)
    first_of_each = {clash.name: clash for clash in reversed(clashes)}
    return sorted(first_of_each.values(), key=lambda clash: clash.lines)


def _hidden_builtins(
    old: Namespace, new: Namespace, source: SourceFile, old_lines: set[int]
) -> Iterator[Clash]:
    """Yield a clash for each new global that old code now reads in place of a builtin."""
    for name in sorted(BUILTINS.intersection(new.bindings).difference(old.bindings)):
        binding = new.bindings[name][0]
        if binding.branches:
            continue  # as for an older Python that lacks the builtin
        for scope in namespaces_in(source, skipped=()):
            lines = old_lines.intersection(scope.reads.get(name, ()))
            own = scope.bindings.get(name) or scope.outer_bindings(name)
            if scope.parent is None:
                lines = {line for line in lines if line > binding.end}
            if lines and binding in own:
                what = f"shadows the builtin `{name}`, which the module uses"
                yield Clash(name, what, (binding.line, min(lines)))


class _Change(NamedTuple):
    """One scope before and after the edit, and the lines of the new file that were in the old."""

    old: Namespace
    new: Namespace
    old_lines: set[int]

    def redefinitions(self, name: str) -> Iterator[Clash]:
        """Yield a clash where a new import or definition replaces a binding, or is replaced."""
        for first, second in _pairs(self.new, name):
            reads = self.new.reads.get(name, ())
            between = [line for line in reads if first.end < line < second.line]
            if not self.old_lines.issuperset(between):
                continue  # new code uses the first one, as `original = f` above `def f` does
            if self._overrides(name, second, first):
                yield Clash(name, f"redefines `{name}`", (first.line, second.line))
            elif not between and self._is_overridden(name, first, second):
                what = f"binds `{name}`, and later code binds it again"
                yield Clash(name, what, (first.line, second.line), undoes_edit=True)

    def shadowings(self, name: str) -> Iterator[Clash]:
        """Yield a clash if a function's old code now reads a new local in place of a global."""
        if not self.new.is_function or name in self.old.bindings or name not in self.old.reads:
            return
        local, outer = self.new.bindings[name][0], self.new.outer_bindings(name)
        old_reads = self.old_lines.intersection(self.new.reads.get(name, ()))
        if old_reads and not outer and name in BUILTINS:
            what = f"shadows the builtin `{name}`, which `{self.new.path[-1]}` uses"
            yield Clash(name, what, (local.line, min(old_reads)))
        if not old_reads or not any(map(_is_seen_below, outer)):
            return
        is_read_first = min(self.new.reads[name]) < local.line
        if any(local.meaning == one.meaning for one in outer) and not is_read_first:
            return  # the same import again, above its uses
        if not _is_declaration(local) and not all(map(_is_declaration, outer)):
            return  # an assignment to an existing variable, or a parameter in its place
        what = f"shadows `{name}`, which `{self.new.path[-1]}` uses"
        yield Clash(name, what, (outer[-1].line, local.line))

    def lost_globals(self, name: str) -> Iterator[Clash]:
        """Yield a clash if a variable was renamed, and its `global` statement was not."""
        idle = self.new.idle_globals - self.old.idle_globals
        if not idle or name in self.old.bindings or not self.old.path:
            return
        local, outer = self.new.bindings[name][0], self.new.outer_bindings(name)
        if outer and local.form is BindingKind.VARIABLE:
            what = f"makes `{name}` a local, since the function declares `{min(idle)}` instead"
            yield Clash(name, what, (outer[-1].line, local.line), undoes_edit=True)

    def _overrides(self, name: str, second: NameBinding, first: NameBinding) -> bool:
        """Return whether a new declaration always replaces a binding that is still needed."""
        if not self._is_new(name, second) or not _runs_whenever(second, first):
            return False
        if not _is_declaration(first) and not self._was_variable(name):
            return False
        if self.new.is_function and first.form is not BindingKind.DEFINITION:
            return any(line > second.end for line in self.new.reads.get(name, ()))
        return True

    def _is_overridden(self, name: str, first: NameBinding, second: NameBinding) -> bool:
        """Return whether the code that was there replaces a new declaration."""
        if not self._is_new(name, first):
            return False
        if _is_declaration(second):
            return _runs_whenever(second, first)
        is_unconditional = _runs_whenever(first, second) or _runs_whenever(second, first)
        return is_unconditional and self._was_variable(name)

    def _is_new(self, name: str, binding: NameBinding) -> bool:
        """Return whether a binding is a declaration that the edit added."""
        before = Counter(one.meaning for one in self.old.bindings.get(name, ()))
        if binding.form is BindingKind.IMPORT:
            return binding.meaning not in before  # the same import again adds no meaning
        after = Counter(one.meaning for one in self.new.bindings[name])
        return _is_declaration(binding) and binding.meaning in after - before

    def _was_variable(self, name: str) -> bool:
        return not all(map(_is_declaration, self.old.bindings.get(name, ())))


def _is_declaration(binding: NameBinding) -> bool:
    return binding.form in (BindingKind.IMPORT, BindingKind.DEFINITION)


def _is_seen_below(binding: NameBinding) -> bool:
    return not any(branch.is_dead_end for branch in binding.branches)


def _runs_whenever(binding: NameBinding, other: NameBinding) -> bool:
    """Return whether a binding stands in no branch but those that the other stands in."""
    return binding.branches == other.branches[: len(binding.branches)]


def _pairs(scope: Namespace, name: str) -> Iterator[tuple[NameBinding, NameBinding]]:
    """Yield the pairs of bindings where the second can replace the first with something else."""
    bindings = scope.bindings[name]
    if not any(map(_is_declaration, bindings)):
        return
    for first, second in combinations(bindings, 2):
        has_left = any(branch.is_dead_end for branch in set(first.branches) - set(second.branches))
        is_same_import = first.form is BindingKind.IMPORT and first.meaning == second.meaning
        if not has_left and not is_same_import and not second.builds_on_its_name:
            yield first, second


def _count_pairs(scopes: Sequence[Namespace]) -> Counter[str]:
    pairs = Counter[str]()
    for scope in scopes:
        for name in scope.bindings:
            pairs[name] += len(list(_pairs(scope, name)))
    return pairs
