"""A read-only interface to installed files, and its implementation for this machine."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from wheelmend.disk import reading, unreadable_file
from wheelmend.errors import InputError
from wheelmend.formats.text import to_text
from wheelmend.wheels import limits


@dataclass(frozen=True)
class File:
    """An installed file. Its `location` may be in a container, and `local` has its contents."""

    location: str
    local: Path
    mode: int = 0o644
    owner: tuple[int, int] = (0, 0)
    mtime: int = 0

    @property
    def executable(self) -> bool:
        return bool(self.mode & stat.S_IXUSR)

    def pieces(self) -> Iterator[bytes]:
        """Yield the contents in pieces, so that a large file need not fit in memory."""
        with reading(self.location), self.local.open("rb") as stream:
            while piece := stream.read(limits.MIB):
                yield piece

    def head(self, size: int) -> bytes:
        """Return the first `size` bytes."""
        with reading(self.location), self.local.open("rb") as stream:
            return stream.read(size)

    def read(self) -> bytes:
        """Return the contents. Raise if the file is too large to hold in memory."""
        with reading(self.location):
            size = self.local.stat().st_size
        limits.enforce(size, limits.MAX_BYTES_IN_MEMORY, "its size", where=self.location)
        return self.head(size)


class FileSystem(ABC):
    """Read-only files under absolute POSIX paths. Symbolic links are followed.

    Attributes:
        label: The name of the file system in messages.
        site_option: The option with which a user picks one of its site folders.
    """

    label: str
    site_option: str

    @abstractmethod
    def file(self, path: str) -> File | None:
        """Return the regular file at this path, or None if there is none."""

    @abstractmethod
    def tree(self, folder: str) -> dict[str, File]:
        """Return every regular file below a folder, by relative path. Empty for a non-folder."""

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """Return the sorted names in a folder. In a container, this reads all that is below it."""

    @abstractmethod
    def same(self, folder: str, other: str) -> bool:
        """Return whether two paths lead to the same folder."""

    def read(self, path: str) -> bytes:
        """Return a file's contents, or no bytes if there is no such file."""
        file = self.file(path)
        return file.read() if file else b""

    def text(self, path: str) -> str:
        """Return a file's text, or "" if there is no such file."""
        return to_text(self.read(path))


class LocalFileSystem(FileSystem):
    """This machine's files, read where they are."""

    site_option = "`--from env:SITE_DIR`"

    def __init__(self, label: str) -> None:
        self.label = label

    def file(self, path: str) -> File | None:
        try:
            status = Path(path).stat()
        except PermissionError as error:
            raise unreadable_file(path, error) from error
        except (OSError, ValueError):  # absent, a loop of links, or a name that no file can have
            return None
        if not stat.S_ISREG(status.st_mode):
            return None
        owner = status.st_uid, status.st_gid
        return File(path, Path(path), stat.S_IMODE(status.st_mode), owner, int(status.st_mtime))

    def tree(self, folder: str) -> dict[str, File]:
        files = self._walk(folder, ancestors=set())
        return {file.location.removeprefix(f"{folder}/"): file for file in files}

    def names(self, folder: str) -> list[str]:
        with reading(folder):
            if "\0" in folder or not Path(folder).is_dir():
                return []
            return sorted(child.name for child in Path(folder).iterdir())

    def same(self, folder: str, other: str) -> bool:
        return os.path.realpath(folder) == os.path.realpath(other)

    def _walk(self, folder: str, ancestors: set[str]) -> Iterator[File]:
        """Yield each file below a folder. A link back to one of `ancestors` is not followed."""
        names = self.names(folder)
        if not names:
            return
        real = os.path.realpath(folder)
        if real in ancestors:
            return
        for name in names:
            if file := self.file(f"{folder}/{name}"):
                yield file
            else:
                yield from self._walk(f"{folder}/{name}", ancestors | {real})


def broken_install(what: str, *, where: str) -> InputError:
    """Return the error for an installation that is too damaged to read."""
    return InputError(what, where=where, hint="Install the package again, or use another source.")
