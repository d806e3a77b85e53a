"""Placeholders such as `$NAME` and `$$$`: their nodes, how they are parsed, and where they stand.

The matcher calls these functions for most nodes, and `type` is faster than `isinstance` for LibCST.
"""

import io
import re
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import libcst as cst

from wheelmend.errors import SpecError
from wheelmend.patterns.nodes import StringText, core_of

ANONYMOUS = "_"
WHOLE_MATCH = "MATCH"
_TEXT_NODES = (cst.SimpleString, StringText, cst.Comment)
_SKIPPED = (tokenize.NL, tokenize.COMMENT)


class Placeholder(cst.Name):
    """A placeholder for one expression: `$NAME` or `$_`."""

    @property
    def spelling(self) -> str:
        """The placeholder as it is written in a pattern."""
        return f"${self.value}"


class RunPlaceholder(Placeholder):
    """A placeholder for a run of zero or more items or statements: `$$$NAME` or `$$$`."""

    @property
    def spelling(self) -> str:
        """The placeholder as it is written in a pattern."""
        return "$$$" if self.value == ANONYMOUS else f"$$${self.value}"


def run_placeholder(member: cst.CSTNode) -> RunPlaceholder | None:
    """Return the `$$$` placeholder if this item or statement is one, else None."""
    if type(member) is cst.Arg and member.keyword is not None:
        core: cst.CSTNode = member.keyword
    else:
        core = core_of(member)
    return core if type(core) is RunPlaceholder else None


def case_placeholder(node: cst.CSTNode) -> Placeholder | None:
    """Return the placeholder if it is the whole pattern of a `case`, else None."""
    if type(node) is cst.MatchAs and node.pattern is None and isinstance(node.name, Placeholder):
        return node.name
    return None


def statement_placeholder(node: cst.CSTNode) -> Placeholder | None:
    """Return the placeholder if it is the whole of this line, else None."""
    if type(node) is not cst.SimpleStatementLine:
        return None
    core = core_of(node)
    return core if isinstance(core, Placeholder) else None


class PlaceholderEncoder:
    """Replaces `$` with an unused letter, so that placeholders parse as names.

    One letter replaces one character, so the columns in syntax errors stay right.
    """

    def __init__(self, text: str) -> None:
        self._mark = next(c for c in map(chr, count(0x4E00)) if c not in text)
        self.text = self._make_runs_valid(text.replace("$", self._mark))

    def decode_node(self, node: cst.CSTNode) -> cst.CSTNode:
        """Turn an encoded name into a placeholder, and restore `$` in a string or a comment."""
        text = getattr(node, "value", None)
        if type(text) is not str or self._mark not in text:
            return node
        if isinstance(node, _TEXT_NODES):
            return node.with_changes(value=self.decode_text(text))
        if not isinstance(node, cst.Name):
            return node
        spelling = self.decode_text(text)
        found = re.fullmatch(r"\$\$\$([^\W\d]\w*)?|\$([^\W\d]\w*)", spelling)
        if found is None:
            raise SpecError(
                f"`{spelling}` is not a placeholder",
                hint="Write `$NAME` or `$_` for one expression, `$$$NAME` or `$$$` for a run.",
            )
        if found[2]:
            return Placeholder(found[2], node.lpar, node.rpar)
        run = RunPlaceholder(found[1] or ANONYMOUS)
        return cst.Tuple([cst.Element(run)], node.lpar, node.rpar) if node.lpar else run

    def decode_text(self, text: str) -> str:
        """Return the text with every `$` restored."""
        return text.replace(self._mark, "$")

    def _make_runs_valid(self, text: str) -> str:
        """Write `$$$` as `**$$$` in a dict, and as `$$$=_` after a keyword or a default."""
        if self._mark * 3 not in text:
            return text
        insertions: list[tuple[tuple[int, int], str]] = []
        brackets = [_Bracket("")]
        tokens = [token for token in tokens_of(text) if token.type not in _SKIPPED]
        for previous, token, following in zip([None, *tokens], tokens, tokens[1:], strict=False):
            bracket = brackets[-1]
            starts_item = previous is not None and previous.string in ("(", "{", ",")
            if token.string in ("(", "[", "{"):
                brackets.append(_Bracket(token.string))
            elif token.string in (")", "]", "}") and len(brackets) > 1:
                brackets.pop()
                if bracket.opening == "{" and (bracket.has_keys or not bracket.has_others):
                    insertions += [(run.start, "**") for run in bracket.runs]
            elif starts_item and token.string.startswith(self._mark * 3):
                if following.string in (",", ")", "}"):
                    bracket.runs.append(token)
                    if bracket.opening == "(" and bracket.has_keys:
                        insertions.append((token.end, "=_"))
            elif token.string != ",":
                bracket.has_others = True
                key_sign = ":" if bracket.opening == "{" else "="
                if token.string == key_sign or (starts_item and token.string == "**"):
                    bracket.has_keys = True
        lines = text.split("\n")
        for (row, column), extra in sorted(insertions, reverse=True):
            lines[row - 1] = lines[row - 1][:column] + extra + lines[row - 1][column:]
        return "\n".join(lines)


