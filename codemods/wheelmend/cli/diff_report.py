"""Prints a diff, for people, for other programs and as JSON."""

import sys

from wheelmend.cli.output import say_verbatim
from wheelmend.cli.printer import say_bytes

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def say_diff(diff: bytes) -> None:
    """Print a diff: in colour on a terminal, and otherwise its exact bytes."""
    if not sys.stdout.isatty():
        say_bytes(diff)
        return
    for line in diff.decode(errors="replace").splitlines():
        say_verbatim(line, colour=_COLOURS.get(line[:1]))


def diff_json(diff: bytes) -> str:
    """Return a diff as text that keeps the bytes that are not UTF-8."""
    return diff.decode(errors="surrogateescape")
