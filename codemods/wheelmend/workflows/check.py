"""`test`: runs the patches' checks, and keeps no wheel."""

import sys
from dataclasses import dataclass

from packaging.version import Version

from wheelmend.checks.approval import decide
from wheelmend.checks.options import CheckPolicy, PytestOptions
from wheelmend.checks.result import CheckResult, unproven
from wheelmend.checks.trial import run_checks
from wheelmend.planner.result import Plan
from wheelmend.planner.verdict import require_fixes
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.interpreter import find_interpreter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.release import open_release, plan_fixes


@dataclass(frozen=True)
class Trial:
    """The results of the checks for one release.

    Attributes:
        upstream_version: The release that was patched.
        plan: The outcome of each patch, and the changed files.
        checks: A result for each applied patch, and for each other patch whose check was run.
    """

    package: str
    upstream_version: Version
    plan: Plan
    checks: tuple[CheckResult, ...]


def check(
    vendor: Vendor,
    source: Source = Source(),
    *,
    python: str | None = None,
    pytest_options: PytestOptions = PytestOptions(),
    reporter: Reporter = SILENT,
) -> Trial:
    """Build the fixed wheel in a temporary folder, and run the patches' checks.

    A check that fails does not raise: read `checks` in the result.

    Args:
        vendor: The patches, from `load_vendor`.
        source: Where upstream comes from. By default, the vendor's default version.
        python: The interpreter or virtual environment for the checks. By default, this one.
        pytest_options: Which tests to run, and whether to watch or debug them.
        reporter: Receives progress and warnings.

    Raises:
        PatchError: A patch does not fit the release.
        NothingToFixError: No patch is left to apply, and no check speaks against that.
        SpecError: A spec is invalid.
        InputError: The source or the interpreter cannot be used.
    """
    find_interpreter(python or sys.executable)  # Report a wrong name before any download.
    policy = CheckPolicy(python=python, offline=source.offline, pytest=pytest_options)
    with open_release(vendor, source, reporter) as release:
        _, plan = plan_fixes(vendor, release, reporter)
        checks = run_checks(vendor, plan, release.files, policy, reporter)
        plan = decide(vendor, plan, checks)
        if not unproven(checks):
            require_fixes(plan, vendor, release.version)
    return Trial(vendor.package, release.version, plan, checks)
