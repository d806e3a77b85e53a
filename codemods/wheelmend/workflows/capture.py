"""`capture`: write a patch that makes the changes that a user already made by hand."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import msgspec
from packaging.version import Version

from wheelmend.capturing.adding import check_range
from wheelmend.capturing.base import digests_of
from wheelmend.capturing.patch import CapturedPatch, Options
from wheelmend.capturing.request import Request
from wheelmend.errors import InputError, concerning
from wheelmend.formats.selection import Selection
from wheelmend.planner.series import Series
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import VENDOR_FILE
from wheelmend.workflows.destination import Destination, home_for_patches, warn_if_build_refuses
from wheelmend.workflows.diff_files import read_as_one
from wheelmend.workflows.diff_series import DiffSeries
from wheelmend.workflows.drift import drift_of, pristine_source
from wheelmend.workflows.release import open_release
from wheelmend.workflows.unpacked_folder import changes_in_folder, read_manifest, write_manifest
from wheelmend.workflows.vendors import check_name
from wheelmend.workflows.workers import counted_map


@dataclass(frozen=True)
class Capture:
    """The result of `capture`.

    Attributes:
        path: The patch file that was written.
        vendor: The name of the vendor.
        version: The version of the release that the patch was replayed on.
        source: Where that release came from.
        patch: The patch's text and edits, and the reason for each edit that is not structural.
        new_folder: Whether the vendor folder was created for this patch.
        whitespace: For each path, the edited lines in which only whitespace changed.
        depends_on: The ids of the patches that it builds on.
        amended: Whether a patch was amended. `patch.edits` then holds only the new edits.
        left_out: For each file whose changes were skipped, the reason.
    """

    path: Path
    vendor: str
    version: Version
    source: Source
    patch: CapturedPatch
    new_folder: bool
    whitespace: Mapping[str, Sequence[int]] = field(default_factory=dict)
    depends_on: tuple[str, ...] = ()
    amended: bool = False
    left_out: Mapping[str, str] = field(default_factory=dict)


def capture(
    name: str,
    patch_id: str,
    source: Source,
    *,
    edited: str | os.PathLike[str] | None = None,
    diff: str | os.PathLike[str] | None = None,
    drift: bool = False,
    pristine: str | None = None,
    specs: str | os.PathLike[str] | None = None,
    package: str | None = None,
    versions: str | None = None,
    summary: str | None = None,
    force: bool = False,
    amend: bool = False,
    ignore_whitespace: bool = False,
    prefix: str | None = None,
    work: str | os.PathLike[str] | None = None,
    allow_undefined: Collection[str] = (),
    allow_redefined: Collection[str] = (),
    reporter: Reporter = SILENT,
) -> Capture:
    """Write a patch file from an edited folder, a diff, or the changes in an installed copy.

    Give exactly one of `edited`, `diff` and `drift`. The patch is replayed on the release, and is
    written only if it gives the changed files again and builds with the vendor's other patches.

    Args:
        name: The vendor. Its folder is created if it does not exist.
        patch_id: The name of the patch file, with or without `.toml`.
        source: The release that was changed. With `edited`, it defaults to the release that
            `unpack` wrote there. With `drift`, its `origin` is the installed copy.
            Its `include` and `exclude` decide on doubtful files.
        edited: A folder with the release's files, which the user has edited.
        diff: A file with a unified diff.
        drift: Whether to capture what differs between an installed copy and its release.
        pristine: With `drift`, the unchanged release, in any form that `Source.origin` takes.
            By default it is downloaded from the index.
        specs: The folder that holds the vendor folders.
        package: The package that a new vendor patches, if it differs from `name`.
        versions: The releases that the patch covers, such as `>=2.1,<3`. By default, only this one.
        summary: The defect, in one sentence. By default, the diff's subject or the changed path.
        force: Whether to overwrite a patch with the same id.
        amend: Whether to fold the changes into that patch. Its header, its comments and the edits
            that the changes do not touch stay as they are.
        ignore_whitespace: Whether to leave out the changes that touch only whitespace.
        prefix: The package's folder in the diff's repository, or the one above it.
            By default it is worked out from its paths.
        work: A folder in which to finish by hand a diff that does not fit.
        allow_undefined: The names that the changes may leave undefined.
        allow_redefined: The names that they may shadow or define again.
        reporter: Receives progress and warnings.

    Returns:
        The path of the patch file, and what is in it.

    Raises:
        InputError: The arguments conflict, the patch exists, or the changes cannot be used.
        SpecError: `versions`, the diff or the vendor folder is invalid.
        PatchError: The diff does not apply, or the replay does not give the changed files.
        NothingToFixError: Nothing differs from the release.
    """
    patch_id = patch_id.removesuffix(".toml")
    _check_mode(source, edited=edited, diff=diff, drift=drift, pristine=pristine)
    _check_patch_id(patch_id)
    check_range(versions)
    if amend and force:
        raise InputError("--amend and --force exclude each other", hint="Keep one.")
    if diff is None and (prefix is not None or work is not None):
        raise InputError("--prefix and --work go with --diff", hint="Leave them out.")
    manifest = None if edited is None else read_manifest(edited)
    if manifest and not source.version and not source.origin:
        source = manifest.source_for(source)
    diffs = [] if diff is None else [read_as_one(Path(diff), patch_id, reporter)]
    home = home_for_patches(
        name, specs, package, source, unpacked=manifest.package if manifest else None
    )
    destination = Destination(home, patch_id, force=force or amend)
    destination.check_writable()
    if amend:
        home.vendor.patch(patch_id)
    selection = Selection(source.include, source.exclude, reporter)
    options = Options(
        selection=selection,
        allow_undefined=allow_undefined,
        allow_redefined=allow_redefined,
        reporter=reporter,
        map_files=partial(counted_map, reporter=reporter, label="Capturing files"),
    )
    request = Request(
        patch_id=patch_id,
        vendor=home.vendor,
        versions=versions,
        summary=summary or (diffs[0].summary if diffs and not amend else ""),
        held=manifest.patches if manifest else {},
        amend=amend,
        ignore_whitespace=ignore_whitespace,
        options=options,
    )
    vendor = home.vendor if amend else home.vendor.without([patch_id])  # the old one may be invalid
    given = DiffSeries(diffs, vendor, source, options, prefix, work)
    with ExitStack() as stack:
        if drift:
            opening = open_release(vendor, replace(source, version=None), reporter)
            installed = stack.enter_context(opening).files
            source = pristine_source(installed, source, pristine)
        opening = (
            given.open(may_edit_build=not amend)
            if diffs
            else open_release(vendor, source, reporter)
        )
        release = stack.enter_context(opening)
        before, wheel = request.start(release), release.files
        if drift:
            files = drift_of(installed, wheel, selection).over(wheel)
        elif edited is not None:
            files = changes_in_folder(Path(edited), manifest, wheel, home.folder).over(wheel)
        else:  # a diff that amends a patch was made on the patched files
            base = before if amend else Series.start(vendor, release)
            request = replace(request, held=digests_of(base), first=given.first)
            given.place_in(base.files)
            with concerning(str(diff)):
                files = given.changes(given.diffs[0], base.files, base).over(base.files)
        result = request.capture(files, before)
        warn_if_build_refuses(result.series, reporter)

    destination.write(result.patch, default_version=None if source.origin else release.version)
    if manifest and edited is not None and result.held != manifest.patches:
        write_manifest(Path(edited), msgspec.structs.replace(manifest, patches=dict(result.held)))
    return Capture(
        path=destination.path,
        vendor=vendor.name,
        version=release.version,
        source=source,
        patch=result.patch,
        new_folder=not home.exists,
        whitespace=result.whitespace,
        depends_on=result.patch.depends_on,
        amended=amend,
        left_out=selection.left_out,
    )


def _check_mode(
    source: Source, *, edited: object, diff: object, drift: bool, pristine: str | None
) -> None:
    """Raise unless exactly one kind of input is given, with the options that go with it."""
    if sum([edited is not None, diff is not None, drift]) != 1:
        raise InputError("say what to capture", hint="Give one of --edited, --diff and --drift.")
    if drift and not source.origin:
        hint = "Give --from env:PYTHON, env:SITE_DIR, container:NAME or image:NAME."
        raise InputError("--drift needs the copy that has drifted", hint=hint)
    if pristine and not drift:
        raise InputError("--pristine goes with --drift", hint="Name upstream with --from.")


def _check_patch_id(patch_id: str) -> None:
    check_name(patch_id, "a patch")
    if f"{patch_id}.toml" == VENDOR_FILE:
        raise InputError(
            f"{VENDOR_FILE} holds the vendor's settings", hint="Choose another PATCH_ID."
        )
