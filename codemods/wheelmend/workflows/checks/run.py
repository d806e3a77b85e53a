"""Runs the check of each applied patch. It must fail on upstream and pass on the fixed wheel."""

import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from wheelmend.errors import CheckError, InputError
from wheelmend.planner.result import Outcome, Plan
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.interpreter import find_interpreter
from wheelmend.sources.request import Source
from wheelmend.sources.scratch import scratch_folder
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel, read_wheel
from wheelmend.wheels.staging import writing_to
from wheelmend.wheels.writer import write_mended
from wheelmend.workflows.checks.runner import Runner
from wheelmend.workflows.checks.sides import Side, Sides
from wheelmend.workflows.checks.verdict import CheckResult, Verdict, judge
from wheelmend.workflows.job import PatchJob, with_upstream

__all__ = ["CheckResult", "Trial", "Verdict", "check", "require_proof", "run_checks", "try_checks"]

TIMEOUT_VARIABLE = "WHEELMEND_CHECK_TIMEOUT"
DEFAULT_TIMEOUT = 300.0


@dataclass(frozen=True)
class Trial:
    """The results of the checks for one release.

    Attributes:
        package: The name of the package.
        upstream_version: The release that was patched.
        plan: The outcome of each patch, and the changed files.
        checks: A result for each applied patch.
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
    reporter: Reporter = SILENT,
) -> Trial:
    """Build the fixed wheel in a temporary folder, and run the applied patches' checks.

    A check that fails does not raise: read `checks` in the result.

    Args:
        vendor: The patches, from `load_vendor`.
        source: Where upstream comes from. By default, the vendor's default version.
        python: The interpreter or virtual environment for the checks. By default, this one.
        reporter: Receives progress and warnings.

    Returns:
        The plan, and the result of each applied patch's check.

    Raises:
        PatchError: A patch does not fit the release.
        NothingToFixError: No patch is left to apply.
        SpecError: A spec is invalid.
        InputError: The source or the interpreter cannot be used.
    """

    def build_and_check(job: PatchJob) -> Trial:
        upstream, plan = job.wheel, job.plan()
        with scratch_folder() as out:
            mended = write_mended(upstream, plan, out, revision=vendor.settings.revision)
            checks = try_checks(
                vendor, plan, upstream, mended.path, python=python, reporter=reporter
            )
        return Trial(vendor.package, upstream.version, plan, checks)

    find_interpreter(python or sys.executable)  # report a wrong name before any download
    return with_upstream(vendor, source, reporter, build_and_check)


def run_checks(
    vendor: Vendor,
    plan: Plan,
    upstream: Wheel,
    mended: Path,
    *,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> tuple[CheckResult, ...]:
    """Run the applied patches' checks, and raise CheckError if one fails or proves nothing.

    A check that needs a package which is not installed only causes a warning.
    """
    results = try_checks(vendor, plan, upstream, mended, python=python, reporter=reporter)
    require_proof(vendor, [result for result in results if result.failed])
    for result in results:
        if result.verdict is Verdict.NOT_RUN:
            reporter.warn(f"{result.patch_id}: its check was {result.summary}, or use `--python`.")
    return results


def try_checks(
    vendor: Vendor,
    plan: Plan,
    upstream: Wheel,
    mended: Path,
    *,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> tuple[CheckResult, ...]:
    """Run the applied patches' checks, and return a result for each applied patch."""
    interpreter = find_interpreter(python or sys.executable)
    results = {}
    check_files = {}
    for patch in plan.having(Outcome.APPLIED):
        results[patch.id] = CheckResult(patch.id, Verdict.NO_CHECK, "no check")
        file = vendor.check_file(patch.id)
        if file:
            check_files[patch.id] = file
    if not check_files:
        return tuple(results.values())

    with _open_runner(vendor, upstream, mended, interpreter) as runner:
        for patch_id, file in check_files.items():
            reporter.note(f"Checking {patch_id}")
            upstream_run = runner.run(file, Side.UPSTREAM)
            fixed_run = runner.run(file, Side.FIXED)
            results[patch_id] = judge(patch_id, upstream_run, fixed_run)
            for warning in results[patch_id].warnings:
                reporter.warn(f"{vendor.name}/{file}: {warning}")
    return tuple(results.values())


def require_proof(vendor: Vendor, results: Sequence[CheckResult]) -> None:
    """Raise one CheckError for all the checks that did not prove their patch."""
    accepted = (Verdict.PROVEN, Verdict.NO_CHECK)
    errors = [_check_error(vendor, result) for result in results if result.verdict not in accepted]
    if len(errors) > 1:
        what = f"{len(errors)} checks did not prove their patches"
        raise CheckError(what, where=vendor.name, details="\n\n".join(map(str, errors)))
    if errors:
        raise errors[0]


def _check_error(vendor: Vendor, result: CheckResult) -> CheckError:
    return CheckError(
        result.summary,
        patch=result.patch_id,
        where=f"{vendor.name}/{vendor.check_file(result.patch_id)}",
        details=result.details,
        hint=result.hint,
    )


@contextmanager
def _open_runner(vendor: Vendor, upstream: Wheel, mended: Path, python: str) -> Iterator[Runner]:
    """Unpack both wheels into a temporary folder, and yield a runner for them."""
    timeout = _timeout()
    with scratch_folder() as scratch, writing_to(scratch), mended.open("rb") as file:
        folder = scratch.resolve()
        fixed = read_wheel(file, mended.name)
        yield Runner(vendor, Sides(upstream, fixed, folder), folder, python=python, timeout=timeout)


def _timeout() -> float:
    """Return the seconds that a check may take on one side."""
    text = os.environ.get(TIMEOUT_VARIABLE)
    try:
        seconds = float(text or DEFAULT_TIMEOUT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        what = f"{text!r} is not a number of seconds"
        raise InputError(what, where=TIMEOUT_VARIABLE, hint="Set it to one such as 600.")
    return seconds
