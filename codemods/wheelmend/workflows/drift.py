"""Finds how an installed copy differs from its release, for `capture --drift`."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import filterfalse

from wheelmend.capturing.changes import Changes, is_generated
from wheelmend.capturing.metadata import with_requirements_of
from wheelmend.formats import headers
from wheelmend.formats.litter import in_tool_folder
from wheelmend.formats.paths import data_folder_for, installed_path, rename_top
from wheelmend.formats.selection import Objection, Selection
from wheelmend.sources.request import Source
from wheelmend.wheels.reader import Wheel

_COMPILED = re.compile(r"\.(so(\.\d+)*|pyd|dll|dylib|a|o)$")
_SET_BY_TOOLS = re.compile(rf"^[^/]+\.(data/scripts|dist-info)/|{_COMPILED.pattern}")


def pristine_source(installed: Wheel, source: Source, origin: str | None) -> Source:
    """Return where the copy's release is: at `origin`, or else on the index, for the same tags."""
    source = replace(source, origin=origin, site_dir=None)
    if origin:
        return source
    source = replace(source, version=source.version or installed.version.public)
    tag = min(installed.tags, key=str)
    if source.platform or source.python_version or tag.platform.startswith(("any", "linux_")):
        return source
    is_cpython = tag.interpreter.startswith("cp3") and tag.abi != "abi3"
    python = f"3.{tag.interpreter.removeprefix('cp3')}" if is_cpython else None
    return replace(source, platform=tag.platform, python_version=python)


def drift_of(installed: Wheel, pristine: Wheel, selection: Selection) -> Changes:
    """Return the changes in an installed copy, compared with its unchanged release.

    Of the metadata, which installers rewrite, only requirements and entry points are compared.
    """
    paths = _installed_paths(installed, pristine)
    # An installed copy is read without its tools' folders, so those are not missing.
    changed = [path for path in pristine if path not in paths and not in_tool_folder(path)]
    for path, theirs in paths.items():
        if path not in pristine or _checksum(pristine, path) != _checksum(installed, theirs):
            changed.append(path)
    other_build = None
    if not is_same_build(installed, pristine):
        what = f"it may come from another build than {pristine.filename}"
        other_build = Objection(what, advice="--pristine names the wheel that was installed.")

    files: dict[str, bytes | None] = {}
    for path in filterfalse(is_generated, changed):
        if path == f"{pristine.dist_info}/METADATA":
            files[path] = with_requirements_of(pristine[path], installed[paths[path]])
        elif path.startswith(f"{pristine.dist_info}/") and not path.endswith("/entry_points.txt"):
            selection.reporter.note(f"Skipping {path}, which differs, but is metadata")
        elif selection.takes(path, other_build if _COMPILED.search(path) else None):
            files[path] = installed[paths[path]] if path in paths else None
    modes = dict.fromkeys(_made_executable(installed, pristine, paths), True)
    return Changes({path: installed[paths[path]] for path in modes} | files, modes)


def _made_executable(installed: Wheel, pristine: Wheel, paths: Mapping[str, str]) -> Iterator[str]:
    """Yield the files that got their execute bit from a person, and not from `chmod -R` or pip."""
    executables = [path for path, theirs in paths.items() if installed.is_executable(theirs)]
    is_wholesale = 2 * len(executables) > len(paths)
    for path in executables:
        if path not in pristine or not (
            is_wholesale or pristine.is_executable(path) or _SET_BY_TOOLS.search(path)
        ):
            yield path


def _checksum(wheel: Wheel, path: str) -> tuple[int, int]:
    """Return a file's size and CRC. A wheel on a server gives these without being downloaded."""
    return wheel.members[path].size, wheel.members[path].crc


def is_same_build(installed: Wheel, pristine: Wheel) -> bool:
    """Return whether an installed copy has the tags of this wheel."""
    return _tags_in(installed) == _tags_in(pristine)


def _tags_in(wheel: Wheel) -> set[str]:
    """Return the tags in WHEEL. The file name may have others, and an installed copy has none."""
    return set(headers.get_all(wheel[f"{wheel.dist_info}/WHEEL"], "Tag"))


def _installed_paths(installed: Wheel, pristine: Wheel) -> dict[str, str]:
    """Map the path that each installed file has in the release to its path in the copy."""
    folders = {installed.dist_info: pristine.dist_info}
    if installed.data_folder:
        default = data_folder_for(pristine.dist_info)
        folders[installed.data_folder] = pristine.data_folder or default
    in_release = {installed_path(path): path for path in pristine}
    paths = {}
    for path in installed:
        renamed = rename_top(path, folders)
        paths[in_release.get(installed_path(renamed), renamed)] = path
    return paths
