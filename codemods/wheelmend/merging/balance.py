"""Counts the statements of a merged file, to see whether a change of both sides was made twice."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable

from wheelmend.merging.entries import Entry, Role
from wheelmend.merging.homes import scope_of

_Depths = dict[tuple[str, Hashable], list[int]]


def is_balanced(base: Entry, ours: Entry, theirs: Entry, merged: Entry) -> bool:
    """Return whether each statement that the sides agree on is as often and as deep as they say.

    If both sides added or indented one statement, the merge may have seen two changes.
    """
    modules = base, ours, theirs, merged
    untouched = set.intersection(*({child.text for child in one.children} for one in modules))
    old, our, their, new = (_depths_in(module, untouched) for module in modules)
    our_size, their_size, new_size = map(_sizes_of, (our, their, new))
    for place in our.keys() & their.keys():
        before, sides, after = old.get(place, []), (our[place], their[place]), new.get(place, [])
        counts = list(map(len, sides))
        # If each side made it from one of two equal statements, the definition has not grown.
        has_grown = new_size[place[0]] > max(our_size[place[0]], their_size[place[0]])
        is_added_twice = has_grown and len(before) < min(counts) and len(after) > max(counts)
        is_indented_twice = before != sides[0] == sides[1] != after and len(after) == counts[0]
        if is_added_twice or is_indented_twice:
            return False
    return True


def _sizes_of(depths: _Depths) -> Counter[str]:
    """Count the statements of each definition."""
    return Counter(scope for (scope, _), copies in depths.items() for _ in copies)


def _depths_in(module: Entry, skipped: Collection[str]) -> _Depths:
    """Return the depth of each copy of each simple statement, by its definition and its code."""
    depths: _Depths = defaultdict(list)
    for child in module.children:
        if child.text in skipped:
            continue
        for entry in (child, *child.descendants()):
            if entry.role is Role.SIMPLE and entry.words.total() > 1:
                depths[scope_of(entry), entry.key].append(entry.depth)
    return depths