@dataclass
class _Bracket:
    """What was seen so far inside one open bracket: keys, `$$$` items, and other tokens."""

    opening: str
    has_keys: bool = False
    has_others: bool = False
    runs: list[tokenize.TokenInfo] = field(default_factory=list)


def tokens_of(text: str) -> Iterator[tokenize.TokenInfo]:
    """Yield the tokens up to the first error. The parser reports that error later."""
    try:
        yield from tokenize.generate_tokens(io.StringIO(text).readline)
    except (tokenize.TokenError, SyntaxError, UnicodeError):
        return


class TupleKey(list[cst.SubscriptElement]):
    """A captured key that is a tuple without parentheses, as in `x[a, b]` or `x[a,]`.

    Python passes `x[a, b]` one key, the tuple `(a, b)`. So `x[$KEY]` matches it, and also `x[1:]`.
    """


def index_placeholder(element: cst.CSTNode) -> Placeholder | None:
    """Return the placeholder if it is one whole index of a subscript."""
    match element:
        case cst.SubscriptElement(slice=cst.Index(value=Placeholder() as placeholder, star=None)):
            return placeholder
    return None


def key_placeholder(node: cst.CSTNode) -> Placeholder | None:
    """Return the placeholder if the node is a subscript with only that between its brackets."""
    if isinstance(node, cst.Subscript) and not _is_tuple(node.slice):
        return index_placeholder(node.slice[0])
    return None


def captured_key(placeholder: Placeholder, subscript: cst.Subscript) -> Any:
    """Return what the only placeholder between the brackets captures from a subscript.

    Return None for a `$$$` that captures the indexes like the items of any other list.
    """
    first, *others = subscript.slice
    if isinstance(placeholder, RunPlaceholder):
        has_lone_comma = not others and isinstance(first.comma, cst.Comma)
        return TupleKey([first]) if has_lone_comma else None
    if _is_tuple(subscript.slice):
        return TupleKey(subscript.slice)
    return first.slice.value if isinstance(first.slice, cst.Index) else first.slice


def as_value(captured: Any) -> Any:
    """Return a `TupleKey` without slices as a tuple. Return any other capture as it is."""
    if not isinstance(captured, TupleKey):
        return captured
    elements: list[cst.BaseElement] = []
    for element in captured:
        index = element.slice
        if not isinstance(index, cst.Index):
            return captured
        kind = cst.StarredElement if index.star else cst.Element
        elements.append(kind(index.value, comma=element.comma))
    return cst.Tuple(elements)


def _is_tuple(elements: Sequence[cst.SubscriptElement]) -> bool:
    first = elements[0]
    is_starred = isinstance(first.slice, cst.Index) and bool(first.slice.star)
    return len(elements) > 1 or isinstance(first.comma, cst.Comma) or is_starred
