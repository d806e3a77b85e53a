"""Finds the files that no installer listed: those of editable installs and of eggs.

Import hooks are parsed, and never run.
"""

import ast
import json
import posixpath
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from shutil import copyfileobj

from wheelmend.errors import InputError
from wheelmend.formats.requirements import with_requires_txt
from wheelmend.formats.text import to_text
from wheelmend.sources.installed.filesystem import File, FileSystem, broken_install
from wheelmend.sources.installed.installation import (
    Installation,
    WheelEntry,
    dist_info_for,
    prefixed,
    without_litter,
)
from wheelmend.sources.installed.recorded import portable_script
from wheelmend.sources.installed.search import InstallMarker, folders_added_by, markers_in
from wheelmend.wheels import limits

_IMPORT = re.compile(r"^import\s+(\w+)", re.MULTILINE)
_NOT_PACKAGES = {"benchmarks", "build", "docs", "examples", "scripts", "test", "tests", "tools"}

_KEPT_METADATA = ("entry_points.txt", "top_level.txt", "namespace_packages.txt")

EXTENSION = re.compile(r"(?P<stem>[^.]+)(\.[\w-]+)?\.(so|pyd)")
_PROJECT_FILES = ("pyproject.toml", "setup.py")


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


def egg_info_metadata(fs: FileSystem, marker: InstallMarker) -> Installation:
    """Return an installation with only the metadata of an egg-info, converted to a wheel's."""
    # distutils writes no folder: its egg-info is the PKG-INFO file itself.
    single_file = fs.file(marker.path)
    files = {"PKG-INFO": single_file} if single_file else fs.tree(marker.path)
    return _from_metadata(marker, files)


def read_egg(fs: FileSystem, marker: InstallMarker, scratch: Path) -> Installation:
    """Return the installation in an egg, which is a folder or a zip file."""
    zipped = fs.file(marker.path)
    contents = _unzip(zipped, scratch) if zipped else fs.tree(marker.path)
    info: dict[str, File] = {}
    files: dict[str, File] = {}
    for path, file in without_litter(contents).items():
        if path.startswith("EGG-INFO/"):
            info[path.removeprefix("EGG-INFO/")] = file
        else:
            files[path] = file

    installation = _from_metadata(marker, info)
    for path, file in info.items():
        if path.startswith("scripts/"):
            installation.members[f"{installation.data_folder}/{path}"] = portable_script(file)
    _remove_extension_loaders(files)
    installation.add(files)
    return installation


def _remove_extension_loaders(files: dict[str, File]) -> None:
    """Remove the modules that setuptools generates to load extensions out of a zipped egg."""
    for path in list(files):
        extension = EXTENSION.fullmatch(path)
        if extension is None:
            continue
        loader = f"{extension['stem']}.py"
        if loader in files and files[loader].head(64).startswith(b"def __bootstrap__"):
            del files[loader]


def read_egg_link(fs: FileSystem, marker: InstallMarker, package: str) -> Installation:
    """Return the installation in the checkout that an egg-link points to."""
    target = fs.text(marker.path).partition("\n")[0].strip()
    checkout = posixpath.normpath(posixpath.join(marker.site, target))
    info = _egg_info_in(fs, checkout, marker, package)
    files = fs.tree(info)
    sources = sources_in(fs, checkout, declared_names(fs, info), package) if files else {}
    if not sources:
        raise missing_sources(marker.path, [checkout])
    installation = _from_metadata(marker, files)
    installation.add(sources)
    installation.checkouts = [checkout]
    return installation


def _egg_info_in(fs: FileSystem, checkout: str, link: InstallMarker, package: str) -> str:
    """Return the path of the package's egg-info in a checkout.

    The usual name is tried first, because listing a folder in a container is slow.
    """
    stem = link.name.removesuffix(".egg-link").replace("-", "_")
    usual = f"{checkout}/{stem}.egg-info"
    if not fs.file(f"{usual}/PKG-INFO"):
        for marker in markers_in(fs, checkout):
            if marker.project == package and marker.name.endswith(".egg-info"):
                return marker.path
    return usual


def _from_metadata(marker: InstallMarker, files: dict[str, File]) -> Installation:
    """Return an installation whose `.dist-info` is made from the files of an egg-info."""
    if "PKG-INFO" not in files:
        raise broken_install("has no PKG-INFO", where=marker.path)
    metadata = files["PKG-INFO"].read()
    if "requires.txt" in files:
        metadata = with_requires_txt(metadata, files["requires.txt"].read())
    dist_info = dist_info_for(metadata, marker)
    members = {f"{dist_info}/METADATA": WheelEntry(file=None, content=metadata)}
    for name in _KEPT_METADATA:
        if name in files:
            members[f"{dist_info}/{name}"] = WheelEntry(files[name])
    return Installation(marker, dist_info, members)


def _unzip(egg: File, scratch: Path) -> dict[str, File]:
    """Unpack a zipped egg below `scratch`, and return its files by their names in the egg.

    The files are stored under numbers, so a name in the egg cannot lead out of the folder.
    """
    folder = Path(tempfile.mkdtemp(dir=scratch))
    files = {}
    try:
        with zipfile.ZipFile(egg.local) as archive:
            entries = [entry for entry in archive.infolist() if not entry.is_dir()]
            size = sum(entry.file_size for entry in entries)
            allowed = limits.EXPANSION_ALLOWANCE + limits.MAX_EXPANSION * egg.local.stat().st_size
            limits.enforce(size, allowed, "the unpacked size", where=egg.location)
            for number, entry in enumerate(entries):
                local = folder / str(number)
                with archive.open(entry) as source, local.open("wb") as target:
                    copyfileobj(source, target)
                mode = (entry.external_attr >> 16) & 0o777
                files[entry.filename] = File(f"{egg.location}/{entry.filename}", local, mode)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise broken_install(f"cannot be unpacked: {error}", where=egg.location) from error
    return files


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
