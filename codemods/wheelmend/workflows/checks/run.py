"""Proves each applied patch by its check: it must fail on upstream and pass on the fixed wheel."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from wheelmend.errors import CheckError, InputError
from wheelmend.planner.result import Outcome, Plan
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.sources.scratch import scratch_folder
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel, read_wheel
from wheelmend.wheels.staging import writing_to
from wheelmend.wheels.writer import write_mended
from wheelmend.workflows.checks.runner import Runner, find_interpreter
from wheelmend.workflows.checks.sides import Side, Sides
from wheelmend.workflows.checks.verdict import CheckResult, Verdict, judge
from wheelmend.workflows.job import PatchJob, with_upstream

__all__ = ["CheckResult", "Trial", "Verdict", "check", "require_proof", "run_checks", "try_checks"]

TIMEOUT_VARIABLE = "WHEELMEND_CHECK_TIMEOUT"
DEFAULT_TIMEOUT = 300.0


@dataclass(frozen=True)
class Trial:
    """What the checks made of a release's patches. `require_proof` raises unless all is well."""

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
    """Build the fixed wheel in a temporary folder, and run the applied patches' checks."""

    def try_out(job: PatchJob) -> Trial:
        upstream, plan = job.wheel, job.plan()
        with scratch_folder() as out:
            mended = write_mended(upstream, plan, out, revision=vendor.settings.revision)
            checks = try_checks(
                vendor, plan, upstream, mended.path, python=python, reporter=reporter
            )
        return Trial(vendor.package, upstream.version, plan, checks)

    find_interpreter(python)  # a mistyped one should not wait for a download
    return with_upstream(vendor, source, reporter, try_out)


def run_checks(
    vendor: Vendor,
    plan: Plan,
    upstream: Wheel,
    mended: Path,
    *,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> tuple[CheckResult, ...]:
    """As `try_checks`, but a check that fails or proves nothing raises CheckError.

    One whose packages are missing only draws a warning.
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
    """A result for each applied patch, from running its check under `python` (default: ours)."""
    interpreter = find_interpreter(python)
    applied = [patch.id for patch in plan.having(Outcome.APPLIED)]
    results = {one: CheckResult(one, Verdict.NO_CHECK, "no check") for one in applied}
    if checks := {one: file for one in applied if (file := vendor.check_file(one))}:
        with _runner(vendor, upstream, mended, interpreter) as runner:
            for patch_id, file in checks.items():
                reporter.note(f"Checking {patch_id}")
                results[patch_id] = judge(patch_id, *(runner.run(file, side) for side in Side))
                for warning in results[patch_id].warnings:
                    reporter.warn(f"{vendor.name}/{file}: {warning}")
    return tuple(results.values())


def require_proof(vendor: Vendor, results: Sequence[CheckResult]) -> None:
    """Raise one CheckError for all the checks that did not prove their patch."""
    errors = [
        CheckError(
            result.summary,
            where=f"{vendor.name}/{vendor.check_file(result.patch_id)}",
            details=result.details,
            hint=result.hint,
        )
        for result in results
        if result.verdict not in (Verdict.PROVEN, Verdict.NO_CHECK)
    ]
    if len(errors) > 1:
        what = f"{len(errors)} checks did not prove their patches"
        raise CheckError(what, where=vendor.name, details="\n\n".join(map(str, errors)))
    if errors:
        raise errors[0]


@contextmanager
def _runner(vendor: Vendor, upstream: Wheel, mended: Path, python: str) -> Iterator[Runner]:
    timeout = _timeout()
    with scratch_folder() as scratch, writing_to(scratch), mended.open("rb") as file:
        folder, fixed = scratch.resolve(), read_wheel(file, mended.name)
        yield Runner(vendor, Sides(upstream, fixed, folder), folder, python=python, timeout=timeout)


def _timeout() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE)
    try:
        seconds = float(text or DEFAULT_TIMEOUT)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        what = f"{text!r} is not a number of seconds"
        raise InputError(what, where=TIMEOUT_VARIABLE, hint="Set it to one such as 600.")
    return seconds
