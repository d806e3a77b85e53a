"""`unpack`: write a release's files into a folder, where the user can edit them."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from wheelmend.capturing.base import applied, applied_through, digests_of
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.workflows.release import open_release
from wheelmend.workflows.unpacked_folder import UnpackManifest, source_to_record, write_manifest
from wheelmend.workflows.vendors import find_or_new_vendor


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
    with open_release(vendor, source, reporter) as release:
        wheel = release.files
        files, patches = Overlay(wheel), {}
        if patched or through:
            series = (
                applied_through(through, vendor, release) if through else applied(vendor, release)
            )
            files, patches = series.files, digests_of(series)
        _check_empty(folder)  # a download can take a while
        with _emptied_on_failure(folder):
            originals = {path: wheel.sha256_of(path) for path in files.changes if path in wheel}
            for path in files:
                pieces = [files[path]] if path in files.changes else wheel.pieces(path)
                sha256 = _create(folder / path, pieces, executable=files.is_executable(path))
                if path not in files.changes:
                    originals[path] = sha256
            origin = source_to_record(source, wheel.version)
            manifest = UnpackManifest(wheel.name, str(wheel.version), origin, originals, patches)
            write_manifest(folder, manifest)
        return Unpacked(folder, vendor.name, wheel.name, wheel.version, len(wheel), tuple(patches))


def _check_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            "this is not an empty folder, and unpacking could overwrite your edits",
            where=str(folder),
            hint="Give --out a new folder.",
        )


@contextmanager
def _emptied_on_failure(folder: Path) -> Iterator[None]:
    """Create a folder. `capture` would take the files that a failure leaves out for deletions."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for top in list(folder.iterdir()):
            if top.is_dir():
                shutil.rmtree(top, ignore_errors=True)
            else:
                top.unlink(missing_ok=True)
        raise


def _create(path: Path, pieces: Iterable[bytes], *, executable: bool) -> str:
    """Write a new file, and return its SHA-256."""
    digest = hashlib.sha256()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:  # on some file systems, `A.py` would overwrite `a.py`
        for piece in pieces:
            file.write(piece)
            digest.update(piece)
    if executable:
        path.chmod(path.stat().st_mode | 0o111)
    return digest.hexdigest()
