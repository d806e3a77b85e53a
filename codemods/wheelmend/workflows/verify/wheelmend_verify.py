"""Checks that this Python would import the files of a wheel that wheelmend built.

Run it with the Python, the variables and the working directory of the service. It needs only the
standard library of Python 3.8 or later, imports nothing from the wheel, and changes nothing.
Exit status: 0 verified, 1 not verified, 2 a wheel cannot be read.
"""

from __future__ import annotations

import argparse
import base64
import csv
import hashlib
import importlib.util
import io
import json
import marshal
import os
import re
import shlex
import struct
import sys
import warnings
import zipfile
import zlib
from importlib.machinery import ModuleSpec, all_suffixes
from itertools import groupby
from operator import attrgetter
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any, Iterator, NamedTuple

# Installers put these outside the site folder, or write them anew.
OUTSIDE = re.compile(r"[^/]+\.data/(?:scripts|headers|data)/(.+)")
REWRITTEN = re.compile(r"(^|/)__pycache__/|^[^/]+\.dist-info/(RECORD[^/]*|INSTALLER|REQUESTED)$")
LIBRARY_PREFIX = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
NOT_A_MODULE = re.compile(r"[^/]+\.(dist-info|data)/")
# Installers replace `#!python` with one line, or with three that go through /bin/sh.
INSTALLED_SHEBANG = re.compile(rb"\A(#!/bin/sh\n'''exec'.*\n' '''\n|#!.*\n)")
PROBLEMS_SHOWN = 20

# The flags in a `.pyc` file that say how Python checks it against its source (PEP 552).
BY_TIMESTAMP, UNCHECKED, BY_HASH = 0, 1, 3


class Problem(NamedTuple):
    """One difference between a wheel and what this Python would import.

    Attributes:
        kind: The problem, for programs, such as "overwritten" or "shadowed".
        where: The file or folder that has the problem.
        what: The problem, in words.
        hint: How to fix it.
    """

    kind: str
    where: str
    what: str
    hint: str


class ExpectedInstall:
    """The files that a wheel should have installed.

    Paths are relative to the site folder, unless they match OUTSIDE.

    Attributes:
        hashes: The SHA-256 of each file, in hex.
        record: The contents of wheelmend's record.json, or None if the wheel has none.
        fixes: The state of each file that a patch changed, or None if the patch deleted it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.archive = zipfile.ZipFile(path)
        names = [name for name in self.archive.namelist() if not name.endswith("/")]
        (metadata,) = (name for name in names if METADATA.fullmatch(name))
        dist_info = metadata.partition("/")[0]
        self.name, self.version = name_and_version(self.archive.read(metadata))
        self.hashes = self._read_hashes(names, dist_info)

        record_path = f"{dist_info}/wheelmend/record.json"
        self.record = self.archive.read(record_path) if record_path in names else None
        self.fixes: dict[str, dict[str, Any] | None] = {}
        changes = json.loads(self.record)["files"] if self.record else []
        for change in changes:
            if change["reason"] == "patch":
                name = LIBRARY_PREFIX.sub("", change["path"])
                self.fixes[name] = change["after"]
                if change["after"]:
                    self.hashes[name] = change["after"]["sha256"]

    def _read_hashes(self, names: list[str], dist_info: str) -> dict[str, str]:
        """Return the SHA-256 of each file. A file is hashed only if RECORD has none for it."""
        recorded = {}
        for row in csv.reader(io.StringIO(self.archive.read(f"{dist_info}/RECORD").decode())):
            if len(row) > 1 and row[1].startswith("sha256="):
                recorded[row[0]] = row[1].partition("=")[2]
        hashes = {}
        for name in names:
            if REWRITTEN.search(name):
                continue
            if name in recorded:
                digest = base64.urlsafe_b64decode(recorded[name] + "==")
            else:
                digest = hashlib.sha256(self.archive.read(name)).digest()
            hashes[LIBRARY_PREFIX.sub("", name)] = digest.hex()
        return hashes

    def problem(self, kind: str, where: object, what: str) -> Problem:
        """Return a problem whose hint is the command that installs the wheel again."""
        install = ["pip", "install", "--force-reinstall", "--no-deps", str(self.path)]
        if importlib.util.find_spec("pip"):
            command = [sys.executable, "-m", *install]
        else:
            command = ["uv", *install, "--python", sys.executable]
        return Problem(kind, str(where), what, f"Run: {shlex.join(command)}")


def name_and_version(metadata: bytes) -> tuple[str, str]:
    """Return the normalised name and the version in a METADATA or PKG-INFO file."""
    text = metadata.decode(errors="replace")
    return normalised(header_value(text, "Name")), header_value(text, "Version")


def header_value(metadata: str, name: str) -> str:
    """Return the first word of a header, or "" if there is no such header."""
    match = re.search(rf"(?im)^{name}:[ \t]*(\S+)", metadata)
    return match[1] if match else ""


def normalised(name: str) -> str:
    """Return a project's name in the form that installers compare (PEP 503)."""
    return re.sub(r"[-_.]+", "-", name).lower()


