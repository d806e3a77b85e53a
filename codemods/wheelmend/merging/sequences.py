"""The three-way merge of a list: which elements the result holds, and in what order."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Generic, TypeVar

from wheelmend.analysis.alignment import align, similarity
from wheelmend.merging.source import words_in

BOTH_CHANGED = "the patch and upstream changed the same code"
_BOTH_ADDED = "the patch and upstream added different code at the same place"
_THEY_REMOVED = "upstream removed code that the patch changes"
_WE_REMOVED = "upstream changed code that the patch removes"
_MIN_DISTINCTIVE_WORDS = 3
_MIN_SIMILARITY = 0.55
_SAME_HEAD_BONUS = 0.6


class Element:
    """A statement of a block, an item of a list, or a line of a string.

    Attributes:
        kind: Only elements of one kind can be versions of each other.
        name: What identifies it in its list, such as a function's name or a dict's key.
        is_comment: Whether it is a comment.
        is_leaf: Whether it has no elements inside it.
        is_unordered: Whether its place in the list makes no difference to its meaning.
        is_trailer: Whether it must stay directly below the element before it.
        rank: Of two unordered elements that are added at one place, the lower goes first.
        gap_above: The blank lines before it.
        gap_below: The blank lines after it.
    """

    kind: Hashable = None
    name: Hashable = None
    is_comment = False
    is_leaf = True
    is_unordered = False
    is_trailer = False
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


def versions_in(old: Sequence[Element], new: Sequence[Element]) -> dict[int, int]:
    """Return the new index of each old element that is still there, changed or not."""
    names = _unique_names(old) & _unique_names(new)
    before, after = (Counter(element.text for element in side) for side in (old, new))

    def identity(element: Element) -> Hashable:
        if element.name in names:
            return "name", element.name
        if before[element.text] == after[element.text]:
            return "text", element.text  # much quicker than its key
        return element.key

    def likeness(i: int, j: int) -> float:
        score = _likeness(old[i], new[j])
        return score if score and not _has_body_of_another(old[i], new[j], old) else 0

    return align(list(map(identity, old)), list(map(identity, new)), likeness)


def _unique_names(elements: Sequence[Element]) -> set[Hashable]:
    counts = Counter(element.name for element in elements)
    return {name for name, count in counts.items() if count == 1 and name is not None}


def _has_body_of_another(old: Element, new: Element, others: Iterable[Element]) -> bool:
    """Return whether a new element has one old element's header, and the body of another."""
    if new.body_key is None or new.body_key == old.body_key or new.name is not None:
        return False
    return any(new.body_key == other.body_key for other in others)


def _likeness(old: Element, new: Element) -> float:
    if old.kind != new.kind or old.name != new.name:
        return 0
    score = similarity(old.words, new.words)
    if old.head is not None and old.head == new.head:
        return score + _SAME_HEAD_BONUS
    return 0 if score < _MIN_SIMILARITY or new.encloses(old) or old.encloses(new) else score


E = TypeVar("E", bound=Element)


@dataclass
class Kept(Generic[E]):
    """One element of the result, in each version that has it."""

    base: E | None
    ours: E | None
    theirs: E | None


@dataclass
class Disputed(Generic[E]):
    """A run of elements that the two sides changed in ways that do not fit together."""

    base: list[E]
    ours: list[E]
    theirs: list[E]

    @property
    def reason(self) -> str:
        """Why it is a conflict, in plain words."""
        if not code_in(self.base):
            return _BOTH_ADDED
        if not code_in(self.theirs):
            return _THEY_REMOVED
        return BOTH_CHANGED if code_in(self.ours) else _WE_REMOVED


@dataclass
class SideChange(Generic[E]):
    """One side's replacement of the base's elements from `start` up to `stop`.

    Attributes:
        is_edit: Whether it is one element that was changed, and is still recognised.
    """

    side: "AlignedSide[E]"
    start: int
    stop: int
    new: list[E]
    is_edit: bool = False

    @property
    def old(self) -> list[E]:
        """The elements that it replaces."""
        return list(self.side.base[self.start : self.stop])


