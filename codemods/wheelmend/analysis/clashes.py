"""Finds what a change to a Python file newly shadows, redefines or lists twice."""

import ast
import builtins
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations
from typing import NamedTuple

from wheelmend.analysis.packages import top_scope
from wheelmend.analysis.scopes import SCOPE_NODES, Binding, BindingKind, Definition, Scope

BUILTINS = frozenset(name for name in dir(builtins) if not name.startswith("_"))


class Clash(NamedTuple):
    """Two places that give one name or key a meaning.

    Attributes:
        name: The name or key, as `allow_redefined` spells it.
        what: The problem, in words that follow "the edit".
        lines: The two places.
    """

    name: str
    what: str
    lines: tuple[int, int]


def new_clashes(old: Scope, new: Scope) -> list[Clash]:
    """Return the clashes that a module has and its old version has not, one for each name."""
    old_scopes, new_scopes = changed_scopes(old, new), changed_scopes(new, old)
    old_code = {line.strip() for line in old.module.lines}
    old_lines = {n for n, line in enumerate(new.module.lines, 1) if line.strip() in old_code}

    clashes = [*_new_repeats(old_scopes, new_scopes), *_hidden_builtins(old, new, old_lines)]
    # A scope may have been renamed, so the clashes that were there are counted by name alone.
    more_pairs = _count_pairs(new_scopes) - _count_pairs(old_scopes)
    by_name = defaultdict(list)
    for scope in old_scopes:
        by_name[scope.qualname].append(scope)
    for scope in new_scopes:
        namesakes = by_name[scope.qualname]
        change = _Change(namesakes.pop(0) if namesakes else top_scope(b""), scope, old_lines)
        for name in scope.bindings:
            if name in more_pairs:
                clashes += change.redefinitions(name)
            if change.is_new_local(name):
                clashes += [*change.shadowings(name), *change.lost_globals(name)]
    first_of_each = {clash.name: clash for clash in reversed(clashes)}
    return sorted(first_of_each.values(), key=lambda clash: clash.lines)


def changed_scopes(top: Scope, other: Scope) -> list[Scope]:
    """Return a module's scopes that another version does not have with the same name and code."""
    return list(_changed_among([top], [other]))


def _changed_among(scopes: Iterable[Scope], others: Iterable[Scope]) -> Iterator[Scope]:
    namesakes = defaultdict(list)
    for other in others:
        namesakes[other.name].append(other)
    for scope in scopes:
        if all(other.code != scope.code for other in namesakes[scope.name]):
            yield scope
            inner = chain.from_iterable(map(Scope.definitions, namesakes[scope.name]))
            yield from _changed_among(scope.definitions(), inner)


def _hidden_builtins(old: Scope, new: Scope, old_lines: set[int]) -> Iterator[Clash]:
    """Yield a clash for each new global that old code now reads in place of a builtin."""
    for name in sorted(BUILTINS.intersection(new.assignments).difference(old.assignments)):
        binding = new.assignments[name][0]
        if binding.branches:
            continue  # as for an older Python that lacks the builtin
        for scope in new.walk():
            lines = old_lines.intersection(_lines_reading(scope, name))
            if scope is new:
                lines = {line for line in lines if line > binding.end}
            if lines and binding in scope.lookup(name):
                what = f"shadows the builtin `{name}`, which the module uses"
                yield Clash(name, what, (binding.line, min(lines)))


class _Change(NamedTuple):
    """One scope before and after the edit, and the lines of the new file that were in the old."""

    old: Scope
    new: Scope
    old_lines: set[int]

    def redefinitions(self, name: str) -> Iterator[Clash]:
        """Yield a clash where a new import or definition replaces a binding, or is replaced."""
        for first, second in _pairs(self.new, name):
            between = [n for n in _lines_reading(self.new, name) if first.end < n < second.line]
            if not self.old_lines.issuperset(between):
                continue  # new code uses the first one, as `original = f` above `def f` does
            if self._overrides(second, first):
                yield Clash(name, f"redefines `{name}`", (first.line, second.line))
            elif not between and self._is_overridden(first, second):
                what = f"binds `{name}`, and later code binds it again"
                yield Clash(name, what, (first.line, second.line))

    def is_new_local(self, name: str) -> bool:
        """Return whether a definition that was there has a name of its own that it had not."""
        return bool(self.old.parent) and self.new.owns(name) and not self.old.owns(name)

    def shadowings(self, name: str) -> Iterator[Clash]:
        """Yield a clash if a function's old code now reads a new local in place of a global."""
        if not self.new.is_function or name not in self.old.reads or name in self.old.bindings:
            return
        local, outer = self.new.bindings[name][0], self._outer_assignments(name)
        reads = _lines_reading(self.new, name)
        old_reads = self.old_lines.intersection(reads)
        if old_reads and not outer and name in BUILTINS:
            what = f"shadows the builtin `{name}`, which `{self.new.name}` uses"
            yield Clash(name, what, (local.line, min(old_reads)))
        if not old_reads or not any(map(_is_seen_below, outer)):
            return
        if any(local.meaning == hidden.meaning for hidden in outer) and min(reads) >= local.line:
            return  # the same import again, above its uses
        if not _is_declaration(local) and not all(map(_is_declaration, outer)):
            return  # an assignment to an existing variable, or a parameter in its place
        what = f"shadows `{name}`, which `{self.new.name}` uses"
        yield Clash(name, what, (outer[-1].line, local.line))

    def lost_globals(self, name: str) -> Iterator[Clash]:
        """Yield a clash if a variable was renamed, and its `global` statement was not."""
        idle = _idle_globals(self.new) - _idle_globals(self.old)
        local, outer = self.new.bindings[name][0], self._outer_assignments(name)
        if idle and outer and local.kind is BindingKind.VARIABLE:
            what = f"makes `{name}` a local, since the function declares `{min(idle)}` instead"
            yield Clash(name, what, (outer[-1].line, local.line))

    def _outer_assignments(self, name: str) -> list[Binding]:
        home = self.new.outer_home(name)
        while home and name not in home.assignments:
            home = home.outer_home(name)
        return home.assignments[name] if home else []

    def _overrides(self, second: Binding, first: Binding) -> bool:
        """Return whether a new declaration always replaces a binding that is still needed."""
        if not self._is_new(second) or not _runs_whenever(second, first):
            return False
        if not _is_declaration(first) and not self._was_variable(first.name):
            return False
        if self.new.is_function and first.kind is not BindingKind.DEFINITION:
            return any(line > second.end for line in _lines_reading(self.new, first.name))
        return True

    def _is_overridden(self, first: Binding, second: Binding) -> bool:
        """Return whether the code that was there replaces a new declaration."""
        if not self._is_new(first):
            return False
        if _is_declaration(second):
            return _runs_whenever(second, first)
        is_unconditional = _runs_whenever(first, second) or _runs_whenever(second, first)
        return is_unconditional and self._was_variable(first.name)

    def _is_new(self, binding: Binding) -> bool:
        """Return whether a binding is a declaration that the edit added."""
        before = Counter(old.meaning for old in self.old.assignments.get(binding.name, ()))
        if binding.kind is BindingKind.IMPORT:
            return binding.meaning not in before  # the same import again adds no meaning
        after = Counter(new.meaning for new in self.new.assignments[binding.name])
        return _is_declaration(binding) and binding.meaning in after - before

    def _was_variable(self, name: str) -> bool:
        return not all(map(_is_declaration, self.old.assignments.get(name, ())))


