"""Chooses the edits that stay as they are on the new release, or that only need a new name."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from msgspec import structs

from wheelmend.editing.code_edit import ScopedEdit
from wheelmend.editing.edit import Edit, Effect, alternatives
from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import InputError
from wheelmend.formats.markers import upstream_side
from wheelmend.merging.result import Move
from wheelmend.ops.delete_file import DeleteFile
from wheelmend.planner.steps import EditStep
from wheelmend.workflows.rebase.agreement import Footprint, LineChange, same_code
from wheelmend.workflows.rebase.goal import Goal, is_for_every_match
from wheelmend.workflows.rebase.task import Task, named_file

Names = dict[str, tuple[str, ...]]
"""New values for an edit's `file` and `scope`."""


@dataclass
class Selection:
    """The edits of a patch that go on to the new release.

    Attributes:
        files: The new release with those edits made.
        wanted: The files to reach.
        kept: The files that each of them changes, by its number.
        followed: The names that some of them need for that.
        unfinished: The files that those edits do not bring to the goal.
    """

    files: Workspace
    wanted: Overlay
    kept: dict[int, tuple[str, ...]] = field(default_factory=dict)
    followed: dict[int, Names] = field(default_factory=dict)
    unfinished: list[str] = field(default_factory=list)


def moves_of(task: Task, goal: Goal, number: int) -> list[Move]:
    """Return the moves that may have taken an edit's code along."""
    step = task.on_base.get(number)
    scopes = alternatives(getattr(task.edits[number], "scope", None))
    moves = []
    for move in goal.moves:
        if step is None or move.old_path not in step.paths:
            continue
        if not scopes or any(_overlap(scope, move.old_scope) for scope in scopes):
            moves.append(move)
    return moves


def files_before(task: Task, goal: Goal, number: int) -> list[str]:
    """Return the files of the new release that hold what an edit changed on the base."""
    step = task.on_base.get(number)
    old = [task.new_path(path) for path in step.paths] if step else []
    moves = moves_of(task, goal, number)
    moved = [move.new_path for move in moves]
    renamed = {move.old_path for move in moves if not move.old_scope}
    old = [path for path in old if path in task.start or path not in renamed]
    return list(dict.fromkeys([*old, *moved])) or [named_file(task.patch.about.edit[number - 1])]


