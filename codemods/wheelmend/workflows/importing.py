"""`import`: turn a series of diffs into patches, each on top of the earlier ones."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from packaging.version import Version

from wheelmend.capturing.adding import NewPatches, check_range, range_keys
from wheelmend.capturing.base import applied
from wheelmend.capturing.diffs import Layout, OutsideWheelError, changes_in_diff, layout_of
from wheelmend.capturing.patch import CapturedPatch
from wheelmend.errors import InputError, NothingToFixError, WheelmendError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.http.connection import Connection
from wheelmend.sources.request import Source
from wheelmend.workflows.destination import Destination
from wheelmend.workflows.diff_files import Diff, read_diffs
from wheelmend.workflows.release import open_release
from wheelmend.workflows.vendors import find_or_new_vendor
from wheelmend.workflows.workers import counted_map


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

    with open_release(home.vendor, source, reporter) as release:
        check_range(versions, release.version)
        keys = range_keys(versions, release.version)
        on_cores = partial(counted_map, reporter=reporter, label="Capturing files")
        new = NewPatches(applied(home.vendor, release), reporter, on_cores)
        skipped = _add_each(series, keys, new, reporter)
        patches = new.finish()

    home.write(
        {path: data for key, patch in patches.items() for path, data in patch.files(key).items()},
        executables=frozenset(path for patch in patches.values() for path in patch.executables),
        default_version=None if source.origin else release.version,
    )
    written = tuple(
        ImportedPatch(patch_id, home.folder / f"{patch_id}.toml", patch.depends_on, patch)
        for patch_id, patch in patches.items()
    )
    return ImportedSeries(home.vendor.name, release.version, written, skipped)


def _add_each(
    diffs: Sequence[Diff], keys: Mapping[str, str], new: NewPatches, reporter: Reporter
) -> dict[str, str]:
    """Add a patch for each diff. Return the reason for each diff that gives none, by its label."""
    layouts: dict[tuple[bytes, int | None], Layout] = {}  # the commits of a mailbox share one
    skipped = []
    for number, diff in enumerate(diffs, 1):
        reporter.note(f"Importing {diff.label} ({number} of {len(diffs)})")
        files = new.series.files
        link = {"upstream": diff.upstream} if diff.upstream else {}
        try:
            if (diff.data, diff.strip) not in layouts:
                layouts[diff.data, diff.strip] = layout_of(diff.data, files, strip=diff.strip)
            layout = layouts[diff.data, diff.strip]
            changes = changes_in_diff(layout, files, reporter, commit=diff.commit)
            if not changes.files:
                raise NothingToFixError("the files have its changes already")
            new.add(diff.id, {"summary": diff.summary, **keys, **link}, changes)
        except WheelmendError as error:
            error.subject = ", ".join(filter(None, [diff.label, error.subject]))
            if not isinstance(error, OutsideWheelError | NothingToFixError):
                raise
            reporter.warn(f"{diff.label} gives no patch: {error.what}.")
            skipped.append((diff.label, error))
    if len(skipped) == len(diffs):
        raise skipped[0][1]
    return {label: error.what for label, error in skipped}
