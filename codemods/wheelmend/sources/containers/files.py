"""Reads a container's files through the engine's `cp` command.

The tar streams are untrusted, so nothing is extracted under its own name. Contents are stored
under random names. Paths and links exist only in an index, and cannot lead to this machine's files.
"""

import os
import posixpath
import re
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Literal, NamedTuple, cast

from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.containers.engine import Container, TarStream
from wheelmend.sources.installed.filesystem import File, FileSystem
from wheelmend.sources.tar_header import StrictHeader
from wheelmend.wheels import limits

PathFilter = Callable[[str], bool]
_EntryKind = Literal["file", "folder", "link", "other"]

_METADATA = re.compile(
    r"-packages/[^/]+\.pth$|\.egg-link$"
    r"|(-info|/EGG-INFO)/(METADATA|PKG-INFO|RECORD|requires\.txt|installed-files\.txt)$"
)
_MAX_ENTRIES = 5_000_000
_MAX_LINKS = 40
_MAX_DEPTH = 200
_BUFFER = 64 * 1024


class _IndexEntry(NamedTuple):
    """What the index knows of one path. `file` is None until the contents have been copied."""

    kind: _EntryKind
    mtime: int
    link: str = ""
    file: File | None = None


def is_metadata(path: str) -> bool:
    """Return whether this file says what is installed."""
    return _METADATA.search(path) is not None


