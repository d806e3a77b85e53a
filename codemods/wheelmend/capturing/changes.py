"""The changes that a user made to a release's files."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from wheelmend.formats.protected import is_written_by_wheelmend

_WRITTEN_BY_INSTALLERS = re.compile(r"[^/]+\.dist-info/(INSTALLER|REQUESTED|direct_url\.json)")


@dataclass(frozen=True)
class Changes:
    """What differs from a release, by path in the wheel.

    Attributes:
        files: The new bytes of each changed file, or None if it was deleted.
        executable: The new execute bit of each file whose bit changed.
    """

    files: Mapping[str, bytes | None]
    executable: Mapping[str, bool] = field(default_factory=dict)


def is_generated(path: str) -> bool:
    """Return whether Python, an installer or wheelmend writes this file, so no fix can hold it."""
    return (
        path.endswith((".pyc", ".pyo"))
        or is_written_by_wheelmend(path)
        or bool(_WRITTEN_BY_INSTALLERS.fullmatch(path))
    )
