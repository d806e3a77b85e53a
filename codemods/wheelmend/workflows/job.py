"""The older form of `open_release`, for the commands that do not use that yet."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from wheelmend.planner.release import Release
from wheelmend.planner.result import Plan
from wheelmend.progress import Reporter
from wheelmend.sources.index.releases import Index
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.release import _open, open_release, plan_fixes

if TYPE_CHECKING:
    from wheelmend.planner.steps import Trace

T = TypeVar("T")


@dataclass(frozen=True)
class PatchJob:
    """A vendor's patches, and the open wheel that they are for."""

    vendor: Vendor
    wheel: Wheel
    releases: Callable[[str], Mapping[str, bytes]] | None
    built_with: Plan | None
    reporter: Reporter

    def plan(self) -> Plan:
        return self.trace().plan

    def trace(self) -> "Trace":
        from wheelmend.planner.steps import Trace

        built_with = self.built_with or Plan((), {})
        release = Release(self.wheel.version, self.wheel, self.releases, built_with)
        series, plan = plan_fixes(self.vendor, release, self.reporter)
        return Trace(plan, series.steps, series.files, series.changes)


def with_upstream(
    vendor: Vendor, source: Source, reporter: Reporter, work: Callable[[PatchJob], T]
) -> T:
    with open_release(vendor, source, reporter) as release:
        return work(_job(vendor, release, reporter))


def open_job(
    vendor: Vendor, source: Source, index: Index, stack: ExitStack, reporter: Reporter
) -> PatchJob:
    return _job(vendor, _open(vendor, source, index, stack, reporter), reporter)


def _job(vendor: Vendor, release: Release[Wheel], reporter: Reporter) -> PatchJob:
    built_with = release.built_with if release.built_with.patches else None
    return PatchJob(vendor, release.files, release.backports, built_with, reporter)
