"""Carries a patch's changes from one release to another."""

from collections.abc import Mapping

from wheelmend.editing.overlay import Overlay
from wheelmend.formats.markers import Labels
from wheelmend.merging.blocks import BlockMerger
from wheelmend.merging.entries import module_of
from wheelmend.merging.files import FileMerge
from wheelmend.merging.following import Follower
from wheelmend.merging.renames import Renames
from wheelmend.merging.result import Conflict, LineMerge, MergedPatch, Move


def merge_patch(
    base: Mapping[str, bytes],
    changes: Mapping[str, bytes | None],
    release: Mapping[str, bytes],
    *,
    line_merge: LineMerge,
    labels: Labels,
) -> MergedPatch:
    """Merge what a patch changed with what upstream changed. `Judge` says if the result works.

    Args:
        base: The files that the patch was applied to.
        changes: What the patch made of them. None is a deleted file.
        release: The files of the new release.
        line_merge: The merge to try first, and the only one for files that are not Python.
        labels: The names for the conflict markers.
    """
    renames = Renames(base, release)

    def merge_at(path: str, old: bytes | None, ours: bytes | None) -> FileMerge:
        return FileMerge(path, old, ours, release.get(path), line_merge, labels)

    files: dict[str, FileMerge] = {}  # by their new path
    old_paths = {}
    for old_path, ours in sorted(changes.items()):
        file = merge_at(old_path, base.get(old_path), ours)
        if file.base is not None and (file.theirs is None or file.by_lines.conflicts):
            path = renames.new_path_of(old_path)
            if path not in changes and path not in files:
                file = merge_at(path, file.base, ours)
        files[file.path], old_paths[file.path] = file, old_path

    def can_hold(path: str, draft: str) -> bool:
        if path not in files:
            files[path] = merge_at(path, release[path], release[path])
        file = files[path]
        return bool(file.ours is not None and file.modules and file.finished(draft))

    follower = Follower(base, Overlay(base, changes), release, BlockMerger(line_merge), can_hold)
    for path, old_path in old_paths.items():
        file = files[path]
        is_clean = not file.by_lines.conflicts
        if file.base is not None and file.modules and (is_clean or file.ours is not None):
            follower.follow(old_path, path, file.modules, is_clean=is_clean)

    merged_files, conflicts = {}, []
    for path, file in sorted(files.items()):
        renamed = {m.old_scope: m.new_scope for m in follower.moves if m.new_path == path}
        merged = file.merged(follower.carried[path], renamed)
        is_new = file.base is None and file.theirs is None and file.ours is not None
        if is_new and (reason := renames.why_left_behind(path)):
            merged = file.disputed(reason)
        if merged.content != file.theirs:
            merged_files[path] = merged.content
        conflicts += [Conflict(path, line, reason) for line, reason in merged.conflicts]
    module_of.cache_clear()
    moves = [Move(old, "", new, "") for new, old in old_paths.items() if old != new]
    return MergedPatch(merged_files, tuple(conflicts), (*moves, *follower.moves))
