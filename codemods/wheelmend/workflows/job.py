"""The steps that most commands share: open the upstream wheel, and plan the patches on it."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from wheelmend.errors import InputError, WheelmendError
from wheelmend.planner.result import Plan
from wheelmend.planner.verdict import require_fixes, require_no_failure
from wheelmend.progress import Reporter
from wheelmend.sources.index.releases import Index
from wheelmend.sources.request import Source, WrongPackageError
from wheelmend.sources.resolve import is_on_disk, open_package
from wheelmend.sources.target import Target
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.wheels.verification import HashMismatchError
from wheelmend.workflows.backports import open_backports
from wheelmend.workflows.before_build import SourceEditor
from wheelmend.workflows.rebase_hint import suggesting_rebase
from wheelmend.workflows.workers import counted_map, early_workers

if TYPE_CHECKING:
    from wheelmend.planner.steps import Trace

T = TypeVar("T")

_EDITS_WORTH_WORKERS = 40


@dataclass(frozen=True)
class PatchJob:
    """A vendor's patches, and the open wheel that they are for.

    Attributes:
        vendor: The patches.
        wheel: The upstream wheel.
        releases: Returns the files of a release that a backport takes code from.
        built_with: The `before_build` edits that the wheel was built with, if any.
        reporter: Receives progress and warnings.
    """

    vendor: Vendor
    wheel: Wheel
    releases: Callable[[str], Mapping[str, bytes]]
    built_with: Plan | None
    reporter: Reporter

    def plan(self) -> Plan:
        """Return the plan of `trace`."""
        return self.trace().plan

    def trace(self) -> "Trace":
        """Plan the patches on the wheel. Raise if a patch fails, or if none is in range.

        If the wheel seems to have every fix already, the caller lets the checks decide.
        """
        wheel = self.wheel
        try:
            traced = self._trace_on_all_cores()
            self._warn_of_ignored_files()
            result = traced.plan
            require_no_failure(result, self.vendor, wheel.version)
            if not any(patch.has_fix_already for patch in result.patches):
                require_fixes(result, self.vendor, wheel.version)
        except WheelmendError:
            wheel.verify()  # If this is the wrong wheel, report that instead.
            raise
        if not result.changes:
            wheel.verify()  # No wheel will be written, and writing is what verifies it otherwise.
        for warning in result.warnings:
            self.reporter.warn(warning)
        return traced

    def _trace_on_all_cores(self) -> "Trace":
        # Workers take as long to load LibCST as this process does, so they start before it does.
        is_large = _count_edits(self.vendor) >= _EDITS_WORTH_WORKERS
        with early_workers("wheelmend.planner.ahead") if is_large else nullcontext(None) as early:
            from wheelmend.planner.planning import trace

            return trace(
                self.vendor,
                self.wheel.version,
                self.wheel,
                releases=self.releases,
                built_with=self.built_with,
                reporter=self.reporter,
                map_files=partial(
                    counted_map, reporter=self.reporter, label="Editing files", early=early
                ),
            )

    def _warn_of_ignored_files(self) -> None:
        for path in self.vendor.stray_files():
            self.reporter.warn(
                f"{self.vendor.name}/{path} is ignored: a patch is named ID.toml, "
                "and its check ID_check.py."
            )
        for path in self.vendor.unused_files():
            self.reporter.warn(
                f"{self.vendor.name}/{path} is ignored: no patch uses it. A diff needs an "
                "`apply_diff` edit or `wheelmend capture --diff`, "
                "and a check must be beside its patch."
            )


def with_upstream(
    vendor: Vendor, source: Source, reporter: Reporter, work: Callable[[PatchJob], T]
) -> T:
    """Open the upstream wheel, call `work` with it, and return the result.

    If a cached file turns out to be corrupt, it is fetched again and `work` is called once more.
    """
    with (
        Index(offline=source.offline, reporter=reporter) as index,
        suggesting_rebase(vendor, source),
    ):
        try:
            with ExitStack() as stack:
                return work(open_job(vendor, source, index, stack, reporter))
        except HashMismatchError:
            if not index.evict_corrupt():
                raise
        reporter.warn("A cached file was corrupt; fetching it again.")
        with ExitStack() as stack:
            return work(open_job(vendor, source, index, stack, reporter))


def open_job(
    vendor: Vendor, source: Source, index: Index, stack: ExitStack, reporter: Reporter
) -> PatchJob:
    """Open the wheel that the vendor's patches are for. `stack` closes it."""
    if not source.version and not source.origin:
        source = replace(source, version=vendor.settings.default_version)
    # Read the patches now, so that a mistake in them is reported before a download or a build.
    # A wheel on disk is opened first instead: it is hashed while the patches load LibCST.
    if not is_on_disk(vendor.package, source, vendor.pins):
        _ = vendor.patches
    if not source.version and not source.origin:
        raise _no_default_release(vendor)

    target = Target(source.python_version, source.platform)
    releases = stack.enter_context(open_backports(vendor, index, target))
    editor = SourceEditor(vendor, releases, reporter)
    opening = open_package(
        vendor.package,
        source,
        pins=vendor.pins,
        before_build=editor,
        index=index,
        reporter=reporter,
    )
    try:
        wheel = stack.enter_context(opening)
    except WrongPackageError as error:
        vendor.require_package(error.found, where=error.subject)  # Its message names the vendor.
        raise
    return PatchJob(vendor, wheel, releases, editor.plan, reporter)


def _count_edits(vendor: Vendor) -> int:
    """Return about how many edits a vendor has, without loading its patches."""
    specs = [path for path in vendor.files if path.endswith(".toml") and "/" not in path]
    return sum(vendor.files[path].count(b"[[edit]]") for path in specs)


def _no_default_release(vendor: Vendor) -> InputError:
    """Return the error for when neither the user nor the vendor names a release."""
    if vendor.settings.source_hint:
        return InputError(
            "no index has this build",
            where=vendor.name,
            details=vendor.settings.source_hint,
            hint="Give its source with --from (FROM= for make).",
        )
    return InputError(
        "there is no `default_version` to build",
        where=vendor.name,
        hint="Name a release with --version, or give a source with --from.",
    )
