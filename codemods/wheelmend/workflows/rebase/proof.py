"""Proves the new specs before any of them is written."""

from collections.abc import Iterable

from msgspec import structs

from wheelmend.editing.overlay import Overlay
from wheelmend.errors import PatchError
from wheelmend.planner.result import Plan
from wheelmend.planner.verdict import require_no_failure
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.rebase.bases import Base
from wheelmend.workflows.rebase.release import Release

_HINT = "No spec was changed. Rebase from a nearer release with --base, and report this as a bug."


def prove_new(vendor: Vendor, new: Release, merged: Overlay) -> Plan:
    """Return the plan for the new release. Raise unless it gives the merged files."""
    plan = new.trace(vendor).plan
    require_no_failure(plan, vendor, new.version)
    planned = Overlay(new.files, plan.changes)
    for path in sorted({*plan.changes, *merged.changes}):
        if planned.get(path) != merged.get(path):
            what = f"the new specs do not give the merged file on {new.version}"
            raise PatchError(what, path=path, hint=_HINT)
    return plan


def prove_bases(old: Vendor, new: Vendor, bases: Iterable[Base]) -> None:
    """Raise unless the new specs give the same files as the old ones on each base."""
    for base in bases:
        release = base.release
        if _edits_on(release, old) == _edits_on(release, new):
            continue  # the same edits of the same files need no second plan
        before, after = base.trace.changes, release.trace(new).changes
        for path in sorted({*before, *after}):
            if before.get(path, b"") != after.get(path, b""):
                what = f"the new specs would change the result on {release.version}"
                raise PatchError(what, path=path, hint=_HINT)


def _edits_on(release: Release, vendor: Vendor) -> list[object]:
    """Return the patches and the edits that a release gets, without their ranges."""
    found: list[object] = []
    for patch in vendor.patches:
        if patch.covers(release.version):
            edits = patch.edits_for(release.version).values()
            found += [patch.id, *(structs.replace(edit, versions="") for edit in edits)]
    return found
