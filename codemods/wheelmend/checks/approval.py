"""Lets the checks decide about a plan, for `build`, `test` and `hotfix` alike."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from wheelmend.checks.options import CheckPolicy
from wheelmend.checks.result import CheckResult, Verdict, require_proof
from wheelmend.checks.trial import run_checks
from wheelmend.planner import proof
from wheelmend.planner.result import Outcome, PatchResult, Plan
from wheelmend.planner.verdict import require_no_failure
from wheelmend.progress import Reporter
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel


def approve(
    vendor: Vendor,
    plan: Plan,
    upstream: Wheel,
    mended: Path | None,
    policy: CheckPolicy,
    reporter: Reporter,
) -> tuple[Plan, tuple[CheckResult, ...]]:
    """Run the checks, and return the final plan and their results.

    `mended` is the fixed wheel. With None, the checks get a temporary one.

    Raises:
        CheckError: A check failed, or a required one did not run.
        PatchError: Only its check could prove a patch, and that check did not run.
    """
    checks = run_checks(vendor, plan, upstream, policy, reporter, mended) if policy.run else ()
    enforce(vendor, checks, required=policy.required, reporter=reporter)
    final = decide(vendor, plan, checks)
    require_no_failure(final, vendor, upstream.version)
    return final, checks


def enforce(
    vendor: Vendor, checks: Sequence[CheckResult], *, required: bool, reporter: Reporter
) -> None:
    """Raise if a check failed. One that did not run is an error if `required`, else a warning."""
    binding = []
    for check in checks:
        if check.verdict is not Verdict.NOT_RUN:
            binding.append(check)
        elif required:
            way_on = "To go on without this proof, pass `--no-require-checks`."
            binding.append(replace(check, hint=f"{check.hint} {way_on}"))
        else:
            reporter.warn(f"{check.patch_id}: its check was {check.summary}. {check.hint}")
    require_proof(vendor, binding)


def decide(vendor: Vendor, plan: Plan, checks: Sequence[CheckResult]) -> Plan:
    """Return the plan in which each patch that waited for its check is proven, or has failed."""
    by_patch = {check.patch_id: check for check in checks}
    patches = (_decided(patch, by_patch.get(patch.id), vendor) for patch in plan.patches)
    return replace(plan, patches=tuple(patches))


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
    return proof.after_failed_check(patch, check.error(vendor))
