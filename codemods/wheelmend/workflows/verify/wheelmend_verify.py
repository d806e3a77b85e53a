"""Proves that this Python would import the files of a wheel that wheelmend built.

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
import sys
import warnings
import zipfile
import zlib
from importlib.machinery import ModuleSpec, all_suffixes
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any, Iterator, NamedTuple

# Installers put these outside the site folder, or write them anew.
OUTSIDE = re.compile(r"[^/]+\.data/(?:scripts|headers|data)/(.+)")
REWRITTEN = re.compile(r"(^|/)__pycache__/|^[^/]+\.dist-info/(RECORD[^/]*|INSTALLER|REQUESTED)$")
LIBRARY_PREFIX = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
PROBLEMS_SHOWN = 20


class Problem(NamedTuple):
    kind: str
    where: str
    what: str
    hint: str


class Wheel:
    """What a wheel promises. Paths are relative to the site folder, unless they are OUTSIDE."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.archive = archive = zipfile.ZipFile(path)
        names = [name for name in archive.namelist() if not name.endswith("/")]
        (metadata,) = (name for name in names if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
        dist_info = metadata.partition("/")[0]
        self.name, self.version = identity(archive.read(metadata))
        rows = csv.reader(io.StringIO(archive.read(f"{dist_info}/RECORD").decode()))
        hashes = {row[0]: row[1][7:] for row in rows if row[1:] and row[1].startswith("sha256=")}
        self.hashes = {
            LIBRARY_PREFIX.sub("", name): base64.urlsafe_b64decode(hashes[name] + "==").hex()
            if name in hashes
            else hashlib.sha256(archive.read(name)).hexdigest()
            for name in names
            if not REWRITTEN.search(name)
        }
        record = f"{dist_info}/wheelmend/record.json"
        self.record = archive.read(record) if record in names else None
        self.fixes: dict[str, dict[str, Any] | None] = {
            LIBRARY_PREFIX.sub("", change["path"]): change["after"]
            for change in (json.loads(self.record)["files"] if self.record else ())
            if change["reason"] == "patch"
        }
        self.hashes.update({name: state["sha256"] for name, state in self.fixes.items() if state})

    def problem(self, kind: str, where: object, what: str) -> Problem:
        """A problem that installing the wheel mends."""
        install = ["pip", "install", "--force-reinstall", "--no-deps", str(self.path)]
        if importlib.util.find_spec("pip"):
            command = [sys.executable, "-m", *install]
        else:
            command = ["uv", *install, "--python", sys.executable]
        return Problem(kind, str(where), what, f"Run: {shlex.join(command)}")


def identity(metadata: bytes) -> tuple[str, str]:
    """The normalised name and the version in a METADATA or PKG-INFO file."""
    text = metadata.decode(errors="replace")
    name, version = (re.search(rf"(?im)^{key}:[ \t]*(\S+)", text) for key in ("Name", "Version"))
    return normalised(name[1]) if name else "", version[1] if version else ""


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def read(path: Path, size: int = -1) -> bytes:
    """A file's contents, or nothing if it cannot be read."""
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError:
        return b""


def search_path() -> list[Path]:
    return list(dict.fromkeys(Path(os.path.realpath(entry)) for entry in sys.path))


def installed_copies(name: str) -> Iterator[tuple[Path, str]]:
    """The place and the version of each copy of a project's metadata, in the order of sys.path."""
    for folder in search_path():
        for info in [folder] if folder.suffix == ".egg" else sorted(folder.glob("*-info")):
            if normalised(info.name).startswith(f"{name}-"):
                files = (info / "METADATA", info / "PKG-INFO", info / "EGG-INFO/PKG-INFO", info)
                found, version = identity(b"".join(read(file, 4096) for file in files))
                if found == name:
                    yield info, version


def problems_of(wheel: Wheel) -> Iterator[Problem]:
    copies = dict(installed_copies(wheel.name))
    same_version = [info for info, version in copies.items() if version == wheel.version]
    ours = [i for i in same_version if read(i / "wheelmend/record.json") == (wheel.record or b"")]
    if not copies:
        yield wheel.problem("not_installed", sys.executable, f"{wheel.name} is not installed")
    elif not ours:
        info, version = next(iter(copies.items()))
        other = "another build of " if version == wheel.version else ""
        yield wheel.problem("other_version", info, f"{other}{version} is installed, not this wheel")
    else:
        home = ours[0]
        yield from file_problems(wheel, home)
        yield from import_problems(wheel, home.parent)
        folders = [info.parent for info in copies]
        for info, version in copies.items():
            if info != home and folders.index(info.parent) <= folders.index(home.parent):
                what = f"the metadata of {wheel.name} {version} can be found before the wheel's"
                yield Problem("shadowed", str(info), what, how_to_unshadow(info, home.parent))


def file_problems(wheel: Wheel, home: Path) -> Iterator[Problem]:
    for name, expected in wheel.hashes.items():
        outside, fix = OUTSIDE.fullmatch(name), wheel.fixes.get(name)
        if outside and not fix:
            continue
        file = placed_outside(outside[1], home) if outside else home.parent / name
        try:
            intact = sha256_of(file) == expected or bool(
                outside and is_installed_script(file, wheel.archive.read(name))
            )
        except OSError as error:
            yield wheel.problem("missing", file, f"cannot be read: {error.strerror}")
            continue
        if not intact:
            lost = ", so the fix may be gone" if fix else ""
            yield wheel.problem("overwritten", file, f"was changed after the install{lost}")
        elif fix and fix["executable"] and not os.access(file, os.X_OK):
            yield wheel.problem("overwritten", file, "has lost its execute bit")
    for name, fix in wheel.fixes.items():
        file = home.parent / name
        if fix is None and file.is_file():
            yield Problem("not_deleted", str(file), "the fix deletes this file", "Delete it.")


def placed_outside(name: str, home: Path) -> Path:
    """Where the installer put a script, a header or a data file. With --target, RECORD is wrong."""
    rows = csv.reader(io.StringIO(read(home / "RECORD").decode(errors="replace")))
    paths = [row[0] for row in rows if row and f"/{row[0]}".endswith(f"/{name}")]
    paths.sort(key=lambda path: (not path.startswith(("../", "/")), len(path)))
    files = [home.parent / path for path in [*paths, *(path.lstrip("./") for path in paths), name]]
    return next((file for file in files if file.is_file()), files[0])


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()


def is_installed_script(file: Path, shipped: bytes) -> bool:
    """Installers replace `#!python` with one line, or with three that go through /bin/sh."""
    header = rb"#!/bin/sh\n'''exec'.*\n' '''\n|#!.*\n"
    body = re.compile(rb"\A(%b)" % header).sub(b"", file.read_bytes())
    return shipped.startswith(b"#!python") and body == shipped.partition(b"\n")[2]


def import_problems(wheel: Wheel, site: Path) -> Iterator[Problem]:
    """Follow the imports that lead to the fixed files, or to all files if no fix is among them."""
    own = {os.path.realpath(site / name) for name in wheel.hashes}
    fixed = [name for name in wheel.fixes if not re.match(r"[^/]+\.(dist-info|data)/", name)]
    verdicts: dict[str, Problem | None] = {}
    for name in fixed or wheel.hashes:
        packages = [f"{folder}/__init__.py" for folder in reversed(PurePosixPath(name).parents)]
        for path in [*(package for package in packages if package in wheel.hashes), name]:
            if path not in verdicts:
                verdicts[path] = import_problem(wheel, site, path, own)
            if verdicts[path]:
                break
    return filter(None, verdicts.values())


def import_problem(wheel: Wheel, site: Path, path: str, own: set[str]) -> Problem | None:
    stem, dot, suffix = path.partition(".")
    module = re.sub(r"\.__init__$", "", stem.replace("/", "."))
    if dot + suffix not in all_suffixes():
        return None
    file = site / path
    spec, finder = find_module(module)
    origin = os.path.realpath(spec.origin) if spec and spec.origin and spec.has_location else None
    if origin == os.path.realpath(file):
        return bytecode_problem(file) if suffix == "py" else None
    if path not in wheel.hashes:  # The fix deletes it.
        if origin is None or origin in own:
            return None
    elif origin in own and path not in wheel.fixes:
        return None
    elif not file.is_file():
        return None  # Reported as missing.
    what = f"`import {module}` would load this, not {file}"
    if origin is None:
        hint = f"Remove what else provides `{module.partition('.')[0]}`."
        return Problem("shadowed", str(file), f"`import {module}` would not find this file", hint)
    if origin in own:
        hint = "It is in the wheel too: patch before the build, or add a `delete_file` edit for it."
        return Problem("shadowed", origin, what, hint)
    kind = "stale_bytecode" if origin.endswith(".pyc") else "shadowed"
    what = what if path in wheel.hashes else f"`import {module}` would load this, despite the fix"
    return Problem(kind, origin, what, how_to_unshadow(Path(origin), site, finder))


def find_module(name: str) -> tuple[ModuleSpec | None, object]:
    """What `import name` would load, and which finder says so. No package's code is run."""
    parent, locations = name.rpartition(".")[0], None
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
        if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, locations)):
            return spec, finder
    return None, None


