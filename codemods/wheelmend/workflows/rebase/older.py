"""`--drop-older`: removes from the specs what only older releases need."""

from collections.abc import Collection, Iterator

from packaging.version import Version

from wheelmend.capturing.patch_text import toml_value
from wheelmend.editing.code_edit import ScopedEdit
from wheelmend.editing.edit import Edit, alternatives
from wheelmend.editing.search import find_regions
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.ops.transform import Transform
from wheelmend.planner.steps import EditStep
from wheelmend.spec.patch import Patch
from wheelmend.spec.update import PatchEditor
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.rebase.ranges import covers_any_from, starting_at, without_older
from wheelmend.workflows.rebase.release import Release
from wheelmend.workflows.rebase.task import reopened


def without_older_releases(vendor: Vendor, new: Release) -> dict[str, bytes | None]:
    """Return the changes to the vendor folder. The removals come in a safe order."""
    version = new.version
    steps = new.trace(vendor).steps
    obsolete = [patch.id for patch in vendor.patches if _is_obsolete(patch, version)]
    changes: dict[str, bytes | None] = {}
    needed: set[str] = set()
    unneeded: set[str] = set()
    for patch in reversed(vendor.patches):  # a patch goes before one that it depends on
        is_pruned = patch.covers_local(version)
        for edit in patch.edits:
            is_older = is_pruned and not covers_any_from(edit.versions, version)
            payloads = unneeded if is_older or patch.id in obsolete else needed
            payloads.update(_payloads_of(edit, vendor))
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
    """Return whether a patch is for this kind of build, and only for earlier releases of it."""
    has_edits = any(covers_any_from(edit.versions, version) for edit in patch.edits)
    is_needed = has_edits and covers_any_from(patch.about.versions, version)
    return patch.covers_local(version) and not is_needed


def _drop_dependencies(editor: PatchEditor, patch: Patch, obsolete: Collection[str]) -> None:
    left = [name for name in patch.depends_on if name not in obsolete]
    if len(left) == len(patch.depends_on):
        return
    if left:
        editor.set_key("depends_on", toml_value(left))
    else:
        editor.remove_key("depends_on")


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
    files = reopened(step.before, like=Workspace({}))
    paths, scopes = list(alternatives(edit.file)), list(alternatives(edit.scope))
    while len(paths) > 1 and not _exists(files, paths[:1], scopes):
        del paths[0]
    while len(scopes) > 1 and not _exists(files, paths, scopes[:1]):
        del scopes[0]
    for key, left in (("file", paths), ("scope", scopes)):
        if len(left) < len(alternatives(getattr(edit, key))):
            editor.set_key(key, toml_value(left if len(left) > 1 else left[0]), edit=step.number)


def _exists(files: Workspace, paths: list[str], scopes: list[str]) -> bool:
    try:
        return bool(find_regions(files, paths, scopes))
    except PatchError:
        return False


def _payloads_of(edit: Edit, vendor: Vendor) -> Iterator[str]:
    """Yield the files of the vendor folder that an edit uses."""
    source = getattr(edit, "source", None)
    if isinstance(edit, Transform):
        source = edit.transformer.rpartition(":")[0]
    if source:
        folder = source.removesuffix("/") + "/"
        yield from (path for path in vendor.files if path == source or path.startswith(folder))
