"""An installed distribution, seen as the files of the wheel that would install it."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from wheelmend.formats import headers
from wheelmend.formats.filename import WheelName
from wheelmend.sources.installed.filesystem import File, broken_install
from wheelmend.sources.installed.search import Marker
from wheelmend.wheels.pack import pack_wheel

_LITTER = re.compile(
    r"""(^|/) (
        ( __pycache__ | \.git | \.hg | \.svn | \.idea | \.vscode | \.venv | \.tox | \.nox
        | \.ipynb_checkpoints | \.(mypy|pytest|ruff)_cache | [^/]+\.egg-info ) (/|$)
      | ( [^/]*(~|\.orig|\.rej|\.bak|\.sw[op]) | \.\#[^/]* | \#[^/]*\#
        | \.DS_Store | \.gitignore | \.gitattributes | \.coverage | nohup\.out ) $
    )""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Member:
    """A file of the wheel: an installed one, with other `content` if installing changed it."""

    file: File | None
    content: bytes | None = None

    def read(self) -> bytes:
        source = self.source
        return source if isinstance(source, bytes) else source.read()

    @property
    def source(self) -> File | bytes:
        return self.file if self.file and self.content is None else self.content or b""


@dataclass
class Drift:
    """How the files on disk differ from the installer's list, by their paths in that list."""

    modified: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    unrecorded: list[str] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)


@dataclass
class Installation:
    """`members` are by path in the wheel. `checkouts` are where an editable's sources lie."""

    marker: Marker
    dist_info: str
    members: dict[str, Member]
    record: File | None = None
    drift: Drift = field(default_factory=Drift)
    checkouts: list[str] = field(default_factory=list)

    @property
    def data_folder(self) -> str:
        return self.dist_info.removesuffix(".dist-info") + ".data"

    @property
    def version(self) -> Version:
        return version_in(self.members[f"{self.dist_info}/METADATA"].read(), self.marker)

    def add(self, files: Mapping[str, File]) -> None:
        """Add files under these paths, unless a path is taken."""
        for path, file in files.items():
            self.members.setdefault(path, Member(file))

    def without(self, paths: Collection[str]) -> "Installation":
        members = {path: member for path, member in self.members.items() if path not in paths}
        return replace(self, members=members)

    def pack(self, scratch: Path) -> Path:
        """Write the wheel below a scratch folder. Its bytes depend on the files alone."""
        order = sorted(self.members, key=lambda path: (path.startswith(self.dist_info), path))
        return pack_wheel(map(self._loose, order), scratch / "installed")

    def _loose(self, path: str) -> tuple[str, Path | bytes, bool]:
        member = self.members[path]
        source = member.source
        executable = bool(member.file and member.file.executable)
        return path, source if isinstance(source, bytes) else source.local, executable


class EntryPoint(NamedTuple):
    group: str
    name: str
    target: str


def entry_points_in(document: bytes) -> set[EntryPoint]:
    """The entries of an entry_points.txt. Lines that are no entry are passed over."""
    entries, group = set(), ""
    for line in document.decode(errors="replace").splitlines():
        name, equals, target = map(str.strip, line.partition("="))
        if name.startswith("["):
            group = name.strip("[] ")
        elif equals and not name.startswith(("#", ";")):
            entries.add(EntryPoint(group, name, "".join(target.split())))
    return entries


def scripts_among(entries: set[EntryPoint]) -> set[EntryPoint]:
    """The entries for which an installer generates a command."""
    return {entry for entry in entries if entry.group in ("console_scripts", "gui_scripts")}


def version_in(document: bytes, marker: Marker) -> Version:
    spelled = headers.get(document, "Version")
    try:
        return Version(spelled)
    except InvalidVersion:
        what = f"its metadata has the invalid version {spelled!r}"
        raise broken_install(what, where=marker.path) from None


def dist_info_for(document: bytes, marker: Marker) -> str:
    """The name of the `.dist-info` folder that goes with this METADATA."""
    name = WheelName(headers.get(document, "Name"), version_in(document, marker), "", "")
    return f"{name.stem}.dist-info"


def without_litter(files: Mapping[str, File]) -> dict[str, File]:
    """The files but for bytecode, and what editors, version control and test runs leave."""
    return {
        path: file
        for path, file in files.items()
        if not _LITTER.search(path) and not (path.endswith((".pyc", ".pyo")) and path[:-1] in files)
    }


def prefixed(prefix: str, files: Mapping[str, File]) -> dict[str, File]:
    return {f"{prefix}/{path}": file for path, file in files.items()}


def outermost(folders: Iterable[str]) -> list[str]:
    """The folders that lie in none of the others."""
    result: list[str] = []
    for folder in sorted({f"{folder}/" for folder in folders}):
        if not (result and folder.startswith(f"{result[-1]}/")):
            result.append(folder[:-1])
    return result
