"""`verify`: checks that a wheel is sound, and that an interpreter would import its files."""

import os
from dataclasses import dataclass
from pathlib import Path

from wheelmend.errors import VerificationError
from wheelmend.sources.interpreter import find_interpreter
from wheelmend.verifier.driver import run_verifier
from wheelmend.verifier.script import Problem, describe
from wheelmend.wheels.integrity import Integrity, audit_wheel


@dataclass(frozen=True)
class Verified:
    """The result of a successful `verify`.

    Attributes:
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


def verify(wheel: str | os.PathLike[str], *, python: str | None = None) -> Verified:
    """Check a wheel against its hashes and, optionally, against what an interpreter would import.

    Nothing of the package is imported.

    Args:
        wheel: The path of the wheel.
        python: An interpreter, or the folder of a virtual environment. It is started with
            the environment variables and the working directory of this process.

    Raises:
        VerificationError: The wheel is unsound, or `python` would import other files.
        InputError: The wheel cannot be read, or the interpreter cannot be run.
    """
    path = Path(wheel)
    interpreter = None if python is None else find_interpreter(python)
    audit = audit_wheel(path)
    if interpreter is None:
        return Verified(path, audit, python=None)

    report = run_verifier(interpreter, [path])
    if report.problems:
        raise NotWhatRunsError(path, report.python, report.problems)
    return Verified(path, audit, report.python)
