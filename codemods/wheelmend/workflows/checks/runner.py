"""Runs a check file against one side, in a process of its own."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from wheelmend.errors import InputError
from wheelmend.spec.vendor import Vendor
from wheelmend.testing import journal
from wheelmend.testing.journal import Event, Kind
from wheelmend.testing.package import ROOT_VARIABLE
from wheelmend.workflows.checks.sides import Side, Sides

_LOG_TAIL = 4000
_INTERFERING = ("PYTEST_", "PYTHONOPTIMIZE", "PYTHONWARNINGS", "PYTHONINSPECT")


@dataclass(frozen=True)
class Run:
    """What happened. `cut_short` says why the run did not reach its end, if it did not."""

    side: Side
    events: tuple[Event, ...]
    cut_short: str = ""
    output: str = ""

    def having(self, *kinds: Kind) -> list[Event]:
        return [event for event in self.events if event.kind in kinds]


def find_interpreter(python: str | None) -> str:
    """The absolute path of an interpreter. Links stay, since a virtual environment is one."""
    found = shutil.which(os.path.expanduser(python)) if python else sys.executable  # noqa: PTH111 (keeps `./`)
    if not found:
        raise InputError(
            "there is no such program",
            where=f"--python {python}",
            hint="Give an interpreter's path, such as /opt/venv/bin/python.",
        )
    return str(Path(found).absolute())


class Runner:
    """Works on copies, in `folder`, so that no check writes into the vendor folder."""

    def __init__(
        self, vendor: Vendor, sides: Sides, folder: Path, *, python: str, timeout: float
    ) -> None:
        self._sides = sides
        self._folder = folder
        self._python = python
        self._timeout = timeout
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

    def run(self, check: str, side: Side) -> Run:
        run = self._run_once(check, side)
        if run.having(Kind.WANTS_LIBRARIES):
            self._sides.fill()
            return self._run_once(check, side)
        return run

    def _run_once(self, check: str, side: Side) -> Run:
        home = Path(tempfile.mkdtemp(prefix="run-", dir=self._folder))
        events, log = home.with_suffix(".jsonl"), home.with_suffix(".log")
        events.touch()
        command = [self._python, "-m", "wheelmend.testing"]
        command += map(str, [self._checks / check, events, self._modules])
        command += ["--hollow"] if self._sides.hollow else []
        status = self._wait_for(command, home, side, log)
        happened = tuple(map(self._tidied, journal.read(events)))
        output = self._without_folder(_end_of(log))
        if not happened and status is not None:
            raise self._unusable("it did not start the check", output)
        return Run(side, happened, self._why_cut_short(happened, status), output)

    def _wait_for(self, command: list[str], home: Path, side: Side, log: Path) -> int | None:
        """The exit status, or None if time ran out. No process that the check started survives."""
        with log.open("wb") as output:
            try:
                process = subprocess.Popen(
                    command,
                    cwd=home,
                    env=self._environment(side),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            except OSError as error:
                raise self._unusable(f"it cannot be run: {error.strerror}") from error
        try:
            return process.wait(self._timeout)
        except subprocess.TimeoutExpired:
            return None
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def _environment(self, side: Side) -> dict[str, str]:
        # PYTHONPATH stays, since some images find their torch only through it.
        inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        search_path = [self._kit, *(Path(entry).absolute() for entry in inherited)]
        return {
            **{
                name: value
                for name, value in os.environ.items()
                if not name.startswith(_INTERFERING)
            },
            "PYTHONPATH": os.pathsep.join(map(str, search_path)),
            "PYTHONUNBUFFERED": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            ROOT_VARIABLE: str(self._sides.root(side)),
        }

    def _why_cut_short(self, events: tuple[Event, ...], status: int | None) -> str:
        if events and events[-1].kind is Kind.FINISHED:
            return events[-1].message
        tests = [event.test for event in events if event.kind is Kind.RUNNING]
        during = f" in {tests[-1]}" if tests else ""
        if status is None:
            return f"it was still running after {self._timeout:g} s{during}"
        if status < 0:
            return f"it crashed ({signal.strsignal(-status)}){during}"
        return f"it exited with status {status}{during}"

    def _tidied(self, event: Event) -> Event:
        message, details = map(self._without_folder, (event.message, event.details))
        return event._replace(message=message, details=details)

    def _without_folder(self, text: str) -> str:
        """Paths as the reader knows them, without the scratch folder."""
        for folder in (self._checks, self._kit, *map(self._sides.root, Side)):
            text = text.replace(f"{folder}/", "").replace(f"../{folder.name}/", "")
        return text

    def _unusable(self, what: str, output: str = "") -> InputError:
        hint = "Checks need Python 3.8 or later, with pytest."
        return InputError(what, where=self._python, details=output, hint=hint)


def _write(path: Path, content: bytes, *, executable: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if executable:
        path.chmod(0o755)


def _end_of(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _LOG_TAIL))
        return file.read().decode(errors="replace").strip()
