"""Makes the edits of one patch, and weighs what they found. No operation decides an outcome."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import libcst as cst

from wheelmend.editing.edit import Edit, Effect, UnprovenError
from wheelmend.editing.search import brief_errors
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError
from wheelmend.planner.result import Outcome
from wheelmend.planner.steps import EditStep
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


@dataclass
class Attempt:
    """The edits of one patch, made on a fork of the workspace.

    Attributes:
        steps: The result of each edit that was tried.
        effects: The numbers of the edits that had each effect.
        errors: Every error so far, even those that `weigh` leaves out.
    """

    patch: Patch
    workspace: Workspace
    steps: list[EditStep] = field(default_factory=list)
    effects: dict[Effect, list[int]] = field(default_factory=dict)
    errors: list[PatchError] = field(default_factory=list)
    _cosmetic: set[int] = field(default_factory=set)

    def run(self, edits: Mapping[int, Edit]) -> None:
        """Make these edits, given by number. All are tried, so one run reports all failures."""
        for number, edit in edits.items():
            self._make(number, edit)
        if Effect.CHANGED not in self.effects:
            return
        for step in list(self.steps):
            edit = edits[step.number]
            if step.effect is Effect.SATISFIED and _is_needed_after_all(edit, self.workspace):
                self.steps.remove(step)
                self.effects[Effect.SATISFIED].remove(step.number)
                self._make(step.number, edit)
        self._write_out()

    def _write_out(self) -> None:
        """Turn each edited tree into bytes, and fail its last edit if the encoding cannot."""
        for path, number in {p: step.number for step in self.steps for p in step.paths}.items():
            try:
                self.workspace.get(path)
            except PatchError as error:
                self.fail(error.locate(path=path), number)

    def _make(self, number: int, edit: Edit) -> None:
        """Make one edit, and record its step."""
        before = self.workspace.copy()
        effect, error = None, None
        try:
            effect = _apply(edit, self.workspace)
        except PatchError as raised:
            error = _unless_misled(raised, edit, self.workspace)
            self.fail(error, number)
        else:
            self.effects.setdefault(effect, []).append(number)
            if edit.is_cosmetic:
                self._cosmetic.add(number)
        self.steps.append(EditStep(number, effect, error, before, self.workspace.copy()))

    def fail(self, error: PatchError, number: int | None = None) -> None:
        """Record an error of the edit with this number, or of the whole patch."""
        self.errors.append(self.patch.locate(error, number))

    def weigh(self) -> Evidence:
        """Return what the edits show, taken together."""
        effects, errors = self.effects, self.errors
        changed = effects.get(Effect.CHANGED, [])
        if errors or Effect.PRESENT in effects:  # upstream may have the fix, in its own layout
            changed = [number for number in changed if number not in self._cosmetic]
        unproven = [error for error in errors if isinstance(error, UnprovenError)]
        likely = [error for error in unproven if error.is_likely]
        looks_made = effects.get(Effect.PRESENT, []) + [
            error.edit for error in likely if error.edit
        ]

        if changed:
            problems = [error for error in errors if error not in likely]
            if looks_made:
                problems.append(_half_applied(self.patch, sorted(looks_made), changed))
            return Evidence(Outcome.FAILED if problems else Outcome.APPLIED, tuple(problems))
        if len(unproven) < len(errors):
            # Beside an edit that looks made, one that shows nothing either way is no news.
            problems = [error for error in errors if not (looks_made and error in unproven)]
            return Evidence(Outcome.FAILED, tuple(problems))
        return Evidence(Outcome.ALREADY_APPLIED, unproven=tuple(map(_as_no_proof, unproven)))


def would_apply(edits: Iterable[Edit], workspace: Workspace) -> bool:
    """Return whether the edits apply. They are made in the workspace, until one does not."""
    has_changed = False
    for edit in edits:
        try:
            with brief_errors():
                effect = _apply(edit, workspace)
        except PatchError:
            return False
        if effect is Effect.PRESENT:
            return False
        if effect is Effect.CHANGED:
            has_changed = True
    return has_changed


def _is_needed_after_all(edit: Edit, workspace: Workspace) -> bool:
    try:
        return edit.is_needed_after_all(workspace)
    except PatchError:  # a later edit renamed or deleted its file or scope
        return False


def _unless_misled(error: PatchError, edit: Edit, workspace: Workspace) -> PatchError:
    """Return the error, or a plain failure if the edit took another edit's code for its result."""
    if not isinstance(error, UnprovenError) or not error.is_likely or not workspace.changes:
        return error
    try:
        _apply(edit, workspace.untouched())
    except PatchError as on_its_own:
        is_as_likely = isinstance(on_its_own, UnprovenError) and on_its_own.is_likely
        if on_its_own.kind is ErrorKind.NO_MATCH and not is_as_likely:
            return on_its_own
    return error


def _apply(edit: Edit, workspace: Workspace) -> Effect:
    """Make an edit, and raise PatchError if LibCST rejects the tree that it builds."""
    try:
        return edit.apply(workspace)
    except cst.CSTValidationError as error:
        raise PatchError(
            f"the edit would not be valid Python: {error}",
            kind=ErrorKind.SYNTAX_ERROR,
            hint="Check its `code`.",
        ) from None


def _as_no_proof(error: UnprovenError) -> PatchError:
    """Return an error that says what an edit saw, and that this is no proof."""
    return PatchError(
        f"nothing proves that this edit was made: {error.what}",
        kind=ErrorKind.UNPROVEN,
        where=error.subject,
        details=error.details,
        hint=error.advice,
        **error.place,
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
