"""Writes the verifier's script into a folder, and runs it under another interpreter."""

import subprocess
from contextlib import suppress
from pathlib import Path

import msgspec

from wheelmend.disk import scratch_folder, write_file
from wheelmend.errors import InputError
from wheelmend.sources.interpreter import INTERPRETER_HINT

VERIFIER = "wheelmend_verify.py"
_ERROR_LINES_SHOWN = 10


class Report(msgspec.Struct):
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


def run_verifier(python: str, wheel: Path) -> Report:
    """Run the script under an interpreter, and return its report."""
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
            return msgspec.json.decode(line, type=Report)
        except msgspec.DecodeError:
            continue
    raise InputError(
        "the check did not run under this program",
        where=python,
        details="\n".join(result.stderr.splitlines()[-_ERROR_LINES_SHOWN:]),
        hint=INTERPRETER_HINT,
    )
