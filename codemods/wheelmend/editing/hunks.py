"""Placing hunks in a file: at an offset if their context is unique, never with fuzz."""

import codecs
import re
from collections.abc import Sequence
from itertools import takewhile

from wheelmend.editing.search import UPSTREAM_CHANGED
from wheelmend.errors import PatchError
from wheelmend.formats.diffs.reader import Hunk
from wheelmend.formats.text import lines_with_endings, nearest_text, newline_of

_DEFINITION = re.compile(rb"\s*(?:async\s+)?(?:def|class)\s+(\w+)")


def apply_hunks(source: bytes, hunks: Sequence[Hunk]) -> bytes | None:
    """The patched file, or None if every hunk is in it already."""
    bom = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    lines = lines_with_endings(source.removeprefix(bom))
    bare = [line.removesuffix(b"\n").removesuffix(b"\r") for line in lines]
    ends_in_newline = source.endswith(b"\n") or not lines
    rows = [_row_of(number, hunk, bare, ends_in_newline) for number, hunk in enumerate(hunks, 1)]
    if hunks and all(row is None for row in rows):
        return None
    newline = newline_of(source)
    patched: list[bytes] = []
    position = 0
    for number, (hunk, row) in enumerate(zip(hunks, rows, strict=True), 1):
        if row is None:
            raise PatchError(
                f"the diff is half applied: hunk {number} is there, and others are not",
                hint="Take that hunk out of the diff, or start from unpatched files.",
            )
        if row < position:
            raise PatchError(
                f"hunk {number} fits only above the one before it", hint=UPSTREAM_CHANGED
            )
        patched += lines[position:row]
        position = row
        for mark, text in hunk.lines:
            if mark != "-":
                patched.append(lines[position] if mark == " " else text.removeprefix(bom) + newline)
            position += mark != "+"
        ends_in_newline = ends_in_newline if hunk.final_newline is None else hunk.final_newline
    whole = b"".join(
        line if line.endswith(b"\n") else line + newline for line in patched + lines[position:]
    )
    return bom + (whole if ends_in_newline else whole.removesuffix(b"\n").removesuffix(b"\r"))


def _row_of(number: int, hunk: Hunk, lines: list[bytes], ends_in_newline: bool) -> int | None:
    """Where the hunk's old lines are, or None if its new lines are there instead."""
    old, new = (
        [line.removeprefix(codecs.BOM_UTF8) for line in side] for side in (hunk.old, hunk.new)
    )
    if not old and lines:
        if new == lines:
            return None
        raise PatchError(
            f"hunk {number} has no context, so nothing shows where it belongs",
            hint="Make the diff again with context, as `git diff` does by default.",
        )
    before = _occurrences(old, lines, hunk, hunk.old_row)
    after = _occurrences(new, lines, hunk, hunk.new_row) if new or not lines else []
    if old == new:  # only the file's last line ending changes
        before, after = ([], after) if hunk.final_newline == ends_in_newline else (before, [])
    elif len(new) > len(old):  # the shorter side may be part of the longer
        before = [
            row for row in before if not any(0 <= row - at <= len(new) - len(old) for at in after)
        ]
    else:
        after = [
            row for row in after if not any(0 <= row - at <= len(old) - len(new) for at in before)
        ]
    if hunk.old_row in before and hunk.new_row not in after:
        return hunk.old_row
    if hunk.new_row in after or (len(after) == 1 and not before):
        return None
    if len(before) == 1 and not after:
        return before[0]
    if not before and not after:
        what = f"hunk {number} does not match, and wheelmend allows no fuzz"
        raise PatchError(what, details=nearest_text(old, lines), hint=UPSTREAM_CHANGED)
    places = ", ".join(str(row + 1) for row in sorted(before + after)[:8])
    raise PatchError(
        f"hunk {number} has moved, and its context fits at lines {places}",
        hint="Make the diff again with more context (`-U10`), or use `wheelmend capture --diff`.",
    )


def _occurrences(wanted: list[bytes], lines: list[bytes], hunk: Hunk, stated_row: int) -> list[int]:
    marks = "".join(mark for mark, _ in hunk.lines)
    above, below = len(marks) - len(marks.lstrip(" ")), len(marks) - len(marks.rstrip(" "))
    last = len(lines) - len(wanted)
    return [
        row
        for row in range(last + 1)
        if lines[row : row + 1] == wanted[:1] and lines[row : row + len(wanted)] == wanted
        # Context that is cut short on one side touches that end of the file.
        if not (above < below and stated_row == 0 and row != 0)
        and not (below < above and row != last)
        if row == stated_row or _is_under(hunk.heading, lines[:row])
    ]


def _is_under(heading: str, lines_above: list[bytes]) -> bool:
    """Whether the definition that a hunk's `@@` line names is still the one above it."""
    named = _DEFINITION.match(heading.encode(errors="replace"))
    if named is None:
        return True
    definitions = [found for line in reversed(lines_above) if (found := _DEFINITION.match(line))]
    nested = list(takewhile(lambda found: found[0][:1].isspace(), definitions))
    # Git names the nearest definition at any depth, or the nearest at the top level.
    candidates = definitions[:1] + definitions[len(nested) : len(nested) + 1]
    return any(found[1].startswith(named[1]) for found in candidates)
