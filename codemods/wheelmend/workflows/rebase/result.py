"""The result of a rebase."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

if TYPE_CHECKING:
    from wheelmend.checks.result import CheckResult
    from wheelmend.workflows.audit.result import Audit


class EditResult(str, Enum):
    """What became of one edit.

    Attributes:
        CARRIED: It applies as written, and the merge agrees.
        ABSORBED: Upstream made the same change, or the user resolved a conflict upstream's way.
        FOLLOWED: Its file, class or function was moved or renamed.
        MERGED: Another edit stands in for it, made by the merge or from the user's resolution.
        CONFLICT: Both changed the same thing, or what it changes or uses is gone.
    """

    CARRIED = "carried"
    ABSORBED = "absorbed"
    FOLLOWED = "followed"
    MERGED = "merged"
    CONFLICT = "conflict"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class RebasedEdit:
    """What became of one edit in one file. `file` is the path in the new release."""

    patch: str
    file: str
    result: EditResult


@dataclass(frozen=True)
class RebaseConflict:
    """A place in the work folder that a person has to resolve. `line` counts from 1."""

    patch: str
    file: str
    line: int
    reason: str


@dataclass(frozen=True)
class ReviewItem:
    """A place that needs no decision, but where a person should read the result."""

    patch: str
    file: str
    reason: str


@dataclass(frozen=True)
class Rebase:
    """What a rebase did. With conflicts, it has changed no spec and waits in `work`.

    Attributes:
        vendor: The name of the vendor.
        package: The name of the package.
        version: The new release.
        work: The work folder. It exists only while there are conflicts.
        bases: The release that each patch was moved from, by the patch's id.
        left_alone: Why each other patch was not moved, by its id.
        edits: What became of each edit, up to the first patch with a conflict.
        conflicts: What is left to resolve.
        review: The edits that upstream's changes may bear on, and lines that the merge wrote.
        written: The files of the vendor folder that were written.
        removed: Those that were removed.
        checks: The results of the patches' checks on the new release.
        audit: The audit of the patched release, if the vendor has an `[audit]` table for it.
        todo: What is left for the user, such as pinning the new release.
    """

    vendor: str
    package: str
    version: Version
    work: Path
    bases: Mapping[str, str] = field(default_factory=dict)
    left_alone: Mapping[str, str] = field(default_factory=dict)
    edits: tuple[RebasedEdit, ...] = ()
    conflicts: tuple[RebaseConflict, ...] = ()
    review: tuple[ReviewItem, ...] = ()
    written: tuple[Path, ...] = ()
    removed: tuple[Path, ...] = ()
    checks: tuple["CheckResult", ...] = ()
    audit: "Audit | None" = None
    todo: tuple[str, ...] = ()
