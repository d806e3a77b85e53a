"""`capture`: write a patch that makes the changes that a user already made by hand."""

import os
from dataclasses import replace
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.diffs import changes_in_diff, subject_of
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError, concerning
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import VENDOR_FILE
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.capture.adding import check_range
from wheelmend.workflows.capture.applied import AppliedPatches
from wheelmend.workflows.capture.destination import Destination
from wheelmend.workflows.capture.differences import changes_in_folder, without_new_litter
from wheelmend.workflows.capture.job import Capture, CaptureJob
from wheelmend.workflows.capture.notices import warn_of_other_vendors
from wheelmend.workflows.capture.unpack import UnpackManifest, read_manifest
from wheelmend.workflows.vendors.new import check_name, find_or_new_vendor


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
    manifest = None if edited is None else read_manifest(edited)
    if manifest:
        package = package or manifest.package
        if not source.version and not source.origin:
            source = replace(manifest.source, offline=source.offline)
    diff_data = b"" if diff is None else Path(diff).read_bytes()
    home = find_or_new_vendor(name, specs, package, source)
    destination = Destination(home, patch_id, force=force or amend)
    destination.check_writable()
    if not home.exists:
        warn_of_other_vendors(home, reporter)
    if amend:
        home.vendor.patch(patch_id)
    job = CaptureJob(
        destination,
        versions,
        summary or ("" if amend else subject_of(diff_data)),
        reporter,
        ignore_whitespace=ignore_whitespace,
        amend=amend,
        folder=None if edited is None else Path(edited),
        manifest=manifest,
    )
    if drift:
        return job.run_on_drift(source, pristine)

    def changes_to(applied: AppliedPatches) -> Changes:
        upstream = applied.job.wheel
        if edited is not None:
            _check_same_release(manifest, upstream)
            return changes_in_folder(Path(edited), manifest, upstream, home.folder, reporter)
        # A diff that amends a patch was made with the patches applied.
        files = applied.files if amend else Overlay(upstream)
        with concerning(str(diff)):
            changes = changes_in_diff(diff_data, files, reporter)
        changes = without_new_litter(changes, files, reporter)
        earlier = {path: files.get(path) for path in files.changes}
        return Changes({**earlier, **changes.files}, changes.executable)

    return job.run(source, changes_to)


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


def _check_same_release(manifest: UnpackManifest | None, upstream: Wheel) -> None:
    """Raise if the folder was unpacked from another release than `upstream`."""
    if manifest is None:
        return
    is_same_package = canonicalize_name(manifest.package) == upstream.name
    if not is_same_package or manifest.version != str(upstream.version):
        raise InputError(
            f"the folder holds {manifest.package} {manifest.version}, "
            f"and this is {upstream.version}",
            where=upstream.filename,
            hint="Leave out --version and --from: the folder records where it came from.",
        )
