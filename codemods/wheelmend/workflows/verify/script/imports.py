"""Checks that an import would load the wheel's files, and no stale bytecode."""

from __future__ import annotations

import importlib.util
import marshal
import os
import re
import struct
from importlib.machinery import all_suffixes
from pathlib import Path, PurePosixPath

from wheelmend.workflows.verify.script.expected import NOT_A_MODULE, ExpectedInstall, Problem, read
from wheelmend.workflows.verify.script.lookup import find_module, how_to_unshadow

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
