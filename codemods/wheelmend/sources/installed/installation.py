"""An installed distribution, seen as the files of the wheel that would install it."""

import re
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

_LIBRARY = re.compile(r"\.so(\.\d+)*$")
_CPYTHON_EXTENSION = re.compile(r"\.cpython-(\d+)([a-z]*)-[^/]*\.so$")
_ELF_MACHINES = {
    3: "i686",
    21: "ppc64le",
    22: "s390x",
    40: "armv7l",
    62: "x86_64",
    183: "aarch64",
    243: "riscv64",
    258: "loongarch64",
}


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
        members: Its files, by their paths in the wheel.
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
        return data_folder_for(self.dist_info)

    @property
    def version(self) -> Version:
        return version_in(self.members[f"{self.dist_info}/METADATA"].read(), self.marker)

    def add(self, files: Mapping[str, File]) -> None:
        """Add files under these paths in the wheel. A path that is taken keeps its file."""
        for path, file in files.items():
            self.members.setdefault(path, WheelEntry(file))

    def without(self, paths: Collection[str]) -> "Installation":
        """Return a copy that lacks these paths."""
        members = {path: member for path, member in self.members.items() if path not in paths}
        unrecorded = [path for path in self.drift.unrecorded if path in members]
        return replace(self, members=members, drift=replace(self.drift, unrecorded=unrecorded))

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


def ensure_wheel_file(installation: Installation) -> None:
    """Give the installation a WHEEL file whose tags fit its compiled files.

    An existing one is kept, unless an editable install calls itself pure and has compiled files.
    """
    path = f"{installation.dist_info}/WHEEL"
    existing = installation.members.get(path)
    tags = headers.get_all(existing.read(), "Tag") if existing else []
    claims_to_be_pure = all(tag.endswith("-any") for tag in tags)
    if tags and not (installation.checkouts and claims_to_be_pure):
        return
    native_tag = _native_tag(installation)
    if tags and not native_tag:
        return
    text = (
        "Wheel-Version: 1.0\n"
        "Generator: wheelmend\n"
        f"Root-Is-Purelib: {'false' if native_tag else 'true'}\n"
        f"Tag: {native_tag or 'py3-none-any'}\n"
    )
    installation.members[path] = WheelEntry(file=None, content=text.encode())


def _native_tag(installation: Installation) -> str | None:
    """Return the tag that the compiled files need, or None if there are none."""
    libraries = [path for path in installation.members if _LIBRARY.search(path)]
    # Extension modules come first: they must fit the host, while a library may be for a device.
    extensions = [path for path in libraries if _CPYTHON_EXTENSION.search(path)]
    for path in extensions + libraries:
        machine = _machine(installation.members[path])
        if machine:
            return f"{_python_tags(extensions, installation.marker.site)}-linux_{machine}"
    return None


def _python_tags(extensions: list[str], site: str) -> str:
    """Return the Python and ABI tags that these extension modules need, such as `cp311-cp311`."""
    builds = set()
    for path in extensions:
        builds.update(_CPYTHON_EXTENSION.findall(path))
    if not builds:
        return "py3-none"
    # A checkout can hold builds for several interpreters: the site folder says which is meant.
    site = site.replace(".", "")
    for_this_site = {(version, flags) for version, flags in builds if f"/python{version}" in site}
    version, flags = min(for_this_site or builds)
    return f"cp{version}-cp{version}{flags}"


def _machine(member: WheelEntry) -> str | None:
    """Return the architecture in a file's ELF header, or None if it has no known one."""
    header = member.file.head(20) if member.file else b""
    if len(header) < 20 or not header.startswith(b"\x7fELF"):
        return None
    is_big_endian = header[5] == 2
    number = int.from_bytes(header[18:20], "big" if is_big_endian else "little")
    return _ELF_MACHINES.get(number)
