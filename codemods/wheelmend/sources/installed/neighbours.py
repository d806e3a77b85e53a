"""Reads the modules of the distributions that are installed in an environment or an image."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.installed.filesystem import FileSystem
from wheelmend.sources.installed.installation import version_in
from wheelmend.sources.installed.locate import find_installation
from wheelmend.sources.installed.search import InstallMarker, SearchPath
from wheelmend.sources.inventory import open_environment
from wheelmend.sources.request import Source

_MODULE_SUFFIXES = (".py", ".pyi", ".pyc", ".so", ".pyd")
_MAX_DEPTH = 30  # ends a cycle of links
_WORTH_STORING = re.compile(r"\.(pyi?|pth|egg-link)$|(-info|/EGG-INFO)/[^/]+$")


@dataclass(frozen=True)
class Neighbour:
    """An installed distribution, with the files of its modules by their path in its wheel."""

    name: str
    version: Version
    files: Mapping[str, bytes]


@contextmanager
def open_neighbours(
    source: Source, imported: Collection[str], *, beside: str, reporter: Reporter
) -> Iterator[list[Neighbour]]:
    """Open the other distributions `beside` a package that provide these top-level modules."""
    with open_environment(source, reporter, keep=_is_worth_storing) as environment:
        fs, path, scratch = environment.fs, environment.path_of(beside), environment.scratch
        neighbours: dict[str, Neighbour] = {}
        for marker in path.markers():
            name = marker.project or ""
            if name == beside or name in neighbours:
                continue
            try:
                neighbour = _read(fs, path, marker, imported, scratch)
            except InputError as error:
                reporter.warn(f"{name} is not read: {error.what}")
                continue
            if neighbour:
                neighbours[name] = neighbour
        yield list(neighbours.values())


def _is_worth_storing(path: str) -> bool:
    return bool(_WORTH_STORING.search(path))


def _read(
    fs: FileSystem,
    path: SearchPath,
    marker: InstallMarker,
    imported: Collection[str],
    scratch: Path,
) -> Neighbour | None:
    """Return the distribution, or None if it provides none of the imported modules."""
    name = marker.project or ""
    listed = fs.text(f"{marker.path}/RECORD") or fs.text(f"{marker.path}/top_level.txt")
    tops = set(re.findall(r"(?m)^(\w+)(?:/|\.py,|$)", listed)).intersection(imported)
    if tops:
        metadata = fs.read(f"{marker.path}/METADATA") or fs.read(f"{marker.path}/PKG-INFO")
        entries = [entry for entry in fs.names(marker.site) if entry.removesuffix(".py") in tops]
        paths = [found for entry in entries for found in _module_files(fs, marker.site, entry)]
        if paths:
            files = _Files(fs, {found: f"{marker.site}/{found}" for found in paths})
            return Neighbour(name, version_in(metadata, marker), files)
    if not tops and not any(canonicalize_name(top) == name for top in imported):
        return None
    # An editable install or an egg: the modules are not in the site folder.
    installation = find_installation(fs, path, name, scratch).installation
    locations = {
        key: entry.file.location for key, entry in installation.members.items() if entry.file
    }
    return Neighbour(name, installation.version, _Files(fs, locations))


def _module_files(fs: FileSystem, site: str, entry: str) -> Iterator[str]:
    """Yield the module files at or below an entry of the site folder, in RECORD or not."""
    name = entry.rpartition("/")[2]
    if name.endswith(_MODULE_SUFFIXES):
        yield entry
    elif "." not in name and name != "__pycache__" and entry.count("/") < _MAX_DEPTH:
        for child in fs.names(f"{site}/{entry}"):
            yield from _module_files(fs, site, f"{entry}/{child}")


@dataclass(eq=False)
class _Files(Mapping[str, bytes]):
    """Files that are read from their installed `locations` on demand."""

    fs: FileSystem
    locations: Mapping[str, str]

    def __getitem__(self, path: str) -> bytes:
        return self.fs.read(self.locations[path])

    def __iter__(self) -> Iterator[str]:
        return iter(self.locations)

    def __len__(self) -> int:
        return len(self.locations)
