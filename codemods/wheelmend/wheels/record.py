"""RECORD, a wheel's list of its files with their hashes and sizes."""

import base64
import csv
import io
from collections.abc import Iterable
from typing import NamedTuple

from wheelmend.errors import InputError
from wheelmend.formats.text import to_text
from wheelmend.wheels import limits


class Row(NamedTuple):
    """One file. A hash that is not known is ""."""

    path: str
    hash: str = ""
    size: str = ""


def format_hash(digest: bytes, algorithm: str = "sha256") -> str:
    """Return a digest in RECORD's notation."""
    return f"{algorithm}={base64.urlsafe_b64encode(digest).rstrip(b'=').decode()}"


def parse_record_file(content: bytes, *, where: str) -> dict[str, Row]:
    """Return the rows of a RECORD file, by path."""
    line_count = max(content.count(b"\n"), content.count(b"\r"))
    limits.enforce(line_count, limits.MAX_RECORD_LINES, "the length of RECORD", where=where)
    lines = io.StringIO(to_text(content), newline="")
    try:
        return {cells[0]: Row(*cells[:3]) for cells in csv.reader(lines) if cells}
    except csv.Error as error:
        raise InputError(
            f"RECORD is not valid CSV: {error}", where=where, hint="Build the wheel again."
        ) from None


def render_record_file(rows: Iterable[Row], own_path: str) -> bytes:
    """Return a RECORD file with these rows, and a last row for itself."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([*rows, Row(own_path)])
    return text.getvalue().encode()
