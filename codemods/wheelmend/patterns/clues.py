"""Tell from a file's text whether a pattern may match in it. That is much faster than a parse."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.tree import descendants

# What may stand between two tokens: space, a comment, a line continuation or a closing bracket.
_GAP = rb"(?:[\s)\\]|#[^\r\n]*[\r\n])*"
_BETWEEN_STRING_PARTS = b"\"' \t\r\n\\"


@dataclass(frozen=True)
class Clue:
    """Some text that a file needs for a pattern to match in it.

    Attributes:
        word: A name, or a word of a string.
        usage: How the pattern uses the name, such as before `(`. None for a word of a string.
    """

    word: bytes
    usage: re.Pattern[bytes] | None = None

    @classmethod
    def of_definition(cls, name: str) -> "Clue":
        """Return the clue of a class or a function with this name."""
        word = name.encode()
        return cls(word, re.compile(rb"(?:def|class)[\s\\]+" + word + rb"\b"))

    def is_in(self, source: bytes) -> bool:
        """Return whether the source has this clue. A string's word may be split, as `"a" "b"`."""
        if self.usage:
            return self.word in source and self.usage.search(source) is not None
        return self.word in source or self.word in source.translate(None, _BETWEEN_STRING_PARTS)


def clues_for(pattern: Pattern) -> list[Clue]:
    """Return what a file must contain for the pattern to match, the longest words first."""
    clues = [_name_clue(word, rb"\b") for word in sorted(pattern.words) if word.isascii()]
    for node in descendants(pattern.snippet.nodes):
        clues += _usage_clues(node, pattern.words)
        if isinstance(node, cst.SimpleString) and node.raw_value.isascii():
            without_escapes = re.sub(r"\\\w*(\{.*?\})?|\$\w*", " ", node.raw_value)
            clues += [Clue(word) for word in re.findall(rb"\w+", without_escapes.encode())]
    return sorted(dict.fromkeys(clues), key=lambda clue: len(clue.word), reverse=True)


def _usage_clues(node: cst.CSTNode, words: frozenset[str]) -> Iterator[Clue]:
    """Yield the clue of a name that is called, or whose attribute is read."""
    if isinstance(node, cst.Call):
        name = _last_name(node.func)
        if name in words and name.isascii():
            yield _name_clue(name, _GAP + rb"\(")
    elif isinstance(node, cst.Attribute):
        names = [_last_name(node.value), _last_name(node)]
        if all(name in words and name.isascii() for name in names):
            yield _name_clue(names[0], _GAP + rb"\." + _GAP + names[1].encode() + rb"\b")


def _last_name(node: cst.BaseExpression) -> str:
    """Return `b` for the name `b` and for `a.b`. For anything else, return ""."""
    if isinstance(node, cst.Attribute):
        node = node.attr
    return node.value if type(node) is cst.Name else ""


def _name_clue(name: str, following: bytes) -> Clue:
    word = name.encode()
    # A regex that starts with plain text is much faster, so the left boundary is checked after it.
    return Clue(word, re.compile(word + rb"(?<!\w" + word + rb")" + following))
