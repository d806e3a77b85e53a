"""Finds a package's metadata on a search path, as `site` would, but without running anything."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from wheelmend.errors import InputError, did_you_mean
from wheelmend.sources.installed.filesystem import FileSystem

SITE_NAMES = ("site-packages", "dist-packages")
_METADATA_SUFFIXES = (".dist-info", ".egg-info", ".egg-link", ".egg")
_ADD_SITE_DIR = re.compile(r"""addsitedir\(\s*r?["'](/[^"']+)["']""")


class NotInstalledError(InputError):
    """None of the folders holds the package."""


@dataclass(frozen=True)
class Marker:
    """The entry of a folder that says that a package is installed there."""

    site: str
    name: str

    @property
    def path(self) -> str:
        return posixpath.join(self.site, self.name)


def project_of(name: str) -> str | None:
    """The project that a `.dist-info`, `.egg-info`, `.egg-link` or `.egg` is named for."""
    stem, suffix = posixpath.splitext(name)
    if suffix not in _METADATA_SUFFIXES:
        return None
    # Old installers leave dashes in the name. A version starts with a digit and has none.
    project = re.sub(r"-v?\d[^-]*(-py\d.*)?$", "", stem) if suffix != ".egg-link" else stem
    return canonicalize_name(project)


def markers_in(fs: FileSystem, site: str) -> list[Marker]:
    """Every distribution's marker in one folder."""
    return [Marker(site, name) for name in fs.names(site) if project_of(name)]


def folders_added_by(pth: str, site: str) -> list[str]:
    """The folders that the text of a `.pth` file puts on the search path."""
    folders = []
    for line in map(str.strip, pth.removeprefix("\ufeff").splitlines()):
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

    def markers(self) -> Iterator[Marker]:
        for site in self.sites:
            yield from markers_in(self._fs, site)

    def find(self, package: str) -> list[Marker]:
        """Each install of the package, the one that an import would find first."""
        found = [marker for marker in self.markers() if project_of(marker.name) == package]
        # An upgrade leaves the old egg lying, and only takes it out of easy-install.pth.
        active = [m for m in found if not m.name.endswith(".egg") or m.path in self._added]
        found = active or found
        for folder in self._added:
            if project_of(posixpath.basename(folder)) == package:
                egg = Marker(*posixpath.split(folder))
                found += [egg] if egg not in found and egg.name in self._fs.names(egg.site) else []
            elif not found and not folder.endswith(".egg"):
                found = [m for m in markers_in(self._fs, folder) if project_of(m.name) == package]
        # A failed uninstall can leave an empty folder, which no installer counts.
        return [marker for marker in found if self._holds_metadata(marker)]

    def not_installed(self, package: str) -> NotInstalledError:
        projects = {project_of(marker.name) or "" for marker in self.markers()}
        choose = f"If it is installed elsewhere, name its folder with {self._fs.site_option}."
        return NotInstalledError(
            f"{package} is not installed",
            where=self._fs.label,
            details="\n".join(f"looked in {site}" for site in self.sites),
            hint=f"{did_you_mean(package, projects)} {choose}".strip(),
        )

    def _add_site(self, folder: str) -> None:
        names = self._fs.names(folder)
        if not names or any(self._fs.same(folder, site) for site in self.sites):
            return
        self.sites.append(folder)
        for name in names:
            if name.endswith(".pth"):
                for added in folders_added_by(self._text_of_pth(f"{folder}/{name}"), folder):
                    if added.endswith(SITE_NAMES):
                        self._add_site(added)
                    else:
                        self._added.append(added)

    def _text_of_pth(self, path: str) -> str:
        file = self._fs.file(path)
        head = file.head(1 << 20) if file else b""
        return "" if b"\0" in head else head.decode(errors="replace")  # torch's checkpoints

    def _holds_metadata(self, marker: Marker) -> bool:
        is_dist_info = marker.name.endswith(".dist-info")
        return not is_dist_info or self._fs.file(f"{marker.path}/METADATA") is not None
