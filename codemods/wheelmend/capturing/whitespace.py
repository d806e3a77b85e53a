"""Find the changes that touch only whitespace, as an editor's "format on save" makes them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from wheelmend.capturing.changes import Changes
from wheelmend.formats.syntax import means_the_same
from wheelmend.formats.text import PYTHON_SUFFIXES, newline_of
from wheelmend.formats.wording import list_some
from wheelmend.progress import Reporter

_LINE_BREAKS = (b"\n", b"\r")


def split_whitespace(
    changes: Changes, files: Mapping[str, bytes]
) -> tuple[Changes, dict[str, list[int]]]:
    """Return the changes without those of whitespace alone, and the lines that had such a change.

    The line numbers are those of the edited files, by path.
    """
    rest = dict(changes.files)
    lines_by_path = {}
    for path, new in sorted(changes.files.items()):
        if new is None or path not in files or b"\0" in new or ".dist-info/" in path:
            continue
        restored, lines = _with_old_whitespace(path, files[path], new)
        if not lines or (path.endswith(PYTHON_SUFFIXES) and not means_the_same(restored, new)):
            continue
        lines_by_path[path] = lines
        rest[path] = restored
        if restored == files[path] and path not in changes.executable:
            del rest[path]
    return replace(changes, files=rest), lines_by_path


def sifted(
    changes: Changes, files: Mapping[str, bytes], reporter: Reporter, *, ignore: bool
) -> tuple[Changes, dict[str, list[int]]]:
    """Say where only whitespace changed. Return as `split_whitespace` does, if that is ignored."""
    essential, lines_by_path = split_whitespace(changes, files)
    for path, lines in lines_by_path.items():
        listed = list_some([str(line) for line in lines])
        where = f"{path}, {'line' if len(lines) == 1 else 'lines'} {listed}"
        if ignore:
            reporter.note(f"Leaving out changes of whitespace alone in {where}")
        else:
            reporter.warn(
                f"Only whitespace changed in {where}. --ignore-whitespace leaves that out."
            )
    return essential if ignore else changes, lines_by_path


def _with_old_whitespace(path: str, old: bytes, new: bytes) -> tuple[bytes, list[int]]:
    """Return the new content with its whitespace changes undone, and the numbers of those lines."""
    before, after = old.splitlines(keepends=True), new.splitlines(keepends=True)
    newline = newline_of(old)
    result: list[bytes] = []
    numbers = []
    matcher = SequenceMatcher(None, _stripped(before), _stripped(after))
    for tag, i, i_stop, j, j_stop in matcher.get_opcodes():
        removed, added = before[i:i_stop], after[j:j_stop]
        if removed and not removed[-1].endswith(_LINE_BREAKS) and j_stop < len(after):
            removed[-1] += newline  # it is no longer the last line
        if tag == "equal":
            pairs = enumerate(zip(removed, added, strict=True), j + 1)
            numbers += [number for number, (was, line) in pairs if was != line]
            result += removed
        elif _is_layout(path, removed, after, range(j, j_stop)):
            numbers.append(j + 1)
            result += removed
        elif newline != newline_of(new):
            result += [re.sub(rb"\r?\n", newline, line) for line in added]
        else:
            result += added
    return b"".join(result), numbers


def _is_layout(path: str, removed: list[bytes], after: list[bytes], added: range) -> bool:
    """Return whether some lines of `after` differ from the removed ones only in their layout."""
    words = _words(removed)
    if words != _words(after[added.start : added.stop]):
        return False
    if not words or not path.endswith(PYTHON_SUFFIXES):
        return not words  # in YAML or a Makefile, an indent has a meaning
    # An indent, or a space in a string, is part of what the code means.
    undone = [*after[: added.start], *removed, *after[added.stop :]]
    return means_the_same(b"".join(undone), b"".join(after))


def _stripped(lines: Sequence[bytes]) -> list[bytes]:
    return [line.rstrip() for line in lines]


def _words(lines: Sequence[bytes]) -> list[bytes]:
    return re.findall(rb"\w+|\S", b"".join(lines))
