"""Checks that this Python would import the files of a wheel that wheelmend built.

Run it with the Python, the variables and the working directory of the service. It needs only the
standard library of Python 3.8 or later, and imports nothing from the wheel. Only --install, --seal
and --keep-constraints change anything.
Exit status: 0 verified, 1 not verified, 2 a wheel cannot be read.
"""

from __future__ import annotations

import argparse
import ast
import base64
import csv
import hashlib
import importlib.util
import io
import json
import marshal
import math
import os
import pwd
import re
import shlex
import shutil
import site
import struct
import subprocess
import sys
import sysconfig
import warnings
import zipfile
import zlib
from functools import partial
from importlib.machinery import ModuleSpec, all_suffixes
from itertools import groupby
from operator import attrgetter
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any, Callable, Iterator, NamedTuple

# --- What a wheel holds ---

# Installers put these outside the site folder, or write them anew.
OUTSIDE = re.compile(r"[^/]+\.data/(?:scripts|headers|data)/(.+)")
REWRITTEN = re.compile(r"(^|/)__pycache__/|^[^/]+\.dist-info/(RECORD[^/]*|INSTALLER|REQUESTED)$")
LIBRARY_PREFIX = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
METADATA = re.compile(r"[^/]+\.dist-info/METADATA")
NOT_A_MODULE = re.compile(r"[^/]+\.(dist-info|data)/")
UV_WITHOUT_CACHE = ("--no-cache", "--link-mode=copy")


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


class BaseRelease(NamedTuple):
    """The release behind a wheel or an install. If wheelmend did not build that, it is itself.

    Attributes:
        version: The release's version.
        originals: The SHA-256 that each changed file had in it, or None if it lacked the file.
        results: The SHA-256 that each of those files has once mended, or None if it is deleted.
        patches: The record's entry for each patch, by its id.
    """

    version: str
    originals: dict[str, str | None]
    results: dict[str, str | None]
    patches: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, version: str, record: bytes | None) -> BaseRelease:
        """Return the upstream of what has this version and this record.json."""
        if not record:
            return cls(version, {}, {}, {})
        document = json.loads(record)
        originals, results = {}, {}
        for change in document["files"]:
            name, before, after = name_on_disk(change["path"]), change["before"], change["after"]
            originals[name] = before["sha256"] if before else None
            results[name] = after["sha256"] if after else None
        patches = {patch["id"]: patch for patch in document["patches"]}
        return cls(document["upstream"]["version"], originals, results, patches)


class ExpectedInstall:
    """The files that a wheel should have installed.

    Paths are relative to the site folder, unless they match OUTSIDE.

    Attributes:
        hashes: The SHA-256 of each file, in hex.
        record: The contents of wheelmend's record.json, or None if the wheel has none.
        fixes: The state of each file that a patch changed, or None if the patch deleted it.
        upstream: The release that was mended.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.archive = zipfile.ZipFile(path)
        names = [name for name in self.archive.namelist() if not name.endswith("/")]
        (metadata,) = (name for name in names if METADATA.fullmatch(name))
        self.dist_info = dist_info = metadata.partition("/")[0]
        self.name, self.version = name_and_version(self.archive.read(metadata))
        self.hashes = self._read_hashes(names, dist_info)

        record_path = f"{dist_info}/wheelmend/record.json"
        self.record = self.archive.read(record_path) if record_path in names else None
        self.upstream = BaseRelease.of(self.version, self.record)
        self.fixes: dict[str, dict[str, Any] | None] = {}
        changes = json.loads(self.record)["files"] if self.record else []
        for change in changes:
            if change["reason"] == "patch":
                name = name_on_disk(change["path"])
                self.fixes[name] = change["after"]
                if change["after"]:
                    self.hashes[name] = change["after"]["sha256"]

    def _read_hashes(self, names: list[str], dist_info: str) -> dict[str, str]:
        """Return the SHA-256 of each file. A file is hashed only if RECORD has none for it."""
        recorded = hashes_in_record(self.archive.read(f"{dist_info}/RECORD"))
        hashes = {}
        for member in names:
            if REWRITTEN.search(member):
                continue
            name = name_on_disk(member)
            digest = recorded.get(name)
            hashes[name] = digest or hashlib.sha256(self.archive.read(member)).hexdigest()
        return hashes

    def problem(self, kind: str, where: object, what: str) -> Problem:
        """Return a problem whose hint is the command that installs the wheel again."""
        install = ["pip", "install", "--force-reinstall", "--no-deps", str(self.path)]
        if self.path.suffix == OUTLINE:
            return Problem(kind, str(where), what, "Build the image again, without the later step.")
        if importlib.util.find_spec("pip"):
            command = [sys.executable, "-m", *install]
        else:
            # uv links installed files to its cache, so an edit in place has changed the cache too.
            command = ["uv", *install, "--python", sys.executable, *UV_WITHOUT_CACHE]
        return Problem(kind, str(where), what, f"Run: {shlex.join(command)}")


def name_on_disk(member: str) -> str:
    """Return a member's path in the site folder. Names on disk are UTF-8, whatever the locale."""
    return os.fsdecode(LIBRARY_PREFIX.sub("", member).encode(errors="surrogateescape"))


