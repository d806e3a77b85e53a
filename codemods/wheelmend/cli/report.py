"""Words what every command may have to report: the outcome of each patch, and errors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wheelmend.cli.output import (
    Cell,
    escaped,
    say,
    say_block,
    say_labelled,
    say_table,
    say_verbatim,
)
from wheelmend.errors import NothingToFixError, PatchError, WheelmendError

if TYPE_CHECKING:
    from wheelmend.checks.result import CheckResult
    from wheelmend.planner.result import PatchResult, Plan
    from wheelmend.planner.verdict import Refusal

_LONG_PLACE = 100  # After a place with more characters, the problem gets a line of its own.


def say_outcomes(plan: "Plan", checks: Sequence["CheckResult"] = (), *, err: bool = False) -> None:
    """Print a table of each patch's outcome and the result of its check."""
    by_patch = {check.patch_id: check for check in checks}
    rows = [_row(patch, by_patch.get(patch.id)) for patch in plan.patches]
    say_table(rows, indent="  ", err=err)


def _row(patch: "PatchResult", check: "CheckResult | None") -> tuple[object, ...]:
    """Return a patch's row. It is not green if its check failed or did not run."""
    if patch.left_behind:
        return Cell(str(patch.outcome), "red"), patch.id, Cell("left behind", "red")
    if check is None:
        return patch.outcome, patch.id, patch.reason or ""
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


def say_failure(error: WheelmendError) -> None:
    """Print an error on standard error, after the outcome of each patch if it has those."""
    if refusal := refusal_of(error):
        for patch in refusal.plan.patches:
            for problem in patch.problems:
                say_error(problem)
                say(err=True)
        say(f"{refusal.package} {refusal.version}", err=True)
        say_outcomes(refusal.plan, err=True)
        say(err=True)
    say_error(error, label="nothing to apply" if isinstance(error, NothingToFixError) else "error")


def say_error(error: WheelmendError, *, label: str = "error") -> None:
    """Print an error on standard error: the place and the problem, details, and the next step."""
    first, *others = _headline(error)
    say_labelled(f"{label}:", first, colour="red", err=True)
    for line in others:
        say(line, err=True)
    say_block(error.details, indent="  ", err=True)
    if error.hint:
        say_labelled("  next:", error.hint, err=True)
    if error.command:
        say_verbatim(f"    {error.command}", err=True)


def error_text(error: WheelmendError) -> str:
    """Return an error as plain text, to quote in a report."""
    parts = [*map(escaped, _headline(error)), error.details, escaped(error.hint)]
    parts.append(escaped(error.command or ""))
    return "\n".join(filter(None, parts))


def _headline(error: WheelmendError) -> list[str]:
    """Return the place and the problem, in one line or two."""
    parts = [error.where_in_spec, error.subject, *_place_in_package(error)]
    place = ", ".join(filter(None, parts))
    if not place:
        return [error.what]
    if len(place) > _LONG_PLACE:
        return [f"{place}:", f"  {error.what}"]
    return [f"{place}: {error.what}"]


def _place_in_package(error: WheelmendError) -> list[str]:
    """Return the file, the line and the scope, as far as they are known."""
    parts = []
    if error.path and error.line:
        parts.append(f"{error.path}:{error.line}")
    elif error.path:
        parts.append(error.path)
    elif error.line:
        parts.append(f"line {error.line}")
    if error.scope:
        parts.append(error.scope)
    return parts
