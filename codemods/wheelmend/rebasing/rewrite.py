"""Rewrites a patch file so that it gives the merged files on the new release."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.draft import Table
from wheelmend.capturing.patch import CapturedPatch, Options, draft_patch
from wheelmend.capturing.patch_text import edits_text, toml_value
from wheelmend.editing.edit import alternatives
from wheelmend.editing.globs import matching
from wheelmend.errors import InputError, PatchError
from wheelmend.formats.paths import installed_path
from wheelmend.formats.versions import Versions
from wheelmend.ops.insert import Insert
from wheelmend.planner.series import Series
from wheelmend.rebasing.draft import EditResult
from wheelmend.rebasing.goal import Goal
from wheelmend.rebasing.ranges import Limits, common_local
from wheelmend.rebasing.selection import Names, Selection, select
from wheelmend.rebasing.task import Task, named_file
from wheelmend.spec.patch import Patch
from wheelmend.spec.update import PatchEditor

_SIDES = ("after", "before")  # in the order of `between`


@dataclass(frozen=True)
class Rewritten:
    """A patch for the new release, which has been replayed there.

    Attributes:
        files: Its new text and its new payloads, by their path in the vendor folder.
        series: The new release with the patch applied, and the vendor with those files.
        selection: What became of each of its old edits.
    """

    files: Mapping[str, bytes]
    series: Series
    selection: Selection


def rewrite(task: Task, goal: Goal, limits: Limits) -> Rewritten:
    """Return the patch with as few changes as give the goal.

    A successor is captured on top of the edits that stay, and is then put beside the edit that
    it stands in for. If it does not work there, it goes last. If that fails too, the whole file
    is captured again.
    """
    writer = _Writer(task, select(task, goal), limits)
    if anchors := writer.second_anchors():
        selection = select(task, goal, anchors=anchors)
        if selection.kept.keys() > writer.selection.kept.keys():
            writer = _Writer(task, selection, limits)
        else:
            anchors = {}
    recaptured: set[str] = set()
    while True:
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
        writer = _Writer(task, select(task, goal, without=recaptured, anchors=anchors), limits)


def with_wider_range(patch: Patch, limits: Limits) -> bytes:
    """Return the text of a patch that covers the new release, and is otherwise the same."""
    return _covering(patch, limits).to_bytes()


def _covering(patch: Patch, limits: Limits) -> PatchEditor:
    """Return an editor of the patch file, in which the patch covers the new release."""
    editor = PatchEditor(patch.file.data)
    _set_versions(editor, patch.about.versions, limits.including(patch.about.versions))
    if not patch.covers_local(limits.target):
        editor.set_key("local", toml_value(common_local(patch, limits.target)))
    return editor


@dataclass(eq=False)
class _Writer:
    """Writes a patch from one selection of its edits, and from successors for the rest."""

    task: Task
    selection: Selection
    limits: Limits
    captured: CapturedPatch = field(init=False)

    def __post_init__(self) -> None:
        self._check_that_versions_differ()
        self.captured = self._capture() if self.selection.unfinished else CapturedPatch()

    def second_anchors(self) -> dict[int, list[Names]]:
        """Return anchors to try for each insertion whose successor would only repeat its code."""
        found = {}
        for table in self.captured.edits:
            for number, edit in self.task.edits.items():
                is_dropped = isinstance(edit, Insert) and number not in self.selection.kept
                old = self.task.patch.about.edit[number - 1]
                if is_dropped and table["op"] == "insert" and _squeezed(old) == _squeezed(table):
                    found[number] = list(_joined_places(old, table))
        return found

    def replay(self, *, last: Collection[str]) -> tuple[Rewritten, set[str]]:
        """Return the patch, and the files that it gets wrong. Successors in `last` go last."""
        task, selection, captured = self.task, self.selection, self.captured
        files = {f"{task.patch.id}.toml": self._edited(last).to_bytes(), **captured.payloads}
        vendor = task.start.vendor.with_files(files, executables=captured.executables)
        series, step = task.start.with_vendor(vendor).apply(vendor.patch(task.patch.id))

        # If one edit fails, the work of the others shows which files are at fault.
        reached = step.edits[-1].after if step.edits else step.after
        wrong = set()
        for path in {*reached.changes, *selection.files.changes, *selection.unfinished}:
            expected = selection.wanted if path in selection.unfinished else selection.files
            if reached.get(path) != expected.get(path) and path not in captured.reworded:
                wrong.add(path)
        if step.result.problems and not wrong:
            wrong = {path for number in task.edits for path in selection.files_of(number)}
        return Rewritten(files, series, selection), wrong

    def _check_that_versions_differ(self) -> None:
        """Raise if two builds of one version need different edits, which no range can say."""
        base, target = self.limits.base, self.limits.target
        selection = self.selection
        needs_ranges = selection.unfinished or selection.kept.keys() != self.task.edits.keys()
        if needs_ranges and base.public == target.public:
            raise InputError(
                f"{base} and {target} need different edits, and `versions` cannot tell them apart",
                patch=self.task.patch.id,
                hint="Capture a second patch for this build, and give each a `local`.",
            )

    def _capture(self) -> CapturedPatch:
        """Capture what the selected edits leave undone."""
        task, selection = self.task, self.selection
        files, wanted = selection.files, selection.wanted
        modes = {}
        for path in selection.unfinished:
            if path in wanted and wanted.is_executable(path) != files.is_executable(path):
                modes[path] = wanted.is_executable(path)
        changes = Changes({path: wanted.get(path) for path in selection.unfinished}, modes)
        name = f"{task.patch.id}-{task.start.release.version.public}"  # the folder for new payloads
        while any(path.startswith(f"files/{name}/") for path in task.start.vendor.files):
            name += "_"
        return draft_patch(name, {}, files, changes, Options(map_files=task.tools.map_files))

    def _edited(self, last: Collection[str]) -> PatchEditor:
        """Return an editor that holds all the changes to the patch file."""
        patch, selection, limits = self.task.patch, self.selection, self.limits
        others = patch.edits_for(limits.target).keys() - self.task.edits.keys()
        if not (selection.kept or selection.unfinished or others):
            return self._retired()
        editor = _covering(patch, limits)
        for number, edit in self.task.edits.items():
            change = limits.including if number in selection.kept else limits.excluding
            _set_versions(editor, edit.versions, change(edit.versions), edit=number)
        for number, names in selection.followed.items():
            written = patch.about.edit[number - 1]
            for key, values in names.items():
                if values and list(values) != list(alternatives(written.get(key))):
                    value = toml_value(values if values[1:] else values[0])
                    editor.set_key(key, value, edit=number)
                elif not values and key in written:
                    editor.remove_key(key, edit=number)
        for table in self.captured.edits:
            self._add_successor(editor, table, last)
        return editor

    def _retired(self) -> PatchEditor:
        """Return an editor in which the patch ends before the new release, and says why."""
        patch, limits = self.task.patch, self.limits
        editor = PatchEditor(patch.file.data)
        _set_versions(editor, patch.about.versions, limits.excluding(patch.about.versions))
        reason = "Upstream has the fix."
        if self.selection.goal.resolved:
            reason = f"Upstream's code was chosen over this patch in {limits.target.public}."
        keys = {"versions": limits.for_successor(""), "reason": reason}
        lines = [f"{key} = {toml_value(value)}\n" for key, value in keys.items()]
        editor.add_edits("".join(["[[left_out]]\n", *lines]))
        return editor

    def _add_successor(self, editor: PatchEditor, table: Table, last: Collection[str]) -> None:
        """Add a captured edit below the edit that it is most like, with a range of its own."""
        unfinished = self.selection.unfinished
        path = _path_of(table, unfinished)
        number = self._predecessor(table, path)
        versions = self.limits.for_successor(self.task.edits[number].versions if number else "")
        keys: Table = {"op": table["op"], "versions": versions}
        if self.task.start.release.is_project:
            keys["before_build"] = True
        editor.add_edits(edits_text([{**keys, **table}]), after=None if path in last else number)

    def _predecessor(self, table: Table, path: str) -> int | None:
        """Return the merged edit that a captured one stands in for, or else the file's last."""
        results = self.selection.results
        numbers = [number for number in results if path in self.selection.files_of(number)]
        merged = [number for number in numbers if results[number] is EditResult.MERGED]
        if not merged:
            return max(numbers, default=None)
        words = _words(table)

        def likeness(number: int) -> float:
            old_words = _words(self.task.patch.about.edit[number - 1])
            return len(words & old_words) / len(words | old_words)

        return max(merged, key=likeness)


def _squeezed(table: Table) -> str:
    return "".join(str(table.get("code")).split())


def _joined_places(old: Table, new: Table) -> Iterator[Names]:
    """Yield the keys with which one insertion has the places of two: from above, or from below."""

    def values(table: Table, key: str) -> Sequence[str]:
        if key in _SIDES and "between" in table:
            return [table["between"][_SIDES.index(key)]]
        return alternatives(table.get(key))

    def joined(key: str) -> tuple[str, ...] | None:
        both = (*values(old, key), *values(new, key))
        return tuple(dict.fromkeys(filter(None, both))) or None

    for side in _SIDES:
        if any(values(old, side)) and any(values(new, side)):
            places = {key: joined(key) for key in ("file", "scope", side)}
            yield dict.fromkeys([*_SIDES, "between"]) | places


def _set_versions(
    editor: PatchEditor, old: Versions, new: Versions, *, edit: int | None = None
) -> None:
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
