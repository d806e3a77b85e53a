"""Finds how an installed copy differs from its release, for `capture --drift`."""

import re
from dataclasses import replace

from wheelmend.capturing.changes import Changes, is_generated, without_litter
from wheelmend.capturing.metadata import with_requirements_of
from wheelmend.formats.litter import in_tool_folder
from wheelmend.formats.paths import data_folder_for, installed_path, rename_top
from wheelmend.progress import Reporter
from wheelmend.sources.request import Source
from wheelmend.wheels.reader import Wheel

_COMPILED = re.compile(r"\.(so(\.\d+)*|pyd|dll|dylib|a|o)$")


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


def drift_of(installed: Wheel, pristine: Wheel, reporter: Reporter) -> Changes:
    """Return the changes in an installed copy, compared with its unchanged release.

    File modes and most of the metadata are set by the installer, so they are not compared.
    """
    paths = _installed_paths(installed, pristine)
    changed = []
    for path in without_litter(paths, pristine, reporter):
        if path not in pristine or pristine.sha256_of(path) != installed.sha256_of(paths[path]):
            changed.append(path)
    for path in pristine:
        # An installed copy is read without its tools' folders, so those are not missing.
        if path not in paths and not is_generated(path) and not in_tool_folder(path):
            changed.append(path)
    compiled = {path for path in changed if _COMPILED.search(path)}
    if compiled and installed.tags != pristine.tags:
        reporter.warn(
            f"The installed copy is another build than {pristine.filename}, so its "
            f"{len(compiled)} differing compiled files are not captured."
        )
        changed = [path for path in changed if path not in compiled]
    files: dict[str, bytes | None] = {}
    for path in changed:
        if path == f"{pristine.dist_info}/METADATA":
            files[path] = with_requirements_of(pristine[path], installed[paths[path]])
        elif not path.startswith(f"{pristine.dist_info}/") or path.endswith("/entry_points.txt"):
            files[path] = installed[paths[path]] if path in paths else None
        else:
            reporter.note(f"Skipping {path}, which differs, but is metadata")
    added = [path for path in files if path not in pristine]
    modes = {path: True for path in added if installed.is_executable(paths[path])}
    return Changes(files, modes)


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
