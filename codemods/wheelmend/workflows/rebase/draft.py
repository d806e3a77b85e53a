"""The new specs, while they are not written yet."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from wheelmend.editing.overlay import Overlay
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.rebase.result import RebasedEdit, ReviewItem
from wheelmend.workflows.vendors.new import VendorFolder


@dataclass
class SpecDraft:
    """All that a rebase has worked out so far. It is saved when the rebase stops at a conflict.

    Attributes:
        files: The new content of each file of the vendor folder that changes. None removes it.
        executables: Those of the new files that are executable.
        done: The ids of the patches whose edits of the wheel are rebased.
        done_before_build: The same for the edits of the source tree.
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

    def write(self, vendor: Vendor) -> None:
        """Write the changes into the vendor's folder.

        Each file is replaced in one step, in an order that keeps every spec valid meanwhile:
        a payload comes before the patch that names it, and goes after it.
        """
        folder = Path(vendor.folder)
        written = {}
        for name in sorted(self.files, key=lambda name: "/" not in name):
            if (content := self.files[name]) is not None:
                written[name] = content
        if written:
            home = VendorFolder(vendor, folder, exists=True)
            home.write(written, executables=frozenset(self.executables))
        for name in [name for name in self.files if name not in written]:
            (folder / name).unlink(missing_ok=True)
            for parent in Path(name).parents[:-1]:
                if (folder / parent).is_dir() and not any((folder / parent).iterdir()):
                    (folder / parent).rmdir()
