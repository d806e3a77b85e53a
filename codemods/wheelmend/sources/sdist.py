"""Reads an sdist, which may be damaged or hostile, as the wheel that a build would give."""

import bz2
import gzip
import lzma
import os
import posixpath
import re
import shutil
import stat
import tarfile
import tempfile
import threading
import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.disk import CHUNK_SIZE
from wheelmend.errors import InputError
from wheelmend.formats import headers
from wheelmend.formats.entry_points import render_entry_points
from wheelmend.formats.requirements import with_requires_txt
from wheelmend.formats.text import to_text
from wheelmend.sources.tar_header import StrictHeader
from wheelmend.wheels import limits
from wheelmend.wheels.distribution import Distribution

_USUAL_ROOTS = ("src/", "", "python/", "lib/")
_NEVER_SHIPPED = {
    *("benchmark", "benchmarks", "ci", "doc", "docs", "example", "examples", "scripts"),
    *("test", "testing", "tests", "tools"),
    *("conftest.py", "noxfile.py", "setup.py", "versioneer.py"),
}

# A tar is unpacked to a temporary file, so its size is bounded more tightly than a wheel's.
_EXPANSION_ALLOWANCE = 64 * limits.MIB
_MAX_UNPACKED_BYTES = 8 * limits.GIB

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZ": bz2.open,
    b"\xfd7": lzma.open,
}
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError)


class _SdistEntry(NamedTuple):
    """A file or a link in a zip or tar archive."""

    name: str
    size: int
    mode: int
    open: Callable[[], IO[bytes] | None]
    link_target: str | None = None


