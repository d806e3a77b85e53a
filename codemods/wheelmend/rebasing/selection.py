"""Chooses the edits that stay on the new release, and names what became of each edit.

The edits are replayed, and the result is compared with the merge. An edit stays unless the merge
lacks a statement that it wrote, or still has one that it removed. A large edit that is nearly right
stays too, and a small one revises it.
"""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from msgspec import structs

from wheelmend.editing.code_edit import ScopedEdit
from wheelmend.editing.edit import Edit, Effect
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError
from wheelmend.formats.markers import sides, upstream_side
from wheelmend.merging.result import Move, renamed_files
from wheelmend.ops.delete_file import DeleteFile
from wheelmend.ops.put_file import PutFile
from wheelmend.planner.steps import EditStep
from wheelmend.rebasing.delta import Delta
from wheelmend.rebasing.draft import EditResult, RebasedEdit
from wheelmend.rebasing.goal import Goal
from wheelmend.rebasing.task import Task, named_file

Names = dict[str, tuple[str, ...] | None]
"""New values for an edit's `file`, `scope` and anchors. None removes a key."""

_WORTH_REVISING = 10  # an edit stays if it wrote this many wanted pieces for each unwanted one


def select(
    task: Task,
    goal: Goal,
    *,
    without: Collection[str] = (),
    anchors: Mapping[int, Sequence[Names]] | None = None,
) -> "Selection":
    """Return the edits that agree with the goal, except those that change these files.

    An edit is tried as it is written, then with the new names from each move of its code, and then
    with the `anchors` that are given for its number. It is not tried if its files are to stay as
    upstream has them.
    """
    options: dict[int, list[Names]] = {}
    for number, edit in task.edits.items():
        moves = _moves_of(task, goal, number)
        paths = {*task.paths_of(number), *(move.new_path for move in moves)}
        if not paths or goal.new_places or paths & {*goal.changes, *goal.executable}:
            renamings = filter(None, (_names_after(edit, move) for move in moves))
            options[number] = [{}, *renamings, *(anchors or {}).get(number, ())]
    while True:
        selection = Selection(task, goal, {n: left[0] for n, left in options.items() if left})
        # A wrong edit can make a right one fail, so the wrong ones go first.
        misfits = (
            selection.astray(without)
            or [n for n in options if n not in selection.kept and len(options[n]) > 1]
            or selection.wrong_on_a_base()
        )
        if not misfits:
            return selection
        for number in misfits:
            del options[number][0]


