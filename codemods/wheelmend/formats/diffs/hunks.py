"""Apply hunks to a file. A hunk may have moved if its place is certain, but there is no fuzz."""

from codecs import BOM_UTF8
from collections.abc import Callable, Sequence

from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.diffs.model import ADDED, CONTEXT, FileDiff, Hunk, has_blob_id
from wheelmend.formats.diffs.places import (
    MORE_CONTEXT,
    UPSTREAM_CHANGED,
    HunkMatch,
    candidates,
    describe,
    fits_at,
    matches,
)
from wheelmend.formats.text import lines_with_endings, newline_of


def apply_hunks(source: bytes, diff: FileDiff, *, warn: Callable[[str], None]) -> bytes | None:
    """Return the patched file, or None if every hunk is applied already.

    The file keeps its line endings and its byte order mark, unless the diff changes them.

    Args:
        source: The file.
        diff: The changes to it.
        warn: Is told when only a line number chose between several places.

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
        is_other_file = bool(diff.old_blob) and not has_blob_id(source, diff.old_blob)
        places = _choose_places(diff.hunks, lines, is_other_file=is_other_file, warn=warn)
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


def _choose_places(
    hunks: Sequence[Hunk], lines: list[bytes], *, is_other_file: bool, warn: Callable[[str], None]
) -> list[HunkMatch]:
    """Return each hunk's place. `is_other_file` says that git's id shows a change to the file."""
    options = [candidates(hunk, lines) for hunk in hunks]
    as_stated = _all_as_stated(options, is_applied=True)
    as_stated = as_stated or _all_as_stated(options, is_applied=False)
    for hunk, places in zip(hunks, options, strict=True):
        if len(places) == 1:
            continue
        if is_other_file or not as_stated:
            raise PatchError(
                f"{fits_at(hunk, places)}, and the file has changed since the diff was made",
                kind=ErrorKind.WRONG_COUNT,
                hint=MORE_CONTEXT,
            )
        warn(f"{fits_at(hunk, places)}, and only its line number chose one. {MORE_CONTEXT}")
    return as_stated or [places[0] for places in options]


def _all_as_stated(options: list[list[HunkMatch]], *, is_applied: bool) -> list[HunkMatch]:
    """Return each hunk's place if this side of every hunk is at its stated row, or else []."""
    chosen = []
    for places in options:
        chosen += [place for place in places if place.is_stated and place.is_applied == is_applied]
    return chosen if len(chosen) == len(options) else []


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
