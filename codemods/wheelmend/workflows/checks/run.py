"""`test`: runs the patches' checks, and keeps no wheel."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.verdict import require_fixes
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.interpreter import find_interpreter
from wheelmend.sources.request import Source
from wheelmend.sources.scratch import scratch_folder
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.writer import write_mended
from wheelmend.workflows.checks.approval import decide, raise_for
from wheelmend.workflows.checks.options import PytestOptions
from wheelmend.workflows.checks.result import CheckResult, Verdict
from wheelmend.workflows.checks.trial import try_checks
from wheelmend.workflows.job import PatchJob, with_upstream


@dataclass(frozen=True)
class Trial:
    """The results of the checks for one release.

    Attributes:
        package: The name of the package.
        upstream_version: The release that was patched.
        plan: The outcome of each patch, and the changed files.
        checks: A result for each applied patch, and for each other patch whose check was run.
    """

    package: str
    upstream_version: Version
    plan: Plan
    checks: tuple[CheckResult, ...]


def check(
    vendor: Vendor,
    source: Source = Source(),
    *,
    python: str | None = None,
    pytest_options: PytestOptions = PytestOptions(),
    reporter: Reporter = SILENT,
) -> Trial:
    """Build the fixed wheel in a temporary folder, and run the patches' checks.

    A check that fails does not raise: read `checks` in the result.

    Args:
        vendor: The patches, from `load_vendor`.
        source: Where upstream comes from. By default, the vendor's default version.
        python: The interpreter or virtual environment for the checks. By default, this one.
        pytest_options: Which tests to run, and whether to watch or debug them.
        reporter: Receives progress and warnings.

    Returns:
        The plan, and the results of the checks.

    Raises:
        PatchError: A patch does not fit the release.
        NothingToFixError: No patch is left to apply, and no check speaks against that.
        SpecError: A spec is invalid.
        InputError: The source or the interpreter cannot be used.
    """

    def build_and_check(job: PatchJob) -> Trial:
        upstream, plan = job.wheel, job.plan()
        checks = run_checks(
            job, plan, python=python, options=pytest_options, offline=source.offline
        )
        plan = decide(vendor, plan, checks, reporter)
        if not _unsatisfied(checks):
            require_fixes(plan, vendor, upstream.version)
        return Trial(vendor.package, upstream.version, plan, checks)

    find_interpreter(python or sys.executable)  # report a wrong name before any download
    return with_upstream(vendor, source, reporter, build_and_check)


def run_checks(
    job: PatchJob,
    plan: Plan,
    *,
    python: str | None,
    offline: bool,
    options: PytestOptions = PytestOptions(),
) -> tuple[CheckResult, ...]:
    """Write the plan's wheel into a temporary folder, and run the checks on it."""
    with scratch_folder() as out:
        mended = None
        if plan.having(Outcome.APPLIED):
            mended = write_mended(job.wheel, plan, out, revision=job.vendor.settings.revision).path
        return try_checks(
            job.vendor,
            plan,
            job.wheel,
            mended,
            python=python,
            options=options,
            offline=offline,
            reporter=job.reporter,
        )


def require_proof(vendor: Vendor, results: Sequence[CheckResult]) -> None:
    """Raise one CheckError for all the checks that did not prove their patch."""
    raise_for(vendor, _unsatisfied(results))


def _unsatisfied(checks: Sequence[CheckResult]) -> list[CheckResult]:
    """Return the checks that failed or did not run, except those that only warn.

    A check that `-k` left out is among them only if it left out all the others too.
    """
    if any(one.verdict is not Verdict.NO_CHECK and not one.deselected for one in checks):
        checks = [one for one in checks if not one.deselected]
    return [one for one in checks if not one.is_acceptable and not one.only_warns]
