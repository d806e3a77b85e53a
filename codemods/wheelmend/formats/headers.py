"""Reads and edits the headers of METADATA and WHEEL as bytes: `email` would reformat the rest."""

import re

_BLANK_LINE = re.compile(rb"^\r?$", re.MULTILINE)


def get_all(document: bytes, name: str) -> list[str]:
    """The values of every header with this name."""
    matches = _header(name).finditer(document, 0, _end_of_headers(document))
    return [match["value"].decode(errors="replace").strip() for match in matches]


def get(document: bytes, name: str) -> str:
    """The value of the first header with this name, or ""."""
    return next(iter(get_all(document, name)), "")


def with_header(document: bytes, name: str, value: str) -> bytes:
    """The document with this header set, or removed if `value` is empty. No other byte changes."""
    if get(document, name) == value:
        return document
    end = _end_of_headers(document)
    if match := _header(name).search(document, 0, end):
        start, stop = match.span("value" if value else 0)
        return document[:start] + value.encode() + document[stop:]
    newline = b"\r\n" if b"\r\n" in document[:end] else b"\n"
    headers = document[:end].removesuffix(newline) + newline
    return headers + f"{name}: {value}".encode() + newline + document[end:]


def _header(name: str) -> re.Pattern[bytes]:
    value = rb"(?P<value>[^\r\n]*(?:\r?\n[ \t][^\r\n]*)*)"  # with its continuation lines
    return re.compile(rb"^%b:[ \t]*%b\r?\n?" % (name.encode(), value), re.MULTILINE | re.IGNORECASE)


def _end_of_headers(document: bytes) -> int:
    blank = _BLANK_LINE.search(document)
    return blank.start() if blank else len(document)
