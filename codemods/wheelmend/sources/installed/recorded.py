"""Gathers the files that an installer listed, and notes how the disk differs from the list."""

import hashlib
import posixpath
import re
from collections.abc import Iterable

from wheelmend.sources.installed.filesystem import File, FileSystem
from wheelmend.sources.installed.installation import (
    Installation,
    Member,
    entry_points_in,
    outermost,
    prefixed,
    scripts_among,
    without_litter,
)
from wheelmend.sources.installed.scheme import Place, Scheme, portable_script
from wheelmend.sources.installed.search import Marker, markers_in
from wheelmend.wheels.record import Row, format_hash, parse_manifest

_ALGORITHMS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
# What installers write into `.dist-info`, or what no longer holds once they have.
_NOT_FROM_THE_WHEEL = re.compile(
    r"INSTALLER|REQUESTED|RECORD(\.jws|\.p7s)?|direct_url\.json|provenance_url\.json|uv_\w+\.json"
)


def listed_files(fs: FileSystem, marker: Marker) -> list[Row]:
    """The rows of RECORD, or of an egg-info's installed-files.txt, relative to the site folder."""
    if record := fs.file(f"{marker.path}/RECORD"):
        return list(parse_manifest(record.read(), where=record.location).values())
    lines = fs.text(f"{marker.path}/installed-files.txt").splitlines()
    return [Row(posixpath.normpath(posixpath.join(marker.name, line))) for line in lines if line]


def add_metadata_folder(fs: FileSystem, installation: Installation) -> None:
    files = without_litter(fs.tree(installation.marker.path))
    shipped = {name: f for name, f in files.items() if not _NOT_FROM_THE_WHEEL.fullmatch(name)}
    installation.add(prefixed(installation.dist_info, shipped))


def add_listed_files(fs: FileSystem, installation: Installation, rows: Iterable[Row]) -> None:
    """Add the listed files as they are on disk, and the unlisted ones that lie among them."""
    marker, drift = installation.marker, installation.drift
    installer = fs.text(f"{marker.path}/INSTALLER").strip()
    scheme = Scheme(marker.site, installation.data_folder, installer)
    scripts = f"{installation.data_folder}/scripts/"
    entry_points = entry_points_in(fs.text(f"{marker.path}/entry_points.txt").encode())
    generated = {entry.name for entry in scripts_among(entry_points)}

    places: dict[Row, Place] = {}
    for row in rows:
        place = scheme.place(row.path)
        if place is None:
            drift.outside.append(row.path)
        elif not _is_installers_own(place.path, marker, scripts, generated):
            places[row] = place

    # Whole folders first: a container then serves the single files without a copy for each.
    on_disk: dict[str, File] = {}
    folders = (posixpath.dirname(place.path) for place in places.values())
    for folder in outermost(filter(None, folders)):
        if not folder.startswith((installation.data_folder, marker.name)):
            on_disk |= prefixed(folder, fs.tree(f"{marker.site}/{folder}"))

    for row, place in places.items():
        file = next(filter(None, map(fs.file, place.locations)), None)
        # conda relocates binaries and scripts, and prunes files, after RECORD was written.
        matters = installer != "conda" or place.path.endswith(".py")
        if file is None:
            drift.missing += [row.path] if matters else []
            continue
        if matters and _differs(file, row.hash):
            drift.modified.append(row.path)
        if not place.path.startswith(f"{marker.name}/"):
            is_script = place.path.startswith(scripts)
            installation.members[place.path] = portable_script(file) if is_script else Member(file)
    _add_unlisted(fs, installation, without_litter(on_disk))


def _is_installers_own(path: str, marker: Marker, scripts: str, generated: set[str]) -> bool:
    folder, name = posixpath.split(path)
    if folder == marker.name:
        return bool(_NOT_FROM_THE_WHEEL.fullmatch(name))
    if f"{folder}/" == scripts:
        return name in generated or bool(re.fullmatch(r"(pip|easy_install-)3[.\d]*", name))
    return "__pycache__" in path.split("/") or path == "."


def _differs(file: File, recorded_hash: str) -> bool:
    algorithm, _, expected = recorded_hash.partition("=")
    if algorithm not in _ALGORITHMS:
        return False
    hasher = hashlib.new(algorithm, usedforsecurity=False)
    for piece in file.pieces():
        hasher.update(piece)
    as_specified = format_hash(hasher.digest(), algorithm) == recorded_hash.rstrip("=")
    return not as_specified and hasher.hexdigest() != expected  # Debian's tools write hex


def _add_unlisted(fs: FileSystem, installation: Installation, on_disk: dict[str, File]) -> None:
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
