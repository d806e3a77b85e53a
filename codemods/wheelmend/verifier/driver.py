"""Writes the verifier's script into a folder, and runs it under another interpreter."""

import subprocess
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import msgspec

from wheelmend.disk import scratch_folder, write_file
from wheelmend.errors import InputError
from wheelmend.sources.interpreter import INTERPRETER_HINT
from wheelmend.verifier.script import Problem

VERIFIER = "wheelmend_verify.py"
_ERROR_LINES_SHOWN = 10


class Report(NamedTuple):
    """What one run of the script found. `log` is the end of its standard error."""

    python: str
    problems: list[Problem]
    log: str


class _Output(msgspec.Struct):
    """What the script prints with `--json`. Each wheel's path has the fields of its problems."""

    python: str
    problems: dict[str, list[dict[str, str]]]


def write_verifier(out: Path) -> Path:
    """Write the script into `out` atomically, and return its path."""
    script = Path(__file__).with_name("script.py").read_bytes()
    target = out / VERIFIER
    with suppress(OSError):
        if target.read_bytes() == script:
            return target
    write_file(target, script)
    return target


def install_options() -> list[str]:
    """Return the options that only install a wheel, with our own pip if there is no other."""
    pip = find_spec("pip")
    spare = (
        ["--pip", str(Path(pip.origin).with_name("__pip-runner__.py"))]
        if pip and pip.origin
        else []
    )
    return ["--install", "--leave-constraints", *spare]


def run_verifier(python: str, wheel: Path, *options: str) -> Report:
    """Run the script under an interpreter, and return its report."""
    # A script's folder is on sys.path, so it runs from one that holds nothing else.
    with scratch_folder() as scratch:
        command = [python, "-B", str(write_verifier(scratch)), "--json", *options, "--", str(wheel)]
        try:
            result = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace"
            )
        except OSError as error:
            what = f"cannot be run: {error.strerror}"
            raise InputError(what, where=python, hint=INTERPRETER_HINT) from None
    log = "\n".join(result.stderr.splitlines()[-_ERROR_LINES_SHOWN:])
    for line in result.stdout.splitlines():  # A sitecustomize or an installer may print too.
        with suppress(msgspec.DecodeError):
            output = msgspec.json.decode(line, type=_Output)
            problems = [Problem(**fields) for found in output.problems.values() for fields in found]
            return Report(output.python, problems, log)
    what = "the check did not run under this program"
    raise InputError(what, where=python, details=log, hint=INTERPRETER_HINT)
