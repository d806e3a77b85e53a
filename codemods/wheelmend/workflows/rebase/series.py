"""Moves a vendor's patches to one side of the new release, in order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Workspace
from wheelmend.planner.attempt import Attempt, would_apply
from wheelmend.planner.result import Outcome
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.planner.steps import PatchStep
from wheelmend.progress import SILENT, Reporter
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.rebase.bases import Base, Bases
from wheelmend.workflows.rebase.draft import SpecDraft
from wheelmend.workflows.rebase.goal import Goal, find_goal
from wheelmend.workflows.rebase.outcomes import Outcomes
from wheelmend.workflows.rebase.release import Release
from wheelmend.workflows.rebase.result import EditResult, RebaseConflict, RebasedEdit, ReviewItem
from wheelmend.workflows.rebase.review import review_items
from wheelmend.workflows.rebase.rewrite import reloaded, rewrite, widened
from wheelmend.workflows.rebase.selection import Selector
from wheelmend.workflows.rebase.task import Task, named_file

_MANY_FILES = 5  # with fewer, the steps of one patch are too short to report

Resolver = Callable[[Task, Goal], Goal]
"""Returns a patch's goal with what the user has resolved of it."""


@dataclass(frozen=True)
class Stop:
    """A patch that has conflicts.

    Attributes:
        patch: Its id.
        start: The new release with the earlier patches applied.
        files: The same with all of this patch that could be merged, and markers for the rest.
        merged: The files that differ between the two.
        conflicts: What is left to resolve.
        edits: What became of the patch's edits.
    """

    patch: str
    start: Overlay
    files: Overlay
    merged: tuple[str, ...]
    conflicts: tuple[RebaseConflict, ...]
    edits: tuple[RebasedEdit, ...]


