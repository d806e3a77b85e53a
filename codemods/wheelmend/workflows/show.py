"""`show`: reads from a mended wheel what wheelmend changed in it."""

import os
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.formats import headers
from wheelmend.formats.diffs.writer import write_diff
from wheelmend.formats.paths import rename_top
from wheelmend.wheels.integrity import audit_wheel
from wheelmend.wheels.provenance import MendRecord, PatchEntry
from wheelmend.wheels.reader import Wheel, open_wheel
from wheelmend.wheels.undo import restore_upstream, upstream_folder_names

# The build sets these headers, and no patch does.
_IDENTITY_HEADERS = {"METADATA": "Version", "WHEEL": "Build"}


@dataclass(frozen=True)
class WheelChanges:
    """What wheelmend changed in a wheel.

    Attributes:
        package: The normalised name of the package.
        version: The version of the mended wheel.
        upstream_version: The version of the wheel that was patched.
        upstream_filename: The file name of that wheel.
        upstream_sha256: Its hash.
        patches: Each of the vendor's patches, with its outcome in the build.
        diff: The patches' changes, as `diff` gives them. Edits made before the build are absent.
    """

    package: str
    version: Version
    upstream_version: Version
    upstream_filename: str
    upstream_sha256: str
    patches: tuple[PatchEntry, ...]
    diff: bytes


def show(wheel: str | os.PathLike[str]) -> WheelChanges:
    """Return a mended wheel's patches and their diff. Neither specs nor upstream are needed.

    Args:
        wheel: The path of a wheel that `build` wrote.

    Raises:
        InputError: The file is not a wheel, or wheelmend did not build it.
        VerificationError: The wheel was altered after the build.
    """
    record = audit_wheel(Path(wheel)).record
    if record is None:
        raise InputError(
            "wheelmend did not build this wheel, so it has no patches to show",
            where=os.fspath(wheel),
            hint="Give a wheel from `wheelmend build`. `wheelmend diff VENDOR --from WHEEL` "
            "shows what a vendor's patches would change in this one.",
        )
    with open_wheel(wheel) as mended:
        upstream = restore_upstream(mended)
        old_names = upstream_folder_names(mended, record.upstream)
        return WheelChanges(
            package=mended.name,
            version=mended.version,
            upstream_version=upstream.version,
            upstream_filename=record.upstream.filename,
            upstream_sha256=record.upstream.sha256,
            patches=tuple(_with_old_paths(patch, old_names) for patch in record.patches),
            diff=_diff(upstream, mended, record),
        )


def _with_old_paths(patch: PatchEntry, old_names: dict[str, str]) -> PatchEntry:
    """Return a patch with upstream's paths for its files, as the diff has them."""
    return replace(patch, paths=tuple(rename_top(path, old_names) for path in patch.paths))


def _diff(upstream: Wheel, mended: Wheel, record: MendRecord) -> bytes:
    """Return the diff of the files that a patch changed, under upstream's paths."""
    old_names = upstream_folder_names(mended, record.upstream)
    changes: dict[str, bytes | None] = {}
    executable = {}
    for change in record.files:
        if change.reason != "patch":
            continue
        path = rename_top(change.path, old_names)
        changes[path] = None
        if change.after:
            changes[path] = _with_upstream_identity(mended[change.path], path, upstream)
            executable[path] = change.after.executable
    return write_diff(
        upstream, changes, was_executable=upstream.is_executable, executable=executable
    )


def _with_upstream_identity(content: bytes, path: str, upstream: Wheel) -> bytes:
    """Return a file with upstream's version or build tag in place of the mended wheel's."""
    folder, _, name = path.rpartition("/")
    if folder != upstream.dist_info or name not in _IDENTITY_HEADERS:
        return content
    header = _IDENTITY_HEADERS[name]
    return headers.with_header(content, header, headers.get(upstream[path], header))
