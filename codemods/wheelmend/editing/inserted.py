"""The code that a spec adds itself. On a second run it stands between an edit and its anchor."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from wheelmend.editing.globs import glob_regex, is_glob

if TYPE_CHECKING:
    from wheelmend.patterns.pattern import Pattern


class Location(NamedTuple):
    """Where an edit looks: its paths or globs, and the names along each of its scopes."""

    files: tuple[str, ...]
    scopes: tuple[tuple[str, ...], ...]

    def overlaps(self, other: "Location") -> bool:
        """Whether the two can hold the same code, however each is spelled."""
        return any(_nest(one, two) for one in self.scopes for two in other.scopes) and any(
            _share_a_path(one, two) for one in self.files for two in other.files
        )


InsertedCode = Mapping[Location, Sequence["Pattern"]]


def inserted_near(location: Location, inserted: InsertedCode) -> list["Pattern"]:
    return [one for other, found in inserted.items() if location.overlaps(other) for one in found]


def positions_past(
    patterns: Sequence["Pattern"], members: Sequence[Any], start: int, step: int
) -> list[int]:
    """`start`, then each position in a list that only matches of the patterns keep from it."""
    positions = [start]
    for position in positions:
        for pattern in patterns:
            beyond = position + step * len(pattern.nodes)
            between = members[max(min(position, beyond), 0) : max(position, beyond)]
            is_new = beyond not in positions and 0 <= beyond <= len(members)
            if is_new and pattern.captures_in(between) is not None:
                positions.append(beyond)
    return positions


def _nest(one: Sequence[str], other: Sequence[str]) -> bool:
    return all(a == b or "*" in a + b for a, b in zip(one, other, strict=False))


def _share_a_path(one: str, other: str) -> bool:
    if is_glob(one) and is_glob(other):
        return True
    return bool(glob_regex(one).fullmatch(other) or glob_regex(other).fullmatch(one))
