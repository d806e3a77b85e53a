"""Every error that a user can cause, under one root."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import ClassVar


class WheelmendError(Exception):
    """Says where it went wrong, what went wrong and what to do next.

    `details` is quoted material, such as the nearest code or the end of a log.
    """

    exit_status: ClassVar[int] = 2

    def __init__(self, what: str, *, where: str = "", hint: str = "", details: str = "") -> None:
        super().__init__(what)
        self.what = what
        self.where = where
        self.hint = hint
        self.details = details

    def __str__(self) -> str:
        headline = f"{self.where}: {self.what}" if self.where else self.what
        return "\n".join(filter(None, [headline, self.details, self.hint]))


class SpecError(WheelmendError):
    """A vendor folder, a patch file or a pattern is invalid."""


class InputError(WheelmendError):
    """The call is wrong, or a source, a wheel or a folder cannot be used."""


class PatchError(WheelmendError):
    """A patch does not fit the code that is there."""

    exit_status = 1


class CheckError(WheelmendError):
    """A behaviour check did not show that its patch fixes the defect."""

    exit_status = 1


class VerificationError(WheelmendError):
    """A wheel is unsound, or is not what an interpreter or a container would run."""

    exit_status = 1


class NothingToFixError(WheelmendError):
    """No patch is left to apply to this release."""

    exit_status = 3


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A hint that names the closest of the known names, or "" if none is close."""
    closest = get_close_matches(name, list(known), n=1)
    return f"Did you mean `{closest[0]}`?" if closest else ""
