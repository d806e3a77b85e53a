"""Runs a project's build backend, and keeps the log if it fails."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Literal

import msgspec

from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.interpreter import find_interpreter
from wheelmend.sources.project import git
from wheelmend.sources.project.build_hooks import NO_REQUIREMENTS, BuildRequest
from wheelmend.sources.project.copy import ProjectCopy
from wheelmend.sources.request import Source
from wheelmend.sources.settings.pip import read_pip_settings
from wheelmend.sources.settings.tools import settings_of
from wheelmend.sources.urls import Redactor, is_local

PYTHON_VARIABLE = "WHEELMEND_BUILD_PYTHON"

_LINES_SHOWN, _WIDTH_SHOWN = 30, 400
_EARLIEST_ZIP_DATE = "315532800"
# The working directory stays off sys.path, since a project's build.py would hide pypa/build.
_CHILD_CODE = (
    "import sys; sys.path = list(filter(None, sys.path)); "
    "from wheelmend.sources.project.build_hooks import main; main()"
)


class BuildFailedError(InputError):
    """The backend failed. The details are the end of its log."""


class Backend:
    """Runs build backends with a Source's options. All temporary files go into `scratch`."""

    def __init__(self, source: Source, scratch: Path, reporter: Reporter) -> None:
        self._source, self._scratch, self._reporter = source, scratch, reporter
        self._settings = _parse_settings(source.config_settings)
        self._python = None if source.isolation else _build_python()
        self._pip, self._uv = read_pip_settings(), settings_of("uv")

    def run(self, copy: ProjectCopy, goal: Literal["wheel", "metadata"]) -> Path:
        """Build the project's wheel or its metadata, and return the folder that holds it.

        Some backends give a wheel when they are asked for "metadata".
        """
        out, log = self._scratch / goal, self._scratch / f"{goal}.log"
        uses_uv = self._uv.locations and shutil.which("uv")
        request = BuildRequest(
            folder=str(copy.folder),
            out=str(out),
            goal=goal,
            settings=self._settings,
            python=self._python,
            installer="uv" if uses_uv else "pip",
        )
        doing = "Building" if goal == "wheel" else "Finding the version of"
        self._reporter.note(f"{doing} {copy.label} (log: {log})")
        status = self._run_logged(request, self._variables(copy), log)
        if status != 0:
            raise self._failure(copy, status, log)
        return out

    def _run_logged(self, request: BuildRequest, variables: dict[str, str], log: Path) -> int:
        """Run the build in a child process, log its output without secrets, return its status."""
        urls = [place.url for place in (*self._pip.locations, *self._uv.locations)]
        redactor = Redactor([*urls, self._source.origin or "", *self._source.config_settings])
        with (
            log.open("w", encoding="utf-8", buffering=1) as file,
            tempfile.TemporaryFile(dir=self._scratch) as stdin,
        ):
            stdin.write(msgspec.json.encode(request))
            stdin.seek(0)
            with subprocess.Popen(
                [sys.executable, "-c", _CHILD_CODE],
                env=variables,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                umask=0o022,
                start_new_session=True,
            ) as child:
                try:
                    file.writelines(map(redactor.clean, child.stdout or ()))
                    return child.wait()
                finally:
                    if child.returncode is None:  # We were interrupted, so stop its compilers too.
                        with suppress(OSError):
                            os.killpg(child.pid, signal.SIGKILL)

    def _variables(self, copy: ProjectCopy) -> dict[str, str]:
        """Return the build's environment variables, set so that the build is reproducible."""
        temporary = self._scratch / "tmp"
        temporary.mkdir(exist_ok=True)
        committed = git.output_of(copy.folder, "log", "-1", "--format=%ct", ceiling=copy.home)
        reproducible = {
            "SOURCE_DATE_EPOCH": committed.rpartition("\n")[2] or _EARLIEST_ZIP_DATE,
            "PYTHONHASHSEED": "0",
        }
        variables = reproducible | git.environment()
        # CFLAGS would replace Python's own flags, where CPPFLAGS adds to them.
        no_scratch_paths = shlex.quote(f"-fdebug-prefix-map={self._scratch}=.")
        variables |= {
            "CPPFLAGS": f"{variables.get('CPPFLAGS', '')} {no_scratch_paths}".strip(),
            "GIT_CEILING_DIRECTORIES": str(copy.home),
            "PYTHONUNBUFFERED": "1",
            "PIP_NO_INPUT": "1",
            "TMPDIR": str(temporary),
        }
        if self._source.offline:
            links = [link.url for link in self._pip.find_links if is_local(link.url)]
            variables |= {
                "PIP_NO_INDEX": "1",
                "PIP_FIND_LINKS": " ".join(links) or temporary.as_uri(),  # pip ignores an empty one
                "UV_OFFLINE": "1",
                "GIT_ALLOW_PROTOCOL": "file",
            }
        return variables

    def _failure(self, copy: ProjectCopy, status: int, log: Path) -> BuildFailedError:
        """Return the error for a failed build, with the end of its log."""
        with log.open(encoding="utf-8") as file:
            end = "\n".join(line.rstrip()[:_WIDTH_SHOWN] for line in deque(file, _LINES_SHOWN))
            kept = _save_log(file)
        what, advice = "the build failed", ""
        if status == NO_REQUIREMENTS:
            what = "the packages that its build requires cannot be installed"
            if self._source.offline:
                what += " offline"
            advice = "Put them in a folder named by PIP_FIND_LINKS, or pass --no-isolation."
        elif "No module named" in end or "is not available" in end:
            if self._python:
                advice = (
                    f"Install what is missing for {self._python}, "
                    f"or name another in {PYTHON_VARIABLE}."
                )
            else:
                advice = (
                    "If it builds against installed packages, such as torch, pass --no-isolation."
                )
        hint = f"{advice} The whole log is in {kept}".strip()
        return BuildFailedError(what, where=copy.label, details=end, hint=hint)


def _save_log(log: IO[str]) -> str:
    """Copy the log out of the scratch folder, which will be removed, and return the new path."""
    descriptor, path = tempfile.mkstemp(prefix="wheelmend-build-", suffix=".log")
    with os.fdopen(descriptor, "w", encoding="utf-8") as file:
        log.seek(0)
        shutil.copyfileobj(log, file)
    return path


def _parse_settings(texts: Iterable[str]) -> dict[str, str | list[str]]:
    """Parse KEY=VALUE texts. As in pip, a key that is given several times gets a list."""
    values: dict[str, list[str]] = {}
    for text in texts:
        key, _, value = text.partition("=")
        if not key:
            raise InputError(
                "a setting has no key", where="--config-setting", hint="Write KEY=VALUE."
            )
        values.setdefault(key, []).append(value)
    return {key: given if len(given) > 1 else given[0] for key, given in values.items()}


def _build_python() -> str:
    """Return the Python that runs the backend when there is no isolation."""
    name = os.environ.get(PYTHON_VARIABLE) or sys.executable
    return find_interpreter(name, option=PYTHON_VARIABLE)
