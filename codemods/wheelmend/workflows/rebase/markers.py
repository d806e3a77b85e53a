"""Reads git's conflict markers."""

import re

_MARKER = re.compile(rb"(<{7}|\|{7}|>{7})( |$)|={7}$")
_CONFLICT = re.compile(rb"(?ms)^<{7} .*?^={7}\r?\n(.*?)^>{7} [^\n]*\n?")


def upstream_side(content: bytes) -> bytes:
    """Return a file in which each conflict has only its last side, which is upstream's."""
    return _CONFLICT.sub(rb"\1", content)


def marker_lines(content: bytes, *, own_lines: bytes) -> list[int]:
    """Return the line, from 1, of each conflict or stray marker that is left.

    Lines that are also in `own_lines` are no markers: a heading may be underlined with `=======`.
    """
    harmless = set(own_lines.splitlines())
    numbers = []
    is_inside = False
    for number, line in enumerate(content.splitlines(), 1):
        if line in harmless or not _MARKER.match(line):
            continue
        if line.startswith(b"<") or not is_inside:
            numbers.append(number)
        is_inside = not line.startswith(b">")
    return numbers
