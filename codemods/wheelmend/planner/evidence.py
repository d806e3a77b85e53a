"""Weighs what the edits of a patch found. No operation decides that a patch is applied."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from wheelmend.editing.edit import Effect, UnprovenError
from wheelmend.errors import ErrorKind, PatchError
from wheelmend.planner.result import Outcome
from wheelmend.spec.patch import Patch


class Conclusion(Enum):
    """What the edits of a patch show, taken together."""

    CHANGED = auto()  # every edit was made, or had nothing to do
    PROVEN = auto()  # nothing changed, and each edit has its own proof
    UNPROVEN = auto()  # nothing changed and nothing speaks against the fix, but proof is missing
    FAILED = auto()


@dataclass(frozen=True)
class Evidence:
    """What the edits of a patch show, before any check runs.

    Attributes:
        conclusion: What they show.
        problems: Why the patch fails in either format. An unproven patch has some if
            format 1 does not take it for applied.
        unproven: For an unproven patch, an error of kind UNPROVEN for each edit without proof.
    """

    conclusion: Conclusion
    problems: tuple[PatchError, ...] = ()
    unproven: tuple[PatchError, ...] = ()

    @property
    def outcome(self) -> Outcome:
        """The outcome in format 1, which does not ask for proof."""
        if self.problems:
            return Outcome.FAILED
        return Outcome.APPLIED if self.conclusion is Conclusion.CHANGED else Outcome.ALREADY_APPLIED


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
        return Evidence(Conclusion.FAILED if problems else Conclusion.CHANGED, tuple(problems))
    if not errors:
        return Evidence(Conclusion.PROVEN)

    # In format 1, one edit that looks made is enough for those that show nothing either way.
    problems = [error for error in errors if not (looks_made and error in doubts)]
    if len(doubts) < len(errors):
        return Evidence(Conclusion.FAILED, tuple(problems))
    return Evidence(Conclusion.UNPROVEN, tuple(problems), tuple(map(_unproven, doubts)))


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
