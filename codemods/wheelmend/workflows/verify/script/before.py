"""Checks, before the install, that the wheel may replace what is installed."""

from __future__ import annotations

import re
import sys
import sysconfig
from pathlib import Path, PurePosixPath
from typing import Iterator

from wheelmend.workflows.verify.script.after import find_outside_file, is_installed_script
from wheelmend.workflows.verify.script.current import COMPILED, CurrentInstall, hash_if_present
from wheelmend.workflows.verify.script.expected import OUTSIDE, ExpectedInstall, Problem
from wheelmend.workflows.verify.script.lookup import installed_copies, search_path
from wheelmend.workflows.verify.script.versions import parse_version

WARNING_KINDS = ("absent", "older")
MEND_THIS_BUILD = (
    "Mend what this image has: build with `--from image:NAME` or `--from env:PYTHON`, "
    "or give the Dockerfile `--build-arg VENDOR=...`."
)
KEEP_THE_EDITS = (
    "Make patches of the edits with `wheelmend capture VENDOR ID --drift --from image:NAME`, "
    "or keep them as they are by building with `--from image:NAME`."
)


def problems_before(wheel: ExpectedInstall) -> Iterator[Problem]:
    """Yield what installing the wheel would break. Problems of WARNING_KINDS are only warnings."""
    copies = list(installed_copies(wheel.name, search_path()))
    if not copies:
        hint = "Check that this is the service's Python. The wheel brings no dependencies."
        yield Problem("absent", sys.executable, f"{wheel.name} is not installed", hint)
    # The first copy is the one that runs. The install also overwrites any in the site folder.
    for info, version in copies:
        if info == copies[0][0] or info.parent in site_folders():
            yield from replacement_problems(wheel, CurrentInstall(info, version, wheel))


def site_folders() -> set[Path]:
    """Return the folders that this Python installs into for every user."""
    return {Path(sysconfig.get_path(kind)).resolve() for kind in ("purelib", "platlib")}


def replacement_problems(wheel: ExpectedInstall, current: CurrentInstall) -> Iterator[Problem]:
    """Yield the problems with replacing one installed copy, the worst first."""
    other_release = version_problem(wheel, current)
    if other_release:
        yield other_release
    lost = lost_compiled_files(wheel, current)
    for path in lost:
        what = "is compiled, and the wheel does not have it"
        yield Problem("compiled_file_lost", str(path), what, MEND_THIS_BUILD)

    of_another_build = []
    for name, path in sorted(current.files.items()):
        actual = hash_if_present(path)
        in_upstream = wheel.upstream.originals.get(name, wheel.hashes.get(name))
        if path in lost or actual in (wheel.hashes.get(name), in_upstream):
            continue
        edit = edit_problem(path, actual, current.recorded.get(name)) if current.recorded else None
        if edit:
            yield edit
        elif not other_release and current.upstream.originals.get(name, actual) != in_upstream:
            of_another_build.append(path)
    yield from edits_outside_packages(wheel, current)
    for path in of_another_build:
        what = f"is not as in the build of {wheel.upstream.version} that was mended"
        yield Problem("other_build", str(path), what, MEND_THIS_BUILD)


def version_problem(wheel: ExpectedInstall, current: CurrentInstall) -> Problem | None:
    """Return a problem or a warning, unless the installed release is the one that was mended."""
    installed = parse_version(current.upstream.version)
    mended = parse_version(wheel.upstream.version)
    if installed and installed == mended:
        return None
    where = str(current.info)
    facts = f"{current.version} is installed, and the wheel mends {wheel.upstream.version}"
    if not installed or not mended:
        return Problem("other_build", where, f"{facts}: which is newer is unknown", MEND_THIS_BUILD)
    if installed.order > mended.order:
        return Problem("downgrade", where, f"{facts}, which is older", MEND_THIS_BUILD)
    is_another_vendors = installed.local and build_name(installed.local) != build_name(mended.local)
    if installed.order == mended.order or is_another_vendors:
        return Problem("other_build", where, f"{facts}, which is another build", MEND_THIS_BUILD)
    hint = "The install upgrades it without its dependencies: check that those still fit."
    return Problem("older", where, facts, hint)


def build_name(local: str) -> str:
    """Return the letters that a local version starts with: `corex` for `corex.4.1`."""
    return re.split(r"[^a-z]", local)[0]


def lost_compiled_files(wheel: ExpectedInstall, current: CurrentInstall) -> list[Path]:
    """Return the compiled files that the wheel has no counterpart of, and no patch deletes."""
    kept = {library_name(name) for name in [*wheel.hashes, *wheel.fixes] if COMPILED.search(name)}
    files = {name: current.info.parent / name for name in current.recorded}
    files.update(current.files)
    lost = []
    for name, path in sorted(files.items()):
        if COMPILED.search(name) and library_name(name) not in kept and path.is_file():
            lost.append(path)
    return lost


def library_name(name: str) -> str:
    """Return a compiled file's name without what differs from one release to the next.

    That is its suffixes, the hash that auditwheel adds, and any path outside the site folder.
    """
    path = PurePosixPath(name)
    stem = re.sub(r"-[0-9a-f]{8}$", "", path.name.partition(".")[0])
    is_outside = OUTSIDE.fullmatch(name) or name.startswith(("../", "/"))
    return stem if is_outside else str(path.parent / stem)


def edit_problem(path: Path, actual: str | None, recorded: str | None) -> Problem | None:
    """Return a problem if a file's hash is not the one in RECORD. None stands for no file."""
    if actual == "":
        return Problem("edited", str(path), "cannot be read", "Run this as a user who may read it.")
    if actual == recorded or (actual and recorded == ""):
        return None
    if actual is None:
        what = "was deleted in this image, and the install would bring it back"
    elif recorded is None:
        what = "was added in this image, and the install would overwrite it"
    else:
        what = "was edited in this image, and the install would undo that"
    return Problem("edited", str(path), what, KEEP_THE_EDITS)


def edits_outside_packages(wheel: ExpectedInstall, current: CurrentInstall) -> Iterator[Problem]:
    """Yield a problem for each edited script, data file or metadata file that the wheel has too."""
    site = current.info.parent
    recorded = {site / name: digest for name, digest in current.recorded.items() if digest}
    for name, shipped in wheel.hashes.items():
        outside = OUTSIDE.fullmatch(name)
        if outside:
            path = find_outside_file(outside[1], current.info)
        elif name in (f"{wheel.dist_info}/METADATA", f"{wheel.dist_info}/entry_points.txt"):
            path = current.info / PurePosixPath(name).name
        else:
            continue
        actual = hash_if_present(path)
        if not actual or path not in recorded:
            continue
        is_known = actual in (shipped, wheel.upstream.originals.get(name))
        if is_known or (outside and is_installed_script(path, wheel, name)):
            continue
        edit = edit_problem(path, actual, recorded[path])
        if edit:
            yield edit
