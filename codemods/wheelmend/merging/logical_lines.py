"""Gives the line merge a second try, on code without its layout."""

from collections.abc import Hashable, Iterator, Sequence

from wheelmend.formats.markers import Labels
from wheelmend.merging.entries import Entry, Role
from wheelmend.merging.result import LineMerge
from wheelmend.merging.source import comments_in, lines_of
from wheelmend.merging.statements import header_of


def merge_logical_lines(
    versions: Sequence[Sequence[Entry]], indent: str, line_merge: LineMerge
) -> str:
    """Return what git would make of three runs of entries, if each statement were one line.

    Return "" if that has conflicts. A line that upstream has too keeps upstream's layout.
    """
    numbers: dict[Hashable, int] = {}
    texts: dict[int, str] = {}
    encoded = []
    for entries in versions:
        lines = []
        for key, text in _lines(entries, indent, is_top=True):
            number = numbers.setdefault(key, len(numbers))
            texts[number] = text
            lines.append(f"line{number}\n")
        encoded.append("".join(lines).encode())
    base, ours, theirs = encoded
    merged = line_merge(base, ours, theirs, Labels())
    if not merged.is_clean:
        return ""
    return "".join(texts[int(line.removeprefix(b"line"))] for line in merged.content.split())


def _lines(
    entries: Sequence[Entry], indent: str, *, is_top: bool = False
) -> Iterator[tuple[Hashable, str]]:
    """Yield the key and the text of each statement, header, comment and blank line."""
    for entry in entries:
        if not is_top or entry is not entries[0]:
            yield from (("blank", "\n") for _ in lines_of(entry.gap_above))
        if entry.role is not Role.COMPOUND:
            text = header_of(entry, indent)
            code = entry.key if entry.is_leaf else (entry.head, text.lstrip().startswith("elif"))
            yield (indent, code, *comments_in(text)), text
        if entry.children:
            yield from _lines(entry.children, indent + entry.inner_indent)
