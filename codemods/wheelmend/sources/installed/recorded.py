"""Maps the files that an installer listed back into a wheel, and notes how the disk differs."""

import hashlib
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from wheelmend.formats.entry_points import SCRIPT_GROUPS, parse_entry_points
from wheelmend.sources.installed.filesystem import File, FileSystem
from wheelmend.sources.installed.installation import (
    Installation,
    WheelEntry,
    outermost,
    prefixed,
    without_litter,
)
from wheelmend.sources.installed.search import SITE_NAMES, InstallMarker, markers_in
from wheelmend.wheels.record import Row, format_hash, parse_record_file

_ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
# pip adds a command for its Python version, and so did setuptools.
_VERSIONED_SCRIPT = re.compile(r"(pip|easy_install-)3[.\d]*")
# The files in `.dist-info` that an installer writes, or that installing makes invalid.
_NOT_FROM_THE_WHEEL = re.compile(
    r"INSTALLER|REQUESTED|RECORD(\.jws|\.p7s)?|direct_url\.json|provenance_url\.json|uv_\w+\.json"
)

_HEADER = re.compile(r"include/(?:site/)?(?:python|pypy)[^/]*/[^/]+/(.+)")
_OTHER_LIBRARY = re.compile(r"lib(?:64)?/python[^/]*/(?:site|dist)-packages/(.+)")
_PYTHON = rb"(?:python|pypy)[\d.]*[dmtw]?"
_SHEBANG = re.compile(
    # For a long or spaced path, or a relocatable environment, uv starts Python through the shell.
    rb"#!/bin/sh\r?\n'''exec' .*?%b['\"]?(?P<options>(?: -\S+)*) \"\$0\" \"\$@\"\r?\n' '''"
    rb"|#!\"?/(?![^\n]*\benv )[^\n]*/%b\"?(?=\s)" % (_PYTHON, _PYTHON)
)


@dataclass(frozen=True)
class RecordedPath:
    """A recorded file's path in the wheel, and the paths on disk where it may be."""

    path: str
    locations: tuple[str, ...]


@dataclass(frozen=True)
class Scheme:
    """The folders into which an installer put a wheel's files, inferred from the site folder.

    `site` may also be the folder that was given to `--target`.
    """

    site: str
    data_folder: str
    installer: str

    def place(self, recorded: str) -> RecordedPath | None:
        """Map a path in RECORD to the wheel. Return None if it is outside the environment."""
        location = posixpath.normpath(posixpath.join(self.site, recorded))
        inside = posixpath.relpath(location, self.site)
        is_target = not self.site.endswith(SITE_NAMES)
        if not inside.startswith("../"):
            if is_target and self.installer == "uv" and inside.startswith("bin/"):
                return RecordedPath(self._in_wheel(inside), (location,))
            return RecordedPath(inside, (location,))
        if recorded.startswith("../../") and not recorded.startswith("../../../"):
            # `pip --target` installs into HOME/lib/python, then moves everything into one folder.
            moved = posixpath.normpath(recorded.removeprefix("../../"))
            if (is_target or moved.startswith("bin/")) and not moved.startswith(".."):
                return RecordedPath(self._in_wheel(moved), (f"{self.site}/{moved}", location))
        prefix = posixpath.normpath(f"{self.site}/../../..")
        from_prefix = posixpath.relpath(location, prefix)
        if is_target or from_prefix.startswith(".."):
            return None
        return RecordedPath(self._in_wheel(from_prefix), (location,))

    def _in_wheel(self, from_prefix: str) -> str:
        """Return the path in the wheel for a path that is relative to the install prefix."""
        if from_prefix.startswith("bin/"):
            return f"{self.data_folder}/scripts/{from_prefix.removeprefix('bin/')}"
        if header := _HEADER.fullmatch(from_prefix):
            return f"{self.data_folder}/headers/{header[1]}"
        if module := _OTHER_LIBRARY.fullmatch(from_prefix):
            return module[1]
        return f"{self.data_folder}/data/{from_prefix}"


def portable_script(file: File) -> WheelEntry:
    """Return a script with `#!python` in place of the interpreter's path, as a wheel has it."""
    match = _SHEBANG.match(file.head(8192))
    if not match:
        return WheelEntry(file)
    options = match["options"] or b""
    rest = file.read()[match.end() :]
    return WheelEntry(file, content=b"#!python" + options + rest)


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
        file = next(filter(None, map(fs.file, place.locations)), None)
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
