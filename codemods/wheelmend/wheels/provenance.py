"""What a mended wheel says of its changes: `wheelmend/record.json` and an SBOM, in `.dist-info`."""

import json
from collections.abc import Mapping
from typing import Annotated, Literal
from urllib.parse import quote

import msgspec

from wheelmend.errors import InputError
from wheelmend.formats.protected import PROVENANCE_FOLDER
from wheelmend.wheels.distribution import Distribution

FORMAT = 2  # Format 1 also kept a copy of each deleted file.

# Paths inside `.dist-info`.
RECORD_PATH = f"{PROVENANCE_FOLDER}/record.json"
ORIGINALS_PATH = f"{PROVENANCE_FOLDER}/originals"

Sha256 = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}\Z")]
RecordFile = Annotated[str, msgspec.Meta(pattern=r"^RECORD(\.jws|\.p7s)?\Z")]
Reason = Literal["patch", "bytecode", "version"]


class FileState(msgspec.Struct, frozen=True):
    """A file's contents and execute bit."""

    sha256: Sha256
    executable: bool


class FileChange(msgspec.Struct, frozen=True, omit_defaults=True):
    """One file, by its path in the mended wheel. None stands for "no such file".

    `kept` is its state after the kept fixes alone, if there are any that changed it.
    """

    path: str
    reason: Reason
    before: FileState | None
    after: FileState | None
    kept: FileState | None = None


class PatchEntry(msgspec.Struct, frozen=True, omit_defaults=True):
    """One patch of the spec, whatever its outcome, or one that is `kept` from an earlier build.

    `reason` says why it was left out.
    """

    id: str
    summary: str
    outcome: str
    upstream: str | None
    status: str | None
    paths: tuple[str, ...]
    reason: str | None = None
    kept: bool = False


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
        """Return the contents of record.json."""
        return render_json(msgspec.to_builtins(self))


class _RecordFormat(msgspec.Struct):
    format: int


def read_record(distribution: Distribution) -> MendRecord | None:
    """Return the record of a distribution that wheelmend built, or None for any other."""
    path = f"{distribution.dist_info}/{RECORD_PATH}"
    return parse_record(distribution[path], where=path) if path in distribution else None


def parse_record(content: bytes, *, where: str) -> MendRecord:
    """Parse record.json. Raise InputError if it is damaged or has an unknown format."""
    try:
        found = msgspec.json.decode(content, type=_RecordFormat).format
        if found not in (1, FORMAT):
            what = f"the record has format {found}, and this wheelmend reads up to format {FORMAT}"
            raise InputError(what, where=where, hint="Upgrade wheelmend.")
        return msgspec.json.decode(content, type=MendRecord)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(
            f"the record of wheelmend's changes is damaged: {error}",
            where=where,
            hint="Start from upstream's own wheel.",
        ) from None


def original_path(dist_info: str, sha256: str) -> str:
    """Return where a mended wheel keeps an original file. Nothing imports that name."""
    return f"{dist_info}/{ORIGINALS_PATH}/{sha256}"


def render_json(document: Mapping[str, object]) -> bytes:
    """Return the document as indented JSON with a final newline."""
    return f"{json.dumps(document, indent=2)}\n".encode()


def render_sbom(record: MendRecord) -> bytes:
    """Return a CycloneDX SBOM (PEP 770) whose pedigree names upstream's wheel and the patches.

    It has no timestamp or serial number, so that builds are identical.
    """
    ancestor = {
        **_component(record.name, record.upstream.version),
        "hashes": [{"alg": "SHA-256", "content": record.upstream.sha256}],
    }
    patches = [_patch(patch) for patch in record.patches if patch.outcome == "applied"]
    return render_json(
        {
            "bomFormat": "CycloneDX",
            "specVersion": "1.6",
            "version": 1,
            "metadata": {
                "tools": {"components": [{"type": "application", "name": "wheelmend"}]},
                "component": {
                    **_component(record.name, record.version),
                    "pedigree": {"ancestors": [ancestor], "patches": patches},
                },
            },
        }
    )


def _component(name: str, version: str) -> dict[str, object]:
    purl = f"pkg:pypi/{name}@{quote(version, safe='')}"
    return {"type": "library", "name": name, "version": version, "purl": purl}


def _patch(patch: PatchEntry) -> dict[str, object]:
    defect: dict[str, object] = {"type": "defect", "id": patch.id, "description": patch.summary}
    if patch.upstream:
        defect["references"] = [patch.upstream]
    return {
        "type": "backport" if patch.status == "backport" else "unofficial",
        "resolves": [defect],
    }
