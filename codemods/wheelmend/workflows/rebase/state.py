"""What a rebase saves when it stops at a conflict."""

from dataclasses import dataclass, field
from enum import Enum
from hashlib import sha256

from wheelmend.errors import InputError
from wheelmend.formats.litter import is_litter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.workflows.rebase.draft import SpecDraft
from wheelmend.workflows.rebase.result import RebaseConflict, RebasedEdit


class Phase(Enum):
    """How far the work folder is. Each phase is saved before its first change to any file."""

    FILLING = "filling"  # the merged files are being written
    WAITING = "waiting"  # the user resolves the conflicts
    FINISHING = "finishing"  # the specs are proven, and are being written
    ABORTING = "aborting"


@dataclass
class State:
    """A rebase that is under way.

    Attributes:
        vendor: The absolute path of the vendor folder.
        specs: The SHA-256 of each patch file and payload when the rebase began.
        source: The new release.
        base: The base that the user named, if any.
        drop_older: Whether to remove what only older releases need.
        draft: The work on the patches before the one that has conflicts.
        version: The version of the new release.
        patch: The id of the patch that has conflicts.
        before_build: Whether those are in the source tree, and not in the wheel.
        conflicts: Those conflicts.
        edits: What became of that patch's edits.
        originals: For each file that its merge changed, the SHA-256 that the file had before.
        files: The SHA-256 of each file in the work folder, as it was written or last captured.
    """

    vendor: str
    specs: dict[str, str]
    source: Source
    base: Source | None
    drop_older: bool
    draft: SpecDraft = field(default_factory=SpecDraft)
    phase: Phase = Phase.FILLING
    version: str = ""
    patch: str = ""
    before_build: bool = False
    conflicts: tuple[RebaseConflict, ...] = ()
    edits: tuple[RebasedEdit, ...] = ()
    originals: dict[str, str | None] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)

    def require_same_specs(self, vendor: Vendor) -> None:
        """Raise if a patch or a payload was changed since the rebase began, by anything else."""
        now = fingerprint(vendor)
        changed = []
        for name in sorted({*self.specs, *now}):
            allowed = {self.specs.get(name)}
            if self.phase is Phase.FINISHING and name in self.draft.files:
                allowed.add(digest(self.draft.files[name]))
            if now.get(name) not in allowed:
                changed.append(name)
        if changed:
            raise InputError(
                f"{', '.join(changed)} changed since the rebase began",
                where=vendor.folder,
                hint="Undo that, and continue. Or start again with another --work folder, and "
                "copy your resolved files into it. They are still in this one.",
            )


def fingerprint(vendor: Vendor) -> dict[str, str]:
    """Return the SHA-256 of the files that decide what the patches do.

    vendor.toml and the Python files beside it may change: pins and checks often have to.
    """
    names = filter(_is_spec, vendor.files)
    return {name: sha256(vendor.files[name]).hexdigest() for name in names}


def digest(content: bytes | None) -> str | None:
    """Return the SHA-256 of a file's content, or None if there is no file."""
    return None if content is None else sha256(content).hexdigest()


def _is_spec(name: str) -> bool:
    is_check = "/" not in name and name.endswith(".py")
    is_staged = name.startswith(".")
    return not (name == VENDOR_FILE or is_check or is_staged or is_litter(name))
