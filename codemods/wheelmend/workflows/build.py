"""`build`: writes the fixed wheel."""

import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelmend.checks.options import CheckPolicy
from wheelmend.errors import NothingToFixError, WheelmendError
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.verdict import require_fixes
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.sources.urls import expand_home, is_local, local_path
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.earlier import Earlier, require_no_fix_lost, with_other_fixes_kept
from wheelmend.wheels.publish import mended_wheels, publish, set_aside
from wheelmend.wheels.reader import Wheel
from wheelmend.wheels.writer import stage_wheel
from wheelmend.workflows.project_locks import compare_with_locks
from wheelmend.workflows.release import open_release, plan_fixes

if TYPE_CHECKING:
    from wheelmend.checks.result import CheckResult


@dataclass(frozen=True)
class Build:
    """The result of `build`.

    Attributes:
        wheel: The path of the fixed wheel.
        version: Its version.
        package: The normalised name of the package.
        upstream_version: The version of the wheel that was patched.
        plan: The outcome of each patch, and the changed files.
        checks: The results of the behaviour checks that ran.
        removed: The earlier wheels that this build removed from the output folder.
        constraints: The path of the pip constraints file that selects the fixed wheel.
        verifier: The path of the standalone script that verifies an installation.
    """

    wheel: Path
    version: Version
    package: str
    upstream_version: Version
    plan: Plan
    checks: tuple["CheckResult", ...]
    removed: tuple[Path, ...]
    constraints: Path
    verifier: Path

    @property
    def install_command(self) -> str:
        """The pip command that installs the wheel.

        It has `--no-deps`, because pip might otherwise replace a vendor's build of a dependency.
        """
        force = ["--force-reinstall"] if self.version == self.upstream_version else []
        return shlex.join(["pip", "install", *force, "--no-deps", _as_argument(self.wheel)])


def build(
    vendor: Vendor,
    source: Source = Source(),
    *,
    out: str | os.PathLike[str] = "dist",
    keep_version: bool = False,
    earlier: Earlier | None = None,
    test: bool = True,
    require_checks: bool = True,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> Build:
    """Apply the vendor's patches and write the fixed wheel. On any error, no wheel is written.

    Args:
        vendor: The patches, from `load_vendor`.
        source: Where to get the package. The default is the vendor's default release.
        out: The folder to write into.
        keep_version: Give the wheel upstream's version, without wheelmend's local part.
            vendor.toml can ask for that too, and so does an exact pin in an installed source.
        earlier: "keep" or "drop" the source's earlier wheelmend fixes that the vendor lacks.
            By default they stop the build.
        test: Run the behaviour checks before the wheel is published.
        require_checks: Fail if a check cannot run. With False, that is a warning.
        python: The interpreter that runs the checks. The default is the current one.
        reporter: Receives progress and warnings. If no wheel is built, it is warned of each
            older one of the package that is still in `out`.

    Returns:
        The paths of the written files, and what each patch did.

    Raises:
        PatchError: A patch does not fit, or nothing proves one that changed nothing.
        CheckError: A behaviour check failed, or a required one did not run.
        NothingToFixError: No patch applies to this release.
        InputError: The source or the output folder cannot be used.
        SpecError: The vendor's files are invalid.
    """
    policy = CheckPolicy(run=test, required=require_checks, python=python, offline=source.offline)
    out = Path(out)
    with (
        _warning_of_earlier_wheels(out, vendor.package, reporter),
        open_release(vendor, source, reporter) as release,
        _setting_needless_wheels_aside(out, release.files, source, reporter),
    ):
        # Imported only now, so that the wheel's hash starts sooner.
        from wheelmend.checks.approval import approve
        from wheelmend.verifier.driver import write_verifier

        keep_version = keep_version or vendor.settings.keep_version
        if release.files.pinned_by and not keep_version:
            reporter.note(f"Keeping the version, since {'; '.join(release.files.pinned_by)}")
            keep_version = True
        if earlier == "keep":
            release = replace(release, files=with_other_fixes_kept(release.files, vendor))
        upstream = release.files
        _, plan = plan_fixes(vendor, release, reporter)
        if not plan.having(Outcome.APPLIED):  # The checks say whether the fixes are really there.
            plan, _ = approve(vendor, plan, upstream, None, policy, reporter)
        require_fixes(plan, vendor, release.version)
        require_no_fix_lost(upstream, vendor, plan, earlier)
        revision = vendor.settings.revision
        with stage_wheel(
            upstream, plan, out, revision=revision, keep_version=keep_version, reporter=reporter
        ) as staged:
            compare_with_locks(source, upstream, staged, reporter)
            plan, checks = approve(vendor, plan, upstream, staged, policy, reporter)
            wheel = publish(staged, out, reporter, source=_path_of(source))
    return Build(
        wheel=wheel.path,
        version=wheel.version,
        package=vendor.package,
        upstream_version=release.version,
        plan=plan,
        checks=checks,
        removed=wheel.removed,
        constraints=wheel.constraints,
        verifier=write_verifier(out),
    )


@contextmanager
def _warning_of_earlier_wheels(out: Path, package: str, reporter: Reporter) -> Iterator[None]:
    """If the block fails, name each wheel that `pip install dist/*.whl` would take instead."""
    try:
        yield
    except WheelmendError:
        for wheel in mended_wheels(out, package):
            reporter.warn(f"{wheel} is from an earlier build, and is still there.")
        raise


@contextmanager
def _setting_needless_wheels_aside(
    out: Path, upstream: Wheel, source: Source, reporter: Reporter
) -> Iterator[None]:
    """If the release needs no fix, keep `pip install dist/*.whl` from replacing it.

    That can end with status 0. After a failure the last good wheel stays: without it,
    an install of the other wheels would succeed, and lack all of this package's fixes.
    """
    try:
        yield
    except NothingToFixError:
        set_aside(out, upstream.filename, reporter, source=_path_of(source))
        raise


def _path_of(source: Source) -> Path:
    origin = source.origin or ""
    return local_path(origin) if is_local(origin) else expand_home(origin)


def _as_argument(path: Path) -> str:
    """Return the path in a form that a command cannot mistake for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)
