"""Explain a search that fails only because of characters that cannot be seen."""

import re
import unicodedata


def invisible_difference(wanted: str, text: str) -> str:
    """Return a hint if `text` has something that only looks like `wanted`, else ""."""
    wanted, text = (re.sub(r"\r\n?", "\n", one) for one in (wanted, text))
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
