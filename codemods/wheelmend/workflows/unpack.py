"""`unpack`: write a release's files into a folder, where the user can edit them."""

import os
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from wheelmend.capturing.base import applied, applied_through, digests_of
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.workflows.release import open_release
from wheelmend.workflows.unpacked_folder import write_unpacked
from wheelmend.workflows.vendors import find_or_new_vendor


@dataclass(frozen=True)
class Unpacked:
    """The result of `unpack`.

    Attributes:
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
        write_unpacked(folder, wheel, files, source, patches)
        return Unpacked(folder, vendor.name, wheel.name, wheel.version, len(wheel), tuple(patches))


def _check_empty(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            "this is not an empty folder, and unpacking could overwrite your edits",
            where=str(folder),
            hint="Give --out a new folder.",
        )
