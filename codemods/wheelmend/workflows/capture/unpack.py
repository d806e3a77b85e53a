"""`unpack`: upstream's files in a folder, to edit by hand."""

import hashlib
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.sources.urls import redact
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.job import PatchJob, with_upstream
from wheelmend.workflows.vendors.new import find_home

NOTE_FILE = ".wheelmend-unpacked.json"


class UnpackManifest(msgspec.Struct, frozen=True):
    """What `unpack` leaves for `capture`: the release, and the SHA-256 of each file as it was."""

    package: str
    version: str
    source: Source
    files: dict[str, str]


@dataclass(frozen=True)
class Unpacked:
    folder: Path
    vendor: str
    package: str
    version: Version
    files: int


def unpack(
    name: str,
    source: Source,
    out: str | os.PathLike[str],
    *,
    specs: str | os.PathLike[str] | None = None,
    package: str | None = None,
    reporter: Reporter = SILENT,
) -> Unpacked:
    """Write upstream's files, with no patch applied, into a folder that is new or empty."""
    folder = Path(out)
    vendor = find_home(name, specs, package, source).vendor
    _check_empty(folder)

    def work(session: PatchJob) -> Unpacked:
        wheel = session.wheel
        wheel.verify()
        _check_empty(folder)  # a download can take a while
        _write(wheel, _lasting(source, wheel.version), folder)
        return Unpacked(folder, vendor.name, wheel.name, wheel.version, len(wheel))

    return with_upstream(vendor, source, reporter, work)


def read_note(folder: Path) -> UnpackManifest | None:
    """None for a folder that was unpacked in another way."""
    path = folder / NOTE_FILE
    try:
        return (
            msgspec.json.decode(path.read_bytes(), type=UnpackManifest) if path.is_file() else None
        )
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        hint = "Delete it, and name the release with --version or --from."
        raise InputError(f"this is damaged: {error}", where=str(path), hint=hint) from None


def _check_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            "this is not an empty folder, and unpacking could overwrite your edits",
            where=str(folder),
            hint="Give --out a new folder.",
        )


def _write(wheel: Wheel, source: Source, folder: Path) -> None:
    """Half a release would look like many deletions, so a failure takes back what was written."""
    folder.mkdir(parents=True, exist_ok=True)
    is_whole = False
    try:
        files = {path: _extract(wheel, path, folder / path) for path in wheel}
        note = UnpackManifest(wheel.name, str(wheel.version), source, files)
        (folder / NOTE_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(note)))
        is_whole = True
    finally:
        for top in (
            [] if is_whole else {folder / path.partition("/")[0] for path in (*wheel, NOTE_FILE)}
        ):
            if top.is_dir():
                shutil.rmtree(top, ignore_errors=True)
            else:
                top.unlink(missing_ok=True)


def _extract(wheel: Wheel, path: str, target: Path) -> str:
    target.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with target.open("xb") as file:
        for piece in wheel.pieces(path):
            file.write(piece)
            digest.update(piece)
    if wheel.is_executable(path):
        target.chmod(target.stat().st_mode | 0o111)
    return digest.hexdigest()


def _lasting(source: Source, version: Version) -> Source:
    """The source as it can be found again later, from another folder, and without a password."""
    origin = source.origin
    if origin is None:
        return replace(source, version=str(version), offline=False)
    kind = "env:" if origin.startswith("env:") else ""
    path = Path(origin.removeprefix(kind)).expanduser()
    if "://" in origin:
        origin = origin if origin.startswith(("git+ssh:", "git+file:")) else redact(origin)
    elif path.exists() and (not kind or "/" in origin or path.is_dir()):
        origin = f"{kind}{path.absolute()}"
    return replace(source, origin=origin, offline=False)
