"""Rewrites the `versions` of a patch or an edit. Clauses that need no change keep their text."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from packaging.version import Version

from wheelmend.formats.versions import (
    LOWER_LIMITS,
    UPPER_LIMITS,
    bound_of,
    clauses,
    covers,
    next_series,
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

    def including(self, versions: str) -> str:
        """Return a range that also covers the target, and no other release that is known."""
        return widened(versions, [self.target], self._public_releases)

    def excluding(self, versions: str) -> str:
        """Return a range that stops short of the target."""
        if not covers(versions, self.target):
            return versions
        if self.is_in_a_gap:
            return ",".join([*clauses(versions), f"!={self.target.public}"])
        replaced = clauses(versions, self._far_limits)
        kept = [clause for clause in clauses(versions) if clause not in replaced]
        return ",".join([*kept, self._limit()])

    def for_successor(self, versions: str) -> str:
        """Return the range of an edit that stands in for one with these `versions`."""
        target = self.target.public
        if self.is_in_a_gap:
            return f"=={target}"
        ends = [end for end in clauses(versions, self._far_limits) if covers(end, self.target)]
        return ",".join([f">={target}", *ends] if self._is_upgrade else [*ends, f"<={target}"])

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


def ends_before(versions: str, target: Version) -> bool:
    """Return whether a range has an end that shuts the target out, as `excluding` writes one."""
    ends = clauses(versions, (*UPPER_LIMITS, *LOWER_LIMITS, "!="))
    return not covers(",".join(ends), target)


def named_versions(versions: str) -> list[Version]:
    """Return the versions that a range's clauses name."""
    return [bound_of(clause) for clause in clauses(versions)]


def covers_any_from(versions: str, first: Version) -> bool:
    """Return whether a range covers this release or any later one."""
    first = Version(first.public)
    probes = []
    for bound in (first, *named_versions(versions)):
        just_after = Version(f"{bound.base_version}.0.0.1")
        probes += [bound, just_after, next_series(bound.release)]
    return any(probe >= first and covers(versions, probe) for probe in probes)


def without_older(versions: str, first: Version) -> str:
    """Return a range without the clauses that only say something about earlier releases."""
    first = Version(first.public)
    limits = clauses(versions, (*LOWER_LIMITS, "!="))
    past = [clause for clause in limits if bound_of(clause) <= first and covers(clause, first)]
    return ",".join(clause for clause in clauses(versions) if clause not in past)


def starting_at(versions: str, first: Version) -> str:
    """Return the part of a range from this release on."""
    exact = f"=={first.public}"
    rest = clauses(without_older(versions, first))
    if exact in rest or f"<={first.public}" in rest:
        return exact
    starts = clauses(",".join(rest), (*LOWER_LIMITS, "==", "~="))
    if not covers(",".join(starts), first):
        return ",".join(rest)  # it starts later anyway
    return ",".join([f">={first.public}", *rest])


def series_between(first: Version, last: Version) -> list[Version]:
    """Return the first release of each series between two, such as 1.1 and 1.2 from 1.0 to 1.3."""
    low, high = sorted([(*first.release, 0, 0), (*last.release, 0, 0)])
    for position, (start, stop) in enumerate(zip(low, high, strict=False)):
        if start != stop:
            numbers = [(*low[:position], number) for number in range(start + 1, stop)]
            return [Version(".".join(map(str, release))) for release in numbers]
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