class AlignedSide(Generic[E]):
    """One side's version of a list, aligned with the base."""

    def __init__(self, base: Sequence[E], elements: Sequence[E]) -> None:
        self.base = base
        self.elements = elements
        self.pairs = versions_in(base, elements)

    def version_of(self, index: int) -> E:
        """Return what became of a base element that this side still has."""
        return self.elements[self.pairs[index]]

    def hunks(self, other: "AlignedSide[E]") -> Iterator[SideChange[E]]:
        """Yield this side's changes, without its edits to elements that the other still has."""
        old_start = new_start = 0
        for old, new in [*self.pairs.items(), (len(self.base), len(self.elements))]:
            if old > old_start or new > new_start:
                yield SideChange(self, old_start, old, list(self.elements[new_start:new]))
            is_only_here = old in self.pairs and old not in other.pairs
            if is_only_here and not self.base[old].is_same(self.elements[new]):
                yield SideChange(self, old, old + 1, [self.elements[new]], is_edit=True)
            old_start, new_start = old + 1, new + 1

    def between(self, start: int, stop: int, hunks: Sequence[SideChange[E]]) -> list[E]:
        """Return this side's version of a range of the base, with only these of its hunks."""
        elements: list[E] = []
        for hunk in hunks:
            if hunk.side is self:
                elements += [*map(self.version_of, range(start, hunk.start)), *hunk.new]
                start = hunk.stop
        return elements + list(map(self.version_of, range(start, stop)))

    def has_moved(self, element: E) -> bool:
        """Return whether this side's list still holds the element's code, at any depth."""
        wanted = _spelled(element)
        if len(wanted.split()) < 2:
            return False
        before = sum(_spelled(element).count(wanted) for element in self.base)
        return sum(_spelled(element).count(wanted) for element in self.elements) >= before


def merge_sequences(
    base: Sequence[E], ours: Sequence[E], theirs: Sequence[E]
) -> list[Kept[E] | Disputed[E]]:
    """Merge three versions of a list. The caller merges the versions of each kept element."""
    our_side, their_side = AlignedSide(base, ours), AlignedSide(base, theirs)
    hunks = [*their_side.hunks(our_side), *our_side.hunks(their_side)]
    hunks.sort(key=lambda hunk: (hunk.start, hunk.stop, _attachment(hunk)))
    merged: list[Kept[E] | Disputed[E]] = []

    def keep(indexes: range) -> None:
        for i in indexes:
            merged.append(Kept(base[i], our_side.version_of(i), their_side.version_of(i)))

    done = 0
    for group in _overlapping(hunks):
        keep(range(done, group[0].start))
        merged += _merge_hunks(group, our_side, their_side)
        done = max(hunk.stop for hunk in group)
    keep(range(done, len(base)))
    return merged


def _overlapping(hunks: list[SideChange[E]]) -> list[list[SideChange[E]]]:
    """Group the sorted hunks that cannot be applied one after the other."""
    groups: list[list[SideChange[E]]] = []
    for hunk in hunks:
        group = [hunk]
        while groups and any(_interfere(a, b) for a in groups[-1] for b in group):
            group = groups.pop() + group
        groups.append(group)
    return groups


def _interfere(first: SideChange[E], second: SideChange[E]) -> bool:
    """Return whether two hunks overlap, or touch in a way that leaves their order in doubt."""
    if first.side is second.side or first.stop < second.start:
        return False
    if first.stop > second.start:
        return True
    if first.old and second.old:
        return False
    if set(keys_of(first.new)) & set(keys_of(second.new)):
        return True
    if not first.old and not second.old:
        return not _attachment(first) < 0 < _attachment(second)
    if first.old:
        return _attachment(second) <= 0 and _hides_the_place(first, second)
    return _attachment(first) >= 0 and _hides_the_place(second, first)


def _attachment(hunk: SideChange[E]) -> int:
    """Return -1 for an insertion above the base's blank line, 1 for one below it, or else 0."""
    if hunk.old or hunk.start == 0 or not hunk.side.base[hunk.start - 1].gap_below:
        return 0
    return bool(hunk.new[0].gap_above) - bool(hunk.new[-1].gap_below)


def _hides_the_place(change: SideChange[E], insertion: SideChange[E]) -> bool:
    """Return whether a change leaves it in doubt where an insertion beside it belongs."""
    old, new = code_in(change.old), code_in(change.new)
    if change.is_edit or not code_in(insertion.new):
        return False
    if _are_unordered(insertion.new):
        return bool(_names(insertion.new) & _names(new))
    if any(map(change.side.has_moved, old)):
        return True
    if len(old) != len(new):
        return bool(new)
    return not all(b.takes_the_place_of(a) for a, b in zip(old, new, strict=True))


def _merge_hunks(
    hunks: list[SideChange[E]], our_side: AlignedSide[E], their_side: AlignedSide[E]
) -> Sequence[Kept[E] | Disputed[E]]:
    """Merge a group of hunks that overlap."""
    ours, theirs = _Change(hunks, our_side), _Change(hunks, their_side)
    if not ours.hunks or not theirs.hunks:
        return _union(ours.new, theirs.new)
    start, stop = hunks[0].start, max(hunk.stop for hunk in hunks)
    our_run, their_run = (side.between(start, stop, hunks) for side in (our_side, their_side))
    # Among repeated elements, one change can be described by different hunks.
    if ours.old != theirs.old and keys_of(our_run) == keys_of(their_run):
        return _union(our_run, their_run)
    if _are_compatible(ours, theirs):
        return _union(ours.new, theirs.new)
    return [Disputed(list(our_side.base[start:stop]), our_run, their_run)]


