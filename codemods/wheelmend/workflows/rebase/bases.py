"""Finds the release that each patch is moved from."""

from bisect import bisect
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.formats.versions import covers
from wheelmend.planner.result import Outcome
from wheelmend.planner.steps import Trace
from wheelmend.planner.verdict import require_no_failure
from wheelmend.rebasing.ranges import Limits, ends_before, named_versions, series_between
from wheelmend.sources.reading import ReleaseReader
from wheelmend.sources.request import Source
from wheelmend.sources.target import Target
from wheelmend.spec.patch import Patch
from wheelmend.workflows.job import open_job
from wheelmend.workflows.rebase.release import Release, TreeOpener, has_source_edits

_MOST_GUESSED_SERIES = 12  # more `!=` clauses than this would make a range unreadable


@dataclass(frozen=True, eq=False)
class Base:
    """A release, and what the patches did to it before the rebase."""

    release: Release
    trace: Trace

    def takes(self, patch: Patch) -> bool:
        """Return whether the patch applies to this release."""
        return self.trace.steps[patch.id].result.outcome is Outcome.APPLIED


@dataclass(eq=False)
class Bases:
    """The bases for one side of the new release. Each is opened and planned once.

    Attributes:
        opener: Holds the vendor, as it was before the rebase, and the index.
        new: The new release.
        platform: Decides which of a release's wheels is read.
        given: The base that the user named, if any.
        used: The bases of the patches so far.
    """

    opener: TreeOpener
    new: Release
    platform: Target
    given: Source | None
    used: list[Base] = field(default_factory=list)
    _opened: dict[Version, Base | None] = field(default_factory=dict)

    def find(self, patch: Patch) -> Base | str:
        """Return a patch's base, or else the reason to leave the patch alone."""
        target = self.new.version
        if not patch.edits_for(target) and all(
            ends_before(edit.versions, target) for edit in patch.edits
        ):
            return f"its edits all end before {target}"
        if not patch.covers_local(target) and not common_local(patch, target):
            return f"it is for builds like +{patch.about.local}"
        edits = patch.edits_for(target).values() or patch.edits
        if self.new.is_prebuilt and any(edit.before_build for edit in edits):
            return "it has edits before the build: give --from an sdist, a folder or a git URL"
        base = self._given_for(patch) if self.given else self._nearest_for(patch)
        if isinstance(base, Base) and base not in self.used:
            self.used.append(base)
        return base

    def others(self, patch: Patch, base: Base) -> Iterator[Base]:
        """Yield the other releases on the index that a patch covers, and on which it applies."""
        for version in self._on_index:
            if patch.covers(version) and version not in (base.release.version, self.new.version):
                other = self._open(version)
                if other and other.takes(patch):
                    yield other

    def limits(self, patch: Patch, base: Base) -> Limits:
        """Return how the patch's ranges divide the releases."""
        old, target = base.release.version, self.new.version
        known = list(self._on_index)
        if Version(old.public) not in known and Version(target.public) not in known:
            guessed = series_between(old, target)  # no index knows this vendor's releases
            known += guessed if len(guessed) <= _MOST_GUESSED_SERIES else []
        return Limits(old, target, known, is_in_a_gap=self._works_beyond(patch, old))

    def _works_beyond(self, patch: Patch, base: Version) -> bool:
        """Return whether the patch has a release on the far side of the new one."""
        target = Version(self.new.version.public)
        beyond = []
        for version in sorted({*self._on_index, *named_versions(patch.about.versions)}):
            is_far = version > target if target > base else version < target
            if is_far and covers(patch.about.versions, version):
                beyond.append(version)
        if not beyond or not covers(patch.about.versions, target):
            return bool(beyond)
        nearest = beyond[0] if target > base else beyond[-1]
        other = self._open(nearest) if nearest in self._on_index else None
        return other is not None and other.takes(patch)

    def _given_for(self, patch: Patch) -> Base | str:
        base = self._given
        version = base.release.version
        result = base.trace.steps[patch.id].result
        if result.outcome is Outcome.FAILED:
            self.opener.reporter.note(f"The base must be a release on which {patch.id} applies.")
            require_no_failure(base.trace.plan, self.opener.vendor, version)
        if result.outcome is Outcome.OUT_OF_RANGE:
            return f"it is not for {version}"
        return base if base.takes(patch) else f"it changes nothing in {version}"

    def _nearest_for(self, patch: Patch) -> Base | str:
        target = self.new.version
        versions = [one for one in self._on_index if one != target]
        middle = bisect(versions, target) - 0.5
        nearest_first = sorted(enumerate(versions), key=lambda pair: abs(pair[0] - middle))
        candidates = [version for _, version in nearest_first if patch.covers(version)]
        with self.opener.reporter.counted_work(f"Finding a base for {patch.id}", None) as advance:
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
            where=self.opener.vendor.name,
            details=f"It does not apply to {tried}." if tried else "",
            hint="Name a release on which it applies, with --base or --base-from.",
        )

    @cached_property
    def _on_index(self) -> list[Version]:
        """The package's releases, oldest first. A vendor's own build may be on no index."""
        with suppress(InputError):
            return self.opener.index.versions(self.opener.vendor.package, self.platform)
        return []

    @cached_property
    def _given(self) -> Base:
        opener, source = self.opener, self.given or Source()
        if not source.origin:
            release = self._read(source.version or "")
        elif self.new.before_build:
            release = opener.open(source)
        else:
            job = open_job(opener.vendor, source, opener.index, opener.stack, opener.reporter)
            release = Release.of(job)
        if release is None:
            hint = "Give --base-from an sdist, a project folder or a git URL."
            raise InputError("the `before_build` edits need the base's source code", hint=hint)
        return self._planned(release)

    def _planned(self, release: Release) -> Base:
        return Base(release, release.trace(self.opener.vendor))

    def _open(self, version: Version) -> Base | None:
        """Return a release from the index, or None if it has no source tree and one is needed."""
        if version not in self._opened:
            self.opener.reporter.note(f"Reading {self.opener.vendor.package} {version}")
            release = self._read(version)
            self._opened[version] = self._planned(release) if release else None
        return self._opened[version]

    def _read(self, version: Version | str) -> Release | None:
        """Return a release from the index. Nothing is built."""
        vendor, releases = self.opener.vendor, self.opener.releases
        files = self._reader.files(version)
        wheel = Release(files.version, files, releases)
        if not has_source_edits(vendor):
            return wheel
        unbuilt = self.opener.stack.enter_context(self._reader.open_sdist(version))
        if unbuilt is None:
            return None if self.new.before_build else wheel
        tree = Release(files.version, unbuilt, releases, before_build=True)
        return tree if self.new.before_build else replace(wheel, built_with=tree.trace(vendor).plan)

    @cached_property
    def _reader(self) -> ReleaseReader:
        vendor = self.opener.vendor
        reader = ReleaseReader(self.opener.index, vendor.package, self.platform, vendor.pins)
        return self.opener.stack.enter_context(reader)


def common_local(patch: Patch, target: Version) -> str | None:
    """Return a glob for the patch's `local` and the target's, if they are one kind of build."""
    shared = []
    old_parts = (patch.about.local or "").lower().split(".")
    for old, new in zip(old_parts, (target.local or "").split("."), strict=False):
        if old != new:
            break
        shared.append(old)
    return ".".join(shared) + "*" if shared else None
