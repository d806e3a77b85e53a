"""Finds the sources of an editable install. Its import hooks are parsed, and never run."""

import ast
import json
import posixpath
import re
from collections.abc import Iterator

from wheelmend.errors import InputError
from wheelmend.formats.text import to_text
from wheelmend.sources.installed.filesystem import File, FileSystem
from wheelmend.sources.installed.installation import Installation, prefixed, without_litter
from wheelmend.sources.installed.modules import (
    declared_names,
    guessed_names,
    module_files,
    modules_in,
)
from wheelmend.sources.installed.search import folders_added_by

_IMPORT = re.compile(r"^import\s+(\w+)", re.MULTILINE)
_NOT_PACKAGES = {"benchmarks", "build", "docs", "examples", "scripts", "test", "tests", "tools"}


def is_editable(fs: FileSystem, installation: Installation) -> bool:
    """Return whether the files or direct_url.json show that the install is editable."""
    if any(path.startswith("__editable__") for path in installation.members):
        return True
    try:
        origin = json.loads(fs.text(f"{installation.marker.path}/direct_url.json"))
        return origin["dir_info"]["editable"] is True
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def replace_hooks_with_sources(fs: FileSystem, installation: Installation, package: str) -> None:
    """Replace an editable install's `.pth` files and finders with the sources that they lead to."""
    marker = installation.marker
    installation.members.pop(".gitignore", None)  # pdm-backend ships its build folder's.
    folders, locations = _remove_hooks(installation)

    sources: dict[str, File] = {}
    for name, location in sorted(locations.items()):
        sources |= module_files(fs, name, location.removesuffix("/__init__.py"))
    for folder in folders:
        sources |= sources_in(fs, folder, declared_names(fs, marker.path), package)
    if not sources:
        raise missing_sources(marker.path, [*folders, *locations.values()])
    installation.add(sources)
    installation.checkouts = folders + [posixpath.dirname(path) for path in locations.values()]


def _remove_hooks(installation: Installation) -> tuple[list[str], dict[str, str]]:
    """Remove the `.pth` files and finders that lead out of the site folder.

    Returns:
        The folders that they put on the search path, and the path of each module that they map.
    """
    members = installation.members
    site = installation.marker.site
    folders: list[str] = []
    locations: dict[str, str] = {}
    pth_files = [path for path in members if path.endswith(".pth") and "/" not in path]
    for pth in pth_files:
        text = to_text(members[pth].read())
        is_hook = False
        for folder in folders_added_by(text, site):
            if not folder.startswith(f"{site}/"):
                folders.append(folder)
                is_hook = True
        for module in _IMPORT.findall(text):
            if module.startswith("_") and f"{module}.py" in members:
                finder = members.pop(f"{module}.py")
                locations |= _module_locations(finder.read())
                is_hook = True
        if is_hook:
            del members[pth]
    return folders, locations


def sources_in(fs: FileSystem, folder: str, declared: list[str], package: str) -> dict[str, File]:
    """Return the package's files from a folder of a checkout, by their paths in the wheel.

    `declared` are the import names in the metadata. If there are none, they are guessed.
    """
    if declared:
        return modules_in(fs, folder, declared)
    if posixpath.basename(folder) == "src":
        return without_litter(fs.tree(folder))
    if files := modules_in(fs, folder, guessed_names(package)):
        return files
    for name in fs.names(folder):
        if name not in _NOT_PACKAGES and fs.file(f"{folder}/{name}/__init__.py"):
            files |= prefixed(name, without_litter(fs.tree(f"{folder}/{name}")))
    return files


def missing_sources(where: str, locations: list[str]) -> InputError:
    """Return the error for an editable install whose checkout is gone."""
    return InputError(
        "the install is editable, and its sources cannot be found",
        where=where,
        details="\n".join(f"looked in {location}" for location in locations),
        hint="Put the checkout back, or give `--from` the project's folder.",
    )


def _module_locations(finder: bytes) -> dict[str, str]:
    """Return the absolute path that a finder's source code gives for each module."""
    try:
        tree = ast.parse(finder)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    locations = {}
    for pair in _pairs(tree):
        match pair:
            case ast.Constant(value=str(name)), ast.Constant(value=str(location)):
                is_module_name = all(part.isidentifier() for part in name.split("."))
                if is_module_name and location.startswith("/"):
                    locations[name] = location
    return locations


def _pairs(tree: ast.AST) -> Iterator[tuple[ast.expr | None, ast.expr]]:
    """Yield each pair of expressions that may be a module's name and its path."""
    for node in ast.walk(tree):
        match node:
            case ast.Dict(keys=keys, values=values):  # setuptools, scikit-build-core
                yield from zip(keys, values, strict=True)
            case ast.Call(func=ast.Attribute(attr="map_module"), args=[name, location]):
                yield name, location  # hatchling and pdm-backend, through `editables`
