"""What it means for a patch that one which it depends on was not applied."""

from collections.abc import Iterable
from dataclasses import replace

from packaging.version import Version

from wheelmend.errors import ErrorKind, PatchError
from wheelmend.planner.result import Outcome, PatchResult
from wheelmend.spec.patch import Patch


def failed_dependency(patch: Patch, earlier: Iterable[PatchResult]) -> PatchError | None:
    """Return an error if the patch depends on one that failed. Its own errors would mislead."""
    names = _dependencies_having(Outcome.FAILED, patch, earlier)
    if not names:
        return None
    error = PatchError(
        f"it was not tried, because it depends on {names}, which failed",
        kind=ErrorKind.DEPENDENCY_FAILED,
        key="depends_on",
        hint=f"Make {names} fit first.",
    )
    return patch.locate(error)


def noting_absent_dependencies(
    result: PatchResult, patch: Patch, earlier: Iterable[PatchResult], version: Version
) -> PatchResult:
    """Return the result, with a word about the patch's dependencies that are out of range.

    The patch is still tried, because a range often ends where upstream took the fix.
    """
    names = _dependencies_having(Outcome.OUT_OF_RANGE, patch, earlier)
    if not names:
        return result
    what = f"it depends on {names}, whose `versions` leave out {version}"
    if result.outcome is Outcome.FAILED:
        hint = "Unless this release has that code already, give the patches the same `versions`."
        error = patch.locate(PatchError(what, key="depends_on", hint=hint))
        return replace(result, problems=(*result.problems, error))
    if result.outcome is Outcome.APPLIED:
        place = f"{patch.file.path}:{patch.file.line_of('depends_on')}"
        warning = f"{place}: {what}. Its edits fit, but check that this release has what they use."
        return replace(result, warnings=(*result.warnings, warning))
    return result


def _dependencies_having(outcome: Outcome, patch: Patch, earlier: Iterable[PatchResult]) -> str:
    """Return the ids of the patch's dependencies with this outcome, joined by commas."""
    dependencies = [result for result in earlier if result.id in patch.depends_on]
    return ", ".join(result.id for result in dependencies if result.outcome is outcome)