def read(path: Path, size: int = -1) -> bytes:
    """Return a file's contents, or no bytes if it cannot be read."""
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""


def search_path() -> list[Path]:
    """Return each entry of sys.path once, with links resolved."""
    return list(dict.fromkeys(Path(os.path.realpath(entry)) for entry in sys.path))


def installed_copies(name: str) -> Iterator[tuple[Path, str]]:
    """Yield the path and version of each copy of a project's metadata, in the order of sys.path."""
    for folder in search_path():
        candidates = [folder] if folder.suffix == ".egg" else sorted(folder.glob("*-info"))
        for info in candidates:
            if not normalised(info.name).startswith(f"{name}-"):
                continue
            files = (info / "METADATA", info / "PKG-INFO", info / "EGG-INFO/PKG-INFO", info)
            found_name, version = name_and_version(b"".join(read(file, 4096) for file in files))
            if found_name == name:
                yield info, version


def problems_of(wheel: ExpectedInstall) -> Iterator[Problem]:
    """Yield each difference between the wheel and what this Python would import."""
    copies = dict(installed_copies(wheel.name))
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
                intact = is_installed_script(file, wheel.archive.read(name))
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
    rows = csv.reader(io.StringIO(read(dist_info / "RECORD").decode(errors="replace")))
    recorded = [row[0] for row in rows if row and f"/{row[0]}".endswith(f"/{name}")]
    # Try the paths outside the site folder first, and of those the shortest.
    recorded.sort(key=lambda path: (not path.startswith(("../", "/")), len(path)))
    # `pip --target` moves the files into the site folder, and leaves RECORD wrong.
    moved = [path.lstrip("./") for path in recorded]
    files = [dist_info.parent / path for path in [*recorded, *moved, name]]
    for file in files:
        if file.is_file():
            return file
    return files[0]


def sha256_of(path: Path) -> str:
    """Return the SHA-256 of a file, in hex."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()


def is_installed_script(file: Path, shipped: bytes) -> bool:
    """Return whether a file is the wheel's script, with only its `#!python` line replaced."""
    body = INSTALLED_SHEBANG.sub(b"", file.read_bytes())
    return shipped.startswith(b"#!python") and body == shipped.partition(b"\n")[2]


def import_problems(wheel: ExpectedInstall, site: Path) -> list[Problem]:
    """Return the problems with importing the fixed modules, or all modules if none was fixed."""
    own_files = {os.path.realpath(site / name) for name in wheel.hashes}
    fixed = [name for name in wheel.fixes if not NOT_A_MODULE.match(name)]
    checked: dict[str, Problem | None] = {}
    for name in fixed or wheel.hashes:
        # An import loads the packages above a module first, and stops at the first problem.
        packages = [f"{folder}/__init__.py" for folder in reversed(PurePosixPath(name).parents)]
        packages = [package for package in packages if package in wheel.hashes]
        for path in [*packages, name]:
            if path not in checked:
                checked[path] = import_problem(wheel, site, path, own_files)
            if checked[path]:
                break
    return [problem for problem in checked.values() if problem]


