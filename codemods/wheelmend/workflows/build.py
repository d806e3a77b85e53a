"""`build`: the fixed wheel."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelmend.planner.result import Plan
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.writer import MendedWriter
from wheelmend.workflows.job import PatchJob, with_upstream

if TYPE_CHECKING:
    from wheelmend.workflows.checks.run import CheckResult


@dataclass(frozen=True)
class Build:
    """A published wheel, and how it came about."""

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
        """Without `--no-deps`, pip may replace a vendor's build of a dependency."""
        force = ["--force-reinstall"] if self.version == self.upstream_version else []
        return shlex.join(["pip", "install", *force, "--no-deps", _as_argument(self.wheel)])


def build(
    vendor: Vendor,
    source: Source = Source(),
    *,
    out: str | os.PathLike[str] = "dist",
    keep_version: bool = False,
    test: bool = True,
    python: str | None = None,
    reporter: Reporter = SILENT,
) -> Build:
    """Write the fixed wheel into `out`, or raise and write nothing.

    With `test`, the applied patches' checks run first, under `python` if that is given.
    """

    def mend(job: PatchJob) -> Build:
        upstream = job.wheel
        checks: list[CheckResult] = []

        def approve(mended: Path) -> None:
            from wheelmend.workflows.checks.run import run_checks

            checks.extend(
                run_checks(vendor, plan, upstream, mended, python=python, reporter=reporter)
            )

        with MendedWriter(upstream, Path(out), reporter=reporter) as writer:
            plan = job.plan()
            wheel = writer.finish(
                plan,
                revision=vendor.settings.revision,
                keep_version=keep_version,
                approve=approve if test else None,
            )
        from wheelmend.workflows.verify.verifier import write_verifier

        return Build(
            wheel=wheel.path,
            version=wheel.version,
            package=vendor.package,
            upstream_version=upstream.version,
            plan=plan,
            checks=tuple(checks),
            removed=wheel.removed,
            constraints=wheel.constraints,
            verifier=write_verifier(Path(out)),
        )

    return with_upstream(vendor, source, reporter, mend)


def _as_argument(path: Path) -> str:
    return f"./{path}" if str(path).startswith("-") else str(path)
