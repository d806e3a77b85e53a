"""Works out `depends_on`: the patches that a captured patch builds on, or must follow."""

from collections.abc import Iterable

from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Workspace
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.planner.attempt import would_apply
from wheelmend.planner.soundness import UndefinedNameError, problems_in
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.spec.order import with_dependencies
from wheelmend.workflows.capture.applied import AppliedPatches
from wheelmend.workflows.capture.uses import patches_used_by


def needed_by(patch_id: str, applied: AppliedPatches) -> list[str]:
    """Return the earlier patches that this one needs, without those that the others imply."""
    ids = list(applied.steps)
    earlier = {name: applied.steps[name] for name in ids[: ids.index(patch_id)]}
    needed = patches_used_by(applied.steps[patch_id], earlier, applied.job.wheel)
    reordering = _Reordering(applied, patch_id)
    patches = applied.vendor.patches
    before = [name for name in earlier if reordering.shares_files_with(name)]
    after: list[str] = []
    for name in reversed(list(before)):
        if name in with_dependencies(needed, patches):
            continue
        rest = [other for other in before if other != name]
        if reordering.works(rest, [name, *after]):
            before, after = rest, [name, *after]
        else:
            needed.add(name)
    direct = [other for name in needed for other in applied.vendor.patch(name).depends_on]
    implied = with_dependencies(direct, patches)
    return [name for name in earlier if name in needed - implied]


class _Reordering:
    """Tries a patch in an earlier position. Only the edits of its own files are made."""

    def __init__(self, applied: AppliedPatches, patch_id: str) -> None:
        self._applied = applied
        self._patch = applied.vendor.patch(patch_id)
        self._step = applied.steps[patch_id]
        self._paths = set(self._step.result.paths)
        self._upstream = applied.workspace_on(Overlay(applied.job.wheel))

    def shares_files_with(self, patch_id: str) -> bool:
        return not self._paths.isdisjoint(self._applied.steps[patch_id].result.paths)

    def works(self, before: list[str], after: list[str]) -> bool:
        """Return whether the patch is sound after `before`, and `after` gives the same files."""
        return on_a_deep_stack(lambda: self._works(before, after))

    def _works(self, before: list[str], after: list[str]) -> bool:
        files = self._upstream.fork()
        if not self._apply(before, files):
            return False
        start = files.copy()
        if not self._apply([self._patch.id], files) or self._lacks_a_name(start, files):
            return False
        if not self._apply(after, files):
            return False
        return all(files.get(path) == self._step.after.get(path) for path in self._paths)

    def _apply(self, patch_ids: Iterable[str], files: Workspace) -> bool:
        for name in patch_ids:
            edits = self._applied.vendor.patch(name).edits
            steps = self._applied.steps[name].edits
            chosen = [edits[step.number - 1] for step in steps if self._paths & set(step.paths)]
            if not would_apply(chosen, files):
                return False
        return True

    def _lacks_a_name(self, old: Overlay, new: Overlay) -> bool:
        allowed = self._patch.about.allow_undefined
        for path in self._paths:
            if path in new and path.endswith(PYTHON_SUFFIXES):
                problems = problems_in(path, old.get(path), new[path], allowed)
                if any(isinstance(problem, UndefinedNameError) for problem in problems):
                    return True
        return False
