"""The steps that every command shares: open upstream, and plan the patches on it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from wheelmend.errors import WheelmendError
from wheelmend.planner.result import Plan
from wheelmend.planner.verdict import require_fixes
from wheelmend.progress import Reporter
from wheelmend.sources.request import Source
from wheelmend.sources.resolve import Resolver, resolving
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import HashMismatchError, Wheel

T = TypeVar("T")


@dataclass(frozen=True)
class PatchJob:
    """A vendor's patches, and the open wheel that they are for."""

    vendor: Vendor
    wheel: Wheel
    releases: Callable[[str], Mapping[str, bytes]]
    built_with: Plan | None
    reporter: Reporter

    def plan(self) -> Plan:
        """Raises unless something applied and nothing failed."""
        from wheelmend.planner.planning import plan

        wheel = self.wheel
        try:
            result = plan(
                self.vendor,
                wheel.version,
                wheel,
                releases=self.releases,
                built_with=self.built_with,
            )
            require_fixes(result, self.vendor, wheel.version)
        except WheelmendError:
            wheel.verify()  # if the wheel is not the one meant, that is the news
            raise
        for path in self.vendor.stray_files():
            self.reporter.warn(
                f"{self.vendor.name}/{path} is ignored: a patch is named ID.toml, "
                "and its check ID_check.py."
            )
        for warning in result.warnings:
            self.reporter.warn(warning)
        return result


def with_upstream(
    vendor: Vendor, source: Source, reporter: Reporter, work: Callable[[PatchJob], T]
) -> T:
    """Run `work` on upstream. It runs again if a cached file turns out to be corrupt."""
    with resolving(vendor, source, reporter) as resolver:
        try:
            return work(_open(resolver))
        except HashMismatchError:
            if not [file for file in resolver.downloads if resolver.index.evict(file)]:
                raise
    reporter.warn("A cached file was corrupt; fetching it again.")
    with resolving(vendor, source, reporter) as resolver:
        return work(_open(resolver))


def _open(resolver: Resolver) -> PatchJob:
    vendor = resolver.vendor
    # Reading the patches loads LibCST. A wheel at hand is opened first, to be hashed meanwhile;
    # otherwise a mistake in a spec should not have to wait for a download or a build.
    if not resolver.is_at_hand:
        _ = vendor.patches
    upstream = resolver.upstream()
    return PatchJob(
        vendor, upstream.wheel, resolver.backport_release, upstream.built_with, resolver.reporter
    )
