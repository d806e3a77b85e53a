"""Moves a vendor's patches to a new release, in order, and proves the new specs."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from msgspec import structs

from wheelmend.auditing.regressions import finish_whole
from wheelmend.editing.edit import Effect
from wheelmend.editing.overlay import Overlay, overlaid
from wheelmend.errors import PatchError
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.series import Series
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.planner.verdict import require_no_failure
from wheelmend.rebasing.bases import AnyRelease, Base, Bases, applied, is_prebuilt
from wheelmend.rebasing.draft import EditResult, RebaseConflict, RebasedEdit, ReviewItem, SpecDraft
from wheelmend.rebasing.goal import Goal, find_goal
from wheelmend.rebasing.older import without_older_releases
from wheelmend.rebasing.resolution import Resolution, digest
from wheelmend.rebasing.review import review_items
from wheelmend.rebasing.rewrite import rewrite, with_wider_range
from wheelmend.rebasing.selection import select
from wheelmend.rebasing.task import Task, Tools, named_file
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor

_MANY_FILES = 5  # with fewer, the steps of one patch are too short to report
_UNPROVEN = (
    "No spec was changed. Rebase from a nearer release with --base, and report this as a bug."
)


@dataclass(frozen=True)
class Stop:
    """A patch that has conflicts.

    Attributes:
        patch: Its id.
        files: The new release with the earlier patches, and this one merged or between markers.
        originals: The SHA-256 that each file of this patch had before.
        goal: What else the merge found out, without its files.
        conflicts: What is left to resolve.
        edits: What became of the patch's edits.
    """

    patch: str
    files: Overlay
    originals: dict[str, str | None]
    goal: Goal
    conflicts: tuple[RebaseConflict, ...]
    edits: tuple[RebasedEdit, ...]


@dataclass(eq=False)
class SeriesRebase:
    """Rebases each patch on top of the earlier ones, and collects the new specs in `draft`.

    Attributes:
        bases: Has the new release, and the vendor as it was before the rebase.
        resolution: What the user made of the last conflicts, if the rebase goes on from there.
    """

    bases: Bases
    draft: SpecDraft
    resolution: Resolution | None
    tools: Tools
    _state: Series = field(init=False)  # the new release, with the patches so far

    def run(self, *, drop_older: bool) -> Stop | Plan:
        """Rebase the patches that are not done yet.

        Returns:
            The first patch with a conflict, or else the proven plan for the new release.
        """
        old, new = self.bases.vendor, self.bases.new
        self._state = Series.start(self.draft.applied_to(old), new)
        patches = list(filter(self._is_for_this_side, self._state.vendor.patches))
        bases = {patch: self.bases.find(old.patch(patch.id)) for patch in patches}
        return on_a_deep_stack(lambda: self._rebase_all(bases) or self._prove(drop_older))

    def _is_for_this_side(self, patch: Patch) -> bool:
        """Return whether a patch has edits of these files, or no other side will report on it."""
        new = self.bases.new
        return is_prebuilt(new) or any(edit.before_build == new.is_project for edit in patch.edits)

    def _rebase_all(self, bases: Mapping[Patch, Base | str]) -> Stop | None:
        done = self.draft.done_before_build if self.bases.new.is_project else self.draft.done
        for patch, base in bases.items():
            if patch.id in done:
                self._state, _ = self._state.apply(patch)
                continue
            if isinstance(base, str):
                self.draft.left_alone[patch.id] = base
                self._note_if_it_fits(patch)
                self._state, _ = self._state.apply(patch)
            elif stop := self._rebase(patch, base):
                return stop
            done.append(patch.id)
        return None

    def _rebase(self, patch: Patch, base: Base) -> Stop | None:
        reporter, version = self.bases.reporter, self.bases.new.version
        reporter.note(f"Rebasing {patch.id} from {base.release.version}")
        self.draft.bases[patch.id] = str(base.release.version)
        task = self._task(patch, base)
        if self._state.fixed_upstream(patch):
            files = {f"{patch.id}.toml": with_wider_range(patch, self.bases.limits(patch, base))}
            self._keep(files, self._state.with_vendor(self._state.vendor.with_files(files)))
            self.draft.edits += _all_edits(task, EditResult.ABSORBED)
            return None
        was_rebased = self._state.edits_of(patch).keys() != task.on_base.keys()
        if was_rebased and self._carry_as_written(task):
            return None

        resolution = self.resolution if self.resolution and self.resolution.is_for(task) else None
        is_large = len(task.step.result.paths) >= _MANY_FILES
        if is_large and not resolution:
            reporter.note(f"Merging {len(task.step.result.paths)} files")
        goal = resolution.goal_for(task) if resolution else find_goal(task)
        if is_large:
            reporter.note(f"Trying {len(task.edits)} edits on {version}")
        if goal.conflicts:
            # Its author says that it is for this release, and its check will have to prove that.
            has_check = self._state.vendor.check_file(patch.id)
            if has_check and not goal.findings and self._carry_as_written(task):
                reason = "the patch is for this release and applies, but upstream changed its code"
                self.draft.review += [
                    ReviewItem(patch.id, path, reason) for path in sorted(goal.conflicted)
                ]
                return None
            return _stop(task, goal)
        rewritten = rewrite(task, goal, self.bases.limits(patch, base))
        self._keep(rewritten.files, rewritten.series)
        self.draft.edits += rewritten.selection.rows()
        self.draft.review += review_items(rewritten.selection)
        return None

    def _carry_as_written(self, task: Task) -> bool:
        """Apply a patch if it covers the new release and fits, and return whether it did."""
        state, step = self._state.apply(task.patch)
        if step.result.outcome is not Outcome.APPLIED:
            return False
        self._state = state
        self.draft.edits += _all_edits(task, EditResult.CARRIED)
        return True

    def _task(self, patch: Patch, base: Base) -> Task:
        # The bases were planned before the rebase. The edits before the build may have changed.
        vendor = self._state.vendor

        def others() -> Iterator[Series]:
            for other in self.bases.others(patch, base):
                yield other.before[patch.id].with_vendor(vendor)

        before = base.before[patch.id].with_vendor(vendor)
        patched = base.after[patch.id]
        if patched.steps[patch.id].patch.file.data != patch.file.data:
            patched, _ = before.apply(patch)
        return Task(patch, before, patched, self._state, others, self.tools)

    def _keep(self, files: Mapping[str, bytes], state: Series) -> None:
        """Put these files of the vendor folder into the draft, and go on from this state."""
        old = self.bases.vendor.files
        self.draft.files.update({name: new for name, new in files.items() if new != old.get(name)})
        self.draft.executables |= state.vendor.executables.intersection(files)
        self._state = state

    def _note_if_it_fits(self, patch: Patch) -> None:
        """List a patch for review if it is not for the new release, and yet applies to it."""
        state, new = self._state, self.bases.new
        is_for_it = patch.covers(new.version) and patch.edits_for(new.version)
        if is_for_it or not patch.covers_local(new.version) or state.fixed_upstream(patch):
            return
        numbered = enumerate(patch.edits, 1)
        edits = {number: edit for number, edit in numbered if edit.before_build == new.is_project}
        steps = state.try_edits(patch, edits)
        paths = [path for step in steps for path in step.paths]
        if paths and not any(step.error or step.effect is Effect.PRESENT for step in steps):
            reason = f"it is not for {new.version}, but fits it: see whether the defect is there"
            self.draft.review.append(ReviewItem(patch.id, min(paths), reason))
            self.draft.still_fitting.append(patch.id)

    def _prove(self, drop_older: bool) -> Plan:
        """Raise unless the new specs give the merged files, and the same as before on each base."""
        old, new, draft = self.bases.vendor, self.bases.new, self.draft
        self.bases.reporter.note("Proving the new specs")
        vendor = draft.applied_to(old)
        _prove_bases(vendor, self.bases.used)
        if drop_older and not new.is_project:
            steps = self._state.steps
            left_behind = [name for name in steps if steps[name].result.left_behind]
            spared = {*draft.still_fitting, *left_behind}
            changes = without_older_releases(vendor, new, spared=spared)
            for name, content in changes.items():
                draft.files.pop(name, None)  # the order of the removals matters
                draft.files[name] = content
            vendor = draft.applied_to(old)
            later = [base for base in self.bases.used if base.release.version > new.version]
            _prove_bases(vendor, later)
        replayed = applied(vendor, new)
        plan = finish_whole(replayed)
        require_no_failure(plan, vendor, new.version)
        _require_same(replayed, self._state, f"do not give the merged file on {new.version}")
        return plan


def _all_edits(task: Task, result: EditResult) -> Iterator[RebasedEdit]:
    for number in task.start.edits_of(task.patch) or task.edits:
        for path in task.paths_of(number) or [named_file(task.patch.about.edit[number - 1])]:
            yield RebasedEdit(task.patch.id, path, result)


def _stop(task: Task, goal: Goal) -> Stop:
    name, start = task.patch.id, task.start.files
    return Stop(
        name,
        overlaid(start, goal.changes, goal.executable),
        {path: digest(start.get(path)) for path in sorted({*goal.changes, *goal.conflicted})},
        replace(goal, changes={}),
        tuple(RebaseConflict(name, at.path, at.line, at.reason) for at in goal.conflicts),
        tuple(select(task, goal).rows()),
    )


def _prove_bases(vendor: Vendor, bases: Iterable[Base]) -> None:
    for base in bases:
        release = base.release
        # The same edits of the same files need no second plan.
        if _edits_on(release, base.patched.vendor) != _edits_on(release, vendor):
            fault = f"would change the result on {release.version}"
            _require_same(applied(vendor, release), base.patched, fault)


def _require_same(replayed: Series, expected: Series, fault: str) -> None:
    for path in sorted({*replayed.files.changes, *expected.files.changes}):
        if replayed.files.get(path) != expected.files.get(path):
            raise PatchError(f"the new specs {fault}", path=path, hint=_UNPROVEN)


def _edits_on(release: AnyRelease, vendor: Vendor) -> list[object]:
    """Return the patches and the edits that a release gets, without their ranges."""
    found: list[object] = []
    for patch in vendor.patches:
        if patch.covers(release.version):
            edits = patch.edits_for(release.version).values()
            found += [patch.id, *(structs.replace(edit, versions="") for edit in edits)]
    return found
