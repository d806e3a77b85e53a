"""Runs the check of each patch that is in range."""

import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from wheelmend.checks.options import JOBS_VARIABLE, CheckPolicy, jobs_setting
from wheelmend.checks.result import CheckResult, Verdict
from wheelmend.checks.sides import Side, Sides
from wheelmend.checks.verdict import judge, judge_unchanged
from wheelmend.disk import scratch_folder, writing_to
from wheelmend.errors import CheckError
from wheelmend.formats.wording import list_some
from wheelmend.planner.result import Outcome, PatchResult, Plan
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.interpreter import find_interpreter
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel, read_wheel
from wheelmend.wheels.writer import write_mended

if TYPE_CHECKING:
    from wheelmend.checks.runner import Runner


def run_checks(
    vendor: Vendor,
    plan: Plan,
    upstream: Wheel,
    policy: CheckPolicy = CheckPolicy(),
    reporter: Reporter = SILENT,
    mended: Path | None = None,
) -> tuple[CheckResult, ...]:
    """Run the checks, and return a result for each of them and for each applied patch.

    `mended` is the plan's wheel. If it is not given, a temporary one is written.
    """
    find_interpreter(policy.python or sys.executable)  # Refuse a wrong name, even without checks.
    results = {}
    files = {}
    for patch in plan.patches:
        file = vendor.check_file(patch.id)
        is_checked = file and patch.has_fix_already and not patch.skips_check
        if patch.outcome is Outcome.APPLIED or is_checked:
            results[patch.id] = CheckResult(patch.id, Verdict.NO_CHECK, "no check")
            if file:
                files[patch] = file

    with scratch_folder() as scratch, ExitStack() as stack:
        if mended is None and plan.having(Outcome.APPLIED):
            revision = vendor.settings.revision
            mended = write_mended(upstream, plan, scratch / "dist", revision=revision).path
        if not files:
            return tuple(results.values())
        from wheelmend.checks.runner import Runner  # It loads the kit, and unittest.mock.

        stack.enter_context(writing_to(scratch))
        fixed = upstream
        if mended:
            fixed = read_wheel(stack.enter_context(mended.open("rb")), mended.name)
        sides = Sides(upstream, fixed, scratch.resolve())
        runner = Runner(vendor, sides, policy, reporter)
        jobs = 1 if policy.pytest.is_watched else min(jobs_setting(), len(files))
        for patch, result in _try_side_by_side(runner, files, jobs, reporter).items():
            results[patch.id] = result
            for warning in result.warnings:
                reporter.warn(f"{vendor.name}/{files[patch]}: {warning}")
        if written := sides.written_to():
            raise CheckError(
                f"a check changed {list_some(written)}, so no result can be trusted",
                where=vendor.name,
                hint="All runs share the package's files. Let it work on a copy in `tmp_path`.",
            )
    return tuple(results.values())


def _try_side_by_side(
    runner: "Runner", files: Mapping[PatchResult, str], jobs: int, reporter: Reporter
) -> dict[PatchResult, CheckResult]:
    """Run `jobs` checks at a time. Then run each that failed again, alone.

    Two checks may need the same port or device, which says nothing about their patches.
    """

    def try_one(patch: PatchResult) -> CheckResult:
        reporter.note(f"Checking {patch.id}")
        return _try_check(runner, files[patch], patch)

    with ThreadPoolExecutor(jobs, "wheelmend-check") as pool:
        try:
            results = dict(zip(files, pool.map(try_one, files), strict=True))
        except BaseException:
            runner.stop()  # or the pool would wait for the other checks
            raise
    for patch, first in results.items():
        if jobs > 1 and first.verdict in (Verdict.NOT_FIXED, Verdict.BROKEN):
            reporter.note(f"Checking {patch.id} again, alone")
            alone = _try_check(runner, files[patch], patch)
            if alone.verdict is Verdict.PROVEN:
                warning = (
                    f"it passed alone, but beside other checks it was {first.summary}. "
                    f"Make it independent of them, or set {JOBS_VARIABLE}=1."
                )
                alone = replace(alone, warnings=(*alone.warnings, warning))
            results[patch] = alone
    return results


def _try_check(runner: "Runner", file: str, patch: PatchResult) -> CheckResult:
    """Run one check: on both sides if its patch applied, and else on the final wheel only."""
    if patch.outcome is Outcome.APPLIED:
        return judge(patch.id, runner.run(file, Side.UPSTREAM), runner.run(file, Side.FIXED))
    return judge_unchanged(patch, runner.run(file, Side.FIXED))
