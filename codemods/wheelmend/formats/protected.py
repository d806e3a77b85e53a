"""The files of a wheel that a patch may not change. The planner and the writer both ask here."""

import hashlib
import re
from collections.abc import Collection

from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.paths import RECORD_FILES, belongs_to, data_folder_for, top_folders

# Where a mended wheel describes its changes, inside `.dist-info`.
PROVENANCE_FOLDER = "wheelmend"
SBOM_PATH = "sboms/wheelmend.cdx.json"

_STAND_IN = "# wheelmend deleted this file, and kept only its SHA-256: "
_STAND_IN_LINE = re.compile(f"{_STAND_IN}([0-9a-f]{{64}})\n".encode())


def stand_in_for(sha256: str) -> bytes:
    """Return what a file reads as when its deletion is undone. A patch can only delete it again."""
    return f"{_STAND_IN}{sha256}\n".encode()


def holds_stand_in(content: bytes) -> bool:
    """Return whether this is a stand-in, or was made from one."""
    return _STAND_IN_LINE.search(content) is not None


def upstream_sha256(content: bytes) -> str:
    """Return the SHA-256 of a file or, for a stand-in, of the file that it stands for."""
    stand_in = _STAND_IN_LINE.fullmatch(content)
    return stand_in[1].decode() if stand_in else hashlib.sha256(content).hexdigest()


def is_reserved(path: str, dist_info: str) -> bool:
    """Return whether this is one of the files in which a mended wheel describes its changes."""
    in_own_folder = path.startswith(f"{dist_info}/{PROVENANCE_FOLDER}/")
    return in_own_folder or path == f"{dist_info}/{SBOM_PATH}"


def is_written_by_wheelmend(path: str) -> bool:
    """Return whether wheelmend writes this file itself: RECORD, WHEEL, or a reserved file."""
    top, _, name = path.partition("/")
    if not top.endswith(".dist-info"):
        return False
    return name in (*RECORD_FILES, "WHEEL", PROVENANCE_FOLDER) or is_reserved(path, top)


def check_may_write(path: str, upstream: Collection[str]) -> None:
    """Raise PatchError unless a patch may write this file in a wheel with the `upstream` paths."""
    if is_written_by_wheelmend(path):
        raise _refusal(path, "wheelmend writes this file itself")
    top = path.partition("/")[0]
    if not top.endswith((".dist-info", ".data")) or path in upstream:
        return
    dist_infos = top_folders(upstream, ".dist-info")
    if not dist_infos:  # Loose files, which have no folder names to agree with.
        return
    if top.endswith(".dist-info"):
        if top not in dist_infos:
            raise _refusal(path, f"this wheel's metadata is in {dist_infos[0]}")
        return
    data_folder = _data_folder(upstream, dist_infos[0])
    if top != data_folder:
        raise _refusal(path, f"this wheel's data belongs in {data_folder}")


def check_may_delete(path: str) -> None:
    """Raise PatchError unless a patch may delete this file."""
    if is_written_by_wheelmend(path):
        raise _refusal(path, "wheelmend writes this file itself")
    top, _, name = path.partition("/")
    if top.endswith(".dist-info") and name == "METADATA":
        raise _refusal(path, "every wheel needs this file")


def _data_folder(paths: Collection[str], dist_info: str) -> str:
    """Return the name that the wheel's `.data` folder has, or would have."""
    project = re.split(r"-\d[^-]*\.dist-info$", dist_info)[0]
    for folder in top_folders(paths, ".data"):
        if belongs_to(folder, project):
            return folder
    return data_folder_for(dist_info)


def _refusal(path: str, reason: str) -> PatchError:
    return PatchError(
        reason, kind=ErrorKind.PROTECTED_FILE, path=path, hint="Correct or remove that edit."
    )
