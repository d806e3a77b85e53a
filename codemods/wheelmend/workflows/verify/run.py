"""`verify`: checks that a wheel is sound, and that an interpreter would import its files."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import msgspec

from wheelmend.errors import InputError, VerificationError
from wheelmend.sources.interpreter import INTERPRETER_HINT, find_interpreter
from wheelmend.sources.scratch import scratch_folder
from wheelmend.wheels.integrity import Integrity, audit_wheel
from wheelmend.workflows.verify.script.expected import Problem
from wheelmend.workflows.verify.script.report import describe
from wheelmend.workflows.verify.verifier import write_verifier

_ERROR_LINES_SHOWN = 10


@dataclass(frozen=True)
class Verified:
    """The result of a successful `verify`.

    Attributes:
        wheel: The path of the wheel.
        audit: What the check of the wheel's contents found.
        python: The interpreter that would import the wheel's files, or None if none was named.
    """

    wheel: Path
    audit: Integrity
    python: str | None


class NotWhatRunsError(VerificationError):
    """The wheel is sound, but the interpreter would import something else.

    Attributes:
        problems: Each difference between the wheel and what the interpreter would import.
    """

    def __init__(self, wheel: Path, python: str, problems: list[Problem]) -> None:
        super().__init__(
            f"this is not what {python} would import", where=wheel.name, details=describe(problems)
        )
        self.problems = problems


class _VerifierReport(msgspec.Struct):
    """What `wheelmend_verify.py --json` prints. The problems are listed by wheel."""

    python: str
    problems: dict[str, list[dict[str, str]]]


def verify(wheel: str | os.PathLike[str], *, python: str | None = None) -> Verified:
    """Check a wheel against its hashes and, optionally, against what an interpreter would import.

    Nothing of the package is imported.

    Args:
        wheel: The path of the wheel.
        python: An interpreter, or the folder of a virtual environment. It is started with
            the environment variables and the working directory of this process.

    Returns:
        What was checked.

    Raises:
        VerificationError: The wheel is unsound, or `python` would import other files.
        InputError: The wheel cannot be read, or the interpreter cannot be run.
    """
    path = Path(wheel)
    interpreter = None if python is None else find_interpreter(python)
    audit = audit_wheel(path)
    if interpreter is None:
        return Verified(path, audit, python=None)

    report = _run_verifier(interpreter, path)
    problems: list[Problem] = []
    for entries in report.problems.values():
        problems += [Problem(**entry) for entry in entries]
    if problems:
        raise NotWhatRunsError(path, report.python, problems)
    return Verified(path, audit, report.python)


def _run_verifier(python: str, wheel: Path) -> _VerifierReport:
    """Run the standalone verifier under an interpreter, and return its report."""
    # A script's folder is on sys.path, so it runs from one that holds nothing else.
    with scratch_folder() as scratch:
        command = [python, "-B", str(write_verifier(scratch)), "--json", "--", str(wheel)]
        try:
            result = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
            )
        except OSError as error:
            what = f"cannot be run: {error.strerror}"
            raise InputError(what, where=python, hint=INTERPRETER_HINT) from None
    for line in result.stdout.splitlines():  # A sitecustomize may print too.
        try:
            return msgspec.json.decode(line, type=_VerifierReport)
        except ValueError:
            continue
    raise InputError(
        "the check did not run under this program",
        where=python,
        details="\n".join(result.stderr.splitlines()[-_ERROR_LINES_SHOWN:]),
        hint=INTERPRETER_HINT,
    )
