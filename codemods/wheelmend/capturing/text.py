"""`replace_text` for what has no structure: comments, layout, and files that are not Python."""

import io
from difflib import SequenceMatcher
from itertools import count

from wheelmend.capturing.draft import Draft, Table
from wheelmend.formats.text import encoding_of

_TELLING = 12  # characters of context, so that it is not found elsewhere by chance
_NEAR = 2  # changes with no more lines than this between them make one edit
_LONGEST_LINE = 2_000


def capture_text(draft: Draft, wanted: bytes) -> Draft | None:
    """The draft with the edits that make its file these very bytes, if text edits can."""
    if draft.source == wanted:
        return draft
    old, new = (_lines(source, draft.path) for source in (draft.source, wanted))
    if not old or new is None:
        return None
    tables: list[Table] = []
    for ours, theirs in _hunks(old, new):
        # Everything above a hunk is already as it should be.
        above, below = new[: theirs.start], old[ours.stop :]
        gone, come = old[ours.start : ours.stop], new[theirs.start : theirs.stop]
        if max(map(len, [*gone, *come])) > _LONGEST_LINE:
            return None
        match, code = _in_context(above, "".join(gone), "".join(come), below)
        tables.append(
            {"op": "replace_text", "file": draft.path, "match": match, "code": code, "count": 1}
        )
    result = draft.after(*tables)
    return result if result and result.source == wanted else None


def _lines(source: bytes, path: str) -> list[str] | None:
    """With plain line endings: `replace_text` writes the file's own. None, if it is not text."""
    try:
        text = source.decode(encoding_of(path, source))
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else io.StringIO(text, newline=None).readlines()


def _hunks(old: list[str], new: list[str]) -> list[tuple[range, range]]:
    hunks: list[tuple[range, range]] = []
    for tag, i, i_stop, j, j_stop in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            continue
        if hunks and i - hunks[-1][0].stop <= _NEAR:
            i, j = (side.start for side in hunks.pop())
        hunks.append((range(i, i_stop), range(j, j_stop)))
    return hunks


def _in_context(above: list[str], gone: str, come: str, below: list[str]) -> tuple[str, str]:
    """The old text and the new, with as many lines around them as it takes to be unique."""
    whole = "".join([*above, gone, *below])
    for size in count():
        # A comment belongs to the line below it, so that side comes first.
        head = "".join(above[max(len(above) - size // 2, 0) :])
        tail = "".join(below[: (size + 1) // 2])
        match, code = head + gone + tail, head + come + tail
        if match == whole:
            break
        if "\n" not in match.strip() + code.strip():
            match, code = _trimmed(match, code)
        # A leading line break would fit the end of any line, where a blank one was meant.
        is_distinctive = len(match.strip()) >= _TELLING and not match.lstrip(" \t").startswith("\n")
        is_new = code not in whole or code in match
        if is_distinctive and is_new and whole.find(match) == whole.rfind(match):
            break
    return match, code


def _trimmed(match: str, code: str) -> tuple[str, str]:
    """Without the indent and the line ending that both have."""
    is_alike = match.replace(match.strip(), "", 1) == code.replace(code.strip(), "", 1)
    return (
        (match.strip(), code.strip())
        if is_alike and match.strip() and code.strip()
        else (match, code)
    )
