"""The end of a rebase: the checks, the audit, and what is left for the user."""

from collections.abc import Iterator
from dataclasses import replace

from packaging.version import Version

from wheelmend.checks.options import CheckPolicy
from wheelmend.checks.trial import run_checks
from wheelmend.errors import InputError, NothingToFixError
from wheelmend.planner.result import Outcome, Plan
from wheelmend.sources.index.releases import pins_of
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.workflows.audit.run import audit
from wheelmend.workflows.job import PatchJob
from wheelmend.workflows.rebase.result import Rebase


def finished(
    result: Rebase, job: PatchJob, plan: Plan, source: Source, *, python: str | None
) -> Rebase:
    """Return the result with what the checks and the audit say. The specs are written already."""
    vendor, version = job.vendor, job.wheel.version
    todo = list(_left_for_user(vendor, version, source))
    if not plan.having(Outcome.APPLIED):
        advice = "read the review first" if result.review else "install that release as it is"
        todo = [f"No patch is left for {version}: {advice}."]
    if any(vendor.check_file(patch.id) for patch in vendor.patches):
        policy = CheckPolicy(python=python, offline=source.offline)
        checks = run_checks(vendor, plan, job.wheel, policy, job.reporter)
        result = replace(result, checks=checks)
    settings = vendor.settings.audit
    if settings and settings.against and settings.dependencies_for(version) is None:
        todo.append(
            f"Add an `[[audit.against]]` entry for {version} to {vendor.spec_path(VENDOR_FILE)}, "
            "and run `wheelmend audit --patched`."
        )
    elif settings:
        try:
            report = audit(vendor, source, patched=True, reporter=job.reporter)
            result = replace(result, audit=report)
        except (InputError, NothingToFixError) as error:
            todo.append(f"Run `wheelmend audit --patched`. It could not run here: {error.what}.")
    return replace(result, todo=tuple(todo))


def _left_for_user(vendor: Vendor, version: Version, source: Source) -> Iterator[str]:
    default = vendor.settings.default_version
    if default and Version(default) != version and not source.origin:
        yield (
            f'To build it by default, set `default_version = "{version}"` '
            f"in {vendor.spec_path(VENDOR_FILE)}."
        )
    if not source.origin and not pins_of(vendor.package, version, vendor.pins):
        yield f"Pin it: `wheelmend pin {vendor.name} --version {version}`."
