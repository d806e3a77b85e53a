"""What wheelmend did to an installation before: by a hotfix, or by a mended wheel."""

from collections.abc import Collection, Iterable, Mapping

import msgspec
from packaging.version import Version

from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError, PatchError
from wheelmend.formats.protected import is_reserved
from wheelmend.hotfixing.backup import Backup, sha256_of
from wheelmend.planner.release import Release
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.series import Series
from wheelmend.planner.verdict import require_no_failure
from wheelmend.sources.installed.installation import Installation
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.provenance import RECORD_PATH, original_path, parse_record
from wheelmend.wheels.reader import Wheel

_UNDO_FIRST = "Run the same command with `--undo` first, and then hotfix again."


def without_own_files(installation: Installation, backup: Backup) -> Installation:
    """Return the installation without the files that wheelmend itself left in it.

    These are a mended wheel's records, and the files that an undone hotfix had added.
    """
    leftovers = set()
    if backup.state == "undone":
        leftovers = {entry.path for entry in backup.added}
    own_files = set()
    for path, member in installation.members.items():
        is_leftover = member.file is not None and member.file.location in leftovers
        if is_leftover or is_reserved(path, installation.dist_info):
            own_files.add(path)
    return installation.without(own_files)


def applied_earlier(
    vendor: Vendor, release: Release[Wheel], installation: Installation, backup: Backup
) -> set[str]:
    """Return the ids of the patches that turn the saved originals into the installed files.

    That proves a patch whose edits cannot. An earlier hotfix saves the originals, and so does a
    mended wheel. `release` has the files of `installation`, without wheelmend's own.
    """
    installed = release.files
    ids, originals = _saved_by_hotfix(installation, backup)
    wheel_ids, wheel_originals = _saved_in_wheel(installation)
    before = Overlay(installed, {**originals, **wheel_originals})
    patches = [patch for patch in vendor.patches if patch.id in {*ids, *wheel_ids}]
    series = Series.start(vendor, Release(release.version, before, release.backports))
    plan = series.apply_all(patches).finish()

    def is_installed(path: str) -> bool:
        if path == f"{installed.dist_info}/METADATA":
            return True  # a mended wheel also changed the version in it
        return plan.changes.get(path) == installed.get(path)

    applied = plan.having(Outcome.APPLIED)
    return {patch.id for patch in applied if all(map(is_installed, patch.paths))}


def _saved_by_hotfix(
    installation: Installation, backup: Backup
) -> tuple[Collection[str], Mapping[str, bytes | None]]:
    """Return the patches of the hotfixes so far, and the files as they were before."""
    if backup.state != "applied":
        return (), {}
    saved = {file.path: file.original for file in backup.files}
    originals = {}
    for path, member in installation.members.items():
        if member.file and member.file.location in saved:
            original = saved[member.file.location]
            originals[path] = original.content if original else None
    return backup.patches, originals


def _saved_in_wheel(
    installation: Installation,
) -> tuple[Collection[str], Mapping[str, bytes | None]]:
    """Return the patches of an installed mended wheel, and upstream's files."""
    record_path = f"{installation.dist_info}/{RECORD_PATH}"
    if record_path not in installation.members:
        return (), {}
    record = parse_record(installation.members[record_path].read(), where=record_path)
    originals: dict[str, bytes | None] = {}
    for change in record.files:
        if change.before is None:
            originals[change.path] = None
            continue
        saved = installation.members.get(
            original_path(installation.dist_info, change.before.sha256)
        )
        if saved:
            originals[change.path] = saved.read()
    return [patch.id for patch in record.patches if patch.paths], originals


def edit_hashes(vendor: Vendor, patch_ids: Iterable[str], version: Version) -> dict[str, str]:
    """Return a hash of each patch's edits for this version. Comments and ranges do not count."""
    patches = {patch.id: patch for patch in vendor.patches}
    hashes = {}
    for patch_id in patch_ids:
        patch = patches[patch_id]
        tables = [patch.about.edit[number - 1] for number in patch.edits_for(version)]
        without_ranges = [table | {"versions": None} for table in tables]
        hashes[patch_id] = sha256_of(msgspec.json.encode(without_ranges, order="sorted"))
    return hashes


def require_same_patches(
    backup: Backup, plan: Plan, vendor: Vendor, version: Version, *, where: str
) -> None:
    """Raise if a patch would be put on top of an earlier form of itself."""
    try:
        require_no_failure(plan, vendor, version)
    except PatchError as error:
        error.hint = f"The container has a hotfix ({', '.join(backup.patches)}). {_UNDO_FIRST}"
        error.hint += " If its files were edited since, leave its patches out with `--skip`."
        raise
    # A patch that the plan lacks has applied too: the hotfix left it for the wheel.
    outcomes = {patch.id: patch.outcome for patch in plan.patches}
    hotfixed = [patch.id for patch in vendor.patches if patch.id in backup.patches]
    changed = []
    for patch_id, digest in edit_hashes(vendor, hotfixed, version).items():
        applies = outcomes.get(patch_id, Outcome.APPLIED) is Outcome.APPLIED
        if applies or backup.edit_hashes.get(patch_id, digest) != digest:  # An old backup has none.
            changed.append(patch_id)
    if changed:
        what = f"the container holds another form of {', '.join(changed)}, from an earlier hotfix"
        raise InputError(what, where=where, hint=_UNDO_FIRST)