@dataclass(eq=False)
class SeriesRebase:
    """Rebases each patch on top of the earlier ones, and collects the new specs in `draft`.

    Attributes:
        vendor: The patches, as they were before the rebase.
        new: The new release.
        files: The new release with the patches so far applied.
    """

    vendor: Vendor
    new: Release
    bases: Bases
    draft: SpecDraft
    resolve: Resolver
    reporter: Reporter
    files: Workspace = field(init=False)

    def run(self) -> Stop | None:
        """Rebase the patches that are not done yet, and stop at the first with a conflict."""
        side = self.new.before_build
        done = self.draft.done_before_build if side else self.draft.done
        drafted = self.draft.applied_to(self.vendor)
        patches = list(filter(self._is_for_this_side, drafted.patches))
        bases = {patch.id: self.bases.find(self.vendor.patch(patch.id)) for patch in patches}
        self.files = self.new.workspace(drafted)
        for patch in patches:
            if patch.covers(self.new.version) or patch.id not in done:
                self.files.edits += tuple(self.new.edits_of(patch).values())

        def work() -> Stop | None:
            for patch in patches:
                base = bases[patch.id]
                if patch.id in done:
                    self._apply_as_written(patch)
                    continue
                if isinstance(base, str):
                    self.draft.left_alone[patch.id] = base
                    self._note_if_it_fits(patch)
                    self._apply_as_written(patch)
                elif stop := self._rebase(patch, base):
                    return stop
                done.append(patch.id)
            return None

        return on_a_deep_stack(work)

    def _is_for_this_side(self, patch: Patch) -> bool:
        """Return whether a patch has edits of these files, or no other side will report on it."""
        side = self.new.before_build
        return self.new.is_prebuilt or any(edit.before_build == side for edit in patch.edits)

    def _rebase(self, patch: Patch, base: Base) -> Stop | None:
        self.reporter.note(f"Rebasing {patch.id} from {base.release.version}")
        self.draft.bases[patch.id] = str(base.release.version)
        step = self._step_on(base, patch)
        others = partial(self._other_bases, patch, base)
        task = Task(patch, base.release, step, self.new, self.files, self.reporter, others)
        if self._is_fixed_upstream(patch):
            editor = widened(patch, self.bases.limits(patch, base))
            self._keep(reloaded(patch, editor, self.files.payloads))
            self._report_all(task, EditResult.ABSORBED)
            return None
        if self._is_rebased(task) and self._apply_as_written(patch):
            self._report_all(task, EditResult.CARRIED)
            return None

        is_large = len(step.result.paths) >= _MANY_FILES
        note = self.reporter.note if is_large else SILENT.note
        note(f"Merging {len(step.result.paths)} files")
        goal = self.resolve(task, find_goal(task))
        note(f"Trying {len(task.edits)} edits on {self.new.version}")
        if goal.conflicts:
            return _stop(task, goal)
        rewritten = rewrite(task, goal, self.bases.limits(patch, base))
        self._keep(rewritten.patch)
        self.draft.files.update(rewritten.payloads)
        self.draft.executables |= rewritten.executables
        self.draft.edits += rewritten.outcomes.rows()
        self.draft.review += review_items(rewritten.outcomes)
        self.files = rewritten.files
        return None

    def _step_on(self, base: Base, patch: Patch) -> PatchStep:
        """Return what a patch, as it is written now, does on a base."""
        if patch.file.data == self.vendor.patch(patch.id).file.data:
            return base.trace.steps[patch.id]
        # The base was planned before the rebase, and the edits before the build have changed since.
        return base.release.trace(self.draft.applied_to(self.vendor)).steps[patch.id]

    def _other_bases(self, patch: Patch, base: Base) -> Iterator[tuple[Release, PatchStep]]:
        for other in self.bases.others(patch, base):
            yield other.release, self._step_on(other, patch)

    def _note_if_it_fits(self, patch: Patch) -> None:
        """List a patch for review if it is not for the new release, and yet applies to it."""
        version = self.new.version
        is_for_it = patch.covers(version) and patch.edits_for(version)
        if is_for_it or not patch.covers_local(version) or self._is_fixed_upstream(patch):
            return
        files = self.files.fork()
        edits = [edit for edit in patch.edits if edit.before_build == self.new.before_build]
        if would_apply(edits, files):
            reason = f"it is not for {version}, but fits it: widen `versions`, or delete the patch"
            path = min(files.written_since(self.files))
            self.draft.review.append(ReviewItem(patch.id, path, reason))
            self.draft.still_fitting.append(patch.id)

    def _is_rebased(self, task: Task) -> bool:
        """Return whether the patch covers the new release, with other edits than the base."""
        has_own_edits = self.new.edits_of(task.patch).keys() != task.on_base.keys()
        return has_own_edits and task.patch.covers(self.new.version)

    def _is_fixed_upstream(self, patch: Patch) -> bool:
        if self.new.built_with:
            for result in self.new.built_with.patches:
                if result.id == patch.id and result.outcome is not Outcome.OUT_OF_RANGE:
                    return result.outcome is Outcome.FIXED_UPSTREAM
        return any(condition.holds(self.files.untouched()) for condition in patch.fixed_when)

    def _apply_as_written(self, patch: Patch) -> bool:
        """Apply a patch if it is in range and fits, and return whether it did."""
        if not patch.covers(self.new.version) or self._is_fixed_upstream(patch):
            return False
        attempt = Attempt(patch, self.files.fork())
        attempt.run(self.new.edits_of(patch))
        if attempt.outcome is not Outcome.APPLIED:
            return False
        self.files = attempt.workspace
        return True

    def _keep(self, patch: Patch) -> None:
        name = f"{patch.id}.toml"
        if patch.file.data != self.vendor.files[name]:
            self.draft.files[name] = patch.file.data

    def _report_all(self, task: Task, result: EditResult) -> None:
        """Record one result for all of a patch's edits."""
        for number in self.new.edits_of(task.patch) or task.edits:
            step = task.on_base.get(number)
            paths = list(map(task.new_path, step.paths)) if step else []
            for path in paths or [named_file(task.patch.about.edit[number - 1])]:
                self.draft.edits.append(RebasedEdit(task.patch.id, path, result))


def _stop(task: Task, goal: Goal) -> Stop:
    patch_id = task.patch.id
    start = _as_bytes(task.start)
    changes = {**start.changes, **goal.changes}
    files = replace(start, changes=changes, executable={**start.executable, **goal.executable})
    conflicts = [RebaseConflict(patch_id, one.path, one.line, one.reason) for one in goal.conflicts]
    outcomes = Outcomes(task, goal, Selector(task, goal).select())
    merged = tuple(sorted({*goal.changes, *goal.conflicted}))
    return Stop(patch_id, start, files, merged, tuple(conflicts), tuple(outcomes.rows()))


def _as_bytes(files: Overlay) -> Overlay:
    """Return the files without syntax trees, which only a deep stack can write out."""
    changes = {path: files.get(path) for path in files.changes}
    return Overlay(files.upstream, changes, dict(files.executable))