def hashes_in_record(record: bytes) -> dict[str, str]:
    """Return the SHA-256 of each file in a RECORD, in hex, or "" where it gives none."""
    hashes = {}
    for row in csv.reader(io.StringIO(record.decode(errors="surrogateescape"), newline="")):
        if row:
            digest = re.fullmatch(r"sha256=([\w-]{43})=*", "".join(row[1:2]), re.ASCII)
            raw = base64.urlsafe_b64decode(f"{digest[1]}=") if digest else b""
            hashes[name_on_disk(row[0])] = raw.hex()
    return hashes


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


def sha256_of(path: Path) -> str:
    """Return the SHA-256 of a file, in hex."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()


# --- What this Python finds ---


def search_path() -> list[Path]:
    """Return each entry of sys.path once, with links resolved."""
    return list(dict.fromkeys(Path(os.path.realpath(entry)) for entry in sys.path))


def installed_copies(name: str, folders: list[Path]) -> Iterator[tuple[Path, str]]:
    """Yield the path and version of each copy of a project's metadata in these folders."""
    for folder in folders:
        candidates = [folder] if folder.suffix == ".egg" else sorted(folder.glob("*-info"))
        for info in candidates:
            if not normalised(info.name).startswith(f"{name}-"):
                continue
            files = (info / "METADATA", info / "PKG-INFO", info / "EGG-INFO/PKG-INFO", info)
            found_name, version = name_and_version(b"".join(read(file, 4096) for file in files))
            if found_name == name:
                yield info, version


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
            for line in os.fsdecode(read(pth)).splitlines():
                yield pth, line.strip()


# --- What an import would load ---

# The flags in a `.pyc` file that say how Python checks it against its source (PEP 552).
BY_TIMESTAMP, UNCHECKED, BY_HASH = 0, 1, 3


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


# --- After the install ---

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
    yield from broken_requirements(wheel, [wheel.upstream.version])
    folders = [info.parent for info in copies]
    for info, version in copies.items():
        if info != dist_info and folders.index(info.parent) <= folders.index(site):
            what = f"the metadata of {wheel.name} {version} can be found before the wheel's"
            yield Problem("shadowed", str(info), what, how_to_unshadow(info, site))


