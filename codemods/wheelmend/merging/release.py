"""Carries a patch's changes from one release to another."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from wheelmend.editing.overlay import Overlay
from wheelmend.formats.markers import Labels
from wheelmend.merging.blocks import BlockMerger
from wheelmend.merging.entries import module_of
from wheelmend.merging.files import FileMerge
from wheelmend.merging.following import Follower
from wheelmend.merging.renames import Renames
from wheelmend.merging.result import Conflict, LineMerge, MergedPatch, Move
from wheelmend.planner.stack import on_a_deep_stack


def merge_patch(
    base: Mapping[str, bytes],
    changes: Mapping[str, bytes | None],
    release: Mapping[str, bytes],
    *,
    line_merge: LineMerge,
    labels: Labels,
) -> MergedPatch:
    """Merge what a patch changed with what upstream changed. `judge` says if the result works.

    Args:
        base: The files that the patch was applied to.
        changes: What the patch made of them. None is a deleted file.
        release: The files of the new release.
        line_merge: The merge to try first, and the only one for files that are not Python.
        labels: The names for the conflict markers.
    """
    merge = _PatchMerge(base, changes, release, line_merge, labels)
    try:
        return on_a_deep_stack(merge.run)
    finally:
        module_of.cache_clear()


@dataclass(frozen=True)
class _PatchMerge:
    base: Mapping[str, bytes]
    changes: Mapping[str, bytes | None]
    release: Mapping[str, bytes]
    line_merge: LineMerge
    labels: Labels

    def run(self) -> MergedPatch:
        by_old_path = self._patched_files()
        files = {file.path: file for file in by_old_path.values()}

        def can_hold(path: str, draft: str) -> bool:
            if path not in files:
                files[path] = self._file(path, self.release[path], self.release[path])
            file = files[path]
            return bool(file.ours is not None and file.modules and file.finished(draft))

        patched = Overlay(self.base, self.changes)
        follower = Follower(
            self.base, patched, self.release, BlockMerger(self.line_merge), can_hold
        )
        for old_path, file in by_old_path.items():
            if file.base is not None and file.modules:
                is_clean = not file.by_lines.conflicts
                if is_clean or file.ours is not None:
                    follower.follow(old_path, file.path, file.modules, is_clean=is_clean)
        changes, conflicts = {}, []
        for path, file in sorted(files.items()):
            renamed = {m.old_scope: m.new_scope for m in follower.moves if m.new_path == path}
            merged = file.merged(follower.carried[path], renamed)
            is_new = file.base is None and file.theirs is None and file.ours is not None
            if is_new and (reason := self._renames.why_left_behind(path)):
                merged = file.disputed(reason)
            if merged.content != file.theirs:
                changes[path] = merged.content
            conflicts += [Conflict(path, line, reason) for line, reason in merged.conflicts]
        paths = {old: file.path for old, file in by_old_path.items()}
        renames = [Move(old, "", new, "") for old, new in paths.items() if old != new]
        return MergedPatch(changes, tuple(conflicts), (*renames, *follower.moves))

    @cached_property
    def _renames(self) -> Renames:
        return Renames(self.base, self.release)

    def _patched_files(self) -> dict[str, FileMerge]:
        """Return the files by their old path. One that does not merge may have a new name."""
        files: dict[str, FileMerge] = {}
        for old_path, ours in sorted(self.changes.items()):
            base = self.base.get(old_path)
            file = self._file(old_path, base, ours)
            if base is not None and (file.theirs is None or file.by_lines.conflicts):
                path = self._renames.new_path_of(old_path)
                if path not in self.changes and all(path != known.path for known in files.values()):
                    file = self._file(path, base, ours)
            files[old_path] = file
        return files

    def _file(self, path: str, base: bytes | None, ours: bytes | None) -> FileMerge:
        return FileMerge(path, base, ours, self.release.get(path), self.line_merge, self.labels)
