"""Moves a finished wheel into the output folder, and keeps that folder installable."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.disk import locked, writing_to
from wheelmend.errors import InputError
from wheelmend.formats.filename import WheelName
from wheelmend.progress import Reporter
from wheelmend.wheels.provenance import RECORD_PATH
from wheelmend.wheels.reader import read_wheel

CONSTRAINTS = "constraints.txt"

_OUR_MARK = "# wheelmend"
_PROJECT = re.compile(r"\s*([A-Za-z0-9][A-Za-z0-9._-]*)")


@dataclass(frozen=True)
class MendedWheel:
    """A published wheel, the older ones that it replaced, and the file that pins it."""

    path: Path
    version: Version
    removed: tuple[Path, ...]
    constraints: Path


def publish(staged: Path, out: Path, reporter: Reporter) -> MendedWheel:
    """Move a wheel out of its staging folder, pin it, and remove the wheels that it replaces."""
    name = WheelName.parse(staged.name)
    with writing_to(out), locked(out):
        # All that needs room comes first; what follows only renames and removes.
        constraints, new_constraints = (out / CONSTRAINTS).resolve(), staged.with_name(CONSTRAINTS)
        old = constraints.read_bytes() if constraints.exists() else b""
        new_constraints.write_bytes(_with_pin(old, name, reporter))
        if old:
            shutil.copymode(constraints, new_constraints)
        older = _older_wheels(out, name, reporter)

        staged.replace(out / staged.name)
        shutil.move(new_constraints, constraints)
        for path in older:
            path.unlink(missing_ok=True)
    return MendedWheel(out / staged.name, name.version, older, out / CONSTRAINTS)


def mended_wheels(out: Path, project: str) -> list[Path]:
    """Return the wheels of a project in the output folder that wheelmend built."""
    return [path for path, _ in _wheels_of(out, project) if _is_mended(path)]


def _wheels_of(out: Path, project: str) -> Iterator[tuple[Path, WheelName]]:
    """Yield the path and the name of each wheel of a project in the output folder."""
    for path in sorted(out.glob("*.whl")):
        try:
            name = WheelName.parse(path.name)
        except InputError:
            continue
        if name.project == project:
            yield path, name


def _with_pin(constraints: bytes, name: WheelName, reporter: Reporter) -> bytes:
    """Return the constraints with our pin for this project. Other lines stay as they are."""
    pin = f"{name.project}=={name.version}"
    ours = f"{pin}  {_OUR_MARK}\n"
    lines = []
    for line in constraints.decode("latin-1").splitlines(keepends=True):
        match = _PROJECT.match(line)
        if match and canonicalize_name(match[1]) == name.project:
            if line.rstrip().endswith(_OUR_MARK):
                line, ours = ours, ""
            else:
                reporter.warn(f"{CONSTRAINTS} also has your line {line.strip()!r}, beside {pin}.")
        lines.append(line)
    text = "".join(lines)
    if ours and text and not text.endswith("\n"):
        text += "\n"
    return (text + ours).encode("latin-1")


def _older_wheels(out: Path, new: WheelName, reporter: Reporter) -> tuple[Path, ...]:
    """Return the mended wheels that the new one replaces. Warn about those that stay."""
    older = []
    for path, other in _wheels_of(out, new.project):
        if path.name == str(new):
            continue
        same_fix = (other.version, other.build) == (new.version, new.build)
        if same_fix and other.tags.isdisjoint(new.tags):
            why = "it is the same fix for another platform"
        elif not _is_mended(path):
            why = "wheelmend did not make it"
        else:
            older.append(path)
            continue
        reporter.warn(f"{path} stays, since {why}. Install one wheel by name, not with *.whl.")
    return tuple(older)


def _is_mended(path: Path) -> bool:
    """Return whether wheelmend built the wheel at this path."""
    try:
        with path.open("rb") as file:
            wheel = read_wheel(file, path.name)
    except (OSError, InputError):
        return False
    return f"{wheel.dist_info}/{RECORD_PATH}" in wheel
