"""Finds a package's metadata on a search path, as `site` would, but without running anything."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError, did_you_mean
from wheelmend.formats.text import to_text
from wheelmend.sources.installed.filesystem import FileSystem
from wheelmend.wheels import limits

_PYTHON_FOLDER = re.compile(r"/lib(?:64)?/(?:python|pypy)3\.(\d+)")
SITE_NAMES = ("site-packages", "dist-packages")
_METADATA_SUFFIXES = (".dist-info", ".egg-info", ".egg-link", ".egg")
_ADD_SITE_DIR = re.compile(r"""addsitedir\(\s*r?["'](/[^"']+)["']""")


class NotInstalledError(InputError):
    """None of the folders holds the package."""


@dataclass(frozen=True)
class InstallMarker:
    """A `.dist-info`, `.egg-info`, `.egg-link` or `.egg` in a site folder: a sign of an install."""

    site: str
    name: str

    @property
    def path(self) -> str:
        return posixpath.join(self.site, self.name)

    @cached_property
    def project(self) -> str | None:
        """The normalised name of the project, or None if the name is not a marker's."""
        stem, suffix = posixpath.splitext(self.name)
        if suffix not in _METADATA_SUFFIXES:
            return None
        if suffix != ".egg-link":
            # Remove the version. Old installers leave dashes in the name, but a version has none.
            stem = re.sub(r"-v?\d[^-]*(-py\d.*)?$", "", stem)
        return canonicalize_name(stem)


def markers_in(fs: FileSystem, site: str) -> list[InstallMarker]:
    """Return the marker of each distribution in one folder."""
    entries = (InstallMarker(site, name) for name in fs.names(site))
    return [marker for marker in entries if marker.project]


def folders_added_by(pth: str, site: str) -> list[str]:
    """Return the folders that the text of a `.pth` file puts on the search path."""
    folders = []
    for raw_line in pth.splitlines():
        line = raw_line.strip()
        if line.startswith(("import ", "import\t")):
            folders += _ADD_SITE_DIR.findall(line)
        elif line and not line.startswith("#"):
            folders.append(line)
    return [posixpath.normpath(posixpath.join(site, folder)) for folder in folders]


class SearchPath:
    """The folders in which one interpreter looks for distributions, in order."""

    def __init__(self, fs: FileSystem, folders: Sequence[str]) -> None:
        self._fs = fs
        self.sites: list[str] = []
        self._added: list[str] = []  # by `.pth` files: eggs and checkouts, mostly
        for folder in folders:
            self._add_site(folder)

    def python_of(self, site: str) -> tuple[int, int] | None:
        """Return the Python in a site folder's name, or else the only one on this path."""
        for folders in ([site], self.sites):
            minors = set(_PYTHON_FOLDER.findall("\n".join(folders)))
            if len(minors) == 1:
                return 3, int(minors.pop())
        return None

    @cached_property
    def markers(self) -> list[InstallMarker]:
        """The marker of each distribution in the site folders."""
        return [marker for site in self.sites for marker in markers_in(self._fs, site)]

    @cached_property
    def packages(self) -> dict[str, list[InstallMarker]]:
        """All that `find` finds, also through `.pth` files, by the name of the package."""
        markers = list(self.markers)
        for folder in self._added:
            is_egg = folder.endswith(".egg")
            egg = InstallMarker(*posixpath.split(folder))
            markers += [egg] if is_egg else markers_in(self._fs, folder)
        names = dict.fromkeys(marker.project or "" for marker in markers)
        return {name: found for name in names if (found := self.find(name))}

    def find(self, package: str) -> list[InstallMarker]:
        """Return each install of the package, in the order in which an import would find them."""
        found = [marker for marker in self.markers if marker.project == package]
        active = [marker for marker in found if not self._is_inactive_egg(marker)]
        if active:
            found = active
        for folder in self._added:
            egg = InstallMarker(*posixpath.split(folder))
            if egg.project == package:
                if egg not in found and egg.name in self._fs.names(egg.site):
                    found.append(egg)
            elif not found and not folder.endswith(".egg"):
                in_checkout = markers_in(self._fs, folder)
                found = [marker for marker in in_checkout if marker.project == package]
        return [marker for marker in found if self._holds_metadata(marker)]

    def not_installed(self, package: str) -> NotInstalledError:
        """Return the error for a package that was not found, with the folders searched."""
        projects = {marker.project or "" for marker in self.markers}
        choose = f"If it is installed elsewhere, name its folder with {self._fs.site_option}."
        return NotInstalledError(
            f"{package} is not installed",
            where=self._fs.label,
            details="\n".join(f"looked in {site}" for site in self.sites),
            hint=f"{did_you_mean(package, projects)} {choose}".strip(),
        )

    def _add_site(self, folder: str) -> None:
        """Add a site folder unless it is empty or known, and then what its `.pth` files add."""
        names = self._fs.names(folder)
        if not names or any(self._fs.same(folder, site) for site in self.sites):
            return
        self.sites.append(folder)
        for name in names:
            if not name.endswith(".pth"):
                continue
            for added in folders_added_by(self._text_of_pth(f"{folder}/{name}"), folder):
                if added.endswith(SITE_NAMES):
                    self._add_site(added)
                else:
                    self._added.append(added)

    def _text_of_pth(self, path: str) -> str:
        """Return the text of a `.pth` file, or "" if it is binary, as torch's checkpoints are."""
        file = self._fs.file(path)
        head = file.head(limits.MIB) if file else b""
        return "" if b"\0" in head else to_text(head)

    def _is_inactive_egg(self, marker: InstallMarker) -> bool:
        """Return whether this is an egg that no `.pth` file names. An upgrade leaves such eggs."""
        return marker.name.endswith(".egg") and marker.path not in self._added

    def _holds_metadata(self, marker: InstallMarker) -> bool:
        """Return False for a `.dist-info` without METADATA, which a failed uninstall can leave."""
        is_dist_info = marker.name.endswith(".dist-info")
        return not is_dist_info or self._fs.file(f"{marker.path}/METADATA") is not None
