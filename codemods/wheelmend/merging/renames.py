"""Finds the new name of a file or a folder that upstream renamed, and the new copies of a file."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from posixpath import basename, dirname, splitext

from wheelmend.formats.text import PYTHON_SUFFIXES

_MIN_SHARE_KEPT = 0.5  # of a file's lines, for another file to count as its new name
_MIN_SHARE_OF_DATA = 0.95  # two settings files for different things share most lines
_MIN_SHARE_IN_COPY = 0.75
_MAX_SHARE_IN_STUB = 0.25  # a file that keeps less may be a stub that points to the new name
_MIN_LEAD = 0.15
_SAME_NAME_BONUS = 0.2
_IMPORT_LINE = re.compile(rb"(from[\w.]+)?import")


class Renames:
    """Compares the files of a base with those that only the new release has."""

    def __init__(self, base: Mapping[str, bytes], release: Mapping[str, bytes]) -> None:
        self._base, self._release = base, release
        self._new_files: dict[str, dict[str, Counter[bytes]]] = {}

    def new_path_of(self, path: str) -> str:
        """Return the path that a file of the base has in the new release, or else the old one."""
        lines = _lines_in(self._base[path])
        if (
            path in self._release
            and _share(lines, _lines_in(self._release[path])) > _MAX_SHARE_IN_STUB
        ):
            return path
        scores = {}
        for candidate, new in self._new_files_like(path).items():
            share = _share(lines, new)
            is_namesake = basename(candidate) == basename(path)
            is_data = not is_namesake and not path.endswith(PYTHON_SUFFIXES)
            if share >= (_MIN_SHARE_OF_DATA if is_data else _MIN_SHARE_KEPT):
                scores[candidate] = share + (_SAME_NAME_BONUS if is_namesake else 0)
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        if not ranked or (len(ranked) > 1 and scores[ranked[1]] > scores[ranked[0]] - _MIN_LEAD):
            return path
        best, deleted = ranked[0], (old for old in self._base if old not in self._release)
        is_clear = basename(best) == basename(path) or not self._has_rival(path, best, deleted)
        return best if is_clear else path

    def copies_of(self, path: str, unpatched: Iterable[str]) -> Iterator[str]:
        """Yield the new files that are mostly this old one, and less like any of the others."""
        lines = _lines_in(self._base[path])
        others = [other for other in unpatched if splitext(other)[1] == splitext(path)[1]]
        for new_path, new in self._new_files_like(path).items():
            is_alike = min(_share(lines, new), _share(new, lines)) >= _MIN_SHARE_IN_COPY
            if is_alike and not self._has_rival(path, new_path, others):
                yield new_path

    def why_left_behind(self, path: str) -> str:
        """Return why a file that the patch adds may be in the wrong folder, or "".

        base    ops/a.py
        ours    ops/a.py  ops/npu.py
        theirs  kernels/a.py
        """
        folder = dirname(path)
        while folder and not any(old.startswith(f"{folder}/") for old in self._base):
            folder = dirname(folder)
        siblings = [old for old in self._base if folder and old.startswith(f"{folder}/")]
        gone = [old for old in siblings if old not in self._release]
        if 2 * len(gone) < len(siblings) or not gone:
            return ""
        homes = Counter(dirname(self.new_path_of(old)) for old in gone if dirname(old) == folder)
        del homes[folder]
        if homes:
            ((home, _),) = homes.most_common(1)
            return (
                f"upstream moved the files of {folder}/ to {home}/: move this one too, or keep it"
            )
        return f"upstream removed the folder {folder}/" if gone == siblings else ""

    def _has_rival(self, path: str, new_path: str, others: Iterable[str]) -> bool:
        """Return whether another old file is as much like the new one."""
        lines = self._new_files_like(path)[new_path]
        own = _share(lines, _lines_in(self._base[path]))
        rivals = (other for other in others if other != path)
        return any(_share(lines, _lines_in(self._base[other])) >= own for other in rivals)

    def _new_files_like(self, path: str) -> dict[str, Counter[bytes]]:
        """Return the lines of each file with this one's suffix that only the new release has."""
        suffix = splitext(path)[1]
        if suffix not in self._new_files:
            self._new_files[suffix] = {
                new: _lines_in(self._release[new])
                for new in self._release
                if splitext(new)[1] == suffix and new not in self._base
            }
        return self._new_files[suffix]


def has_change(content: bytes, old: bytes, new: bytes) -> bool:
    """Return whether a file has the lines that a change adds, and lacks those that it removes."""
    lines, before, after = map(_lines_in, (content, old, new))
    has_added = all(lines[line] > before[line] for line in after - before)
    return has_added and all(lines[line] < before[line] for line in before - after)


def _lines_in(content: bytes) -> Counter[bytes]:
    """Count the lines that say something, in a form that most reformatting leaves alone."""
    if b"\0" in content:
        return Counter([content])
    lines = content.translate(None, b" \t\r\"',").split(b"\n")
    lines = [line for line in lines if line.strip(b"()[]{}:") and line[:1] != b"#"]
    # Unrelated modules have the same imports, so those count only where there is nothing else.
    return Counter([line for line in lines if not _IMPORT_LINE.match(line)] or lines)


def _share(lines: Counter[bytes], others: Counter[bytes]) -> float:
    """Return the share of these lines that are among the others."""
    shared = sum(min(lines[line], others[line]) for line in lines.keys() & others.keys())
    return shared / lines.total() if lines else 0
