"""Apply hunks to a file. A hunk may have moved if its context is unique, but there is no fuzz."""

import re
from codecs import BOM_UTF8
from collections.abc import Sequence

from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.diffs.reader import ADDED, CONTEXT, Hunk
from wheelmend.formats.text import lines_with_endings, nearest_text, newline_of

_DEFINITION = re.compile(rb"(?P<indent>\s*)(?:async\s+)?(?:def|class)\s+(?P<name>\w+)")
_MAX_LINES_NAMED = 8
_UPSTREAM_CHANGED = (
    "If upstream changed this code, make the diff again or narrow `versions`. "
    "If upstream fixed it, add a `[[fixed_when]]`."
)


def apply_hunks(source: bytes, hunks: Sequence[Hunk]) -> bytes | None:
    """Return the patched file, or None if every hunk is applied already.

    The file keeps its line endings and its byte order mark. Raise PatchError if a hunk does not
    fit in exactly one place, or if only some of the hunks are applied already.
    """
    bom = BOM_UTF8 if source.startswith(BOM_UTF8) else b""
    lines = lines_with_endings(source.removeprefix(bom))
    ends_in_newline = source.endswith(b"\n") or not lines
    bare_lines = [_without_ending(line) for line in lines]
    rows = []
    for number, hunk in enumerate(hunks, 1):
        rows.append(_find_hunk(number, hunk, bare_lines, ends_in_newline=ends_in_newline))
    if hunks and all(row is None for row in rows):
        return None

    newline = newline_of(source)
    patched: list[bytes] = []
    position = 0
    for number, (hunk, row) in enumerate(zip(hunks, rows, strict=True), 1):
        if row is None:
            raise PatchError(
                f"the diff is half applied: hunk {number} is there, and others are not",
                kind=ErrorKind.HALF_APPLIED,
                hint="Take that hunk out of the diff, or start from unpatched files.",
            )
        if row < position:
            raise PatchError(
                f"hunk {number} fits only above the one before it", hint=_UPSTREAM_CHANGED
            )
        patched += lines[position:row]
        position = row
        for mark, text in hunk.lines:
            if mark == ADDED:
                patched.append(text.removeprefix(bom) + newline)
                continue
            if mark == CONTEXT:
                patched.append(lines[position])
            position += 1
        if hunk.final_newline is not None:
            ends_in_newline = hunk.final_newline
    patched += lines[position:]

    # The old last line may lack an ending, and may no longer be the last.
    content = b"".join(line if line.endswith(b"\n") else line + newline for line in patched)
    if not ends_in_newline:
        content = _without_ending(content)
    return bom + content


def _without_ending(line: bytes) -> bytes:
    return line.removesuffix(b"\n").removesuffix(b"\r")


def _find_hunk(number: int, hunk: Hunk, lines: list[bytes], *, ends_in_newline: bool) -> int | None:
    """Return the row of the hunk's old lines, or None if its new lines are there instead."""
    old = [line.removeprefix(BOM_UTF8) for line in hunk.old]
    new = [line.removeprefix(BOM_UTF8) for line in hunk.new]
    if not old and lines:
        if new == lines:
            return None
        raise PatchError(
            f"hunk {number} has no context, so nothing shows where it belongs",
            hint="Make the diff again with context, as `git diff` does by default.",
        )

    old_rows = _rows_of(old, lines, hunk, stated_row=hunk.old_row)
    new_rows = []
    if new or not lines:
        new_rows = _rows_of(new, lines, hunk, stated_row=hunk.new_row)
    if old == new:
        # Only the file's last line ending changes, so that alone tells the two sides apart.
        if hunk.final_newline == ends_in_newline:
            old_rows = []
        else:
            new_rows = []
    elif len(new) > len(old):
        old_rows = _not_inside(old_rows, new_rows, extra_lines=len(new) - len(old))
    else:
        new_rows = _not_inside(new_rows, old_rows, extra_lines=len(old) - len(new))

    if hunk.new_row in new_rows:
        return None
    if hunk.old_row in old_rows:
        return hunk.old_row
    all_rows = sorted(old_rows + new_rows)
    if len(all_rows) == 1:
        return old_rows[0] if old_rows else None
    if not all_rows:
        raise PatchError(
            f"hunk {number} does not match, and wheelmend allows no fuzz",
            kind=ErrorKind.NO_MATCH,
            details=nearest_text(old, lines),
            hint=_UPSTREAM_CHANGED,
        )
    line_numbers = ", ".join(str(row + 1) for row in all_rows[:_MAX_LINES_NAMED])
    raise PatchError(
        f"hunk {number} has moved, and its context fits at lines {line_numbers}",
        kind=ErrorKind.WRONG_COUNT,
        hint="Make the diff again with more context (`-U10`), or use `wheelmend capture --diff`.",
    )


def _not_inside(short_rows: list[int], long_rows: list[int], *, extra_lines: int) -> list[int]:
    """Return the matches of a hunk's shorter side that are not part of a match of its longer."""
    kept = []
    for row in short_rows:
        if not any(start <= row <= start + extra_lines for start in long_rows):
            kept.append(row)
    return kept


def _rows_of(wanted: list[bytes], lines: list[bytes], hunk: Hunk, *, stated_row: int) -> list[int]:
    """Return each row where one side of a hunk matches and where the hunk may be placed."""
    marks = "".join(mark for mark, _ in hunk.lines)
    context_above = len(marks) - len(marks.lstrip(CONTEXT))
    context_below = len(marks) - len(marks.rstrip(CONTEXT))
    # A hunk has less context on one side only if it touches that end of the file.
    must_be_first = context_above < context_below and stated_row == 0
    must_be_last = context_below < context_above

    last_row = len(lines) - len(wanted)
    rows = []
    for row in range(last_row + 1):
        # The first line alone is much cheaper to compare, and rules out most rows.
        if lines[row : row + 1] != wanted[:1] or lines[row : row + len(wanted)] != wanted:
            continue
        if (must_be_first and row != 0) or (must_be_last and row != last_row):
            continue
        if row == stated_row or _is_under_heading(hunk.heading, lines[:row]):
            rows.append(row)
    return rows


def _is_under_heading(heading: str, lines_above: list[bytes]) -> bool:
    """Return whether the definition that a hunk's `@@` line names is still the one above it.

    Git names the nearest definition at any depth, or else the nearest one at the top level.
    It may cut the name short.
    """
    named = _DEFINITION.match(heading.encode(errors="replace"))
    if named is None:
        return True
    is_nearest = True
    for line in reversed(lines_above):
        definition = _DEFINITION.match(line)
        if definition is None:
            continue
        has_the_name = definition["name"].startswith(named["name"])
        if not definition["indent"]:
            return has_the_name
        if is_nearest and has_the_name:
            return True
        is_nearest = False
    return False
