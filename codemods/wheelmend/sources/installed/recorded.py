"""Collects the files that an installer listed, and notes how the disk differs from the list."""

import hashlib
import posixpath
import re
from collections.abc import Iterable

from wheelmend.formats.entry_points import SCRIPT_GROUPS, parse_entry_points
from wheelmend.sources.installed.filesystem import File, FileSystem
from wheelmend.sources.installed.installation import (
    Installation,
    WheelEntry,
    outermost,
    prefixed,
    without_litter,
)
from wheelmend.sources.installed.scheme import RecordedPath, Scheme, portable_script
from wheelmend.sources.installed.search import InstallMarker, markers_in
from wheelmend.wheels.record import Row, format_hash, parse_record_file

_ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
# pip adds a command for its Python version, and so did setuptools.
_VERSIONED_SCRIPT = re.compile(r"(pip|easy_install-)3[.\d]*")
# The files in `.dist-info` that an installer writes, or that installing makes invalid.
_NOT_FROM_THE_WHEEL = re.compile(
    r"INSTALLER|REQUESTED|RECORD(\.jws|\.p7s)?|direct_url\.json|provenance_url\.json|uv_\w+\.json"
)


def listed_files(fs: FileSystem, marker: InstallMarker) -> list[Row]:
    """Return the rows of RECORD or installed-files.txt, with paths relative to the site folder."""
    if record := fs.file(f"{marker.path}/RECORD"):
        return list(parse_record_file(record.read(), where=record.location).values())
    lines = fs.text(f"{marker.path}/installed-files.txt").splitlines()
    return [Row(posixpath.normpath(posixpath.join(marker.name, line))) for line in lines if line]


def add_metadata_folder(fs: FileSystem, installation: Installation) -> None:
    """Add the files in `.dist-info` that came from the wheel."""
    files = without_litter(fs.tree(installation.marker.path))
    for name, file in files.items():
        if not _NOT_FROM_THE_WHEEL.fullmatch(name):
            installation.add({f"{installation.dist_info}/{name}": file})


def add_listed_files(fs: FileSystem, installation: Installation, rows: Iterable[Row]) -> None:
    """Add the listed files as they are on disk, and the unlisted files in the same folders."""
    marker, drift = installation.marker, installation.drift
    installer = fs.text(f"{marker.path}/INSTALLER").strip()
    scheme = Scheme(marker.site, installation.data_folder, installer)
    commands = _command_names(fs, marker)

    places: dict[Row, RecordedPath] = {}
    for row in rows:
        place = scheme.place(row.path)
        if place is None:
            drift.outside.append(row.path)
        elif not _is_made_by_installer(place.path, installation, commands):
            places[row] = place

    # Read whole folders first, so that a container needs no separate copy for each file.
    on_disk = _read_folders(fs, installation, places.values())
    for row, place in places.items():
        file = _first_file(fs, place.locations)
        # conda relocates binaries and scripts, and prunes files, after RECORD was written.
        report_drift = installer != "conda" or place.path.endswith(".py")
        if file is None:
            if report_drift:
                drift.missing.append(row.path)
            continue
        if report_drift and _differs(file, row.hash):
            drift.modified.append(row.path)
        if place.path.startswith(f"{installation.data_folder}/scripts/"):
            installation.members[place.path] = portable_script(file)
        elif not place.path.startswith(f"{marker.name}/"):
            installation.members[place.path] = WheelEntry(file)
    _add_unlisted(fs, installation, without_litter(on_disk))


def _command_names(fs: FileSystem, marker: InstallMarker) -> set[str]:
    """Return the names of the commands that an installer generates from the entry points."""
    entries = parse_entry_points(fs.read(f"{marker.path}/entry_points.txt"))
    return {entry.name for entry in entries if entry.group in SCRIPT_GROUPS}


def _read_folders(
    fs: FileSystem, installation: Installation, places: Iterable[RecordedPath]
) -> dict[str, File]:
    """Return every file in the package folders that hold these places, by path in the wheel."""
    folders = [posixpath.dirname(place.path) for place in places if "/" in place.path]
    marker = installation.marker
    files: dict[str, File] = {}
    for folder in outermost(folders):
        if not folder.startswith((installation.data_folder, marker.name)):
            files |= prefixed(folder, fs.tree(f"{marker.site}/{folder}"))
    return files


def _first_file(fs: FileSystem, locations: Iterable[str]) -> File | None:
    """Return the file at the first of these paths that has one."""
    for location in locations:
        if file := fs.file(location):
            return file
    return None


def _is_made_by_installer(path: str, installation: Installation, commands: set[str]) -> bool:
    """Return whether the installer generated this file, so that the wheel did not have it."""
    folder, name = posixpath.split(path)
    if folder == installation.marker.name:
        return bool(_NOT_FROM_THE_WHEEL.fullmatch(name))
    if folder == f"{installation.data_folder}/scripts":
        return name in commands or bool(_VERSIONED_SCRIPT.fullmatch(name))
    return "__pycache__" in path.split("/") or path == "."


def _differs(file: File, recorded_hash: str) -> bool:
    """Return whether a file differs from its recorded hash. False if there is no usable hash."""
    algorithm, _, expected = recorded_hash.partition("=")
    if algorithm not in _ALGORITHMS:
        return False
    hasher = hashlib.new(algorithm, usedforsecurity=False)
    for piece in file.pieces():
        hasher.update(piece)
    matches_base64 = format_hash(hasher.digest(), algorithm) == recorded_hash.rstrip("=")
    matches_hex = hasher.hexdigest() == expected  # Debian's tools write hex.
    return not (matches_base64 or matches_hex)


def _add_unlisted(fs: FileSystem, installation: Installation, on_disk: dict[str, File]) -> None:
    """Add the files on disk that no distribution lists, and note them as drift."""
    unlisted = {path: file for path, file in on_disk.items() if path not in installation.members}
    if not unlisted:
        return
    # A namespace package, or a plug-in, shares its folder with other distributions.
    for other in markers_in(fs, installation.marker.site):
        if other != installation.marker:
            for row in listed_files(fs, other):
                unlisted.pop(row.path, None)
    installation.add(unlisted)
    installation.drift.unrecorded += sorted(unlisted)
