"""Decides whether a patch that changed nothing may let a wheel out.

Planning calls `weigh_unproven`. A patch that has a check stays unproven until the check has had
its chance to run. Then one of the `after_` functions gives the final result.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from wheelmend.errors import WheelmendError
from wheelmend.planner.result import PatchResult
from wheelmend.spec.vendor import Vendor


def weigh_unproven(
    result: PatchResult, errors: Sequence[WheelmendError], vendor: Vendor
) -> PatchResult:
    """Return the result, given an error for each edit that shows neither fix nor defect."""
    result = replace(result, unproven=tuple(errors))
    if not errors or vendor.check_file(result.id):
        return result
    hint = (
        "If the fix was made by hand, start from the untouched files. If upstream made it, "
        f"run `wheelmend rebase`. Or prove it with a check, {result.id}_check.py, "
        "or with a `[[fixed_when]]`."
    )
    return _without_proof(result, hint)


def after_passed_check(result: PatchResult) -> PatchResult:
    """Return the result of a patch whose check passed on the final wheel."""
    return replace(result, unproven=())


def after_failed_check(result: PatchResult, error: WheelmendError) -> PatchResult:
    """Return the result of a patch that changed nothing, and whose check failed."""
    return replace(result, unproven=(error,)).failing(error)


def after_no_check(result: PatchResult, why: str) -> PatchResult:
    """Return the result of a patch whose check did not run. `why` gives the reason."""
    if not result.unproven:
        return result
    hint = (
        f"Its check could prove it, but {why}. Let the check run, add a `[[fixed_when]]`, "
        "or run `wheelmend rebase`."
    )
    return _without_proof(result, hint)


def _without_proof(result: PatchResult, hint: str) -> PatchResult:
    *others, last = result.unproven
    last = copy(last)
    last.hint = f"{last.hint} {hint}".strip()
    return result.failing(*others, last)
