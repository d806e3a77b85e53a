"""Finds a package's files by import name, for installs that have no list of files."""

import posixpath
import re
from collections.abc import Iterable
from itertools import pairwise

from wheelmend.sources.installed.filesystem import File, FileSystem
from wheelmend.sources.installed.installation import prefixed, without_litter

EXTENSION = re.compile(r"(?P<stem>[^.]+)(\.[\w-]+)?\.(so|pyd)")
_PROJECT_FILES = ("pyproject.toml", "setup.py")


def module_files(fs: FileSystem, name: str, location: str) -> dict[str, File]:
    """Return the files of the package or module `name`, by their paths in the wheel.

    `location` is the package's folder, or the module's file with or without its suffix.
    """
    path = name.replace(".", "/")
    tree = without_litter(fs.tree(location))
    if tree:
        return prefixed(path, _without_build_output(tree))
    source = fs.file(location) or fs.file(f"{location}.py")
    files = [source] if source else _extension_modules(fs, location)
    return {path + _suffixes(file.location): file for file in files}


def _without_build_output(tree: dict[str, File]) -> dict[str, File]:
    """Return a package's files without `build/` and `dist/`, if its folder is a project's root."""
    if not any(name in tree for name in _PROJECT_FILES):
        return tree
    return {path: file for path, file in tree.items() if not path.startswith(("build/", "dist/"))}


def _extension_modules(fs: FileSystem, location: str) -> list[File]:
    """Return the compiled modules whose path without its suffixes is `location`."""
    folder, stem = posixpath.split(location)
    files = []
    for name in fs.names(folder):
        match = EXTENSION.fullmatch(name)
        if match and match["stem"] == stem:
            file = fs.file(f"{folder}/{name}")
            if file:
                files.append(file)
    return files


def modules_in(fs: FileSystem, folder: str, names: Iterable[str]) -> dict[str, File]:
    """Return the files that a folder has for these import names."""
    files: dict[str, File] = {}
    for name in names:
        files |= module_files(fs, name, f"{folder}/{name.replace('.', '/')}")
    return files


def declared_names(fs: FileSystem, metadata_folder: str) -> list[str]:
    """Return the top-level import names that setuptools recorded.

    A namespace package is shared with other projects, so this project's parts of it replace it.
    """
    names = set(fs.text(f"{metadata_folder}/top_level.txt").split())
    namespaces = fs.text(f"{metadata_folder}/namespace_packages.txt").split()
    if namespaces:
        for source in fs.text(f"{metadata_folder}/SOURCES.txt").splitlines():
            parts = source.removesuffix(".py").split("/")
            for parent, child in pairwise(parts):
                if parent in namespaces and child != "__init__":
                    names.discard(parent)
                    names.add(f"{parent}.{child}")
    return sorted(name for name in names if re.fullmatch(r"\w[\w.-]*", name))


def guessed_names(package: str) -> list[str]:
    """Return the import names that build backends derive from a project's name."""
    return sorted({package.replace("-", "_"), package.replace("-", ".")})


def _suffixes(location: str) -> str:
    """Return a file's name from its first dot on, such as `.abi3.so`."""
    _, dot, rest = posixpath.basename(location).partition(".")
    return dot + rest