def broken_requirements(wheel: ExpectedInstall, replaced: list[str]) -> Iterator[Problem]:
    """Yield a problem for each package that requires exactly a build that the wheel replaces.

    A mended version differs only in its local part, which no other specifier looks at.
    """
    for folder in search_path():
        for info in sorted(folder.glob("*-info")):
            for name, operator, pinned in exact_requirements(info):
                if normalised(name) != wheel.name or accepts(operator, pinned, wheel.version):
                    continue
                is_own = normalised(info.name.partition("-")[0]) == wheel.name
                if not is_own and any(accepts(operator, pinned, old) for old in replaced):
                    what = f"requires {name}{operator}{pinned}, which rejects {wheel.version}"
                    hint = "Build with `--keep-version`, or set `keep_version = true`."
                    yield Problem("broken_requirement", str(info), what, hint)


def exact_requirements(info: Path) -> Iterator[tuple[str, str, str]]:
    """Yield the name, operator and version of a project's `==` and `===`, but for its extras'."""
    headers = read(info / "METADATA").decode(errors="replace").partition("\n\n")[0]
    lines = re.findall(r"(?im)^Requires-Dist:(.*)", headers)
    lines += read(info / "requires.txt").decode(errors="replace").partition("\n[")[0].splitlines()
    for line in lines:
        requirement, _, marker = line.partition(";")
        match = REQUIREMENT.match(requirement)
        if match and not re.search(r"\bextra\b", marker):
            for operator, version in re.findall(r"(===?)\s*([^\s,)]+)", match[2]):
                yield match[1], operator, version


def accepts(operator: str, pinned: str, version: str) -> bool:
    """Return whether a pin accepts this build. `==1.0` names none, and so takes any."""
    if operator == "===":
        return pinned.lower() == version.lower()
    return "+" not in pinned or parse_version(pinned) == parse_version(version)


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


# --- Versions, as PEP 440 orders them. An image may not have `packaging` ---

VERSION = re.compile(
    r"""v?(?:(?P<epoch>\d+)!)?(?P<release>\d+(?:\.\d+)*)
    (?:[-_.]?(?P<phase>alpha|a|beta|b|preview|pre|rc|c)[-_.]?(?P<pre>\d*))?
    (?:(?:-(?=\d)|[-_.]?(?:post|rev|r)[-_.]?)(?P<post>\d*))?
    (?:[-_.]?dev[-_.]?(?P<dev>\d*))?
    (?:\+(?P<local>[a-z0-9._-]+))?""",
    re.VERBOSE | re.ASCII,
)
DEVELOPMENT, ALPHA, BETA, CANDIDATE, FINAL = range(5)


class ParsedVersion(NamedTuple):
    """A version.

    Attributes:
        order: A key that sorts versions, without their local parts.
        local: What follows the `+`, which names a build. It is "" if there is none.
    """

    order: tuple[int, list[int], int, int, int, float]
    local: str


def parse_version(text: str) -> ParsedVersion | None:
    """Return the version, or None if the text is not one."""
    match = VERSION.fullmatch(text.lower())
    if not match:
        return None
    release = [int(number) for number in match["release"].split(".")]
    while release and release[-1] == 0:
        release.pop()
    post = -1 if match["post"] is None else int(match["post"] or 0)
    dev = math.inf if match["dev"] is None else int(match["dev"] or 0)
    if match["phase"]:
        phase = {"a": ALPHA, "b": BETA}.get(match["phase"][0], CANDIDATE)
    elif match["dev"] is not None and match["post"] is None:
        phase = DEVELOPMENT
    else:
        phase = FINAL
    order = (int(match["epoch"] or 0), release, phase, int(match["pre"] or 0), post, dev)
    return ParsedVersion(order, local=re.sub(r"[-_]", ".", match["local"] or ""))


# --- What is installed now ---

COMPILED = re.compile(r"\.(so(\.\d+)*|pyd|dylib|dll|a|cubin|hsaco)$")
EDITABLE = re.compile(rb'"editable"\s*:\s*true')


