"""What differs from upstream: in a folder that was edited, or in an installed copy."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from wheelmend.capturing.changes import Changes, is_generated, is_litter
from wheelmend.capturing.metadata import with_requirements_of
from wheelmend.errors import InputError
from wheelmend.formats.paths import check_path, installed_path, rename_top
from wheelmend.progress import Reporter
from wheelmend.sources.cache import sha256_of
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.capture.unpack import NOTE_FILE, UnpackManifest

_COMPILED = re.compile(r"\.(so(\.\d+)*|pyd|dll|dylib|a|o)$")


def changes_in_folder(
    folder: Path,
    note: UnpackManifest | None,
    upstream: Wheel,
    vendor_folder: Path,
    reporter: Reporter,
) -> Changes:
    """The note tells the user's changes from those of a source that was built again."""
    before = note.files if note else {path: upstream.sha256_of(path) for path in upstream}
    root, specs = folder.resolve(), vendor_folder.resolve()
    paths = [p for p in _files_in(folder) if p in before or specs not in (root / p).parents]
    there = _without_litter(paths, before, reporter)
    if not any(path.startswith(f"{upstream.dist_info}/") for path in there):
        before = {
            path: sha for path, sha in before.items() if not path.startswith(upstream.dist_info)
        }
    gone = [path for path in before if path not in there and not is_generated(path)]
    if not note and len(gone) > len(before) / 2:
        raise InputError(
            f"this lacks most files of {upstream.name} {upstream.version}, such as {gone[0]}",
            where=str(folder),
            hint="Give --edited the folder that `wheelmend unpack` wrote, with all that is in it.",
        )
    changed = [path for path in there if before.get(path) != sha256_of(folder / path)]
    for path in (*changed, *gone):
        if before.get(path) != (upstream.sha256_of(path) if path in upstream else None):
            raise InputError(
                f"{path} in this source is not the one that was unpacked",
                where=upstream.filename,
                hint="Name the source that was unpacked, with --version or --from.",
            )
    runs = {path: bool((folder / path).stat().st_mode & 0o100) for path in there}
    modes = {
        path: now
        for path, now in runs.items()
        if now != (path in upstream and upstream.is_executable(path))
    }
    if len(set(runs.values())) == 1 and (all(runs.values()) or not note):
        modes = {}  # a file system, or an unzip, that has no modes
    files = {path: (folder / path).read_bytes() for path in (*changed, *modes)}
    return Changes({**files, **dict.fromkeys(gone)}, modes)


def drift_of(installed: Wheel, pristine: Wheel, reporter: Reporter) -> Changes:
    """Modes and most of the metadata are the installer's doing, and do not count."""
    folders = {installed.dist_info: pristine.dist_info}
    if installed.data_folder:
        folders[installed.data_folder] = pristine.data_folder or pristine.dist_info.replace(
            ".dist-info", ".data"
        )
    in_wheel = {installed_path(path): path for path in pristine}
    renamed = {rename_top(path, folders): path for path in installed}
    paths = {in_wheel.get(installed_path(new), new): old for new, old in renamed.items()}
    there = _without_litter(paths, pristine, reporter)
    changed = [
        path
        for path in there
        if path not in pristine or pristine.sha256_of(path) != installed.sha256_of(paths[path])
    ]
    changed += [path for path in pristine if path not in paths and not is_generated(path)]
    if installed.tags != pristine.tags and (compiled := list(filter(_COMPILED.search, changed))):
        reporter.warn(
            f"The installed copy is another build than {pristine.filename}, so its "
            f"{len(compiled)} differing compiled files are not captured."
        )
        changed = [path for path in changed if path not in compiled]
    metadata = f"{pristine.dist_info}/METADATA"
    files = {
        path: installed[paths[path]] if path in paths else None
        for path in changed
        if not path.startswith(f"{pristine.dist_info}/") or path.endswith("/entry_points.txt")
    }
    if metadata in changed:
        files[metadata] = with_requirements_of(
            metadata, pristine[metadata], installed[paths[metadata]]
        )
    scripts = [
        path for path in files if path not in pristine and installed.is_executable(paths[path])
    ]
    return Changes(files, dict.fromkeys(scripts, True))


def _without_litter(
    paths: Collection[str], upstream: Collection[str], reporter: Reporter
) -> set[str]:
    litter = {
        path
        for path in paths
        if path not in upstream and is_litter(path) and not is_generated(path)
    }
    for path in sorted(litter):
        reporter.note(f"Passing over {path}, which looks like a leftover")
    return {path for path in paths if path not in litter and not is_generated(path)}


def _files_in(root: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error  # an unreadable folder would look like a deleted one

    for folder, subfolders, names in os.walk(root, onerror=refuse):
        subfolders[:] = sorted(name for name in subfolders if not is_generated(name))
        links = [name for name in subfolders if Path(folder, name).is_symlink()]
        for path in (Path(folder, name) for name in sorted([*names, *links])):
            name = path.relative_to(root).as_posix()
            is_plain = path.is_file() and not path.is_symlink()
            if not is_plain and not is_litter(name) and not is_generated(name):
                hint = "Put a copy of the file there."
                raise InputError("a wheel can hold only plain files", where=str(path), hint=hint)
            if is_plain and name != NOTE_FILE:
                check_path(name, where=str(root))
                yield name
