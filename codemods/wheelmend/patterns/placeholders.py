"""From the text of a pattern to text that Python can parse, and back to a tree with holes."""

import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import libcst as cst

from wheelmend.errors import SpecError
from wheelmend.patterns.holes import ANONYMOUS, Hole, RunHole

_TEXT_NODES = (cst.SimpleString, cst.FormattedStringText, cst.Comment)
_SKIPPED = (tokenize.NL, tokenize.COMMENT)


class PlaceholderEncoder:
    """Stands a letter in for `$`, so that placeholders parse as names and columns stay right."""

    def __init__(self, text: str) -> None:
        self._mark = next(c for c in map(chr, count(0x4E00)) if c not in text)
        self.text = self._fit_runs(text.replace("$", self._mark))

    def reveal(self, node: cst.CSTNode) -> cst.CSTNode:
        """Turn a disguised name into a hole, and restore a `$` in a string or a comment."""
        if isinstance(node, _TEXT_NODES) and self._mark in node.value:
            return node.with_changes(value=self.plain(node.value))
        if not isinstance(node, cst.Name) or self._mark not in node.value:
            return node
        spelling = self.plain(node.value)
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

    def plain(self, text: str) -> str:
        return text.replace(self._mark, "$")

    def _fit_runs(self, text: str) -> str:
        """Dress `$$$` as `**$$$` in a dict, and as `$$$=_` after a keyword or a default."""
        insertions: list[tuple[tuple[int, int], str]] = []
        brackets = [_Bracket("")]
        tokens = [token for token in tokens_of(text) if token.type not in _SKIPPED]
        for previous, token, following in zip([None, *tokens], tokens, tokens[1:], strict=False):
            bracket = brackets[-1]
            starts_item = previous is not None and previous.string in ("(", "{", ",")
            if token.string in ("(", "[", "{"):
                brackets.append(_Bracket(token.string))
            elif token.string in (")", "]", "}") and len(brackets) > 1:
                if brackets.pop().opener == "{" and (bracket.keyed or not bracket.has_others):
                    insertions += [(run.start, "**") for run in bracket.runs]
            elif starts_item and token.string.startswith(self._mark * 3):
                if following.string in (",", ")", "}"):
                    bracket.runs.append(token)
                    if bracket.opener == "(" and bracket.keyed:
                        insertions.append((token.end, "=_"))
            elif token.string != ",":
                bracket.has_others = True
                key_sign = ":" if bracket.opener == "{" else "="
                bracket.keyed |= token.string == key_sign or (starts_item and token.string == "**")
        lines = text.split("\n")
        for (row, column), extra in sorted(insertions, reverse=True):
            lines[row - 1] = lines[row - 1][:column] + extra + lines[row - 1][column:]
        return "\n".join(lines)


@dataclass
class _Bracket:
    opener: str
    keyed: bool = False
    has_others: bool = False
    runs: list[tokenize.TokenInfo] = field(default_factory=list)


def tokens_of(text: str) -> Iterator[tokenize.TokenInfo]:
    """The tokens up to the first error, which the parser will describe better."""
    try:
        yield from tokenize.generate_tokens(io.StringIO(text).readline)
    except (tokenize.TokenError, SyntaxError, UnicodeError):
        return


def with_margin(text: str, margin: str) -> str:
    """The code with its first statement at another margin. String literals stay as they are."""
    in_strings: set[int] = set()
    opened_at: list[int] = []
    for token in tokens_of(text):
        name = tokenize.tok_name[token.type]
        if name in ("STRING", "FSTRING_START"):
            opened_at.append(token.start[0])
        if name in ("STRING", "FSTRING_END"):
            in_strings.update(range(opened_at.pop() + 1, token.end[0] + 1))
    lines = text.split("\n")
    first = next((line for line in lines if line.strip() and line.strip()[0] != "#"), text)
    old = first[: len(first) - len(first.lstrip(" \t"))]

    def moved(line: str) -> str:
        if not line.strip():
            return ""
        return margin + (line.removeprefix(old) if line.startswith(old) else line.lstrip(" \t"))

    return "\n".join(
        line if row in in_strings else moved(line) for row, line in enumerate(lines, 1)
    )
