"""Writes the `rebase` command that a user can copy when patches do not fit a release."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packaging.version import Version

from wheelmend.planner.result import Outcome
from wheelmend.planner.verdict import EmptyPlanError, FailedPlanError
from wheelmend.sources.request import Source
from wheelmend.sources.urls import redact_origin
from wheelmend.spec.joined import JoinedVendor
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.vendors import specs_folder


def rebase_command(vendor: Vendor, source: Source, version: Version) -> str:
    """Return the command that moves the vendor's patches to the release that `source` gave."""
    if isinstance(vendor, JoinedVendor):
        return " && ".join(rebase_command(part, source, version) for part in vendor.parts)
    words = ["wheelmend", "rebase", vendor.name]
    specs = Path(vendor.folder).parent
    if vendor.folder and specs != specs_folder():
        words += ["--specs", str(specs)]
    if source.origin:
        words += ["--from", redact_origin(source.origin)]
    options = {
        "--version": source.version if source.origin else source.version or str(version),
        "--python-version": source.python_version,
        "--platform": source.platform,
        "--site-dir": source.site_dir,
    }
    for option, value in options.items():
        if value:
            words += [option, value]
    repeated = {
        "--config-setting": source.config_settings,
        "--include": source.include,
        "--exclude": source.exclude,
    }
    for option, values in repeated.items():
        for value in values:
            words += [option, value]
    if not source.isolation:
        words.append("--no-isolation")
    if source.offline:
        words.append("--offline")
    return shlex.join(words)


@contextmanager
def suggesting_rebase(vendor: Vendor, source: Source) -> Iterator[None]:
    """Add the `rebase` command to an error about patches that do not fit, or are not in range."""
    try:
        yield
    except (FailedPlanError, EmptyPlanError) as error:
        patches = error.plan.patches
        none_is_for_it = {(patch.outcome, patch.reason) for patch in patches} == {
            (Outcome.OUT_OF_RANGE, None)
        }
        if (isinstance(error, FailedPlanError) or none_is_for_it) and not error.is_of_draft:
            error.command = rebase_command(vendor, source, error.version)
            advice = "To move the patches here from a release that they fit, run:"
            error.hint = f"{error.hint} {advice}".strip()
        raise
