"""Words counts, sizes and lists of names for messages."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """Return "1 file" or "2 files". The noun's plural must be the noun with an "s"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def file_size(size: int) -> str:
    """Return a number of bytes as "12 kB" or "3.4 MB"."""
    return f"{size / 1e6:.1f} MB" if size >= 1e5 else f"{size / 1e3:.0f} kB"


def list_some(names: Sequence[str], *, most: int = 5) -> str:
    """Return the first few names, and how many more there are: "a, b and 3 more"."""
    listed = ", ".join(names[:most])
    more = len(names) - most
    return f"{listed} and {more:,} more" if more > 0 else listed
