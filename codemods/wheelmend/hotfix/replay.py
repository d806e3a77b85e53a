"""Finds the patches that wheelmend itself applied to an installation earlier."""

from collections.abc import Collection, Mapping

from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Releases
from wheelmend.hotfix.backup import Backup
from wheelmend.planner.planning import plan
from wheelmend.planner.result import Outcome
from wheelmend.sources.installed.installation import Installation
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.provenance import RECORD_PATH, original_path, parse_record
from wheelmend.wheels.reader import Wheel


def applied_earlier(
    vendor: Vendor, wheel: Wheel, installation: Installation, backup: Backup, releases: Releases
) -> set[str]:
    """Return the ids of the patches that turn the saved originals into the installed files.

    That proves a patch whose edits cannot. An earlier hotfix saves the originals, and so does a
    mended wheel. `wheel` holds the files of `installation`, without wheelmend's own.
    """
    ids, originals = _saved_by_hotfix(installation, backup)
    wheel_ids, wheel_originals = _saved_in_wheel(installation)
    others = {patch.id for patch in vendor.patches} - {*ids, *wheel_ids}
    before = Overlay(wheel, {**originals, **wheel_originals})
    replay = plan(vendor.without(others), wheel.version, before, releases=releases)

    def is_installed(path: str) -> bool:
        if path == f"{wheel.dist_info}/METADATA":
            return True  # a mended wheel also changed the version in it
        return replay.changes.get(path) == wheel.get(path)

    applied = replay.having(Outcome.APPLIED)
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
