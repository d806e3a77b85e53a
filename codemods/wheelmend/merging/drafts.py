"""Holds conflicts inside a draft of a file, and turns them into git's markers at the end.

In a draft, a conflict is a run of comments around one of its versions. So the draft still parses,
and later steps can go on working on it.
"""

import re
from typing import Literal

from wheelmend.formats.markers import Labels, marked, versions_by_line
from wheelmend.merging.entries import Entry, parsed
from wheelmend.merging.result import MergedFile
from wheelmend.merging.source import encode, lines_of

_TAG = "#\ufdd0"  # a code point that Unicode keeps out of all text
_CONFLICT = re.compile(
    rf"^[ \t]*{_TAG}<(?P<reason>[^\n]*)\n(?P<ours>(?:(?!{_TAG}<).)*?)"
    rf"^[ \t]*{_TAG}\|\n(?P<base>.*?)"
    rf"^[ \t]*{_TAG}=\n(?P<theirs>(?:(?!{_TAG}<).)*?)"
    rf"^[ \t]*{_TAG}>\n",
    re.DOTALL | re.MULTILINE,
)
_REASON = "\ufdd1"


def conflict(
    base: str, ours: str, theirs: str, reason: str, *, live: Literal["ours", "theirs"] = "theirs"
) -> str:
    """Return the draft of a conflict between whole lines. Only the version `live` stays code."""
    ours = ours if live == "ours" else _commented(ours)
    theirs = theirs if live == "theirs" else _commented(theirs)
    return f"{_TAG}<{reason}\n{ours}{_TAG}|\n{_commented(base)}{_TAG}=\n{theirs}{_TAG}>\n"


def has_conflict(draft: str) -> bool:
    """Return whether a draft holds a conflict, or a piece of one."""
    return _TAG in draft


def is_in_conflict(draft: str, start: int, end: int) -> bool:
    """Return whether a range of a draft lies in a conflict, or holds a piece of one."""
    is_open = draft.rfind(f"{_TAG}<", 0, start) > draft.rfind(f"{_TAG}>", 0, start)
    return is_open or has_conflict(draft[start:end])


def from_markers(text: str, reason: str) -> str | None:
    """Return a file with git's markers as a draft whose conflicts enclose whole statements.

    Return None unless it parses with the patch's side of each conflict, and with upstream's.
    """
    rows = list(versions_by_line(text.encode()))
    starts = []
    for side in (1, 2):
        module = parsed(b"".join(row[side] for row in rows).decode())
        if module is None:
            return None
        starts.append(_first_lines(module))
    draft, group, numbers = "", ["", "", ""], [0, 0]
    for row in rows:
        group = [text + piece.decode() for text, piece in zip(group, row, strict=True)]
        numbers = [
            number + piece.count(b"\n") for number, piece in zip(numbers, row[1:], strict=True)
        ]
        if all(number in known for number, known in zip(numbers, starts, strict=True)):
            base, ours, theirs = group
            draft += theirs if ours == theirs else conflict(base, ours, theirs, reason)
            group = ["", "", ""]
    return draft


def _first_lines(module: Entry) -> set[int]:
    """Return the lines, from 0, that continue no statement or header."""
    text = module.source.text
    starts = set(range(text.count("\n") + 1))
    for entry in module.descendants():
        if "\n" in text[entry.start : entry.header_end][:-1]:
            first = text.count("\n", 0, entry.start)
            starts -= set(range(first + 1, text.count("\n", 0, entry.header_end - 1) + 1))
    return starts


def _commented(text: str) -> str:
    return "".join(f"{_TAG}:{line}" for line in lines_of(text))


def finished(draft: str, labels: Labels, *, like: bytes) -> MergedFile | None:
    """Return a draft as a file with git's markers, encoded like another file.

    Return None if two conflicts overlap, or the file's encoding cannot hold the text.
    """

    def resolved(found: re.Match[str]) -> str:
        base, ours, theirs = (
            re.sub(rf"(?m)^[ \t]*{_TAG}:", "", found[name]) for name in ("base", "ours", "theirs")
        )
        text = marked(base, ours, theirs, labels)
        opening = f"<<<<<<< {labels.ours}"
        return text.replace(f"{opening}\n", f"{opening}{_REASON}{found['reason']}\n")

    count = 1
    while count:
        draft, count = _CONFLICT.subn(resolved, draft)
    if has_conflict(draft):
        return None
    lines, reasons = lines_of(draft), []
    for index, line in enumerate(lines):
        if _REASON in line:
            marker, _, reason = line.partition(_REASON)
            lines[index] = marker + "\n"
            reasons.append((index + 1, reason.strip()))
    content = encode("".join(lines), like=like)
    return None if content is None else MergedFile(content, tuple(reasons))
