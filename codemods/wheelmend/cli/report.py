"""A plan's outcomes, for people and as JSON."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wheelmend.cli.output import say_json, say_table
from wheelmend.errors import WheelmendError

if TYPE_CHECKING:
    from wheelmend.planner.result import PatchResult, Plan
    from wheelmend.workflows.checks.run import CheckResult


def say_outcomes(plan: "Plan", checks: Sequence["CheckResult"] = (), *, err: bool = False) -> None:
    notes = {check.patch_id: check.summary for check in checks}
    rows = [(patch.outcome, patch.id, notes.get(patch.id, "")) for patch in plan.patches]
    say_table(rows, indent="  ", err=err)


def error_json(error: WheelmendError) -> dict[str, str]:
    return {"where": error.where, "what": error.what, "details": error.details, "hint": error.hint}


def patch_json(patch: "PatchResult") -> dict[str, object]:
    return {
        "id": patch.id,
        "outcome": str(patch.outcome),
        "summary": patch.summary,
        "files": list(patch.paths),
        "problems": [error_json(problem) for problem in patch.problems],
    }


def checked_patches_json(plan: "Plan", checks: Sequence["CheckResult"]) -> list[dict[str, object]]:
    results = {check.patch_id: check.as_json() for check in checks}
    return [patch_json(patch) | {"check": results.get(patch.id)} for patch in plan.patches]


@contextmanager
def refusals_as_json(enabled: bool) -> Iterator[None]:
    """A job that asked for JSON gets it also when there is no wheel."""
    try:
        yield
    except WheelmendError as error:
        if enabled:
            from wheelmend.planner.verdict import Refusal

            patches = error.plan.patches if isinstance(error, Refusal) else ()
            outcomes = [patch_json(patch) for patch in patches]
            say_json(
                {"wheel": None, "version": None, "patches": outcomes, "error": error_json(error)}
            )
        raise
