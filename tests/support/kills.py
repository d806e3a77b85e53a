"""Runs the command in a process that is killed just before its Nth change to the disk."""

import gc
import multiprocessing
import os
import signal
import sys
from itertools import count

from wheelmend.cli.main import cli

_CHANGES = {"os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.utime", "fcntl.flock"}
# Each process would import these again, which takes longer than its command.
_SLOW_IMPORTS = [
    "httpcore2",
    "pyflakes.checker",
    "pytest",
    "wheelmend.cli.commands.build",
    "wheelmend.cli.main",
    "wheelmend.planner.planning",
    "wheelmend.sources.index.pages",
    "wheelmend.sources.settings.tools",
    "wheelmend.verifier.driver",
    "wheelmend.workflows.audit",
    "wheelmend.workflows.build",
    "wheelmend.workflows.capture",
    "wheelmend.workflows.importing",
    "wheelmend.workflows.rebase",
]


def run_until(moment, *arguments, events=None):
    """The exit status: negative if the command lasted until that moment.

    With `events`, only those audit events count as changes.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_SLOW_IMPORTS)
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

    gc.disable()  # A collection would copy all the memory that the fork shares.
    os.environ.clear()
    os.environ.update(environment)
    sys.dont_write_bytecode = True
    changes = count()
    sys.addaudithook(watch)
    cli(list(arguments))
