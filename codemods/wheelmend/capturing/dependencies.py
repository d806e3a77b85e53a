"""Works out `depends_on`: the earlier patches whose code a patch edits, or whose names it uses."""

import ast
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain

from wheelmend.analysis.names import attribute_uses, attributes_defined
from wheelmend.analysis.packages import parents_of, top_scope
from wheelmend.analysis.scopes import Binding, BindingKind, Scope
from wheelmend.editing.search import brief_errors
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.planner.series import Series
from wheelmend.planner.soundness import UndefinedNameError, problems_in
from wheelmend.planner.steps import PatchStep
from wheelmend.spec.patch import Patch

_Names = Callable[[Scope], Iterator[str]]


def dependencies_of(
    at_least: Mapping[str, Collection[str]], series: Series
) -> dict[str, list[str]]:
    """Return the `depends_on` of some patches of a series, without ids that the others imply.

    `at_least` names those patches, each with the dependencies that are known already.
    """
    search = _Search(series)
    found = {}
    for name, step in series.steps.items():
        if name in at_least:
            with brief_errors():  # most trials fail, and nobody reads why
                found[name] = search.needed_by(step, at_least[name])
        search.add(step, found.get(name, step.patch.depends_on))
    return found


class _Search:
    """Goes down a series, and tries a patch without the earlier ones to see which it needs."""

    def __init__(self, series: Series) -> None:
        self._start = Series.start(series.vendor, series.release)
        self._earlier: list[PatchStep] = []
        self._implied: dict[str, set[str]] = {}  # each patch's dependencies, direct or not
        # Trials begin alike, so each costs about one patch, however long the series is.
        self._apply = cache(Series.apply)
        self._offered_by = cache(lambda step: _new_names(step, _offered))
        self._is_upstream_word = cache(lambda name: _occurs_in(series.release.files, name))

    def add(self, step: PatchStep, depends_on: Collection[str]) -> None:
        """Count a patch among the earlier ones."""
        self._earlier.append(step)
        self._implied[step.patch.id] = {*depends_on, *self._implied_by(depends_on)}

    def needed_by(self, step: PatchStep, known: Collection[str]) -> list[str]:
        """Return the earlier patches that this one needs directly, in order."""
        needed = {*known, *self._adding_a_name_for(step)}

        def fits_after_first(count: int) -> bool:
            kept = needed | self._implied_by(needed)
            patches = [earlier.patch for earlier in self._earlier]
            rest = [patch for patch in patches[count:] if patch.id in kept]
            return self._fits_after([*patches[:count], *rest], step)

        paths = set(step.result.paths)
        shares_a_file = any(paths.intersection(other.result.paths) for other in self._earlier)
        enough = len(self._earlier) if shares_a_file else 0
        while enough and not fits_after_first(0):
            # The shortest start of the series that will do ends with a patch that is needed.
            enough = bisect_left(range(enough), True, lo=1, key=fits_after_first) - 1
            needed.add(self._earlier[enough].patch.id)
        direct = needed - self._implied_by(needed)
        return [name for name in self._implied if name in direct]

    def _implied_by(self, patch_ids: Iterable[str]) -> set[str]:
        return {implied for name in patch_ids for implied in self._implied.get(name, ())}

    def _adding_a_name_for(self, step: PatchStep) -> Iterator[str]:
        """Yield the earlier patches that add a name which this one starts to use.

        An import names its module. An attribute or a keyword does not, so it counts only if
        upstream has no such word anywhere.
        """
        if self._earlier and (used := _new_names(step, _used)):
            for earlier in self._earlier:
                shared = used & self._offered_by(earlier)
                if any("." in name or not self._is_upstream_word(name) for name in shared):
                    yield earlier.patch.id

    def _fits_after(self, patches: Sequence[Patch], step: PatchStep) -> bool:
        """Return whether a patch does after only these what it did after all the earlier ones."""
        series = self._start
        for patch in patches:
            series, _ = self._apply(series, patch)
        _, trial = self._apply(series, step.patch)
        if set(trial.result.paths) != set(step.result.paths):
            return False
        return all(
            _is_same_change(path, trial, step) and not _lacks_a_name(path, trial)
            for path in step.result.paths
        )


def _is_same_change(path: str, first: PatchStep, second: PatchStep) -> bool:
    """Return whether two steps remove and add the same lines of a file, at the same places.

    A line's place is the nearest line above it that all four versions have exactly once.
    That tells `return 1` in `def a():` from `return 1` in `def b():`.
    """
    sides = first.before, first.after, second.before, second.after
    versions = [files.get(path, b"").splitlines() for files in sides]
    counts = [Counter(lines) for lines in versions]
    landmarks = {line for line in versions[0] if all(count[line] == 1 for count in counts)}
    first_old, first_new, second_old, second_new = (
        Counter(_placed(lines, landmarks)) for lines in versions
    )
    return first_new + second_old == second_new + first_old


def _placed(lines: Iterable[bytes], landmarks: Collection[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Yield each line that is no landmark, with the nearest landmark above it."""
    above = b""
    for line in lines:
        if line in landmarks:
            above = line
        else:
            yield above, line


def _lacks_a_name(path: str, step: PatchStep) -> bool:
    if path not in step.after or not path.endswith(PYTHON_SUFFIXES):
        return False
    allowed = step.patch.about.allow_undefined
    return any(
        isinstance(problem, UndefinedNameError) and problem.name not in allowed
        for problem in problems_in(path, step.before.get(path), step.after[path])
    )


def _new_names(step: PatchStep, names: _Names) -> set[str]:
    """Return the names that a file has after a patch and did not have before."""
    found: set[str] = set()
    for path in step.result.paths:
        if path.endswith(PYTHON_SUFFIXES):
            found |= _names_in(step.after, path, names) - _names_in(step.before, path, names)
    return found


def _names_in(files: Mapping[str, bytes], path: str, names: _Names) -> set[str]:
    try:
        return set(names(top_scope(files[path], path)))
    except (KeyError, SyntaxError):
        return set()


def _offered(top: Scope) -> Iterator[str]:
    """Yield what a module offers to others: dotted names to import, attributes and parameters."""
    yield top.module.name
    yield from (f"{top.module.name}.{name}" for name in top.bindings)
    yield from attributes_defined(top.node)
    yield from (binding.name for binding in _bindings(top, BindingKind.PARAMETER))


def _used(top: Scope) -> Iterator[str]:
    """Yield what a module may take from others, in the forms of `_offered`."""
    for binding in _bindings(top, BindingKind.IMPORT):
        assert isinstance(binding.node, ast.alias)
        name = f"{binding.module}.{binding.imported}" if binding.imported else binding.node.name
        yield from (name, *parents_of(name))
    yield from (use.name for use in attribute_uses(top.node))
    yield from (
        node.arg for node in ast.walk(top.node) if isinstance(node, ast.keyword) and node.arg
    )


def _bindings(top: Scope, kind: BindingKind) -> Iterator[Binding]:
    for scope in top.walk():
        yield from (found for found in chain(*scope.bindings.values()) if found.kind is kind)


def _occurs_in(files: Mapping[str, bytes], name: str) -> bool:
    return any(name.encode() in files[path] for path in files if path.endswith(PYTHON_SUFFIXES))
