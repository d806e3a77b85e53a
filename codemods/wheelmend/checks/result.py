"""The result of a patch's check, and the error for one that proves nothing."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from wheelmend.errors import CheckError
from wheelmend.spec.vendor import Vendor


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
        verdict: The outcome, for programs.
        summary: The outcome, in a few words.
        hint: The next step, if the patch was not proven.
        details: The traceback or the output that shows the problem.
        missing: The packages that the check needs and the interpreter lacks.
        reproduced: The name and the error message of each test that failed on upstream.
        warnings: Problems with the check that do not change the verdict.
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
    deselected: bool = False

    @property
    def is_acceptable(self) -> bool:
        """Whether the check proved its patch, or the patch has no check."""
        return self.verdict in (Verdict.PROVEN, Verdict.NO_CHECK)

    @property
    def failed(self) -> bool:
        """Whether the check ran, and its result stops the wheel."""
        return self.verdict in (Verdict.NOT_REPRODUCED, Verdict.NOT_FIXED, Verdict.BROKEN)

    def error(self, vendor: Vendor) -> CheckError:
        """Return the error for a check that did not prove its patch."""
        where = f"{vendor.name}/{vendor.check_file(self.patch_id)}"
        return CheckError(
            self.summary, patch=self.patch_id, where=where, details=self.details, hint=self.hint
        )


def unproven(checks: Sequence[CheckResult]) -> list[CheckResult]:
    """Return the checks that failed or did not run.

    A check that `-k` left out is among them only if it left out all the others too.
    """
    selected = [check for check in checks if not check.deselected]
    if all(check.verdict is Verdict.NO_CHECK for check in selected):
        selected = list(checks)
    return [check for check in selected if not check.is_acceptable]


def require_proof(vendor: Vendor, checks: Sequence[CheckResult]) -> None:
    """Raise one CheckError for all the checks that did not prove their patch."""
    errors = [check.error(vendor) for check in unproven(checks)]
    if len(errors) > 1:
        what = f"{len(errors)} checks did not prove their patches"
        raise CheckError(what, where=vendor.name, details="\n\n".join(map(str, errors)))
    if errors:
        raise errors[0]
