"""Runs the check of each patch that is in range."""

import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from wheelmend.planner.result import Outcome, PatchResult, Plan
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.interpreter import find_interpreter
from wheelmend.sources.scratch import scratch_folder
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel, read_wheel
from wheelmend.wheels.staging import writing_to
from wheelmend.workflows.checks.options import JOBS_VARIABLE, PytestOptions, jobs_setting
from wheelmend.workflows.checks.result import CheckResult, Verdict
from wheelmend.workflows.checks.runner import Runner
from wheelmend.workflows.checks.sides import Side, Sides
from wheelmend.workflows.checks.verdict import judge, judge_unchanged


def try_checks(
    vendor: Vendor,
    plan: Plan,
    upstream: Wheel,
    mended: Path | None,
    *,
    python: str | None = None,
    options: PytestOptions = PytestOptions(),
    offline: bool = False,
    reporter: Reporter = SILENT,
) -> tuple[CheckResult, ...]:
    """Run the checks, and return a result for each of them and for each applied patch.

    `mended` is the fixed wheel, or None if no patch applied.
    """
    interpreter = find_interpreter(python or sys.executable)
    results = {}
    check_files = {}
    for patch in plan.patches:
        file = vendor.check_file(patch.id)
        is_checked = patch.has_fix_already and file is not None and not patch.skips_check
        if patch.outcome is Outcome.APPLIED or is_checked:
            results[patch.id] = CheckResult(patch.id, Verdict.NO_CHECK, "no check")
            if file:
                check_files[patch] = file
    if not check_files:
        return tuple(results.values())

    jobs = 1 if options.is_watched else min(jobs_setting(), len(check_files))
    with _unpacked(upstream, mended) as (sides, folder):
        runner = Runner(
            vendor,
            sides,
            folder,
            python=interpreter,
            options=options,
            offline=offline,
            reporter=reporter,
        )
        for patch, result in _try_side_by_side(runner, check_files, vendor, jobs, reporter).items():
            results[patch.id] = result
            for warning in result.warnings:
                reporter.warn(f"{vendor.name}/{check_files[patch]}: {warning}")
    return tuple(results.values())


def _try_side_by_side(
    runner: Runner, files: Mapping[PatchResult, str], vendor: Vendor, jobs: int, reporter: Reporter
) -> dict[PatchResult, CheckResult]:
    """Run `jobs` checks at a time. Then run each that failed again, alone.

    Two checks may need the same port or device, which says nothing about their patches.
    """

    def try_one(patch: PatchResult) -> CheckResult:
        reporter.note(f"Checking {patch.id}")
        return _try_check(runner, files[patch], patch, vendor)

    with ThreadPoolExecutor(jobs, "wheelmend-check") as pool:
        try:
            results = dict(zip(files, pool.map(try_one, files), strict=True))
        except BaseException:
            runner.stop()  # or the pool would wait for the other checks
            raise
    for patch, first in results.items():
        if jobs > 1 and first.verdict in (Verdict.NOT_FIXED, Verdict.BROKEN):
            reporter.note(f"Checking {patch.id} again, alone")
            alone = _try_check(runner, files[patch], patch, vendor)
            if alone.verdict is Verdict.PROVEN:
                warning = (
                    f"it passed alone, but beside other checks it was {first.summary}. "
                    f"Make it independent of them, or set {JOBS_VARIABLE}=1."
                )
                alone = replace(alone, warnings=(*alone.warnings, warning))
            results[patch] = alone
    return results


def _try_check(runner: Runner, file: str, patch: PatchResult, vendor: Vendor) -> CheckResult:
    """Run one check: on both sides if its patch applied, and else on the final wheel only."""
    if patch.outcome is Outcome.APPLIED:
        return judge(patch.id, runner.run(file, Side.UPSTREAM), runner.run(file, Side.FIXED))
    return judge_unchanged(patch, runner.run(file, Side.FIXED))


@contextmanager
def _unpacked(upstream: Wheel, mended: Path | None) -> Iterator[tuple[Sides, Path]]:
    """Unpack both wheels into a temporary folder, and yield them with that folder."""
    with scratch_folder() as scratch, writing_to(scratch), ExitStack() as stack:
        folder = scratch.resolve()
        fixed = upstream
        if mended:
            fixed = read_wheel(stack.enter_context(mended.open("rb")), mended.name)
        yield Sides(upstream, fixed, folder), folder