class _Change(Generic[E]):
    """All that one side removed and added in a group of hunks."""

    def __init__(self, hunks: list[SideChange[E]], side: AlignedSide[E]) -> None:
        self.hunks = [hunk for hunk in hunks if hunk.side is side]
        self.old = {element for hunk in self.hunks for element in hunk.old}
        self.new = [element for hunk in self.hunks for element in hunk.new]
        self.old_code = {element for element in self.old if not element.is_comment}
        self.new_code = code_in(self.new)
        self.new_comments = {element.key for element in self.new if element.is_comment}

    def is_part_of(self, other: "_Change[E]") -> bool:
        """Return whether the other side made this change too, and more."""
        keys, remaining = keys_of(self.new_code), iter(keys_of(other.new_code))
        if len(keys) == len(other.new_code) or not all(key in remaining for key in keys):
            return False
        if not self.new_code:
            return not self.old_code and not other.old_code  # only comments are added
        # What the other side has on top must not be its version of something that is removed here.
        for hunk in other.hunks:
            if hunk.is_edit and hunk.old[0] in self.old_code and hunk.new[0].key not in keys:
                return False
        if self.old_code == other.old_code:
            return len(self.old_code) <= len(self.new_code)
        size = sum(element.words.total() for element in self.new_code)
        return self.old_code <= other.old_code and size >= _MIN_DISTINCTIVE_WORDS

    def is_same_as(self, other: "_Change[E]") -> bool:
        """Return whether both sides put the same code there, or both only remove code."""
        if keys_of(self.new_code) != keys_of(other.new_code):
            return False
        if self.new_code or self.old_code == other.old_code:
            return True
        # A new comment must not be left behind by the code that it is about.
        return all(change.old_code or not change.new for change in (self, other))


def _are_compatible(ours: _Change[E], theirs: _Change[E]) -> bool:
    """Return whether the result is all that either side added, without what either removed."""
    shared = ours.old & theirs.old
    only_ours = ours.new_comments - theirs.new_comments
    only_theirs = theirs.new_comments - ours.new_comments
    if only_ours and only_theirs and any(element.is_comment for element in shared):
        return False  # both reworded a comment
    if ours.is_same_as(theirs) or ours.is_part_of(theirs) or theirs.is_part_of(ours):
        return True
    if shared or not _are_unordered(ours.new + theirs.new):
        return False
    same = set(keys_of(ours.new_code)) & set(keys_of(theirs.new_code))
    different = [
        [element for element in side.new_code if element.key not in same] for side in (ours, theirs)
    ]
    return not _names(different[0]) & _names(different[1])


def _union(ours: list[E], theirs: list[E]) -> list[Kept[E]]:
    """Return the new elements of both sides. Where the order is open, upstream's come first."""
    merged: list[Kept[E]] = []
    matcher = SequenceMatcher(None, keys_of(ours), keys_of(theirs), autojunk=False)
    for tag, our_start, our_stop, their_start, their_stop in matcher.get_opcodes():
        our_run, their_run = ours[our_start:our_stop], theirs[their_start:their_stop]
        if tag == "equal":
            merged += [Kept(None, *pair) for pair in zip(our_run, their_run, strict=True)]
        else:
            own = [Kept(None, element, None) for element in our_run]
            others = [Kept(None, None, element) for element in their_run]
            merged += own + others if _goes_first(our_run, their_run) else others + own
    return merged


def _goes_first(ours: list[E], theirs: list[E]) -> bool:
    our_code, their_code = code_in(ours), code_in(theirs)
    if not our_code or not their_code:
        return bool(our_code)  # a comment stays directly above the code that follows
    if our_code[0].is_trailer or their_code[0].is_trailer:
        return our_code[0].is_trailer
    return our_code[0].rank < their_code[-1].rank


def keys_of(elements: Sequence[E]) -> list[Hashable]:
    return [element.key for element in elements]


def code_in(elements: Sequence[E]) -> list[E]:
    """Return the elements that are not comments."""
    return [element for element in elements if not element.is_comment]


def _are_unordered(elements: Sequence[E]) -> bool:
    return all(element.is_unordered for element in code_in(elements))


def _names(elements: Sequence[E]) -> set[object]:
    return {element.name for element in elements} - {None}


def _spelled(element: Element) -> str:
    return f" {' '.join(words_in(element.text))} "
