"""The errors that a user can cause. All derive from WheelmendError."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from enum import Enum
from typing import TYPE_CHECKING, ClassVar, TypedDict

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class ErrorKind(str, Enum):
    """What went wrong, for programs to test. The wording of a message may change."""

    BAD_INPUT = "bad_input"
    USAGE = "usage"
    INVALID_SPEC = "invalid_spec"
    DOES_NOT_FIT = "does_not_fit"  # a patch failed in a way that no kind below names
    NO_SUCH_FILE = "no_such_file"
    NO_SUCH_SCOPE = "no_such_scope"
    NO_MATCH = "no_match"
    WRONG_COUNT = "wrong_count"
    PROTECTED_FILE = "protected_file"
    HALF_APPLIED = "half_applied"
    DEPENDENCY_FAILED = "dependency_failed"  # a patch in `depends_on` failed, or is missing
    LEFT_BEHIND = "left_behind"  # a patch is for an older release, and nothing says why it ends
    OUT_OF_RANGE = "out_of_range"  # no patch is for a package of the image, and none says why
    UNPROVEN = "unproven"  # a patch changed nothing, and nothing proves that the fix is there
    SYNTAX_ERROR = "syntax_error"
    UNDEFINED_NAME = "undefined_name"
    REDEFINED_NAME = "redefined_name"
    HIDDEN_MODULE = "hidden_module"
    BREAKS_PACKAGE = "breaks_package"  # other code of the package no longer works
    CONFLICT = "conflict"  # a rebase waits for a person
    CHECK_FAILED = "check_failed"
    DEFECTS_FOUND = "defects_found"
    NOT_VERIFIED = "not_verified"
    NOTHING_TO_FIX = "nothing_to_fix"
    INTERRUPTED = "interrupted"  # only the command line reports this kind and the next
    INTERNAL_ERROR = "internal_error"

    def __str__(self) -> str:
        return self.value


class ErrorPlace(TypedDict, total=False):
    """The fields of an error that say where it happened. WheelmendError describes each."""

    patch: str | None
    edit: int | None
    op: str | None
    key: str | None
    spec_file: str | None
    spec_line: int | None
    path: str | None
    scope: str | None
    line: int | None


class WheelmendError(Exception):
    """Says what went wrong, where, and what to do next.

    Attributes:
        what: The problem, in one line.
        hint: The next step.
        command: A command line that the hint leads up to, ready to copy, or None.
        details: Quoted material, such as the nearest code or the end of a log.
        kind: The problem, for programs.
        subject: A place that no field below describes, such as an option or a URL.
            The constructor takes it as `where`.
        patch: The id of the patch.
        edit: The number of the `[[edit]]` table in the patch, from 1.
        op: The operation of that edit.
        key: The key in the spec that is wrong.
        spec_file: The path of the spec file.
        spec_line: The line in the spec file, from 1.
        path: The path of a file inside the package.
        scope: The class or function in that file.
        line: The line in that file, from 1.
    """

    exit_status: ClassVar[int] = 2
    kind = ErrorKind.BAD_INPUT
    command: str | None = None

    patch: str | None = None
    edit: int | None = None
    op: str | None = None
    key: str | None = None
    spec_file: str | None = None
    spec_line: int | None = None
    path: str | None = None
    scope: str | None = None
    line: int | None = None

    def __init__(
        self,
        what: str,
        *,
        where: str = "",
        hint: str = "",
        details: str = "",
        kind: ErrorKind | None = None,
        **place: "Unpack[ErrorPlace]",
    ) -> None:
        super().__init__(what)
        self.what = what
        self.subject = where
        self.hint = hint
        self.details = details
        self.kind = kind or self.kind
        self.locate(**place)

    def locate(self, **place: "Unpack[ErrorPlace]") -> "Self":
        """Set the given fields unless they are set already, and return this error."""
        for name, value in place.items():
            if getattr(self, name) is None:
                setattr(self, name, value)
        return self

    @property
    def place(self) -> ErrorPlace:
        """The fields that say where the error happened, by name."""
        return ErrorPlace(
            patch=self.patch,
            edit=self.edit,
            op=self.op,
            key=self.key,
            spec_file=self.spec_file,
            spec_line=self.spec_line,
            path=self.path,
            scope=self.scope,
            line=self.line,
        )

    @property
    def where(self) -> str:
        """The place in words: first in the spec, then in the package."""
        parts = [self.where_in_spec, self.subject, self.path, self.scope]
        return ", ".join(part for part in parts if part)

    @where.setter
    def where(self, subject: str) -> None:
        self.subject = subject

    @property
    def where_in_spec(self) -> str:
        """The first part of `where`: the place in the spec, or "" if there is none."""
        parts = self._place_in_spec()
        if self.key and f"`{self.key}`" not in self.what:
            parts.append(f"`{self.key}`")
        return ", ".join(part for part in parts if part)

    def _place_in_spec(self) -> list[str | None]:
        """Return the spec's file and line or, if the line is unknown, the patch and the edit."""
        if self.spec_file and self.spec_line:
            return [f"{self.spec_file}:{self.spec_line}"]
        parts = [self.spec_file]
        if self.patch and not self.spec_file:
            parts.append(f"patch {self.patch}")
        if self.edit:
            parts.append(f"edit {self.edit} ({self.op})" if self.op else f"edit {self.edit}")
        return parts

    def __str__(self) -> str:
        headline = f"{self.where}: {self.what}" if self.where else self.what
        return "\n".join(filter(None, [headline, self.details, self.hint, self.command]))


class SpecError(WheelmendError):
    """A vendor folder, a patch file or a pattern is invalid."""

    kind = ErrorKind.INVALID_SPEC


class InputError(WheelmendError):
    """The call is wrong, or a source, a wheel or a folder cannot be used."""


class PatchError(WheelmendError):
    """A patch does not fit the code that is there."""

    exit_status = 1
    kind = ErrorKind.DOES_NOT_FIT


class CheckError(WheelmendError):
    """A behaviour check did not show that its patch fixes the defect."""

    exit_status = 1
    kind = ErrorKind.CHECK_FAILED


class AuditError(WheelmendError):
    """An audit found code that cannot work."""

    exit_status = 1
    kind = ErrorKind.DEFECTS_FOUND


class VerificationError(WheelmendError):
    """A wheel is unsound, or is not what an interpreter or a container would run."""

    exit_status = 1
    kind = ErrorKind.NOT_VERIFIED


class NothingToFixError(WheelmendError):
    """No patch is left to apply to this release."""

    exit_status = 3
    kind = ErrorKind.NOTHING_TO_FIX


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a hint that names the closest of the known names, or "" if none is close."""
    closest = get_close_matches(name, list(known), n=1)
    return f"Did you mean `{closest[0]}`?" if closest else ""


@contextmanager
def located(**place: "Unpack[ErrorPlace]") -> Iterator[None]:
    """Add these fields to any WheelmendError that is raised inside the block."""
    try:
        yield
    except WheelmendError as error:
        error.locate(**place)
        raise


@contextmanager
def concerning(subject: str) -> Iterator[None]:
    """Name an option or a file on disk in any error that is raised inside the block."""
    try:
        yield
    except WheelmendError as error:
        error.subject = f"{subject}, {error.subject}" if error.subject else subject
        raise