class ContainerFileSystem(FileSystem):
    """A container's files. Each path is copied once, when it is first asked for.

    `cp` can list a folder only by sending all of it. While a folder is listed, only the files
    whose paths `keep` accepts are stored.
    """

    site_option = "`--site-dir`"

    def __init__(
        self,
        container: Container,
        scratch: Path,
        keep: PathFilter = lambda _path: False,
        reporter: Reporter = SILENT,
    ) -> None:
        self.label = container.label
        self._container = container
        self._store = Path(tempfile.mkdtemp(dir=scratch))
        self._keep = keep
        self._reporter = reporter
        self._entries: dict[str, _IndexEntry] = {}
        self._children: dict[str, set[str]] = defaultdict(set)
        self._known: set[str] = set()  # paths that are indexed with everything below them
        self._followed: set[str] = set()  # links that podman resolved for us
        self._stored_bytes = 0

    def file(self, path: str) -> File | None:
        real, entry = self._look_up(path)
        if entry and entry.kind == "file" and not entry.file:
            self._copy(real, keep=None)
            entry = self._entries.get(real)
        if entry is None or entry.file is None:
            return None
        return replace(entry.file, location=path)

    def is_folder(self, path: str) -> bool:
        """Return whether the path is a folder, without copying what it holds."""
        _, entry = self._look_up(path)
        return entry is not None and entry.kind == "folder"

    def is_link(self, path: str) -> bool:
        """Return whether the last part of the path is a link, as far as `cp` shows that."""
        folder, name = posixpath.split(path)
        unfollowed = posixpath.join(self._resolve(folder), name)
        real, _ = self._look_up(path)
        return real != unfollowed or unfollowed in self._followed

    def is_mounted(self, path: str) -> bool:
        """Return whether the path leads to a volume or a bind mount."""
        if not self._container.mounts:
            return False
        for folder in reversed(list(_path_and_parents(path))):
            self._look_up(folder)  # finds the links on the way
        steps = _path_and_parents(self._resolve(path))
        return any(step in self._container.mounts for step in steps)

    def true_owners(self, paths: Iterable[str]) -> dict[str, tuple[int, int]]:
        """Return the owner of each path, or of the nearest folder above it. Mounts are not seen.

        This reads the whole container, because podman's `cp` does not report owners.
        """
        owners = {}
        with (
            self._container.export() as stream,
            self._reporter.transfer("Reading owners", None) as advance,
        ):
            if stream is None:
                raise InputError("cannot export its files", where=self.label, hint="Try again.")
            with _open_archive(stream) as archive:
                for header in _headers(archive):
                    path = posixpath.normpath(posixpath.join("/", header.name))
                    owners[path] = header.uid, header.gid
                    if header.issym():
                        self._entries[path] = _IndexEntry(
                            "link", int(header.mtime), header.linkname
                        )
                    advance(header.size)
        found = {}
        for path in paths:
            steps = _path_and_parents(self._resolve(path))
            found[path] = next((owners[step] for step in steps if step in owners), (0, 0))
        return found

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
        if self._resolve(folder) == self._resolve(other):
            return True
        # `cp` follows links without saying where they lead. So two folders count as one
        # if they list the same files, and a link is on the way to either.
        steps = (*_path_and_parents(folder), *_path_and_parents(other))
        return self._listing(folder) == self._listing(other) and any(map(self.is_link, steps))

    def _listing(self, folder: str) -> list[tuple[str, int]]:
        """Return the name and the modification time of each entry in a folder."""
        names, real = self.names(folder), self._resolve(folder)
        return [(name, self._entries[posixpath.join(real, name)].mtime) for name in names]

    def _walk(
        self, folder: str, prefix: str, ancestors: frozenset[str]
    ) -> Iterator[tuple[str, File]]:
        """Yield each file below a folder, with `prefix` before its relative path.

        `ancestors` are the folders above this one. A link back to one of them is not followed.
        """
        if not self.is_folder(folder):
            return
        real = self._resolve(folder)
        if real in ancestors:
            return
        if len(ancestors) > _MAX_DEPTH:
            raise InputError(f"{folder[:200]} is nested too deeply", where=self.label)
        if not self._is_known(real) or (not prefix and self._lacks_contents(real)):
            self._copy(real, keep=lambda _path: True)
        for name in sorted(self._children[real]):
            path = posixpath.join(folder, name)
            if file := self.file(path):
                yield prefix + name, file
            else:
                yield from self._walk(path, f"{prefix}{name}/", ancestors | {real})

    def _lacks_contents(self, folder: str) -> bool:
        """Return whether a file below the folder is indexed but not stored."""
        pending = [folder]
        while pending:
            path = pending.pop()
            entry = self._entries[path]
            if entry.kind == "file" and not entry.file:
                return True
            pending += (posixpath.join(path, name) for name in self._children.get(path, ()))
        return False

    def _look_up(self, path: str) -> tuple[str, _IndexEntry | None]:
        """Return where a path leads and what is there. Copy the path if it is not indexed yet."""
        for _ in range(_MAX_LINKS):
            path = self._resolve(path)
            entry = self._entries.get(path)
            if entry or self._is_known(path) or "\0" in path:
                return path, entry
            self._copy(path, keep=None)
        return path, None

    def _resolve(self, path: str) -> str:
        """Return the path after following the links that are in the index."""
        real = "/"
        pending = path.split("/")[::-1]  # a stack, with the next part on top
        links_followed = 0
        while pending:
            step = posixpath.normpath(posixpath.join(real, pending.pop()))
            entry = self._entries.get(step)
            if entry and entry.kind == "link" and links_followed < _MAX_LINKS:
                links_followed += 1
                if entry.link.startswith("/"):
                    real = "/"
                pending += entry.link.split("/")[::-1]
            else:
                real = step
        return real

    def _is_known(self, path: str) -> bool:
        """Return whether the path and everything below it are indexed."""
        return any(step in self._known for step in _path_and_parents(path))

    def _copy(self, path: str, keep: PathFilter | None) -> None:
        """Index a path, and store the files that `keep` accepts.

        If `keep` is None, only the path itself is read: a file is stored, a folder is not entered.
        """
        with self._container.archive_of(path) as stream:
            try:
                if stream is None:
                    self._known.add(path)
                elif keep is None:
                    self._read(stream, path, keep=None, advance=lambda _size: None)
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
        self, stream: TarStream, root: str, keep: PathFilter | None, advance: Callable[[int], None]
    ) -> None:
        """Index the archive of `root`, and call `advance` with the size of each entry."""
        with _open_archive(stream) as archive:
            top = None
            for header in _headers(archive):
                if top is None:
                    top = header.name.rstrip("/")
                path = _path_of(header.name, top, root)
                if path == root and top != posixpath.basename(root):
                    self._followed.add(root)
                entry = _IndexEntry(_kind_of(header), int(header.mtime), header.linkname)
                if header.islnk():
                    original = self._entries.get(_path_of(header.linkname, top, root))
                    entry = entry._replace(file=original.file if original else None)
                elif header.isreg() and (keep is None or keep(path)):
                    entry = entry._replace(file=self._store_file(archive, header, path))
                self._index(path, entry, root)
                advance(header.size)
                if keep is None and header.isdir():
                    return
            if top is None:
                raise tarfile.ReadError("it is empty")

    def _index(self, path: str, entry: _IndexEntry, root: str) -> None:
        """Add an entry to the index. Raise unless the archive had its folder before it."""
        limits.enforce(len(self._entries), _MAX_ENTRIES, "the number of files", where=self.label)
        if path != root:
            folder, name = posixpath.split(path)
            parent = self._entries.get(folder)
            if parent is None or parent.kind != "folder":
                raise tarfile.ReadError(f"{path[:200]!r} lies in no folder")
            self._children[folder].add(name)
        self._entries[path] = entry

    def _store_file(self, archive: tarfile.TarFile, header: tarfile.TarInfo, path: str) -> File:
        """Copy one file of the archive into the scratch folder, and return it."""
        self._stored_bytes += header.size
        limit = limits.MAX_UNPACKED_BYTES
        limits.enforce(self._stored_bytes, limit, "the size of the files to copy", where=self.label)
        descriptor, local = tempfile.mkstemp(dir=self._store)
        with os.fdopen(descriptor, "wb") as target:
            if source := archive.extractfile(header):
                copyfileobj(source, target)
        owner = header.uid, header.gid
        return File(path, Path(local), header.mode & 0o7777, owner, int(header.mtime))


def _open_archive(stream: TarStream) -> tarfile.TarFile:
    file = cast("IO[bytes]", stream)
    return tarfile.open(fileobj=file, mode="r|", bufsize=_BUFFER, tarinfo=StrictHeader)


def _headers(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    while header := archive.next():
        archive.members.clear()  # type: ignore[attr-defined]  # else it keeps every header
        yield header


def _kind_of(header: tarfile.TarInfo) -> _EntryKind:
    if header.isreg() or header.islnk():
        return "file"
    if header.isdir():
        return "folder"
    if header.issym():
        return "link"
    return "other"


def _path_of(name: str, top: str, root: str) -> str:
    """Return the container's path for a name in the archive of `root`.

    `top` is the archive's first name, which stands for `root`. Raise if the name lies outside it.
    """
    name = name.rstrip("/")
    if name == top:
        return root
    rest = name.removeprefix(f"{top}/")
    if rest == name or {"", ".", ".."} & set(rest.split("/")):
        raise tarfile.ReadError(f"{name[:200]!r} lies outside it")
    return posixpath.join(root, rest)


def _path_and_parents(path: str) -> Iterator[str]:
    """Yield the path and each folder above it, except the root."""
    while path.strip("/"):
        yield path
        path = posixpath.dirname(path)
