"""Decides whether a patch that changed nothing may let a wheel out.

Planning calls `weigh_doubts`. A patch that has a check keeps its doubts until the check has had
its chance to run. Then one of the `after_` functions gives the final result.
"""

from collections.abc import Sequence
from dataclasses import replace

from wheelmend.errors import PatchError, WheelmendError
from wheelmend.planner.result import Outcome, PatchResult
from wheelmend.spec.vendor import Vendor


def weigh_doubts(
    result: PatchResult, doubts: Sequence[WheelmendError], vendor: Vendor
) -> PatchResult:
    """Return the result of a patch whose edits neither show the fix nor show the defect.

    `result` is what format 1 makes of the edits.
    """
    result = replace(result, doubts=tuple(doubts))
    if vendor.requires_proof and result.outcome is Outcome.FAILED:
        result = replace(result, outcome=Outcome.ALREADY_APPLIED, problems=())
    if result.outcome is Outcome.FAILED or vendor.check_file(result.id):
        return result
    hint = (
        "If upstream has made the fix, run `wheelmend rebase`. "
        f"Or prove it with a check, {result.id}_check.py, or with a `[[fixed_when]]`."
    )
    return _without_proof(result, vendor, hint)


def after_passed_check(result: PatchResult) -> PatchResult:
    """Return the result of a patch whose check passed on the final wheel."""
    return replace(result, doubts=())


def after_failed_check(result: PatchResult, error: WheelmendError, vendor: Vendor) -> PatchResult:
    """Return the result of a patch that changed nothing, and whose check failed."""
    result = replace(result, doubts=(error,))
    if check_can_overrule(result, vendor):
        return replace(result, outcome=Outcome.FAILED, problems=(error,))
    warning = f"a `fixed_when` matches, but its check says otherwise: {error.what}. {error.hint}"
    return replace(result, warnings=(*result.warnings, warning))


def after_no_check(result: PatchResult, why: str, vendor: Vendor) -> PatchResult:
    """Return the result of a patch whose check did not run. `why` gives the reason."""
    if not result.doubts:
        return result
    hint = (
        f"Its check could prove it, but {why}. Let the check run, add a `[[fixed_when]]`, "
        "or run `wheelmend rebase`."
    )
    return _without_proof(result, vendor, hint)


def check_can_overrule(result: PatchResult, vendor: Vendor) -> bool:
    """Return whether a failure of the patch's check stops the wheel. If not, it is a warning."""
    return vendor.requires_proof or result.outcome is not Outcome.FIXED_UPSTREAM


def _without_proof(result: PatchResult, vendor: Vendor, hint: str) -> PatchResult:
    """Return an unproven patch as failed or, in format 1, with a warning."""
    if vendor.requires_proof:
        *others, last = result.doubts
        problems = (*others, _with_hint(last, hint))
        return replace(result, outcome=Outcome.FAILED, problems=problems)
    first = result.doubts[0]
    warning = f"{first.where}: {first.what}. With `format = 2` the patch would fail. {hint}"
    return replace(result, warnings=(*result.warnings, warning))


def _with_hint(doubt: WheelmendError, hint: str) -> PatchError:
    return PatchError(
        doubt.what,
        kind=doubt.kind,
        where=doubt.subject,
        details=doubt.details,
        hint=f"{hint} {doubt.hint}".strip(),
        **doubt.place,
    )
