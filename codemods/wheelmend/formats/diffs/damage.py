"""Name what happened to a diff that cannot be read, or that nearly matches its file."""

import re
from collections.abc import Callable, Sequence

from wheelmend.errors import SpecError
from wheelmend.formats.text import saved_encoding

REMAKE = "Make it again with `git diff --output=FILE` or `diff -ruN`."
ORIGINAL = "Use the original file, not a copy from a web page, a mail or an editor."

# What a line looks like, what that means, and what to do. The first that matches is reported.
_CAUSES = [
    (rb"\x1b\[[\d;]*m", "has colour codes", "Make it again with `git diff --no-color`."),
    (
        rb"((---|@@|diff|index|new|old|deleted|similarity|rename|copy).*)?\xc2\xa0",
        "has a no-break space in place of a space",
        ORIGINAL,
    ),
    (
        rb"[ \t>]+(diff --git |--- \S|\+\+\+ \S|@@ -\d|index \w+\.\.)",
        "is indented or quoted",
        "Remove the indentation from every line, or use the original file.",
    ),
    (rb"diff --(cc|combined) |@@@ -\d", "is a combined diff of a merge", REMAKE),
    (rb"\*\*\* \d+(,\d+)? \*\*\*\*", "is a context diff, not a unified one", REMAKE),
    (rb"\d+(,\d+)?[acd]\d+(,\d+)?\r?$", "was made without `-u`", REMAKE),
    (rb"(?i)\s*<(!doctype html|html)", "is a web page", "Download the raw .patch file."),
    (rb"version https://git-lfs", "is a Git LFS pointer", "Run `git lfs pull`."),
]

# Ways in which a hunk can differ from its file and look the same, each with a way to ignore it.
_INVISIBLE: list[tuple[str, Callable[[bytes], bytes]]] = [
    ("line endings", lambda line: line.rstrip(b"\r\n")),
    ("spaces at the end of a line", bytes.rstrip),
    ("no-break spaces", lambda line: line.replace(b"\xc2\xa0", b" ").rstrip()),
    ("the encoding of characters outside ASCII", lambda line: _ascii_only(line).rstrip()),
    ("tabs and spaces", lambda line: b"".join(line.split())),
]


def check_encoding(data: bytes) -> None:
    """Raise SpecError if a diff was saved in a way that changes all its lines, such as UTF-16."""
    encoding = saved_encoding(data)
    if not encoding.startswith("utf-8"):
        raise SpecError(
            f"the diff is saved as {encoding.upper()}, as PowerShell's `>` does",
            hint="Save it as UTF-8, or make it again with `git diff --output=FILE`.",
        )
    if b"\r" in data and b"\n" not in data:
        raise SpecError(
            "the diff's line endings are carriage returns alone", hint="Save it with LF endings."
        )


def known_damage(text: bytes, number: int) -> SpecError | None:
    """Return the error for a line of a diff, if the line shows a well-known kind of damage."""
    for pattern, what, hint in _CAUSES:
        if re.match(pattern, text):
            return SpecError(f"the diff {what} (line {number})", hint=hint)
    return None


def invisible_difference(wanted: Sequence[bytes], lines: Sequence[bytes]) -> str:
    """Return the one thing that keeps a file's lines from holding the wanted ones, or ""."""
    for name, simplify in _INVISIBLE:
        needle = b"\n".join([b"", *map(simplify, wanted), b""])
        if needle in b"\n".join([b"", *map(simplify, lines), b""]):
            return name
    return ""


def _ascii_only(line: bytes) -> bytes:
    return line.decode("ascii", errors="ignore").encode()
