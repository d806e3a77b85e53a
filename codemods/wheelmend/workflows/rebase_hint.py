"""Writes the `rebase` command that a user can copy when patches do not fit a release."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from packaging.version import Version

from wheelmend.formats.wording import list_some
from wheelmend.planner.result import Outcome, PatchResult
from wheelmend.planner.verdict import EmptyPlanError, FailedPlanError, Refusal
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
    return shlex.join([*words, *source_arguments(source, version)])


def source_arguments(source: Source, version: Version) -> list[str]:
    """Return the options that make another command open the release that `source` gave."""
    options: dict[str, Sequence[str | None]] = {
        "--from": [source.origin and redact_origin(source.origin)],
        "--version": [source.version if source.origin else source.version or str(version)],
        "--python-version": [source.python_version],
        "--platform": [source.platform],
        "--site-dir": [source.site_dir],
        "--config-setting": source.config_settings,
        "--include": source.include,
        "--exclude": source.exclude,
    }
    words = [word for name in options for value in options[name] if value for word in (name, value)]
    flags = {"--no-isolation": not source.isolation, "--offline": source.offline}
    return [*words, *(flag for flag, is_set in flags.items() if is_set)]


@contextmanager
def suggesting_rebase(
    vendor: Vendor, source: Source, edited: Collection[str] = ()
) -> Iterator[None]:
    """Add the `rebase` command to an error about patches that do not fit, or are not in range.

    `edited` are the source's files that were changed by hand, which is no reason to rebase.
    """
    try:
        yield
    except (FailedPlanError, EmptyPlanError) as error:
        results = error.plan.patches
        paths = {problem.path for result in results for problem in result.problems}
        if in_the_way := [path for path in sorted(edited) if path in paths]:
            error.hint = (
                f"{list_some(in_the_way)} changed after the install. If your own `sed` or `cp` "
                f"did that, remove that step, or install {vendor.package} again. {error.hint}"
            ).strip()
        if _rebase_may_help(error, vendor, source, in_the_way):
            error.command = rebase_command(vendor, source, error.version)
            advice = "To move the patches here from a release that they fit, run:"
            error.hint = f"{error.hint} {advice}".strip()
        raise


def _rebase_may_help(
    error: Refusal, vendor: Vendor, source: Source, edited: Collection[str]
) -> bool:
    results, version = error.plan.patches, error.version
    if error.is_of_draft:
        return False
    if isinstance(error, EmptyPlanError):
        outcomes = {(result.outcome, result.reason) for result in results}
        return outcomes == {(Outcome.OUT_OF_RANGE, None)}

    def is_for_another_release(result: PatchResult) -> bool:
        if result.paths:  # its edits fit, and it is what they write that is wrong
            return False
        patch = vendor.patch(result.id)
        # Two sources may have the same version, and other files.
        may_differ = bool(source.origin) and any(
            problem.path not in edited for problem in result.problems
        )
        return may_differ or patch.is_for_older(version) or not patch.names(version)

    failed = error.plan.having(Outcome.FAILED)
    return any(result.left_behind for result in results) or any(map(is_for_another_release, failed))
