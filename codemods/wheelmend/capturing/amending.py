"""`capture --amend`: folds changes into a patch, and rewrites only the edits that they touch."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import chain, count, takewhile

from wheelmend.capturing.changes import Changes, changes_between
from wheelmend.capturing.dependencies import dependencies_of
from wheelmend.capturing.draft import Table
from wheelmend.capturing.patch import CapturedPatch, Options, draft_patch, replay, require_sound
from wheelmend.capturing.patch_text import edits_text, toml_value
from wheelmend.editing.edit import Effect, alternatives
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.formats.versions import Versions, as_versions
from wheelmend.planner.series import Series
from wheelmend.planner.soundness import RedefinedNameError, UndefinedNameError, problems_in
from wheelmend.planner.steps import PatchStep
from wheelmend.progress import Reporter
from wheelmend.spec.update import PatchEditor
from wheelmend.spec.vendor import Vendor

# These stand for much code in a few lines, so a change is made on top of them.
_ALWAYS_KEPT = ("backport", "apply_diff", "transform")


def amend_patch(
    patch_id: str,
    keys: Mapping[str, str],
    changes: Changes,
    base: Series,
    vendor: Vendor,
    options: Options,
) -> CapturedPatch:
    """Return a patch so that it also makes these changes. Its `edits` are only the new ones.

    Args:
        patch_id: One of the patches in `base`.
        changes: The changes to the files of `base`.
        base: The patches on top of which the changes were made.
        vendor: All the patches, also those that `base` lacks.
    """
    _require_no_later_patch(patch_id, base, changes)
    step = base.steps[patch_id]
    patch, version = step.patch, base.release.version
    earlier = takewhile(lambda other: other is not patch, base.vendor.patches)
    before = Series.start(base.vendor, base.release).apply_all(earlier)
    wanted = changes.over(step.after)
    touched = {number for path in changes.files for number in _touched(step, path, wanted)}
    touched = {number for number in touched if patch.edits[number - 1].op not in _ALWAYS_KEPT}
    kept, dropped = _without_edits(touched, step, before)
    paths = [*changes.files, *step.result.paths]
    rest = changes_between(kept, wanted, paths)

    editor = PatchEditor(patch.file.data)
    for key, value in keys.items():
        editor.set_key(key, toml_value(value))
    if rest.files:
        folder = _payload_folder(step, vendor, version.public)
        captured = draft_patch(folder, {}, kept, rest, options)
        _write_edits(captured, editor, step, dropped, rest.files)
    elif len(dropped) == len(patch.edits_for(version)):
        hint = f"Delete {patch.file.path}, or narrow its `versions`."
        raise InputError(f"your changes undo all of {patch_id}", hint=hint)
    else:
        captured = CapturedPatch()
        for number in dropped:
            editor.remove_edit(number)
    _extend(editor, "allow_undefined", patch.about.allow_undefined, captured.undefined)
    _extend(editor, "allow_redefined", patch.about.allow_redefined, captured.redefined)

    expected = {path: (kept if path in rest.files else wanted).get(path) for path in paths}
    captured = replace(captured, data=editor.to_bytes(), expected={**expected, **captured.expected})
    amended = replay(patch_id, captured, before)
    require_sound(amended)
    needed = dependencies_of({patch_id: patch.depends_on}, amended)[patch_id]
    depends_on = _extend(editor, "depends_on", patch.depends_on, needed)
    _warn_of_needless_allowances(amended.steps[patch_id], options.reporter)
    return replace(captured, data=editor.to_bytes(), depends_on=depends_on)


def _warn_of_needless_allowances(step: PatchStep, reporter: Reporter) -> None:
    """Warn of each name that an amended patch still allows, and no longer needs to."""
    about = step.patch.about
    allowed = {"allow_undefined": about.allow_undefined, "allow_redefined": about.allow_redefined}
    needed = set()
    for path in step.result.paths:
        if path in step.after and path.endswith(PYTHON_SUFFIXES):
            for problem in problems_in(path, step.before.get(path), step.after[path]):
                if isinstance(problem, UndefinedNameError | RedefinedNameError):
                    needed.add(problem.name)
    for key, names in allowed.items():
        for name in sorted(set(names) - needed):
            reporter.warn(
                f"{step.patch.file.path} no longer needs `{name}` in `{key}` for this release. "
                "Remove it, so that the name is checked again."
            )


def _require_no_later_patch(patch_id: str, base: Series, changes: Changes) -> None:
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
    numbers: Collection[int], step: PatchStep, before: Series
) -> tuple[Overlay, list[int]]:
    """Return the files without these edits and any that need them, and the numbers of both."""
    made = {edit.number for edit in step.edits if edit.paths}
    kept = made.difference(numbers)
    while kept:
        edits = {number: step.patch.edits[number - 1] for number in sorted(kept)}
        trials = before.try_edits(step.patch, edits)
        fitting = {trial.number for trial in trials if trial.effect is Effect.CHANGED}
        if fitting == kept:
            return trials[-1].after, sorted(made - kept)
        kept = fitting
    return before.files, sorted(made)


def _payload_folder(step: PatchStep, vendor: Vendor, version: str) -> str:
    """Return a folder for new payloads in which no other patch or release has a file."""
    patch, tried = step.patch, {edit.number for edit in step.edits}
    edits = [edit for number, edit in enumerate(patch.edits, 1) if number not in tried]
    edits += [edit for other in vendor.patches if other.id != patch.id for edit in other.edits]
    used = [path for edit in edits for path in edit.payloads_among(vendor.files)]
    versioned = f"{patch.id}-{version}"
    names = chain([patch.id, versioned], (f"{versioned}-{number}" for number in count(2)))
    return next(
        name for name in names if not any(path.startswith(f"files/{name}/") for path in used)
    )


def _write_edits(
    captured: CapturedPatch,
    editor: PatchEditor,
    step: PatchStep,
    dropped: list[int],
    paths: Collection[str],
) -> None:
    """Put the new edits where the dropped ones were, but below the kept ones of their files."""
    related = [edit.number for edit in step.edits if any(path in paths for path in edit.paths)]
    replaced = [step.patch.about.edit[number - 1] for number in dropped]
    neighbours = [step.patch.about.edit[number - 1] for number in related]
    tables = []
    for table in captured.edits:
        versions = _range_for(table, replaced, neighbours)
        keys = {"op": table["op"], "versions": versions} if versions else {}
        tables.append({**keys, **_with_other_names(table, replaced)})
    text = edits_text(tables, exact_nesting=step.patch.about.exact_nesting)
    last = max([*related, *dropped], default=None)
    for number in dropped:
        if number != last:
            editor.replace_edit(number, "")  # the comments above it stay
    if last in dropped:
        editor.replace_edit(last, text)
    else:
        editor.add_edits(text, after=last)


def _range_for(table: Table, replaced: Sequence[Table], neighbours: Sequence[Table]) -> Versions:
    """Return the `versions` of a new edit: those of the edits that it stands for."""
    same_place = [old for old in replaced if _share_a_place(table, old)]
    ranges = {
        as_versions(alternatives(old.get("versions")) or [""])
        for old in same_place or replaced or neighbours
    }
    if len(ranges) > 1 and replaced:
        raise InputError(
            "your change joins edits that have different `versions`",
            path=table.get("file"),
            hint="Change those edits in the patch file, or capture the change as a new patch.",
        )
    return ranges.pop() if len(ranges) == 1 else ""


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


def _extend(
    editor: PatchEditor, key: str, old: Collection[str], new: Collection[str]
) -> tuple[str, ...]:
    """Add names to a top-level list, and return all that it then has."""
    names = tuple(dict.fromkeys([*old, *new]))
    if not set(new) <= set(old):
        editor.set_key(key, toml_value(list(names)))
    return names
