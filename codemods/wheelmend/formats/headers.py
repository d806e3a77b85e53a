"""Read and edit the headers of METADATA, PKG-INFO and WHEEL.

The `email` package reads the same headers, but it reformats the whole file when it writes one.
"""

import re
from dataclasses import dataclass

from wheelmend.formats.text import newline_of, to_text

# A name, a colon and a value, which continues on each following line that is indented.
_HEADER = re.compile(rb"(?P<name>[!-9;-~]+):[ \t]*(?P<value>.*(?:\n[ \t].*)*)\n?")


@dataclass
class HeaderFile:
    """A file of headers and a body. An edit changes no byte outside the edited header.

    Attributes:
        headers: The bytes of each header, with its continuation lines and its line ending.
        body: All that follows the headers, with the blank line between them.
    """

    headers: list[bytes]
    body: bytes

    @staticmethod
    def parse(document: bytes) -> "HeaderFile":
        """Split a file. As for pip, the headers end at the first line that is not a header."""
        headers = []
        position = 0
        while match := _HEADER.match(document, position):
            headers.append(match[0])
            position = match.end()
        return HeaderFile(headers, document[position:])

    def to_bytes(self) -> bytes:
        return b"".join(self.headers) + self.body

    def values(self, name: str) -> dict[int, str]:
        """Return the value of each header with this name, as one line, by its index."""
        prefix = f"{name.lower()}:".encode()
        values = {}
        for index, header in enumerate(self.headers):
            if header[: len(prefix)].lower() == prefix:
                words = to_text(header[len(prefix) :]).split()
                values[index] = " ".join(words)
        return values

    def set(self, index: int, name: str, value: str) -> None:
        """Replace the header at this index."""
        self.headers[index] = f"{name}: {value}".encode() + self._newline()

    def add(self, name: str, value: str) -> None:
        """Add a header below the others with its name, or else below all headers."""
        newline = self._newline()
        index = max(self.values(name), default=len(self.headers) - 1) + 1
        if index > 0 and not self.headers[index - 1].endswith(b"\n"):
            self.headers[index - 1] += newline
        self.headers.insert(index, f"{name}: {value}".encode() + newline)

    def _newline(self) -> bytes:
        return newline_of(self.headers[0] if self.headers else self.body)


def get_all(document: bytes, name: str) -> list[str]:
    """Return the value of every header with this name."""
    return list(HeaderFile.parse(document).values(name).values())


def get(document: bytes, name: str) -> str:
    """Return the value of the first header with this name, or "" if there is none."""
    values = get_all(document, name)
    return values[0] if values else ""


def with_header(document: bytes, name: str, value: str) -> bytes:
    """Return the document with this header set, or removed if `value` is empty."""
    if get(document, name) == value:
        return document
    file = HeaderFile.parse(document)
    index = min(file.values(name), default=None)
    if index is None:
        file.add(name, value)
    elif value:
        file.headers[index] = _with_value(file.headers[index], value)
    else:
        del file.headers[index]
    return file.to_bytes()


def _with_value(header: bytes, value: str) -> bytes:
    """Return the header with another value. Its name, spacing and line ending stay."""
    line = header.rstrip(b"\r\n")
    old_value = line.partition(b":")[2].lstrip(b" \t")
    return line.removesuffix(old_value) + value.encode() + header[len(line) :]
