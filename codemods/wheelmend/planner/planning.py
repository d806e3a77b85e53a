"""`plan`: works out what a vendor's patches would change in a release."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from packaging.version import Version

from wheelmend.editing.workspace import Releases
from wheelmend.formats.versions import asked_version
from wheelmend.planner.release import Release
from wheelmend.planner.result import Plan
from wheelmend.planner.series import Series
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
    release = Release(asked_version(version), files, releases, built_with or Plan((), {}))
    return Series.start(vendor, release, ignore_ranges=ignore_ranges).apply_all().finish()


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
) -> Trace:
    """The older form of `Series`, for the commands that do not use that yet."""
    built_with = built_with or Plan((), {})
    release = Release(asked_version(version), files, releases, built_with, before_build)
    series = Series.start(vendor, release, ignore_ranges=ignore_ranges, reporter=reporter)
    for patch in vendor.patches:
        if not before_build or any(edit.before_build for edit in patch.edits):
            series, _ = series.apply(patch, known_applied=patch.id in known_applied)
    result = series.finish()
    steps = {one.id: replace(series.steps[one.id], result=one) for one in result.patches}
    failed = {path for one in result.patches if one.problems for path in one.paths}
    changes = {path: new for path, new in series.changes.items() if path not in failed}
    return Trace(result, steps, series.files, changes)
