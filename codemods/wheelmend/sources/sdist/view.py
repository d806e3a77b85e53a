"""An sdist's files under the paths that they would have in its wheel, without building it."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from email.parser import BytesHeaderParser
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.sources.sdist.archive import SdistArchive
from wheelmend.sources.sdist.layout import wheel_paths
from wheelmend.wheels.distribution import Distribution


@contextmanager
def view_sdist(path: Path) -> Iterator["SdistView"]:
    with closing(SdistArchive(path)) as archive:
        yield SdistView(archive)


class SdistView(Distribution):
    """Whatever the build would compile or generate is missing, and so are the tags."""

    def __init__(self, archive: SdistArchive) -> None:
        self.unbuilt = archive
        """Every file under its path in the sdist, setup.py and its like among them."""
        headers = BytesHeaderParser().parsebytes(archive.get("PKG-INFO", b""))
        try:
            self.name = str(headers.get("Name", "")).strip()
            import_name = canonicalize_name(self.name, validate=True).replace("-", "_")
            self.version = Version(str(headers.get("Version", "")))
        except ValueError:
            raise archive.refusal(
                "this is no sdist: no PKG-INFO gives a name and version"
            ) from None
        self.tags = frozenset()
        self.dist_info = f"{import_name}-{self.version}.dist-info"
        self._egg_info = _egg_info_folder(archive, self.name)
        self._sources = wheel_paths(
            archive,
            import_name=import_name,
            top_level=self._egg_text("top_level.txt").split(),
            egg_info=self._egg_info,
        )
        requirements = "" if "Requires-Dist" in headers else self._egg_text("requires.txt")
        metadata = _with_headers(archive["PKG-INFO"], _requires_dist(requirements))
        self._generated = {f"{self.dist_info}/METADATA": metadata}
        if entry_points := self._egg_text("entry_points.txt") or _declared_entry_points(archive):
            self._generated[f"{self.dist_info}/entry_points.txt"] = entry_points.encode()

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

    def _egg_text(self, name: str) -> str:
        content = self.unbuilt.get(f"{self._egg_info}/{name}", b"") if self._egg_info else b""
        return content.decode(errors="replace")


def _egg_info_folder(archive: SdistArchive, name: str) -> str | None:
    """The project's own, as opposed to those of vendored packages and test data."""
    found = (re.fullmatch(r"((?:.*/)?([^/]+)\.egg-info)/[^/]+", path) for path in archive)
    own = [m[1] for m in found if m and canonicalize_name(m[2]) == canonicalize_name(name)]
    return min(own, key=lambda folder: folder.count("/"), default=None)


def _requires_dist(requires_txt: str) -> Iterator[str]:
    """The headers for a requires.txt, whose sections are named `[extra:marker]`."""
    conditions: list[str] = []
    for line in filter(None, map(str.strip, requires_txt.splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            conditions = [f"({marker})" if extra else marker] if marker else []
            conditions += [f'extra == "{extra}"'] if extra else []
        elif not line.startswith("#"):
            separator = " ; " if "@" in line else "; "  # A URL ends only at a space.
            suffix = separator + " and ".join(conditions) if conditions else ""
            yield f"Requires-Dist: {line}{suffix}"


def _with_headers(metadata: bytes, lines: Iterator[str]) -> bytes:
    if not (added := "".join(f"{line}\n" for line in lines).encode()):
        return metadata
    blank_line = re.search(rb"(?<=\n)\r?\n", metadata)
    end = blank_line.start() if blank_line else len(metadata)
    return metadata[:end].removesuffix(b"\n") + b"\n" + added + metadata[end:]


class _Project(msgspec.Struct, rename="kebab"):
    scripts: dict[str, str] = {}
    gui_scripts: dict[str, str] = {}
    entry_points: dict[str, dict[str, str]] = {}


class _Pyproject(msgspec.Struct):
    project: _Project = msgspec.field(default_factory=_Project)


def _declared_entry_points(archive: SdistArchive) -> str:
    """The entry_points.txt that a backend would write from pyproject.toml."""
    try:
        project = msgspec.toml.decode(archive.get("pyproject.toml", b""), type=_Pyproject).project
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise archive.refusal(f"its pyproject.toml is invalid: {error}") from None
    groups = {"console_scripts": project.scripts, "gui_scripts": project.gui_scripts}
    return "\n".join(
        f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in entries.items())
        for group, entries in (groups | project.entry_points).items()
        if entries
    )
