"""Changes a spec file's content and keeps its comments, layout, encoding and line endings."""

import re
from collections.abc import Mapping

import tomlkit

from wheelmend.formats.text import saved_encoding


def with_pins(data: bytes, pins: Mapping[str, str]) -> bytes:
    """Return the content of a vendor.toml with these pins added."""
    encoding = saved_encoding(data)
    text = data.decode(encoding)
    newline = _common_newline(text)
    # tomlkit keeps a CRLF among other line endings, but cannot read a lone CR.
    document = tomlkit.parse(re.sub(r"\r(?!\n)", "\n", text.replace(newline, "\n")))
    if "pins" in document:
        document["pins"].update(pins)
    else:
        document["pins"] = dict(pins)
    return tomlkit.dumps(document).replace("\n", newline).encode(encoding)


def _common_newline(text: str) -> str:
    """Return the line ending that all lines have, or a line feed if they differ."""
    endings = set(re.findall(r"\r\n?|\n", text))
    return endings.pop() if len(endings) == 1 else "\n"
