"""Holds conflicts inside a draft of a file, and turns them into git's markers at the end.

In a draft, a conflict is a run of comments around one of its versions. So the draft still parses,
and later steps can go on working on it.
"""

import re
from typing import Literal

from wheelmend.formats.markers import Labels, marked
from wheelmend.merging.result import LineMerge, MergedFile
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


def _commented(text: str) -> str:
    return "".join(f"{_TAG}:{line}" for line in lines_of(text))


def finished(
    draft: str, line_merge: LineMerge, labels: Labels, *, like: bytes
) -> MergedFile | None:
    """Return a draft as a file with git's markers, encoded like another file.

    Return None if two conflicts overlap, or the file's encoding cannot hold the text.
    """

    def resolved(found: re.Match[str]) -> str:
        base, ours, theirs = (
            re.sub(rf"(?m)^[ \t]*{_TAG}:", "", found[name]) for name in ("base", "ours", "theirs")
        )
        text = _smallest_markers(base, ours, theirs, line_merge, labels)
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


def _smallest_markers(
    base: str, ours: str, theirs: str, line_merge: LineMerge, labels: Labels
) -> str:
    """Return the three versions, with markers around only the lines that are in dispute."""
    if base and base not in (ours, theirs):
        merged = line_merge(base.encode(), ours.encode(), theirs.encode(), labels)
        if not merged.is_clean:
            return merged.content.decode()
    our_lines, their_lines = lines_of(ours), lines_of(theirs)
    before = after = ""
    if not base and ours != theirs:
        while our_lines and their_lines and our_lines[0] == their_lines[0]:
            before += our_lines.pop(0)
            del their_lines[0]
        while our_lines and their_lines and our_lines[-1] == their_lines[-1]:
            after = our_lines.pop() + after
            del their_lines[-1]
    return before + marked(base, "".join(our_lines), "".join(their_lines), labels) + after