def how_to_unshadow(copy: Path, site: Path, finder: object = None) -> str:
    pth_lines = [
        (pth, line.strip())
        for folder in search_path()
        for pth in sorted(folder.glob("*.pth"))
        for line in read(pth).decode(errors="replace").splitlines()
    ]
    hook = getattr(finder, "__module__", "_frozen")
    if not hook.startswith("_frozen"):
        starter = next((pth for pth, line in pth_lines if hook in line), "whatever starts it")
        return f"The import hook `{hook}` leads there: uninstall that copy, or remove {starter}."
    holders = [folder for folder in search_path() if folder == copy or folder in copy.parents]
    folder = max(holders, key=lambda each: len(each.parts), default=copy.parent)
    if folder == site:
        return "It is left from another install: delete it."
    variable = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    if str(folder) in map(os.path.realpath, variable):
        return f"Take {folder} out of PYTHONPATH, or remove that copy."
    if folder == Path(os.path.realpath("")):
        return "It is in the working directory: start the service in another, or remove that copy."
    for pth, line in pth_lines:
        if line and (os.path.realpath(pth.parent / line) == str(folder) or str(folder) in line):
            return f"{pth} puts {folder} on sys.path: remove that line, or uninstall that copy."
    return f"{folder} comes before {site} on sys.path: uninstall the copy that is there."


