"""The result of one patch's check."""

from dataclasses import dataclass
from enum import Enum


class Verdict(str, Enum):
    """The outcome of one patch's check."""

    PROVEN = "proven"
    NO_CHECK = "no_check"
    NOT_RUN = "not_run"
    NOT_REPRODUCED = "not_reproduced"
    NOT_FIXED = "not_fixed"
    BROKEN = "broken"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class CheckResult:
    """The result of one patch's check.

    Attributes:
        patch_id: The patch that was checked.
        verdict: The outcome, for programs.
        summary: The outcome, in a few words.
        hint: The next step, if the patch was not proven.
        details: The traceback or the output that shows the problem.
        missing: The packages that the check needs and the interpreter lacks.
        reproduced: The name and the error message of each test that failed on upstream.
        warnings: Problems with the check that do not change the verdict.
        only_warns: Whether any verdict is at most a warning, as some are in spec format 1.
        deselected: Whether it is NOT_RUN because `-k` selects no test of the defect.
    """

    patch_id: str
    verdict: Verdict
    summary: str
    hint: str = ""
    details: str = ""
    missing: tuple[str, ...] = ()
    reproduced: tuple[tuple[str, str], ...] = ()
    warnings: tuple[str, ...] = ()
    only_warns: bool = False
    deselected: bool = False

    @property
    def is_acceptable(self) -> bool:
        """Whether the check proved its patch, or the patch has no check."""
        return self.verdict in (Verdict.PROVEN, Verdict.NO_CHECK)

    @property
    def failed(self) -> bool:
        """Whether the check ran, and its result stops the wheel."""
        if self.only_warns:
            return False
        return self.verdict in (Verdict.NOT_REPRODUCED, Verdict.NOT_FIXED, Verdict.BROKEN)

    def as_json(self) -> dict[str, object]:
        """Return the result as `--json` prints it."""
        return {
            "id": self.patch_id,
            "verdict": self.verdict.value,
            "summary": self.summary,
            "reproduced": dict(self.reproduced),
            "missing": list(self.missing),
            "details": self.details,
            "warnings": list(self.warnings),
        }
