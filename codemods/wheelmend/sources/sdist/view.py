"""Shows an sdist's files under the paths that they would have in its wheel, without a build."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.formats import headers
from wheelmend.formats.entry_points import render_entry_points
from wheelmend.formats.requirements import with_requires_txt
from wheelmend.formats.text import to_text
from wheelmend.sources.sdist.archive import SdistArchive
from wheelmend.sources.sdist.layout import wheel_paths
from wheelmend.wheels.distribution import Distribution


@contextmanager
def view_sdist(path: Path) -> Iterator["SdistView"]:
    """Open an sdist as an SdistView."""
    with closing(SdistArchive(path)) as archive:
        yield SdistView(archive)


class SdistView(Distribution):
    """An sdist that reads like its wheel, without tags or files that a build would generate."""

    def __init__(self, archive: SdistArchive) -> None:
        self.unbuilt = archive
        """Every file under its path in the sdist, including build files such as setup.py."""
        pkg_info = archive.get("PKG-INFO", b"")
        try:
            self.name = headers.get(pkg_info, "Name")
            import_name = canonicalize_name(self.name, validate=True).replace("-", "_")
            self.version = Version(headers.get(pkg_info, "Version"))
        except ValueError:
            raise archive.error_for(
                "this is no sdist: no PKG-INFO gives a name and version"
            ) from None
        self.tags = frozenset()
        self.dist_info = f"{import_name}-{self.version}.dist-info"
        self._egg_info = _egg_info_folder(archive, self.name)
        self._sources = wheel_paths(
            archive,
            import_name=import_name,
            top_level=to_text(self._egg_file("top_level.txt")).split(),
            egg_info=self._egg_info,
        )
        metadata = with_requires_txt(pkg_info, self._egg_file("requires.txt"))
        self._generated = {f"{self.dist_info}/METADATA": metadata}
        entry_points = self._egg_file("entry_points.txt") or _declared_entry_points(archive)
        if entry_points:
            self._generated[f"{self.dist_info}/entry_points.txt"] = entry_points

    def __getitem__(self, path: str) -> bytes:
        if path in self._generated:
            return self._generated[path]
        return self.unbuilt[self._sources[path]]

    def __contains__(self, path: object) -> bool:
        return path in self._sources or path in self._generated

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources | self._generated)

    def __len__(self) -> int:
        return len(self._sources | self._generated)

    def is_executable(self, path: str) -> bool:
        return path not in self._generated and self.unbuilt.is_executable(self._sources[path])

    def _egg_file(self, name: str) -> bytes:
        """Return a file from the .egg-info folder, or b"" if it is not there."""
        if not self._egg_info:
            return b""
        return self.unbuilt.get(f"{self._egg_info}/{name}", b"")


def _egg_info_folder(archive: SdistArchive, name: str) -> str | None:
    """Return the project's own .egg-info folder, and not one of vendored code or test data."""
    folders = []
    for path in archive:
        match = re.fullmatch(r"(?P<folder>(?:.*/)?(?P<name>[^/]+)\.egg-info)/[^/]+", path)
        if match and canonicalize_name(match["name"]) == canonicalize_name(name):
            folders.append(match["folder"])
    return min(folders, key=lambda folder: folder.count("/"), default=None)


class _EntryPointTables(msgspec.Struct, rename="kebab"):
    scripts: dict[str, str] = {}
    gui_scripts: dict[str, str] = {}
    entry_points: dict[str, dict[str, str]] = {}


class _PyprojectEntryPoints(msgspec.Struct):
    project: _EntryPointTables = msgspec.field(default_factory=_EntryPointTables)


def _declared_entry_points(archive: SdistArchive) -> bytes:
    """Return the entry_points.txt that a backend would write from pyproject.toml."""
    try:
        project = msgspec.toml.decode(
            archive.get("pyproject.toml", b""), type=_PyprojectEntryPoints
        ).project
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise archive.error_for(f"its pyproject.toml is invalid: {error}") from None
    groups = {"console_scripts": project.scripts, "gui_scripts": project.gui_scripts}
    return render_entry_points(groups | project.entry_points)
