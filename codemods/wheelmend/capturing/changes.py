"""The changes that a user made to a release's files, and which of them no patch should hold."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from wheelmend.editing.overlay import Overlay, overlaid
from wheelmend.formats.litter import in_tool_folder, is_likely_litter
from wheelmend.formats.protected import is_written_by_wheelmend
from wheelmend.progress import Reporter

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

    def over(self, files: Mapping[str, bytes]) -> Overlay:
        """Return these files with the changes made."""
        return overlaid(files, self.files, self.executable)


def changes_between(old: Overlay, new: Overlay, paths: Iterable[str]) -> Changes:
    """Return what differs between two states of these files."""
    files = {}
    modes = {}
    for path in sorted(set(paths)):
        if path in new.executable and new.is_executable(path) != old.is_executable(path):
            modes[path] = new.is_executable(path)
        if path in modes or new.get(path) != old.get(path):
            files[path] = new.get(path)
    return Changes(files, modes)


def is_generated(path: str) -> bool:
    """Return whether Python, an installer or wheelmend writes this file, so no fix can hold it."""
    return (
        path.endswith((".pyc", ".pyo"))
        or is_written_by_wheelmend(path)
        or bool(_WRITTEN_BY_INSTALLERS.fullmatch(path))
    )


def without_litter(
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


def without_new_litter(changes: Changes, upstream: Collection[str], reporter: Reporter) -> Changes:
    """Return the changes without the litter that they add, and without generated files."""
    kept = without_litter(changes.files, upstream, reporter)
    for path in changes.files:
        if path in upstream and path not in kept:
            warn_of_generated(path, reporter)
    return Changes(
        {path: new for path, new in changes.files.items() if path in kept},
        {path: bit for path, bit in changes.executable.items() if path in kept},
    )


def warn_of_generated(path: str, reporter: Reporter) -> None:
    reporter.warn(f"{path} differs from upstream's, but is a generated file: it is not captured.")
