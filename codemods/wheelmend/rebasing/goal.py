"""Works out the files that a patch should give on the new release.

The three-way merge decides, except where an edit itself says more than its changed lines do.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from msgspec import structs
from packaging.version import Version

from wheelmend.editing.code_edit import ScopedEdit
from wheelmend.editing.edit import Edit, UnprovenError
from wheelmend.editing.metadata import MetadataEdit
from wheelmend.editing.overlay import Overlay, overlaid
from wheelmend.formats.markers import Labels
from wheelmend.merging.judging import Fault, Finding, Judge
from wheelmend.merging.release import merge_patch
from wheelmend.merging.result import Conflict, MergedPatch, Move, renamed_files
from wheelmend.ops.backport import Backport
from wheelmend.ops.delete_file import DeleteFile
from wheelmend.ops.replace_text import ReplaceText
from wheelmend.ops.transform import Transform
from wheelmend.planner.series import Series
from wheelmend.planner.steps import EditStep
from wheelmend.rebasing.task import Task


@dataclass(frozen=True)
class Goal:
    """What a patch should make of the new release.

    Attributes:
        changes: The new content of each file, or None to delete it. A conflict has markers.
        executable: The execute bits to set or clear.
        conflicts: What a person has to decide.
        moves: What upstream moved or renamed.
        superseded: The numbers of the backports whose code the new release has, or has had.
        new_places: The files in which an edit for every match finds more than on the base.
        resolved: The files that the user edited. They must come out byte for byte.
        findings: Those of the conflicts that `findings_in` gave.
        doubts: What else it gave. That is for the review.
    """

    changes: Mapping[str, bytes | None]
    executable: Mapping[str, bool] = field(default_factory=dict)
    conflicts: tuple[Conflict, ...] = ()
    moves: tuple[Move, ...] = ()
    superseded: frozenset[int] = frozenset()
    new_places: tuple[str, ...] = ()
    resolved: frozenset[str] = frozenset()
    findings: tuple[Conflict, ...] = ()
    doubts: tuple[Finding, ...] = ()

    @property
    def conflicted(self) -> set[str]:
        """The files that have a conflict."""
        return {conflict.path for conflict in self.conflicts}

    @property
    def clean_changes(self) -> dict[str, bytes | None]:
        """The changes to the files that have no conflict."""
        return {path: new for path, new in self.changes.items() if path not in self.conflicted}


def find_goal(task: Task) -> Goal:
    """Merge a patch into the new release."""
    before, superseded = _past_superseded_backports(task)
    by_name = _metadata_steps(task)
    settled = {**_settled_metadata(task, by_name), **_settled_deletions(task)}
    changes = {}
    for path in task.step.result.paths:
        content = task.step.after.get(path)
        has_new_mode = task.step.after.is_executable(path) != before.is_executable(path)
        if (content != before.get(path) or has_new_mode) and task.new_path(path) not in settled:
            changes[path] = content
    merged = _merge(task, before, changes)
    goal = Goal({**merged.changes, **settled}, {}, merged.conflicts, merged.moves, superseded)
    further = edits_at_new_places(task, goal)
    goal = replace(
        goal,
        changes={**goal.changes, **further},
        executable=_execute_bits(task, goal),
        new_places=tuple(further),
    )
    certain, doubts = findings_in(task, goal)
    findings = tuple(Conflict(found.path, found.line, found.reason) for found in certain)
    faults = [*_refused_metadata(task, by_name, goal.clean_changes), *findings]
    # A fault may lie in a file that the patch leaves alone. The user has to edit that one too.
    users = {fault.path: task.start.files.get(fault.path) for fault in faults}
    return replace(
        goal,
        changes={**users, **goal.changes},
        conflicts=(*goal.conflicts, *faults),
        findings=findings,
        doubts=doubts,
    )


def findings_in(task: Task, goal: Goal) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """Return what works on each side and not in the goal's files, and what is only in doubt."""
    python = ".".join(map(str, task.start.python))
    step, about = task.step, task.patch.about
    judge = Judge(
        step.before,
        {path: step.after.get(path) for path in step.result.paths},
        task.start.files,
        goal.changes,
        goal.moves,
        task.start.release.version,
        type_check=lambda code: task.tools.type_check(code, python),
        allowed={*about.allow_undefined, *about.allow_redefined},
    )
    found = judge.findings()
    doubts = tuple(finding for finding in found if finding.fault is Fault.DOUBT)
    return tuple(finding for finding in found if finding not in doubts), doubts


def edits_at_new_places(task: Task, goal: Goal) -> dict[str, bytes | None]:
    """Return the goal's files in which the edits find places that the base did not have.

    Only two kinds of edit ask for those: one of every match, and one that makes sure of something.
    """

    def starting_from(files: Overlay) -> Series:
        return Series.start(task.start.vendor, replace(task.start.release, files=files))

    merged = starting_from(overlaid(task.start.files, goal.clean_changes))
    further = {}
    for number, on_base in task.on_base.items():
        edit = task.patch.edits[number - 1]
        if on_base.paths and not _is_for_every_match(edit):
            continue
        if isinstance(edit, Transform):
            edit = structs.replace(edit, count="all")
        (step,) = merged.try_edits(task.patch, {number: edit})
        if step.error or not step.paths:
            continue
        (again,) = task.patched.try_edits(task.patch, {number: edit})
        if not again.paths:  # it knows its own work, so it did not do that twice
            further.update({path: step.after.get(path) for path in step.paths})
            merged = starting_from(step.after)
    return {path: new for path, new in further.items() if path not in goal.conflicted}


