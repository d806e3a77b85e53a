"""Writes files so that a failure or a kill leaves none half written. Also locks and hashes them."""

import errno
import fcntl
import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wheelmend.errors import InputError

CHUNK_SIZE = 1 << 20
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_PREFIX = ".wheelmend-partial-"


def write_files(
    folder: Path,
    files: Mapping[str, bytes | Iterable[bytes]],
    *,
    executable: Mapping[str, bool] | None = None,
) -> None:
    """Write files below a folder. All are staged first, and then moved into place in order.

    Args:
        folder: It is created if need be, and so are the folders below it.
        files: The content of each file, whole or in pieces, by its path in the folder.
        executable: The execute bits to set or clear. Otherwise a replaced file keeps its mode.
    """
    with staging_folder(folder) as staging, writing_to(folder):
        staged = {name: staging / str(number) for number, name in enumerate(files)}
        for name, path in staged.items():
            _stage(path, files[name], replacing=folder / name)
            if executable and name in executable:
                mode = stat.S_IMODE(path.stat().st_mode) & ~0o111
                path.chmod(mode | (mode & 0o444) >> 2 if executable[name] else mode)
        for name, path in staged.items():
            if not (folder / name).parent.is_dir():
                (folder / name).parent.mkdir(parents=True)
            path.replace(folder / name)


def write_file(path: Path, content: bytes) -> None:
    """Write one file, as `write_files` does."""
    write_files(path.parent, {path.name: content})


def _stage(path: Path, content: bytes | Iterable[bytes], *, replacing: Path) -> None:
    with path.open("xb") as file:
        file.writelines([content] if isinstance(content, bytes) else content)
        if replacing.is_file():
            shutil.copymode(replacing, path)
            file.flush()
            os.fsync(file.fileno())  # Or a power cut could lose both the old file and the new.


@contextmanager
def staging_folder(out: Path) -> Iterator[Path]:
    """Yield a hidden temporary folder inside `out`. First remove those that killed runs left."""
    with ExitStack() as stack:
        with writing_to(out):
            out.mkdir(parents=True, exist_ok=True)
            _clear_leftovers(out)
            while True:
                folder = out / f"{_PREFIX}{os.urandom(8).hex()}"
                folder.mkdir()
                # Until it is locked, another run can take it for a leftover.
                with suppress(FileNotFoundError):
                    stack.enter_context(locked(folder))
                if folder.exists():
                    break
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def _clear_leftovers(out: Path) -> None:
    """Remove the staging folders that no running command has locked."""
    for folder in out.glob(f"{_PREFIX}*"):
        # Its command may just have removed it, or it may be another user's.
        with suppress(OSError), locked(folder, wait=False) as abandoned:
            if abandoned:
                shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield an empty, private folder. If the process is killed, the next run removes it."""
    with staging_folder(Path(tempfile.gettempdir())) as folder:
        inner = folder / "scratch"  # `folder` is locked, so a wheel could not be published in it
        inner.mkdir(mode=0o700)
        yield inner


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[bool]:
    """Lock a folder against other runs, and yield whether that worked.

    The lock is on the folder itself, so it leaves no file behind and ends with its process.
    """
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        except OSError:  # a living run has it, or the file system has no locks
            held = False
        yield held
    finally:
        os.close(descriptor)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn an OSError inside the block into an InputError that says what to do."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            what, hint = "there is no room here", "Free some space, or use another folder."
        else:
            what, hint = "cannot write here", "Use a folder that you may write to."
        raise InputError(
            f"{what}: {error.strerror}", where=str(error.filename2 or folder), hint=hint
        ) from error


def unreadable_file(where: str, error: OSError) -> InputError:
    """Return the error for a file that the system would not let us read."""
    return InputError(
        f"cannot be read: {error.strerror or error}",
        where=where,
        hint="Check the path and its permissions.",
    )


def sha256_of(path: Path) -> str:
    """Return a file's SHA-256 in hexadecimal."""
    return digest_of(path, "sha256")


def digest_of(path: Path, algorithm: str) -> str:
    """Return a file's hash in hexadecimal."""
    digest = hashlib.new(algorithm, usedforsecurity=algorithm != "md5")  # FIPS forbids MD5
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_SIZE):
            digest.update(chunk)
    return digest.hexdigest()
