"""Reports the outcome of each patch in a plan, for people and as JSON."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from wheelmend.cli.messages import error_json, say_error
from wheelmend.cli.output import Cell, say, say_table
from wheelmend.errors import NothingToFixError, PatchError, WheelmendError

if TYPE_CHECKING:
    from wheelmend.checks.result import CheckResult
    from wheelmend.planner.result import PatchResult, Plan
    from wheelmend.planner.verdict import Refusal

# CI jobs read these keys when `build`, `test`, `hotfix` or `survey` fails without a result.
NO_WHEEL: Mapping[str, object] = {"wheel": None, "version": None, "patches": []}


def say_outcomes(plan: "Plan", checks: Sequence["CheckResult"] = (), *, err: bool = False) -> None:
    """Print a table of each patch's outcome and the result of its check."""
    by_patch = {check.patch_id: check for check in checks}
    rows = [_row(patch, by_patch.get(patch.id)) for patch in plan.patches]
    say_table(rows, indent="  ", err=err)


def _row(patch: "PatchResult", check: "CheckResult | None") -> tuple[object, ...]:
    """Return a patch's row. It is not green if its check failed or did not run."""
    if check is None:
        return patch.outcome, patch.id, ""
    if check.is_acceptable:
        return patch.outcome, patch.id, check.summary
    colour = "red" if check.failed else "yellow"
    return Cell(str(patch.outcome), colour), patch.id, Cell(check.summary, colour)


def refusal_of(error: WheelmendError) -> "Refusal | None":
    """Return the error if it carries a whole plan, else None."""
    if not isinstance(error, (PatchError, NothingToFixError)):
        return None  # without importing the planner
    from wheelmend.planner.verdict import Refusal

    return error if isinstance(error, Refusal) else None


def say_refusal(refusal: "Refusal") -> None:
    """Print the problems and the outcomes of a refused plan on standard error."""
    for patch in refusal.plan.patches:
        for problem in patch.problems:
            say_error(problem)
            say(err=True)
    say(f"{refusal.package} {refusal.version}", err=True)
    say_outcomes(refusal.plan, err=True)
    say(err=True)


def patch_json(patch: "PatchResult") -> dict[str, object]:
    """Return one patch's outcome as JSON."""
    return {
        "id": patch.id,
        "outcome": str(patch.outcome),
        "proven": patch.proven,
        "summary": patch.summary,
        "files": list(patch.paths),
        "problems": [error_json(problem) for problem in patch.problems],
    }


def checked_patches_json(plan: "Plan", checks: Sequence["CheckResult"]) -> list[dict[str, object]]:
    """Return each patch's outcome as JSON, with the result of its check."""
    results = {check.patch_id: check.as_json() for check in checks}
    return [patch_json(patch) | {"check": results.get(patch.id)} for patch in plan.patches]