def _is_for_every_match(edit: Edit) -> bool:
    """Return whether an edit asks for all the places that it finds, however many they are."""
    if isinstance(edit, DeleteFile):
        return edit.sha256 is None
    has_no_limit = isinstance(edit, ScopedEdit | ReplaceText) and edit.count == "all"
    return has_no_limit or isinstance(edit, Transform)


def _merge(task: Task, before: Overlay, changes: Mapping[str, bytes | None]) -> MergedPatch:
    """Merge changes to the base's files into the new release, whose `.dist-info` has a new name."""
    renamed: dict[str, bytes | None] = {}
    for path in changes:
        if task.new_path(path) != path:
            renamed.update({path: None, task.new_path(path): before.get(path)})
    return merge_patch(
        overlaid(before, renamed),
        {task.new_path(path): content for path, content in changes.items()},
        task.start.files,
        line_merge=task.tools.line_merge,
        labels=Labels(
            task.patch.id, str(task.base.release.version), str(task.start.release.version)
        ),
    )


def _past_superseded_backports(task: Task) -> tuple[Overlay, frozenset[int]]:
    """Return the base with the backports that the new release includes, and their numbers.

    Upstream may have changed that code again since. That is no conflict with the backport.
    """
    backported: dict[str, bytes | None] = {}
    numbers = set()
    edited: set[str] = set()
    for step in task.step.edits:
        edit = task.patch.edits[step.number - 1]
        is_included = (
            isinstance(edit, Backport)
            and task.base.release.version < Version(edit.from_version) <= task.start.release.version
            and edit.from_file is None
        )
        if is_included and edited.isdisjoint(step.paths):
            backported.update({path: step.after.get(path) for path in step.paths})
            numbers.add(step.number)
        else:
            edited.update(step.paths)
    return overlaid(task.step.before, backported), frozenset(numbers)


def _settled_deletions(task: Task) -> dict[str, None]:
    """Return the files that the patch deletes whatever their content is."""
    paths: list[str] = []
    for number, step in task.on_base.items():
        edit = task.patch.edits[number - 1]
        if isinstance(edit, DeleteFile) and edit.sha256 is None:
            paths += [task.new_path(path) for path in step.paths if path not in task.step.after]
    return {path: None for path in paths if path in task.start.files}


def _execute_bits(task: Task, goal: Goal) -> dict[str, bool]:
    """Return the execute bits that the patch changed on the base, by their new path."""
    moved = renamed_files(goal.moves)
    files = overlaid(task.start.files, goal.changes)
    bits = {}
    for old_path in task.step.result.paths:
        is_executable = task.step.after.is_executable(old_path)
        path = moved.get(old_path, task.new_path(old_path))
        if path in files and is_executable != task.step.before.is_executable(old_path):
            bits[path] = is_executable
    return bits


def _metadata_steps(task: Task) -> Sequence[EditStep]:
    """Try the edits of requirements and entry points, which find their place by name."""
    edits = task.base.edits_of(task.patch).items()
    by_name = {number: edit for number, edit in edits if isinstance(edit, MetadataEdit)}
    return task.start.try_edits(task.patch, by_name)


def _refused_metadata(
    task: Task, steps: Sequence[EditStep], merged: Mapping[str, bytes | None]
) -> Iterator[Conflict]:
    """Yield the metadata lines that merge as text, though their edit does not fit.

    One case is a requirement that both sides added, with different versions.
    """
    for step in steps:
        on_base = task.on_base[step.number]
        if step.error is None or _fits(step, on_base):
            continue
        for old_path in on_base.paths:
            path = task.new_path(old_path)
            added = set(on_base.after.get(old_path, b"").splitlines())
            added -= set(on_base.before.get(old_path, b"").splitlines())
            lines = (merged.get(path) or b"").splitlines()
            numbers = [number for number, line in enumerate(lines, 1) if line in added]
            if numbers:
                yield Conflict(path, numbers[0], step.error.what)


def _settled_metadata(task: Task, steps: Sequence[EditStep]) -> dict[str, bytes | None]:
    """Return the metadata files whose edits all fit by name, whatever the lines beside them."""
    fitting = {step.number for step in steps if _fits(step, task.on_base[step.number])}
    paths = set(task.step.result.paths)
    for number, step in task.on_base.items():
        if number not in fitting:
            paths -= set(step.paths)
    return {path: steps[-1].after.get(path) for path in map(task.new_path, paths)}


def _fits(step: EditStep, on_base: EditStep) -> bool:
    """Return whether a metadata edit applies, and overwrites no value that upstream changed."""
    if step.error:
        return isinstance(step.error, UnprovenError)  # what it removes or replaces is gone
    removed, added = _changed_fields(step)
    return not added or removed <= _changed_fields(on_base)[0]


def _changed_fields(step: EditStep) -> tuple[set[bytes], set[bytes]]:
    """Return the lines that a metadata edit removed and added, without their optional spelling."""

    def fields(files: Overlay) -> set[bytes]:
        content = b"\n".join(files.get(path, b"") for path in step.paths)
        return set(re.sub(rb"""[ \t\r()'"]""", b"", content.lower()).split())

    return fields(step.before) - fields(step.after), fields(step.after) - fields(step.before)
