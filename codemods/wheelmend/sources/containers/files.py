"""A container's files, read through `cp`.

The tar streams are untrusted. Nothing is extracted: contents are stored under numbers, and names
and links exist only in an index, where they can lead nowhere but into the container.
"""

import os
import posixpath
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from shutil import copyfileobj
from typing import IO, NamedTuple, cast

from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.containers.engine import Container, TarStream
from wheelmend.sources.installed.filesystem import File, FileSystem
from wheelmend.sources.tar_header import StrictHeader
from wheelmend.wheels import limits

Keep = Callable[[str], bool]

_MAX_ENTRIES = 5_000_000
_MAX_LINKS = 40
_MAX_DEPTH = 200
_BUFFER = 64 * 1024


class _Entry(NamedTuple):
    """A name in the container. `file` is None until its contents have been copied."""

    kind: str  # "file", "folder", "link" or "other"
    mtime: int
    link: str = ""
    file: File | None = None


class ContainerFileSystem(FileSystem):
    """Copies each path once, when it is first asked for.

    `cp` cannot list a folder but by sending all of it. On such a pass, only the files whose paths
    `keep` accepts are stored.
    """

    site_option = "`--site-dir`"

    def __init__(
        self,
        container: Container,
        scratch: Path,
        keep: Keep = lambda _path: False,
        reporter: Reporter = SILENT,
    ) -> None:
        self.label = container.label
        self._container = container
        self._store = Path(tempfile.mkdtemp(dir=scratch))
        self._keep = keep
        self._reporter = reporter
        self._entries: dict[str, _Entry] = {}
        self._children: dict[str, set[str]] = defaultdict(set)
        self._known: set[str] = set()  # paths of which the index holds all that lies below
        self._followed: set[str] = set()  # links that podman resolved for us
        self._stored_bytes = 0

    def file(self, path: str) -> File | None:
        real, entry = self._look_up(path)
        if entry and entry.kind == "file" and not entry.file:
            self._copy(real, None)
            entry = self._entries.get(real)
        return replace(entry.file, location=path) if entry and entry.file else None

    def is_folder(self, path: str) -> bool:
        entry = self._look_up(path)[1]
        return entry is not None and entry.kind == "folder"

    def is_link(self, path: str) -> bool:
        """Whether the last part of the path is a link, as far as `cp` lets on."""
        folder, name = posixpath.split(path)
        plain = posixpath.join(self._resolve(folder), name)
        return self._look_up(path)[0] != plain or plain in self._followed

    def tree(self, folder: str) -> dict[str, File]:
        return dict(self._walk(folder, "", frozenset()))

    def names(self, folder: str) -> list[str]:
        if not self.is_folder(folder):
            return []
        real = self._resolve(folder)
        if not self._is_known(real):
            self._copy(real, self._keep)
        return sorted(self._children[real])

    def same(self, folder: str, other: str) -> bool:
        # `cp` follows links in a path without saying so: two look-alikes may be one folder.
        if self._resolve(folder) == self._resolve(other):
            return True
        steps = (*_lineage(folder), *_lineage(other))
        return self._listing(folder) == self._listing(other) and any(map(self.is_link, steps))

    def _listing(self, folder: str) -> list[tuple[str, int]]:
        names, real = self.names(folder), self._resolve(folder)
        return [(name, self._entries[posixpath.join(real, name)].mtime) for name in names]

    def _walk(
        self, folder: str, prefix: str, ancestors: frozenset[str]
    ) -> Iterator[tuple[str, File]]:
        if not self.is_folder(folder) or (real := self._resolve(folder)) in ancestors:
            return
        if len(ancestors) > _MAX_DEPTH:
            raise InputError(f"{folder[:200]} is nested too deeply", where=self.label)
        if not self._is_known(real) or (not prefix and self._lacks_contents(real)):
            self._copy(real, lambda _path: True)
        for name in sorted(self._children[real]):
            path = posixpath.join(folder, name)
            if file := self.file(path):
                yield prefix + name, file
            else:
                yield from self._walk(path, f"{prefix}{name}/", ancestors | {real})

    def _lacks_contents(self, folder: str) -> bool:
        pending = [folder]
        while pending:
            path = pending.pop()
            entry = self._entries[path]
            if entry.kind == "file" and not entry.file:
                return True
            pending += (posixpath.join(path, name) for name in self._children.get(path, ()))
        return False

    def _look_up(self, path: str) -> tuple[str, _Entry | None]:
        """Where a path leads, and what is there."""
        for _ in range(_MAX_LINKS):
            path = self._resolve(path)
            entry = self._entries.get(path)
            if entry or self._is_known(path) or "\0" in path:
                return path, entry
            self._copy(path, None)
        return path, None

    def _resolve(self, path: str) -> str:
        """The path with the links that the index knows followed, as far as they lead anywhere."""
        real, pending, links = "/", path.split("/")[::-1], 0
        while pending:
            step = posixpath.normpath(posixpath.join(real, pending.pop()))
            entry = self._entries.get(step)
            if entry and entry.kind == "link" and (links := links + 1) <= _MAX_LINKS:
                real = "/" if entry.link.startswith("/") else real
                pending += entry.link.split("/")[::-1]
            else:
                real = step
        return real

    def _is_known(self, path: str) -> bool:
        return any(step in self._known for step in _lineage(path))

    def _copy(self, path: str, keep: Keep | None) -> None:
        """Index a path and store what `keep` accepts. With None, a folder is not entered."""
        with self._container.archive_of(path) as stream:
            try:
                if stream is None:
                    self._known.add(path)
                elif keep is None:
                    self._read(stream, path, None, lambda _size: None)
                else:
                    with self._reporter.transfer(f"Reading {path}", None) as advance:
                        self._read(stream, path, keep, advance)
                    self._known.add(path)
            except (tarfile.TarError, ValueError, RecursionError) as error:
                what = f"the archive of {path} is damaged: {error}"
                raise InputError(what, where=self.label, hint="Try again.") from None
            except OSError as error:
                what = f"cannot store a copy of {path}: {error.strerror}"
                raise InputError(
                    what, where=self.label, hint="Set TMPDIR to a larger disk."
                ) from None

    def _read(
        self, stream: TarStream, root: str, keep: Keep | None, advance: Callable[[int], None]
    ) -> None:
        with tarfile.open(
            fileobj=cast("IO[bytes]", stream), mode="r|", bufsize=_BUFFER, tarinfo=StrictHeader
        ) as archive:
            top = None
            while header := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # else it keeps every header
                top = header.name.rstrip("/") if top is None else top
                path = _path_of(header.name, top, root)
                if path == root and top != posixpath.basename(root):
                    self._followed.add(root)
                entry = _Entry(_kind_of(header), int(header.mtime), header.linkname)
                if header.islnk():
                    original = self._entries.get(_path_of(header.linkname, top, root))
                    entry = entry._replace(file=original.file if original else None)
                elif header.isreg() and (keep is None or keep(path)):
                    entry = entry._replace(file=self._stored(archive, header, path))
                self._index(path, entry, root)
                advance(header.size)
                if keep is None and header.isdir():
                    return
            if top is None:
                raise tarfile.ReadError("it is empty")

    def _index(self, path: str, entry: _Entry, root: str) -> None:
        limits.enforce(len(self._entries), _MAX_ENTRIES, "the number of files", where=self.label)
        if path != root:
            folder, name = posixpath.split(path)
            parent = self._entries.get(folder)
            if parent is None or parent.kind != "folder":
                raise tarfile.ReadError(f"{path[:200]!r} lies in no folder")
            self._children[folder].add(name)
        self._entries[path] = entry

    def _stored(self, archive: tarfile.TarFile, header: tarfile.TarInfo, path: str) -> File:
        self._stored_bytes += header.size
        limit = limits.MAX_UNPACKED_BYTES
        limits.enforce(self._stored_bytes, limit, "the size of the files to copy", where=self.label)
        descriptor, local = tempfile.mkstemp(dir=self._store)
        with os.fdopen(descriptor, "wb") as target:
            if source := archive.extractfile(header):
                copyfileobj(source, target)
        owner = header.uid, header.gid
        return File(path, Path(local), header.mode & 0o7777, owner, int(header.mtime))


def _kind_of(header: tarfile.TarInfo) -> str:
    if header.isreg() or header.islnk():
        return "file"
    return "folder" if header.isdir() else "link" if header.issym() else "other"


def _path_of(name: str, top: str, root: str) -> str:
    """The path in the container of a name in the archive of `root`, whose first name is `top`."""
    name = name.rstrip("/")
    if name == top:
        return root
    rest = name.removeprefix(f"{top}/")
    if rest == name or {"", ".", ".."} & set(rest.split("/")):
        raise tarfile.ReadError(f"{name[:200]!r} lies outside it")
    return posixpath.join(root, rest)


def _lineage(path: str) -> Iterator[str]:
    """The path and its ancestors, but for the root."""
    while path.strip("/"):
        yield path
        path = posixpath.dirname(path)
