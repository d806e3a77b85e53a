"""Lets the checks decide about a plan, for `build`, `test` and `hotfix` alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from wheelmend.errors import CheckError
from wheelmend.planner import proof
from wheelmend.planner.result import Outcome, PatchResult, Plan
from wheelmend.planner.verdict import require_no_failure
from wheelmend.progress import Reporter
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.checks.result import CheckResult, Verdict


@dataclass(frozen=True, kw_only=True)
class CheckPolicy:
    """How the user wants the checks to be run.

    Attributes:
        run: Whether to run them.
        required: Whether a check that cannot run is an error. If not, it is a warning.
        python: The interpreter that runs them. The default is the current one.
        offline: Whether pytest may not be downloaded for an old interpreter that has none.
    """

    run: bool = True
    required: bool = False
    python: str | None = None
    offline: bool = False


def approve(
    vendor: Vendor,
    plan: Plan,
    upstream: Wheel,
    mended: Path | None,
    policy: CheckPolicy,
    reporter: Reporter,
) -> tuple[Plan, tuple[CheckResult, ...]]:
    """Run the checks, and return the final plan and their results.

    `mended` is the fixed wheel. It is None if no patch applied, or if no check is to run.

    Raises:
        CheckError: A check failed, or a required one did not run.
        PatchError: Only its check could prove a patch, and that check did not run.
    """
    checks: tuple[CheckResult, ...] = ()
    if policy.run:
        from wheelmend.workflows.checks.trial import try_checks

        checks = try_checks(
            vendor,
            plan,
            upstream,
            mended,
            python=policy.python,
            offline=policy.offline,
            reporter=reporter,
        )
    not_run = [check for check in checks if check.verdict is Verdict.NOT_RUN]
    fatal = [check for check in checks if check.failed]
    if policy.required:
        fatal += not_run
    raise_for(vendor, fatal)
    for check in not_run:
        reporter.warn(f"{check.patch_id}: its check was {check.summary}. {check.hint}")
    final = decide(vendor, plan, checks, reporter)
    require_no_failure(final, vendor, upstream.version)
    return final, checks


def decide(vendor: Vendor, plan: Plan, checks: Sequence[CheckResult], reporter: Reporter) -> Plan:
    """Return the plan with the checks' results in it, and report the warnings that this adds."""
    by_patch = {check.patch_id: check for check in checks}
    patches = []
    for planned in plan.patches:
        final = _decided(planned, by_patch.get(planned.id), vendor)
        for warning in final.warnings[len(planned.warnings) :]:
            reporter.warn(f"{final.id}: {warning}")
        patches.append(final)
    return replace(plan, patches=tuple(patches))


def raise_for(vendor: Vendor, results: Sequence[CheckResult]) -> None:
    """Raise one CheckError for all these checks, if there are any."""
    errors = [_check_error(vendor, result) for result in results]
    if len(errors) > 1:
        what = f"{len(errors)} checks did not prove their patches"
        raise CheckError(what, where=vendor.name, details="\n\n".join(map(str, errors)))
    if errors:
        raise errors[0]


def _decided(patch: PatchResult, check: CheckResult | None, vendor: Vendor) -> PatchResult:
    if not vendor.check_file(patch.id):
        return patch
    if check is None:
        return proof.after_no_check(patch, "checks are turned off")
    if check.deselected:
        return patch  # only `test` takes -k, and it keeps no wheel
    if check.verdict is Verdict.NOT_RUN:
        return proof.after_no_check(patch, f"it was {check.summary}")
    if check.verdict is Verdict.PROVEN:
        return proof.after_passed_check(patch)
    if patch.outcome is Outcome.APPLIED:
        return patch  # its edits were made, whatever the check says
    return proof.after_failed_check(patch, _check_error(vendor, check))


def _check_error(vendor: Vendor, result: CheckResult) -> CheckError:
    return CheckError(
        result.summary,
        patch=result.patch_id,
        where=f"{vendor.name}/{vendor.check_file(result.patch_id)}",
        details=result.details,
        hint=result.hint,
    )
