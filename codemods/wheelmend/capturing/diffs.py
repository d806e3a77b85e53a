"""Apply a .patch file to a release, wherever the package is in the diff's repository."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from email import message_from_bytes, policy

from wheelmend.capturing.changes import Changes
from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError
from wheelmend.formats.diffs.reader import FileDiff, parse_diff
from wheelmend.ops.apply_diff import apply_file_diff
from wheelmend.progress import Reporter

_MAX_LISTED_PATHS = 8
_TOP_LEVEL_MODULE = re.compile(r"(?!setup\.py|conftest\.py)[^/]+\.(py|pth)")


@dataclass(frozen=True)
class _Layout:
    """One way to map the paths of a diff to paths in the wheel.

    Attributes:
        diffs: The parsed diff of each file.
        root: A folder to remove from the start of each path, such as `src/`.
        prefix: A folder to put there, for a diff that was made inside the package.
    """

    diffs: Sequence[FileDiff]
    root: str = ""
    prefix: str = ""

    def in_wheel(self, name: str | None) -> str | None:
        """Return the path in the wheel for a path in the diff. None stands for no file."""
        return self.prefix + name.removeprefix(self.root) if name else None

    def score(self, files: Collection[str], folders: Collection[str]) -> tuple[int, int]:
        """Count the paths that are files of the wheel, and those that are in its folders."""
        known_files = known_folders = 0
        for name in map(_name, self.diffs):
            path = self.in_wheel(name)
            if path and name.startswith(self.root):
                known_files += path in files
                known_folders += path.rpartition("/")[0] in folders
        return known_files, known_folders


def changes_in_diff(data: bytes, files: Mapping[str, bytes], reporter: Reporter) -> Changes:
    """Return the changes that a diff makes to a release's files.

    Files that are not in the wheel, such as the repository's tests, are skipped with a warning.
    """
    tops = {path.partition("/")[0] for path in files}
    folders = {path.rpartition("/")[0] for path in files} - {""}
    layout = max(_layouts(data, tops), key=lambda layout: layout.score(files, folders))
    workspace = Workspace(files)
    outside = []
    for diff in layout.diffs:
        moved = replace(diff, old=layout.in_wheel(diff.old), new=layout.in_wheel(diff.new))
        if _name(diff).startswith(layout.root) and _belongs_in_wheel(moved, tops):
            _apply(moved, workspace, reporter)
        else:
            outside.append(_name(diff))
    if len(outside) == len(layout.diffs):
        raise PatchError(
            "this release has none of the files that the diff changes",
            kind=ErrorKind.NO_SUCH_FILE,
            details="\n".join(outside[:_MAX_LISTED_PATHS]),
            hint="Check the vendor and --version. Only files in the wheel can be captured.",
        )
    for name in outside:
        reporter.warn(f"{name} is not part of the wheel: its changes are not captured.")
    original = Overlay(files)
    modes = {
        path: executable
        for path, executable in workspace.executable.items()
        if executable != original.is_executable(path)
    }
    changed = {
        path: workspace.read(path) if path in workspace else None for path in workspace.changes
    }
    return Changes(changed, modes)


def subject_of(data: bytes) -> str:
    """Return the subject of a diff from `git format-patch`, or "" for any other diff."""
    if not data.startswith(b"From"):
        return ""
    subject = str(message_from_bytes(data, policy=policy.default).get("Subject", ""))
    return re.sub(r"^\[PATCH[^\]]*\]\s*", "", subject).encode(errors="replace").decode()


def _layouts(data: bytes, tops: set[str]) -> Iterator[_Layout]:
    """Yield each layout that the diff could have, the most usual first."""
    readings = []  # with and without the `a/` and `b/` that git adds
    with suppress(SpecError):
        readings.append(parse_diff(data, strip=1))
    try:
        readings.append(parse_diff(data, strip=0))
    except SpecError:
        if not readings:
            raise
    for diffs in readings:
        roots = {""}
        for name in map(_name, diffs):
            roots.update(name[: slash.end()] for slash in re.finditer("/", name))
        for root in sorted(roots):
            yield _Layout(diffs, root=root)
    for diffs in readings:
        for top in sorted(tops):
            yield _Layout(diffs, prefix=f"{top}/")


def _belongs_in_wheel(diff: FileDiff, tops: set[str]) -> bool:
    """Return whether a diff is for one of the wheel's top-level names, or adds a module there."""
    path = _name(diff)
    if diff.old is None and _TOP_LEVEL_MODULE.fullmatch(path):
        return True
    return path.partition("/")[0] in tops or diff.old in tops


def _apply(diff: FileDiff, workspace: Workspace, reporter: Reporter) -> None:
    """Apply the diff of one file, and warn if the file already has its changes."""
    try:
        if not apply_file_diff(diff, workspace):
            reporter.warn(f"{_name(diff)} has the diff's changes already.")
    except PatchError as error:
        error.locate(path=_name(diff))
        if error.kind is ErrorKind.PROTECTED_FILE:
            error.hint = "Remove this file from the diff."
        else:
            error.hint = "Give the release that the diff was made for, with --version or --from."
        raise


def _name(diff: FileDiff) -> str:
    return diff.new or diff.old or ""
