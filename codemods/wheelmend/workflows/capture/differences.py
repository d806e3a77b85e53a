"""Find what differs from a release, in an edited folder or in an installed copy."""

import os
import re
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from wheelmend.capturing.changes import Changes, is_generated
from wheelmend.capturing.metadata import with_requirements_of
from wheelmend.errors import InputError
from wheelmend.formats.litter import in_tool_folder, is_likely_litter
from wheelmend.formats.paths import check_path, data_folder_for, installed_path, rename_top
from wheelmend.progress import Reporter
from wheelmend.sources.cache import sha256_of
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.capture.unpack import MANIFEST_FILE, UnpackManifest

_COMPILED = re.compile(r"\.(so(\.\d+)*|pyd|dll|dylib|a|o)$")


def changes_in_folder(
    folder: Path,
    manifest: UnpackManifest | None,
    upstream: Wheel,
    vendor_folder: Path,
    reporter: Reporter,
) -> Changes:
    """Return the changes that the user made in an unpacked folder.

    Files are compared with the manifest if there is one, because a source that is built again
    may give other bytes. Files of the vendor folder are skipped, in case it is inside `folder`.
    """
    before = manifest.files if manifest else {path: upstream.sha256_of(path) for path in upstream}
    root, specs = folder.resolve(), vendor_folder.resolve()
    paths = []
    for path in files_in(folder, before):
        if path in before or specs not in (root / path).parents:
            paths.append(path)
    present = _without_litter(paths, before, reporter)
    for path in filter(is_generated, paths):
        if path in before and before[path] != sha256_of(folder / path):
            _warn_of_generated(path, reporter)
    if not any(path.startswith(f"{upstream.dist_info}/") for path in present):
        # A folder without any metadata is a copy of the code alone, not a deletion.
        before = {
            path: sha for path, sha in before.items() if not path.startswith(upstream.dist_info)
        }
    missing = before.keys() - set(paths)
    deleted = sorted(path for path in missing if not is_generated(path))
    for path in sorted(missing.difference(deleted)):
        _warn_of_generated(path, reporter)
    if not manifest and len(deleted) > len(before) / 2:
        raise InputError(
            f"this lacks most files of {upstream.name} {upstream.version}, such as {deleted[0]}",
            where=str(folder),
            hint="Give --edited the folder that `wheelmend unpack` wrote, with all that is in it.",
        )
    changed = [path for path in present if before.get(path) != sha256_of(folder / path)]
    _check_same_originals([*changed, *deleted], before, upstream)
    modes = _changed_modes(folder, present, upstream, has_manifest=manifest is not None)
    files = {path: (folder / path).read_bytes() for path in (*changed, *modes)}
    return Changes({**files, **dict.fromkeys(deleted)}, modes)


def drift_of(installed: Wheel, pristine: Wheel, reporter: Reporter) -> Changes:
    """Return the changes in an installed copy, compared with its unchanged release.

    File modes and most of the metadata are set by the installer, so they are not compared.
    """
    paths = _installed_paths(installed, pristine)
    changed = []
    for path in _without_litter(paths, pristine, reporter):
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


def without_new_litter(changes: Changes, upstream: Collection[str], reporter: Reporter) -> Changes:
    """Return the changes without the litter that they add, and without generated files."""
    kept = _without_litter(changes.files, upstream, reporter)
    for path in changes.files:
        if path in upstream and path not in kept:
            _warn_of_generated(path, reporter)
    return Changes(
        {path: new for path, new in changes.files.items() if path in kept},
        {path: bit for path, bit in changes.executable.items() if path in kept},
    )


def _warn_of_generated(path: str, reporter: Reporter) -> None:
    reporter.warn(f"{path} differs from upstream's, but is a generated file: it is not captured.")


def _check_same_originals(paths: Iterable[str], before: Mapping[str, str], upstream: Wheel) -> None:
    """Raise if one of these files was not the same in the unpacked release as in `upstream`."""
    for path in paths:
        sha256 = upstream.sha256_of(path) if path in upstream else None
        if before.get(path) != sha256:
            raise InputError(
                "this file is not the one that was unpacked",
                path=path,
                where=upstream.filename,
                hint="Name the source that was unpacked, with --version or --from.",
            )


def _changed_modes(
    folder: Path, paths: Iterable[str], upstream: Wheel, *, has_manifest: bool
) -> dict[str, bool]:
    """Return the new execute bit of each file whose bit differs from upstream's."""
    bits = {path: bool((folder / path).stat().st_mode & stat.S_IXUSR) for path in paths}
    if all(bits.values()):  # a file system that has no modes
        return {}
    if not any(bits.values()) and not has_manifest:  # an unzip tool that drops them
        return {}
    changed = {}
    for path, is_executable in bits.items():
        was_executable = path in upstream and upstream.is_executable(path)
        if is_executable != was_executable:
            changed[path] = is_executable
    return changed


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


def _without_litter(
    paths: Collection[str], upstream: Collection[str], reporter: Reporter
) -> set[str]:
    """Return the paths without generated files and litter. Report the litter that is skipped."""
    kept = set()
    for path in sorted(paths):
        if is_generated(path) or (path not in upstream and in_tool_folder(path)):
            continue
        if path not in upstream and is_likely_litter(path):
            reporter.note(f"Skipping {path}, which looks like a leftover")
        else:
            kept.add(path)
    return kept


def files_in(root: Path, upstream: Collection[str]) -> Iterator[str]:
    """Yield the relative path of each file in a folder. Raise for links and special files.

    A tool's folder, such as `.git`, is entered only if upstream has files in it.
    """

    def is_entered(folder: Path) -> bool:
        if not in_tool_folder(folder.name):
            return True
        prefix = f"{folder.relative_to(root).as_posix()}/"
        return any(path.startswith(prefix) for path in upstream)

    def refuse(error: OSError) -> None:
        raise error  # an unreadable folder would look like a deleted one

    for folder, subfolders, names in os.walk(root, onerror=refuse):
        subfolders[:] = sorted(name for name in subfolders if is_entered(Path(folder, name)))
        links = [name for name in subfolders if Path(folder, name).is_symlink()]
        for path in (Path(folder, name) for name in sorted([*names, *links])):
            name = path.relative_to(root).as_posix()
            is_plain = path.is_file() and not path.is_symlink()
            if not is_plain and not is_likely_litter(name) and not is_generated(name):
                hint = "Put a copy of the file there."
                raise InputError("a wheel can hold only plain files", where=str(path), hint=hint)
            if is_plain and name != MANIFEST_FILE:
                check_path(name, where=str(root))
                yield name
