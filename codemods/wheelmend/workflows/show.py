"""`show`: reads from a mended wheel what wheelmend changed in it."""

import os
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.formats.diffs.writer import write_diff
from wheelmend.wheels.integrity import audit_wheel
from wheelmend.wheels.provenance import PatchEntry
from wheelmend.wheels.reader import open_wheel
from wheelmend.wheels.undo import RestoredWheel, restore_upstream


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
        diff: The patches' changes, as `diff` gives them. Edits made before the build are absent,
            and so is the content of a deleted file.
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
    audit_wheel(Path(wheel))
    with open_wheel(wheel) as mended:
        upstream = restore_upstream(mended)
        if not isinstance(upstream, RestoredWheel):
            raise InputError(
                "wheelmend did not build this wheel, so it has no patches to show",
                where=os.fspath(wheel),
                hint="Give a wheel from `wheelmend build`. `wheelmend diff VENDOR --from WHEEL` "
                "shows what a vendor's patches would change in this one.",
            )
        return WheelChanges(
            package=mended.name,
            version=mended.version,
            upstream_version=upstream.version,
            upstream_filename=upstream.filename,
            upstream_sha256=upstream.verify(),
            patches=tuple(upstream.patches),
            diff=_diff(upstream),
        )


def _diff(upstream: RestoredWheel) -> bytes:
    """Return the diff of the files that a patch changed."""
    after = {path: file.after for path, file in upstream.undone.items() if file.reason == "patch"}
    return write_diff(
        upstream,
        {path: upstream.fixed_content(path, state) for path, state in after.items()},
        was_executable=upstream.is_executable,
        executable={path: state.executable for path, state in after.items() if state},
    )
