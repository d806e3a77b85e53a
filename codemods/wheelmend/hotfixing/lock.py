"""Lets only one run at a time write a package's files in a container.

The lock lies in the container, because runs on several machines can reach the same engine.
`cp` cannot create a file exclusively. So each run first writes a claim under a name of its own,
and then reads all claims. Of two runs, at least one sees the claim of the other.
"""

import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from wheelmend.errors import InputError, WheelmendError
from wheelmend.hotfixing.backup import FOLDER
from wheelmend.sources.containers.engine import Payload
from wheelmend.sources.installed.filesystem import FileSystem

_LIFETIME_MINUTES = 10
_POLL_SECONDS = 0.2

_own_tokens: set[str] = set()  # the claims that this process holds now


class _Claim(msgspec.Struct, frozen=True, order=True):
    """One run's claim. The oldest sorts first."""

    time: float
    token: str
    host: str
    pid_namespace: int
    pid: int

    @classmethod
    def new(cls) -> "_Claim":
        token = os.urandom(8).hex()
        return cls(time.time(), token, socket.gethostname(), _pid_namespace(), os.getpid())

    def is_alive(self) -> bool:
        """Return whether the run may still be at work. On another machine, only its age tells."""
        if abs(time.time() - self.time) > _LIFETIME_MINUTES * 60:
            return False
        if (self.host, self.pid_namespace) != (socket.gethostname(), _pid_namespace()):
            return True
        if self.pid == os.getpid():
            return self.token in _own_tokens
        return _process_exists(self.pid)


@contextmanager
def write_lock(
    package: str, files: Callable[[], FileSystem], copy_in: Callable[[list[Payload]], None]
) -> Iterator[str]:
    """Hold the package's lock, and yield the path of the claim. Raise if an older run holds it.

    `files` returns a new view of the container's files, and `copy_in` writes files into it.
    """
    claim = _Claim.new()
    path = f"{_claims_folder(package)}/{claim.token}"
    payload = Payload(path, msgspec.json.encode(claim), mode=0o600, owner=(0, 0), mtime=0)
    _own_tokens.add(claim.token)
    try:
        copy_in([payload])
        while rivals := _living_claims(files(), package) - {claim}:
            if min(rivals) < claim:
                raise _in_use_error(min(rivals), files().label)
            time.sleep(_POLL_SECONDS)  # A younger run gives way, or has begun and will finish.
        yield path
    finally:
        _own_tokens.remove(claim.token)
        with suppress(WheelmendError):  # A claim that stays is treated like a killed run's.
            copy_in([payload._replace(content=b"")])


def require_unlocked(package: str, fs: FileSystem) -> None:
    """Raise if a run is writing the package's files."""
    if claims := _living_claims(fs, package):
        raise _in_use_error(min(claims), fs.label)


def _claims_folder(package: str) -> str:
    return f"{FOLDER}/{package}.locks"


def _living_claims(fs: FileSystem, package: str) -> set[_Claim]:
    claims = set()
    for file in fs.tree(_claims_folder(package)).values():
        with suppress(msgspec.DecodeError):  # `cp` cannot delete, so a released claim is empty.
            claims.add(msgspec.json.decode(file.read(), type=_Claim))
    return {claim for claim in claims if claim.is_alive()}


def _in_use_error(holder: _Claim, label: str) -> InputError:
    return InputError(
        "another hotfix or undo is at work, so nothing was changed",
        where=label,
        details=f"process {holder.pid} on {holder.host}",
        hint="Try again when it has ended. If it was killed on another machine, "
        f"its lock ends after {_LIFETIME_MINUTES} minutes.",
    )


def _pid_namespace() -> int:
    """Return what tells apart containers that share a host name, or 0 outside Linux."""
    namespace = Path("/proc/self/ns/pid")
    return namespace.stat().st_ino if namespace.exists() else 0


def _process_exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except PermissionError:  # It is another user's.
        return True
    except (ProcessLookupError, OverflowError):
        return False
    return True