class CurrentInstall:
    """An installed project, with the files that installing the wheel would replace or remove.

    Attributes:
        info: The path of its metadata.
        version: Its version.
        upstream: The release that it is, or that it was mended from.
        recorded: The SHA-256 in its RECORD of each file, or "" if the row has none.
            It is empty for an egg or an editable install, whose sources nothing lists.
        files: Where each file of its packages is, by the name that a wheel would give it.
    """

    def __init__(self, info: Path, version: str, wheel: ExpectedInstall) -> None:
        self.info = info
        self.version = version
        try:
            self.upstream = BaseRelease.of(version, read(info / "wheelmend/record.json"))
        except (ValueError, LookupError, TypeError):  # A damaged record vouches for nothing.
            self.upstream = BaseRelease.of(version, None)
        is_editable = EDITABLE.search(read(info / "direct_url.json"))
        self.recorded = {} if is_editable else hashes_in_record(read(info / "RECORD"))

        shipped = [name for name in [*wheel.hashes, *wheel.fixes] if is_in_a_package(name)]
        if self.recorded:
            names = [*filter(is_in_a_package, self.recorded), *shipped]
            self.files = {name: info.parent / name for name in names}
        else:
            self.files = self._find_files(shipped)

    def _find_files(self, shipped: list[str]) -> dict[str, Path]:
        """Return the files that imports lead to. Of those the wheel lacks, only code counts."""
        declared = read(self.info / "top_level.txt") or read(self.info / "EGG-INFO/top_level.txt")
        modules = {re.split(r"[/.]", name)[0] for name in shipped}
        found: dict[str, Path] = {}
        for module in sorted(modules.union(os.fsdecode(declared).split())):
            found.update(files_of_module(module))
        files = {name: found.get(name, self.info.parent / name) for name in shipped}
        for name, path in found.items():
            if name.endswith(".py") or COMPILED.search(name):
                files[name] = path
        return files


def is_in_a_package(name: str) -> bool:
    """Return whether a file is in the site folder, and is neither metadata nor cached bytecode."""
    is_outside = name.startswith(("../", "/"))
    return not (is_outside or NOT_A_MODULE.match(name) or REWRITTEN.search(name))


def files_of_module(module: str) -> dict[str, Path]:
    """Return each file of the top-level module or package that an import would load."""
    spec, _ = find_module(module)
    if spec is None:
        return {}
    if spec.submodule_search_locations is None:
        return {Path(spec.origin).name: Path(spec.origin)} if spec.origin else {}
    files = {}
    for folder in spec.submodule_search_locations:
        for path in Path(folder).rglob("*"):
            files[f"{module}/{path.relative_to(folder)}"] = path
    return files


