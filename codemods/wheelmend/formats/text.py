"""What the text operations share: a file's lines, and the ones that come nearest to some text."""

import io
import re
import tokenize
from collections.abc import Sequence
from difflib import SequenceMatcher
from heapq import nlargest

PYTHON_SUFFIXES = (".py", ".pyi")


def newline_of(source: bytes) -> bytes:
    """The line ending that a file uses first."""
    found = re.search(rb"\r\n|\r|\n", source)
    return found[0] if found else b"\n"


def lines_with_endings(source: bytes) -> list[bytes]:
    """Split as `diff` does: at line feeds only."""
    return re.findall(rb"[^\n]*\n|[^\n]+", source)


def encoding_of(path: str, source: bytes) -> str:
    """The one that a Python file declares, or else UTF-8. A byte order mark counts as text."""
    try:
        declared = tokenize.detect_encoding(io.BytesIO(source).readline)[0]
    except SyntaxError:
        return "utf-8"
    return declared.removesuffix("-sig") if path.endswith(PYTHON_SUFFIXES) else "utf-8"


def numbered(lines: Sequence[bytes], start: int, length: int) -> str:
    rows = range(start, min(start + length, len(lines)))
    return "\n".join(
        f"{row + 1:>5} | {lines[row].decode(errors='replace').rstrip()[:200]}" for row in rows
    )


def nearest_text(wanted: Sequence[bytes], lines: Sequence[bytes]) -> str:
    """The run of lines that is most like the wanted ones, numbered, under a heading."""
    words = set(re.findall(rb"\w+", b" ".join(wanted)))
    shared = [len(words.intersection(re.findall(rb"\w+", line))) for line in lines]
    length = max(len(wanted), 1)
    text = b"\n".join(line.strip() for line in wanted)[:1000]

    def likeness(start: int) -> float:
        run = b"\n".join(line.strip() for line in lines[start : start + length])[:1000]
        return SequenceMatcher(None, text, run, autojunk=False).ratio()

    shortlist = nlargest(
        10, range(len(lines)), key=lambda start: sum(shared[start : start + length])
    )
    if not shortlist:
        return ""
    return f"The nearest text:\n{numbered(lines, max(shortlist, key=likeness), min(length, 10))}"