def import_problem(
    wheel: ExpectedInstall, site: Path, path: str, own_files: set[str]
) -> Problem | None:
    """Return the problem with importing the module at one path of the wheel, if there is one."""
    stem, dot, suffix = path.partition(".")
    if dot + suffix not in all_suffixes():
        return None
    module = re.sub(r"\.__init__$", "", stem.replace("/", "."))
    file = site / path
    spec, finder = find_module(module)
    origin = None
    if spec and spec.origin and spec.has_location:
        origin = os.path.realpath(spec.origin)
    if origin == os.path.realpath(file):
        return bytecode_problem(file) if suffix == "py" else None

    is_deleted = path not in wheel.hashes
    if is_deleted:
        if origin is None or origin in own_files:
            return None
    elif origin in own_files and path not in wheel.fixes:
        return None
    elif not file.is_file():
        return None  # Reported as missing.

    if origin is None:
        hint = f"Remove what else provides `{module.partition('.')[0]}`."
        return Problem("shadowed", str(file), f"`import {module}` would not find this file", hint)
    what = f"`import {module}` would load this, not {file}"
    if origin in own_files:
        hint = "It is in the wheel too: patch before the build, or add a `delete_file` edit for it."
        return Problem("shadowed", origin, what, hint)
    if is_deleted:
        what = f"`import {module}` would load this, despite the fix"
    kind = "stale_bytecode" if origin.endswith(".pyc") else "shadowed"
    return Problem(kind, origin, what, how_to_unshadow(Path(origin), site, finder))


def find_module(name: str) -> tuple[ModuleSpec | None, object]:
    """Return what `import name` would load, and the finder that found it. No package is run."""
    parent = name.rpartition(".")[0]
    locations = None
    if parent:
        package, its_finder = find_module(parent)
        if package is None or package.submodule_search_locations is None:
            return package, its_finder  # The import ends here.
        locations = list(package.submodule_search_locations)
        # The finder of a namespace package looks its parent up here.
        stand_in = ModuleType(parent)
        stand_in.__path__, stand_in.__spec__ = locations, package
        sys.modules.setdefault(parent, stand_in)
    for finder in sys.meta_path:
        spec = finder.find_spec(name, locations) if hasattr(finder, "find_spec") else None
        if spec:
            return spec, finder
    return None, None


def how_to_unshadow(copy: Path, site: Path, finder: object = None) -> str:
    """Return advice on how to stop Python from finding `copy` before the wheel's files."""
    hook = getattr(finder, "__module__", "_frozen")
    if not hook.startswith("_frozen"):  # Python's own finders are in frozen modules.
        starters = [str(pth) for pth, line in pth_lines() if hook in line]
        starter = starters[0] if starters else "whatever starts it"
        return f"The import hook `{hook}` leads there: uninstall that copy, or remove {starter}."

    holders = [folder for folder in search_path() if folder == copy or folder in copy.parents]
    folder = max(holders, key=lambda holder: len(holder.parts), default=copy.parent)
    if folder == site:
        return "It is left from another install: delete it."
    for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep):
        if entry and os.path.realpath(entry) == str(folder):
            return f"Take {folder} out of PYTHONPATH, or remove that copy."
    if folder == Path(os.path.realpath("")):
        return "It is in the working directory: start the service in another, or remove that copy."
    for pth, line in pth_lines():
        if line and (os.path.realpath(pth.parent / line) == str(folder) or str(folder) in line):
            return f"{pth} puts {folder} on sys.path: remove that line, or uninstall that copy."
    return f"{folder} comes before {site} on sys.path: uninstall the copy that is there."


def pth_lines() -> Iterator[tuple[Path, str]]:
    """Yield each line of each `.pth` file on sys.path, with its file."""
    for folder in search_path():
        for pth in sorted(folder.glob("*.pth")):
            for line in read(pth).decode(errors="replace").splitlines():
                yield pth, line.strip()


def bytecode_problem(file: Path) -> Problem | None:
    """Return a problem if Python would run cached bytecode that differs from this source file."""
    source = read(file)
    for level in (0, 1, 2):
        cached = importlib.util.cache_from_source(str(file), optimization=level or "")
        bytecode = read(Path(cached))
        if not is_accepted(bytecode, file, source):
            continue
        try:
            fresh = compile(source, file, "exec", dont_inherit=True, optimize=level)
            if marshal.loads(bytecode[16:]) == fresh:
                continue
        except (SyntaxError, ValueError, EOFError, TypeError):
            pass
        return Problem("stale_bytecode", cached, f"would run in place of {file}", "Delete it.")
    return None


