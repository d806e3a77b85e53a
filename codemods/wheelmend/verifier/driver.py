"""Writes the verifier's script into a folder, runs it, and keeps a sealed image's copy true."""

import os
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import msgspec

from wheelmend.disk import scratch_folder, write_file, write_files
from wheelmend.errors import InputError
from wheelmend.progress import Reporter
from wheelmend.sources.interpreter import INTERPRETER_HINT
from wheelmend.verifier import script
from wheelmend.verifier.script import Problem

VERIFIER = "wheelmend_verify.py"
_SEAL_OF_OUR_DOCKERFILE = Path("/opt/wheelmend/dist")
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
    content = Path(script.__file__).read_bytes()
    target = out / VERIFIER
    with suppress(OSError):
        if target.read_bytes() == content:
            return target
    write_file(target, content)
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


def run_verifier(python: str, wheels: Iterable[Path], *options: str) -> Report:
    """Run the script under an interpreter, and return its report."""
    # A script's folder is on sys.path, so it runs from one that holds nothing else.
    with scratch_folder() as scratch:
        command = [python, "-B", str(write_verifier(scratch)), "--json", *options, "--"]
        command += map(str, wheels)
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


def update_seal(python: str, package: str, wheel: Path, reporter: Reporter) -> None:
    """Put a wheel into each seal that has the installed fix of its package.

    Call this before the install. Otherwise the verifier that `--seal` left in the image would
    fail, and its constraints would pin a version that is gone.
    """
    constraints = os.environ.get("PIP_CONSTRAINT", "").split()
    for folder in {_SEAL_OF_OUR_DOCKERFILE, *(Path(file).parent for file in constraints)}:
        for old in sorted(folder.glob(f"*.whl{script.OUTLINE}")):
            if script.normalised(old.name.partition("-")[0]) != package:
                continue
            kinds = {problem.kind for problem in run_verifier(python, [old]).problems}
            if kinds.isdisjoint({"not_installed", "other_version"}):  # else it is another Python's
                reporter.note(f"Updating the verifier and the constraints in {folder}")
                _replace_outline(old, script.ExpectedInstall(wheel))


def _replace_outline(old: Path, wheel: script.ExpectedInstall) -> None:
    new, pins = old.with_name(wheel.path.name + script.OUTLINE), old.with_name(script.CONSTRAINTS)
    lines = [line for line in script.lines_of(pins) if not script.rejects_a_wheel(line, [wheel])]
    lines.append(f"{wheel.name}=={wheel.version}  {script.OUR_MARK}")
    with wheel.archive, scratch_folder() as scratch:
        script.write_outline(wheel, scratch / new.name)
        files = {
            new.name: (scratch / new.name).read_bytes(),
            pins.name: os.fsencode("".join(f"{line}\n" for line in dict.fromkeys(lines))),
            VERIFIER: Path(script.__file__).read_bytes(),
        }
    write_files(old.parent, {old.name: None} | files)
