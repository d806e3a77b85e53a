"""Works out the files that a patch should give on the new release.

The three-way merge decides, except where an edit itself says more than its changed lines do.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from msgspec import structs
from packaging.version import Version

from wheelmend.editing.edit import Edit
from wheelmend.editing.overlay import Overlay
from wheelmend.formats.markers import Labels
from wheelmend.merging.release import merge_patch
from wheelmend.merging.result import Conflict, MergedPatch, Move
from wheelmend.ops.backport import Backport
from wheelmend.ops.delete_file import DeleteFile
from wheelmend.ops.transform import Transform
from wheelmend.workflows.rebase.broken_uses import broken_uses
from wheelmend.workflows.rebase.git_merge import line_merge
from wheelmend.workflows.rebase.metadata import metadata_attempt, refused_metadata, settled_metadata
from wheelmend.workflows.rebase.task import Task
from wheelmend.workflows.rebase.unsound import unsound_places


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
    """

    changes: Mapping[str, bytes | None]
    executable: Mapping[str, bool] = field(default_factory=dict)
    conflicts: tuple[Conflict, ...] = ()
    moves: tuple[Move, ...] = ()
    superseded: frozenset[int] = frozenset()
    new_places: tuple[str, ...] = ()
    resolved: frozenset[str] = frozenset()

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
    by_name = metadata_attempt(task)
    settled = {**settled_metadata(task, by_name), **_settled_deletions(task)}
    changes = {}
    for path in task.step.result.paths:
        content = task.step.after.get(path)
        if content != before.get(path) and task.new_path(path) not in settled:
            changes[path] = content
    merged = _merge(task, before, changes)
    goal = Goal(
        changes={**merged.changes, **settled},
        conflicts=merged.conflicts,
        moves=merged.moves,
        superseded=superseded,
    )
    goal = _with_new_places(task, replace(goal, executable=_execute_bits(task, goal)))
    clean = goal.clean_changes
    unsound = (*unsound_places(task, clean), *refused_metadata(task, by_name, clean))
    goal = replace(goal, conflicts=(*goal.conflicts, *unsound))
    broken = tuple(broken_uses(task, goal.changes, skipped=goal.conflicted))
    users = {one.path: task.start[one.path] for one in broken if one.path not in goal.changes}
    return replace(goal, changes={**goal.changes, **users}, conflicts=(*goal.conflicts, *broken))


def places_left_out(task: Task, goal: Goal) -> tuple[str, ...]:
    """Return the files that the user resolved, in which an edit for every match finds more."""
    if not goal.resolved:
        return ()
    return tuple(path for path in _with_new_places(task, goal).new_places if path in goal.resolved)


def is_for_every_match(edit: Edit) -> bool:
    """Return whether an edit asks for all the places that it finds, however many they are."""
    if isinstance(edit, DeleteFile):
        return edit.sha256 is None
    return isinstance(edit, Transform) or getattr(edit, "count", 1) == "all"


def _merge(task: Task, before: Overlay, changes: Mapping[str, bytes | None]) -> MergedPatch:
    """Merge changes to the base's files into the new release, whose `.dist-info` has a new name."""
    renamed: dict[str, bytes | None] = {}
    for path in changes:
        if task.new_path(path) != path:
            renamed.update({path: None, task.new_path(path): before.get(path)})
    return merge_patch(
        Overlay(before, renamed),
        {task.new_path(path): content for path, content in changes.items()},
        task.start.copy(),
        line_merge=line_merge,
        labels=Labels(task.patch.id, str(task.base.version), str(task.new.version)),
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
            and task.base.version < Version(edit.from_version) <= task.new.version
            and edit.from_file is None
        )
        if is_included and edited.isdisjoint(step.paths):
            backported.update({path: step.after.get(path) for path in step.paths})
            numbers.add(step.number)
        else:
            edited.update(step.paths)
    return Overlay(task.step.before, backported), frozenset(numbers)


def _settled_deletions(task: Task) -> dict[str, None]:
    """Return the files that the patch deletes whatever their content is."""
    paths: list[str] = []
    for number, step in task.on_base.items():
        edit = task.patch.edits[number - 1]
        if isinstance(edit, DeleteFile) and edit.sha256 is None:
            paths += [task.new_path(path) for path in step.paths if path not in task.step.after]
    return {path: None for path in paths if path in task.start}


def _execute_bits(task: Task, goal: Goal) -> dict[str, bool]:
    """Return the execute bits that the patch changed on the base, by their new path."""
    moved = {move.old_path: move.new_path for move in goal.moves if not move.old_scope}
    files = Overlay(task.start, goal.changes)
    bits = {}
    for old_path in task.step.result.paths:
        is_executable = task.step.after.is_executable(old_path)
        path = moved.get(old_path, task.new_path(old_path))
        if path in files and is_executable != task.step.before.is_executable(old_path):
            bits[path] = is_executable
    return bits


def _with_new_places(task: Task, goal: Goal) -> Goal:
    """Add what the edits do at places that the base did not have, where their author asks for it.

    That holds for an edit of every match, and for one that only makes sure of something.
    """
    merged = replace(task.start.fork(), changes={**task.start.changes, **goal.clean_changes})
    files = merged
    for number, step in task.on_base.items():
        edit = task.patch.edits[number - 1]
        if step.paths and not is_for_every_match(edit):
            continue
        if isinstance(edit, Transform):
            edit = structs.replace(edit, count="all")
        attempt = task.attempt({number: edit}, files)
        if not attempt.errors and attempt.steps[0].paths and _knows_its_work(task, number, edit):
            files = attempt.workspace
    paths = [path for path in files.written_since(merged) if path not in goal.conflicted]
    further = {path: files.get(path) for path in paths}
    return replace(goal, changes={**goal.changes, **further}, new_places=tuple(paths))


def _knows_its_work(task: Task, number: int, edit: Edit) -> bool:
    """Return whether an edit leaves the patched base alone, so that it may run on merged files."""
    again = task.attempt({number: edit}, task.base_workspace(task.step.after))
    return not again.steps[0].paths
