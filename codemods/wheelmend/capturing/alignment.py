"""Which statement, clause or item of the old code became which of the new."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from typing import Any

import libcst as cst

from wheelmend.editing.items import key_of
from wheelmend.patterns.holes import core_of
from wheelmend.patterns.shape import fingerprint, same
from wheelmend.patterns.statements import Block, Definition, statements_of
from wheelmend.patterns.tree import Place, code_of

_ALIKE = 0.5
_MOST_PAIRS = 250_000
# What makes a statement the same one, whatever became of the rest of it.
_IDENTITY = ("name", "targets", "target", "test", "iter", "items", "module", "type", "pattern")


@dataclass(frozen=True)
class Difference:
    """The `old` members gave way to the `new`. If `paired`, one member was changed."""

    old: range
    new: range
    paired: bool = False


def differences(
    old: Sequence[Any], new: Sequence[Any], key: Callable[[Any], Hashable] = fingerprint
) -> list[Difference]:
    """In source order. Members with equal keys count as unchanged."""
    numbers: dict[Hashable, int] = {}
    before, after = (
        [numbers.setdefault(key(one), len(numbers)) for one in side] for side in (old, new)
    )
    words = cache(_words)

    @cache
    def likeness(i: int, j: int) -> float:
        return _likeness(old[i], new[j], words)

    return [
        difference
        for tag, i, i_stop, j, j_stop in SequenceMatcher(None, before, after, False).get_opcodes()
        if tag != "equal"
        for difference in _paired(range(i, i_stop), range(j, j_stop), likeness)
    ]


def blocks_in(statements: Sequence[cst.CSTNode]) -> Iterator[cst.CSTNode]:
    """The blocks inside these statements, at any depth."""
    for statement in statements:
        places = Place(statement).walk(lambda place: not isinstance(place.node, cst.BaseExpression))
        yield from (place.node for place in places if isinstance(place.node, Block))


def _paired(old: range, new: range, likeness: Callable[[int, int], float]) -> Iterator[Difference]:
    """Pair the two that are most alike, then those above them and those below."""
    pairs = [(i, j) for i in old for j in new] if len(old) * len(new) <= _MOST_PAIRS else []
    best = max(pairs, key=lambda pair: likeness(*pair), default=None)
    if best is None or likeness(*best) < _ALIKE:
        if old or new:
            yield Difference(old, new)
        return
    i, j = best
    yield from _paired(range(old.start, i), range(new.start, j), likeness)
    yield Difference(range(i, i + 1), range(j, j + 1), paired=True)
    yield from _paired(range(i + 1, old.stop), range(j + 1, new.stop), likeness)


def _likeness(old: Any, new: Any, words: Callable[[Any], Counter[str]]) -> float:
    """The share of words in common, and more for a name or a header in common."""
    if isinstance(old, cst.SimpleStatementLine) and isinstance(new, cst.SimpleStatementLine):
        old, new = old.body[0], new.body[0]
    if type(old) is not type(new):
        return 0
    ours, theirs = words(old), words(new)
    shared = 2 * (ours & theirs).total() / ((ours.total() + theirs.total()) or 1)
    if _identity(old) and same(_identity(old), _identity(new)):
        if not isinstance(old, Definition):
            return shared + _ALIKE
        return shared + 2 + same(old.decorators, new.decorators)  # a getter, and not its setter
    if shared >= _ALIKE and (_holds(old, new) or _holds(new, old)):
        return 0  # wrapped or unwrapped, and not changed
    return shared


def _identity(node: Any) -> list[object]:
    if (key := key_of(node)) is not None:
        return [key]
    if isinstance(call := core_of(node), cst.Call):
        return [call.func]
    return [part for field in _IDENTITY if (part := getattr(node, field, None))]


def _holds(outer: cst.CSTNode, inner: cst.CSTNode) -> bool:
    return any(same(one, inner) for block in blocks_in([outer]) for one in statements_of(block))


def _words(node: cst.CSTNode) -> Counter[str]:
    return Counter(re.findall(r"\w+", code_of(node)))
