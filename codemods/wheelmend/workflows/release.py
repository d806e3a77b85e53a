"""Opens the release that a vendor's patches are for, and plans them on it."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.planner.release import Release
from wheelmend.planner.result import Plan
from wheelmend.planner.verdict import require_fixes, require_no_failure, require_none_left_behind
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.index.releases import Index, pins_of
from wheelmend.sources.request import Source, WrongPackageError
from wheelmend.sources.resolve import is_on_disk, open_package
from wheelmend.sources.target import THIS_HOST, Target
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.before_build import SourceEditor
from wheelmend.workflows.rebase_hint import suggesting_rebase

if TYPE_CHECKING:
    from wheelmend.planner.series import Series
    from wheelmend.sources.reading import ReleaseReader


@contextmanager
def open_release(
    vendor: Vendor, source: Source, reporter: Reporter = SILENT
) -> Iterator[Release[Wheel]]:
    """Yield the release as a verified wheel. A corrupt file in the cache is fetched again."""
    with Index(offline=source.offline, reporter=reporter) as index, ExitStack() as stack:
        with suggesting_rebase(vendor, source):
            release = _open(vendor, source, index, stack, reporter)
        with suggesting_rebase(vendor, source, release.files.edited):
            yield release


def plan_fixes(
    vendor: Vendor, release: Release[Wheel], reporter: Reporter
) -> tuple["Series", Plan]:
    """Apply all the patches. Raise if one fails or is left behind, or if none is in range.

    If the release seems to have every fix already, the caller lets the checks decide.
    """
    from wheelmend.auditing.regressions import finish_whole
    from wheelmend.planner.series import Series

    vendor.require_no_ignored_file()
    series = Series.start(vendor, release, reporter=reporter).apply_all()
    plan = finish_whole(series)
    require_none_left_behind(plan, vendor, release.version)
    require_no_failure(plan, vendor, release.version)
    if not any(patch.has_fix_already for patch in plan.patches):
        require_fixes(plan, vendor, release.version)
    for warning in plan.warnings:
        reporter.warn(warning)
    return series, plan


@contextmanager
def open_backports(
    vendor: Vendor, index: Index, target: Target = THIS_HOST
) -> Iterator[Callable[[str], Mapping[str, bytes]]]:
    """Yield a release's `backports`: a function from a version to that release's files.

    The function raises if the release is not pinned, because its code goes into the built wheel.
    """
    with ExitStack() as stack:

        @cache
        def reader() -> "ReleaseReader":
            from wheelmend.sources.reading import ReleaseReader

            return stack.enter_context(ReleaseReader(index, vendor.package, target, vendor.pins))

        def pinned_release(version: str) -> Mapping[str, bytes]:
            if not pins_of(vendor.package, Version(version), vendor.pins):
                raise InputError(
                    f"a backport takes code from {version}, which is not pinned",
                    where=vendor.name,
                    hint=f"Run `wheelmend pin {vendor.name} --version {version}`.",
                )
            return reader().files(version)

        yield pinned_release


def _open(
    vendor: Vendor, source: Source, index: Index, stack: ExitStack, reporter: Reporter
) -> Release[Wheel]:
    if not source.version and not source.origin:
        source = replace(source, version=vendor.settings.default_version)
    # The patches load LibCST while a wheel on disk is hashed. Otherwise they come first,
    # so that a mistake in them is reported before a download or a build.
    validating = stack.enter_context(ThreadPoolExecutor(1)).submit(vendor.validate)
    if not is_on_disk(vendor.package, source, vendor.pins):
        validating.result()
    if not source.version and not source.origin:
        raise InputError(
            "there is no `default_version` to build",
            where=vendor.name,
            details=vendor.settings.source_hint or "",
            hint="Give its source with --from (FROM= for make), or a release with --version.",
        )

    target = Target(source.python_version, source.platform)
    backports = stack.enter_context(open_backports(vendor, index, target))
    editor = SourceEditor(vendor, backports, reporter)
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
    wheel.verify()
    validating.result()
    return Release(
        wheel.version,
        wheel,
        backports,
        editor.plan or Plan((), {}),
        python=target.python or wheel.python,
    )