def hash_if_present(path: Path) -> str | None:
    """Return a file's SHA-256, None if there is no such file, and "" if it cannot be read."""
    try:
        return sha256_of(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        return ""


# --- Before the install (--before) ---

MEND_THIS_BUILD = (
    "Mend what this image has: build with `--from image:NAME` or `--from env:PYTHON`, "
    "or give the Dockerfile `--build-arg VENDOR=...`."
)
KEEP_THE_FIX = (
    "Add that patch to your specs, or build on top of it with `--from image:NAME --earlier keep`."
)
KEEP_THE_EDITS = (
    "Make patches of the edits with `wheelmend capture VENDOR ID --drift --from image:NAME`, "
    "or keep them as they are by building with `--from image:NAME`."
)


def problems_before(wheel: ExpectedInstall) -> Iterator[Problem]:
    """Yield what installing the wheel would break."""
    copies = list(installed_copies(wheel.name, search_path()))
    if not copies:
        hint = "The wheel brings no dependencies: install the release first, for this Python."
        yield Problem("absent", sys.executable, f"{wheel.name} is not installed", hint)
    yield from broken_requirements(wheel, [version for _, version in copies[:1]])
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
    yield from lost_fixes(wheel, current)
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
        # A hotfix updates RECORD, but not the record of a mended wheel below it.
        recorded = current.upstream.results.get(name, current.recorded.get(name))
        edit = edit_problem(path, actual, recorded) if current.recorded else None
        if edit:
            yield edit
        elif not other_release and current.upstream.originals.get(name, actual) != in_upstream:
            of_another_build.append(path)
    yield from edits_outside_packages(wheel, current)
    for path in of_another_build:
        what = f"is not as in the build of {wheel.upstream.version} that was mended"
        yield Problem("other_build", str(path), what, MEND_THIS_BUILD)


def version_problem(wheel: ExpectedInstall, current: CurrentInstall) -> Problem | None:
    """Return a problem, unless the installed release is the one that was mended."""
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
    hint = "The wheel brings no dependencies. Upgrade to that release first, or mend this one."
    return Problem("older", where, facts, hint)


def lost_fixes(wheel: ExpectedInstall, current: CurrentInstall) -> Iterator[Problem]:
    """Yield a problem for each installed fix of wheelmend's that the wheel does not account for."""
    for old in current.upstream.patches.values():
        if old["outcome"] != "applied" or is_carried_on(old, wheel.upstream.patches.get(old["id"])):
            continue
        names = [name_on_disk(path) for path in old["paths"]]
        if not names or any(wheel.hashes.get(n) != current.upstream.results.get(n) for n in names):
            what = f"has the fix {old['id']}, and the install would remove it"
            yield Problem("lost_fix", str(current.info), what, KEEP_THE_FIX)


def is_carried_on(old: dict[str, Any], new: dict[str, Any] | None) -> bool:
    """Return whether a patch of the same id is this patch, and is in force or ended on purpose."""
    if new is None or (new["outcome"] == "out_of_range" and not new.get("reason")):
        return False
    # Two teams may each have a `fix_import`.
    return new["summary"] == old["summary"] or not set(new["paths"]).isdisjoint(old["paths"])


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


# --- The image's own constraints (--keep-constraints) ---

# pip reads `constraint` from its configuration files only while PIP_CONSTRAINT is unset. An image
# that sets the variable for the fixed wheels must therefore carry those constraints over.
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


# --- The install (--install) ---

# The image's settings for these would reject the wheel, or send it to one user's home.
IGNORED_VARIABLES = (
    *("PIP_CONSTRAINT", "PIP_REQUIREMENT", "PIP_REQUIRE_HASHES", "PIP_USER"),
    *("UV_CONFIG_FILE", "UV_CONSTRAINT", "UV_OVERRIDE", "UV_REQUIRE_HASHES"),
)


def install(wheel: ExpectedInstall, spare_pip: str | None, *, dry_run: bool) -> Iterator[Problem]:
    """Install the wheel in place of the current copy, and yield a problem if that fails."""
    folders = {info.parent for info, _ in installed_copies(wheel.name, search_path())}
    own_site = Path(site.getusersitepackages()).resolve()
    # A package that only this user has is replaced where it is. Nobody else can import it.
    is_personal = folders == {own_site}
    for folder in sorted(folders if is_personal else site_folders()):
        if not may_write(folder):
            yield needs_root(folder)
            return

    command = install_command(spare_pip, is_personal=is_personal)
    if command is None:
        hint = "Add one of them to the image first."
        yield Problem("no_installer", sys.executable, "there is neither pip nor uv", hint)
    if command is None or dry_run:
        return
    variables = {name: value for name, value in os.environ.items() if name not in IGNORED_VARIABLES}
    variables.update(PIP_CONFIG_FILE=os.devnull, PIP_BREAK_SYSTEM_PACKAGES="1", PYTHONUTF8="1")
    if subprocess.run([*command, str(wheel.path.absolute())], env=variables).returncode:
        hint = "See its message. If the wheel is for another platform, leave it out."
        yield Problem("install_failed", str(wheel.path), "the installer failed", hint)
        return

    for info, version in installed_copies(wheel.name, user_sites()):
        if not (is_personal and info.parent.resolve() == own_site):
            what = f"one user has {wheel.name} {version} here, and would import that"
            yield Problem("shadowed", str(info), what, "Uninstall it as that user first.")


def may_write(folder: Path) -> bool:
    """Return whether this user may write into a folder, which may not exist yet."""
    nearest = next(path for path in [folder, *folder.parents] if path.exists())
    return os.access(nearest, os.W_OK)


def needs_root(path: Path) -> Problem:
    """Return the problem that this user may not write to a path."""
    try:
        user = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        user = f"{os.getuid()}:{os.getgid()}"
    hint = f"Install as root. The Dockerfile does with `--build-arg BASE_USER={user}`."
    return Problem("not_writable", str(path), f"the user {user} may not write here", hint)


def install_command(spare_pip: str | None, *, is_personal: bool) -> list[str] | None:
    """Return a command that installs the wheel that follows it, or None if there is no installer.

    It forces the install, because a `--keep-version` wheel has the version that is installed.
    """
    common = ["install", "--no-deps", "--no-index", "--force-reinstall"]
    for_pip = [*common, "--no-cache-dir", "--user" if is_personal else "--no-user"]
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", *for_pip]
    if shutil.which("uv") and not is_personal:
        for_uv = [*common, *UV_WITHOUT_CACHE, "--no-config", "--break-system-packages"]
        return ["uv", "pip", *for_uv, "--python", sys.executable]
    # The pip that Python keeps for new environments runs from its wheel, and installs no pip.
    bundled = sorted(Path(sysconfig.get_path("stdlib")).glob("ensurepip/_bundled/pip-*.whl"))
    bundled += Path(sysconfig.get_config_var("WHEEL_PKG_DIR") or os.devnull).glob("pip-*.whl")
    if bundled:
        return [sys.executable, str(bundled[-1] / "pip"), *for_pip]
    return [sys.executable, spare_pip, *for_pip] if spare_pip else None


def user_sites() -> list[Path]:
    """Return the personal site folders that this user may read. A virtual environment has none."""
    if not site.ENABLE_USER_SITE:
        return []
    homes = sorted({user.pw_dir for user in pwd.getpwall()})
    folders = []
    for home in homes:
        folder = sysconfig.get_path("purelib", "posix_user", vars={"userbase": f"{home}/.local"})
        if os.access(folder, os.R_OK):
            folders.append(Path(folder))
    return folders


# --- Sealing an image (--seal) ---

# An outline is a wheel without its contents. It is named so that no installer takes it.
OUTLINE = ".outline"
# uv's project commands ignore constraints, and a constraint breaks `-r pylock.toml`.
# But uv cannot install a package for which it may neither take a wheel nor build one.
UV_BANS = ("no-binary-package", "no-build-package")


def seal(wheels: list[ExpectedInstall], folder: Path) -> None:
    """Add to `folder` what verifies the wheels, and bar uv from their packages."""
    folder.mkdir(parents=True, exist_ok=True)
    names = {wheel.name for wheel in wheels}
    for earlier in wheels_in(folder):
        if normalised(earlier.name.partition("-")[0]) in names:
            earlier.unlink()
    for wheel in wheels:
        write_outline(wheel, folder / f"{wheel.path.name}{OUTLINE}")
    for name in (Path(__file__).name, CONSTRAINTS):
        shutil.copy(Path(__file__).with_name(name), folder)
    bar_uv_from(names)


def wheels_in(folder: Path) -> list[Path]:
    """Return the wheels and the outlines in a folder."""
    return sorted([*folder.glob("*.whl"), *folder.glob(f"*.whl{OUTLINE}")])


def write_outline(wheel: ExpectedInstall, path: Path) -> None:
    """Write the wheel's names, with only the contents that `ExpectedInstall` reads."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as outline:
        for member in wheel.archive.namelist():
            name = name_on_disk(member)
            is_read = member.endswith(("/METADATA", "/RECORD", "/wheelmend/record.json"))
            is_read = is_read or (name in wheel.fixes and OUTSIDE.fullmatch(name) is not None)
            outline.writestr(member, wheel.archive.read(member) if is_read else b"")
    path.chmod(0o644)


def bar_uv_from(names: set[str]) -> None:
    """Add the packages to the bans in the settings file that uv reads in every folder."""
    if os.environ.get("UV_CONFIG_FILE"):
        path = Path(os.environ["UV_CONFIG_FILE"])
    else:
        for variable in ("UV_NO_CONFIG", "UV_NO_SYSTEM_CONFIG"):
            if os.environ.get(variable, "").lower() in ("1", "true", "yes", "on", "y", "t"):
                raise OSError(f"under {variable}, uv could undo the fix: set it to 0 in the base")
        folders = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
        paths = [Path(folder, "uv/uv.toml") for folder in folders]
        path = next(filter(Path.is_file, paths), Path("/etc/uv/uv.toml"))
    text = read(path).decode("utf-8-sig")
    listed = "".join(f'"{name}", ' for name in sorted(names))
    for key in UV_BANS:
        text, found = re.subn(rf"(?m)^(\s*{key}\s*=\s*\[)", rf"\g<1>{listed}", text, count=1)
        if not found:  # It must stand above the first table.
            text = f"{key} = [{listed}]  {OUR_MARK}\n{text}"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


# --- The command line ---

PROBLEMS_SHOWN = 20


def describe(problems: list[Problem]) -> str:
    """Return a line for each problem. Consecutive problems with the same hint show it once."""
    lines = []
    for hint, group in groupby(problems[:PROBLEMS_SHOWN], key=attrgetter("hint")):
        lines += [f"{problem.where}: {problem.what}" for problem in group]
        lines.append(f"  {hint}")
    if len(problems) > PROBLEMS_SHOWN:
        lines.append(f"and {len(problems) - PROBLEMS_SHOWN:,} more")
    return "\n".join(map(printable, lines))


def printable(line: str) -> str:
    """Return a line with everything but printable ASCII escaped, so that any terminal can show it.

    A leading `::` is escaped too, because it starts a command in GitHub's logs.
    """
    line = re.sub(r"[^ -~]", lambda match: ascii(match[0])[1:-1], line)
    return re.sub(r"^( *)::", r"\1\\::", line)


def say(line: str) -> None:
    print(printable(line), flush=True)


UNREADABLE_WHEEL = (OSError, ValueError, KeyError, csv.Error, zipfile.BadZipFile, zlib.error)


class Step(NamedTuple):
    """What to do with each wheel, and the words for its two outcomes."""

    run: Callable[[ExpectedInstall], Iterator[Problem]]
    success: str
    failure: str


BEFORE = Step(problems_before, "may replace what {} has", "must NOT replace what {} has")
AFTER = Step(problems_after, "verified: {} would import it", "is NOT what {} would import")


class Result(NamedTuple):
    """What a step found for one wheel."""

    wheel: ExpectedInstall
    problems: list[Problem]


def one_per_project(results: list[Result]) -> list[Result]:
    """Return the result of one wheel for each project: the one that fits what is installed.

    A folder can hold the same fix for several platforms, and only one of them can be installed.
    """

    def fits(result: Result) -> bool:
        return all(each.kind not in ("other_version", "other_build") for each in result.problems)

    # Wheels that fit sort last, so they replace the others of their project.
    chosen = {result.wheel.name: result for result in sorted(results, key=fits)}
    return list(chosen.values())


def print_json(results: list[Result]) -> None:
    """Print the results as JSON, on a line of their own."""
    problems = {str(wheel.path): [each._asdict() for each in found] for wheel, found in results}
    print("\n" + json.dumps({"python": sys.executable, "problems": problems}))


def print_text(results: list[Result], step: Step) -> None:
    """Print the results for people to read."""
    for wheel, problems in results:
        verdict = f"{step.failure}:" if problems else step.success
        say(f"{wheel.name} {wheel.version} {verdict.format(sys.executable)}")
        if problems:
            print(describe(problems), flush=True)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", nargs="*", type=Path, help="default: those beside this script")
    parser.add_argument("--json", action="store_true", help="print the result as one line of JSON")
    steps = parser.add_mutually_exclusive_group()
    steps.add_argument(
        "--before",
        action="store_true",
        help="before the install: check that the wheels may replace what is installed",
    )
    steps.add_argument(
        "--install", action="store_true", help="install the wheels for every user of an image"
    )
    steps.add_argument(
        "--keep-constraints",
        action="store_true",
        help=f"copy the constraints of this user's pip.conf into the {CONSTRAINTS} beside this "
        "script. --install does that too",
    )
    # What `wheelmend apply` adds to --install.
    parser.add_argument("--pip", help=argparse.SUPPRESS)  # the last resort for an installer
    parser.add_argument("--dry-run", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--leave-constraints", action="store_true", help=argparse.SUPPRESS)
    steps.add_argument(
        "--seal",
        type=Path,
        metavar="DIR",
        help="in an image: keep in DIR what verifies the install, and bar uv from undoing it",
    )
    return parser


def read_wheels(paths: list[Path], parser: argparse.ArgumentParser) -> list[ExpectedInstall]:
    """Return the named wheels, or else the mended ones beside this script. Exit on failure."""
    here = Path(__file__).parent
    wheels = []
    for path in paths or wheels_in(here):
        try:
            wheels.append(ExpectedInstall(path))
        except UNREADABLE_WHEEL as error:
            what = f"{path} cannot be read as a wheel ({error}): build or copy it again"
            parser.error(printable(what))
    if not paths:
        wheels = [wheel for wheel in wheels if wheel.record]
    if not wheels:
        parser.error(printable(f"{here} holds no wheel that wheelmend built: name one"))
    return wheels


def main() -> int:
    """Run the step that the command line names, and return the exit status."""
    parser = make_parser()
    arguments = parser.parse_args()
    wheels = read_wheels(arguments.wheel, parser)
    warnings.simplefilter("ignore")  # Compiling vendor code gives many.
    if sys.path and os.path.realpath(sys.path[0]) == str(Path(__file__).resolve().parent):
        sys.path[0] = ""  # As under `python -m` and `python -c`.

    minds_constraints = arguments.install and not arguments.leave_constraints
    if minds_constraints or arguments.keep_constraints:
        try:
            keep_constraints(wheels, Path(__file__).with_name(CONSTRAINTS))
        except (OSError, subprocess.CalledProcessError) as error:
            parser.error(printable(f"the image's own constraints cannot be kept: {error}"))
    if arguments.keep_constraints:
        return 0

    if arguments.seal:
        try:
            seal(wheels, arguments.seal)
        except PermissionError as error:
            parser.error(describe([needs_root(Path(error.filename))]))
        except (OSError, ValueError) as error:
            parser.error(printable(f"the image cannot be sealed: {error}"))
        return 0

    step = BEFORE if arguments.before else AFTER
    if arguments.install:
        if len({wheel.name for wheel in wheels}) < len(wheels):
            parser.error("there are several wheels of one project: keep the one for this image")
        run = partial(install, spare_pip=arguments.pip, dry_run=arguments.dry_run)
        step = Step(run, "is installed for {}", "is NOT in place for every user of {}")
    if minds_constraints:
        release_old_pins(wheels)
    results = [Result(wheel, list(step.run(wheel))) for wheel in wheels]
    if not arguments.wheel:
        results = one_per_project(results)

    if arguments.json:
        print_json(results)
    else:
        print_text(results, step)
    return 1 if any(result.problems for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
