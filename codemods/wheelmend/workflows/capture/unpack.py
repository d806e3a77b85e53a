"""`unpack`: write a release's files into a folder, where the user can edit them."""

import hashlib
import os
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from packaging.version import Version

from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.sources.urls import redact_origin
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.capture.applied import AppliedPatches
from wheelmend.workflows.job import PatchJob, with_upstream
from wheelmend.workflows.vendors.new import find_or_new_vendor

MANIFEST_FILE = ".wheelmend-unpacked.json"


class UnpackManifest(msgspec.Struct, frozen=True):
    """What `unpack` records for `capture`. Users keep this file, so its keys must not change.

    Attributes:
        package: The name of the package.
        version: The version of the release.
        source: Where to find the release again.
        files: The SHA-256 of each file before any patch, by its path in the wheel.
        patches: For each patch that the folder holds, a hash of the files that it gave.
    """

    package: str
    version: str
    source: Source
    files: dict[str, str]
    patches: dict[str, str] = {}


@dataclass(frozen=True)
class Unpacked:
    """The result of `unpack`.

    Attributes:
        folder: The folder that was written.
        vendor: The name of the vendor.
        package: The name of the package.
        version: The version of the release.
        files: The number of files in the release.
        patches: The ids of the patches that were applied.
    """

    folder: Path
    vendor: str
    package: str
    version: Version
    files: int
    patches: tuple[str, ...] = ()


def unpack(
    name: str,
    source: Source,
    out: str | os.PathLike[str],
    *,
    specs: str | os.PathLike[str] | None = None,
    package: str | None = None,
    patched: bool = False,
    through: str | None = None,
    reporter: Reporter = SILENT,
) -> Unpacked:
    """Write a release's files into a folder to edit and `capture`.

    Args:
        name: The vendor. It does not need to have a folder yet.
        source: The release to unpack.
        out: The folder to write. It must be new or empty.
        specs: The folder that holds the vendor folders.
        package: The package that a new vendor patches, if it differs from `name`.
        patched: Whether to apply the vendor's patches, so that a capture builds on them.
        through: The id of the last patch to apply. It implies `patched`.
        reporter: Receives progress and warnings.

    Returns:
        The folder, and the release that is in it.

    Raises:
        InputError: `out` is not empty, or the release cannot be found or read.
        SpecError: The vendor folder is invalid.
        PatchError: A patch to apply does not fit the release.
    """
    folder = Path(out)
    vendor = find_or_new_vendor(name, specs, package, source).vendor
    _check_empty(folder)

    def work(job: PatchJob) -> Unpacked:
        wheel = job.wheel
        wheel.verify()
        applied = _applied_patches(job, through) if patched or through else None
        _check_empty(folder)  # a download can take a while
        _write(wheel, source_to_record(source, wheel.version), folder, applied)
        patches = tuple(applied.steps) if applied else ()
        return Unpacked(folder, vendor.name, wheel.name, wheel.version, len(wheel), patches)

    return with_upstream(vendor, source, reporter, work)


def _applied_patches(job: PatchJob, through: str | None) -> AppliedPatches:
    """Apply the patches, up to the named one. Those after it need not fit."""
    if through is None:
        return AppliedPatches.of(job, job.vendor)
    patches = job.vendor.patches
    later = patches[patches.index(job.vendor.patch(through)) + 1 :]
    applied = AppliedPatches.of(job, job.vendor.without([patch.id for patch in later]))
    applied.require_change_by(through)
    return applied


def write_manifest(folder: Path, manifest: UnpackManifest) -> None:
    """Write the manifest of an unpacked folder."""
    (folder / MANIFEST_FILE).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)))


def read_manifest(folder: str | os.PathLike[str]) -> UnpackManifest | None:
    """Return the manifest of an edited folder, or None if another tool unpacked the folder."""
    if not Path(folder).is_dir():
        hint = "Give --edited the folder that `wheelmend unpack` wrote."
        raise InputError("there is no such folder", where=os.fspath(folder), hint=hint)
    path = Path(folder, MANIFEST_FILE)
    if not path.is_file():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=UnpackManifest)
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


def _write(wheel: Wheel, source: Source, folder: Path, applied: AppliedPatches | None) -> None:
    """Write the files and the manifest. On failure, remove what was written.

    `capture` would take the missing files of a partly written folder for deletions.
    """
    folder.mkdir(parents=True, exist_ok=True)
    try:
        files = {path: _extract(wheel, path, folder / path) for path in wheel}
        if applied:
            _write_changes(applied.files, folder)
        patches = applied.digests() if applied else {}
        write_manifest(
            folder, UnpackManifest(wheel.name, str(wheel.version), source, files, patches)
        )
    except BaseException:
        for top in list(folder.iterdir()):
            if top.is_dir():
                shutil.rmtree(top, ignore_errors=True)
            else:
                top.unlink(missing_ok=True)
        raise


def _write_changes(files: Overlay, folder: Path) -> None:
    """Write the changed files over upstream's."""
    for path in files.changes:
        (folder / path).unlink(missing_ok=True)
    for path in files.changes:
        if path in files:
            target = folder / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(files[path])
            if files.is_executable(path):
                target.chmod(target.stat().st_mode | 0o111)


def _extract(wheel: Wheel, path: str, target: Path) -> str:
    """Write one file of the wheel to `target`, and return its SHA-256."""
    target.parent.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with target.open("xb") as file:
        for piece in wheel.pieces(path):
            file.write(piece)
            digest.update(piece)
    if wheel.is_executable(path):
        target.chmod(target.stat().st_mode | 0o111)
    return digest.hexdigest()


def source_to_record(source: Source, version: Version) -> Source:
    """Return the source to record: with a fixed version or an absolute path, and no password."""
    origin = source.origin
    if origin is None:
        return replace(source, version=str(version), offline=False)
    kind = "env:" if origin.startswith("env:") else ""
    path = Path(origin.removeprefix(kind)).expanduser()
    if "://" in origin:
        origin = redact_origin(origin)
    elif path.exists():
        is_command = kind and "/" not in origin and not path.is_dir()  # as in `env:python3`
        if not is_command:
            origin = f"{kind}{path.absolute()}"
    return replace(source, origin=origin, offline=False)
