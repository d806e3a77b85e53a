"""Weighs what the edits of a patch found. No operation decides that a patch is applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wheelmend.editing.edit import Effect, UnprovenError
from wheelmend.errors import ErrorKind, PatchError
from wheelmend.planner.result import Outcome
from wheelmend.spec.patch import Patch


@dataclass(frozen=True)
class Evidence:
    """What the edits of a patch show, before any check runs.

    Attributes:
        problems: Why the patch fails, if it does.
        unproven: An error for each edit without proof, if nothing changed and nothing speaks
            against the fix. The patch is then ALREADY_APPLIED only if something else proves it.
    """

    outcome: Outcome
    problems: tuple[PatchError, ...] = ()
    unproven: tuple[PatchError, ...] = ()


def weigh(
    patch: Patch, effects: Mapping[Effect, Sequence[int]], errors: Sequence[PatchError]
) -> Evidence:
    """Return what a patch's edits show, given the edits that had each effect, and their errors."""
    changed = effects.get(Effect.CHANGED, [])
    doubts = [error for error in errors if isinstance(error, UnprovenError)]
    likely = [doubt for doubt in doubts if doubt.is_likely]
    looks_made = [*effects.get(Effect.PRESENT, []), *(doubt.edit for doubt in likely if doubt.edit)]

    if changed:
        problems = [error for error in errors if error not in likely]
        if looks_made:
            problems.append(_half_applied(patch, sorted(looks_made), changed))
        return Evidence(Outcome.FAILED if problems else Outcome.APPLIED, tuple(problems))
    if len(doubts) < len(errors):
        # Beside an edit that looks made, one that shows nothing either way is no news.
        problems = [error for error in errors if not (looks_made and error in doubts)]
        return Evidence(Outcome.FAILED, tuple(problems))
    return Evidence(Outcome.ALREADY_APPLIED, unproven=tuple(map(_unproven, doubts)))


def _unproven(doubt: UnprovenError) -> PatchError:
    """Return an error that says what an edit saw, and that this is no proof."""
    return PatchError(
        f"nothing proves that this edit was made: {doubt.what}",
        kind=ErrorKind.UNPROVEN,
        where=doubt.subject,
        details=doubt.details,
        hint=doubt.advice,
        **doubt.place,
    )


def _half_applied(patch: Patch, made: Sequence[int], changed: Sequence[int]) -> PatchError:
    error = PatchError(
        f"the patch is half applied: the result of {_name_edits(patch, made)} is there, "
        f"and that of {_name_edits(patch, changed)} is not",
        kind=ErrorKind.HALF_APPLIED,
        hint="Start from unpatched files. If upstream made part of the fix, limit that edit "
        "with its own `versions`.",
    )
    return patch.locate(error, made[0])


def _name_edits(patch: Patch, numbers: Sequence[int]) -> str:
    lines = ", ".join(str(patch.line_of(number)) for number in numbers)
    if len(numbers) == 1:
        return f"the edit at line {lines}"
    return f"the edits at lines {lines}"
