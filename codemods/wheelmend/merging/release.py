"""Carries a patch's changes from one release to another."""

from collections.abc import Mapping

from wheelmend.merging.result import Conflict, Labels, LineMerge, MergedPatch


def merge_patch(
    base: Mapping[str, bytes],
    changes: Mapping[str, bytes | None],
    release: Mapping[str, bytes],
    *,
    line_merge: LineMerge,
    labels: Labels,
) -> MergedPatch:
    """Merge what a patch changed with what upstream changed.

    Args:
        base: The files that the patch was applied to.
        changes: What the patch made of them. None is a deleted file.
        release: The files of the new release.
        line_merge: The merge to try first, and the only one for files that are not Python.
        labels: The names for the conflict markers.
    """
    merged: dict[str, bytes | None] = {}
    conflicts = []
    for path, ours in sorted(changes.items()):
        old, theirs = base.get(path), release.get(path)
        if theirs == old:
            merged[path] = ours
        elif theirs != ours:
            content, _ = line_merge(old or b"", ours or b"", theirs or b"", labels)
            merged[path] = content
            for number, line in enumerate(content.splitlines(), 1):
                if line.startswith(b"<<<<<<< "):
                    conflicts.append(Conflict(path, number, "both sides changed these lines"))
    return MergedPatch(merged, tuple(conflicts))