def bytecode_problem(file: Path) -> Problem | None:
    """Bytecode that Python would take for this source's, though it is that of another."""
    source, status = read(file), file.stat()
    stamp = b"".join((int(n) % 2**32).to_bytes(4, "little") for n in (status.st_mtime, len(source)))
    for level in (0, 1, 2):
        cached = importlib.util.cache_from_source(str(file), optimization=level or "")
        content = read(Path(cached))
        flags, key = int.from_bytes(content[4:8], "little"), content[8:16]
        keys_accepted = {0: stamp, 1: key, 3: importlib.util.source_hash(source)}  # PEP 552
        if content[:4] != importlib.util.MAGIC_NUMBER or keys_accepted.get(flags) != key:
            continue
        try:
            fresh = compile(source, file, "exec", dont_inherit=True, optimize=level)
            if marshal.loads(content[16:]) == fresh:
                continue
        except (SyntaxError, ValueError, EOFError, TypeError):
            pass
        return Problem("stale_bytecode", cached, f"would run in place of {file}", "Delete it.")
    return None


def describe(problems: list[Problem]) -> str:
    """A line for each problem. Neighbours with one remedy share it."""
    shown, lines = problems[:PROBLEMS_SHOWN], []
    for index, problem in enumerate(shown, 1):
        lines.append(f"{problem.where}: {problem.what}")
        if index == len(shown) or shown[index].hint != problem.hint:
            lines.append(f"  {problem.hint}")
    more = len(problems) - len(shown)
    return "\n".join(lines + [f"and {more:,} more"] * (more > 0))


def say(text: str) -> None:
    print(re.sub(r"[^\n -~]", lambda match: ascii(match[0])[1:-1], text))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", nargs="*", type=Path, help="default: those beside this script")
    parser.add_argument("--json", action="store_true", help="print the result as one line of JSON")
    arguments = parser.parse_args()
    here, wheels = Path(__file__).parent, []
    for path in arguments.wheel or sorted(here.glob("*.whl")):
        try:
            wheels.append(Wheel(path))
        except (OSError, ValueError, KeyError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
            parser.error(f"{path} cannot be read as a wheel ({error}): build or copy it again")
    wheels = [wheel for wheel in wheels if arguments.wheel or wheel.record]
    if not wheels:
        parser.error(f"{here} holds no wheel that wheelmend built: name one")

    warnings.simplefilter("ignore")  # Compiling vendor code gives many.
    if sys.path and os.path.realpath(sys.path[0]) == str(Path(__file__).resolve().parent):
        sys.path[0] = ""  # As under `python -m` and `python -c`.
    results = {wheel: list(problems_of(wheel)) for wheel in wheels}
    if not arguments.wheel:  # Of one fix for several platforms, only one can be installed.
        wheels.sort(key=lambda wheel: all(one.kind != "other_version" for one in results[wheel]))
        results = {wheel: results[wheel] for wheel in {w.name: w for w in wheels}.values()}

    if arguments.json:
        found = {str(w.path): [one._asdict() for one in results[w]] for w in results}
        say("\n" + json.dumps({"python": sys.executable, "problems": found}))
    else:
        for wheel, problems in results.items():
            verdict = f"is NOT what {sys.executable} would import:\n{describe(problems)}"
            verdict = verdict if problems else f"verified: {sys.executable} would import it"
            say(f"{wheel.name} {wheel.version} {verdict}")
    return 1 if any(results.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
