"""`init`: writes a repository that holds only specs, and builds wheels and images from them."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.spec.schema import json_schema
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.staging import staging_folder
from wheelmend.workflows.init.files import BUILD_FILES, SETTINGS_FILES, template_for, write_new
from wheelmend.workflows.init.origin import REQUIREMENTS, find_origin
from wheelmend.workflows.vendors.load import LOCAL_SPECS, PACKAGED_SPECS, load_vendor


@dataclass(frozen=True)
class Repository:
    """The result of `init`. The paths are relative to `folder`.

    Attributes:
        folder: The repository's folder.
        written: The files and vendor folders that are new.
        kept: Those that were there already, and were left as they are.
        requirement: How the repository installs wheelmend, or None if it had that on record.
    """

    folder: Path
    written: tuple[str, ...]
    kept: tuple[str, ...]
    requirement: str | None


def init(
    folder: str | os.PathLike[str] = ".",
    *,
    vendors: Sequence[str] = (),
    reporter: Reporter = SILENT,
) -> Repository:
    """Write a Makefile, a Dockerfile, a CI workflow and vendor_specs/. Nothing is overwritten.

    Args:
        folder: The repository's folder. It is created if need be, and may hold other files.
        vendors: The names of vendors that come with wheelmend, to copy into vendor_specs/.
        reporter: Receives a warning for each file that exists and differs from the template.

    Returns:
        What was written, and what was kept.

    Raises:
        InputError: The folder cannot be written to, or no such vendor comes with wheelmend.
    """
    root = Path(folder)
    shipped = [load_vendor(name, PACKAGED_SPECS) for name in dict.fromkeys(vendors)]
    files = {path: template_for(path) for path in (*BUILD_FILES, *SETTINGS_FILES)}
    files[f"{LOCAL_SPECS}/schema.json"] = f"{json.dumps(json_schema(), indent=2)}\n".encode()
    is_new: dict[str, bool] = {}
    requirement = None
    if os.path.lexists(root / REQUIREMENTS):
        is_new[REQUIREMENTS] = False
    else:
        origin = find_origin(reporter)
        requirement = origin.requirement
        files |= origin.files

    try:
        for path, content in files.items():
            is_new[path] = write_new(root / path, content)
            if not is_new[path] and not _holds(root / path, content):
                reporter.warn(
                    f"{root / path} exists and differs from wheelmend's, so it was kept. "
                    "To merge the two, run `wheelmend init` in an empty folder."
                )
        for vendor in shipped:
            path = f"{LOCAL_SPECS}/{vendor.name}/"
            is_new[path] = _copy_vendor(vendor, root / path)
    except OSError as error:
        raise InputError(
            f"cannot write here: {error.strerror}",
            where=str(error.filename or root),
            hint="Name a folder that you may write to. A second run adds what is missing.",
        ) from None

    written = tuple(sorted(path for path in is_new if is_new[path]))
    kept = tuple(sorted(path for path in is_new if not is_new[path]))
    return Repository(root, written, kept, requirement)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _copy_vendor(vendor: Vendor, target: Path) -> bool:
    """Copy a vendor's folder unless the target exists, and return whether it was copied."""
    if os.path.lexists(target):
        return False
    with staging_folder(target.parent) as staging:
        copy = staging / vendor.name
        for name, content in vendor.files.items():
            write_new(copy / name, content, executable=name in vendor.executables)
        copy.rename(target)
    return True
