"""Runs the check of each patch that is in range."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from wheelmend.errors import InputError
from wheelmend.planner.proof import check_can_overrule
from wheelmend.planner.result import Outcome, PatchResult, Plan
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.interpreter import find_interpreter
from wheelmend.sources.scratch import scratch_folder
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel, read_wheel
from wheelmend.wheels.staging import writing_to
from wheelmend.workflows.checks.runner import Runner
from wheelmend.workflows.checks.sides import Side, Sides
from wheelmend.workflows.checks.verdict import CheckResult, Verdict, judge, judge_unchanged

TIMEOUT_VARIABLE = "WHEELMEND_CHECK_TIMEOUT"
DEFAULT_TIMEOUT = 300.0


def try_checks(
    vendor: Vendor,
    plan: Plan,
    upstream: Wheel,
    mended: Path | None,
    *,
    python: str | None = None,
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

    with _open_runner(vendor, upstream, mended, interpreter) as runner:
        for patch, file in check_files.items():
            reporter.note(f"Checking {patch.id}")
            results[patch.id] = _try_check(runner, file, patch, vendor)
            for warning in results[patch.id].warnings:
                reporter.warn(f"{vendor.name}/{file}: {warning}")
    return tuple(results.values())


def _try_check(runner: Runner, file: str, patch: PatchResult, vendor: Vendor) -> CheckResult:
    """Run one check: on both sides if its patch applied, and else on the final wheel only."""
    if patch.outcome is Outcome.APPLIED:
        return judge(patch.id, runner.run(file, Side.UPSTREAM), runner.run(file, Side.FIXED))
    result = judge_unchanged(patch, runner.run(file, Side.FIXED))
    if result.verdict is Verdict.NOT_RUN:
        return replace(result, only_warns=not vendor.requires_proof)
    return replace(result, only_warns=not check_can_overrule(patch, vendor))


@contextmanager
def _open_runner(
    vendor: Vendor, upstream: Wheel, mended: Path | None, python: str
) -> Iterator[Runner]:
    """Unpack both wheels into a temporary folder, and yield a runner for them."""
    timeout = _timeout()
    with scratch_folder() as scratch, writing_to(scratch), ExitStack() as stack:
        folder = scratch.resolve()
        fixed = upstream
        if mended:
            fixed = read_wheel(stack.enter_context(mended.open("rb")), mended.name)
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
