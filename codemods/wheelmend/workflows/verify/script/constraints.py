"""Keeps an image's own pip constraints in force beside the pins of the fixed wheels.

pip reads `constraint` from its configuration files only while PIP_CONSTRAINT is unset. An image
that sets the variable for the fixed wheels must therefore carry those constraints over.
"""

from __future__ import annotations

import ast
import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Iterator

from wheelmend.workflows.verify.script.expected import ExpectedInstall, normalised, read
from wheelmend.workflows.verify.script.report import say

CONSTRAINTS = "constraints.txt"
OUR_MARK = "# wheelmend"
PIP_SETTING = re.compile(r"(?m)^(global|install)\.constraint=('.*'|\".*\")")
INCLUDE = re.compile(r"\s*(?:-c|-r|--constraint|--requirement)[\s=]*(\S+)")
REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*)\s*([^#;\\]*)")


def keep_constraints(wheels: list[ExpectedInstall], target: Path) -> None:
    """Add to `target` the constraints that PIP_CONSTRAINT would hide, or `target` would replace."""
    lines: list[str] = []
    own_files = []
    for location in os.environ.get("PIP_CONSTRAINT", "").split():
        if is_wheelmends(location):
            lines += constraint_lines(location)
        else:
            own_files.append(location)
    if not own_files:
        for location in configured_constraints():
            lines += constraint_lines(location)

    present = lines_of(target)
    added = []
    for line in dict.fromkeys(lines):
        if line not in present and not rejects_a_wheel(line, wheels):
            added.append(line)
    if added:
        target.write_bytes(os.fsencode("\n".join([*present, *added, ""])))
        say(f"Added {len(added)} of the image's own constraints to {target}")


def release_old_pins(wheels: list[ExpectedInstall]) -> None:
    """Comment out the pins of a broken package in the files that the variables name."""
    variables = [os.environ.get(name, "") for name in ("PIP_CONSTRAINT", "UV_CONSTRAINT")]
    for location in dict.fromkeys(" ".join(variables).split()):
        lines = lines_of(Path(location))
        pins = [line for line in lines if rejects_a_wheel(line, wheels)]
        if not pins or is_wheelmends(location):
            continue
        lines = [f"# Replaced by the fix: {line}" if line in pins else line for line in lines]
        try:
            Path(location).write_bytes(os.fsencode("\n".join([*lines, ""])))
        except OSError:
            say(f"warning: {location} has `{pins[0]}`, which may reject the fix: remove that line.")
        else:
            say(f"Commented out `{pins[0]}` in {location}")


def configured_constraints() -> list[str]:
    """Return the files and URLs that pip's configuration files give as `constraint`."""
    if importlib.util.find_spec("pip"):
        pip = [sys.executable, "-m", "pip"]
    elif shutil.which("pip"):
        pip = ["pip"]
    else:
        return []
    listing = subprocess.run([*pip, "config", "list"], stdout=subprocess.PIPE, check=True).stdout
    settings = dict(PIP_SETTING.findall(os.fsdecode(listing)))
    value: str = ast.literal_eval(settings.get("install") or settings.get("global") or "''")
    return value.split()


def constraint_lines(location: str, *, parents: tuple[Path, ...] = ()) -> Iterator[str]:
    """Yield the constraints in a file and in those that it includes. A URL stays a reference."""
    if "://" in location:
        yield f"-c {location}"
        return
    folder = parents[-1].parent if parents else Path()
    path = (folder / location).resolve()
    if path in parents:
        return
    for line in lines_of(path):
        include = INCLUDE.match(line)
        if include:
            yield from constraint_lines(include[1], parents=(*parents, path))
        elif line.strip() and not line.lstrip().startswith("#"):
            yield line


def lines_of(path: Path) -> list[str]:
    """Return the lines of a constraints file, with continued lines joined."""
    content = re.sub(rb"\A\xef\xbb\xbf|\\\r?\n", b"", read(path))
    return os.fsdecode(content).splitlines()


def is_wheelmends(location: str) -> bool:
    """Return whether a constraints file is one that wheelmend wrote."""
    return any(line.endswith(OUR_MARK) for line in lines_of(Path(location)))


def rejects_a_wheel(line: str, wheels: list[ExpectedInstall]) -> bool:
    """Return whether a constraint may reject one of the wheels. `==1.0` accepts `1.0+mend`."""
    match = REQUIREMENT.match(line)
    if not match:
        return False
    specifier = "".join(match[2].split())
    for wheel in wheels:
        if normalised(match[1]) == wheel.name:
            return specifier not in ("", f"=={wheel.version.partition('+')[0]}")
    return False
