"""The files and the metadata of the package under test: upstream's, or the fixed wheel's."""

from __future__ import annotations

import os
from importlib.metadata import Distribution, PathDistribution
from pathlib import Path

ROOT_VARIABLE = "WHEELMEND_PACKAGE_ROOT"


def package_root() -> Path:
    """Return the folder that holds the wheel's files, laid out as in site-packages.

    Raises:
        RuntimeError: wheelmend did not start the check, and WHEELMEND_PACKAGE_ROOT is not set.
    """
    if ROOT_VARIABLE not in os.environ:
        raise RuntimeError(
            "There is no package under test. Run this check with `wheelmend test`, "
            f"or set {ROOT_VARIABLE} to a folder that holds an unpacked wheel."
        )
    return Path(os.environ[ROOT_VARIABLE])


def distribution() -> Distribution:
    """Return the wheel's metadata, such as `.version`, `.requires` and `.entry_points`."""
    (dist_info,) = package_root().glob("*.dist-info")
    return PathDistribution(dist_info)
