"""Tracks the code that a vendor's edits insert.

On a second run, such code can stand between an edit's result and its anchor.
"""

from collections.abc import Mapping, Sequence
from itertools import product, starmap
from typing import TYPE_CHECKING, Any, NamedTuple

from wheelmend.editing.globs import glob_regex, is_glob

if TYPE_CHECKING:
    from wheelmend.patterns.pattern import Pattern


class EditLocation(NamedTuple):
    """Where an edit looks: its paths or globs, and the names along each of its scopes."""

    files: tuple[str, ...]
    scopes: tuple[tuple[str, ...], ...]

    def overlaps(self, other: "EditLocation") -> bool:
        """Return whether the two locations can hold the same code, however each is spelled."""
        if not any(starmap(_scopes_overlap, product(self.scopes, other.scopes))):
            return False
        return any(starmap(_globs_overlap, product(self.files, other.files)))


InsertedCode = Mapping[EditLocation, Sequence["Pattern"]]


def inserted_near(location: EditLocation, inserted: InsertedCode) -> list["Pattern"]:
    """Return the patterns of the code that edits insert at overlapping locations."""
    nearby: list[Pattern] = []
    for other, patterns in inserted.items():
        if location.overlaps(other):
            nearby += patterns
    return nearby


def positions_past(
    patterns: Sequence["Pattern"], members: Sequence[Any], start: int, step: int
) -> list[int]:
    """Return `start`, and each position that is reached by skipping matches of the patterns.

    `members` is a list of statements or items. `step` is 1 to go forward in it, and -1 to go back.
    """
    positions = [start]
    for position in positions:  # the list grows while it is walked
        for pattern in patterns:
            beyond = position + step * len(pattern.nodes)
            between = members[max(min(position, beyond), 0) : max(position, beyond)]
            is_new = beyond not in positions and 0 <= beyond <= len(members)
            if is_new and pattern.captures_in(between) is not None:
                positions.append(beyond)
    return positions


def _scopes_overlap(one: Sequence[str], other: Sequence[str]) -> bool:
    """Return whether one scope can be, or lie inside, the other. A wildcard can be any name."""
    return all(a == b or "*" in a + b for a, b in zip(one, other, strict=False))


def _globs_overlap(one: str, other: str) -> bool:
    """Return whether two paths or globs can name the same file. Two globs are assumed to."""
    if is_glob(one) and is_glob(other):
        return True
    return bool(glob_regex(one).fullmatch(other) or glob_regex(other).fullmatch(one))
