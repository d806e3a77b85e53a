"""Reads the copy of a project that is installed now, which the wheel would replace."""

from __future__ import annotations

import os
import re
from pathlib import Path

from wheelmend.workflows.verify.script.expected import (
    NOT_A_MODULE,
    REWRITTEN,
    BaseRelease,
    ExpectedInstall,
    hashes_in_record,
    read,
    sha256_of,
)
from wheelmend.workflows.verify.script.lookup import find_module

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
            self.upstream = BaseRelease(version, {})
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
