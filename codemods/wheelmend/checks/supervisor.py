"""A script that runs a command, and ends all its processes when it exits or wheelmend does.

    python supervisor.py SOCKET COMMAND...

SOCKET is the number of a file descriptor. The command's exit status is written to it. The system
closes its other end however wheelmend ends, even by SIGKILL, and that is the signal to stop.
It imports little, because it starts once for each run of a check.
"""

import ctypes
import os
import signal
import sys
import threading
from contextlib import suppress

_PR_SET_CHILD_SUBREAPER = 36


def supervise(socket: int, command: list[str]) -> None:
    """Run a command, end what it leaves behind, and write its exit status to the socket."""
    os.set_inheritable(socket, False)
    if sys.platform == "linux":
        # Orphans become our children, even those that left the command's process group.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        leader = os.posix_spawn(command[0], command, os.environ, setpgroup=0)
    except OSError as error:
        sys.exit(error.strerror)
    threading.Thread(target=_kill_when_closed, args=(socket, leader), daemon=True).start()
    child, status = os.wait()
    while child != leader:
        child, status = os.wait()
    _kill(-leader)
    _end_orphans()
    with suppress(OSError):
        os.write(socket, b"%d" % os.waitstatus_to_exitcode(status))


def _kill_when_closed(socket: int, leader: int) -> None:
    with suppress(OSError):
        os.read(socket, 1)
    _kill(leader)


def _end_orphans() -> None:
    """Kill our children, and then theirs as they become ours, until none is left."""
    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)  # raises in the usual case, that there is none
        while killed := [child for child in _children() if _kill(child)]:
            for child in killed:
                os.waitpid(child, 0)


def _children() -> list[int]:
    """Return the ids of this process's children. Only Linux lists them."""
    from pathlib import Path

    children = []
    for file in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):  # the process has just ended
            _state, parent, *_ = (file / "stat").read_bytes().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                children.append(int(file.name))
    return children


def _kill(process: int) -> bool:
    """Kill a process, or a group if the id is negative. Return whether that was possible."""
    try:
        os.kill(process, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        return False
    return True


if __name__ == "__main__":
    supervise(int(sys.argv[1]), sys.argv[2:])
