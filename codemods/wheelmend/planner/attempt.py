"""Trying one patch, and judging it by what its edits report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import libcst as cst

from wheelmend.editing.edit import Edit, Effect, UnprovenError
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.planner.result import Outcome


@dataclass
class Attempt:
    """The edits of one patch, made on a fork of the workspace."""

    patch_id: str
    workspace: Workspace
    effects: dict[Effect, list[int]] = field(default_factory=dict)
    errors: list[PatchError] = field(default_factory=list)

    def run(self, edits: Mapping[int, Edit]) -> None:
        """A failed edit does not stop the rest, so that one run reports all failures."""
        for number, edit in edits.items():
            try:
                self.effects.setdefault(self._apply(edit), []).append(number)
            except PatchError as error:
                self.fail(error, f"edit {number} ({edit.op})")

    def would_apply(self, edits: Iterable[Edit]) -> bool:
        """Whether the edits would apply. Unlike `run`, this stops at the first that would not."""
        effects = set()
        for edit in edits:
            try:
                effects.add(self._apply(edit))
            except PatchError:
                return False
            if Effect.PRESENT in effects:
                return False
        return Effect.CHANGED in effects

    def fail(self, error: PatchError, part: str = "") -> None:
        error.where = ", ".join(filter(None, [f"patch {self.patch_id}", part, error.where]))
        self.errors.append(error)

    @property
    def problems(self) -> list[PatchError]:
        changed, present = self.effects.get(Effect.CHANGED), self.effects.get(Effect.PRESENT)
        if present and not changed:
            return [error for error in self.errors if not isinstance(error, UnprovenError)]
        if not (present and changed):
            return self.errors
        half_applied = PatchError(
            f"the patch is half applied: the result of {_edits(present)} is there, "
            f"and that of {_edits(changed)} is not",
            where=f"patch {self.patch_id}",
            hint="Start from unpatched files. If upstream made part of the fix, limit that edit "
            "with its own `versions`.",
        )
        return [*self.errors, half_applied]

    @property
    def outcome(self) -> Outcome:
        if self.problems:
            return Outcome.FAILED
        return Outcome.APPLIED if Effect.CHANGED in self.effects else Outcome.ALREADY_APPLIED

    def _apply(self, edit: Edit) -> Effect:
        try:
            return edit.apply(self.workspace)
        except cst.CSTValidationError as error:
            what = f"the edit would not be valid Python: {error}"
            raise PatchError(what, hint="Check its `code`.") from None


def _edits(numbers: list[int]) -> str:
    return f"edit{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers))}"
