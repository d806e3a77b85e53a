"""Capture comments, layout and files that are not Python as `replace_text` edits."""

import io
import re
from collections import Counter
from difflib import SequenceMatcher
from itertools import chain, count

import libcst as cst

from wheelmend.capturing.draft import Draft, Table
from wheelmend.formats.syntax import meaning_of, means_the_same
from wheelmend.formats.text import PYTHON_SUFFIXES, encoding_of, headings_above
from wheelmend.patterns.nodes import code_of
from wheelmend.patterns.tree import Place

_MIN_MATCH_LENGTH = 12  # characters of context, so that it is not found elsewhere by chance
_MAX_GAP = 2  # changes with no more lines than this between them make one edit
_LINES_OF_A_TWIN = 3  # on each side
_PARAMETERS = re.compile(r"^((?:async def|def|class) \w+\W).*")
_LONGEST_LINE = 2_000


def capture_text(draft: Draft, wanted: bytes) -> Draft | None:
    """Add the text edits that give the file exactly the wanted bytes. Return None if none can."""
    if draft.source == wanted:
        return draft
    old, new = (_lines(source, draft.path) for source in (draft.source, wanted))
    if not old or new is None:
        return None
    tables: list[Table] = []
    is_python = draft.path.endswith(PYTHON_SUFFIXES)
    hunks = _hunks(old, new)
    for old_range, new_range in _in_valid_steps(hunks, old, new) if is_python else hunks:
        # Everything above a hunk is already as it should be.
        above, below = new[: new_range.start], old[old_range.stop :]
        removed, added = (
            old[old_range.start : old_range.stop],
            new[new_range.start : new_range.stop],
        )
        if max(map(len, [*removed, *added])) > _LONGEST_LINE:
            return None
        lines = [*above, *removed, *below]
        context = 0 if is_python else _least_context(lines, len(above))
        start, match, code = _in_context(above, "".join(removed), "".join(added), below, context)
        table: Table = {"op": "replace_text", "file": draft.path}
        if is_python and means_the_same(_joined(lines), _joined(above, added, below)):
            tables.append({**table, "cosmetic": True, "match": match, "code": code})
        else:
            section = _section_of(lines, start, is_python=is_python)
            tables.append({**table, **section, "match": match, "code": code, "whole_lines": True})
    result = draft.after(*tables)
    return result if result and result.source == wanted else None


def edit_lines(draft: Draft, string: Place, new: cst.CSTNode) -> Draft | None:
    """Add text edits for the changed lines of a string. Return None if most of them changed."""
    if not keeps_most_lines(string.node, new):
        return None
    edited = draft.workspace.document(draft.path).with_module(string.replace(new))
    return capture_text(draft, edited.source)


def keeps_most_lines(old: cst.CSTNode, new: cst.CSTNode) -> bool:
    """Return whether at least half of the old lines, not counting blank ones, are still there."""
    before, after = (_worded_lines(node) for node in (old, new))
    kept = (before & after).total()
    return kept > 0 and 2 * kept >= before.total()


def differs_in_one_line(old: cst.CSTNode, new: cst.CSTNode) -> bool:
    """Return whether at most one line was removed, and at most one added."""
    before, after = (_worded_lines(node) for node in (old, new))
    return (before - after).total() <= 1 and (after - before).total() <= 1


def _worded_lines(node: cst.CSTNode) -> Counter[str]:
    """Count the lines of a node that have a letter or a digit."""
    lines = code_of(node).splitlines()
    return Counter(line for line in lines if any(map(str.isalnum, line)))


def _lines(source: bytes, path: str) -> list[str] | None:
    """Return a file's lines, or None if it is not text.

    Line endings are normalized, because `replace_text` writes the file's own.
    """
    try:
        text = source.decode(encoding_of(path, source))
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else io.StringIO(text, newline=None).readlines()


def _hunks(old: list[str], new: list[str]) -> list[tuple[range, range]]:
    """Return the ranges of old and new lines that differ. Nearby changes are joined."""
    hunks: list[tuple[range, range]] = []
    for tag, i, i_stop, j, j_stop in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            continue
        if hunks and i - hunks[-1][0].stop <= _MAX_GAP:
            i, j = (side.start for side in hunks.pop())
        hunks.append((range(i, i_stop), range(j, j_stop)))
    return hunks


def _in_valid_steps(
    hunks: list[tuple[range, range]], old: list[str], new: list[str]
) -> list[tuple[range, range]]:
    """Join the hunks that are valid Python only together, such as those of `(` and its `)`."""
    if meaning_of(_joined(old)) is None:
        return hunks
    steps: list[tuple[range, range]] = []
    for before, after in hunks:
        if steps and meaning_of(_joined(new[: after.start], old[before.start :])) is None:
            first_before, first_after = steps.pop()
            before = range(first_before.start, before.stop)
            after = range(first_after.start, after.stop)
        steps.append((before, after))
    return steps


def _joined(*runs: list[str]) -> bytes:
    return "".join(chain(*runs)).encode()


def _least_context(lines: list[str], row: int) -> int:
    """Return how many lines around a change must be quoted, even if it is unique without them.

    One of several `[[server]]` tables, or of the objects in a list, is known only by its content.
    """
    headings = headings_above(lines, min(row, len(lines) - 1))
    has_twin = bool(headings) and sum(line.strip() == headings[-1] for line in lines) > 1
    return 2 * _LINES_OF_A_TWIN if has_twin else 0


def _section_of(lines: list[str], row: int, *, is_python: bool) -> Table:
    """Return the `nested_in` that keeps an edit off an equal line elsewhere, if one is needed."""
    headings = headings_above(lines, row)
    if is_python:  # a definition is known by its name, whatever becomes of its parameters
        headings = [_PARAMETERS.sub(r"\1", heading) for heading in headings]
    has_sections = not is_python and any(line.startswith("[") for line in lines[1:])
    return {"nested_in": headings} if headings or has_sections else {}


def _in_context(
    above: list[str], removed: str, added: str, below: list[str], least: int
) -> tuple[int, str, str]:
    """Return the first row, the `match` and the `code` of a change with enough lines around it."""
    whole = "".join([*above, removed, *below])
    for size in count(least):
        # A comment belongs to the line below it, so that side comes first.
        start = max(len(above) - size // 2, 0)
        head, tail = "".join(above[start:]), "".join(below[: (size + 1) // 2])
        match, code = head + removed + tail, head + added + tail
        if match == whole:
            break
        is_distinctive = len(match.strip()) >= _MIN_MATCH_LENGTH
        is_new = code not in whole or code in match
        if is_distinctive and is_new and whole.find(match) == whole.rfind(match):
            break
    if _is_one_line(match) and _is_one_line(code):
        return start, match[:-1], code[:-1]
    return start, match, code


def _is_one_line(text: str) -> bool:
    """Return whether a text is one line that is not empty, with its line break."""
    return len(text) > 1 and text.find("\n") == len(text) - 1