class SdistArchive(Mapping[str, bytes]):
    """An sdist's files, by their paths below its top folder. A link reads as its target."""

    def __init__(self, path: Path) -> None:
        self.filename = path.name
        self._lock = threading.Lock()
        with ExitStack() as resources, self._reading():
            expanded = limits.MAX_EXPANSION * path.stat().st_size
            self._size_limit = min(max(expanded, _EXPANSION_ALLOWANCE), _MAX_UNPACKED_BYTES)
            file: IO[bytes] = resources.enter_context(path.open("rb"))
            magic = file.read(2)
            file.seek(0)
            if magic in _DECOMPRESSORS:
                file = resources.enter_context(self._decompressed(_DECOMPRESSORS[magic](file)))
            if magic == b"PK":
                members = _zip_members(resources.enter_context(zipfile.ZipFile(file)))
            else:
                archive = tarfile.TarFile(fileobj=file, tarinfo=StrictHeader)
                members = _tar_members(resources.enter_context(archive))
            listed = self._checked(members)
            resolved = self._checked(_resolve_links(listed))
            self._members = _without_top_folder(resolved)
            self._resources = resources.pop_all()

    def __getitem__(self, path: str) -> bytes:
        member = self._members[path]
        if member.size > limits.MAX_BYTES_IN_MEMORY:
            raise self.error_for(f"{path} is too large to read: {member.size:,} bytes")
        with self._lock, self._reading():
            file = member.open()
            return file.read(member.size) if file else b""

    def __contains__(self, path: object) -> bool:
        return path in self._members

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def is_executable(self, path: str) -> bool:
        return bool(self._members[path].mode & stat.S_IXUSR)

    def unpack(self, folder: Path) -> None:
        """Write the files into the new `folder`. Links become copies, so none can lead out."""
        folder.mkdir(parents=True)
        now = folder.stat().st_mtime  # With equal times, `make` does not regenerate shipped files.
        for path, member in self._members.items():
            target = folder / path
            with self._lock, self._reading():
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    if source := member.open():
                        shutil.copyfileobj(source, file, CHUNK_SIZE)
            target.chmod(0o755 if self.is_executable(path) else 0o644)
            os.utime(target, (now, now))

    def close(self) -> None:
        """Close the archive, and remove its temporary file."""
        self._resources.close()

    def error_for(self, what: str) -> InputError:
        """Return the error that says that this sdist cannot be used."""
        hint = "Get the sdist again, or give a wheel or a project folder with --from."
        return InputError(what, where=self.filename, hint=hint)

    @contextmanager
    def _decompressed(self, source: IO[bytes]) -> Iterator[IO[bytes]]:
        """Decompress into a temporary file, where each member can be reached by a quick seek."""
        with source, tempfile.TemporaryFile() as plain:
            while chunk := source.read(CHUNK_SIZE):
                plain.write(chunk)
                self._check_size(plain.tell())
            plain.seek(0)
            yield plain

    def _checked(self, members: Iterator[_SdistEntry]) -> dict[str, _SdistEntry]:
        """Return the members by path. Raise if a path leads out, or a size limit is passed."""
        by_name, size = {}, 0
        for count, member in enumerate(members, 1):
            if count > limits.MAX_MEMBERS:
                raise self.error_for(f"the sdist holds more than {limits.MAX_MEMBERS:,} files")
            if member.name.startswith("/") or ".." in member.name.split("/"):
                raise self.error_for(f"the path {member.name!r} leads out of the sdist")
            size += member.size
            self._check_size(size)
            by_name[posixpath.normpath(member.name)] = member  # As on unpacking, the last wins.
        return by_name

    def _check_size(self, size: int) -> None:
        if size > self._size_limit:
            raise self.error_for(f"the sdist unpacks to more than {self._size_limit >> 20:,} MiB")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Turn the errors of the archive libraries into an InputError."""
        try:
            yield
        # zipfile raises RuntimeError for encrypted members and unknown compression methods.
        except (*_DAMAGE, OSError, RuntimeError, OverflowError) as error:
            raise self.error_for(f"the sdist cannot be read: {error}") from None


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_SdistEntry]:
    for info in archive.infolist():
        if not info.filename.endswith("/"):
            mode = info.external_attr >> 16
            yield _SdistEntry(info.filename, info.file_size, mode, partial(archive.open, info))


def _tar_members(archive: tarfile.TarFile) -> Iterator[_SdistEntry]:
    for info in archive:
        member = _SdistEntry(info.name, info.size, info.mode, partial(archive.extractfile, info))
        if info.isreg():
            yield member
        elif info.issym() or info.islnk():
            start = posixpath.dirname(info.name) if info.issym() else ""
            target = posixpath.normpath(posixpath.join(start, info.linkname))
            yield member._replace(link_target=target)


def _resolve_links(members: dict[str, _SdistEntry]) -> Iterator[_SdistEntry]:
    """Yield the files, with each link replaced by the file or the files that it leads to.

    A link is left out unless it leads to a file or a folder in the archive.
    """
    files = sorted(name for name, member in members.items() if member.link_target is None)
    for name, member in members.items():
        target = member.link_target or name
        if target in members and members[target].link_target is None:
            yield members[target]._replace(name=name)
            continue
        # Take all files under the folder `target`. In the sort order, "0" comes right after "/".
        start, end = bisect_left(files, f"{target}/"), bisect_left(files, f"{target}0")
        for inner in files[start:end]:
            yield members[inner]._replace(name=name + inner.removeprefix(target))


def _without_top_folder(members: dict[str, _SdistEntry]) -> dict[str, _SdistEntry]:
    """Return the members sorted by path, without the top folder if they all share one."""
    tops = {"".join(name.partition("/")[:2]) for name in members}
    top = tops.pop() if len(tops) == 1 else ""
    prefix = top if top.endswith("/") else ""
    return {name.removeprefix(prefix): members[name] for name in sorted(members)}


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


def wheel_paths(
    paths: Collection[str], *, import_name: str, top_level: Iterable[str], egg_info: str | None
) -> dict[str, str]:
    """Return the path in the sdist for each path in the wheel.

    Args:
        paths: All paths in the sdist.
        import_name: The project's name, spelled as a module.
        top_level: The importable names, if the sdist lists them.
        egg_info: The project's .egg-info folder, if any. setuptools puts it beside the packages.
    """
    roots = list(_USUAL_ROOTS)
    if egg_info:
        roots = list(dict.fromkeys([_folder(egg_info), *roots]))
    places = {}
    for name in top_level:
        if found := _locate(name, paths, roots):
            wheel_name, place = found
            places[wheel_name] = place
    if not places:
        places = _guess_places(import_name, paths, roots)

    sources = {}
    for wheel_name, place in places.items():
        for path in paths:
            if path == place or path.startswith(f"{place}/"):
                sources[wheel_name + path.removeprefix(place)] = path
    return sources


def _locate(name: str, paths: Collection[str], roots: list[str]) -> tuple[str, str] | None:
    """Return a package's or module's name in the wheel and its path in the sdist, if found."""
    for root in roots:
        if f"{root}{name}/__init__.py" in paths:
            return name, root + name
        if f"{root}{name}.py" in paths:
            return f"{name}.py", f"{root}{name}.py"
    for root in roots:
        if any(path.startswith(f"{root}{name}/") and path.endswith(".py") for path in paths):
            return name, root + name  # A namespace package.
    deeper = [path for path in paths if path.endswith(f"/{name}/__init__.py")]
    if deeper:
        return name, posixpath.dirname(min(deeper, key=lambda path: path.count("/")))
    # The root itself may be the package, as with package_dir={"name": "src"}.
    for root in roots:
        if root and f"{root}__init__.py" in paths:
            return name, root.rstrip("/")
    return None


def _guess_places(import_name: str, paths: Collection[str], roots: list[str]) -> dict[str, str]:
    """Guess the top-level names and their places, for an sdist that does not list them.

    Take the package that is named after the project, and the packages beside it.
    If there is none, take everything that looks importable in the first root that has any.
    """
    own = _locate(import_name, paths, roots)
    if own is None:
        for root in roots:
            if importable := _importable(root, paths):
                return importable
        return {}
    own_name, own_place = own
    places = {}
    for name, place in _importable(_folder(own_place), paths).items():
        if place != own_place and f"{place}/__init__.py" in paths:
            places[name] = place
    places[own_name] = own_place
    return places


def _importable(root: str, paths: Collection[str]) -> dict[str, str]:
    """Return the modules and packages directly in `root` by name, without tests and the like."""
    modules = (path for path in paths if path.startswith(root) and path.endswith(".py"))
    names = {module.removeprefix(root).partition("/")[0] for module in modules} - _NEVER_SHIPPED
    return {name: root + name for name in sorted(names) if name.removesuffix(".py").isidentifier()}


def _folder(path: str) -> str:
    """Return the path's folder with a trailing slash, or "" for a path at the top."""
    return "".join(path.rpartition("/")[:2])
