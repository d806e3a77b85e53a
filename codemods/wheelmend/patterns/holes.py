"""The nodes that represent placeholders ("holes") in a parsed pattern.

The matcher calls these functions for most nodes, and `type` is faster than `isinstance` for LibCST.
"""

import io
import re
import tokenize
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import Any

import libcst as cst

from wheelmend.errors import SpecError

ANONYMOUS = "_"
WHOLE_MATCH = "MATCH"


class Hole(cst.Name):
    """A placeholder for one expression: `$NAME` or `$_`."""

    @property
    def spelling(self) -> str:
        """The placeholder as it is written in a pattern."""
        return f"${self.value}"


class RunHole(Hole):
    """A placeholder for a run of zero or more items or statements: `$$$NAME` or `$$$`."""

    @property
    def spelling(self) -> str:
        """The placeholder as it is written in a pattern."""
        return "$$$" if self.value == ANONYMOUS else f"$$${self.value}"


# For each node that only wraps an expression: the field that holds the expression.
_CORE_FIELD: dict[type[cst.CSTNode], str] = {
    cst.Arg: "value",
    cst.Decorator: "decorator",
    cst.Element: "value",
    cst.Expr: "value",
    cst.ImportAlias: "name",
    cst.Index: "value",
    cst.NameItem: "name",
    cst.Param: "name",
    cst.StarredDictElement: "value",
    cst.SubscriptElement: "slice",
    cst.WithItem: "item",
}


def core_of(node: cst.CSTNode) -> cst.CSTNode:
    """Return the node inside an item or a one-statement line. Return other nodes unchanged."""
    if type(node) is cst.SimpleStatementLine and len(node.body) == 1:
        node = node.body[0]
    while type(node) in _CORE_FIELD:
        node = getattr(node, _CORE_FIELD[type(node)])
    return node


def run_hole(member: cst.CSTNode) -> RunHole | None:
    """Return the `$$$` placeholder if this item or statement is one, else None."""
    if type(member) is cst.Arg and member.keyword is not None:
        core: cst.CSTNode = member.keyword
    else:
        core = core_of(member)
    return core if type(core) is RunHole else None


def case_hole(node: cst.CSTNode) -> Hole | None:
    """Return the placeholder if it is the whole pattern of a `case`, else None."""
    if type(node) is cst.MatchAs and node.pattern is None and isinstance(node.name, Hole):
        return node.name
    return None


def statement_hole(node: cst.CSTNode) -> Hole | None:
    """Return the placeholder if it is the whole of this line, else None."""
    if type(node) is not cst.SimpleStatementLine:
        return None
    core = core_of(node)
    return core if isinstance(core, Hole) else None


_TEXT_NODES = (cst.SimpleString, cst.FormattedStringText, cst.Comment)
# Triple quotes, a backslash that ends a line, or an f-string, whose fields can span lines.
_MAY_SPAN_LINES = re.compile(r"""'{3}|"{3}|\\\n|\b[fFrRtT]{1,2}['"]""")
_SKIPPED = (tokenize.NL, tokenize.COMMENT)


class PlaceholderEncoder:
    """Replaces `$` with an unused letter, so that placeholders parse as names.

    One letter replaces one character, so the columns in syntax errors stay right.
    """

    def __init__(self, text: str) -> None:
        self._mark = next(c for c in map(chr, count(0x4E00)) if c not in text)
        self.has_placeholders = "$" in text
        self.text = self._make_runs_valid(text.replace("$", self._mark))

    def decode_node(self, node: cst.CSTNode) -> cst.CSTNode:
        """Turn an encoded name into a hole, and restore `$` in a string or a comment."""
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
            return Hole(found[2], node.lpar, node.rpar)
        run = RunHole(found[1] or ANONYMOUS)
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


def with_margin(text: str, margin: str) -> str:
    """Return the code re-indented so that it starts at `margin`. String literals do not change."""
    lines = text.split("\n")
    first = next(filter(is_code_line, lines), text)
    old_margin = first[: len(first) - len(first.lstrip(" \t"))]
    in_strings = _rows_inside_strings(text)
    moved = []
    for row, line in enumerate(lines, 1):
        if row in in_strings:
            moved.append(line)
        elif not line.strip():
            moved.append("")
        elif line.startswith(old_margin):
            moved.append(margin + line.removeprefix(old_margin))
        else:
            moved.append(margin + line.lstrip(" \t"))
    return "\n".join(moved)


def is_code_line(line: str) -> bool:
    """Return whether a line is neither blank nor a comment."""
    stripped = line.strip()
    return bool(stripped) and not stripped.startswith("#")


@lru_cache(maxsize=2)  # a snippet is unindented and indented again
def _rows_inside_strings(text: str) -> set[int]:
    """Return the numbers of the lines that begin inside a string literal."""
    rows: set[int] = set()
    if "\n" not in text or not _MAY_SPAN_LINES.search(text):
        return rows
    opened_at: list[int] = []
    for token in tokens_of(text):
        name = tokenize.tok_name[token.type]
        if name in ("STRING", "FSTRING_START"):
            opened_at.append(token.start[0])
        if name in ("STRING", "FSTRING_END"):
            rows.update(range(opened_at.pop() + 1, token.end[0] + 1))
    return rows


class TupleKey(list[cst.SubscriptElement]):
    """A captured key that is a tuple without parentheses, as in `x[a, b]` or `x[a,]`."""


def index_hole(element: cst.CSTNode) -> Hole | None:
    """Return the placeholder if it is one whole index of a subscript."""
    match element:
        case cst.SubscriptElement(slice=cst.Index(value=Hole() as hole, star=None)):
            return hole
    return None


def key_hole(node: cst.CSTNode) -> Hole | None:
    """Return the placeholder if the node is a subscript with only that between its brackets."""
    if isinstance(node, cst.Subscript) and not _is_tuple(node.slice):
        return index_hole(node.slice[0])
    return None


def captured_key(hole: Hole, subscript: cst.Subscript) -> Any:
    """Return what the only placeholder between the brackets captures from a subscript.

    Return None for a `$$$` that captures the indexes like the items of any other list.
    """
    first, *others = subscript.slice
    if isinstance(hole, RunHole):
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
