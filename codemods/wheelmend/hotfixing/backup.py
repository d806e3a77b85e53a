"""The backup of the files that a hotfix replaced.

It is kept in the container, so that the hotfix can be undone from any machine.
The field names of these structs are the keys of the stored JSON, and must not change.
"""

import hashlib
from typing import Annotated, Literal

import msgspec

from wheelmend.errors import InputError
from wheelmend.sources.containers.engine import Payload
from wheelmend.sources.installed.filesystem import File, FileSystem
from wheelmend.wheels.provenance import Sha256

FORMAT = 1
FOLDER = "/var/lib/wheelmend/hotfix"

State = Literal["writing", "applied", "undone"]
_Path = Annotated[str, msgspec.Meta(pattern=r"^(/(?!\.\.?(/|\Z))[^/\x00]+)+\Z")]
_Id = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]


class Original(msgspec.Struct, frozen=True):
    """A file as it was before the hotfix."""

    content: bytes
    sha256: Sha256
    mode: Annotated[int, msgspec.Meta(ge=0, le=0o7777)]
    owner: tuple[_Id, _Id]
    mtime: int

    @classmethod
    def of(cls, file: File) -> "Original":
        """Read a file's contents, mode, owner and time."""
        content = file.read()
        return cls(content, sha256_of(content), file.mode, file.owner, file.mtime)

    def at(self, path: str) -> Payload:
        """Return the payload that restores this file at a path."""
        return Payload(path, self.content, self.mode, self.owner, self.mtime)


class WrittenFile(msgspec.Struct, frozen=True):
    """One file that a hotfix wrote.

    Attributes:
        path: The file's path in the container.
        sha256: The hash of what the hotfix wrote.
        original: The file that was there before, or None if the hotfix added it.
    """

    path: _Path
    sha256: Sha256
    original: Original | None

    def is_in_place(self, fs: FileSystem) -> bool:
        """Return whether the file still holds what the hotfix wrote."""
        return hash_at(fs, self.path) == self.sha256

    def has_changed_since(self, fs: FileSystem) -> bool:
        """Return whether a replaced file now holds neither the hotfix nor its original."""
        if self.original is None or self.path.endswith(".pyc"):  # Python rewrites bytecode.
            return False
        return hash_at(fs, self.path) not in (self.sha256, self.original.sha256)


class Backup(msgspec.Struct, frozen=True):
    """All hotfixes of one package since its last undo.

    The state is "writing" while files are being copied, so an interrupted run can be recognised.
    """

    format: int
    package: str
    state: State
    patches: tuple[str, ...] = ()
    files: tuple[WrittenFile, ...] = ()
    edit_hashes: dict[str, str] = {}

    def is_in_place(self, fs: FileSystem) -> bool:
        """Return whether any of the hotfix is there. After a reinstall, none of it is."""
        return self.state == "applied" and any(file.is_in_place(fs) for file in self.files)

    @property
    def added(self) -> tuple[WrittenFile, ...]:
        """The files that the hotfixes added. An undo can only copy, so it cannot remove them."""
        return tuple(file for file in self.files if file.original is None)

    def as_payload(self) -> Payload:
        """Return the backup as a JSON file that only root can read."""
        content = msgspec.json.format(msgspec.json.encode(self)) + b"\n"
        return Payload(backup_path(self.package), content, mode=0o600, owner=(0, 0), mtime=0)


class _BackupFormat(msgspec.Struct):
    """The one key that a backup of any format has."""

    format: int


def backup_path(package: str) -> str:
    """Return the path of a package's backup in the container."""
    return f"{FOLDER}/{package}.json"


def read_backup(fs: FileSystem, package: str) -> Backup:
    """Return the package's backup, or an empty one if it has never had a hotfix."""
    file = fs.file(backup_path(package))
    if file is None:
        return Backup(FORMAT, package, state="undone")
    where = f"{fs.label}:{file.location}"
    content = file.read()
    try:
        stored_format = msgspec.json.decode(content, type=_BackupFormat).format
        if stored_format != FORMAT:
            what = (
                f"the backup has format {stored_format}, and this wheelmend reads format {FORMAT}"
            )
            raise InputError(what, where=where, hint="Upgrade wheelmend.")
        backup = msgspec.json.decode(content, type=Backup)
        _check_contents(backup, package)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        hint = "Recreate the container from its image, or delete the backup to go on without it."
        raise InputError(f"the backup is damaged: {error}", where=where, hint=hint) from None
    return backup


def _check_contents(backup: Backup, package: str) -> None:
    """Raise ValueError if the backup is for another package, or a file does not match its hash."""
    if backup.package != package:
        raise ValueError(f"it is for the package {backup.package}")
    for entry in backup.files:
        if entry.original and sha256_of(entry.original.content) != entry.original.sha256:
            raise ValueError(f"its copy of {entry.path} does not match its hash")


def hash_at(fs: FileSystem, path: str) -> str | None:
    """Return the SHA-256 of the file at a path, or None if there is none."""
    file = fs.file(path)
    return sha256_of(file.read()) if file else None


def sha256_of(content: bytes) -> str:
    """Return the SHA-256 of some bytes, in hex."""
    return hashlib.sha256(content).hexdigest()
