"""Finds and reads a package's installation, and what would keep a fix from taking effect there."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from posixpath import dirname, join, normpath
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.formats import headers
from wheelmend.formats.paths import belongs_to
from wheelmend.formats.requirements import with_requires_txt
from wheelmend.formats.selection import Selection
from wheelmend.formats.versions import unmended, with_local_suffix
from wheelmend.formats.wording import list_some
from wheelmend.progress import Reporter
from wheelmend.sources.installed import recorded, unlisted
from wheelmend.sources.installed.filesystem import FileSystem, broken_install
from wheelmend.sources.installed.installation import Installation, dist_info_for, ensure_wheel_file
from wheelmend.sources.installed.search import InstallMarker, SearchPath
from wheelmend.sources.installed.strays import without_strays

_TOP_LEVEL_MODULE = re.compile(r"[^/]+(\.py|/__init__\.py)")


class PackedInstall(NamedTuple):
    """The wheel of an installation, and what `Wheel` keeps of its environment."""

    path: Path
    python: tuple[int, int] | None
    pinned_by: tuple[str, ...]
    edited: frozenset[str]


@dataclass(frozen=True)
class LocatedInstall:
    """An installation, with the file system and the search path in which it was found."""

    fs: FileSystem
    path: SearchPath
    package: str
    installation: Installation

    def shadows(self) -> list[str]:
        """Return the copies of the package that an import would find before the installed one."""
        sites, site = self.path.sites, self.installation.marker.site
        earlier = sites[: sites.index(site)] if site in sites else sites
        return list(shadowing_copies(self.fs, self.installation, earlier))

    def to_wheel(self, scratch: Path, reporter: Reporter, selection: Selection) -> PackedInstall:
        """Pack the wheel. Warn of drift and shadowing copies."""
        label, version = self.fs.label, self.installation.version
        site = self.installation.marker.site
        outside = [
            path
            for path in self.installation.drift.outside
            if self.fs.file(normpath(join(site, path)))
        ]
        if outside:
            raise InputError(
                "no wheel can hold these files of the package, and installing one may delete them",
                where=label,
                details="\n".join(outside),
                hint="They lie outside the environment. Use another source, or remove their "
                f"lines from the list of files in {self.installation.marker.path}.",
            )
        installation = without_strays(self.fs, self.installation, selection)
        drift = installation.drift
        for paths, what in [
            (drift.modified, "modified since the install, and taken as found"),
            (drift.missing, "in RECORD but missing, and left out"),
            (drift.unrecorded, "absent from RECORD, and included"),
            (drift.outside, "recorded outside the environment, and left out"),
        ]:
            if paths:
                reporter.warn(f"{label}: {what}: {list_some(paths)}")
        pins = tuple(breaking_pins(self.fs, self.path.markers, self.package, version))
        if shadows := self.shadows():
            reporter.warn(
                f"{label}: {list_some(shadows)} comes first on the search path, and would be "
                "imported instead of a mended wheel. Remove it, or take it off PYTHONPATH."
            )
        edited = frozenset([*drift.modified, *drift.missing, *drift.unrecorded])
        return PackedInstall(installation.pack(scratch), self.path.python_of(site), pins, edited)


def find_installation(
    fs: FileSystem, path: SearchPath, package: str, scratch: Path
) -> LocatedInstall:
    """Return the package's installation. Raise InputError if there is none, or more than one."""
    markers = path.find(package)
    if not markers:
        raise path.not_installed(package)
    # Building leaves an egg-info in the checkout to which an editable install points.
    markers.sort(key=lambda marker: marker.name.endswith(".egg-info"))
    try:
        installation = _read(fs, markers[0], package, scratch)
    except InputError:
        if len(markers) == 1:
            raise
        raise _installed_twice(fs, package, markers) from None
    others = []
    for marker in markers[1:]:
        if not any(fs.same(marker.site, checkout) for checkout in installation.checkouts):
            others.append(marker)
    if others:
        raise _installed_twice(fs, package, [markers[0], *others])
    ensure_wheel_file(installation)
    return LocatedInstall(fs, path, package, installation)


