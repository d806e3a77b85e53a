"""Works out which element of a list became which: statements, clauses, items and lines alike.

An element is given as its key, which is equal for elements that count as the same. The others
are paired by a `Likeness`, which takes an old and a new index.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, product
from operator import eq

Likeness = Callable[[int, int], float]  # 0 if the two cannot be versions of each other

_MIN_LEAD = 0.05  # a pair must be this much more alike than its rivals
_MAX_PAIRS = 250_000


@dataclass(frozen=True)
class Difference:
    """The old elements at some indexes, and the new ones that replaced them.

    Attributes:
        paired: Whether this is one element that was changed, and is still recognised.
    """

    old: range
    new: range
    paired: bool = False


def align(old: Sequence[Hashable], new: Sequence[Hashable], likeness: Likeness) -> dict[int, int]:
    """Return the new index of each old element that is still there, changed or not.

    The pairs are in order: an element that moved past others counts as removed and added.
    """
    numbers: dict[Hashable, int] = {}  # keys may be slow to compare
    before, after = ([numbers.setdefault(key, len(numbers)) for key in keys] for keys in (old, new))
    old_counts, new_counts = Counter(before), Counter(after)
    pairs: dict[int, int] = {}
    for is_equal, olds, news in _runs(before, after):
        if is_equal:
            pairs.update(zip(olds, news, strict=True))
        else:
            # An element that stands unchanged elsewhere was moved, and is no version of another.
            removed = [i for i in olds if not new_counts[before[i]] or old_counts[before[i]] > 1]
            added = [j for j in news if not old_counts[after[j]] or new_counts[after[j]] > 1]
            pairs.update(_most_alike(removed, added, likeness))
    return _with_changes_moved_up(dict(sorted(pairs.items())), before, after)


def differences(
    old: Sequence[Hashable], new: Sequence[Hashable], likeness: Likeness
) -> Iterator[Difference]:
    """Yield what was removed, added and changed, from top to bottom."""
    old_start = new_start = 0
    for i, j in [*align(old, new, likeness).items(), (len(old), len(new))]:
        if i > old_start or j > new_start:
            yield Difference(range(old_start, i), range(new_start, j))
        if i < len(old) and old[i] != new[j]:
            yield Difference(range(i, i + 1), range(j, j + 1), paired=True)
        old_start, new_start = i + 1, j + 1


def similarity(old: Counter[str], new: Counter[str]) -> float:
    """Return the share of their words that two pieces of code have in common, from 0 to 1."""
    return 2 * (old & new).total() / max(old.total() + new.total(), 1)


def _runs(before: list[int], after: list[int]) -> Iterator[tuple[bool, range, range]]:
    """Yield each run of equal or of different values, with its indexes in both lists.

    If comparing them position by position finds as much in common as a diff does, that is used:
    `f(True, False)` to `f(False, False)` changes one argument, and moves none.
    """
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    in_place = list(map(eq, before, after))
    in_common = sum(block.size for block in matcher.get_matching_blocks())
    if len(before) != len(after) or sum(in_place) < in_common:
        for tag, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
            yield tag == "equal", range(old_start, old_stop), range(new_start, new_stop)
        return
    start = 0
    for is_equal, run in groupby(in_place):
        indexes = range(start, start + len(list(run)))
        yield is_equal, indexes, indexes
        start = indexes.stop


def _most_alike(removed: list[int], added: list[int], likeness: Likeness) -> dict[int, int]:
    """Pair the most alike elements first. An element with two equal candidates gets none."""
    if len(removed) * len(added) > _MAX_PAIRS:
        return {}
    scores = {pair: score for pair in product(removed, added) if (score := likeness(*pair))}
    in_step = set(zip(removed, added, strict=True)) if len(removed) == len(added) else set()
    pairs: dict[int, int] = {}
    while scores:
        best = i, j = max(scores, key=lambda pair: (scores[pair], pair in in_step))
        rivals = (pair for pair in scores if (pair[0] == i) != (pair[1] == j))
        if best in in_step or all(scores[pair] <= scores[best] - _MIN_LEAD for pair in rivals):
            pairs[i] = j
            scores = {(x, y): score for (x, y), score in scores.items() if (x - i) * (y - j) > 0}
        else:
            scores = {(x, y): score for (x, y), score in scores.items() if x != i and y != j}
    return pairs


def _with_changes_moved_up(
    pairs: dict[int, int], before: list[int], after: list[int]
) -> dict[int, int]:
    """Return the pairs, with each plain insertion or removal as high up as equal values allow.

    A new paragraph can be counted with the blank line above it or with the one below. If the two
    sides of a merge counted differently, it would be added twice.
    """
    moved: list[tuple[int, int]] = []
    below = len(before), len(after)
    for old, new in reversed(pairs.items()):
        last = below[0] - 1, below[1] - 1
        is_plain = old == last[0] or new == last[1]
        can_move = is_plain and before[last[0]] == after[last[1]] == before[old] == after[new]
        below = last if can_move else (old, new)
        moved.append(below)
    return dict(reversed(moved))
