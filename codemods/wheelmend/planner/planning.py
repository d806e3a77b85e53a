"""`plan`: works out what a vendor's patches would change in a release."""

from collections.abc import Mapping

from packaging.version import Version

from wheelmend.editing.workspace import Releases
from wheelmend.formats.versions import asked_version
from wheelmend.planner.release import Release
from wheelmend.planner.result import Plan
from wheelmend.planner.series import Series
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
