"""Capture comments, layout and files that are not Python as `replace_text` edits."""

import io
from collections import Counter
from difflib import SequenceMatcher
from itertools import count

import libcst as cst

from wheelmend.capturing.draft import Draft, Table
from wheelmend.formats.text import PYTHON_SUFFIXES, encoding_of, headings_above
from wheelmend.patterns.nodes import code_of
from wheelmend.patterns.tree import Place

_MIN_MATCH_LENGTH = 12  # characters of context, so that it is not found elsewhere by chance
_MAX_GAP = 2  # changes with no more lines than this between them make one edit
_LINES_OF_A_TWIN = 3  # on each side
_LONGEST_LINE = 2_000


def capture_text(draft: Draft, wanted: bytes) -> Draft | None:
    """Add the text edits that give the file exactly the wanted bytes. Return None if none can."""
    if draft.source == wanted:
        return draft
    old, new = (_lines(source, draft.path) for source in (draft.source, wanted))
    if not old or new is None:
        return None
    tables: list[Table] = []
    for old_range, new_range in _hunks(old, new):
        # Everything above a hunk is already as it should be.
        above, below = new[: new_range.start], old[old_range.stop :]
        removed, added = (
            old[old_range.start : old_range.stop],
            new[new_range.start : new_range.stop],
        )
        if max(map(len, [*removed, *added])) > _LONGEST_LINE:
            return None
        keys = _in_context(above, "".join(removed), "".join(added), below, draft.path)
        tables.append({"op": "replace_text", "file": draft.path, **keys})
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


def _in_context(above: list[str], removed: str, added: str, below: list[str], path: str) -> Table:
    """Return the keys of a text edit, with enough lines around the change to be unique."""
    whole = "".join([*above, removed, *below])
    lines = io.StringIO(whole).readlines()
    is_python = path.endswith(PYTHON_SUFFIXES)
    # One of several `[[server]]` tables, or of a list's objects, is known only by its other lines.
    own = [] if is_python else headings_above(lines, min(len(above), len(lines) - 1))
    has_twin = bool(own) and sum(line.strip() == own[-1] for line in lines) > 1
    for size in count(2 * _LINES_OF_A_TWIN if has_twin else 0):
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
        match, code = match[:-1], code[:-1]
    keys: Table = {"match": match, "code": code, "count": 1, "whole_lines": True}
    if is_python:
        return keys
    headings = headings_above(lines, start)
    has_sections = any(line.startswith("[") for line in lines[1:])
    return {"nested_in": headings, **keys} if headings or has_sections else keys


def _is_one_line(text: str) -> bool:
    """Return whether a text is one line that is not empty, with its line break."""
    return len(text) > 1 and text.find("\n") == len(text) - 1
