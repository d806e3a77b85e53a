"""The record of what was done to a wheel: `wheelmend/record.json` in its `.dist-info`."""

import json
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from wheelmend.errors import InputError
from wheelmend.wheels.distribution import Distribution

FORMAT = 1

# Paths inside `.dist-info`.
RECORD_PATH = "wheelmend/record.json"
ORIGINALS_PATH = "wheelmend/originals"
SBOM_PATH = "sboms/wheelmend.cdx.json"

Sha256 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
RecordFile = Annotated[str, msgspec.Meta(pattern=r"^RECORD(\.jws|\.p7s)?\Z")]
Reason = Literal["patch", "bytecode", "version"]


class FileState(msgspec.Struct, frozen=True):
    """A file's contents and execute bit."""

    sha256: Sha256
    executable: bool


class FileChange(msgspec.Struct, frozen=True):
    """One file, by its path in the mended wheel. None stands for "no such file"."""

    path: str
    reason: Reason
    before: FileState | None
    after: FileState | None


class PatchEntry(msgspec.Struct, frozen=True):
    """One patch of the spec, whatever its outcome."""

    id: str
    summary: str
    outcome: str
    upstream: str | None
    status: str | None
    paths: tuple[str, ...]


class Upstream(msgspec.Struct, frozen=True):
    """The wheel that was mended. `record_files` holds its RECORD and signatures."""

    filename: str
    sha256: Sha256
    version: str
    dist_info: str
    data_folder: str | None
    record_files: dict[RecordFile, Sha256]


class MendRecord(msgspec.Struct, frozen=True):
    """Everything needed to check the changes, and to undo them."""

    format: int
    name: str
    version: str
    upstream: Upstream
    patches: tuple[PatchEntry, ...]
    files: tuple[FileChange, ...]

    def to_json(self) -> bytes:
        return render_json(msgspec.to_builtins(self))


class _AnyFormat(msgspec.Struct):
    format: int


def read_record(distribution: Distribution) -> MendRecord | None:
    """The record of a distribution that wheelmend built, or None for any other."""
    path = f"{distribution.dist_info}/{RECORD_PATH}"
    return parse_record(distribution[path], where=path) if path in distribution else None


def parse_record(content: bytes, *, where: str) -> MendRecord:
    """A record, from the bytes of its file."""
    try:
        found = msgspec.json.decode(content, type=_AnyFormat).format
        if found != FORMAT:
            what = f"the record has format {found}, and this wheelmend reads format {FORMAT}"
            raise InputError(what, where=where, hint="Upgrade wheelmend.")
        return msgspec.json.decode(content, type=MendRecord)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"the record of wheelmend's changes is damaged: {error}",
            where=where,
            hint="Start from upstream's own wheel.",
        ) from None


def original_path(dist_info: str, sha256: str) -> str:
    """Where a mended wheel keeps upstream's file. Under this name, nothing imports or runs it."""
    return f"{dist_info}/{ORIGINALS_PATH}/{sha256}"


def is_reserved(path: str, dist_info: str) -> bool:
    """Whether the path is one of those in which a mended wheel describes itself."""
    return path.startswith(f"{dist_info}/wheelmend/") or path == f"{dist_info}/{SBOM_PATH}"


def render_json(document: Mapping[str, object]) -> bytes:
    return f"{json.dumps(document, indent=2)}\n".encode()
