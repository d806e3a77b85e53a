"""Reads the distributions that are installed side by side in an environment or an image."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from packaging.utils import canonicalize_name

from wheelmend.analysis.packages import Package
from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.installed.environment import Environment
from wheelmend.sources.installed.filesystem import File, FileSystem
from wheelmend.sources.installed.installation import dist_info_for, version_in
from wheelmend.sources.installed.locate import find_installation
from wheelmend.sources.installed.search import InstallMarker, SearchPath
from wheelmend.sources.inventory import open_environment
from wheelmend.sources.request import Source

_MODULE_SUFFIXES = (".py", ".pyi", ".pyc", ".so", ".pyd")
_MAX_DEPTH = 30  # ends a cycle of links
_WORTH_STORING = re.compile(r"\.(pyi?|pth|egg-link|egg-info)$|(-info|/EGG-INFO)/[^/]+$")
_TOP = re.compile(r"(?!__editable__|__pycache__)(\w+)(?:/|\.py$|\.(?:[\w-]+\.)?(?:so|pyd)$|$)")


class Neighbours:
    """The packages of an environment. Each is listed once, and its files are read on demand."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._fs = environment.fs
        self._listed = cache(self._read_list)
        self._tops = cache(self._find_tops)
        self._packages: dict[InstallMarker, Package] = {}

    @property
    def names(self) -> list[str]:
        """The normalised names of all the packages, sorted."""
        return list(self._environment.packages)

    def package(self, name: str) -> Package:
        """Return one of the packages. Raise InputError if it cannot be read."""
        return self._package(name, self._environment.path_of(name))

    def beside(self, name: str, wanted: Collection[str]) -> list[Package]:
        """Return the other packages that have one of these names, or such a top-level module."""
        path, names = self._environment.path_of(name), set(map(canonicalize_name, wanted))
        return [
            self._package(other, path)
            for other in path.packages
            if other != name and (other in names or self._provides(other, path, wanted))
        ]

    def _provides(self, name: str, path: SearchPath, tops: Collection[str]) -> bool:
        if listed := self._tops(path.packages[name][0]):
            return not listed.isdisjoint(tops)
        try:  # An editable install lists no modules.
            return any(top in self._package(name, path).modules for top in tops)
        except InputError:
            return False  # The import is then named as not checked.

    def python_of(self, name: str) -> tuple[int, int] | None:
        """Return the Python that a package is installed for, if its folders show that."""
        path = self._environment.path_of(name)
        return path.python_of(path.packages[name][0].site)

    def _read_list(self, marker: InstallMarker) -> set[str]:
        """Return the paths in a RECORD, or else the names in a top_level.txt."""
        text = self._fs.text(f"{marker.path}/RECORD")
        lines = (text or self._fs.text(f"{marker.path}/top_level.txt")).splitlines()
        return {line.rsplit(",", 2)[0].strip('"') for line in lines}

    def _find_tops(self, marker: InstallMarker) -> set[str]:
        return {top[1] for top in map(_TOP.match, self._listed(marker)) if top}

    def _package(self, name: str, path: SearchPath) -> Package:
        marker = path.packages[name][0]
        if marker not in self._packages:
            self._packages[marker] = self._read(name, marker, path)
        return self._packages[marker]

    def _read(self, name: str, marker: InstallMarker, path: SearchPath) -> Package:
        fs, listed = self._fs, self._listed(marker)
        modules = self._modules(marker, path)
        has_record = f"{marker.name}/RECORD" in listed
        if not modules and (not has_record or any(file.endswith(".pth") for file in listed)):
            # An editable install or an egg: the modules are not in the site folder.
            installed = find_installation(fs, path, name, self._environment.scratch).installation
            members = installed.members.items()
            locations = {key: entry.file.location for key, entry in members if entry.file}
            return Package(name, installed.version, _stored(fs, locations))
        data = (file for file in listed if "/" in file and not file.endswith(_MODULE_SUFFIXES))
        files = [*modules, *(file for file in data if _TOP.match(file))]
        locations = {file: f"{marker.site}/{file}" for file in files}
        metadata = f"{marker.path}/METADATA"
        metadata = metadata if fs.file(metadata) else f"{marker.path}/PKG-INFO"
        document = fs.read(metadata)
        dist_info = dist_info_for(document, marker)
        locations[f"{dist_info}/METADATA"] = metadata
        for file in ("entry_points.txt", "WHEEL"):
            if fs.file(f"{marker.path}/{file}"):
                locations[f"{dist_info}/{file}"] = f"{marker.path}/{file}"
        return Package(name, version_in(document, marker), _stored(fs, locations))

    def _modules(self, marker: InstallMarker, path: SearchPath) -> list[str]:
        """Return a package's module files. In a shared folder, the others' are left out."""
        tops, own = self._tops(marker), self._listed(marker)
        theirs: set[str] = set()
        for other, *_ in path.packages.values():
            if other != marker and self._tops(other) & tops:
                theirs |= self._listed(other) - own
        entries = [name for name in self._fs.names(marker.site) if name.partition(".")[0] in tops]
        files = (file for entry in entries for file in _module_files(self._fs, marker.site, entry))
        return [file for file in files if file not in theirs]


@contextmanager
def open_neighbours(source: Source, reporter: Reporter) -> Iterator[Neighbours]:
    """Open an environment, a container or an image, to read the code of its packages."""
    with open_environment(source, reporter, keep=_is_worth_storing) as environment:
        yield Neighbours(environment)


def _is_worth_storing(path: str) -> bool:
    return bool(_WORTH_STORING.search(path))


def _module_files(fs: FileSystem, site: str, entry: str) -> Iterator[str]:
    """Yield the module files at or below an entry of the site folder, in RECORD or not."""
    name = entry.rpartition("/")[2]
    if name.endswith(_MODULE_SUFFIXES):
        yield entry
    elif "." not in name and name != "__pycache__" and entry.count("/") < _MAX_DEPTH:
        for child in fs.names(f"{site}/{entry}"):
            yield from _module_files(fs, site, f"{entry}/{child}")


def _stored(fs: FileSystem, locations: Mapping[str, str]) -> "_Files":
    return _Files(
        {path: fs.file(at) if _is_worth_storing(at) else None for path, at in locations.items()}
    )


@dataclass(eq=False)
class _Files(Mapping[str, bytes]):
    """Files that any process can read on demand. Those that an audit only lists are empty."""

    files: Mapping[str, File | None]

    def __getitem__(self, path: str) -> bytes:
        file = self.files[path]
        return file.read() if file else b""

    def __contains__(self, path: object) -> bool:
        return path in self.files

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)
