"""Rewrites the `versions` of a patch or an edit. Clauses that need no change keep their text."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from packaging.specifiers import Specifier
from packaging.version import Version

from wheelmend.formats.versions import covers

_UPPER = ("<", "<=")
_LOWER = (">", ">=")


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
        target = self.target.public
        if covers(versions, self.target):
            return versions
        clauses = []
        for clause in _clauses(versions):
            clauses += [clause] if covers(clause, self.target) else _widened(clause, self.target)
        wider = ",".join(clauses)
        known = self._public_releases
        untried = {one for one in known if covers(wider, one) and not covers(versions, one)}
        untried.discard(Version(target))
        return ",".join([*clauses, *_exclusions(untried, others=known - untried)])

    def excluding(self, versions: str) -> str:
        """Return a range that stops short of the target."""
        if not covers(versions, self.target):
            return versions
        if self.is_in_a_gap:
            return ",".join([*_clauses(versions), f"!={self.target.public}"])
        replaced = _UPPER if self._is_upgrade else _LOWER
        return ",".join([*_without(versions, replaced), self._limit()])

    def for_successor(self, versions: str) -> str:
        """Return the range of an edit that stands in for one with these `versions`."""
        target = self.target.public
        if self.is_in_a_gap:
            return f"=={target}"
        far_side = _UPPER if self._is_upgrade else _LOWER
        ends = [one for one in _clauses(versions) if _operator(one) in far_side]
        ends = [one for one in ends if covers(one, self.target)]
        return ",".join([f">={target}", *ends] if self._is_upgrade else [*ends, f"<={target}"])

    @cached_property
    def _public_releases(self) -> set[Version]:
        return {Version(one.public) for one in (*self.known, self.base, self.target)}

    @property
    def _is_upgrade(self) -> bool:
        return self.target > self.base

    def _limit(self) -> str:
        """Return the clause that keeps the base's side of the target.

        `<2.0` also leaves out 2.0rc1, and `>2.0` leaves out 2.0.post1. If such a release exists,
        the clause names it instead.
        """
        target, known = Version(self.target.public), self._public_releases
        if self._is_upgrade:
            sign, nearest = "<", max(one for one in known if one < target)
        else:
            sign, nearest = ">", min(one for one in known if one > target)
        return f"{sign}{target}" if covers(f"{sign}{target}", nearest) else f"{sign}={nearest}"


def ends_before(versions: str, target: Version) -> bool:
    """Return whether a range has an end that shuts the target out, as `excluding` writes one."""
    ends = [one for one in _clauses(versions) if _operator(one) in (*_UPPER, *_LOWER, "!=")]
    return not covers(",".join(ends), target)


def named_versions(versions: str) -> list[Version]:
    """Return the versions that a range's clauses name."""
    return [_bound(clause) for clause in _clauses(versions)]


def covers_any_from(versions: str, first: Version) -> bool:
    """Return whether a range covers this release or any later one."""
    first = Version(first.public)
    probes = []
    for bound in (first, *named_versions(versions)):
        just_after = Version(f"{bound.base_version}.0.0.1")
        probes += [bound, just_after, _next_series(bound.release)]
    return any(one >= first and covers(versions, one) for one in probes)


def without_older(versions: str, first: Version) -> str:
    """Return a range without the clauses that only say something about earlier releases."""
    first = Version(first.public)
    kept = []
    for clause in _clauses(versions):
        is_past = _operator(clause) in (*_LOWER, "!=") and _bound(clause) <= first
        if not is_past or not covers(clause, first):
            kept.append(clause)
    return ",".join(kept)


def starting_at(versions: str, first: Version) -> str:
    """Return the part of a range from this release on."""
    exact = f"=={first.public}"
    rest = _clauses(without_older(versions, first))
    if exact in rest or f"<={first.public}" in rest:
        return exact
    starts = [clause for clause in rest if _operator(clause) in (*_LOWER, "==", "~=")]
    if not covers(",".join(starts), first):
        return ",".join(rest)  # it starts later anyway
    return ",".join([f">={first.public}", *rest])


def series_between(one: Version, other: Version) -> list[Version]:
    """Return the first release of each series between two, such as 1.1 and 1.2 from 1.0 to 1.3."""
    low, high = sorted([(*one.release, 0, 0), (*other.release, 0, 0)])
    for position, (start, stop) in enumerate(zip(low, high, strict=False)):
        if start != stop:
            numbers = [(*low[:position], number) for number in range(start + 1, stop)]
            return [Version(".".join(map(str, release))) for release in numbers]
    return []


def _widened(clause: str, target: Version) -> list[str]:
    """Return what stands in for a clause that leaves the target out."""
    operator, bound = _operator(clause), _bound(clause)
    if operator == "!=":
        return []
    if operator in _UPPER:
        return [f"<={target.public}"]
    if operator in _LOWER:
        return [f">={target.public}"]
    is_series = clause.endswith("*")
    if target > bound:
        return [f">={bound}.dev0" if is_series else f">={bound}", f"<={target.public}"]
    if not is_series and operator != "~=":
        return [f">={target.public}", f"<={bound}"]
    end = _next_series(bound.release if is_series else bound.release[:-1])
    return [f">={target.public}", f"<{end}"]


def _next_series(numbers: tuple[int, ...]) -> Version:
    """Return the first release after a series, such as 1.3 after 1.2.*."""
    return Version(".".join(map(str, [*numbers[:-1], numbers[-1] + 1])))


def _exclusions(unwanted: Iterable[Version], *, others: Collection[Version]) -> list[str]:
    """Return `!=` clauses for these releases. One names a whole series if no other is in it."""
    clauses = []
    for version in sorted(unwanted):
        numbers = (*version.release, 0, 0)
        series = [f"!={'.'.join(map(str, numbers[:length]))}.*" for length in (1, 2, 3)]
        fitting = (one for one in series if all(covers(one, other) for other in others))
        clauses.append(next(fitting, f"!={version}"))
    return list(dict.fromkeys(clauses))


def _clauses(versions: str) -> list[str]:
    return [clause.strip() for clause in versions.split(",") if clause.strip()]


def _without(versions: str, operators: Collection[str]) -> list[str]:
    return [clause for clause in _clauses(versions) if _operator(clause) not in operators]


def _operator(clause: str) -> str:
    return Specifier(clause).operator


def _bound(clause: str) -> Version:
    return Version(re.sub(r"\.\*$", "", Specifier(clause).version))
