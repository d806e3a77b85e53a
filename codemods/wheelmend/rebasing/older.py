"""`--drop-older`: removes from the specs what only older releases need."""

from collections.abc import Collection, Iterator, Mapping

from packaging.version import Version

from wheelmend.capturing.patch_text import toml_value
from wheelmend.editing.code_edit import ScopedEdit
from wheelmend.editing.edit import Edit
from wheelmend.editing.search import find_regions
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.planner.steps import EditStep
from wheelmend.rebasing.bases import AnyRelease, applied
from wheelmend.rebasing.ranges import covers_any_from, starting_at, without_older
from wheelmend.spec.patch import Patch
from wheelmend.spec.update import PatchEditor
from wheelmend.spec.vendor import Vendor


def without_older_releases(
    vendor: Vendor, new: AnyRelease, *, spared: Collection[str]
) -> dict[str, bytes | None]:
    """Return the changes to the vendor folder. The removals come in a safe order.

    The patches in `spared` keep their edits, whatever their range is.
    """
    version = new.version
    steps = applied(vendor, new).steps
    pruned = [
        patch for patch in vendor.patches if patch.covers_local(version) and patch.id not in spared
    ]
    obsolete = {patch.id: patch for patch in pruned if _is_obsolete(patch, version)}
    changes: dict[str, bytes | None] = {}
    needed: set[str] = set()
    unneeded: set[str] = set()
    for patch in reversed(vendor.patches):  # a patch goes before one that it depends on
        is_pruned = patch in pruned
        for edit in patch.edits:
            is_older = is_pruned and not covers_any_from(edit.versions, version)
            payloads = unneeded if is_older or patch.id in obsolete else needed
            payloads.update(edit.payloads_among(vendor.files))
        if patch.id in obsolete:
            changes[f"{patch.id}.toml"] = None
            if check := vendor.check_file(patch.id):
                changes[check] = None
            continue
        editor = PatchEditor(patch.file.data)
        _drop_dependencies(editor, patch, obsolete)
        if is_pruned:
            _drop_edits(editor, patch, version)
        if patch.covers(version):
            for step in steps[patch.id].edits:
                _drop_names(editor, patch.edits[step.number - 1], step)
        if editor.to_bytes() != patch.file.data:
            changes[f"{patch.id}.toml"] = editor.to_bytes()
    return {**changes, **dict.fromkeys(sorted(unneeded - needed))}


def _is_obsolete(patch: Patch, version: Version) -> bool:
    """Return whether a patch is only for earlier releases."""
    has_edits = any(covers_any_from(edit.versions, version) for edit in patch.edits)
    return not (has_edits and covers_any_from(patch.about.versions, version))


def _drop_dependencies(editor: PatchEditor, patch: Patch, obsolete: Mapping[str, Patch]) -> None:
    left = list(dict.fromkeys(_living_dependencies(patch, obsolete)))
    if left == list(patch.depends_on):
        return
    if left:
        editor.set_key("depends_on", toml_value(left))
    else:
        editor.remove_key("depends_on")


def _living_dependencies(patch: Patch, obsolete: Mapping[str, Patch]) -> Iterator[str]:
    """Yield what a patch depends on. An obsolete patch passes its own dependencies on."""
    for name in patch.depends_on:
        if name in obsolete:
            yield from _living_dependencies(obsolete[name], obsolete)
        else:
            yield name


def _drop_edits(editor: PatchEditor, patch: Patch, version: Version) -> None:
    """Start the patch at this release, and remove the edits and the limits that this makes idle."""
    versions = starting_at(patch.about.versions, version)
    if versions != patch.about.versions:
        editor.set_key("versions", toml_value(versions))
    for number, edit in enumerate(patch.edits, 1):
        versions = without_older(edit.versions, version)
        if not covers_any_from(edit.versions, version):
            editor.remove_edit(number)
        elif edit.versions and not versions:
            editor.remove_key("versions", edit=number)
        elif versions != edit.versions:
            editor.set_key("versions", toml_value(versions), edit=number)


def _drop_names(editor: PatchEditor, edit: Edit, step: EditStep) -> None:
    """Remove the first entries of `file` and `scope` while they name nothing in this release.

    A rebase adds each new name at the end, so the entries after those may be for later releases.
    """
    if not isinstance(edit, ScopedEdit):
        return
    files = Workspace(step.before)
    paths, scopes = list(edit.files), list(edit.scopes)
    while len(paths) > 1 and not _exists(files, paths[:1], scopes):
        del paths[0]
    while len(scopes) > 1 and not _exists(files, paths, scopes[:1]):
        del scopes[0]
    for key, written, left in (("file", edit.files, paths), ("scope", edit.scopes, scopes)):
        if len(left) < len(written):
            editor.set_key(key, toml_value(left if len(left) > 1 else left[0]), edit=step.number)


def _exists(files: Workspace, paths: list[str], scopes: list[str]) -> bool:
    try:
        return bool(find_regions(files, paths, scopes))
    except PatchError:
        return False
