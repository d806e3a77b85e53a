"""Finds the changes that bear on each other in a cleanly merged file that is not Python."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import SequenceMatcher

from wheelmend.merging.drafts import conflict
from wheelmend.merging.overlaps import why_back
from wheelmend.merging.source import indent_of, lines_of, words_in

_SETTINGS = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg")
_KEY = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([\w.][\w.-]*))\s*[:=]""")
_SECTION = re.compile(r"\[.+\]\s*$")


def with_text_overlaps_marked(path: str, base: str, ours: str, theirs: str, merged: str) -> str:
    """Return a merged file as a draft, with a conflict for each line that is there wrongly."""
    old, our, their, lines = map(lines_of, (base, ours, theirs, merged))
    by_us, by_them = _added(their, lines), _added(our, lines)
    counts = [Counter(map(_bare, version)) for version in (old, our, their, lines)]
    reasons = {
        index: why_back(*(count[_bare(lines[index])] for count in counts))
        for index in by_us ^ by_them
        if words_in(lines[index])
    }
    places = defaultdict(set)
    for index, key in enumerate(_keys(lines, has_keys=path.endswith(_SETTINGS))):
        if key and (path.endswith(_SETTINGS) or not counts[0][_bare(lines[index])]):
            places[key].add(index)
    for indexes in places.values():
        if indexes & by_them - by_us:
            twice = indexes & by_us - by_them
            reasons |= dict.fromkeys(twice, "upstream added the same key or line at another place")
    for index, reason in reasons.items():
        if reason:
            line = lines[index].removesuffix("\n") + "\n"
            sides = (line, "") if index in by_us else ("", line)
            lines[index] = conflict("", *sides, reason)
    return "".join(lines)


def _bare(line: str) -> str:
    return line.strip().removesuffix(",")


def _added(side: list[str], merged: list[str]) -> set[int]:
    """Return the indexes of the merged lines that a side does not have there."""
    blocks = SequenceMatcher(None, side, merged).get_matching_blocks()
    kept = {index for _, start, size in blocks for index in range(start, start + size)}
    return set(range(len(merged))) - kept


def _keys(lines: list[str], *, has_keys: bool) -> Iterator[tuple[int, str] | None]:
    """Yield for each line the index of the line that it stands under, and its key or its text.

    base    {"a": 1}
    ours    {"n": 10, "a": 1}
    theirs  {"a": 1, "n": 99}
    """
    around = [(-2, -1)]  # the margin and the index of each line that is still open
    for index, line in enumerate(lines):
        is_section = has_keys and _SECTION.match(line)
        margin = -1 if is_section else len(indent_of(line))
        while line.strip() and around[-1][0] >= margin:
            around.pop()
        key = _KEY.match(line) if has_keys else None
        name = "".join(key.groups("")) if key else _bare(line)
        yield (around[-1][1], name) if words_in(line) and not name.startswith("[[") else None
        if line.strip():
            around.append((margin, index))
