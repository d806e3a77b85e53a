"""`import`: turn a series of diffs into patches, each on top of the earlier ones."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.diffs import OutsideWheelError, changes_in_diff
from wheelmend.capturing.patch import CapturedPatch
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError, NothingToFixError, WheelmendError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.http.connection import Connection
from wheelmend.sources.request import Source
from wheelmend.workflows.capture.adding import add_patch, check_range, files_of, range_keys
from wheelmend.workflows.capture.applied import AppliedPatches
from wheelmend.workflows.capture.destination import Destination
from wheelmend.workflows.capture.diff_files import Diff, read_diffs
from wheelmend.workflows.capture.differences import without_new_litter
from wheelmend.workflows.capture.remainder import changes_between
from wheelmend.workflows.job import PatchJob, with_upstream
from wheelmend.workflows.vendors.new import find_or_new_vendor


@dataclass(frozen=True)
class ImportedPatch:
    """One patch that `import_diffs` wrote.

    Attributes:
        id: The id of the patch.
        path: The patch file.
        depends_on: The ids in its `depends_on`.
        patch: Its text and edits, and the reason for each edit that is not structural.
    """

    id: str
    path: Path
    depends_on: tuple[str, ...]
    patch: CapturedPatch


@dataclass(frozen=True)
class ImportedSeries:
    """The result of `import_diffs`.

    Attributes:
        vendor: The name of the vendor.
        version: The version of the release that the patches were replayed on.
        patches: The patches, in the order of the diffs.
        skipped: For each diff that gave no patch, the reason.
    """

    vendor: str
    version: Version
    patches: tuple[ImportedPatch, ...]
    skipped: Mapping[str, str]


def import_diffs(
    name: str,
    diffs: Sequence[str | os.PathLike[str]],
    source: Source,
    *,
    specs: str | os.PathLike[str] | None = None,
    package: str | None = None,
    versions: str | None = None,
    reporter: Reporter = SILENT,
) -> ImportedSeries:
    """Write one patch for each diff, or for each commit of a mailbox. All are written, or none.

    Each diff is applied on top of the vendor's patches and the diffs before it.

    Args:
        name: The vendor. Its folder is created if it does not exist.
        diffs: Files, folders with a quilt `series` file, or URLs, in order.
        source: The release that the diffs were made for.
        specs: The folder that holds the vendor folders.
        package: The package that a new vendor patches, if it differs from `name`.
        versions: The releases that the patches cover. By default, only this one.
        reporter: Receives progress and warnings.

    Returns:
        The patches that were written, and the diffs that change nothing in the wheel.

    Raises:
        InputError: A diff cannot be read, or a patch with its id exists.
        SpecError: `versions`, a diff or the vendor folder is invalid.
        PatchError: A diff does not apply, or no diff has a file of the wheel.
        NothingToFixError: The files have all the changes already.
    """
    check_range(versions)
    with closing(Connection(offline=source.offline, reporter=reporter)) as connection:
        series = read_diffs(diffs, connection)
    if not series:
        raise InputError("there is no diff to import", hint="Name one, or list it in `series`.")
    home = find_or_new_vendor(name, specs, package, source)
    for diff in series:
        Destination(home, diff.id, force=False).check_writable(
            hint=f"Delete that patch, or give {diff.label} another name."
        )

    def work(job: PatchJob) -> ImportedSeries:
        job.wheel.verify()
        version = job.wheel.version
        result = _capture_series(series, range_keys(versions, version), job, home.folder)
        files: dict[str, bytes] = {}
        executables: frozenset[str] = frozenset()
        for imported in result.patches:
            files |= files_of(imported.id, imported.patch)
            executables |= imported.patch.executables
        default_version = None if source.origin else version
        home.write(files, executables=executables, default_version=default_version)
        return result

    return with_upstream(home.vendor, source, reporter, work)


def _capture_series(
    series: Sequence[Diff], keys: Mapping[str, str], job: PatchJob, folder: Path
) -> ImportedSeries:
    """Capture each diff on top of those before it. Nothing is written."""
    applied = AppliedPatches.of(job, job.vendor)
    patches = []
    skipped: dict[str, WheelmendError] = {}
    for number, diff in enumerate(series, 1):
        job.reporter.note(f"Importing {diff.label} ({number} of {len(series)})")
        about = {"summary": diff.summary, **keys}
        if diff.upstream:
            about["upstream"] = diff.upstream
        try:
            patch, applied = add_patch(diff.id, about, applied, _changes_in(diff, applied))
        except WheelmendError as error:
            error.subject = ", ".join(filter(None, [diff.label, error.subject]))
            if not isinstance(error, OutsideWheelError | NothingToFixError):
                raise
            job.reporter.warn(f"{diff.label} gives no patch: {error.what}.")
            skipped[diff.label] = error
        else:
            depends_on = applied.vendor.patch(diff.id).depends_on
            patches.append(ImportedPatch(diff.id, folder / f"{diff.id}.toml", depends_on, patch))
    if not patches:
        raise next(iter(skipped.values()))
    reasons = {label: error.what for label, error in skipped.items()}
    return ImportedSeries(job.vendor.name, job.wheel.version, tuple(patches), reasons)


def _changes_in(diff: Diff, applied: AppliedPatches) -> Changes:
    files, reporter = applied.files, applied.job.reporter
    changes = changes_in_diff(diff.data, files, reporter, commit=diff.commit, strip=diff.strip)
    changes = without_new_litter(changes, files, reporter)
    changes = changes_between(
        files, Overlay(files, changes.files, changes.executable), changes.files
    )
    if not changes.files:
        raise NothingToFixError("the files have its changes already")
    return changes