@dataclass(frozen=True, eq=False)
class Selection:
    """A replay of some of a patch's edits on the new release.

    Attributes:
        tried: The number of each of those edits, and the new names that it is given.
    """

    task: Task
    goal: Goal
    tried: Mapping[int, Names]

    @cached_property
    def _steps(self) -> Sequence[EditStep]:
        edits = {n: structs.replace(self.task.edits[n], **names) for n, names in self.tried.items()}
        return self.task.start.try_edits(self.task.patch, edits)

    @cached_property
    def kept(self) -> dict[int, tuple[str, ...]]:
        """The files that each edit changes, if it did its work."""
        return {step.number: step.paths for step in self._steps if self._did_its_work(step)}

    @property
    def followed(self) -> dict[int, Names]:
        """The new names of the kept edits that need some."""
        return {number: self.tried[number] for number in self.kept if self.tried[number]}

    @property
    def files(self) -> Overlay:
        """The new release with the edits made."""
        return self._steps[-1].after if self._steps else self.task.start.files

    @cached_property
    def wanted(self) -> Overlay:
        """The files to reach. Where there is a conflict, they have upstream's code."""
        changes = dict(self.goal.changes)
        for path in self.goal.conflicted:
            changes[path] = upstream_side(changes.get(path) or b"")
        return Overlay(self.task.start.files, changes, self.goal.executable)

    @cached_property
    def unfinished(self) -> dict[str, Delta]:
        """What is left to do, by file. Only what the user resolved must match byte for byte."""
        files, wanted = self.files, self.wanted
        edited = [path for step in self._steps for path in step.paths]
        left = {}
        for path in sorted({*wanted.changes, *wanted.executable, *edited}):
            delta = Delta.over([path], files, wanted)
            lacks_bytes = path in self.goal.resolved and files.get(path) != wanted.get(path)
            lacks_mode = path in wanted and files.is_executable(path) != wanted.is_executable(path)
            if delta or lacks_bytes or lacks_mode:
                left[path] = delta
        return left

    def astray(self, without: Collection[str]) -> list[int]:
        """Return the edits that made a change which is not wanted."""

        def is_unwanted(step: EditStep, path: str) -> bool:
            if step.number not in self.kept or path in without:
                return True
            left = self.unfinished.get(path)
            if left and self._has_new_anchor(step.number) and left.removed & left.added:
                return True  # either the edit or its neighbour is at the wrong place
            return self._is_undone(step, path) and not self._is_worth_revising(step, path)

        return [
            step.number
            for step in self._steps
            if any(is_unwanted(step, path) for path in step.paths)
        ]

    def _has_new_anchor(self, number: int) -> bool:
        return "between" in self.tried[number]

    def _is_undone(self, step: EditStep, path: str) -> bool:
        """Return whether what is left to do in a file takes back some of an edit's change."""
        left, scopes = self.unfinished.get(path), self.task.edits[step.number].scopes
        if not left:
            return False
        scopes = self.tried[step.number].get("scope") or scopes
        is_near = not scopes or any(
            _overlap(own, other) for own in scopes for other in left.scopes if other
        )
        return is_near and left.undoes(Delta.over([path], step.before, step.after))

    def _is_worth_revising(self, step: EditStep, path: str) -> bool:
        """Return whether a second edit on top of this one is smaller than a second copy of it."""
        if isinstance(self.task.edits[step.number], PutFile):
            return path in self.wanted
        # An open range must know a second run by its result, which a revision would hide.
        if self.task.patch.covers(self.task.start.release.version):
            return False
        own, left = Delta.over([path], step.before, step.after), self.unfinished[path]
        unwanted = len(left.removed & own.added) + len(left.added & own.removed)
        return unwanted * _WORTH_REVISING <= len(own.added)

    def wrong_on_a_base(self) -> list[int]:
        """Return the edits whose new names mean other code in a release that the patch fits."""
        task, followed = self.task, self.followed
        if not followed:
            return []
        try:
            for base in chain([task.base], task.other_bases()):
                edits = base.edits_of(task.patch)
                renamed = {n: structs.replace(edits[n], **followed.get(n, {})) for n in edits}
                before = {step.number: step for step in base.try_edits(task.patch, edits)}
                for step in base.try_edits(task.patch, renamed):
                    if step.number in followed and not _is_same(step, before[step.number]):
                        return [step.number]
        except InputError:
            return list(followed)  # a release cannot be read, so successors have to do
        return []

    def _did_its_work(self, step: EditStep) -> bool:
        """Return whether an edit changed something, or had as little to do as on the base."""
        if step.effect is Effect.SATISFIED:
            on_base = self.task.on_base.get(step.number)
            return on_base is None or not on_base.paths
        return step.effect is Effect.CHANGED and step.number not in self.goal.superseded

    @cached_property
    def results(self) -> dict[int, EditResult]:
        """The result of each edit, by its number."""
        results = {number: self._result(number) for number in self.task.edits}
        for path in self.goal.conflicted:
            numbers = [number for number in results if path in self.files_of(number)]
            if all(results[number] is not EditResult.CONFLICT for number in numbers):
                # The markers hold no edit's own lines, as when a name that it uses is gone.
                lost = [number for number in numbers if number not in self.kept]
                results.update(dict.fromkeys(lost or numbers, EditResult.CONFLICT))
        return results

    def rows(self) -> list[RebasedEdit]:
        """Return the results, with a row for each file of each edit."""
        rows = []
        for number, result in self.results.items():
            paths = self.files_of(number)
            if result is EditResult.CONFLICT:
                paths = [path for path in paths if path in self.goal.conflicted] or paths
            elif result is EditResult.MERGED:
                paths = [path for path in paths if path in self.unfinished] or paths
            rows += [RebasedEdit(self.task.patch.id, path, result) for path in paths]
        return rows

    def files_of(self, number: int) -> list[str]:
        """Return the files of the new release that an edit changes, or that hold its code now."""
        if paths := self.kept.get(number):
            return list(paths)
        task, moves = self.task, _moves_of(self.task, self.goal, number)
        renamed = renamed_files(moves)
        stayed = [
            path
            for path in task.paths_of(number)
            if path in task.start.files or path not in renamed
        ]
        found = dict.fromkeys([*stayed, *(move.new_path for move in moves)])
        return list(found) or [named_file(task.patch.about.edit[number - 1])]

    def _result(self, number: int) -> EditResult:
        if number in self.kept:
            step = next(step for step in self._steps if step.number == number)
            is_revised = any(self._is_undone(step, path) for path in step.paths)
            if is_revised or self._has_new_anchor(number):
                return EditResult.MERGED
            return EditResult.FOLLOWED if self.tried[number] else EditResult.CARRIED
        paths, on_base = self.files_of(number), self.task.on_base.get(number)
        if number in self.goal.superseded:
            return EditResult.ABSORBED
        if on_base and self._is_in_dispute(on_base, paths):
            return EditResult.CONFLICT
        is_open = any(path in self.unfinished for path in paths)
        if not is_open or (on_base and self._upstream_wrote_it(on_base)):
            return EditResult.ABSORBED
        return EditResult.MERGED

    def _is_in_dispute(self, on_base: EditStep, paths: Collection[str]) -> bool:
        """Return whether a line that an edit added or removed stands between conflict markers."""
        conflicted = self.goal.conflicted.intersection(paths)
        if not conflicted:
            return False
        marked = b"\n".join(self.goal.changes.get(path) or b"" for path in conflicted)
        disputed = _changed_lines(sides(marked, "base"), sides(marked, "ours"))
        old = [on_base.before.get(path, b"") for path in on_base.paths]
        new = [on_base.after.get(path, b"") for path in on_base.paths]
        return not disputed.isdisjoint(_changed_lines(old, new))

    def _upstream_wrote_it(self, on_base: EditStep) -> bool:
        """Return whether an edit wrote any statements, and upstream has added all of them."""
        own = Delta.over(on_base.paths, on_base.before, on_base.after)
        upstreams = Delta.over(on_base.paths, self.task.base.files, self.task.start.files)
        return bool(own.added) and own.added <= upstreams.added