def _read(fs: FileSystem, marker: InstallMarker, package: str, scratch: Path) -> Installation:
    """Read the installation that a marker stands for."""
    if marker.name.endswith(".egg"):
        return unlisted.read_egg(fs, marker, scratch)
    if marker.name.endswith(".egg-link"):
        return unlisted.read_egg_link(fs, marker, package)
    if marker.name.endswith(".egg-info"):
        installation = unlisted.egg_info_metadata(fs, marker)
    else:
        installation = _dist_info_metadata(fs, marker, package)

    if rows := recorded.listed_files(fs, marker):
        recorded.add_listed_files(fs, installation, rows)
    else:
        names = unlisted.declared_names(fs, marker.path) or unlisted.guessed_names(package)
        files = unlisted.modules_in(fs, marker.site, names)
        if not files:
            what = f"lists no files, and {' or '.join(names)} is not beside it"
            raise broken_install(what, where=marker.path)
        installation.add(files)
    if unlisted.is_editable(fs, installation):
        unlisted.replace_hooks_with_sources(fs, installation, package)
    return installation


def _dist_info_metadata(fs: FileSystem, marker: InstallMarker, package: str) -> Installation:
    """Return an installation with only the files of its `.dist-info` folder."""
    standard_name = dist_info_for(fs.read(f"{marker.path}/METADATA"), marker)
    dist_info = marker.name if belongs_to(marker.name, package) else standard_name
    record = fs.file(f"{marker.path}/RECORD")
    installation = Installation(marker, dist_info, members={}, record=record)
    recorded.add_metadata_folder(fs, installation)
    return installation


def _installed_twice(fs: FileSystem, package: str, markers: list[InstallMarker]) -> InputError:
    """Return the error for a package that has several installations."""
    hint = "Remove the stale one."
    if len({marker.site for marker in markers}) > 1:
        hint = f"Uninstall one. A command that takes {fs.site_option} can also choose its folder."
    how_often = "twice" if len(markers) == 2 else f"{len(markers)} times"
    return InputError(
        f"{package} is installed {how_often}",
        where=fs.label,
        details="\n".join(marker.path for marker in markers),
        hint=hint,
    )


def breaking_pins(
    fs: FileSystem, markers: Iterable[InstallMarker], package: str, version: Version
) -> Iterator[str]:
    """Describe each requirement that accepts this version, but would reject a mended one."""
    version = unmended(version)
    mended = with_local_suffix(version, "mend")
    for marker in markers:
        if marker.project == package:
            continue
        for line in _requirements(fs, marker):
            if not canonicalize_name(line).startswith(package):  # quicker than parsing each line
                continue
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            accepted = list(requirement.specifier.filter([version, mended], prereleases=True))
            if canonicalize_name(requirement.name) == package and accepted == [version]:
                yield f"{marker.project} requires {line}"


def shadowing_copies(
    fs: FileSystem, installation: Installation, folders: Iterable[str]
) -> Iterator[str]:
    """Yield the path of each other copy, in these folders, of a top-level module or package."""
    top_level = {}
    for path, member in installation.members.items():
        if member.file and _TOP_LEVEL_MODULE.fullmatch(path):
            top_level[path] = member.file
    for folder in folders:
        for path, ours in top_level.items():
            other = fs.file(join(folder, path))
            if other and not fs.same(dirname(other.location), dirname(ours.location)):
                yield other.location.removesuffix("/__init__.py")


def _requirements(fs: FileSystem, marker: InstallMarker) -> list[str]:
    """Return the requirements of an installed distribution."""
    if marker.name.endswith(".dist-info"):
        metadata = fs.read(f"{marker.path}/METADATA")
    else:
        info = f"{marker.path}/EGG-INFO" if marker.name.endswith(".egg") else marker.path
        metadata = with_requires_txt(fs.read(f"{info}/PKG-INFO"), fs.read(f"{info}/requires.txt"))
    return headers.get_all(metadata, "Requires-Dist")
