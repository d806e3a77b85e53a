"""Stage files in a hidden folder, so that only finished ones appear in the output folder."""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from wheelmend.errors import InputError

_PREFIX = ".wheelmend-partial-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Turn an OSError inside the block into an InputError that says what to do."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            what, hint = "there is no room for the wheel", "Free some space, or use another folder."
        else:
            what, hint = "cannot write here", "Use a folder that you may write to."
        raise InputError(
            f"{what}: {error.strerror}", where=str(error.filename2 or folder), hint=hint
        ) from error


@contextmanager
def locked(folder: Path, *, wait: bool = True) -> Iterator[bool]:
    """Lock a folder against other builds, and yield whether that worked.

    The lock is on the folder itself, so it leaves no file behind and ends with its process.
    """
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            held = True
        except OSError:  # a living build has it, or the file system has no locks
            held = False
        yield held
    finally:
        os.close(descriptor)


@contextmanager
def staging_folder(out: Path) -> Iterator[Path]:
    """Yield a temporary folder inside `out`. First remove those that killed builds left."""
    folder = out / f"{_PREFIX}{os.urandom(8).hex()}"
    with ExitStack() as stack:
        with writing_to(out):
            out.mkdir(parents=True, exist_ok=True)
            with locked(out):
                _clear_leftovers(out)
                folder.mkdir()
                stack.enter_context(locked(folder))
                stack.callback(shutil.rmtree, folder, ignore_errors=True)
        yield folder


def _clear_leftovers(out: Path) -> None:
    """Remove the staging folders that no running build has locked."""
    for folder in out.glob(f"{_PREFIX}*"):
        try:
            with locked(folder, wait=False) as abandoned:
                if abandoned:
                    shutil.rmtree(folder, ignore_errors=True)
        except OSError:  # its build has just removed it, or it is another user's
            continue
