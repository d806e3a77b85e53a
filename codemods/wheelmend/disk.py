"""Writes files so that a failure or a kill leaves none half written. Also locks and hashes them."""

import errno
import fcntl
import hashlib
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from wheelmend.errors import InputError
from wheelmend.formats.paths import check_path

CHUNK_SIZE = 1 << 20
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_PREFIX = ".wheelmend-partial-"
_UNFINISHED = ".wheelmend-unfinished"
_STEPS = "steps.json"


def write_file(
    path: Path, content: bytes | Iterable[bytes], *, executable: bool | None = None
) -> None:
    """Write a file, whole or from pieces. It keeps its mode, unless `executable` is given."""
    with staging_folder(path.parent) as staging, writing_to(path.parent):
        _stage(staging / "file", content, executable, replacing=path)
        (staging / "file").replace(path)


def write_files(
    folder: Path, files: Mapping[str, bytes | None], *, executables: Collection[str] = ()
) -> None:
    """Write and delete files below a folder, all or none. None deletes a file.

    The change is first stored whole in the folder, and then carried out. If that is cut short,
    `finish_writing` does the rest: call it before you read the folder.
    """
    with staging_folder(folder) as staging, writing_to(folder), locked(folder):
        _carry_out(folder)
        change = staging / "change"
        change.mkdir()
        steps = []
        for number, (name, content) in enumerate(files.items()):
            steps.append([name, _hash_if_any(folder / name), content is None])
            if content is not None:
                _stage(change / str(number), content, name in executables, replacing=folder / name)
        _stage(change / _STEPS, json.dumps(steps).encode(), None, replacing=change / _STEPS)
        change.rename(folder / _UNFINISHED)
        _carry_out(folder)


def is_being_written(folder: Path) -> bool:
    """Return whether a `write_files` has begun to change the folder, and has not ended."""
    return os.path.lexists(folder / _UNFINISHED)


def finish_writing(folder: Path) -> None:
    """Complete a `write_files` that was killed, or wait for one that is running."""
    if is_being_written(folder):
        with writing_to(folder), locked(folder):
            _carry_out(folder)


def _carry_out(folder: Path) -> None:
    """Make the steps that are left of a stored change, and remove it."""
    if not is_being_written(folder):
        return
    change = folder / _UNFINISHED
    deletions, moves = [], {}
    steps = json.loads((change / _STEPS).read_bytes()) if (change / _STEPS).exists() else []
    for number, (name, before, is_deletion) in enumerate(steps):
        check_path(name, where=str(change))
        staged, now = change / str(number), _hash_if_any(folder / name)
        if is_deletion and now:
            deletions.append(name)
        elif staged.exists():
            moves[staged] = folder / name
        else:
            continue
        if now not in (before, None):
            raise InputError(
                "a command was stopped before it could change this file, which was edited since",
                where=str(folder / name),
                hint="Move your edited file away, run this command again, and then redo the edit.",
            )
    for name in deletions:
        (folder / name).unlink()
        with suppress(OSError):  # The first folder that is not empty ends this.
            for parent in Path(name).parents[:-1]:
                (folder / parent).rmdir()
    for staged, target in moves.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(target)
    shutil.rmtree(change)


def _hash_if_any(path: Path) -> str | None:
    return sha256_of(path) if path.is_file() else None


def _stage(
    path: Path, content: bytes | Iterable[bytes], executable: bool | None, *, replacing: Path
) -> None:
    with path.open("xb") as file:
        file.writelines([content] if isinstance(content, bytes) else content)
        if replacing.is_file():
            shutil.copymode(replacing, path)
            file.flush()
            os.fsync(file.fileno())  # Or a power cut could lose both the old file and the new.
    if executable is not None:
        mode = stat.S_IMODE(path.stat().st_mode) & ~0o111
        path.chmod(mode | (mode & 0o444) >> 2 if executable else mode)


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


@contextmanager
def reading(where: str) -> Iterator[None]:
    """Turn an OSError inside the block into an InputError that names the file."""
    try:
        yield
    except OSError as error:
        raise unreadable_file(where, error) from error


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
