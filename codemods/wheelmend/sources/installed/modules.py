"""Gathers a package's files by import name, where no installer has listed them."""

import posixpath
import re
from collections.abc import Iterable
from itertools import pairwise

from wheelmend.sources.installed.filesystem import File, FileSystem
from wheelmend.sources.installed.installation import prefixed, without_litter

EXTENSION = re.compile(r"(?P<stem>[^.]+)(\.[\w-]+)?\.(so|pyd)")
_PROJECT_FILES = ("pyproject.toml", "setup.py")


def module_files(fs: FileSystem, name: str, location: str) -> dict[str, File]:
    """The files of the package or module `name`, by path in the wheel.

    `location` is the package's folder, or the module's file with or without its suffix.
    """
    path = name.replace(".", "/")
    if tree := without_litter(fs.tree(location)):
        if any(project_file in tree for project_file in _PROJECT_FILES):  # the checkout itself
            tree = {p: file for p, file in tree.items() if not p.startswith(("build/", "dist/"))}
        return prefixed(path, tree)
    folder, base = posixpath.split(location)
    if file := fs.file(location) or fs.file(f"{location}.py"):
        found = [file]
    else:
        compiled = filter(None, map(EXTENSION.fullmatch, fs.names(folder)))
        locations = [f"{folder}/{match[0]}" for match in compiled if match["stem"] == base]
        found = list(filter(None, map(fs.file, locations)))
    return {path + _suffixes(file.location): file for file in found}


def modules_in(fs: FileSystem, folder: str, names: Iterable[str]) -> dict[str, File]:
    """The files of those of these top-level modules that are in the folder."""
    files: dict[str, File] = {}
    for name in names:
        files |= module_files(fs, name, f"{folder}/{name.replace('.', '/')}")
    return files


def declared_names(fs: FileSystem, metadata_folder: str) -> list[str]:
    """The top-level import names that setuptools noted. Of a namespace, only our own parts."""
    names = fs.text(f"{metadata_folder}/top_level.txt").split()
    namespaces = fs.text(f"{metadata_folder}/namespace_packages.txt").split()
    for source in fs.text(f"{metadata_folder}/SOURCES.txt").splitlines() if namespaces else ():
        parts = source.removesuffix(".py").split("/")
        for namespace, child in pairwise(parts):
            if namespace in namespaces and child != "__init__":
                names = [name for name in names if name != namespace] + [f"{namespace}.{child}"]
    return sorted({name for name in names if re.fullmatch(r"\w[\w.-]*", name)})


def guessed_names(package: str) -> list[str]:
    """The import names that build backends derive from a project's name."""
    return sorted({package.replace("-", "_"), package.replace("-", ".")})


def _suffixes(location: str) -> str:
    _, dot, rest = posixpath.basename(location).partition(".")
    return dot + rest
