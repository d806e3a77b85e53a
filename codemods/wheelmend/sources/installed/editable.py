"""Follows an editable install's hooks into its checkout. The hooks are parsed, never run."""

import ast
import json
import posixpath
import re
from collections.abc import Iterator

from wheelmend.errors import InputError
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
    if any(path.startswith("__editable__") for path in installation.members):
        return True
    try:
        origin = json.loads(fs.text(f"{installation.marker.path}/direct_url.json"))
        return origin["dir_info"]["editable"] is True
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def replace_hooks_with_sources(fs: FileSystem, installation: Installation, package: str) -> None:
    """Take out the `.pth` files and finders, and add the files to which they lead."""
    members, marker = installation.members, installation.marker
    members.pop(".gitignore", None)  # pdm-backend ships that of its own build folder
    folders: list[str] = []
    mapping: dict[str, str] = {}
    for pth in [path for path in members if path.endswith(".pth") and "/" not in path]:
        text = members[pth].read().decode(errors="replace")
        added = folders_added_by(text, marker.site)
        added = [folder for folder in added if not folder.startswith(f"{marker.site}/")]
        finders = [f"{name}.py" for name in _IMPORT.findall(text) if name.startswith("_")]
        finders = [finder for finder in finders if finder in members]
        for finder in finders:
            mapping |= _mapping_in(members.pop(finder).read())
        if added or finders:
            folders += added
            del members[pth]

    sources: dict[str, File] = {}
    for name, location in sorted(mapping.items()):
        is_package = location.endswith("/__init__.py")
        sources |= module_files(fs, name, posixpath.dirname(location) if is_package else location)
    for folder in folders:
        sources |= sources_in(fs, folder, declared_names(fs, marker.path), package)
    if not sources:
        raise missing_sources(marker.path, [*folders, *mapping.values()])
    installation.add(sources)
    installation.checkouts = [*folders, *map(posixpath.dirname, mapping.values())]


def sources_in(fs: FileSystem, folder: str, declared: list[str], package: str) -> dict[str, File]:
    """The package's files in a folder of a checkout that is on the search path."""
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
    return InputError(
        "the install is editable, and its sources cannot be found",
        where=where,
        details="\n".join(f"looked in {location}" for location in locations),
        hint="Put the checkout back, or give `--from` the project's folder.",
    )


def _mapping_in(finder: bytes) -> dict[str, str]:
    """Where a finder looks for each module."""
    try:
        tree = ast.parse(finder)
    except (SyntaxError, ValueError, RecursionError):
        return {}
    return {
        name.value: location.value
        for name, location in _pairs(tree)
        if isinstance(name, ast.Constant)
        and isinstance(name.value, str)
        and all(part.isidentifier() for part in name.value.split("."))
        and isinstance(location, ast.Constant)
        and isinstance(location.value, str)
        and location.value.startswith("/")
    }


def _pairs(tree: ast.AST) -> Iterator[tuple[ast.expr | None, ast.expr]]:
    for node in ast.walk(tree):
        match node:
            case ast.Dict(keys=keys, values=values):  # setuptools, scikit-build-core
                yield from zip(keys, values, strict=True)
            case ast.Call(func=ast.Attribute(attr="map_module"), args=[name, location]):
                yield name, location  # hatchling and pdm-backend, through `editables`
