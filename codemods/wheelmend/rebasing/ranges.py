"""Rewrites the `versions` of a patch or an edit. Clauses that need no change keep their text."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from packaging.version import Version

from wheelmend.formats.versions import (
    LOWER_LIMITS,
    UPPER_LIMITS,
    Versions,
    as_versions,
    bound_of,
    clauses,
    covers,
    next_series,
    ranges_of,
    samples_of,
    widened,
)
from wheelmend.spec.patch import Patch


@dataclass(frozen=True)
class Limits:
    """Divides the releases between the edits for the base and those for the new release.

    Attributes:
        base: The release that the patch is moved from.
        target: The release that it is moved to.
        known: The releases that are known to exist.
        is_in_a_gap: Whether the patch also works beyond the target, so only the target differs.
    """

    base: Version
    target: Version
    known: Collection[Version]
    is_in_a_gap: bool = False

    def including(self, versions: Versions) -> Versions:
        """Return a range that also covers the target, and no other release that is known."""
        return widened(versions, [self.target], self._public_releases)

    def excluding(self, versions: Versions) -> Versions:
        """Return ranges that stop short of the target."""
        return as_versions([self._cut(text) for text in ranges_of(versions)])

    def for_successor(self, versions: Versions) -> str:
        """Return the range of what takes over, at the target, from these `versions`."""
        target = self.target.public
        if self.is_in_a_gap:
            return f"=={target}"
        text = next((text for text in ranges_of(versions) if covers(text, self.target)), "")
        ends = clauses(text, self._far_limits)
        return ",".join([f">={target}", *ends] if self._is_upgrade else [*ends, f"<={target}"])

    def _cut(self, text: str) -> str:
        if not covers(text, self.target):
            return text
        if self.is_in_a_gap:
            return ",".join([*clauses(text), f"!={self.target.public}"])
        replaced = clauses(text, self._far_limits)
        kept = [clause for clause in clauses(text) if clause not in replaced]
        return ",".join([*kept, self._limit()])

    @cached_property
    def _public_releases(self) -> set[Version]:
        return {Version(version.public) for version in (*self.known, self.base, self.target)}

    @property
    def _is_upgrade(self) -> bool:
        return self.target > self.base

    @property
    def _far_limits(self) -> tuple[str, str]:
        """The operators that end a range on the target's side of the base."""
        return UPPER_LIMITS if self._is_upgrade else LOWER_LIMITS

    def _limit(self) -> str:
        """Return the clause that keeps the base's side of the target.

        `<2.0` also leaves out 2.0rc1, and `>2.0` leaves out 2.0.post1. If such a release exists,
        the clause names it instead.
        """
        target, known = Version(self.target.public), self._public_releases
        if self._is_upgrade:
            sign, nearest = "<", max(other for other in known if other < target)
        else:
            sign, nearest = ">", min(other for other in known if other > target)
        return f"{sign}{target}" if covers(f"{sign}{target}", nearest) else f"{sign}={nearest}"


def covers_any_from(versions: Versions, first: Version) -> bool:
    """Return whether a range covers this release or any later one."""
    first = Version(first.public)
    return any(samples_of(",".join([*clauses(text), f">={first}"])) for text in ranges_of(versions))


def without_older(versions: Versions, first: Version) -> Versions:
    """Return ranges without what only says something about earlier releases."""
    ranges = [_from(text, first) for text in ranges_of(versions) if covers_any_from(text, first)]
    return as_versions(ranges) if all(ranges) else ""


def starting_at(versions: Versions, first: Version) -> Versions:
    """Return the part of `versions` from this release on."""
    ranges = []
    for text in ranges_of(without_older(versions, first)):
        exact, rest = f"=={first.public}", clauses(text)
        starts = clauses(text, (*LOWER_LIMITS, "==", "~="))
        if exact in rest or f"<={first.public}" in rest:
            ranges.append(exact)
        elif covers(",".join(starts), first):
            ranges.append(",".join([f">={first.public}", *rest]))
        else:
            ranges.append(text)  # it starts later anyway
    return as_versions(ranges)


def _from(text: str, first: Version) -> str:
    limits = clauses(text, (*LOWER_LIMITS, "!="))
    public = Version(first.public)
    past = [clause for clause in limits if bound_of(clause) <= public and covers(clause, public)]
    return ",".join(clause for clause in clauses(text) if clause not in past)


def series_between(first: Version, last: Version) -> list[Version]:
    """Return a series that lies between two releases, such as 1.1 from 1.0 to 1.3, if one does."""
    low, high = sorted([(*first.release, 0, 0), (*last.release, 0, 0)])
    for length, (start, stop) in enumerate(zip(low, high, strict=False), 1):
        if start != stop:
            return [next_series(low[:length])] if start + 1 < stop else []
    return []


def common_local(patch: Patch, target: Version) -> str | None:
    """Return a glob for the patch's `local` and the target's, if they are one kind of build."""
    shared = []
    old_parts = (patch.about.local or "").lower().split(".")
    for old, new in zip(old_parts, (target.local or "").split("."), strict=False):
        if old != new:
            break
        shared.append(old)
    return ".".join(shared) + "*" if shared else None
