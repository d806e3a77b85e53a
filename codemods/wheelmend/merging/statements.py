"""Merges three versions of one simple statement, decorator or header, and its comments."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from wheelmend.merging.entries import Entry, Role, module_of
from wheelmend.merging.expressions import PartMerger
from wheelmend.merging.parts import Part, statement_part
from wheelmend.merging.source import BLANKED, STRING, comments_in, indent_of, spliced

_TOKEN = re.compile(rf"(?P<comment>[ \t]*#[^\r\n]*)|{STRING}|\w+|[^\s,{BLANKED}]", re.DOTALL)
# What a line needs around it to parse by itself.
_SURROUNDINGS: dict[Hashable, tuple[str, str]] = {
    Role.DECORATOR: ("", "def f(): pass\n"),
    "except": ("try: pass\n", " pass\n"),
    "match": ("", " case _: pass\n"),
}


def merge_statement(base: Entry, ours: Entry, theirs: Entry, indent: str) -> str | None:
    """Return the merged lines of a leaf or a header, or None if the changes do not fit together."""
    texts = old, our, their = [entry.header(indent) for entry in (base, ours, theirs)]
    if their == old:
        return our
    parts = [_part_of(entry) for entry in (base, ours, theirs)]
    old_state, our_state, their_state = (
        (part.key, comments_in(text)) for part, text in zip(parts, texts, strict=True)
    )
    if our_state in (old_state, their_state):
        return their
    if not base.is_comment:
        for parenthesise in (False, True):
            merged = PartMerger(parenthesise).merge(parts[0], parts[1], parts[2], indent)
            if merged is None:
                break
            text, is_disputed = with_comments(_line(merged.text, indent), *texts)
            if not is_disputed and _key_of(text, theirs) == merged.key:
                return text
    return our if their_state == old_state else None


def _line(text: str, indent: str) -> str:
    return indent + text + ("" if text.endswith("\n") else "\n")


def _part_of(entry: Entry) -> Part:
    if entry.node is None:
        return Part(entry.source, entry.kind, entry.start, entry.header_end)
    return statement_part(entry.source, entry.node, entry.start, entry.header_end)


def _key_of(text: str, like: Entry) -> Hashable:
    """Return the key of the parts that merged lines parse to, or None if they do not parse."""
    if like.node is None:
        return _part_of(like).key
    if isinstance(like.node, ast.match_case):
        return None
    default = ("", " pass\n" if like.role is Role.CLAUSE else "")
    before, after = _SURROUNDINGS.get(like.kind, default)
    try:
        entries = module_of(before + re.sub(r"^\s*(el(?=if\b))?", "", text) + after).children
    except SyntaxError:
        return None
    code = [entry for entry in entries if not entry.is_comment]
    if len(code) != 1:
        return None
    if like.role is Role.SIMPLE:
        return _part_of(code[0]).key
    return _part_of(code[0].children[1 if before else 0]).key


def with_comments(merged: str, base: str, ours: str, theirs: str) -> tuple[str, bool]:
    """Return merged code with the comments of both sides, and whether both reworded the same one.

    The comments in `merged` are blanked. Where both reworded one, the result holds upstream's.
    """
    code = re.sub(rf"(?m)^[ \t]*{BLANKED}+\r?\n|[ \t]*{BLANKED}+", "", merged)
    if "#" not in base + ours + theirs:
        return code, False
    result = _Commented(code)
    old, our, their = _Commented(base), _Commented(ours), _Commented(theirs)
    removed = (old.counts - our.counts) - (old.counts - their.counts)
    added = (our.counts - old.counts) - (their.counts - old.counts)
    kept = list(_first(their.placed_in(result), their.counts - removed))
    new = list(_first(our.placed_in(result), added))
    both_removed = (old.counts - our.counts) & (old.counts - their.counts)
    if both_removed and added and (their.counts - old.counts) - (our.counts - old.counts):
        return _inserted(code, result, kept), True
    return _inserted(code, result, kept + new), False


class _Comment(NamedTuple):
    """A comment with the spaces before it, and the number of code tokens that precede it."""

    text: str
    position: int
    has_own_line: bool

    @property
    def content(self) -> str:
        return self.text.strip()[1:].strip()


class _Commented:
    """Some code, split into tokens and comments."""

    def __init__(self, text: str) -> None:
        self.tokens: list[re.Match[str]] = []
        self.comments: list[_Comment] = []
        for token in _TOKEN.finditer(text):
            if token["comment"]:
                has_own_line = token.start() == 0 or text[token.start() - 1] == "\n"
                self.comments.append(_Comment(token[0], len(self.tokens), has_own_line))
            else:
                self.tokens.append(token)
        self.counts = Counter(comment.content for comment in self.comments)

    def placed_in(self, other: "_Commented") -> list[_Comment]:
        """Return the comments, with the positions that they have in a similar piece of code."""
        before, after = ([token[0].strip("'\"") for token in code.tokens] for code in (self, other))
        matcher = SequenceMatcher(None, before, after, autojunk=False)
        return [self._moved(comment, matcher, len(other.tokens)) for comment in self.comments]

    def _moved(self, comment: _Comment, matcher: "SequenceMatcher[str]", count: int) -> _Comment:
        if comment.position == len(self.tokens):
            return comment._replace(position=count)
        anchor = comment.position if comment.has_own_line else comment.position - 1
        for tag, start, stop, new_start, new_stop in matcher.get_opcodes():
            if start <= anchor < stop:
                if tag == "equal":
                    return comment._replace(position=comment.position - start + new_start)
                return comment._replace(position=new_start if comment.has_own_line else new_stop)
        return comment


def _first(comments: list[_Comment], counts: Counter[str]) -> Iterator[_Comment]:
    for comment in comments:
        if counts[comment.content] > 0:
            counts[comment.content] -= 1
            yield comment


def _inserted(code: str, parsed: _Commented, comments: list[_Comment]) -> str:
    """Return the code with each comment at the end of its line, or on a line above its code."""
    inside_tokens = {
        token.start() + newline.start()
        for token in parsed.tokens
        for newline in re.finditer("\n", token[0])
    }
    line_ends = [end.start() for end in re.finditer("\n", code) if end.start() not in inside_tokens]
    additions: dict[int, str] = defaultdict(str)
    for comment in comments:
        if comment.has_own_line and comment.position >= len(parsed.tokens):
            additions[len(code)] += comment.text + "\n"
        elif comment.has_own_line:
            token = parsed.tokens[comment.position]
            start = max((end + 1 for end in line_ends if end < token.start()), default=0)
            closes = code[start:].lstrip().startswith((")", "]", "}"))
            indent = indent_of(code[start:]) + ("    " if closes else "")
            additions[start] += f"{indent}{comment.text.lstrip()}\n"
        else:
            token = parsed.tokens[max(comment.position - 1, 0)]
            additions[next(end for end in line_ends if end >= token.end())] += comment.text
    return spliced(code, [(offset, offset, text) for offset, text in additions.items()])
