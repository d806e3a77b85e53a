"""`capture --amend`: folds changes into a patch, and rewrites only the edits that they touch."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import chain, count

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.draft import Table
from wheelmend.capturing.patch import CapturedPatch
from wheelmend.capturing.patch_text import edits_text, toml_value
from wheelmend.editing.edit import alternatives
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError
from wheelmend.planner.attempt import would_apply
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.planner.steps import PatchStep
from wheelmend.spec.order import with_dependencies
from wheelmend.spec.patch import Patch
from wheelmend.spec.payloads import payloads_of
from wheelmend.spec.toml import spec_text
from wheelmend.spec.update import PatchEditor
from wheelmend.workflows.capture.adding import capture_changes
from wheelmend.workflows.capture.applied import AppliedPatches
from wheelmend.workflows.capture.dependencies import needed_by
from wheelmend.workflows.capture.remainder import changes_between

# These stand for much code in a few lines, so a change is made on top of them.
_ALWAYS_KEPT = ("backport", "apply_diff", "transform")


def amend_patch(
    patch_id: str, keys: Mapping[str, str], base: AppliedPatches, changes: Changes
) -> tuple[CapturedPatch, bytes]:
    """Return the new edits of a patch that also makes these changes, and the patch file.

    Args:
        patch_id: The patch, which is one of those in `base`.
        keys: The top-level keys to set.
        base: The patches on top of which the changes were made.
        changes: The changes to the files of `base`.
    """
    patch, step = base.vendor.patch(patch_id), base.steps[patch_id]
    _require_no_later_patch(patch_id, base, changes)
    wanted = Overlay(step.after, changes.files, changes.executable)
    touched = {number for path in changes.files for number in _touched(step, path, wanted)}
    touched = {number for number in touched if patch.edits[number - 1].op not in _ALWAYS_KEPT}
    kept, dropped = on_a_deep_stack(lambda: _without_edits(touched, patch, base))
    rest = changes_between(kept, wanted, [*changes.files, *step.result.paths])

    editor = PatchEditor(patch.file.data)
    for key, value in keys.items():
        editor.set_key(key, toml_value(value))
    if rest.files:
        about = {"summary": patch.about.summary, "versions": patch.about.versions}
        captured = capture_changes(_payload_folder(patch, base), about, kept, rest, base.job)
        _write_edits(captured, editor, patch, step, dropped, rest.files)
    elif len(dropped) == len(step.edits):
        hint = f"Delete {patch.file.path}, or narrow its `versions`."
        raise InputError(f"your changes undo all of {patch_id}", hint=hint)
    else:
        captured = CapturedPatch("", (), {}, frozenset(), {}, (), (), ())
        for number in dropped:
            editor.remove_edit(number)
    _extend(editor, "allow_undefined", patch.about.allow_undefined, captured.undefined)
    _extend(editor, "allow_redefined", patch.about.allow_redefined, captured.redefined)

    files = {**captured.payloads, f"{patch_id}.toml": editor.to_bytes()}
    vendor = base.vendor.with_files(files, executables=captured.executables)
    implied = with_dependencies(patch.depends_on, vendor.patches)
    needed = needed_by(patch_id, AppliedPatches.of(base.job, vendor))
    _extend(editor, "depends_on", patch.depends_on, [one for one in needed if one not in implied])
    data = editor.to_bytes()
    return replace(captured, text=spec_text(data)), data


def _require_no_later_patch(patch_id: str, base: AppliedPatches, changes: Changes) -> None:
    """Raise if a changed file also holds the work of a patch that comes after this one."""
    ids = list(base.steps)
    for later in ids[ids.index(patch_id) + 1 :]:
        for path in base.steps[later].result.paths:
            if path in changes.files:
                raise InputError(
                    f"this file also holds the changes of {later}, which comes after {patch_id}",
                    path=path,
                    hint=f"Make the change in a folder from `wheelmend unpack {base.vendor.name} "
                    f"--patched --through {patch_id}`.",
                )


def _touched(step: PatchStep, path: str, wanted: Overlay) -> set[int]:
    """Return the numbers of the edits whose lines the user changed, split or put back."""
    edits = [edit for edit in step.edits if path in edit.paths]
    if path not in step.before or path not in wanted or path not in step.after:
        return {edit.number for edit in edits}
    authors: list[set[int]] = [set() for _ in step.before[path].splitlines()]
    removed: dict[int, set[bytes]] = {}
    for edit in edits:
        old, new = _lines(edit.before, path), _lines(edit.after, path)
        removed[edit.number] = set(old) - set(new)
        for before, after in reversed(list(_differences(old, new))):
            names = {edit.number}.union(*authors[before])
            authors[before] = [names] * (after.stop - after.start)

    old, new = _lines(step.after, path), _lines(wanted, path)
    touched = {number for number, lines in removed.items() if lines & (set(new) - set(old))}
    for before, _ in _differences(old, new):
        touched.update(*authors[before])
        if 0 < before.start == before.stop < len(authors):
            touched |= authors[before.start - 1] & authors[before.start]
    return touched


def _lines(files: Overlay, path: str) -> list[bytes]:
    return files.get(path, b"").splitlines()


def _differences(old: list[bytes], new: list[bytes]) -> Iterator[tuple[slice, slice]]:
    for tag, i, i_stop, j, j_stop in SequenceMatcher(None, old, new).get_opcodes():
        if tag != "equal":
            yield slice(i, i_stop), slice(j, j_stop)


def _without_edits(
    numbers: Collection[int], patch: Patch, base: AppliedPatches
) -> tuple[Overlay, list[int]]:
    """Return the files without these edits and any that need them, and the numbers of both."""
    step = base.steps[patch.id]
    files = base.workspace_on(step.before)
    dropped = []
    for edit in step.edits:
        if not edit.paths:
            continue
        attempt = files.fork()
        if edit.number not in numbers and would_apply([patch.edits[edit.number - 1]], attempt):
            files = attempt
        else:
            dropped.append(edit.number)
    return files.copy(), dropped


def _payload_folder(patch: Patch, base: AppliedPatches) -> str:
    """Return a folder for new payloads in which no other patch or release has a file."""
    tried = {edit.number for edit in base.steps[patch.id].edits}
    edits = [edit for number, edit in enumerate(patch.edits, 1) if number not in tried]
    edits += [edit for one in base.job.vendor.patches if one.id != patch.id for edit in one.edits]
    used = [path for edit in edits for path in payloads_of(edit, base.job.vendor.files)]
    versioned = f"{patch.id}-{base.job.wheel.version.public}"
    names = chain([patch.id, versioned], (f"{versioned}-{number}" for number in count(2)))
    return next(name for name in names if not any(one.startswith(f"files/{name}/") for one in used))


def _write_edits(
    captured: CapturedPatch,
    editor: PatchEditor,
    patch: Patch,
    step: PatchStep,
    dropped: list[int],
    paths: Collection[str],
) -> None:
    """Put the new edits where the dropped ones were, but below the kept ones of their files."""
    related = [edit.number for edit in step.edits if any(path in paths for path in edit.paths)]
    replaced = [patch.about.edit[number - 1] for number in dropped]
    neighbours = [patch.about.edit[number - 1] for number in related]
    tables = []
    for table in captured.edits:
        versions = _range_for(table, replaced, neighbours)
        keys = {"op": table["op"], "versions": versions} if versions else {}
        tables.append({**keys, **_with_other_names(table, replaced)})
    last = max([*related, *dropped], default=None)
    for number in dropped:
        if number != last:
            editor.replace_edit(number, "")  # the comments above it stay
    if last in dropped:
        editor.replace_edit(last, edits_text(tables))
    else:
        editor.add_edits(edits_text(tables), after=last)


def _range_for(table: Table, replaced: Sequence[Table], neighbours: Sequence[Table]) -> str:
    """Return the `versions` of a new edit: those of the edits that it stands for."""
    same_place = [old for old in replaced if _share_a_place(table, old)]
    ranges = {old.get("versions", "") for old in same_place or replaced or neighbours}
    if len(ranges) > 1 and replaced:
        raise InputError(
            "your change joins edits that have different `versions`",
            path=table.get("file"),
            hint="Change those edits in the patch file, or capture the change as a new patch.",
        )
    return str(ranges.pop()) if len(ranges) == 1 else ""


def _share_a_place(new: Table, old: Table) -> bool:
    """Return whether two edits name one file, and scopes of which one holds the other."""
    scope = f"{new['scope']}." if "scope" in new else ""
    others = [f"{name}." for name in alternatives(old.get("scope"))] or [""]
    is_nested = any(scope.startswith(other) or other.startswith(scope) for other in others)
    return is_nested and new.get("file") in alternatives(old.get("file"))


def _with_other_names(table: Table, replaced: Sequence[Table]) -> Table:
    """Return a new edit with the names that its file and its scope have in other releases."""
    names = {}
    for old in replaced:
        if table.get("file") in alternatives(old.get("file")):
            for key in ("file", "scope"):
                if isinstance(old.get(key), list) and table.get(key) in old[key]:
                    names[key] = old[key]
    return {**table, **names}


def _extend(editor: PatchEditor, key: str, old: Collection[str], new: Collection[str]) -> None:
    """Add names to a top-level list."""
    if not set(new) <= set(old):
        editor.set_key(key, toml_value(list(dict.fromkeys([*old, *new]))))
