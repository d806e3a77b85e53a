"""Turn bytes into text, split them into lines, and quote lines in messages."""

import io
import json
import re
import tokenize
import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from heapq import nlargest

PYTHON_SUFFIXES = (".py", ".pyi")

_WORD = re.compile(rb"\w+")
_SECTION = re.compile(r"\[.+\](\s*[#;].*)?")
_NO_HEADING = ("#", "//", ";", ")", "]", "}")  # comments, and the ends of other lines
_MAX_QUOTED_LINES = 10
_MAX_QUOTED_WIDTH = 200
# Comparing text is slow, so only the start of only the likeliest runs of lines is compared.
_MAX_COMPARED_RUNS = 10
_MAX_COMPARED_BYTES = 1000


def to_text(data: bytes) -> str:
    """Decode UTF-8 that a tool wrote, such as metadata or a log. Invalid bytes become U+FFFD."""
    return data.decode("utf-8-sig", errors="replace")


def saved_encoding(data: bytes) -> str:
    """Return the codec for a file that a person saved: UTF-8, or what its byte order mark says."""
    return json.detect_encoding(data)


def decode_saved(data: bytes) -> str:
    """Decode a file that a person saved, such as a spec. Invalid bytes raise UnicodeDecodeError."""
    return data.decode(saved_encoding(data))


def encoding_of(path: str, source: bytes) -> str:
    """Return the encoding that a Python file declares, or else UTF-8.

    This codec keeps a byte order mark in the text, so the text encodes back to the same bytes.
    """
    if not path.endswith(PYTHON_SUFFIXES):
        return "utf-8"
    try:
        declared, _ = tokenize.detect_encoding(io.BytesIO(source).readline)
    except SyntaxError:
        return "utf-8"
    return declared.removesuffix("-sig")


def newline_of(source: bytes) -> bytes:
    """Return the first line ending in a file, or a line feed if it has none."""
    found = re.search(rb"\r\n|\r|\n", source)
    return found[0] if found else b"\n"


def lines_with_endings(source: bytes) -> list[bytes]:
    """Split a file into lines as `diff` does, at line feeds only."""
    return re.findall(rb"[^\n]*\n|[^\n]+", source)


def headings_above(lines: Sequence[str], row: int) -> list[str]:
    """Return the lines that a line stands under, outermost first and without their indent.

    These are the `[section]` above it, and the nearest lines that are indented less and less.
    """
    headings = []
    row = next((at for at in range(row, len(lines)) if lines[at].strip()), row)
    margin = len(lines[row]) - len(lines[row].lstrip())
    for line in reversed(lines[: row + 1]):
        text, indent = line.strip(), len(line) - len(line.lstrip())
        if _SECTION.fullmatch(line.rstrip()):
            headings.append(text)
            break
        if text and indent < margin and not text.startswith(_NO_HEADING):
            headings.append(text)
            margin = indent
    return headings[::-1]


def numbered(lines: Sequence[bytes], start: int, length: int) -> str:
    """Quote `length` lines from the index `start`, each with its line number."""
    quoted = []
    for index in range(start, min(start + length, len(lines))):
        text = to_text(lines[index]).rstrip()
        quoted.append(f"{index + 1:>5} | {text[:_MAX_QUOTED_WIDTH]}")
    return "\n".join(quoted)


def nearest_text(wanted: Sequence[bytes], lines: Sequence[bytes]) -> str:
    """Quote the run of lines that is most like the wanted lines, under a heading."""
    if not lines:
        return ""
    length = max(len(wanted), 1)
    wanted_text = _comparable(wanted)
    wanted_words = set(_WORD.findall(b" ".join(wanted)))
    shared_per_line = [len(wanted_words.intersection(_WORD.findall(line))) for line in lines]

    def shared_words(start: int) -> int:
        return sum(shared_per_line[start : start + length])

    def similarity(start: int) -> float:
        run = _comparable(lines[start : start + length])
        return SequenceMatcher(None, wanted_text, run, autojunk=False).ratio()

    candidates = nlargest(_MAX_COMPARED_RUNS, range(len(lines)), key=shared_words)
    best = max(candidates, key=similarity)
    return f"The nearest text:\n{numbered(lines, best, min(length, _MAX_QUOTED_LINES))}"


def _comparable(lines: Sequence[bytes]) -> bytes:
    return b"\n".join(line.strip() for line in lines)[:_MAX_COMPARED_BYTES]


def invisible_difference(wanted: str, text: str) -> str:
    """Return a hint if `text` has something that only looks like `wanted`, else ""."""
    wanted, text = (re.sub(r"\r\n?", "\n", each) for each in (wanted, text))
    visible_wanted, visible_text = _visible(wanted), _visible(text)
    if wanted in text or not visible_wanted.strip() or visible_wanted not in visible_text:
        return ""
    first_row = visible_text.count("\n", 0, visible_text.index(visible_wanted))
    for wanted_line, line in zip(wanted.split("\n"), text.split("\n")[first_row:], strict=False):
        if wanted_line != line:
            return (
                "That differs only in invisible characters: "
                f"the file has {line[:200]!a}, and the edit has {wanted_line[:200]!a}."
            )
    return ""


def _visible(text: str) -> str:
    """Return the text without zero-width characters, and with one form of spaces and accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        text = "".join(char for char in text if unicodedata.category(char) != "Cf")
    return re.sub(r"[^\S\n]+", " ", text).replace(" \n", "\n")
