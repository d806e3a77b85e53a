"""Reads the files in an sdist, which may be damaged or hostile."""

import bz2
import gzip
import lzma
import os
import posixpath
import shutil
import stat
import tarfile
import tempfile
import threading
import zipfile
import zlib
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from wheelmend.errors import InputError
from wheelmend.sources.tar_header import StrictHeader
from wheelmend.wheels import limits
from wheelmend.wheels.staging import CHUNK_SIZE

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
        """Return whether the file's owner may execute it."""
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
