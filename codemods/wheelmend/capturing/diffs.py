"""Apply a .patch file to a release, wherever the package is in the diff's repository."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from wheelmend.capturing.changes import Changes, changes_between, without_new_litter
from wheelmend.capturing.draft import workspace_on
from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.diffs.mailbox import split_mailbox
from wheelmend.formats.diffs.model import FileDiff
from wheelmend.formats.diffs.reader import parse_diff
from wheelmend.formats.paths import installed_path
from wheelmend.ops.apply_diff import apply_diffs
from wheelmend.progress import Reporter

_MAX_LISTED_PATHS = 8
_TOP_LEVEL_MODULE = re.compile(r"(?!setup\.py|conftest\.py)[^/]+\.(py|pth)")


class OutsideWheelError(PatchError):
    """A diff changes only files that are not part of the wheel."""

    kind = ErrorKind.NO_SUCH_FILE


@dataclass(frozen=True)
class Layout:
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
        for diff in self.diffs:
            path = self.in_wheel(diff.path)
            if path and diff.path.startswith(self.root):
                known_files += path in files
                # Under a prefix, any README at the top of a repository is in a known folder.
                if not self.prefix or (diff.old is None and path.endswith(".py")):
                    known_folders += path.rpartition("/")[0] in folders
        return known_files, known_folders


def layout_of(data: bytes, files: Collection[str], *, strip: int | None = None) -> Layout:
    """Read a diff or a mailbox, and find where its paths lie. `strip` is as in `patch -p`."""
    paths = {*files, *map(installed_path, files)}
    folders = {path.rpartition("/")[0] for path in paths} - {""}
    layouts = _layouts(data, _top_names(files), strip)
    return max(layouts, key=lambda layout: layout.score(paths, folders))


def changes_in_diff(
    layout: Layout, files: Overlay, reporter: Reporter, *, commit: int | None = None
) -> Changes:
    """Return the changes that a diff, or one commit of a mailbox (from 0), makes to the files.

    Files that are not in the wheel, such as the repository's tests, are skipped with a warning.
    """
    tops = _top_names(files)
    inside = []
    outside = []
    for diff in layout.diffs:
        if commit not in (None, diff.commit):
            continue
        moved = replace(diff, old=layout.in_wheel(diff.old), new=layout.in_wheel(diff.new))
        if diff.path.startswith(layout.root) and _belongs_in_wheel(moved, tops):
            inside.append(moved)
        else:
            outside.append(diff.path)
    if not inside:
        raise OutsideWheelError(
            "this release has none of the files that the diff changes",
            details="\n".join(outside[:_MAX_LISTED_PATHS]),
            hint="Check the vendor and --version. Only files in the wheel can be captured.",
        )
    for name in outside:
        reporter.warn(f"{name} is not part of the wheel: its changes are not captured.")
    workspace = workspace_on(files)
    _apply(inside, workspace, reporter)
    changes = changes_between(files, workspace, workspace.written_since(files))
    return without_new_litter(changes, files, reporter)


def subject_of(data: bytes) -> str:
    """Return the subject of a mailbox's first commit, or "" for any other diff."""
    subjects = (commit.subject for commit in split_mailbox(data) if commit.has_diff)
    return next(subjects, "")


def _top_names(files: Collection[str]) -> set[str]:
    return {path.partition("/")[0] for path in (*files, *map(installed_path, files))}


def _layouts(data: bytes, tops: set[str], strip: int | None) -> Iterator[Layout]:
    """Yield each layout that the diff could have, the most usual first."""
    # With and without the `a/` and `b/` that git adds.
    levels = [1, 0] if strip is None else [strip]
    readings = [parse_diff(data, strip=level) for level in levels]
    readings.sort(key=lambda diffs: sum(diff.problem is not None for diff in diffs))
    for diffs in readings:
        roots = {""}
        for diff in diffs:
            roots.update(diff.path[: slash.end()] for slash in re.finditer("/", diff.path))
        for root in sorted(roots):
            yield Layout(diffs, root=root)
    for diffs in readings:
        for top in sorted(tops):
            yield Layout(diffs, prefix=f"{top}/")


def _belongs_in_wheel(diff: FileDiff, tops: set[str]) -> bool:
    """Return whether a diff is for one of the wheel's top-level names, or adds a module there."""
    path = diff.path
    if diff.old is None and _TOP_LEVEL_MODULE.fullmatch(path):
        return True
    return path.partition("/")[0] in tops or diff.old in tops


def _apply(diffs: Sequence[FileDiff], workspace: Workspace, reporter: Reporter) -> None:
    """Apply the diffs, and warn of each file that already has its changes."""
    try:
        for diff, changed in apply_diffs(diffs, workspace):
            if not changed:
                reporter.warn(f"{diff.path} has the diff's changes already.")
    except PatchError as error:
        if error.kind is ErrorKind.PROTECTED_FILE:
            error.hint = "Remove this file from the diff."
        else:
            error.hint = "Give the release that the diff was made for, with --version or --from."
        raise
    for warning in workspace.warnings:
        reporter.warn(warning)
