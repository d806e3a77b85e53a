"""Captures changes as a patch on top of others, and checks that all of them build together."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from packaging.version import Version

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.patch import CapturedPatch, capture_patch
from wheelmend.capturing.patch_text import toml_value
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError, PatchError, SpecError, concerning
from wheelmend.formats.versions import covers, parse_specifier
from wheelmend.planner.result import Outcome
from wheelmend.planner.verdict import FailedPlanError
from wheelmend.spec.update import PatchEditor
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.capture.applied import AppliedPatches
from wheelmend.workflows.capture.dependencies import needed_by
from wheelmend.workflows.capture.notices import warn_of_allowed_names
from wheelmend.workflows.job import PatchJob
from wheelmend.workflows.workers import counted_map


def capture_changes(
    patch_id: str, about: Mapping[str, str], files: Overlay, changes: Changes, job: PatchJob
) -> CapturedPatch:
    """Capture changes to these files on all cores, and warn of the names that it has to allow."""
    on_cores = partial(counted_map, reporter=job.reporter, label="Capturing files")
    patch = capture_patch(patch_id, about, job.wheel.version, files, changes, map_files=on_cores)
    warn_of_allowed_names(patch, job.reporter)
    return patch


def add_patch(
    patch_id: str, about: Mapping[str, str], base: AppliedPatches, changes: Changes
) -> tuple[CapturedPatch, AppliedPatches]:
    """Return a patch that makes these changes on top of `base`, and the result with it."""
    job = base.job
    patch = capture_changes(patch_id, about, base.files, changes, job)
    last = _depending_on(patch, list(base.steps))
    on_top = AppliedPatches.of(job, with_patch(base.vendor, patch_id, last))
    needed = needed_by(patch_id, on_top)
    shortest = _depending_on(patch, needed)
    vendor = with_patch(base.vendor, patch_id, shortest)
    if [one.id for one in vendor.patches] == list(on_top.trace.steps):
        return shortest, replace(on_top, vendor=vendor)
    # Its name sorts it before patches that it does not need, so try it in that place too.
    try:
        in_place = AppliedPatches.of(job, vendor)
    except FailedPlanError:
        return last, on_top
    if in_place.trace.changes != on_top.trace.changes:
        return last, on_top
    return shortest, in_place


def _depending_on(patch: CapturedPatch, patch_ids: list[str]) -> CapturedPatch:
    if not patch_ids:
        return patch
    editor = PatchEditor(patch.text.encode())
    editor.set_key("depends_on", toml_value(patch_ids))
    return replace(patch, text=editor.to_bytes().decode())


def files_of(patch_id: str, patch: CapturedPatch) -> dict[str, bytes]:
    """Return the files to write for a patch, by their path in the vendor folder."""
    # The patch file comes last, so that it never names a file that is not written yet.
    return {**patch.payloads, f"{patch_id}.toml": patch.text.encode()}


def with_patch(vendor: Vendor, patch_id: str, patch: CapturedPatch) -> Vendor:
    """Return the vendor as it will be once the patch is written."""
    return vendor.with_files(files_of(patch_id, patch), executables=patch.executables)


def require_together(vendor: Vendor, patch_id: str, before: AppliedPatches) -> AppliedPatches:
    """Apply all the patches. Raise unless this one and all that applied before still do."""
    hint = (
        f"To build on another patch, edit a folder from `wheelmend unpack {vendor.name} "
        "--patched`. To change one, capture that folder with --amend."
    )
    try:
        together = AppliedPatches.of(before.job, vendor)
    except FailedPlanError as error:
        error.what = f"{patch_id} does not build with the other patches, so nothing was written"
        failed = {result.id for result in error.plan.having(Outcome.FAILED)}
        if patch_id in before.steps and patch_id not in failed:
            hint = (
                f"You changed code that {', '.join(sorted(failed))} builds on. Change the edit "
                "named above so that it matches your new code, and run this command again."
            )
        error.hint, error.is_of_draft = hint, True
        raise
    idle = sorted({patch_id, *before.steps} - together.steps.keys())
    if idle:
        raise PatchError(
            f"with all the patches together, {', '.join(idle)} would change nothing, "
            "so nothing was written",
            hint=hint,
        )
    return together


def check_range(versions: str | None) -> None:
    """Raise if `--versions` was given and is not a range."""
    with concerning("--versions"):
        if versions is not None and not parse_specifier(versions):
            raise SpecError("the range is empty", hint='Write one such as ">=2.1,<3".')


def range_keys(versions: str | None, version: Version) -> dict[str, str]:
    """Return the keys that say which releases a patch covers. By default it is this one alone."""
    if versions is None:
        keys = {"versions": f"=={version.public}"}
        if version.local:
            keys["local"] = version.local
        return keys
    if not covers(versions, version):
        raise InputError(
            f"`{versions}` leaves out {version}, the release that is being captured",
            where="--versions",
            hint="Give a range that includes it.",
        )
    return {"versions": versions}
