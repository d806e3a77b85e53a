"""Runs the command in a process that is killed just before its Nth change to the disk."""

import multiprocessing
import os
import signal
import sys
from itertools import count

from wheelmend.cli.main import cli

_CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.utime", "fcntl.flock"}
_SLOW_IMPORTS = [
    "workflows.build",
    "planner.planning",
    "workflows.rebase",
    "sources.index.pages",
]


def run_until(moment, *arguments, events=None):
    """The exit status: negative if the command lasted until that moment.

    With `events`, only those audit events count as changes.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"wheelmend.{module}" for module in _SLOW_IMPORTS])
    process = context.Process(target=_run, args=(moment, events, arguments, dict(os.environ)))
    process.start()
    process.join()
    return process.exitcode


def _run(moment, events, arguments, environment):
    def watch(event, details):
        writes = event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        is_change = event in events if events else writes or event in _CHANGES
        if is_change and next(changes) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    os.environ.clear()
    os.environ.update(environment)
    sys.dont_write_bytecode = True
    changes = count()
    sys.addaudithook(watch)
    cli(list(arguments))
