"""Says how alike two statements, clauses or items are, so that their lists can be aligned."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from typing import Any

import libcst as cst

from wheelmend.analysis import alignment
from wheelmend.editing.items import key_of
from wheelmend.patterns.nodes import core_of, rough_code_of
from wheelmend.patterns.shape import fingerprint, same
from wheelmend.patterns.statements import Block, Definition, statements_of
from wheelmend.patterns.tree import Place

_MIN_SIMILARITY = 0.5
# Two statements that agree in these fields are versions of the same statement.
_IDENTITY_FIELDS = (
    "name",
    "targets",
    "target",
    "test",
    "iter",
    "items",
    "module",
    "type",
    "pattern",
)


class _ShapeKey:
    """A key that is equal for nodes of the same shape. It reads as little of them as it can."""

    def __init__(self, node: cst.CSTNode) -> None:
        self._node = node

    def __hash__(self) -> int:
        node = self._node
        if isinstance(node, cst.BaseCompoundStatement):  # its blocks may not be parsed yet
            return hash((type(node), fingerprint(_identity(node))))
        return hash(fingerprint(node))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ShapeKey) and same(self._node, other._node)


def differences(
    old: Sequence[Any], new: Sequence[Any], key: Callable[[Any], Hashable] = _ShapeKey
) -> list[alignment.Difference]:
    """Return the differences in source order. Members with equal keys count as unchanged."""
    words = cache(_words)

    def likeness(i: int, j: int) -> float:
        score = _similarity(old[i], new[j], words)
        return score if score >= _MIN_SIMILARITY else 0

    return list(alignment.differences(list(map(key, old)), list(map(key, new)), likeness))


def blocks_in(statements: Sequence[cst.CSTNode]) -> Iterator[cst.CSTNode]:
    """Yield the blocks inside these statements, at any depth."""
    for statement in statements:
        for place in Place(statement).walk_blocks():
            if isinstance(place.node, Block):
                yield place.node


def _similarity(old: Any, new: Any, words: Callable[[Any], Counter[str]]) -> float:
    """Return the share of words in common, plus a bonus for the same name or header."""
    if isinstance(old, cst.SimpleStatementLine) and isinstance(new, cst.SimpleStatementLine):
        old, new = old.body[0], new.body[0]
    if type(old) is not type(new):
        return 0
    shared = alignment.similarity(words(old), words(new))
    if _identity(old) and same(_identity(old), _identity(new)):
        if not isinstance(old, Definition):
            return shared + _MIN_SIMILARITY
        # Only the decorators tell a property's getter from its setter.
        return shared + 2 + int(same(old.decorators, new.decorators))
    if shared >= _MIN_SIMILARITY and (_contains(old, new) or _contains(new, old)):
        return 0  # wrapped or unwrapped, and not changed
    if shared < _MIN_SIMILARITY and isinstance(old, Definition) and _may_be_renamed(old, new):
        return _MIN_SIMILARITY
    return shared


def _may_be_renamed(old: Definition, new: Definition) -> bool:
    """Return whether half of the old definition's statements, or more, are in the new one."""
    before, after = statements_of(old.body), statements_of(new.body)
    kept = sum(any(same(statement, other) for other in after) for statement in before)
    return 2 * kept >= len(before)


def _identity(node: Any) -> list[object]:
    """Return the parts that identify a node, such as its key, callee, name or condition."""
    key = key_of(node)
    if key is not None:
        return [key]
    core = core_of(node)
    if isinstance(core, cst.Call):
        return [core.func]
    parts = [getattr(node, field, None) for field in _IDENTITY_FIELDS]
    return [part for part in parts if part]


def _contains(outer: cst.CSTNode, inner: cst.CSTNode) -> bool:
    """Return whether `inner` is a statement in one of the blocks of `outer`."""
    for block in blocks_in([outer]):
        if any(same(statement, inner) for statement in statements_of(block)):
            return True
    return False


def _words(node: cst.CSTNode) -> Counter[str]:
    return Counter(re.findall(r"\w+", rough_code_of(node)))
