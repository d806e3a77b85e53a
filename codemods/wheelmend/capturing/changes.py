"""The changes that a user made to a release's files, and which of them no patch should hold."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from wheelmend.editing.overlay import Overlay, overlaid
from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.markers import marker_lines
from wheelmend.formats.paths import installed_path
from wheelmend.formats.protected import is_written_by_wheelmend
from wheelmend.formats.selection import (
    Objection,
    Selection,
    is_for_tests_docs_or_ci,
    objection_to_new_file,
)

_GENERATED = re.compile(
    r"(^|/)__pycache__/|^[^/]+\.dist-info/(RECORD|INSTALLER|REQUESTED|direct_url\.json)$"
)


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
    """Return whether Python or an installer writes this file anew, so no change to it counts."""
    return bool(_GENERATED.search(path))


def selected(changes: Changes, before: Collection[str], selection: Selection) -> Changes:
    """Return the changes that belong in a patch. Raise if the user must decide on a file."""
    tops = top_names(before)
    taken = [
        path
        for path in sorted(changes.files)
        if not is_generated(path) and selection.takes(path, objection_to(path, before, tops))
    ]
    selection.require_decided()
    modes = {path: changes.executable[path] for path in taken if path in changes.executable}
    return Changes({path: changes.files[path] for path in taken}, modes)


def objection_to(path: str, before: Collection[str], tops: Collection[str]) -> Objection | None:
    """Return what speaks against a change to a file, in a wheel with these files and top names."""
    if is_written_by_wheelmend(path):
        return Objection("wheelmend writes this file itself", can_be_included=False)
    if path.endswith((".pyc", ".pyo")):
        return Objection("it is bytecode")
    if path in before:
        return None
    is_beside_package = installed_path(path).partition("/")[0] not in tops
    if is_beside_package and is_for_tests_docs_or_ci(path):
        return Objection("it is for tests, docs or CI", is_certain=True)
    objection = objection_to_new_file(path)
    if is_beside_package and not objection:
        return Objection("it would be installed outside the package")
    return objection


def require_no_markers(changes: Changes, before: Mapping[str, bytes]) -> None:
    """Raise if a changed file has a conflict that is not resolved."""
    places = [
        f"{path}:{line}"
        for path, new in changes.files.items()
        if new and re.search(rb"(?m)^(<{7}|>{7}) ", new)  # `=======` alone underlines a heading
        for line in marker_lines(new, own_lines=before.get(path, b""))
    ]
    if places:
        raise PatchError(
            "conflict markers are left, so nothing was written",
            kind=ErrorKind.CONFLICT,
            details="\n".join(places),
            hint="Resolve those conflicts, and run this command again.",
        )


def top_names(paths: Collection[str]) -> set[str]:
    """Return the top-level files and folders of a wheel, as stored and as installed."""
    return {path.partition("/")[0] for path in (*paths, *map(installed_path, paths))}
