"""Works out which element of a list became which, for statements, items and lines alike."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby, product
from operator import eq

from wheelmend.merging.source import words_in

_MIN_SIMILARITY = 0.55
_SAME_HEAD_BONUS = 0.6
_MIN_LEAD = 0.05  # a pair must be this much more similar than its rivals
_MAX_PAIRS = 40_000


class Element:
    """A statement of a block, an item of a list, or a line of a string.

    Attributes:
        kind: Only elements of one kind can be versions of each other.
        name: What identifies it in its list, such as a function's name or a dict's key.
        is_comment: Whether it is a comment.
        is_leaf: Whether it has no elements inside it.
        is_unordered: Whether its place in the list makes no difference to its meaning.
        rank: Of two unordered elements that are added at one place, the lower goes first.
        gap_above: The blank lines before it.
        gap_below: The blank lines after it.
    """

    kind: Hashable = None
    name: Hashable = None
    is_comment = False
    is_leaf = True
    is_unordered = False
    rank: tuple[int, str] = (1, "")
    gap_above = ""
    gap_below = ""

    @cached_property
    def text(self) -> str:
        """Its source."""
        raise NotImplementedError

    @cached_property
    def key(self) -> Hashable:
        """A value that is equal for the same code in any layout."""
        raise NotImplementedError

    @cached_property
    def head(self) -> Hashable:
        """What suggests its identity, such as an assignment's target or an `if`'s condition."""
        return None

    @cached_property
    def body_key(self) -> Hashable:
        """The key of what stands below its header, if it has one."""
        return None

    @cached_property
    def words(self) -> Counter[str]:
        """The words by which its similarity to another element is measured."""
        return Counter(words_in(self.text))

    def is_same(self, other: "Element") -> bool:
        """Return whether the two differ at most in layout."""
        return self.key == other.key

    def encloses(self, other: "Element") -> bool:
        """Return whether this is the other with something wrapped around it."""
        return False

    def takes_the_place_of(self, other: "Element") -> bool:
        """Return whether whatever stood beside the other still belongs beside this one."""
        return self.kind == other.kind and self.is_leaf


def align(old: Sequence[Element], new: Sequence[Element]) -> dict[int, int]:
    """Return the new index of each old element that is still there, changed or not.

    The pairs are in order: an element that moved past others counts as removed and added.
    """
    names = _unique_names(old) & _unique_names(new)
    texts = _unchanged_texts(old, new)
    numbers: dict[Hashable, int] = {}

    def number(element: Element) -> int:
        identity: Hashable
        if element.name in names:
            identity = ("name", element.name)
        elif element.text in texts:
            identity = ("text", element.text)  # much quicker than its key
        else:
            identity = element.key
        return numbers.setdefault(identity, len(numbers))

    before, after = list(map(number, old)), list(map(number, new))
    common = set(before) & set(after)
    pairs: dict[int, int] = {}
    for is_equal, olds, news in _runs(before, after):
        if is_equal:
            pairs.update(zip(olds, news, strict=True))
        else:
            # An element that stands unchanged elsewhere was moved, and is no version of another.
            removed = [i for i in olds if before[i] not in common or before.count(before[i]) > 1]
            added = [j for j in news if after[j] not in common or after.count(after[j]) > 1]
            pairs.update(_similar_pairs(old, new, removed, added))
    return _with_changes_moved_up(dict(sorted(pairs.items())), before, after)


def _with_changes_moved_up(
    pairs: dict[int, int], before: list[int], after: list[int]
) -> dict[int, int]:
    """Return the pairs, with each plain insertion or removal as high up as equal values allow.

    A new paragraph can be counted with the blank line above it or with the one below. If the two
    sides counted differently, it would be added twice.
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


def _unique_names(elements: Sequence[Element]) -> set[Hashable]:
    counts = Counter(element.name for element in elements)
    return {name for name, count in counts.items() if count == 1 and name is not None}


def _unchanged_texts(old: Sequence[Element], new: Sequence[Element]) -> set[str]:
    before, after = (Counter(element.text for element in side) for side in (old, new))
    return {text for text, count in before.items() if after[text] == count}


def _similar_pairs(
    old: Sequence[Element], new: Sequence[Element], removed: list[int], added: list[int]
) -> dict[int, int]:
    """Pair the most similar elements first. An element with two equal candidates gets none."""
    if len(removed) * len(added) > _MAX_PAIRS:
        return {}
    scores = {(i, j): _score(old[i], new[j]) for i, j in product(removed, added)}
    scores = {pair: score for pair, score in scores.items() if score >= _MIN_SIMILARITY}
    others = [old[i] for i in removed]
    for i, j in list(scores):
        if has_body_of_another(old[i], new[j], others):
            del scores[i, j]
    in_step = set(zip(removed, added, strict=True)) if len(removed) == len(added) else set()
    pairs: dict[int, int] = {}
    while scores:
        best = max(scores, key=lambda pair: (scores[pair], pair in in_step))
        i, j = best
        rivals = [pair for pair in scores if (pair[0] == i) != (pair[1] == j)]
        if best in in_step or all(scores[pair] <= scores[best] - _MIN_LEAD for pair in rivals):
            pairs[i] = j
            scores = {(x, y): score for (x, y), score in scores.items() if (x - i) * (y - j) > 0}
        else:
            scores = {(x, y): score for (x, y), score in scores.items() if x != i and y != j}
    return pairs


def has_body_of_another(old: Element, new: Element, others: Iterable[Element]) -> bool:
    """Return whether a new element has one old element's header, and the body of another."""
    if new.body_key is None or new.body_key == old.body_key or new.name is not None:
        return False
    return any(new.body_key == other.body_key for other in others)


def _score(old: Element, new: Element) -> float:
    if old.kind != new.kind or old.name != new.name:
        return 0
    if old.head is not None and old.head == new.head:
        return similarity(old, new) + _SAME_HEAD_BONUS
    score = similarity(old, new)
    if score >= _MIN_SIMILARITY and (new.encloses(old) or old.encloses(new)):
        return 0
    return score


def similarity(old: Element, new: Element) -> float:
    """Return the share of their words that two elements have in common, from 0 to 1."""
    total = old.words.total() + new.words.total()
    return 2 * (old.words & new.words).total() / total if total else 0
