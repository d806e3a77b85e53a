"""Decides whether a patch that changed nothing may let a wheel out.

Planning calls `weigh_doubts`. A patch that has a check keeps its doubts until the check has had
its chance to run. Then one of the `after_` functions gives the final result.
"""

from collections.abc import Sequence
from dataclasses import replace

from wheelmend.errors import PatchError, WheelmendError
from wheelmend.planner.result import PatchResult
from wheelmend.spec.vendor import Vendor


def weigh_doubts(
    result: PatchResult, doubts: Sequence[WheelmendError], vendor: Vendor
) -> PatchResult:
    """Return the result, given an error for each edit that shows neither fix nor defect."""
    result = replace(result, doubts=tuple(doubts))
    if not doubts or vendor.check_file(result.id):
        return result
    hint = (
        "If upstream has made the fix, run `wheelmend rebase`. "
        f"Or prove it with a check, {result.id}_check.py, or with a `[[fixed_when]]`."
    )
    return _without_proof(result, hint)


def after_passed_check(result: PatchResult) -> PatchResult:
    """Return the result of a patch whose check passed on the final wheel."""
    return replace(result, doubts=())


def after_failed_check(result: PatchResult, error: WheelmendError) -> PatchResult:
    """Return the result of a patch that changed nothing, and whose check failed."""
    return replace(result, doubts=(error,)).failing(error)


def after_no_check(result: PatchResult, why: str) -> PatchResult:
    """Return the result of a patch whose check did not run. `why` gives the reason."""
    if not result.doubts:
        return result
    hint = (
        f"Its check could prove it, but {why}. Let the check run, add a `[[fixed_when]]`, "
        "or run `wheelmend rebase`."
    )
    return _without_proof(result, hint)


def _without_proof(result: PatchResult, hint: str) -> PatchResult:
    *others, last = result.doubts
    return result.failing(*others, _with_hint(last, hint))


def _with_hint(doubt: WheelmendError, hint: str) -> PatchError:
    return PatchError(
        doubt.what,
        kind=doubt.kind,
        where=doubt.subject,
        details=doubt.details,
        hint=f"{doubt.hint} {hint}".strip(),
        **doubt.place,
    )
