"""Compare the heading in a hunk's `@@` line with the lines above a place in the file."""

import re
from collections.abc import Sequence

_DEFINITION = re.compile(rb"(?P<indent>\s*)(?:async\s+)?(?:def|class)\s+(?P<name>\w+)")
_DEFAULT_HEADING = re.compile(rb"[A-Za-z_$]")  # the lines that git and `diff -p` choose from


def names_a_definition(heading: bytes) -> bool:
    """Return whether the heading is the start of a Python function or class."""
    return _DEFINITION.match(heading) is not None


def defines(line: bytes, heading: bytes) -> bool:
    """Return whether the line starts the function or class that the heading names."""
    named = _DEFINITION.match(heading)
    definition = _DEFINITION.match(line)
    if named is None or definition is None:
        return False
    if named.end() == len(heading):  # A long heading is cut short.
        return definition["name"].startswith(named["name"])
    return definition["name"] == named["name"]


def is_under(heading: bytes, lines_above: Sequence[bytes]) -> bool:
    """Return whether a hunk below these lines could have this heading.

    Git names the nearest line that is not indented or, if it is set up for Python, the nearest
    definition at any depth.
    """
    if not names_a_definition(heading):
        nearest = next(filter(_DEFAULT_HEADING.match, reversed(lines_above)), b"")
        return nearest.startswith(heading)
    is_nearest = True
    for line in reversed(lines_above):
        definition = _DEFINITION.match(line)
        if definition is None:
            continue
        if not definition["indent"]:
            return defines(line, heading)
        if is_nearest and defines(line, heading):
            return True
        is_nearest = False
    return False
