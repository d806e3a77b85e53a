"""Finds the copies of a project and of its modules, as this Python would."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Iterator

from wheelmend.workflows.verify.script.expected import name_and_version, normalised, read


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
