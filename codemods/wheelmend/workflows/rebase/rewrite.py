"""Rewrites a patch file so that it gives the merged files on the new release."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.draft import Table
from wheelmend.capturing.patch import CapturedPatch, capture_patch
from wheelmend.capturing.patch_text import edits_text, toml_value
from wheelmend.editing.globs import matching
from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import InputError, PatchError
from wheelmend.formats.paths import installed_path
from wheelmend.rebasing.ranges import Limits
from wheelmend.spec.file import SpecFile
from wheelmend.spec.patch import Patch, read_patch
from wheelmend.spec.update import PatchEditor
from wheelmend.workflows.rebase.bases import common_local
from wheelmend.workflows.rebase.goal import Goal
from wheelmend.workflows.rebase.outcomes import Outcomes
from wheelmend.workflows.rebase.result import EditResult
from wheelmend.workflows.rebase.selection import Selector
from wheelmend.workflows.rebase.task import Task, named_file
from wheelmend.workflows.workers import counted_map


@dataclass(frozen=True)
class Rewritten:
    """A patch that covers the new release.

    Attributes:
        patch: The patch, read back from its new text.
        payloads: The files that its new edits name, by their path in the vendor folder.
        executables: Those of them that are executable.
        files: The new release with the patch applied.
        outcomes: What became of each of its old edits.
    """

    patch: Patch
    payloads: Mapping[str, bytes]
    executables: frozenset[str]
    files: Workspace
    outcomes: Outcomes


def rewrite(task: Task, goal: Goal, limits: Limits) -> Rewritten:
    """Return the patch with as few changes as give the goal. It has been replayed.

    A successor is captured on top of the edits that stay, and is then put beside the edit that
    it stands in for. If it does not work there, it goes last. If that fails too, the whole file
    is captured again.
    """
    selector = Selector(task, goal)
    recaptured: set[str] = set()
    while True:
        selection = selector.select(without=recaptured)
        writer = _Writer(task, Outcomes(task, goal, selection), limits)
        rewritten, wrong = writer.replay(last=())
        if wrong:
            rewritten, wrong = writer.replay(last=wrong)
        if not wrong:
            return rewritten
        if wrong <= recaptured:
            raise PatchError(
                "no edits were found that give the merged file, so no spec was changed",
                patch=task.patch.id,
                path=min(wrong),
                hint="Limit this patch's edits of that file with `versions`, and rebase again. "
                "Then capture the file's changes as a patch of their own.",
            )
        recaptured |= wrong


def widened(patch: Patch, limits: Limits) -> PatchEditor:
    """Return an editor of the patch file, in which the patch covers the new release."""
    editor = PatchEditor(patch.file.data)
    _set_versions(editor, patch.about.versions, limits.including(patch.about.versions))
    if not patch.covers_local(limits.target):
        editor.set_key("local", toml_value(common_local(patch, limits.target)))
    return editor


def reloaded(patch: Patch, editor: PatchEditor, payloads: Mapping[str, bytes]) -> Patch:
    """Return the patch as the editor leaves it."""
    data = editor.to_bytes()
    if data == patch.file.data:
        return patch
    edited = read_patch(patch.id, SpecFile(patch.file.path, data))
    edited.validate(payloads)
    return edited


@dataclass(eq=False)
class _Writer:
    """Writes a patch from one selection of its edits, and from successors for the rest."""

    task: Task
    outcomes: Outcomes
    limits: Limits
    captured: CapturedPatch | None = field(init=False)

    def __post_init__(self) -> None:
        self._check_that_versions_differ()
        self.captured = self._capture() if self.outcomes.selection.unfinished else None

    def replay(self, *, last: Collection[str]) -> tuple[Rewritten, set[str]]:
        """Return the patch, and the files that it gets wrong. Successors in `last` go last."""
        task, selection, captured = self.task, self.outcomes.selection, self.captured
        payloads = captured.payloads if captured else {}
        executables = captured.executables if captured else frozenset()
        start = replace(task.start, payloads=Overlay(task.start.payloads, payloads))
        patch = reloaded(task.patch, self._edited(last), start.payloads)
        if self._is_unchanged:
            return Rewritten(patch, {}, executables, selection.files, self.outcomes), set()

        edits = task.new.edits_of(patch)
        others = [edit for edit in start.edits if edit not in task.edits.values()]
        start.edits = (*others, *edits.values())
        start.executable_payloads |= executables
        files = replace(task, patch=patch).attempt(edits, start).workspace
        expected = selection.files.copy()
        wrong = set()
        for path in {*files.written_since(start), *expected.written_since(start)}:
            if path not in selection.unfinished and files.get(path) != expected.get(path):
                wrong.add(path)
        for path in selection.unfinished:
            is_reworded = captured is not None and path in captured.reworded
            if files.get(path) != selection.wanted.get(path) and not is_reworded:
                wrong.add(path)
        return Rewritten(patch, payloads, executables, files, self.outcomes), wrong

    @property
    def _is_unchanged(self) -> bool:
        """Whether the new release takes the same edits as were tried."""
        selection = self.outcomes.selection
        keeps_all = selection.kept.keys() == self.task.edits.keys()
        return keeps_all and not selection.followed and not selection.unfinished

    def _check_that_versions_differ(self) -> None:
        """Raise if two builds of one version need different edits, which no range can say."""
        base, target = self.limits.base, self.limits.target
        selection = self.outcomes.selection
        needs_ranges = selection.unfinished or selection.kept.keys() != self.task.edits.keys()
        if needs_ranges and base.public == target.public:
            raise InputError(
                f"{base} and {target} need different edits, and `versions` cannot tell them apart",
                patch=self.task.patch.id,
                hint="Capture a second patch for this build, and give each a `local`.",
            )

    def _capture(self) -> CapturedPatch:
        """Capture what the selected edits leave undone."""
        task, selection = self.task, self.outcomes.selection
        files, wanted = selection.files.copy(), selection.wanted
        modes = {}
        for path in selection.unfinished:
            if path in wanted and wanted.is_executable(path) != files.is_executable(path):
                modes[path] = wanted.is_executable(path)
        changes = Changes({path: wanted.get(path) for path in selection.unfinished}, modes)
        name = f"{task.patch.id}-{task.new.version.public}"  # the folder for new payloads
        while any(path.startswith(f"files/{name}/") for path in task.start.payloads):
            name += "_"
        about = {"summary": task.patch.about.summary, "versions": task.patch.about.versions}
        map_files = partial(counted_map, reporter=task.reporter, label="Capturing files")
        return capture_patch(name, about, task.new.version, files, changes, map_files=map_files)

    def _edited(self, last: Collection[str]) -> PatchEditor:
        """Return an editor that holds all the changes to the patch file."""
        patch, selection, limits = self.task.patch, self.outcomes.selection, self.limits
        others = patch.edits_for(limits.target).keys() - self.task.edits.keys()
        if selection.kept or selection.unfinished or others:
            editor = widened(patch, limits)
        else:  # upstream absorbed all of it
            editor = PatchEditor(patch.file.data)
            _set_versions(editor, patch.about.versions, limits.excluding(patch.about.versions))
        for number, edit in self.task.edits.items():
            change = limits.including if number in selection.kept else limits.excluding
            _set_versions(editor, edit.versions, change(edit.versions), edit=number)
        for number, names in selection.followed.items():
            for key, values in names.items():
                editor.set_key(key, toml_value(list(values)), edit=number)
        for table in self.captured.edits if self.captured else ():
            self._add_successor(editor, table, last)
        return editor

    def _add_successor(self, editor: PatchEditor, table: Table, last: Collection[str]) -> None:
        """Add a captured edit below the edit that it is most like, with a range of its own."""
        unfinished = self.outcomes.selection.unfinished
        path = _path_of(table, unfinished)
        number = self._predecessor(table, path)
        versions = self.limits.for_successor(self.task.edits[number].versions if number else "")
        keys: Table = {"op": table["op"], "versions": versions}
        if self.task.new.before_build:
            keys["before_build"] = True
        editor.add_edits(edits_text([{**keys, **table}]), after=None if path in last else number)

    def _predecessor(self, table: Table, path: str) -> int | None:
        """Return the merged edit that a captured one stands in for, or else the file's last."""
        results = self.outcomes.results
        numbers = [number for number in results if path in self.outcomes.files_of(number)]
        merged = [number for number in numbers if results[number] is EditResult.MERGED]
        if not merged:
            return max(numbers, default=None)
        words = _words(table)

        def likeness(number: int) -> float:
            old_words = _words(self.task.patch.about.edit[number - 1])
            return len(words & old_words) / len(words | old_words)

        return max(merged, key=likeness)


def _set_versions(editor: PatchEditor, old: str, new: str, *, edit: int | None = None) -> None:
    if new != old:
        editor.set_key("versions", toml_value(new), edit=edit)


def _path_of(table: Table, paths: Collection[str]) -> str:
    """Return which of these files a captured edit changes."""
    glob = named_file(table)
    for path in paths:
        if installed_path(path) == glob or matching(glob, [path]):
            return path
    return glob


def _words(table: Table) -> set[str]:
    """Return the words in the values of an edit."""
    return set(re.findall(r"\w+", " ".join(str(value) for value in table.values() if value)))
