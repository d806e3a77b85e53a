"""`verify`: a wheel is sound, and is what an interpreter would import."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import msgspec

from wheelmend.errors import InputError, VerificationError
from wheelmend.sources.scratch import scratch_folder
from wheelmend.wheels.integrity import Audit, audit_wheel
from wheelmend.workflows.verify.verifier import write_verifier
from wheelmend.workflows.verify.wheelmend_verify import Problem, describe

_NAME_A_PYTHON = "Give the path of a Python 3.8 or later, such as /opt/venv/bin/python."


@dataclass(frozen=True)
class Verified:
    """A sound wheel, and the interpreter that would import it, if one was asked."""

    wheel: Path
    audit: Audit
    python: str | None


class NotWhatRunsError(VerificationError):
    """The wheel is sound, but the interpreter would import something else."""

    def __init__(self, wheel: Path, python: str, problems: list[Problem]) -> None:
        super().__init__(
            f"this is not what {python} would import", where=wheel.name, details=describe(problems)
        )
        self.problems = problems


class _Report(msgspec.Struct):
    python: str
    problems: dict[str, list[dict[str, str]]]


def verify(wheel: str | os.PathLike[str], *, python: str | None = None) -> Verified:
    """Rehash a wheel, and raise VerificationError unless it is sound.

    With `python`, raise it too unless that interpreter would import the wheel's files, given our
    variables and working directory. Nothing of the package is imported.
    """
    path = Path(wheel)
    executable = None if python is None else _find(python)
    audit = audit_wheel(path)
    if executable is None:
        return Verified(path, audit, None)
    report = _ask(executable, path)
    if problems := [Problem(**one) for found in report.problems.values() for one in found]:
        raise NotWhatRunsError(path, report.python, problems)
    return Verified(path, audit, report.python)


def _find(python: str) -> str:
    if found := shutil.which(python) or shutil.which(f"{python}/bin/python"):
        return found
    raise InputError(f"there is no program `{python}`", where="--python", hint=_NAME_A_PYTHON)


def _ask(python: str, wheel: Path) -> _Report:
    # A script's folder is on sys.path, so it runs from one that holds nothing else.
    with scratch_folder() as scratch:
        command = [python, "-B", str(write_verifier(scratch)), "--json", "--", str(wheel)]
        try:
            result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        except OSError as error:
            what = f"cannot be run: {error.strerror}"
            raise InputError(what, where=python, hint=_NAME_A_PYTHON) from None
    for line in result.stdout.splitlines():  # A sitecustomize may print too.
        try:
            return msgspec.json.decode(line, type=_Report)
        except ValueError:
            continue
    raise InputError(
        "the check did not run under this program",
        where=python,
        details="\n".join(result.stderr.decode(errors="replace").splitlines()[-10:]),
        hint=_NAME_A_PYTHON,
    )
