"""`diff`: shows what `build` would change."""

from wheelmend.formats.diffs.writer import write_diff
from wheelmend.planner.release import Release
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.series import Series
from wheelmend.planner.verdict import require_fixes
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.release import open_release, plan_fixes


def diff(vendor: Vendor, source: Source = Source(), *, reporter: Reporter = SILENT) -> bytes:
    """Return the patches' changes as a unified diff against the unzipped upstream wheel.

    No check runs. The reporter gets a warning for each patch that only its check can prove, and
    for each that is left out as out of range.

    Args:
        vendor: The patches, from `load_vendor`.
        source: Where to get the package. The default is the vendor's default release.
        reporter: Receives progress and warnings.

    Raises:
        PatchError: A patch does not fit.
        NothingToFixError: No patch applies to this release.
        InputError: The source cannot be used.
        SpecError: The vendor's files are invalid.
    """
    with open_release(vendor, source, reporter) as release:
        plan = plan_unchecked(vendor, release, reporter)[1]
        return write_diff(
            release.files,
            plan.changes,
            was_executable=release.files.is_executable,
            executable=plan.executable,
        )


def plan_unchecked(
    vendor: Vendor, release: Release[Wheel], reporter: Reporter
) -> tuple[Series, Plan]:
    """Plan the patches without their checks. Raise unless one applies and none fails.

    Name the patches that a diff does not show.
    """
    series, plan = plan_fixes(vendor, release, reporter)
    for patch in plan.patches:
        if patch.outcome is Outcome.OUT_OF_RANGE:
            why = patch.reason or f"It is for {vendor.patch(patch.id).range}."
            reporter.note(f"{patch.id} is left out of {release.version}. {why}")
        elif patch.unproven:
            reporter.warn(
                f"{patch.id} is unproven: only its check can show that the release has the fix, "
                f"and `diff` runs no checks. Run `wheelmend test {vendor.name}`."
            )
    return series, require_fixes(plan, vendor, release.version)
