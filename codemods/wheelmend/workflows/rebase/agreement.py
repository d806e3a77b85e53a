"""Judges whether an edit did on the new release what the merge did.

The judgement only chooses between keeping an edit and capturing a successor.
Whichever it chooses, the finished patch is replayed and must give the merged files.
"""

import ast
import io
import re
import tokenize
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache

from wheelmend.formats.syntax import parse_with_ast
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.planner.steps import EditStep

_TOKEN = re.compile(rb"""\w+|[^\w\s,()'"\\]""")  # without what a formatter adds or drops


@dataclass(frozen=True)
class LineChange:
    """The lines that differ between two versions of some files, without their layout."""

    added: Counter[bytes]
    removed: Counter[bytes]

    @classmethod
    def between(cls, old: Iterable[bytes], new: Iterable[bytes]) -> "LineChange":
        """Compare the contents of some files before and after."""
        before, after = (Counter(b"\n".join(side).splitlines()) for side in (old, new))
        added = Counter(filter(None, map(_squeezed, (after - before).elements())))
        removed = Counter(filter(None, map(_squeezed, (before - after).elements())))
        return cls(added - removed, removed - added)

    @classmethod
    def of(cls, step: EditStep) -> "LineChange":
        """Return what an edit changed."""
        old = [step.before.get(path, b"") for path in step.paths]
        return cls.between(old, [step.after.get(path, b"") for path in step.paths])

    @property
    def added_tokens(self) -> Counter[bytes]:
        """The tokens that are new, however the lines were broken."""
        return _tokens(self.added.elements()) - _tokens(self.removed.elements())

    @property
    def removed_tokens(self) -> Counter[bytes]:
        """The tokens that are gone, however the lines were broken."""
        return _tokens(self.removed.elements()) - _tokens(self.added.elements())

    def is_part_of(self, other: "LineChange") -> bool:
        """Return whether this change has any lines, and the other has all of them."""
        is_included = self.added <= other.added and self.removed <= other.removed
        return is_included and bool(self.added or self.removed)

    def has_only_tokens_of(self, other: "LineChange") -> bool:
        """Return whether this change has any tokens, and the other's lines have all of them."""
        added, removed = self.added_tokens, self.removed_tokens
        is_included = added <= _tokens(other.added) and removed <= _tokens(other.removed)
        return is_included and bool(added or removed)

    def shares_lines_with(self, other: "LineChange") -> bool:
        """Return whether both changes add one same line, or remove one."""
        return bool(self.added & other.added or self.removed & other.removed)

    def shares_tokens_with(self, other: "LineChange") -> bool:
        """Return whether both changes add one same token, or remove one."""
        return bool(
            self.added_tokens & other.added_tokens or self.removed_tokens & other.removed_tokens
        )


@dataclass(frozen=True)
class Footprint:
    """What an edit did, measured against the files that its patch should end with.

    Attributes:
        stray_lines: How many of the lines that it wrote are not in those files.
        is_progress: Whether it brought the files closer to those.
    """

    stray_lines: int
    is_progress: bool

    @classmethod
    def of(cls, step: EditStep, final: Mapping[str, bytes]) -> "Footprint":
        """Measure an edit that was made."""
        stray_lines = 0
        is_progress = True
        for path in step.paths:
            before, after = step.before.get(path, b""), step.after.get(path, b"")
            wanted = final.get(path, b"")
            if after != wanted:
                added = LineChange.between([before], [after]).added
                stray_lines += sum(line not in _squeezed_file(wanted) for line in added)
                is_progress &= _distance(after, wanted) < _distance(before, wanted)
        return cls(stray_lines, is_progress)

    @property
    def is_wanted(self) -> bool:
        """Whether all that the edit wrote is wanted, at that place."""
        return self.is_progress and not self.stray_lines

    def is_like(self, on_base: "Footprint") -> bool:
        """Return whether the edit fits as well as on the base, where later ones may revise it."""
        is_at_its_place = self.is_progress or not on_base.is_progress
        return is_at_its_place and self.stray_lines <= on_base.stray_lines


def same_code(path: str, one: bytes | None, other: bytes | None) -> bool:
    """Return whether two versions of a file differ at most in the layout of Python code."""
    if one == other:
        return True
    if one is None or other is None or not path.endswith(PYTHON_SUFFIXES):
        return False
    if Counter(re.findall(rb"\w+", one)) != Counter(re.findall(rb"\w+", other)):
        return False  # much faster than parsing
    try:
        same_tree = ast.dump(parse_with_ast(one)) == ast.dump(parse_with_ast(other))
        return same_tree and _comments(one) == _comments(other)
    except (SyntaxError, tokenize.TokenError):
        return False


def _comments(source: bytes) -> list[str]:
    tokens = tokenize.tokenize(io.BytesIO(source).readline)
    return [token.string.strip() for token in tokens if token.type == tokenize.COMMENT]


@lru_cache(maxsize=8)  # one edit's result is the next one's start
def _distance(one: bytes, other: bytes) -> tuple[int, int]:
    """Return how many tokens, and how many lines, differ between two files, place by place."""
    first, second = one.splitlines(), other.splitlines()
    tokens = lines = 0
    for tag, start, stop, other_start, other_stop in SequenceMatcher(
        a=first, b=second
    ).get_opcodes():
        if tag != "equal":
            old, new = _tokens(first[start:stop]), _tokens(second[other_start:other_stop])
            tokens += (old - new).total() + (new - old).total()
            lines += stop - start + other_stop - other_start
    return tokens, lines


def _tokens(lines: Iterable[bytes]) -> Counter[bytes]:
    return Counter(_TOKEN.findall(b"\n".join(lines)))


def _squeezed(text: bytes) -> bytes:
    return b" ".join(_TOKEN.findall(text))


_squeezed_file = lru_cache(maxsize=4)(_squeezed)
