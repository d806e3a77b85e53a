"""The folder that `unpack` writes and the user edits: its manifest, and the changes in it."""

import hashlib
import os
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.capturing.changes import Changes, is_generated
from wheelmend.disk import sha256_of, write_file
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError
from wheelmend.formats.litter import in_tool_folder, is_litter
from wheelmend.formats.paths import check_path
from wheelmend.sources.request import Source
from wheelmend.sources.urls import expand_home, origin_to_store
from wheelmend.wheels.reader import Wheel

MANIFEST_FILE = ".wheelmend-unpacked.json"


class UnpackManifest(msgspec.Struct, frozen=True):
    """What `unpack` records for `capture`. Users keep this file, so its keys must not change.

    Attributes:
        source: Where to find the release again.
        files: The SHA-256 of each file before any patch, by its path in the wheel.
        patches: For each patch that the folder holds, a hash of the files that it gave.
    """

    package: str
    version: str
    source: Source
    files: dict[str, str]
    patches: dict[str, str] = {}

    def source_for(self, asked: Source) -> Source:
        """Return the recorded source, with the options that a later command may add."""
        include, exclude = self.source.include + asked.include, self.source.exclude + asked.exclude
        return replace(self.source, offline=asked.offline, include=include, exclude=exclude)


def write_unpacked(
    folder: Path, wheel: Wheel, files: Overlay, source: Source, patches: dict[str, str]
) -> None:
    """Write a wheel's files, with some changes, and the manifest into a new or empty folder."""
    with _emptied_on_failure(folder):
        originals = {path: wheel.sha256_of(path) for path in files.changes if path in wheel}
        for path in files:
            pieces = [files[path]] if path in files.changes else wheel.pieces(path)
            sha256 = _create(folder / path, pieces, executable=files.is_executable(path))
            if path not in files.changes:
                originals[path] = sha256
        origin = source_to_record(source, wheel.version)
        manifest = UnpackManifest(wheel.name, str(wheel.version), origin, originals, patches)
        write_manifest(folder, manifest)


@contextmanager
def _emptied_on_failure(folder: Path) -> Iterator[None]:
    """Create a folder. `capture` would take the files that a failure leaves out for deletions."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for top in list(folder.iterdir()):
            if top.is_dir():
                shutil.rmtree(top, ignore_errors=True)
            else:
                top.unlink(missing_ok=True)
        raise


def _create(path: Path, pieces: Iterable[bytes], *, executable: bool) -> str:
    """Write a new file, and return its SHA-256."""
    digest = hashlib.sha256()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:  # on some file systems, `A.py` would overwrite `a.py`
        for piece in pieces:
            file.write(piece)
            digest.update(piece)
    if executable:
        path.chmod(path.stat().st_mode | 0o111)
    return digest.hexdigest()


def write_manifest(folder: Path, manifest: UnpackManifest) -> None:
    write_file(folder / MANIFEST_FILE, msgspec.json.format(msgspec.json.encode(manifest)))


def read_manifest(folder: str | os.PathLike[str]) -> UnpackManifest | None:
    """Return the manifest of an edited folder, or None if another tool unpacked the folder."""
    if not Path(folder).is_dir():
        hint = "Give --edited the folder that `wheelmend unpack` wrote."
        raise InputError("there is no such folder", where=os.fspath(folder), hint=hint)
    path = Path(folder, MANIFEST_FILE)
    if not path.is_file():
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=UnpackManifest)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        hint = "Delete it, and name the release with --version or --from."
        raise InputError(f"this is damaged: {error}", where=str(path), hint=hint) from None


def source_to_record(source: Source, version: Version) -> Source:
    """Return the source to record: with a fixed version or an absolute path, and no password."""
    origin = source.origin
    if origin is None:
        return replace(source, version=str(version), offline=False)
    kind = "env:" if origin.startswith("env:") else ""
    path = expand_home(origin.removeprefix(kind))
    if "://" in origin:
        origin = origin_to_store(origin)
    elif path.exists():
        is_command = kind and "/" not in origin and not path.is_dir()  # as in `env:python3`
        if not is_command:
            origin = f"{kind}{path.absolute()}"
    return replace(source, origin=origin, offline=False)


def changes_in_folder(
    folder: Path, manifest: UnpackManifest | None, upstream: Wheel, vendor_folder: Path
) -> Changes:
    """Return all that differs in an unpacked folder, whether or not it belongs in a patch.

    Files are compared with the manifest if there is one, because a source that is built again
    may give other bytes. Files of the vendor folder are skipped, in case it is inside `folder`.
    """
    if manifest:
        _check_same_release(manifest, upstream)
    before = manifest.files if manifest else {path: upstream.sha256_of(path) for path in upstream}
    root, specs = folder.resolve(), vendor_folder.resolve()
    own = f"{specs.relative_to(root).as_posix()}/" if root in specs.parents else "/"
    paths = [
        path for path in files_in(folder, before) if path in before or not path.startswith(own)
    ]
    present = [path for path in paths if not is_generated(path)]
    if not any(path.startswith(f"{upstream.dist_info}/") for path in present):
        # A folder without any metadata is a copy of the code alone, not a deletion.
        before = {
            path: sha for path, sha in before.items() if not path.startswith(upstream.dist_info)
        }
    deleted = sorted(before.keys() - set(paths))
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


def _check_same_release(manifest: UnpackManifest, upstream: Wheel) -> None:
    """Raise if the folder was unpacked from another release than `upstream`."""
    is_same_package = canonicalize_name(manifest.package) == upstream.name
    if not is_same_package or manifest.version != str(upstream.version):
        raise InputError(
            f"the folder holds {manifest.package} {manifest.version}, "
            f"and this is {upstream.version}",
            where=upstream.filename,
            hint="Leave out --version and --from: the folder records where it came from.",
        )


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
            if not is_plain and not is_litter(name) and not is_generated(name):
                hint = "Put a copy of the file there."
                raise InputError("a wheel can hold only plain files", where=str(path), hint=hint)
            if is_plain and name != MANIFEST_FILE:
                check_path(name, where=str(root))
                yield name
