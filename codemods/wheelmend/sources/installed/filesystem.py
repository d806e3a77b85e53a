"""The little that reversing an install asks of a file system, and this machine's answer."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from wheelmend.errors import InputError
from wheelmend.wheels import limits
from wheelmend.wheels.zip.reader import unreadable_file


@dataclass(frozen=True)
class File:
    """A regular file: its path where it is installed, and a file here with its contents."""

    location: str
    local: Path
    mode: int = 0o644
    owner: tuple[int, int] = (0, 0)
    mtime: int = 0

    @property
    def executable(self) -> bool:
        return bool(self.mode & stat.S_IXUSR)

    def pieces(self) -> Iterator[bytes]:
        with _reading(self.location), self.local.open("rb") as stream:
            while piece := stream.read(limits.MIB):
                yield piece

    def head(self, size: int) -> bytes:
        with _reading(self.location), self.local.open("rb") as stream:
            return stream.read(size)

    def read(self) -> bytes:
        with _reading(self.location):
            size = self.local.stat().st_size
        limits.enforce(size, limits.MAX_BYTES_IN_MEMORY, "its size", where=self.location)
        return self.head(size)


class FileSystem(ABC):
    """Read-only files under absolute POSIX paths. Symbolic links are followed.

    `label` names it in messages, and `site_option` is how a user picks one of its folders.
    """

    label: str
    site_option: str

    @abstractmethod
    def file(self, path: str) -> File | None:
        """The regular file at this path, if there is one."""

    @abstractmethod
    def tree(self, folder: str) -> dict[str, File]:
        """Every regular file below a folder, by relative path. Empty if it is no folder."""

    @abstractmethod
    def names(self, folder: str) -> list[str]:
        """What a folder holds, sorted. In a container this costs a pass over all that is below."""

    @abstractmethod
    def same(self, folder: str, other: str) -> bool:
        """Whether two paths lead to one folder."""

    def text(self, path: str) -> str:
        """A file's text, or "" if there is no such file."""
        file = self.file(path)
        return file.read().decode(errors="replace") if file else ""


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
        return {
            file.location.removeprefix(f"{folder}/"): file for file in self._walk(folder, set())
        }

    def names(self, folder: str) -> list[str]:
        with _reading(folder):
            if "\0" in folder or not Path(folder).is_dir():
                return []
            return sorted(child.name for child in Path(folder).iterdir())

    def same(self, folder: str, other: str) -> bool:
        return os.path.realpath(folder) == os.path.realpath(other)

    def _walk(self, folder: str, ancestors: set[str]) -> Iterator[File]:
        names = self.names(folder)
        if not names or (real := os.path.realpath(folder)) in ancestors:
            return
        for name in names:
            if file := self.file(f"{folder}/{name}"):
                yield file
            else:
                yield from self._walk(f"{folder}/{name}", ancestors | {real})


@contextmanager
def _reading(location: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unreadable_file(location, error) from error


def broken_install(what: str, *, where: str) -> InputError:
    return InputError(what, where=where, hint="Install the package again, or use another source.")
