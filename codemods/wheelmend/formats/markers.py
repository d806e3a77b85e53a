"""Writes and reads git's conflict markers, in the form that shows the base too."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_MARKER = re.compile(rb"(<{7}|\|{7}|>{7})( |$)|={7}$")
_CONFLICT = re.compile(
    rb"""^<{7}\ [^\n]*\n (?P<ours>.*?)
         ^\|{7}\ [^\n]*\n (?P<base>.*?)
         ^={7}\r?\n (?P<theirs>.*?)
         ^>{7}\ [^\n]*\n?""",
    re.MULTILINE | re.DOTALL | re.VERBOSE,
)


class Labels(NamedTuple):
    """The names that follow the conflict markers.

    Attributes:
        ours: The patched code. It comes first in a conflict.
        base: The release that the patch was applied to.
        theirs: The new release. It comes last.
    """

    ours: str = "patch"
    base: str = "base"
    theirs: str = "upstream"


def marked(base: str, ours: str, theirs: str, labels: Labels) -> str:
    """Return three versions of some whole lines between git's markers."""
    return (
        f"<<<<<<< {labels.ours}\n{ours}||||||| {labels.base}\n{base}"
        f"=======\n{theirs}>>>>>>> {labels.theirs}\n"
    )


def upstream_side(content: bytes, *, keep_lines: bool = False) -> bytes:
    """Return a file in which each conflict has only its last side, which is upstream's.

    With `keep_lines`, the rest of a conflict becomes blank lines, so that line numbers stay.
    """

    def last_side(conflict: re.Match[bytes]) -> bytes:
        if not keep_lines:
            return conflict["theirs"]
        above = content.count(b"\n", conflict.start(), conflict.start("theirs"))
        return b"\n" * above + conflict["theirs"] + b"\n"

    return _CONFLICT.sub(last_side, content)


def sides(content: bytes, side: Literal["ours", "base"]) -> list[bytes]:
    """Return one side of each conflict in a file."""
    return [conflict[side] for conflict in _CONFLICT.finditer(content)]


def versions_by_line(content: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Yield the base's, our and their version of each conflict, and of each line outside them."""
    position = 0
    for conflict in [*_CONFLICT.finditer(content), None]:
        outside = content[position : conflict.start() if conflict else None]
        yield from ((line, line, line) for line in outside.splitlines(keepends=True))
        if conflict:
            yield conflict["base"], conflict["ours"], conflict["theirs"]
            position = conflict.end()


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