def _lines_reading(scope: Scope, name: str) -> list[int]:
    return [read.lineno for read in scope.reads.get(name, ())]


def _idle_globals(scope: Scope) -> set[str]:
    """Return the names that a function declares `global` or `nonlocal`, and never assigns."""
    return {
        name
        for name, bindings in scope.bindings.items()
        if all(binding.kind is BindingKind.SHARED for binding in bindings)
    }


def _is_declaration(binding: Binding) -> bool:
    return binding.kind in (BindingKind.IMPORT, BindingKind.DEFINITION)


def _is_seen_below(binding: Binding) -> bool:
    return not any(branch.is_dead_end for branch in binding.branches)


def _runs_whenever(binding: Binding, other: Binding) -> bool:
    """Return whether a binding stands in no branch but those that the other stands in."""
    return binding.branches == other.branches[: len(binding.branches)]


def _pairs(scope: Scope, name: str) -> Iterator[tuple[Binding, Binding]]:
    """Yield the pairs of bindings where the second can replace the first with something else."""
    bindings = scope.assignments.get(name, [])
    if not any(map(_is_declaration, bindings)):
        return
    for first, second in combinations(bindings, 2):
        has_left = any(branch.is_dead_end for branch in set(first.branches) - set(second.branches))
        is_same_import = first.kind is BindingKind.IMPORT and first.meaning == second.meaning
        if not has_left and not is_same_import and not second.builds_on_its_name:
            yield first, second


def _count_pairs(scopes: Sequence[Scope]) -> Counter[str]:
    return Counter(
        name for scope in scopes for name in scope.assignments for _ in _pairs(scope, name)
    )


class _Entry(NamedTuple):
    """A key of a dict, a base of a class, or what an `except` or a `case` matches."""

    kind: str
    key: ast.expr | ast.pattern


def _new_repeats(old: Sequence[Scope], new: Sequence[Scope]) -> Iterator[Clash]:
    """Yield a clash for each entry that newly stands twice in its list."""
    repeats = list(_repeats(new))
    if not repeats:
        return
    more = Counter(name for name, _, _ in repeats) - Counter(name for name, _, _ in _repeats(old))
    for name, first, second in repeats:
        if name in more:
            what = f"repeats the {first.kind} `{ast.unparse(first.key)}`"
            lines = (first.key.lineno, second.key.lineno)
            yield Clash(name, what, lines)


def _repeats(scopes: Sequence[Scope]) -> Iterator[tuple[str, _Entry, _Entry]]:
    """Yield the name of each repeated entry, and the two entries."""
    for entries in _lists(scopes):
        seen: dict[str, _Entry] = {}
        for entry in entries:
            code = ast.unparse(entry.key)
            if code in seen:
                yield code.strip("'"), seen[code], entry
            seen[code] = entry


def _lists(scopes: Sequence[Scope]) -> Iterator[list[_Entry]]:
    """Yield each list whose entries should differ. Python itself refuses a keyword twice."""
    for scope in scopes:
        for node, _scope in scope.nodes():
            if entries := list(_entries_of(node)):
                yield entries
            elif type(node) in SCOPE_NODES and not isinstance(node, Definition):
                yield from _lists([scope.child(node)])


def _entries_of(node: ast.AST) -> Iterator[_Entry]:
    if isinstance(node, ast.Dict):
        for key in node.keys:
            if isinstance(key, ast.Constant | ast.Name | ast.Attribute | ast.Tuple | ast.UnaryOp):
                yield _Entry("key", key)
    elif isinstance(node, ast.ClassDef):
        for base in node.bases:
            yield _Entry("base", base)
    elif isinstance(node, ast.Match):
        for case in node.cases:
            if not case.guard:
                yield _Entry("case", case.pattern)
    for handler in getattr(node, "handlers", ()):  # of `except` or `except*`
        if handler.type:
            yield _Entry("handler of", handler.type)
