"""Runs a check file against one side, in a process of its own."""

import math
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import IO

from wheelmend.checks.lending import lend_pytest
from wheelmend.checks.options import CheckPolicy, timeout_setting
from wheelmend.checks.processes import run_supervised
from wheelmend.checks.sides import Side, Sides
from wheelmend.errors import InputError
from wheelmend.formats.text import to_text
from wheelmend.progress import Reporter
from wheelmend.sources.interpreter import INTERPRETER_HINT, find_interpreter
from wheelmend.spec.vendor import Vendor
from wheelmend.testing import journal
from wheelmend.testing.journal import Event, Kind
from wheelmend.testing.package import ROOT_VARIABLE

_LOG_TAIL_BYTES = 4000
# Variables that start like this would change how a check runs.
_DROPPED_VARIABLES = ("PYTEST_", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONINSPECT")


@dataclass(frozen=True)
class Run:
    """One run of a check on one side.

    Attributes:
        events: What the check's process reported, in order.
        cut_short: Why the run stopped early, or "" if it finished.
        output: The end of what the process printed.
    """

    side: Side
    events: tuple[Event, ...]
    cut_short: str = ""
    output: str = ""

    def having(self, *kinds: Kind) -> list[Event]:
        """Return the events of these kinds."""
        return [event for event in self.events if event.kind in kinds]


class Runner:
    """Runs a vendor's checks. Several threads may call `run` at once.

    It copies them beside the sides first, so that no check writes into the vendor folder.
    """

    def __init__(
        self, vendor: Vendor, sides: Sides, policy: CheckPolicy, reporter: Reporter
    ) -> None:
        self._sides = sides
        self._folder = folder = sides.folder
        self._python = find_interpreter(policy.python or sys.executable)
        self._options = options = policy.pytest
        self._offline = policy.offline
        self._reporter = reporter
        self._timeout = math.inf if options.pdb else timeout_setting()
        self._stop = threading.Event()
        self._preparing = threading.Lock()
        self._lent_pytest: Path | None = None
        self._has_tried_lending = False
        self._checks = folder / "checks"
        self._kit = folder / "kit"
        self._modules = folder / "modules.txt"
        self._modules.write_text("\n".join(sides.outermost_modules()), encoding="utf-8")
        for path, content in vendor.files.items():
            _write(self._checks / path, content, executable=path in vendor.executables)
        _write(self._kit / "wheelmend/__init__.py", b"")
        for module in files("wheelmend.testing").iterdir():
            if module.name.endswith(".py"):
                _write(self._kit / "wheelmend/testing" / module.name, module.read_bytes())
        if options.pdb:
            sides.unpack_libraries()  # a restart would end the user's session

    def run(self, check: str, side: Side) -> Run:
        """Run a check file. If it needs pytest or the large libraries, add them and retry."""
        if self._stop.is_set():
            raise CancelledError
        if self._options.is_watched:
            self._reporter.note(f"\nRunning {check} {side.in_words}")
        run = self._run_once(check, side)
        if wishes := run.having(Kind.WANTS_PYTEST):
            if not self._lend_pytest(python_version=wishes[0].message):
                return Run(side, (Event(Kind.MISSING, package="pytest"), Event(Kind.FINISHED)))
            run = self._run_once(check, side)
        if run.having(Kind.WANTS_LIBRARIES):
            with self._preparing:
                self._sides.unpack_libraries()
            run = self._run_once(check, side)
        return run

    def stop(self) -> None:
        """End the runs that are under way, and refuse new ones."""
        self._stop.set()

    def _lend_pytest(self, python_version: str) -> bool:
        """Provide pytest for the following runs. Return whether that was possible."""
        with self._preparing:
            if not self._has_tried_lending:
                self._has_tried_lending = True
                folder = self._folder / "lent"
                folder.mkdir()
                try:
                    lend_pytest(
                        folder, python_version, offline=self._offline, reporter=self._reporter
                    )
                    self._lent_pytest = folder
                except InputError as error:
                    what = f"cannot get a pytest for Python {python_version}"
                    self._reporter.warn(f"{what}: {error.where}: {error.what}. {error.hint}")
        return self._lent_pytest is not None

    def _run_once(self, check: str, side: Side) -> Run:
        working_folder = Path(tempfile.mkdtemp(prefix="run-", dir=self._folder))
        journal_file = working_folder.with_suffix(".jsonl")
        log = working_folder.with_suffix(".log")
        journal_file.touch()
        command = [self._python, "-m", "wheelmend.testing"]
        command += map(str, [self._checks / check, journal_file, self._modules])
        if self._sides.has_empty_libraries:
            command.append("--empty-libraries")
        if self._lent_pytest:
            command.append(f"--lent-pytest={self._lent_pytest}")
        command += self._options.arguments()
        status = self._run_process(command, working_folder, side, log)
        events = tuple(map(self._with_short_paths, journal.read(journal_file)))
        output = self._shorten_paths(_log_tail(log))
        if not events and status is not None:
            what = "it did not start the check"
            raise InputError(what, where=self._python, details=output, hint=INTERPRETER_HINT)
        return Run(side, events, self._why_cut_short(events, status), output)

    def _run_process(
        self, command: Sequence[str], working_folder: Path, side: Side, log: Path
    ) -> int | None:
        """Run a command, and return its exit status, or None if time ran out."""
        with log.open("wb") as writer, log.open("rb") as reader:
            status = run_supervised(
                command,
                folder=working_folder,
                environment=self._environment(side),
                log=None if self._options.pdb else writer,
                timeout=self._timeout,
                stop=self._stop,
                on_tick=lambda: self._show_output(reader, is_complete=False),
            )
            self._show_output(reader, is_complete=True)
        return status

    def _show_output(self, log: IO[bytes], *, is_complete: bool) -> None:
        """Report the log's new lines, if the user asked for them."""
        if not self._options.is_watched:
            return
        for line in log.readlines():
            if line.endswith(b"\n") or is_complete:
                self._reporter.note(self._shorten_paths(to_text(line)).rstrip())
            else:
                log.seek(-len(line), os.SEEK_CUR)

    def _environment(self, side: Side) -> dict[str, str]:
        """Return the environment variables for a check's process."""
        # PYTHONPATH stays, since some images find their torch only through it.
        inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        search_path = [self._kit, *(Path(entry).absolute() for entry in inherited)]
        kept = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_DROPPED_VARIABLES)
        }
        return {
            **kept,
            "PYTHONPATH": os.pathsep.join(map(str, search_path)),
            "PYTHONUNBUFFERED": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            ROOT_VARIABLE: str(self._sides.root(side)),
        }

    def _why_cut_short(self, events: tuple[Event, ...], status: int | None) -> str:
        """Return why a run stopped early, or "" if it finished."""
        if events and events[-1].kind is Kind.FINISHED:
            return events[-1].message
        tests = [event.test for event in events if event.kind is Kind.RUNNING]
        during = f" in {tests[-1]}" if tests else ""
        if status is None:
            return f"it was still running after {self._timeout:g} s{during}"
        if status < 0:
            return f"it crashed ({signal.strsignal(-status)}){during}"
        return f"it exited with status {status}{during}"

    def _with_short_paths(self, event: Event) -> Event:
        message = self._shorten_paths(event.message)
        details = self._shorten_paths(event.details)
        return event._replace(message=message, details=details)

    def _shorten_paths(self, text: str) -> str:
        """Remove the temporary folder from the paths in a text."""
        for folder in (self._checks, self._kit, *map(self._sides.root, Side)):
            text = text.replace(f"{folder}/", "").replace(f"../{folder.name}/", "")
        return text


def _write(path: Path, content: bytes, *, executable: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if executable:
        path.chmod(0o755)


def _log_tail(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_TAIL_BYTES))
        return to_text(file.read()).strip()