@dataclass(eq=False)
class Selector:
    """Tries the edits of one patch on the new release."""

    task: Task
    goal: Goal

    def select(self, *, without: Collection[str] = ()) -> Selection:
        """Return the edits that lead towards the goal, except those that change these files."""
        task = self.task
        as_written = task.attempt(task.edits, task.start)
        doubtful = {*self._unfinished(as_written.workspace), *without}
        doubtful.update(path for step in as_written.steps if step.error for path in step.paths)
        reopened, numbers = self._tied_to(doubtful, as_written.steps)
        selection = Selection(_reverted(as_written.workspace, reopened, task.start), self._wanted)
        for step in as_written.steps:
            if step.number not in numbers and self._did_its_work(step):
                selection.kept[step.number] = step.paths
        with task.reporter.counted_work("Comparing edits with the merge", len(numbers)) as advance:
            for number in sorted(numbers):
                self._try(number, selection, without)
                advance()
        selection.unfinished = self._unfinished(selection.files) if numbers else sorted(doubtful)
        return selection

    def _tied_to(self, paths: set[str], steps: Sequence[EditStep]) -> tuple[set[str], set[int]]:
        """Return these files and the edits of them, and so on for those edits' other files."""
        files_of = {}
        for step in steps:
            files_of[step.number] = {*step.paths, *files_before(self.task, self.goal, step.number)}
        while True:
            numbers = {number for number in files_of if files_of[number] & paths}
            more = paths.union(*(files_of[number] for number in numbers))
            if more == paths:
                return paths, numbers
            paths = more

    def _try(self, number: int, selection: Selection, without: Collection[str]) -> None:
        """Add an edit to the selection if it agrees with the merge, as it is or with new names."""
        for names in ({}, *self._new_names(number)):
            edit = structs.replace(self.task.edits[number], **names)
            attempt = self.task.attempt({number: edit}, selection.files)
            (step,) = attempt.steps
            if not self._did_its_work(step) or not set(step.paths).isdisjoint(without):
                continue
            if not self._agrees(step) or (names and not self._changes_no_base(number, names)):
                continue
            selection.files = attempt.workspace
            selection.kept[number] = step.paths
            if names:
                selection.followed[number] = names
            return

    @cached_property
    def _wanted(self) -> Overlay:
        """The files to reach. Where there is a conflict, they have upstream's code."""
        changes = dict(self.goal.changes)
        for path in self.goal.conflicted:
            changes[path] = upstream_side(changes.get(path) or b"")
        return Overlay(self.task.start.copy(), changes, self.goal.executable)

    def _unfinished(self, files: Workspace) -> list[str]:
        """Return the files that differ from the goal. The layout of merged code may differ."""
        wanted = self._wanted
        paths = {*wanted.changes, *wanted.executable, *files.written_since(self.task.start)}
        unfinished = []
        for path in sorted(paths):
            if path in self.goal.resolved:
                is_same = files.get(path) == wanted.get(path)
            else:
                is_same = same_code(path, files.get(path), wanted.get(path))
            has_mode = path not in wanted or files.is_executable(path) == wanted.is_executable(path)
            if not is_same or not has_mode:
                unfinished.append(path)
        return unfinished

    def _did_its_work(self, step: EditStep) -> bool:
        """Return whether an edit changed something, or had as little to do as on the base."""
        if step.effect is Effect.SATISFIED:
            on_base = self.task.on_base.get(step.number)
            return on_base is None or not on_base.paths
        return step.effect is Effect.CHANGED and step.number not in self.goal.superseded

    def _agrees(self, step: EditStep) -> bool:
        """Return whether an edit made a part of the merge's changes, and nothing else."""
        if all(step.after.get(path) == self._wanted.get(path) for path in step.paths):
            return True
        base_step = self.task.on_base.get(step.number)
        if base_step is None or not base_step.paths:
            return Footprint.of(step, self._wanted).is_wanted
        removed_before = LineChange.of(base_step).removed_tokens
        takes_upstreams_code = not LineChange.of(step).removed_tokens <= removed_before
        if takes_upstreams_code and not is_for_every_match(self.task.edits[step.number]):
            return False
        footprint = Footprint.of(step, self._wanted)
        return footprint.is_wanted or footprint.is_like(
            Footprint.of(base_step, self.task.step.after)
        )

    def _new_names(self, number: int) -> Iterator[Names]:
        """Yield the edit's names with the new ones beside them, for each move that concerns it."""
        edit = self.task.edits[number]
        if not isinstance(edit, ScopedEdit | DeleteFile):
            return
        for move in moves_of(self.task, self.goal, number):
            if names := _names_after(edit, move):
                yield names

    def _changes_no_base(self, number: int, names: Names) -> bool:
        """Return whether the edit, with more names, does the same on each release that it fits."""
        task = self.task
        others = (replace(task, base=base, step=step) for base, step in task.other_bases())
        try:
            return all(_is_same_on_base(one, number, names) for one in chain([task], others))
        except InputError:
            return False  # a release cannot be read, so a successor has to do


def _is_same_on_base(task: Task, number: int, names: Names) -> bool:
    old = task.on_base.get(number)
    if old is None:
        return True
    edit = structs.replace(task.edits[number], **names)
    (step,) = task.attempt({number: edit}, task.base_workspace(old.before)).steps
    is_same = all(step.after.get(path) == old.after.get(path) for path in old.paths)
    return is_same and step.paths == old.paths and not step.error


def _reverted(files: Workspace, paths: Collection[str], start: Workspace) -> Workspace:
    """Return the files with these paths as they were at the start."""
    changes = {path: content for path, content in files.changes.items() if path not in paths}
    bits = {path: bit for path, bit in files.executable.items() if path not in paths}
    return replace(
        files, changes={**start.changes, **changes}, executable={**start.executable, **bits}
    )


def _names_after(edit: Edit, move: Move) -> Names:
    """Return the edit's `file` and `scope` with what a move adds to them."""
    names = {}
    files = alternatives(getattr(edit, "file", None))
    if move.new_path != move.old_path and move.new_path not in files:
        names["file"] = (*files, move.new_path)
    scopes = alternatives(getattr(edit, "scope", None))
    renamed = []
    for scope in scopes:
        if move.old_scope and _is_inside(scope, move.old_scope):
            renamed.append(move.new_scope + scope.removeprefix(move.old_scope))
    if not set(renamed) <= set(scopes):
        names["scope"] = tuple(dict.fromkeys([*scopes, *renamed]))
    return names


def _is_inside(scope: str, outer: str) -> bool:
    return not outer or bool(re.match(rf"{re.escape(outer)}($|[.\[])", scope))


def _overlap(scope: str, other: str) -> bool:
    return "*" in scope or _is_inside(scope, other) or _is_inside(other, scope)
