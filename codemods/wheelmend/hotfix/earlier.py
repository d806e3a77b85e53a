"""Refuses to put a patch on top of an earlier form of itself."""

from collections.abc import Iterable

import msgspec
from packaging.version import Version

from wheelmend.errors import InputError, PatchError
from wheelmend.hotfix.backup import Backup, sha256_of
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.verdict import require_fixes
from wheelmend.spec.vendor import Vendor

_UNDO_FIRST = "Run the same command with `--undo` first, and then hotfix again."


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
    """Raise if the patches no longer agree with the hotfix that the container holds."""
    if plan.having(Outcome.FAILED):
        try:
            require_fixes(plan, vendor, version)
        except PatchError as error:
            error.hint = f"The container has a hotfix ({', '.join(backup.patches)}). {_UNDO_FIRST}"
            raise
    hotfixed = [patch for patch in plan.patches if patch.id in backup.patches]
    hashes = edit_hashes(vendor, [patch.id for patch in hotfixed], version)
    changed = []
    for patch in hotfixed:
        recorded = backup.edit_hashes.get(patch.id)  # An older backup has none.
        if patch.outcome is Outcome.APPLIED or recorded not in (None, hashes[patch.id]):
            changed.append(patch.id)
    if changed:
        what = f"the container holds another form of {', '.join(changed)}, from an earlier hotfix"
        raise InputError(what, where=where, hint=_UNDO_FIRST)
