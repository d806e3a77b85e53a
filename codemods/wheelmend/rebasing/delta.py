"""Compares two versions of a file, statement by statement. The layout of Python does not count."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, TypeVar

from wheelmend.analysis.alignment import differences
from wheelmend.analysis.scopes import Definition
from wheelmend.formats.syntax import shared_tree
from wheelmend.formats.text import PYTHON_SUFFIXES

T = TypeVar("T")

_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")


class Piece(NamedTuple):
    """A statement without its blocks, or a comment. In a file that is not Python, it is a line.

    Attributes:
        scope: The dotted name of its class or function, if any. An inner function has no name.
        blocks: The blocks that lead to it, such as `("body", "orelse")`.
        code: Equal for two pieces that differ only in their layout.
    """

    scope: str
    blocks: tuple[str, ...]
    code: str | bytes


@dataclass(frozen=True)
class Delta:
    """The pieces that only the old files have at their place, and those that only the new have."""

    removed: frozenset[Piece]
    added: frozenset[Piece]

    @classmethod
    @lru_cache(maxsize=128)  # each round of a selection, and each edit of a file, asks again
    def between(cls, path: str, old: bytes | None, new: bytes | None) -> "Delta":
        """Compare two versions of a file. None is a file that does not exist."""
        if old == new:
            return cls(frozenset(), frozenset())
        if path.endswith(PYTHON_SUFFIXES):
            with suppress(SyntaxError):
                # Most statements have the same text, and that is much cheaper to compare.
                before, after = _unmatched(_statements(old), _statements(new))
                return cls(*map(frozenset, _unmatched(_pieces(before), _pieces(after))))
        return cls(*map(frozenset, _unmatched(_lines(old), _lines(new))))

    @classmethod
    def over(
        cls, paths: Iterable[str], old: Mapping[str, bytes], new: Mapping[str, bytes]
    ) -> "Delta":
        """Compare several files at once."""
        each = [cls.between(path, old.get(path), new.get(path)) for path in paths]
        return cls(
            frozenset(piece for difference in each for piece in difference.removed),
            frozenset(piece for difference in each for piece in difference.added),
        )

    def __bool__(self) -> bool:
        return bool(self.removed or self.added)

    @property
    def scopes(self) -> set[str]:
        """The classes and functions whose own code differs. The module's name is empty."""
        return {piece.scope for piece in self.removed | self.added}

    def undoes(self, earlier: "Delta") -> bool:
        """Return whether this removes a piece that `earlier` added, or adds one that it removed."""
        return bool(self.removed & earlier.added or self.added & earlier.removed)


@dataclass(frozen=True)
class _Statement:
    """A statement, and the lines from its first to the next statement's first."""

    scope: str
    blocks: tuple[str, ...]
    lines: tuple[bytes, ...]
    node: ast.AST = field(compare=False)


def _statements(source: bytes | None) -> list[_Statement]:
    """Return the statements of a file. The module itself is the first, even if it is empty."""
    if source is None:
        return []
    lines = source.splitlines()
    found = list(_walk(shared_tree(source)))
    starts = [_first_line(node) for _, _, node in found] + [len(lines) + 1]
    lines.append(b"")  # where a statement after the last would start
    return [
        _Statement(scope, blocks, tuple(lines[start - 1 : end]), node)
        for (scope, blocks, node), start, end in zip(found, starts, starts[1:], strict=False)
    ]


def _walk(
    node: ast.AST, scope: str = "", blocks: tuple[str, ...] = (), *, is_local: bool = False
) -> Iterator[tuple[str, tuple[str, ...], ast.AST]]:
    if isinstance(node, Definition) and not is_local:
        scope = f"{scope}.{node.name}".lstrip(".")
        is_local = not isinstance(node, ast.ClassDef)
    yield scope, blocks, node
    for block in _BLOCKS:
        for child in getattr(node, block, ()):
            yield from _walk(child, scope, (*blocks, block), is_local=is_local)


def _first_line(node: ast.AST) -> int:
    if isinstance(node, ast.match_case):
        return node.pattern.lineno
    if isinstance(node, Definition) and node.decorator_list:
        return node.decorator_list[0].lineno
    return getattr(node, "lineno", 1)


def _pieces(statements: Iterable[_Statement]) -> list[Piece]:
    pieces = []
    for statement in statements:
        header = copy(statement.node)
        vars(header).update({block: [] for block in _BLOCKS if hasattr(header, block)})
        pieces.append(Piece(statement.scope, statement.blocks, ast.dump(header)))
        comments = re.findall(rb"#.*\S", b"\n".join(statement.lines[:-1]))
        pieces += [Piece("", (), comment) for comment in comments]
    return pieces


def _lines(content: bytes | None) -> list[Piece]:
    if content is None:
        return []
    lines = [b"", *content.splitlines(keepends=True)]  # so that an empty file is not a missing one
    return [Piece("", (), line) for line in lines]


def _unmatched(old: Sequence[T], new: Sequence[T]) -> tuple[list[T], list[T]]:
    """Return the items of each list that the other does not have at that place."""
    removed: list[T] = []
    added: list[T] = []
    for difference in differences(old, new, lambda _old, _new: 0):
        removed += [old[index] for index in difference.old]
        added += [new[index] for index in difference.new]
    return removed, added