def _is_same(step: EditStep, other: EditStep) -> bool:
    same_files = all(step.after.get(path) == other.after.get(path) for path in other.paths)
    return same_files and step.paths == other.paths and not step.error


def _lines(contents: Collection[bytes]) -> Counter[bytes]:
    return Counter(filter(None, map(bytes.strip, b"\n".join(contents).splitlines())))


def _changed_lines(old: Collection[bytes], new: Collection[bytes]) -> set[bytes]:
    """Return the lines that were added or removed, without their indentation."""
    before, after = _lines(old), _lines(new)
    return {*(before - after), *(after - before)}


def _moves_of(task: Task, goal: Goal, number: int) -> list[Move]:
    """Return the moves that may have taken an edit's code along."""
    step, scopes = task.on_base.get(number), task.edits[number].scopes or [""]
    moves = [move for move in goal.moves if step and move.old_path in step.paths]
    return [move for move in moves if any(_overlap(scope, move.old_scope) for scope in scopes)]


def _names_after(edit: Edit, move: Move) -> Names:
    """Return the edit's `file` and `scope` with what a move adds to them."""
    if not isinstance(edit, ScopedEdit | DeleteFile):
        return {}
    names: Names = {}
    files, scopes = edit.files, edit.scopes
    if move.new_path != move.old_path and move.new_path not in files:
        names["file"] = (*files, move.new_path)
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
