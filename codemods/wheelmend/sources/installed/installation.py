"""An installed distribution, seen as the files of the wheel that would install it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.version import InvalidVersion, Version

from wheelmend.formats import headers
from wheelmend.formats.filename import WheelName
from wheelmend.formats.litter import is_litter
from wheelmend.formats.paths import data_folder_for
from wheelmend.sources.installed.filesystem import File, broken_install
from wheelmend.sources.installed.search import InstallMarker
from wheelmend.wheels.pack import pack_wheel


@dataclass(frozen=True)
class WheelEntry:
    """A file of the wheel that is made from an installation.

    Attributes:
        file: The installed file, or None if the entry is generated.
        content: The bytes to pack, if they are not those of the installed file.
    """

    file: File | None
    content: bytes | None = None

    def read(self) -> bytes:
        """Return the bytes that go into the wheel."""
        source = self.source
        return source if isinstance(source, bytes) else source.read()

    @property
    def source(self) -> File | bytes:
        """The content if there is any, or else the installed file."""
        if self.content is not None:
            return self.content
        return self.file or b""


@dataclass
class Drift:
    """How the files on disk differ from the installer's list of them.

    Attributes:
        modified: Listed files whose hash has changed.
        missing: Listed files that are gone.
        unrecorded: Files in the package's folders that are not listed.
        outside: Listed files that lie outside the environment.
    """

    modified: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    unrecorded: list[str] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)


@dataclass
class Installation:
    """An installed distribution.

    Attributes:
        marker: Its metadata in the site folder.
        dist_info: The name of the wheel's `.dist-info` folder.
        members: Its files, by their paths in the wheel.
        record: The installed RECORD, if there is one.
        drift: How the files differ from the installer's list.
        checkouts: The folders that hold the sources of an editable install.
    """

    marker: InstallMarker
    dist_info: str
    members: dict[str, WheelEntry]
    record: File | None = None
    drift: Drift = field(default_factory=Drift)
    checkouts: list[str] = field(default_factory=list)

    @property
    def data_folder(self) -> str:
        """The name of the wheel's `.data` folder."""
        return data_folder_for(self.dist_info)

    @property
    def version(self) -> Version:
        """The version in METADATA."""
        return version_in(self.members[f"{self.dist_info}/METADATA"].read(), self.marker)

    def add(self, files: Mapping[str, File]) -> None:
        """Add files under these paths in the wheel. A path that is taken keeps its file."""
        for path, file in files.items():
            self.members.setdefault(path, WheelEntry(file))

    def without(self, paths: Collection[str]) -> "Installation":
        """Return a copy that lacks these paths."""
        members = {path: member for path, member in self.members.items() if path not in paths}
        return replace(self, members=members)

    def pack(self, scratch: Path) -> Path:
        """Write the wheel below `scratch`, and return its path. Equal files give equal bytes."""
        # A wheel's `.dist-info` comes last.
        order = sorted(self.members, key=lambda path: (path.startswith(self.dist_info), path))
        return pack_wheel([self._to_pack(path) for path in order], scratch / "installed")

    def _to_pack(self, path: str) -> tuple[str, Path | bytes, bool]:
        """Return the path, the contents and the execute bit of a member, for `pack_wheel`."""
        member = self.members[path]
        source = member.source
        contents = source if isinstance(source, bytes) else source.local
        executable = member.file is not None and member.file.executable
        return path, contents, executable


def version_in(document: bytes, marker: InstallMarker) -> Version:
    """Return the version in a METADATA file. Raise InputError if it is invalid."""
    version = headers.get(document, "Version")
    try:
        return Version(version)
    except InvalidVersion:
        what = f"its metadata has the invalid version {version!r}"
        raise broken_install(what, where=marker.path) from None


def dist_info_for(document: bytes, marker: InstallMarker) -> str:
    """Return the name of the `.dist-info` folder that goes with this METADATA."""
    name = WheelName(headers.get(document, "Name"), version_in(document, marker), "", "")
    return f"{name.stem}.dist-info"


def without_litter(files: Mapping[str, File]) -> dict[str, File]:
    """Return the files except litter, and except bytecode whose source lies beside it."""
    kept = {}
    for path, file in files.items():
        is_compiled_copy = path.endswith((".pyc", ".pyo")) and path[:-1] in files
        if not is_compiled_copy and not is_litter(path):
            kept[path] = file
    return kept


def prefixed(prefix: str, files: Mapping[str, File]) -> dict[str, File]:
    """Return the files with a folder put before each path."""
    return {f"{prefix}/{path}": file for path, file in files.items()}


def outermost(folders: Iterable[str]) -> list[str]:
    """Return the folders that are not inside any of the others, sorted."""
    result: list[str] = []
    # With a final slash, the folders inside a folder sort directly after it.
    for folder in sorted({f"{folder}/" for folder in folders}):
        if not result or not folder.startswith(f"{result[-1]}/"):
            result.append(folder.removesuffix("/"))
    return result
