"""Changes a spec file's content and keeps its comments, layout, encoding and line endings."""

import re
from collections.abc import Callable, Mapping

import tomlkit

from wheelmend.formats.text import saved_encoding
from wheelmend.spec.file import KeyPath, TextRange, comments_in, key_lines, value_spans
from wheelmend.spec.toml import read_toml


class PatchEditor:
    """Collects changes to a patch file. Every byte that they do not touch stays as it is.

    An edit is named by its number in the file as it was, from 1. Values and tables are given as
    TOML text.
    """

    def __init__(self, data: bytes) -> None:
        self._encoding = saved_encoding(data)
        text = data.decode(self._encoding)
        self._original = data
        self._newline = _common_newline(text)
        self._text = _with_edit_tables(text.replace(self._newline, "\n"))
        self._lines = key_lines(self._text)
        self._spans = value_spans(self._text)
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", self._text))]
        self._splices: list[tuple[TextRange, str]] = []

    def set_key(self, key: str, value: str, *, edit: int | None = None) -> None:
        """Set a key of an edit, or else a top-level key. A comment beside it stays."""
        table = _table_of(edit)
        span = self._spans.get((*table, key))
        if span:
            self._splices.append((span, value))
            return
        # An edit's new key goes below `op`, where a long `code` cannot hide it.
        above = self._spans[(*table, "op") if edit else ("versions",)]
        end = self._end_of_line(above.end)
        self._splices.append((TextRange(end, end), f"{key} = {value}\n"))

    def remove_key(self, key: str, *, edit: int | None = None) -> None:
        """Remove a key of an edit, or else a top-level key, with the comment beside it."""
        path = (*_table_of(edit), key)
        end = self._end_of_line(self._spans[path].end)
        self._splices.append((TextRange(self._start_of(path), end), ""))

    def add_edits(self, tables: str, *, after: int | None = None) -> None:
        """Add `[[edit]]` tables below an edit, or else at the end of the file."""
        end = self._end_of(_table_of(after)) if after else len(self._text)
        self._splices.append((TextRange(end, end), f"\n{tables}"))

    def replace_edit(self, number: int, tables: str) -> None:
        """Put `[[edit]]` tables in the place of an edit. Its comments stay, above them."""
        table = _table_of(number)
        start, end = self._start_of(table), self._end_of(table)
        self._splices.append((TextRange(start, end), _comments_of(self._text[start:end]) + tables))

    def remove_edit(self, number: int) -> None:
        """Remove an edit, with the comments directly above it and the blank lines above those."""
        table = _table_of(number)
        start = self._start_of(table)
        last_value = max(span.end for span in self._spans.values() if span.end < start)
        gap = self._text[self._end_of_line(last_value) : start]
        kept = re.sub(r"(?m)(^[ \t]*\r?\n)*(^[ \t]*#.*\n)*\Z", "", gap, count=1)
        self._splices.append((TextRange(start - len(gap) + len(kept), self._end_of(table)), ""))

    def to_bytes(self) -> bytes:
        """Return the file's content with all the changes."""
        if not self._splices:
            return self._original
        pieces = []
        position = 0
        for span, new in sorted(self._splices, key=lambda splice: splice[0]):
            pieces += [self._text[position : span.start], new]
            position = span.end
        text = "".join([*pieces, self._text[position:]])
        return text.replace("\n", self._newline).encode(self._encoding)

    def _start_of(self, path: KeyPath) -> int:
        """Return the offset of the line on which a table or a key starts."""
        return self._line_starts[self._lines[path] - 1]

    def _end_of(self, table: KeyPath) -> int:
        """Return the offset of the line after an edit's last value."""
        ends = [span.end for path, span in self._spans.items() if path[:2] == table]
        return self._end_of_line(max(ends))

    def _end_of_line(self, offset: int) -> int:
        return self._text.index("\n", offset) + 1


def with_pins(data: bytes, pins: Mapping[str, str]) -> bytes:
    """Return the content of a vendor.toml with these pins added."""

    def add(document: tomlkit.TOMLDocument) -> None:
        if "pins" in document:
            document["pins"].update(pins)
        else:
            document["pins"] = dict(pins)

    return _edited(data, add)


def with_default_version(data: bytes, version: str) -> bytes:
    """Return the content of a vendor.toml with this `default_version`."""
    return _edited(data, lambda document: document.update(default_version=version))


def with_audit_against(data: bytes, entry: Mapping[str, object]) -> bytes:
    """Return the content of a vendor.toml with an `[[audit.against]]` entry before the others."""

    def add(document: tomlkit.TOMLDocument) -> None:
        audit = document.setdefault("audit", tomlkit.table(is_super_table=True))
        if "against" in audit:
            audit["against"].insert(0, dict(entry))
        else:
            audit["against"] = [dict(entry)]

    return _edited(data, add)


def _edited(data: bytes, change: Callable[[tomlkit.TOMLDocument], None]) -> bytes:
    encoding = saved_encoding(data)
    text = data.decode(encoding)
    newline = _common_newline(text)
    # tomlkit keeps a CRLF among other line endings, but cannot read a lone CR.
    document = tomlkit.parse(re.sub(r"\r(?!\n)", "\n", text.replace(newline, "\n")))
    change(document)
    return tomlkit.dumps(document).replace("\n", newline).encode(encoding)


def _table_of(edit: int | None) -> KeyPath:
    return ("edit", edit - 1) if edit else ()


def _with_edit_tables(text: str) -> str:
    """Return a patch that ends with a line break, with `[[edit]]` tables for an inline list."""
    text = text.removesuffix("\n") + "\n"
    inline = value_spans(text).get(("edit",))
    if inline is None:
        return text
    above = text[: text.rfind("\n", 0, inline.start) + 1]
    end = text.index("\n", inline.end) + 1
    tables = tomlkit.dumps({"edit": read_toml(text.encode())["edit"]})
    return f"{above}{_comments_of(text[inline.start : end])}{text[end:]}\n{tables}"


def _comments_of(text: str) -> str:
    """Return the comments in a piece of TOML, each on a line of its own."""
    return "".join(f"{comment}\n" for comment in comments_in(text))


def _common_newline(text: str) -> str:
    """Return the line ending that all lines have, or a line feed if they differ."""
    endings = set(re.findall(r"\r\n?|\n", text))
    return endings.pop() if len(endings) == 1 else "\n"
