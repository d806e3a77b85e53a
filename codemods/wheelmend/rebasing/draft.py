"""What a rebase has worked out: the new specs, and what became of each edit."""

from dataclasses import dataclass, field, replace
from enum import Enum

from wheelmend.editing.overlay import Overlay
from wheelmend.spec.vendor import Vendor


class EditResult(str, Enum):
    """What became of one edit.

    Attributes:
        CARRIED: It applies as written, and the merge agrees.
        ABSORBED: Upstream made the same change, or the user resolved a conflict upstream's way.
        FOLLOWED: Its file, class or function was moved or renamed.
        MERGED: It needs a second anchor or a second edit, for the merge or the user's resolution.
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
    """A place that needs no decision, but where a person should read the result.

    Attributes:
        risk: Orders the places. The higher it is, the likelier a fault.
        why: What makes it so, if anything stands out.
        upstream_change, patch_change: What each side did there, as the lines of a diff.
    """

    patch: str
    file: str
    reason: str
    risk: int = 0
    why: str = ""
    upstream_change: str = ""
    patch_change: str = ""


@dataclass
class SpecDraft:
    """All that a rebase has worked out so far. It is saved when the rebase stops at a conflict.

    Attributes:
        files: The new content of each file of the vendor folder that changes. None removes it.
        executables: Those of the new files that are executable.
        done: The ids of the patches whose edits of the wheel are rebased.
        done_before_build: The same for the edits of the project.
        still_fitting: The ids of the patches that were left alone, and fit the new release.
        bases, left_alone, edits, review: As in `Rebase`.
    """

    files: dict[str, bytes | None] = field(default_factory=dict)
    executables: set[str] = field(default_factory=set)
    done: list[str] = field(default_factory=list)
    done_before_build: list[str] = field(default_factory=list)
    still_fitting: list[str] = field(default_factory=list)
    bases: dict[str, str] = field(default_factory=dict)
    left_alone: dict[str, str] = field(default_factory=dict)
    edits: list[RebasedEdit] = field(default_factory=list)
    review: list[ReviewItem] = field(default_factory=list)

    def applied_to(self, vendor: Vendor) -> Vendor:
        """Return the vendor as it will be."""
        if not self.files:
            return vendor
        files = Overlay(vendor.files, dict(self.files))
        return replace(vendor, files=files, executables=vendor.executables | self.executables)
