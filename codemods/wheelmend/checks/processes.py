"""Runs commands so that none of their processes outlives wheelmend."""

import os
import select
import socket
import subprocess
import sys
import termios
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from time import monotonic
from typing import IO

_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_SECONDS_BETWEEN_TICKS = 0.1
_STANDARD_INPUT = 0
_STANDARD_ERROR = 2


def run_supervised(
    command: Sequence[str],
    *,
    folder: Path,
    environment: Mapping[str, str],
    log: IO[bytes] | None,
    timeout: float,
    stop: threading.Event,
    on_tick: Callable[[], None],
) -> int | None:
    """Run a command, and return its exit status, or None if it was stopped.

    Every process that it started has ended when this returns.

    Args:
        command: The program's absolute path, and its arguments.
        folder: Its working folder.
        environment: Its environment variables.
        log: Receives its output. With None, it uses wheelmend's standard input and error.
        timeout: The seconds after which it is stopped.
        stop: Another thread sets this to stop it.
        on_tick: Is called several times a second while it runs.
    """
    ours, theirs = socket.socketpair()
    with ours, theirs, nullcontext() if log else _terminal_restored():
        supervisor = subprocess.Popen(
            [sys.executable, "-I", "-S", _SUPERVISOR, str(theirs.fileno()), *command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL if log else None,
            stdout=log or _STANDARD_ERROR,
            stderr=log,
            pass_fds=[theirs.fileno()],
            start_new_session=True,  # so it survives a signal to wheelmend's process group
        )
        theirs.close()
        deadline = monotonic() + timeout
        try:
            while monotonic() < deadline and not stop.is_set():
                if select.select([ours], [], [], _SECONDS_BETWEEN_TICKS)[0]:
                    return int(ours.recv(16) or supervisor.wait())
                on_tick()
            return None
        finally:
            ours.close()
            supervisor.wait()


@contextmanager
def _terminal_restored() -> Iterator[None]:
    """Restore the terminal's settings after the block. A killed debugger leaves echo off."""
    settings = termios.tcgetattr(_STANDARD_INPUT) if os.isatty(_STANDARD_INPUT) else None
    try:
        yield
    finally:
        if settings:
            termios.tcsetattr(_STANDARD_INPUT, termios.TCSANOW, settings)
