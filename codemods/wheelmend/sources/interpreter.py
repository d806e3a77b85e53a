"""Finds the Python interpreter that a user named."""

import os
import shutil
from pathlib import Path

from wheelmend.errors import InputError

INTERPRETER_HINT = (
    "Give the path of a Python 3.8 or later, such as /opt/venv/bin/python, "
    "or the folder of a virtual environment."
)


def find_interpreter(name: str, *, option: str = "--python") -> str:
    """Return the absolute path of an interpreter, without starting it.

    Symbolic links are not resolved. A virtual environment's interpreter is a link,
    and its target does not see the environment's packages.

    Args:
        name: A command on PATH, the path of a program, or the folder of a virtual environment.
        option: The option or variable that gave the name, for the error message.

    Raises:
        InputError: The name leads to no program.
    """
    interpreter = look_for_interpreter(name)
    if interpreter is None:
        raise InputError(
            "there is no such program", where=f"{option} {name}".strip(), hint=INTERPRETER_HINT
        )
    return interpreter


def look_for_interpreter(name: str) -> str | None:
    """Return what `find_interpreter` would, or None if the name leads to no program."""
    if not name:
        return None
    # pathlib would turn `./python` into `python`, which means the command on PATH.
    expanded = os.path.expanduser(name)  # noqa: PTH111
    path = Path(expanded).absolute()
    for candidate in (expanded, path, path / "bin/python"):
        program = shutil.which(candidate)
        if program:
            return str(Path(program).absolute())
    return None
