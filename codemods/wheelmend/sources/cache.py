"""The cache on disk, which any number of processes may share.

    files/SHA256/FILENAME   whole downloads
    records/AB/KEY          listings and pieces of wheels, each with a checksum
    partial/RANDOM          what is being written, locked by its writer

Everything is written under partial/ and renamed into place, so readers see only whole files.
A run holds a shared lock on the folder of each download that it uses, so that a prune spares it.
"""

import fcntl
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

from wheelmend.disk import NO_ROOM, sha256_of
from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.urls import expand_home

PARTIAL_NAME = "[0-9a-f]{24}"

# Downloads get this modification time, so that a prune knows them without hashing them.
_DOWNLOAD_MTIME = 946_684_800
# Each lock is an open file. Only a survey uses this many, and it is done with the oldest.
_MOST_HELD = 100
_CHECKSUM_SIZE = hashlib.sha256().digest_size


class Cache:
    """The cache folder: WHEELMEND_CACHE_DIR, or else the user's cache folder for wheelmend."""

    def __init__(self, reporter: Reporter = SILENT) -> None:
        self._reporter = reporter
        folder = os.environ.get("WHEELMEND_CACHE_DIR") or platformdirs.user_cache_dir("wheelmend")
        self.root = expand_home(folder).absolute()
        self._held: list[int] = []  # the descriptors of the locked folders

    def close(self) -> None:
        """Allow a prune to remove the files that `find` and `keep` returned."""
        while self._held:
            os.close(self._held.pop())

    def find(self, sha256: str, filename: str) -> Path | None:
        """Return the cached file if it is there and has this hash. A corrupt one is removed."""
        path = self.path(sha256, filename)
        with suppress(OSError):
            if not self._hold(path.parent):
                return None
            if sha256_of(path) == sha256:
                _mark_as_download(path)
                return path
            self._reporter.warn(f"The cache's copy of {filename} was corrupt, and is not used.")
            path.unlink()
        return None

    def path(self, sha256: str, filename: str) -> Path:
        """Return where the file with this hash and name belongs. It may not exist."""
        return self.root / "files" / sha256 / filename

    def keep(self, partial: BinaryIO, sha256: str, filename: str) -> Path:
        """Move a finished `partial_file` with this hash into the cache, and return its path."""
        path = self.path(sha256, filename)
        partial.flush()
        os.fsync(partial.fileno())
        _mark_as_download(Path(partial.name))
        while not self._hold(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
        _move(partial, path)
        return path

    def recall(self, key: str) -> bytes | None:
        """Return what `remember` stored under this key, or None if it is missing or corrupt."""
        path = self._record_path(key)
        content = _record_content(path)
        if content is not None:
            with suppress(OSError):
                os.utime(path)  # its last use
        return content

    def remember(self, key: str, content: bytes) -> None:
        """Store a small record under this key, with a checksum."""
        if self.recall(key) != content:
            with self.partial_file() as partial:
                partial.write(hashlib.sha256(content).digest() + content)
                partial.flush()
                _move(partial, self._record_path(key))

    @contextmanager
    def partial_file(self) -> Iterator[BinaryIO]:
        """Yield a new file to write. It is removed afterwards, unless it was moved into place."""
        try:
            with self._new_locked_file() as partial:
                try:
                    yield partial
                finally:
                    Path(partial.name).unlink(missing_ok=True)
        except OSError as error:
            remedy = "Free some space" if error.errno in NO_ROOM else "Make this folder writable"
            raise InputError(
                f"the cache cannot be written: {error.strerror}",
                where=str(self.root),
                hint=f"{remedy}, or set WHEELMEND_CACHE_DIR to another folder.",
            ) from None

    def clear_leftovers(self) -> list[int]:
        """Remove the partial files of killed runs, and return their sizes.

        A running writer holds a lock on its file.
        """
        sizes = []
        with suppress(OSError):
            for path in (self.root / "partial").iterdir():
                if not re.fullmatch(PARTIAL_NAME, path.name) or path.is_symlink():
                    continue
                with suppress(OSError), path.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.unlink()
                    sizes.append(os.fstat(file.fileno()).st_size)
        return sizes

    def _hold(self, folder: Path) -> bool:
        """Lock a download's folder until `close`, and note its use. Return False if it is gone."""
        try:
            descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
            self._held.append(descriptor)
            if len(self._held) > _MOST_HELD:
                os.close(self._held.pop(0))
            with suppress(OSError):  # Where locks are unsupported, a prune removes no download.
                fcntl.flock(descriptor, fcntl.LOCK_SH)
            with suppress(OSError):
                os.utime(descriptor)
            return os.path.samestat(os.fstat(descriptor), folder.stat())
        except FileNotFoundError:
            return False

    def _new_locked_file(self) -> BinaryIO:
        """Create and lock a file under partial/."""
        folder = self.root / "partial"
        folder.mkdir(parents=True, exist_ok=True)
        while True:
            path = folder / os.urandom(12).hex()
            file = path.open("xb")
            # Where locks are unsupported, no other run can lock and remove the file either.
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            if path.exists():
                return file
            file.close()  # Another run took it for a leftover just before it was locked.

    def _record_path(self, key: str) -> Path:
        name = hashlib.sha256(key.encode()).hexdigest()
        return self.root / "records" / name[:2] / name


def is_download(path: Path) -> bool:
    """Return whether a file under files/SHA256/ is one that the cache put there."""
    try:
        return path.stat().st_mtime == _DOWNLOAD_MTIME or sha256_of(path) == path.parent.name
    except OSError:
        return False


def is_record(path: Path) -> bool:
    """Return whether a file under records/ is one that the cache wrote."""
    return _record_content(path) is not None


def _record_content(path: Path) -> bytes | None:
    """Return a record without its checksum, or None if it is missing or corrupt."""
    try:
        record = path.read_bytes()
    except OSError:
        return None
    checksum, content = record[:_CHECKSUM_SIZE], record[_CHECKSUM_SIZE:]
    return content if hashlib.sha256(content).digest() == checksum else None


def _mark_as_download(path: Path) -> None:
    with suppress(OSError):  # It may be another user's.
        os.utime(path, (_DOWNLOAD_MTIME, _DOWNLOAD_MTIME))


def _move(partial: BinaryIO, destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    Path(partial.name).replace(destination)
