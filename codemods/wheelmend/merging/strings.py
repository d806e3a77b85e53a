"""Merges changes to different lines of one string."""

import re
from collections.abc import Hashable

from wheelmend.formats.syntax import parse_with_ast
from wheelmend.merging.parts import Part
from wheelmend.merging.sequences import Disputed, Element, merge_sequences
from wheelmend.merging.source import STRING, code_key, indent_of

_LITERAL = re.compile(rf"[A-Za-z]*(?:{STRING})", re.DOTALL)
_TRIPLE_QUOTED = re.compile(r"""([A-Za-z]*)("{3}|'{3})(.*)\2""", re.DOTALL)


class _Line(Element):
    """A line of a triple-quoted string, or one of several literals that are joined."""

    def __init__(self, text: str, key: Hashable, *, is_unordered: bool = False) -> None:
        self.text, self.key, self.is_unordered = text, key, is_unordered

    @property
    def value(self) -> Hashable:
        """What a side may change: its key, and the indentation of a docstring's line."""
        return self.text.rstrip() if self.is_unordered else self.key


def merge_strings(base: Part, ours: Part, theirs: Part) -> str | None:
    """Return the merged source of a string, or None if both sides changed one of its lines."""
    indent = theirs.source.indent_at(theirs.start)
    texts = [
        part.source.shifted(part.text, part.start, part.source.indent_at(part.start), indent)
        for part in (base, ours, theirs)
    ]
    literals = [_LITERAL.findall(text) for text in texts]
    if all(len(found) == 1 for found in literals):
        only = [found[0] for found in literals]
        return _merge_triple_quoted(only, is_docstring=theirs.kind == "docstring")
    try:
        merged = _merge_lines([[_literal(text) for text in found] for found in literals])
    except SyntaxError:
        return None  # an f-string with quotes inside its placeholders
    separator = f"\n{indent}" if "\n" in theirs.text else " "
    return separator.join(merged) if merged else None


def _literal(text: str) -> _Line:
    return _Line(text, code_key(getattr(parse_with_ast(text).body[0], "value", None)))


def _merge_triple_quoted(literals: list[str], *, is_docstring: bool) -> str | None:
    matches = [found for found in map(_TRIPLE_QUOTED.fullmatch, literals) if found]
    prefixes = {frozenset(found[1].lower()) - {"u"} for found in matches}
    if len(matches) < len(literals) or len(prefixes) > 1:
        return None
    base, ours, theirs = (found[3].split("\n") for found in matches)
    if is_docstring:
        old, new = _margins(base, theirs)
        base, ours = (_with_margin(lines, old, new) for lines in (base, ours))
    versions = []
    for lines in (base, ours, theirs):
        keys = [line.strip() for line in lines] if is_docstring else lines
        pairs = zip(lines, keys, strict=True)
        versions.append([_Line(line, key, is_unordered=is_docstring) for line, key in pairs])
    merged = _merge_lines(versions)
    prefix, quotes, _ = matches[-1].groups()
    return None if merged is None else prefix + quotes + "\n".join(merged) + quotes


def _margins(base: list[str], theirs: list[str]) -> tuple[str, str]:
    """Return a docstring's old and new margin, if all the lines that it kept moved alike."""
    old, new = ({line.strip(): indent_of(line) for line in lines[1:]} for lines in (base, theirs))
    indents = [(old[text], new[text]) for text in old.keys() & new.keys() if text]
    is_uniform = len({len(before) - len(after) for before, after in indents}) == 1
    return min(indents) if is_uniform else ("", "")


def _with_margin(lines: list[str], old: str, new: str) -> list[str]:
    """Return a docstring's lines with another margin. Its first line and blank ones have none."""
    first, *rest = lines
    return [first, *(new + line.removeprefix(old) if line.strip() else line for line in rest)]


def _merge_lines(versions: list[list[_Line]]) -> list[str] | None:
    merged = []
    added: dict[Hashable, bool] = {}
    for slot in merge_sequences(*versions):
        if isinstance(slot, Disputed):
            return None
        new = None if slot.base or (slot.ours and slot.theirs) else slot.ours or slot.theirs
        if new and new.words and added.setdefault(new.key, not slot.ours) != (not slot.ours):
            return None  # both added this line, at different places
        line = slot.theirs or slot.ours
        if slot.base and slot.ours and slot.theirs and slot.ours.value != slot.base.value:
            if slot.theirs.value not in (slot.base.value, slot.ours.value):
                return None
            line = slot.ours
        merged.append(line.text if line else "")
    return merged
