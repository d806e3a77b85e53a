"""The changes that a .patch file makes to a release, wherever its repository keeps the package."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from email import message_from_bytes, policy

from wheelmend.capturing.changes import Changes
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError
from wheelmend.formats.diffs.reader import FileDiff, parse_diff
from wheelmend.ops.apply_diff import apply_file_diff
from wheelmend.progress import Reporter


def changes_in_diff(data: bytes, files: Mapping[str, bytes], reporter: Reporter) -> Changes:
    """Files that no wheel has, such as the repository's tests, are passed over with a warning."""
    tops = {path.partition("/")[0] for path in files}
    folders = {path.rpartition("/")[0] for path in files} - {""}

    def fit(layout: tuple[Sequence[FileDiff], str, str]) -> tuple[int, int]:
        diffs, root, prefix = layout
        paths = [prefix + _name(one)[len(root) :] for one in diffs if _name(one).startswith(root)]
        return sum(path in files for path in paths), sum(
            path.rpartition("/")[0] in folders for path in paths
        )

    diffs, root, prefix = max(_layouts(data, tops), key=fit)
    workspace = Workspace(files)
    outside = []
    for diff in diffs:
        old, new = (name and prefix + name.removeprefix(root) for name in (diff.old, diff.new))
        path = new or old or ""
        is_new_module = old is None and re.fullmatch(
            r"(?!setup\.py|conftest\.py)[^/]+\.(py|pth)", path
        )
        if _name(diff).startswith(root) and (is_new_module or {path.partition("/")[0], old} & tops):
            _apply(replace(diff, old=old, new=new), workspace, reporter)
        else:
            outside.append(_name(diff))
    if len(outside) == len(diffs):
        raise PatchError(
            "this release has none of the files that the diff changes",
            details="\n".join(outside[:8]),
            hint="Check the vendor and --version. Only files in the wheel can be captured.",
        )
    for name in outside:
        reporter.warn(f"{name} is no part of the wheel: its changes are not captured.")
    changed = {
        path: workspace.read(path) if path in workspace else None for path in workspace.changes
    }
    was = Workspace(files).is_executable
    return Changes(
        changed, {path: now for path, now in workspace.executable.items() if now != was(path)}
    )


def subject_of(data: bytes) -> str:
    """The subject of a diff from `git format-patch`; of any other, nothing."""
    if not data.startswith(b"From"):
        return ""
    subject = str(message_from_bytes(data, policy=policy.default).get("Subject", ""))
    return re.sub(r"^\[PATCH[^\]]*\]\s*", "", subject).encode(errors="replace").decode()


def _layouts(data: bytes, tops: set[str]) -> Iterator[tuple[Sequence[FileDiff], str, str]]:
    """Each reading of the diff's paths: a folder to take off their front, and one to put there."""
    readings = []
    with suppress(SpecError):
        readings.append(parse_diff(data, strip=1))
    try:
        readings.append(parse_diff(data, strip=0))
    except SpecError:
        if not readings:
            raise
    for diffs in readings:
        roots = {
            _name(one)[: slash.end()] for one in diffs for slash in re.finditer("/", _name(one))
        }
        yield from ((diffs, root, "") for root in ["", *sorted(roots)])
    for diffs in readings:
        yield from ((diffs, "", f"{top}/") for top in sorted(tops))


def _apply(diff: FileDiff, workspace: Workspace, reporter: Reporter) -> None:
    try:
        if not apply_file_diff(diff, workspace):
            reporter.warn(f"{_name(diff)} has the diff's changes already.")
    except PatchError as error:
        error.where = error.where or _name(diff)
        error.hint = "Give the release that the diff was made for, with --version or --from."
        raise


def _name(diff: FileDiff) -> str:
    return diff.new or diff.old or ""
