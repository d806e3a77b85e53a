"""`diff`: shows what `build` would change."""

from wheelmend.formats.diffs.writer import write_diff
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.steps import Trace
from wheelmend.planner.verdict import require_fixes
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.job import PatchJob, with_upstream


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

    def render(job: PatchJob) -> bytes:
        plan = trace_fixes(job).plan
        return write_diff(
            job.wheel,
            plan.changes,
            was_executable=job.wheel.is_executable,
            executable=plan.executable,
        )

    return with_upstream(vendor, source, reporter, render)


def trace_fixes(job: PatchJob) -> Trace:
    """Plan the patches without their checks. Raise unless one applies and none fails."""
    traced = job.trace()
    job.wheel.verify()
    _report_gaps(traced.plan, job)
    require_fixes(traced.plan, job.vendor, job.wheel.version)
    return traced


def _report_gaps(plan: Plan, job: PatchJob) -> None:
    """Warn of the patches that the diff does not show, and whose defect may still be there."""
    ranges = {patch.id: patch.range for patch in job.vendor.patches}
    for patch in plan.patches:
        if patch.outcome is Outcome.OUT_OF_RANGE:
            job.reporter.warn(
                f"{patch.id} is left out as out of range: it is for {ranges[patch.id]}, "
                f"and this is {job.wheel.version}."
            )
        elif patch.doubts and job.vendor.check_file(patch.id):
            job.reporter.warn(
                f"{patch.id} is unproven: only its check can show that the release has the fix, "
                f"and `diff` runs no checks. Run `wheelmend test {job.vendor.name}`."
            )
