"""`plan`: works out what a vendor's patches would change in a release."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from packaging.version import Version

from wheelmend.editing.workspace import Releases, Workspace
from wheelmend.formats.versions import asked_version
from wheelmend.planner.ahead import MapFiles, edit_ahead
from wheelmend.planner.planner import Planner
from wheelmend.planner.result import Plan
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.planner.steps import Trace
from wheelmend.progress import SILENT, Reporter
from wheelmend.spec.vendor import Vendor


def plan(
    vendor: Vendor,
    version: Version | str,
    files: Mapping[str, bytes],
    *,
    releases: Releases | None = None,
    built_with: Plan | None = None,
    ignore_ranges: bool = False,
) -> Plan:
    """Try every patch on a release's files. Nothing is written, and only named files are read.

    Args:
        vendor: The patches. To plan only some of them, pass `vendor.only(ids)`.
        version: The release's version, which selects the patches and their edits.
        files: The release's files, by their path inside the wheel.
        releases: Returns the files of another release, given its version. Backports need it.
        built_with: The plan for the source tree, if the files were built from an edited one.
        ignore_ranges: Try each patch whatever its `versions` and `local` say.

    Returns:
        The outcome of each patch, and the changes. If any patch failed, there are no changes.
        No check runs here: a patch that only its check can prove is `already_applied`, with
        `proven` False.

    Raises:
        SpecError: A patch file is invalid.
        InputError: `version` is not a version.
    """
    return trace(
        vendor,
        version,
        files,
        releases=releases,
        built_with=built_with,
        ignore_ranges=ignore_ranges,
    ).plan


def plan_source(
    vendor: Vendor,
    version: Version | str,
    tree: Mapping[str, bytes],
    *,
    releases: Releases | None = None,
) -> Plan:
    """Plan the `before_build` edits on a source tree. Patches without such edits are left out."""
    return trace(vendor, version, tree, releases=releases, before_build=True).plan


def trace(
    vendor: Vendor,
    version: Version | str,
    files: Mapping[str, bytes],
    *,
    releases: Releases | None = None,
    built_with: Plan | None = None,
    ignore_ranges: bool = False,
    before_build: bool = False,
    known_applied: Collection[str] = (),
    reporter: Reporter = SILENT,
    map_files: MapFiles | None = None,
) -> Trace:
    """Plan as `plan` does, and also return what each patch and each edit did.

    With `before_build`, plan as `plan_source` does. `known_applied` has the ids of the patches
    that need no proof, because the caller has seen the files before they were applied.

    `map_files` lets several cores share the files. The plan and each patch's step are the same,
    but an edit's step may then show the work of the later edits of its patch.
    """
    planner = Planner(
        vendor=vendor,
        version=asked_version(version),
        files=files,
        releases=releases,
        built_with=built_with or Plan((), {}),
        ignore_ranges=ignore_ranges,
        before_build=before_build,
        known_applied=known_applied,
        reporter=reporter,
    )
    if map_files:
        upstream = Workspace(files, refuses_doubts=vendor.requires_proof)
        ahead = edit_ahead(planner.edits_in_range(), upstream, map_files)
        traced = on_a_deep_stack(replace(planner, ahead=ahead).run)
        if ahead.holds_in(traced):
            return traced
    return on_a_deep_stack(planner.run)
