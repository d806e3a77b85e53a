"""Checks, after the install, that this Python would import the wheel's files."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Iterator

from wheelmend.workflows.verify.script.expected import (
    OUTSIDE,
    ExpectedInstall,
    Problem,
    hashes_in_record,
    read,
    sha256_of,
)
from wheelmend.workflows.verify.script.imports import import_problems
from wheelmend.workflows.verify.script.lookup import how_to_unshadow, installed_copies, search_path

# Installers replace `#!python` with one line, or with three that go through /bin/sh.
INSTALLED_SHEBANG = re.compile(rb"\A(#!/bin/sh\n'''exec'.*\n' '''\n|#!.*\n)")


def problems_after(wheel: ExpectedInstall) -> Iterator[Problem]:
    """Yield each difference between the wheel and what this Python would import."""
    copies = dict(installed_copies(wheel.name, search_path()))
    if not copies:
        yield wheel.problem("not_installed", sys.executable, f"{wheel.name} is not installed")
        return
    dist_info = find_own_copy(wheel, copies)
    if dist_info is None:
        info, version = next(iter(copies.items()))
        other = "another build of " if version == wheel.version else ""
        yield wheel.problem("other_version", info, f"{other}{version} is installed, not this wheel")
        return

    site = dist_info.parent
    yield from file_problems(wheel, dist_info)
    yield from import_problems(wheel, site)
    folders = [info.parent for info in copies]
    for info, version in copies.items():
        if info != dist_info and folders.index(info.parent) <= folders.index(site):
            what = f"the metadata of {wheel.name} {version} can be found before the wheel's"
            yield Problem("shadowed", str(info), what, how_to_unshadow(info, site))


def find_own_copy(wheel: ExpectedInstall, copies: dict[Path, str]) -> Path | None:
    """Return the first metadata folder that has the wheel's version and its record.json."""
    record = wheel.record or b""
    for info, version in copies.items():
        if version == wheel.version and read(info / "wheelmend/record.json") == record:
            return info
    return None


def file_problems(wheel: ExpectedInstall, dist_info: Path) -> Iterator[Problem]:
    """Yield a problem for each file that is missing, was changed, or should have been deleted."""
    site = dist_info.parent
    for name, expected in wheel.hashes.items():
        outside = OUTSIDE.fullmatch(name)
        fix = wheel.fixes.get(name)
        if outside and not fix:
            continue
        file = find_outside_file(outside[1], dist_info) if outside else site / name
        try:
            intact = sha256_of(file) == expected
            if outside and not intact:
                intact = is_installed_script(file, wheel, name)
        except OSError as error:
            yield wheel.problem("missing", file, f"cannot be read: {error.strerror}")
            continue
        if not intact:
            lost = ", so the fix may be gone" if fix else ""
            yield wheel.problem("overwritten", file, f"was changed after the install{lost}")
        elif fix and fix["executable"] and not os.access(file, os.X_OK):
            yield wheel.problem("overwritten", file, "has lost its execute bit")
    for name, fix in wheel.fixes.items():
        file = site / name
        if fix is None and file.is_file():
            yield Problem("not_deleted", str(file), "the fix deletes this file", "Delete it.")


def find_outside_file(name: str, dist_info: Path) -> Path:
    """Return where the installer put a script, a header or a data file."""
    paths = hashes_in_record(read(dist_info / "RECORD"))
    recorded = [path for path in paths if f"/{path}".endswith(f"/{name}")]
    # Try the paths outside the site folder first, and of those the shortest.
    recorded.sort(key=lambda path: (not path.startswith(("../", "/")), len(path)))
    # `pip --target` moves the files into the site folder, and leaves RECORD wrong.
    moved = [path.lstrip("./") for path in recorded]
    files = [dist_info.parent / path for path in [*recorded, *moved, name]]
    for file in files:
        if file.is_file():
            return file
    return files[0]


def is_installed_script(file: Path, wheel: ExpectedInstall, name: str) -> bool:
    """Return whether a file is the wheel's script, with only its `#!python` line replaced."""
    shipped = wheel.archive.read(os.fsencode(name).decode())
    body = INSTALLED_SHEBANG.sub(b"", file.read_bytes())
    return shipped.startswith(b"#!python") and body == shipped.partition(b"\n")[2]
