"""Moves a finished wheel into the output folder, and keeps that folder installable."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.disk import locked, write_file, writing_to
from wheelmend.errors import InputError
from wheelmend.formats.filename import WheelName
from wheelmend.formats.versions import unmended
from wheelmend.progress import Reporter
from wheelmend.wheels.provenance import RECORD_PATH
from wheelmend.wheels.reader import read_wheel

CONSTRAINTS = "constraints.txt"
_OUTDATED = "outdated"

_OUR_MARK = "# wheelmend"
_MARKERS_IN_TAG = {
    "python_version": r"^cp(3)(\d+)-cp",
    "platform_machine": r"_(x86_64|aarch64|arm64|ppc64le|s390x|riscv64|loongarch64)$",
}
_PROJECT = re.compile(r"\s*([A-Za-z0-9][A-Za-z0-9._-]*)")


@dataclass(frozen=True)
class MendedWheel:
    """A published wheel, the older ones that it replaced, and the file that pins it."""

    path: Path
    version: Version
    removed: tuple[Path, ...]
    constraints: Path


def publish(
    staged: Path, out: Path, reporter: Reporter, *, source: Path | None = None
) -> MendedWheel:
    """Move a wheel out of its staging folder, pin it, and remove the wheels that it replaces.

    `source` is the file that it was built from, which is never removed.
    """
    name = WheelName.parse(staged.name)
    with writing_to(out), locked(out):
        older = _older_wheels(out, name, source, reporter)
        staying = [
            WheelName.parse(path.name)
            for path in mended_wheels(out, name.project)
            if path not in older
        ]
        # All that needs room comes first; what follows only renames and removes.
        constraints, new_constraints = (out / CONSTRAINTS).resolve(), staged.with_name(CONSTRAINTS)
        old = constraints.read_bytes() if constraints.exists() else b""
        new_constraints.write_bytes(_with_pins(old, name.project, _pins(name, staying), reporter))
        if old:
            shutil.copymode(constraints, new_constraints)

        staged.replace(out / staged.name)
        shutil.move(new_constraints, constraints)
        for path in older:
            path.unlink(missing_ok=True)
    return MendedWheel(out / staged.name, name.version, older, out / CONSTRAINTS)


def set_aside(out: Path, upstream: str, reporter: Reporter, *, source: Path | None = None) -> None:
    """Move away and unpin the wheels that a fix of the wheel named `upstream` would replace."""
    name, constraints = WheelName.parse(upstream), (out / CONSTRAINTS).resolve()
    if not mended_wheels(out, name.project):
        return
    with writing_to(out), locked(out):
        for path in _older_wheels(out, name, source, reporter):
            (out / _OUTDATED).mkdir(exist_ok=True)
            path.replace(out / _OUTDATED / path.name)
            reporter.note(f"Moved {path} to {out / _OUTDATED}, since {name.version} needs no fix.")
        if constraints.exists() and not mended_wheels(out, name.project):
            unpinned = _with_pins(constraints.read_bytes(), name.project, [], reporter)
            write_file(constraints, unpinned)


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


def _pins(new: WheelName, others: list[WheelName]) -> list[str]:
    """Return the pin of the new wheel, and of each other that a marker can tell from it."""
    pinned = [(new, _markers(new))]
    for other in others:
        markers = _markers(other)
        if all(_exclude_each_other(markers, known) for _, known in pinned):
            pinned.append((other, markers))
    if all(name.version == new.version for name, _ in pinned):
        return [f"{new.project}=={new.version}"]
    return sorted(
        f"{name.project}=={name.version} ; "
        + " and ".join(f'{variable} == "{value}"' for variable, value in markers.items())
        for name, markers in pinned
    )


def _markers(name: WheelName) -> dict[str, str]:
    """Return the values that environment markers have wherever this wheel can be installed."""
    matches = {variable: re.search(tag, name.tag) for variable, tag in _MARKERS_IN_TAG.items()}
    return {variable: ".".join(match.groups()) for variable, match in matches.items() if match}


def _exclude_each_other(first: dict[str, str], second: dict[str, str]) -> bool:
    return any(second.get(variable, value) != value for variable, value in first.items())


def _with_pins(constraints: bytes, project: str, pins: list[str], reporter: Reporter) -> bytes:
    """Return the constraints with our pins for this project. Other lines stay as they are."""
    ours = "".join(f"{pin}  {_OUR_MARK}\n" for pin in pins)
    lines = []
    for line in constraints.decode("latin-1").splitlines(keepends=True):
        match = _PROJECT.match(line)
        if match and canonicalize_name(match[1]) == project:
            if line.rstrip().endswith(_OUR_MARK):
                line, ours = ours, ""
            elif pins:
                reporter.warn(
                    f"{CONSTRAINTS} also has your line {line.strip()!r}, beside {pins[0]}."
                )
        lines.append(line)
    text = "".join(lines)
    if ours and text and not text.endswith("\n"):
        text += "\n"
    return (text + ours).encode("latin-1")


def _older_wheels(
    out: Path, new: WheelName, source: Path | None, reporter: Reporter
) -> tuple[Path, ...]:
    """Return the mended wheels that the new one replaces. Warn about those that stay."""
    older = []
    for path, other in _wheels_of(out, new.project):
        if path.name == str(new):
            continue
        old_release, new_release = unmended(other.version), unmended(new.version)
        if not _is_mended(path):
            why = "wheelmend did not make it"
        elif source and source.resolve() == path.resolve():
            why = "it is the source of this build"
        elif not other.tags <= new.tags:
            why = "it is for another platform"
        elif old_release.public == new_release.public and old_release != new_release:
            why = "it is another of upstream's builds"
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
