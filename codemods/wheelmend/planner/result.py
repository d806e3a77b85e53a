"""The result of planning. It must not import LibCST, because wheels/ uses it and needs none."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum

from wheelmend.errors import WheelmendError


class Outcome(str, Enum):
    """What happened to one patch.

    Attributes:
        APPLIED: Its edits were made.
        ALREADY_APPLIED: The files had the result of its edits already.
        FIXED_UPSTREAM: One of its `fixed_when` conditions matched.
        OUT_OF_RANGE: Its `versions`, `local` or `[[left_out]]` exclude the release.
        FAILED: It does not fit the files.
    """

    APPLIED = "applied"
    ALREADY_APPLIED = "already_applied"
    FIXED_UPSTREAM = "fixed_upstream"
    OUT_OF_RANGE = "out_of_range"
    FAILED = "failed"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class PatchResult:
    """The result of one patch.

    Attributes:
        id: The name of the patch file, without `.toml`.
        summary: The patch's `summary`.
        outcome: What happened to the patch.
        upstream: The patch's link to upstream's report or fix.
        status: The patch's `status`, such as "submitted".
        paths: The files that it changed.
        problems: The reasons why it failed, if it did.
        warnings: Its warnings, each after the spec file and line that it is about.
        unproven: The reasons why nothing proves that the files have the fix. If the patch has not
            failed, its check has yet to decide.
        skips_check: Whether the `fixed_when` that matched says `check = false`.
        reason: Why the release does without a patch that is out of range, if its spec says so.
        left_behind: Whether it is for an older release, and has no such reason. A build stops then.
    """

    id: str
    summary: str
    outcome: Outcome
    upstream: str | None = None
    status: str | None = None
    paths: tuple[str, ...] = ()
    problems: tuple[WheelmendError, ...] = ()
    warnings: tuple[str, ...] = ()
    unproven: tuple[WheelmendError, ...] = ()
    skips_check: bool = False
    reason: str | None = None
    left_behind: bool = False

    @property
    def has_fix_already(self) -> bool:
        """Whether the patch changed nothing, because the files seem to have the fix."""
        return self.outcome in (Outcome.ALREADY_APPLIED, Outcome.FIXED_UPSTREAM)

    @property
    def proven(self) -> bool | None:
        """Whether it is proven that the files had the fix. None if nothing suggests they had."""
        if self.unproven:
            return False
        return True if self.has_fix_already else None

    def failing(self, *problems: WheelmendError) -> "PatchResult":
        """Return this result as failed, with these problems after its own."""
        return replace(self, outcome=Outcome.FAILED, problems=(*self.problems, *problems))


@dataclass(frozen=True)
class Plan:
    """What a vendor's patches would change in a release.

    Paths are upstream's, so METADATA stands under upstream's `.dist-info` folder.

    Attributes:
        patches: The result of each patch, in the order of application.
        changes: The new bytes of each changed path, or None if the file is deleted.
            It is empty if any patch failed.
        executable: The changed paths whose execute bit a patch sets or clears.
            The other files keep theirs.
        source_changes: The changes made before the build, by their path in the source tree.
    """

    patches: tuple[PatchResult, ...]
    changes: Mapping[str, bytes | None]
    executable: Mapping[str, bool] = field(default_factory=dict)
    source_changes: Mapping[str, bytes | None] = field(default_factory=dict)

    @property
    def warnings(self) -> list[str]:
        """Every patch's warnings, each after its id."""
        return [f"{patch.id}: {warning}" for patch in self.patches for warning in patch.warnings]

    def failing(self, problems: Iterable[WheelmendError]) -> "Plan":
        """Return the plan with these problems, each under the patch that it names."""
        results = {result.id: result for result in self.patches}
        for problem in problems:
            assert problem.patch
            results[problem.patch] = results[problem.patch].failing(problem)
        has_failed = any(result.problems for result in results.values())
        return Plan(tuple(results.values()), {}) if has_failed else self

    def having(self, outcome: Outcome) -> tuple[PatchResult, ...]:
        """Return the results of the patches with this outcome."""
        return tuple(patch for patch in self.patches if patch.outcome is outcome)
