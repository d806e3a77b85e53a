"""Apply hunks to a file. A hunk may have moved if its place is certain, but there is no fuzz."""

from codecs import BOM_UTF8
from collections.abc import Sequence

from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.diffs.model import ADDED, CONTEXT, FileDiff, Hunk, has_blob_id
from wheelmend.formats.diffs.places import (
    UPSTREAM_CHANGED,
    HunkMatch,
    describe,
    matches,
    places_of,
)
from wheelmend.formats.text import lines_with_endings, newline_of


def apply_hunks(source: bytes, diff: FileDiff) -> bytes | None:
    """Return the patched file, or None if every hunk is applied already.

    The file keeps its line endings and its byte order mark, unless the diff changes them.

    Raises:
        PatchError: A hunk has no certain place, or only some of the hunks are applied already.
    """
    if not diff.hunks:
        return source
    bom = BOM_UTF8 if source.startswith(BOM_UTF8) and not _shows_bom(diff.hunks) else b""
    lines = lines_with_endings(source.removeprefix(bom))
    rows = None
    if has_blob_id(source, diff.old_blob):
        rows = _stated_rows(diff.hunks, lines)
    if rows is None:
        is_result = has_blob_id(source, diff.new_blob)
        if is_result and all(_is_applied_as_stated(hunk, lines) for hunk in diff.hunks):
            return None
        places = places_of(diff.hunks, lines)
        if all(place.is_applied for place in places):
            return None
        _check_none_applied(diff.hunks, places)
        rows = [place.row for place in places]
    return bom + _splice(lines, diff.hunks, rows, newline_of(source))


def _shows_bom(hunks: Sequence[Hunk]) -> bool:
    """Return whether the diff has the byte order mark in its own lines."""
    return any(text.startswith(BOM_UTF8) for _, text in hunks[0].lines)


def _stated_rows(hunks: Sequence[Hunk], lines: list[bytes]) -> list[int] | None:
    """Return the rows that the `@@` lines give, or None if some hunk's old lines are elsewhere."""
    for hunk in hunks:
        is_there = any(place.is_stated and not place.is_applied for place in matches(hunk, lines))
        if hunk.old and not is_there:
            return None
    return [hunk.old_row for hunk in hunks]


def _is_applied_as_stated(hunk: Hunk, lines: list[bytes]) -> bool:
    is_there = any(place.is_stated and place.is_applied for place in matches(hunk, lines))
    return is_there or not hunk.new


def _check_none_applied(hunks: Sequence[Hunk], places: list[HunkMatch]) -> None:
    for hunk, place in zip(hunks, places, strict=True):
        if place.is_applied:
            raise PatchError(
                f"the diff is half applied: {describe(hunk)} is there, and others are not",
                kind=ErrorKind.HALF_APPLIED,
                hint="Take that hunk out of the diff, or start from unpatched files.",
            )


def _splice(lines: list[bytes], hunks: Sequence[Hunk], rows: list[int], newline: bytes) -> bytes:
    """Return the file with each hunk applied at its row."""
    patched: list[bytes] = []
    position = 0
    for hunk, row in zip(hunks, rows, strict=True):
        if row < position:
            raise PatchError(
                f"{describe(hunk)} fits only above the one before it", hint=UPSTREAM_CHANGED
            )
        patched += lines[position:row]
        position = row + len(hunk.old)
        patched += _new_lines(hunk, lines[row:position], newline)
    patched += lines[position:]

    # The old last line may lack an ending, and may no longer be the last.
    ended = [line if line.endswith(b"\n") else line + newline for line in patched[:-1]]
    return b"".join(ended + patched[-1:])


def _new_lines(hunk: Hunk, replaced: list[bytes], newline: bytes) -> list[bytes]:
    """Return the lines that take the place of those that the hunk matched."""
    has_other_endings = False
    for ours, theirs in zip(replaced, hunk.old, strict=True):
        if ours != theirs and ours.endswith(b"\n") and theirs.endswith(b"\n"):
            has_other_endings = True

    old_lines = iter(replaced)
    new_lines = []
    for mark, text in hunk.lines:
        if mark != ADDED:
            old_line = next(old_lines)
            if mark == CONTEXT:
                new_lines.append(old_line)
        elif has_other_endings and text.endswith(b"\n"):
            new_lines.append(text.removesuffix(b"\n").removesuffix(b"\r") + newline)
        else:
            new_lines.append(text)
    return new_lines
