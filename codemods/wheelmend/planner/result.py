"""What planning yields. Free of LibCST, so that writers can start before it has loaded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum

from wheelmend.errors import WheelmendError


class Outcome(str, Enum):
    """What became of one patch."""

    APPLIED = "applied"
    ALREADY_APPLIED = "already_applied"
    FIXED_UPSTREAM = "fixed_upstream"
    OUT_OF_RANGE = "out_of_range"
    FAILED = "failed"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class PatchResult:
    """One patch's outcome, with the paths that it changed or the reasons why it failed."""

    id: str
    summary: str
    outcome: Outcome
    upstream: str | None = None
    status: str | None = None
    paths: tuple[str, ...] = ()
    problems: tuple[WheelmendError, ...] = ()
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    """An outcome per patch, and the new bytes of each changed path (None: deleted).

    Paths are upstream's, so METADATA stands under upstream's `.dist-info` folder. `executable`
    holds the changed paths whose execute bit a patch sets or clears; the others keep theirs.
    `source_changes` are those made before the build, by their paths in the source tree.
    """

    patches: tuple[PatchResult, ...]
    changes: Mapping[str, bytes | None]
    executable: Mapping[str, bool] = field(default_factory=dict)
    source_changes: Mapping[str, bytes | None] = field(default_factory=dict)

    @property
    def warnings(self) -> list[str]:
        """Every patch's warnings, each after its id."""
        return [f"{patch.id}: {warning}" for patch in self.patches for warning in patch.warnings]

    def having(self, outcome: Outcome) -> tuple[PatchResult, ...]:
        """The patches with this outcome."""
        return tuple(patch for patch in self.patches if patch.outcome is outcome)
