"""What a hotfix replaced. It is kept in the container, so anyone can undo it from anywhere."""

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
    """A file as it was."""

    content: bytes
    sha256: Sha256
    mode: Annotated[int, msgspec.Meta(ge=0, le=0o7777)]
    owner: tuple[_Id, _Id]
    mtime: int

    @classmethod
    def of(cls, file: File) -> "Original":
        content = file.read()
        return cls(content, sha256_of(content), file.mode, file.owner, file.mtime)

    def at(self, path: str) -> Payload:
        return Payload(path, self.content, self.mode, self.owner, self.mtime)


class Replacement(msgspec.Struct, frozen=True):
    """A path, the SHA-256 of what was written there, and what was there before, if anything."""

    path: _Path
    sha256: Sha256
    original: Original | None


class Backup(msgspec.Struct, frozen=True):
    """All of one package's hotfixes since its last undo."""

    format: int
    package: str
    state: State
    patches: tuple[str, ...] = ()
    files: tuple[Replacement, ...] = ()

    @property
    def added(self) -> tuple[Replacement, ...]:
        """The files that were not there before. Copying cannot take them away again."""
        return tuple(file for file in self.files if file.original is None)

    def as_payload(self) -> Payload:
        content = msgspec.json.format(msgspec.json.encode(self)) + b"\n"
        return Payload(backup_path(self.package), content, 0o600, (0, 0), 0)


class _AnyFormat(msgspec.Struct):
    format: int


def backup_path(package: str) -> str:
    return f"{FOLDER}/{package}.json"


def read_backup(fs: FileSystem, package: str) -> Backup:
    """The package's backup, or an empty one if it has never had a hotfix."""
    file = fs.file(backup_path(package))
    if file is None:
        return Backup(FORMAT, package, "undone")
    where, content = f"{fs.label}:{file.location}", file.read()
    try:
        if (found := msgspec.json.decode(content, type=_AnyFormat).format) != FORMAT:
            what = f"the backup has format {found}, and this wheelmend reads format {FORMAT}"
            raise InputError(what, where=where, hint="Upgrade wheelmend.")
        backup = msgspec.json.decode(content, type=Backup)
        originals = filter(None, (entry.original for entry in backup.files))
        if backup.package != package or any(sha256_of(o.content) != o.sha256 for o in originals):
            raise ValueError("it does not hold what it says")
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        hint = "Recreate the container from its image, or delete the backup to go on without it."
        raise InputError(f"the backup is damaged: {error}", where=where, hint=hint) from None
    return backup


def sha256_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
