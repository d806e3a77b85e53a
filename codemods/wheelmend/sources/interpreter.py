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
    """Return the absolute path of a command, a program or a virtual environment's interpreter.

    Symbolic links are not resolved. A virtual environment's interpreter is a link,
    and its target does not see the environment's packages. An error names `option`.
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
