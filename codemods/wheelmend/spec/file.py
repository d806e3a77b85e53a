"""A spec file, and the line of each table and key in it. TOML parsers do not report lines."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import msgspec

from wheelmend.errors import SpecError, WheelmendError
from wheelmend.spec.toml import spec_text

KeyPath = tuple[str | int, ...]
"""The way to a value, such as `("edit", 0, "match")`. List positions count from 0."""

_TOKEN = re.compile(
    r"""
      \# [^\n]*
    | "{3} (?: \\. | [^\\] )*? "{3,5}
    | '{3} .*? '{3,5}
    | " (?: \\. | [^"\\] )* "
    | ' [^']* '
    | [\[\]{}=,\n]
    | [^\s\[\]{}=,\#"']+
    """,
    re.VERBOSE | re.DOTALL,
)


class _Token(NamedTuple):
    text: str
    line: int
    start: int


class TextRange(NamedTuple):
    """A part of a text, by the offsets of its first character and of the one after its last."""

    start: int
    end: int


def key_lines(text: str) -> dict[KeyPath, int]:
    """Return the line, from 1, on which each table and key starts. `text` must be valid TOML."""
    return _Scanner(text).lines


def value_spans(text: str) -> dict[KeyPath, TextRange]:
    """Return where the value of each key is written. `text` must be valid TOML."""
    return _Scanner(text).spans


def comments_in(text: str) -> list[str]:
    """Return the comments in a piece of TOML. A `#` inside a string starts none."""
    return [token for token in _TOKEN.findall(text) if token.startswith("#")]


def _tokens(text: str) -> deque[_Token]:
    """Split TOML into tokens, without comments. A string is one token, whatever it holds."""
    tokens: deque[_Token] = deque()
    line = 1
    for match in _TOKEN.finditer(text + "\n"):
        token = match[0]
        if not token.startswith("#"):
            tokens.append(_Token(token, line, match.start()))
        line += token.count("\n")
    return tokens


class _Scanner:
    """Walks through the tokens of a TOML file, and notes in `lines` and `spans` what it passes."""

    def __init__(self, text: str) -> None:
        self.lines: dict[KeyPath, int] = {}
        self.spans: dict[KeyPath, TextRange] = {}
        self._tokens = _tokens(text)
        self._end = 0
        self._read_document()

    def _read_document(self) -> None:
        table: KeyPath = ()
        while self._tokens:
            if self._take("["):
                table = self._read_header()
            elif not self._take("\n"):
                self._read_assignment(table)

    def _read_header(self) -> KeyPath:
        """Read the rest of a `[table]` or `[[table]]` line, and return the table's path."""
        line = self._tokens[0].line
        is_list = self._take("[")
        *parents, name = self._read_key(until="]")
        path: KeyPath = ()
        for parent in parents:
            path = self._note((*path, parent), line)
            length = self._length_of(path)
            if length:  # `[edit.x]` belongs to the latest `[[edit]]`
                path = (*path, length - 1)
        path = self._note((*path, name), line)
        if is_list:
            self._take("]")
            path = self._note((*path, self._length_of(path)), line)
        return path

    def _read_assignment(self, table: KeyPath) -> None:
        line = self._tokens[0].line
        path = table
        for name in self._read_key(until="="):
            path = self._note((*path, name), line)
        start = self._tokens[0].start
        self._read_value(path)
        self.spans[path] = TextRange(start, self._end)

    def _read_key(self, until: str) -> list[str]:
        """Read a key, which may be dotted or quoted, and return its names."""
        spelling = ""
        while not self._take(until):
            spelling += self._tokens.popleft().text
        names = []
        nested = msgspec.toml.decode(f"{spelling} = {{}}")
        while nested:
            name, nested = nested.popitem()
            names.append(name)
        return names

    def _read_value(self, path: KeyPath) -> None:
        if self._take("["):
            index = 0
            while self._has_item_before("]"):
                self._read_value(self._note((*path, index), self._tokens[0].line))
                index += 1
        elif self._take("{"):
            while self._has_item_before("}"):
                self._read_assignment(path)
        else:
            while self._tokens[0].text not in ("\n", ",", "]", "}"):
                self._skip()

    def _has_item_before(self, closing_bracket: str) -> bool:
        """Skip separators, and return False if the closing bracket comes next."""
        while self._tokens[0].text in ("\n", ","):
            self._tokens.popleft()
        return not self._take(closing_bracket)

    def _take(self, text: str) -> bool:
        """Skip the next token if it is this one, and return whether it was."""
        if self._tokens[0].text != text:
            return False
        self._skip()
        return True

    def _skip(self) -> None:
        token = self._tokens.popleft()
        self._end = token.start + len(token.text)

    def _note(self, path: KeyPath, line: int) -> KeyPath:
        self.lines.setdefault(path, line)
        return path

    def _length_of(self, path: KeyPath) -> int:
        """Return how many items of the list at this path have been read."""
        length = 0
        while (*path, length) in self.lines:
            length += 1
        return length


@dataclass(frozen=True, eq=False)
class SpecFile:
    """A patch file or a vendor.toml. Its lines are looked up only when a message needs one.

    The methods name a table by its path: `("edit", 0)` is the first `[[edit]]`,
    and an empty path is the top of the file.

    Attributes:
        path: The path to show to the user. It must never be written into a wheel.
        data: The file's content, which is valid TOML.
    """

    path: str
    data: bytes = field(repr=False)

    def line_of(self, *path: str | int) -> int | None:
        """Return the line of a table or a key, or None if the file does not have it."""
        return self._lines.get(path)

    def locate(self, error: WheelmendError, *table: str | int) -> None:
        """Point an error at the line of its key in this table, or else at the table's line."""
        line = None
        if error.key:
            line = self.line_of(*table, error.key)
        error.locate(spec_file=self.path, spec_line=line or self.line_of(*table))

    @contextmanager
    def locating(self, *table: str | int) -> Iterator[None]:
        """Call `locate` for any SpecError that is raised inside the block."""
        try:
            yield
        except SpecError as error:
            self.locate(error, *table)
            raise

    @cached_property
    def _lines(self) -> dict[KeyPath, int]:
        return key_lines(spec_text(self.data))