def is_accepted(bytecode: bytes, file: Path, source: bytes) -> bool:
    """Return whether Python would use this bytecode for the file, judging by its header."""
    if bytecode[:4] != importlib.util.MAGIC_NUMBER:
        return False
    flags = int.from_bytes(bytecode[4:8], "little")
    stamp = bytecode[8:16]
    if flags == BY_TIMESTAMP:
        mtime = int(file.stat().st_mtime)
        return stamp == struct.pack("<II", mtime % 2**32, len(source) % 2**32)
    if flags == BY_HASH:
        return stamp == importlib.util.source_hash(source)
    return flags == UNCHECKED


def describe(problems: list[Problem]) -> str:
    """Return a line for each problem. Consecutive problems with the same hint show it once."""
    lines = []
    for hint, group in groupby(problems[:PROBLEMS_SHOWN], key=attrgetter("hint")):
        lines += [f"{problem.where}: {problem.what}" for problem in group]
        lines.append(f"  {hint}")
    if len(problems) > PROBLEMS_SHOWN:
        lines.append(f"and {len(problems) - PROBLEMS_SHOWN:,} more")
    return "\n".join(lines)


def print_ascii(text: str) -> None:
    """Print text with everything but printable ASCII escaped, so that any terminal can show it."""
    print(re.sub(r"[^\n -~]", lambda match: ascii(match[0])[1:-1], text))


def one_per_project(
    results: dict[ExpectedInstall, list[Problem]],
) -> dict[ExpectedInstall, list[Problem]]:
    """Return the result of one wheel for each project: the installed wheel, if there is one.

    A folder can hold the same fix for several platforms, and only one of them can be installed.
    """

    def is_installed(wheel: ExpectedInstall) -> bool:
        return all(problem.kind != "other_version" for problem in results[wheel])

    # Installed wheels sort last, so they replace the others of their project.
    chosen = {wheel.name: wheel for wheel in sorted(results, key=is_installed)}
    return {wheel: results[wheel] for wheel in chosen.values()}


def print_json(results: dict[ExpectedInstall, list[Problem]]) -> None:
    """Print the results as JSON, on a line of their own."""
    by_path = {}
    for wheel, problems in results.items():
        by_path[str(wheel.path)] = [problem._asdict() for problem in problems]
    print_ascii("\n" + json.dumps({"python": sys.executable, "problems": by_path}))


def print_text(results: dict[ExpectedInstall, list[Problem]]) -> None:
    """Print the results for people to read."""
    for wheel, problems in results.items():
        if problems:
            verdict = f"is NOT what {sys.executable} would import:\n{describe(problems)}"
        else:
            verdict = f"verified: {sys.executable} would import it"
        print_ascii(f"{wheel.name} {wheel.version} {verdict}")


def main() -> int:
    """Verify the wheels that the command line names, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", nargs="*", type=Path, help="default: those beside this script")
    parser.add_argument("--json", action="store_true", help="print the result as one line of JSON")
    arguments = parser.parse_args()
    here = Path(__file__).parent
    wheels = []
    for path in arguments.wheel or sorted(here.glob("*.whl")):
        try:
            wheels.append(ExpectedInstall(path))
        except (OSError, ValueError, KeyError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
            parser.error(f"{path} cannot be read as a wheel ({error}): build or copy it again")
    if not arguments.wheel:
        wheels = [wheel for wheel in wheels if wheel.record]
    if not wheels:
        parser.error(f"{here} holds no wheel that wheelmend built: name one")

    warnings.simplefilter("ignore")  # Compiling vendor code gives many.
    if sys.path and os.path.realpath(sys.path[0]) == str(Path(__file__).resolve().parent):
        sys.path[0] = ""  # As under `python -m` and `python -c`.
    results = {wheel: list(problems_of(wheel)) for wheel in wheels}
    if not arguments.wheel:
        results = one_per_project(results)

    if arguments.json:
        print_json(results)
    else:
        print_text(results)
    return 1 if any(results.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
