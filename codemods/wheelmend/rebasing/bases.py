"""Finds the release that each patch is moved from."""

from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.formats.versions import covers, samples_of
from wheelmend.planner.release import Release
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.series import Series, patches_for
from wheelmend.planner.verdict import require_no_failure
from wheelmend.progress import Reporter
from wheelmend.rebasing.ranges import Limits, common_local, series_between
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor

AnyRelease = Release[Mapping[str, bytes]]


class History(Protocol):
    """The package's other releases. They are projects if the new release is one, and else built."""

    @property
    def versions(self) -> Sequence[Version]:
        """Those on the index, oldest first."""

    @property
    def given(self) -> AnyRelease | None:
        """The base that the user named, if any."""

    def read(self, version: Version) -> AnyRelease | None:
        """Return a release from the index, or None if it has no project and one is needed."""


def applied(vendor: Vendor, release: AnyRelease) -> Series:
    """Return a release after all of its patches."""
    return Series.start(vendor, release).apply_all()


def is_prebuilt(release: AnyRelease) -> bool:
    """Return whether this is a wheel that no edits before the build were tried on."""
    return not release.is_project and not release.built_with.patches


class Base:
    """A release, and what the patches did to it before the rebase.

    Attributes:
        before, after: The release as each patch found it and left it, by the patch's id.
        patched: The release after the last patch.
    """

    def __init__(self, vendor: Vendor, release: AnyRelease) -> None:
        self.release = release
        self.before: dict[str, Series] = {}
        self.after: dict[str, Series] = {}
        self.patched = Series.start(vendor, release)
        for patch in patches_for(vendor, release):
            self.before[patch.id] = self.patched
            self.patched, _ = self.patched.apply(patch)
            self.after[patch.id] = self.patched

    @cached_property
    def plan(self) -> Plan:
        """What a build of this release reports."""
        return self.patched.finish()

    def outcome(self, patch: Patch) -> Outcome:
        """Return what happened to a patch."""
        return next(result.outcome for result in self.plan.patches if result.id == patch.id)

    def takes(self, patch: Patch) -> bool:
        """Return whether the patch applies to this release."""
        return self.outcome(patch) is Outcome.APPLIED


@dataclass(eq=False)
class Bases:
    """The bases for a new release. Each is read and planned once.

    Attributes:
        vendor: The patches, as they were before the rebase.
        used: The bases of the patches so far.
    """

    vendor: Vendor
    new: AnyRelease
    history: History
    reporter: Reporter
    used: list[Base] = field(default_factory=list)
    _opened: dict[Version, Base | None] = field(default_factory=dict)

    def find(self, patch: Patch) -> Base | str:
        """Return a patch's base, or else the reason to leave the patch alone."""
        target = self.new.version
        if reason := patch.why_left_out(target):
            return f"it is left out of {target}: {reason}"
        if not patch.covers_local(target) and not common_local(patch, target):
            return f"it is for builds like +{patch.about.local}"
        is_newer = not covers(patch.about.versions, target) and not patch.is_for_older(target)
        is_upgrade = any(other.is_for_older(target) for other in self.vendor.patches)
        if is_newer and is_upgrade and patch.covers_local(target) and not self._given:
            return "it is for newer releases: to move it back, name one with --base"
        edits = patch.edits_for(target).values() or patch.edits
        if is_prebuilt(self.new) and any(edit.before_build for edit in edits):
            return "it has edits before the build: give --from an sdist, a folder or a git URL"
        base = self._given_for(patch, self._given) if self._given else self._nearest_for(patch)
        if isinstance(base, Base) and base not in self.used:
            self.used.append(base)
        return base

    def others(self, patch: Patch, base: Base) -> Iterator[Base]:
        """Yield the other releases on the index that a patch covers, and on which it applies."""
        for version in self.history.versions:
            if patch.covers(version) and version not in (base.release.version, self.new.version):
                other = self._open(version)
                if other and other.takes(patch):
                    yield other

    def limits(self, patch: Patch, base: Base) -> Limits:
        """Return how the patch's ranges divide the releases."""
        old, target = base.release.version, self.new.version
        known = list(self.history.versions)
        if Version(old.public) not in known and Version(target.public) not in known:
            known += series_between(old, target)  # no index knows this vendor's releases
        return Limits(old, target, known, is_in_a_gap=self._works_beyond(patch, old))

    def _works_beyond(self, patch: Patch, base: Version) -> bool:
        """Return whether the patch has a release on the far side of the new one."""
        target = Version(self.new.version.public)
        beyond = []
        is_covered = covers(patch.about.versions, target)
        samples = [] if is_covered else samples_of(patch.about.versions)
        for version in (*self.history.versions, *samples):
            is_far = version > target if target > base else version < target
            if is_far and covers(patch.about.versions, version):
                beyond.append(version)
        if not beyond or not is_covered:
            return bool(beyond)
        nearest = beyond[0] if target > base else beyond[-1]
        other = self._open(nearest)
        return other is not None and other.takes(patch)

    def _given_for(self, patch: Patch, base: Base) -> Base | str:
        version, outcome = base.release.version, base.outcome(patch)
        if outcome is Outcome.FAILED:
            self.reporter.note(f"The base must be a release on which {patch.id} applies.")
            require_no_failure(base.plan, self.vendor, version)
        if outcome is Outcome.OUT_OF_RANGE:
            return f"it is not for {version}"
        return base if base.takes(patch) else f"it changes nothing in {version}"

    def _nearest_for(self, patch: Patch) -> Base | str:
        target = self.new.version
        versions = [version for version in self.history.versions if version != target]
        middle = bisect(versions, target) - 0.5
        nearest_first = sorted(enumerate(versions), key=lambda pair: abs(pair[0] - middle))
        candidates = [version for _, version in nearest_first if patch.covers(version)]
        with self.reporter.counted_work(f"Finding a base for {patch.id}", None) as advance:
            for version in candidates:
                base = self._open(version)
                if base and base.takes(patch):
                    return base
                advance()
        if patch.covers(target):
            return f"it covers {target} already, and has no other release to start from"
        tried = ", ".join(map(str, sorted(candidates)))
        raise InputError(
            f"no release on the index is a base for {patch.id}, which is for {patch.range}",
            where=self.vendor.name,
            details=f"It does not apply to {tried}." if tried else "",
            hint="Name a release on which it applies, with --base or --base-from.",
        )

    @cached_property
    def _given(self) -> Base | None:
        return self._planned(self.history.given) if self.history.given else None

    def _planned(self, release: AnyRelease) -> Base:
        """Plan a release for the Python that the new one is for, if that is known."""
        return Base(self.vendor, replace(release, python=self.new.python or release.python))

    def _open(self, version: Version) -> Base | None:
        if version not in self._opened:
            self.reporter.note(f"Reading {self.vendor.package} {version}")
            release = self.history.read(version)
            self._opened[version] = self._planned(release) if release else None
        return self._opened[version]
