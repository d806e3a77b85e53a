"""Carries a patch's changes from one release to another."""

from collections.abc import Mapping

from wheelmend.formats.markers import Labels
from wheelmend.merging.blocks import BlockMerger
from wheelmend.merging.entries import module_of
from wheelmend.merging.files import FileMerge
from wheelmend.merging.gone import GoneNames
from wheelmend.merging.moving import Mover
from wheelmend.merging.result import LineMerge, MergedPatch, Move
from wheelmend.merging.upgrade import Upgrade, parsed
from wheelmend.planner.stack import on_a_deep_stack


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
    merge = _PatchMerge(Upgrade(base, release), changes, line_merge, labels)
    try:
        return on_a_deep_stack(merge.run)
    finally:
        module_of.cache_clear()


class _PatchMerge:
    def __init__(
        self,
        upgrade: Upgrade,
        changes: Mapping[str, bytes | None],
        line_merge: LineMerge,
        labels: Labels,
    ) -> None:
        self._upgrade, self._changes = upgrade, changes
        self._line_merge, self._labels = line_merge, labels
        self._files: dict[str, FileMerge] = {}
        self._old_paths: dict[str, str] = {}
        self._only_lines: set[str] = set()

    def run(self) -> MergedPatch:
        """Merge all files.

        A change that follows moved code leaves one file and enters another. So when a file turns
        out not to be mergeable by its syntax, all starts again with only the line merge for it.
        """
        while True:
            self._files, self._old_paths = {}, {}
            for path in sorted(self._changes):
                self._start(path)
            mover = Mover(self._upgrade, BlockMerger(self._line_merge), self._only_lines)
            failed = self._merge_syntax(mover) or self._finish()
            if not failed:
                break
            self._only_lines |= failed
        files = [self._files[path] for path in sorted(self._files)]
        changes = {one.path: one.content for one in files if one.content != one.theirs}
        conflicts = [conflict for file in files for conflict in file.conflicts]
        renames = [Move(old, "", new, "") for new, old in self._old_paths.items() if old != new]
        return MergedPatch(changes, tuple(conflicts), (*renames, *mover.moves))

    def _start(self, old_path: str) -> None:
        """Merge a file by lines. If that fails, look for the file under a new name."""
        base, ours = self._upgrade.base.get(old_path), self._changes[old_path]
        file = self._by_lines(old_path, base, ours)
        if base is not None and (file.conflicts or (ours is None and file.theirs is None)):
            path = self._upgrade.new_path_of(old_path)
            if path not in self._changes and path not in self._files:
                file = self._by_lines(path, base, ours)
        self._files[file.path], self._old_paths[file.path] = file, old_path

    def _by_lines(self, path: str, base: bytes | None, ours: bytes | None) -> FileMerge:
        theirs = self._upgrade.release.get(path)
        file = FileMerge(path, base, ours, theirs, self._line_merge, self._labels)
        file.merge_lines()
        return file

    def _python_files(self) -> list[FileMerge]:
        files = self._files.values()
        return [one for one in files if one.is_python and one.path not in self._only_lines]

    def _merge_syntax(self, mover: Mover) -> set[str]:
        """Merge the Python files by their syntax, and return those for which that failed."""
        rests = {file.path: self._follow(mover, file) for file in self._python_files()}
        for path in sorted(mover.arrivals.keys() - self._files.keys()):
            theirs = self._upgrade.release[path]
            self._files[path] = self._by_lines(path, theirs, theirs)
        failed = {path for path in mover.arrivals if not self._files[path].is_python}
        for file in self._python_files():
            try:
                file.merge_syntax(rests.get(file.path), mover.arrivals[file.path])
            except SyntaxError:
                failed.add(file.path)
        return failed

    def _follow(self, mover: Mover, file: FileMerge) -> str | None:
        """Return our version without the changes that follow moved code, if there are any."""
        if file.base is None or file.ours is None:
            return None
        if not file.conflicts:
            mover.note_renames(self._old_paths[file.path], file.path, file.base, file.ours)
            return None
        base, ours = parsed(file.base), parsed(file.ours)
        if base is None or ours is None:
            return None
        rest = mover.follow(self._old_paths[file.path], file.path, base, ours)
        return None if rest == ours.source.text else rest

    def _finish(self) -> set[str]:
        """Write the markers into the Python files, and return those for which that failed."""
        merged = {path: file.content for path, file in self._files.items()}
        gone = GoneNames(self._upgrade, self._changes, merged)
        failed = set()
        for file in self._python_files():
            try:
                file.finish(gone)
            except SyntaxError:
                failed.add(file.path)
        return failed
