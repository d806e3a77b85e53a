"""`import`: turn a series of diffs into patches, each on top of the earlier ones."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from packaging.version import Version

from wheelmend.capturing.adding import NewPatches, check_range, range_keys
from wheelmend.capturing.base import applied
from wheelmend.capturing.changes import changes_between
from wheelmend.capturing.patch import CapturedPatch, Options
from wheelmend.capturing.whitespace import sifted
from wheelmend.errors import InputError, NothingToFixError, concerning
from wheelmend.formats.selection import Selection
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.http.connection import Connection
from wheelmend.sources.request import Source
from wheelmend.workflows.destination import Destination, home_for_patches, warn_if_build_refuses
from wheelmend.workflows.diff_files import read_diffs
from wheelmend.workflows.diff_series import DiffSeries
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
        left_out: For each file whose changes were skipped, the reason.
    """

    vendor: str
    version: Version
    patches: tuple[ImportedPatch, ...]
    skipped: Mapping[str, str]
    left_out: Mapping[str, str]


def import_diffs(
    name: str,
    diffs: Sequence[str | os.PathLike[str]],
    source: Source,
    *,
    specs: str | os.PathLike[str] | None = None,
    package: str | None = None,
    versions: str | None = None,
    ignore_whitespace: bool = False,
    prefix: str | None = None,
    work: str | os.PathLike[str] | None = None,
    allow_undefined: Collection[str] = (),
    allow_redefined: Collection[str] = (),
    reporter: Reporter = SILENT,
) -> ImportedSeries:
    """Write one patch for each diff, or for each commit of a mailbox. All are written, or none.

    Each diff is applied on top of the vendor's patches and the diffs before it.

    Args:
        name: The vendor. Its folder is created if it does not exist.
        diffs: Files, folders with a quilt `series` file, or URLs, in order.
        source: The release that the diffs were made for. Its `include` and `exclude` choose files.
        specs: The folder that holds the vendor folders.
        package: The package that a new vendor patches, if it differs from `name`.
        versions: The releases that the patches cover. By default, only this one.
        ignore_whitespace: Whether to leave out the changes that touch only whitespace.
        prefix: The package's folder in the diffs' repository, or the one above it.
            By default it is worked out from their paths.
        work: A folder in which to finish by hand a diff that does not fit.
        allow_undefined: The names that the changes may leave undefined.
        allow_redefined: The names that they may shadow or define again.
        reporter: Receives progress and warnings.

    Returns:
        The patches that were written, and the diffs that change nothing in the wheel.

    Raises:
        InputError: A diff cannot be read, or a patch with its id exists, or you must decide.
        SpecError: `versions`, a diff or the vendor folder is invalid.
        PatchError: A diff does not apply, or no diff has a file of the wheel.
        NothingToFixError: The files have all the changes already.
    """
    check_range(versions)
    with closing(Connection(offline=source.offline, reporter=reporter)) as connection:
        series = read_diffs(diffs, connection)
    if not series:
        raise InputError("there is no diff to import", hint="Name one, or list it in `series`.")
    home = home_for_patches(name, specs, package, source)
    for diff in series:
        Destination(home, diff.id, force=False).check_writable(
            hint=f"Delete that patch, or give {diff.label} another name."
        )

    selection = Selection(source.include, source.exclude, reporter)
    options = Options(
        selection=selection,
        allow_undefined=allow_undefined,
        allow_redefined=allow_redefined,
        reporter=reporter,
        map_files=partial(counted_map, reporter=reporter, label="Capturing files"),
    )
    given = DiffSeries(series, home.vendor, source, options, prefix, work)
    with given.open() as release:
        check_range(versions, release.version)
        new = NewPatches(applied(home.vendor, release), options, given.first)
        given.place_in(new.series.files)
        keys = range_keys(versions, release.version)
        skipped = _add_each(given, keys, new, ignore_whitespace=ignore_whitespace)
        patches = new.finish()
        warn_if_build_refuses(new.series, reporter)

    home.write(
        {path: data for key, patch in patches.items() for path, data in patch.files(key).items()},
        executables=frozenset(path for patch in patches.values() for path in patch.executables),
        default_version=None if source.origin else release.version,
    )
    written = tuple(
        ImportedPatch(patch_id, home.folder / f"{patch_id}.toml", patch.depends_on, patch)
        for patch_id, patch in patches.items()
    )
    return ImportedSeries(home.vendor.name, release.version, written, skipped, selection.left_out)


def _add_each(
    given: DiffSeries, keys: Mapping[str, str], new: NewPatches, *, ignore_whitespace: bool
) -> dict[str, str]:
    """Add a patch for each diff. Return the reason for each diff that gives none, by its label."""
    reporter, skipped = new.options.reporter, {}
    files = new.series.files  # as the diffs leave them, with any whitespace that is ignored
    for number, diff in enumerate(given.diffs, 1):
        reporter.note(f"Importing {diff.label} ({number} of {len(given.diffs)})")
        link = {"upstream": diff.upstream} if diff.upstream else {}
        with concerning(diff.label):
            made = given.changes(diff, files, new.series)
            files = made.over(files)
            changes = changes_between(new.series.files, files, made.files)
            changes, _ = sifted(changes, new.series.files, reporter, ignore=ignore_whitespace)
            try:
                new.add(diff.id, {"summary": diff.summary, **keys, **link}, changes)
            except NothingToFixError:
                why = (
                    "it leaves the files as they are" if diff.files else "all its files are skipped"
                )
                skipped[diff.label] = why
                reporter.note(f"{diff.label} gives no patch: {why}")
    if len(skipped) == len(given.diffs):
        raise NothingToFixError("the files have these changes already")
    return skipped
