"""`capture`: write a patch that makes the changes that a user already made by hand."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import msgspec
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.diffs import changes_in_diff, subject_of
from wheelmend.capturing.patch import CapturedPatch
from wheelmend.capturing.whitespace import split_whitespace
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError, NothingToFixError, concerning
from wheelmend.formats.wording import counted
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.order import with_dependencies
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.capture.adding import (
    add_patch,
    capture_changes,
    check_range,
    range_keys,
    require_together,
)
from wheelmend.workflows.capture.amending import amend_patch
from wheelmend.workflows.capture.applied import AppliedPatches
from wheelmend.workflows.capture.destination import Destination
from wheelmend.workflows.capture.differences import changes_in_folder, drift_of, without_new_litter
from wheelmend.workflows.capture.notices import (
    report_whitespace,
    warn_of_dropped_header,
)
from wheelmend.workflows.capture.remainder import changes_between, patches_in, require_as_unpacked
from wheelmend.workflows.capture.unpack import UnpackManifest, read_manifest, write_manifest
from wheelmend.workflows.job import PatchJob, with_upstream
from wheelmend.workflows.vendors.new import check_name, find_or_new_vendor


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
    if amend:
        home.vendor.patch(patch_id)
    job = _CaptureJob(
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


@dataclass(frozen=True)
class _CaptureJob:
    """The steps of a capture that are the same wherever the changes come from."""

    destination: Destination
    versions: str | None
    summary: str
    reporter: Reporter
    ignore_whitespace: bool
    amend: bool
    folder: Path | None
    manifest: UnpackManifest | None

    def run_on_drift(self, source: Source, pristine: str | None) -> Capture:
        """Capture what differs between the installed copy at `source` and its release."""

        def compare(installed: PatchJob) -> Capture:
            wheel = installed.wheel
            release = replace(source, origin=pristine, site_dir=None)
            if not pristine:
                release = replace(release, version=source.version or wheel.version.public)
                release = _for_tags_of(wheel, release)
            return self.run(release, lambda base: drift_of(wheel, base.job.wheel, self.reporter))

        vendor = self.destination.others
        return with_upstream(vendor, replace(source, version=None), self.reporter, compare)

    def run(self, source: Source, changes_to: Callable[[AppliedPatches], Changes]) -> Capture:
        """Open the release, capture what `changes_to` returns for it, and write the patch."""
        destination, patch_id = self.destination, self.destination.patch_id

        def work(job: PatchJob) -> Capture:
            job.wheel.verify()
            version = job.wheel.version
            keys = range_keys(self.versions, version)
            before = AppliedPatches.of(job, self._patches_to_build_on())
            base, changes = self._split(changes_to(before), before)
            essential, whitespace = split_whitespace(changes, base.files)
            report_whitespace(whitespace, self.reporter, left_out=self.ignore_whitespace)
            if self.ignore_whitespace:
                changes = essential
            if self.amend:
                patch, data = amend_patch(patch_id, self._amended_keys(), base, changes)
            else:
                about = {"summary": self.summary or _summary_of(changes), **keys}
                if base.vendor.patches:
                    patch, _ = add_patch(patch_id, about, base, changes)
                else:  # it can depend on nothing, so its own replay is enough
                    patch = capture_changes(patch_id, about, base.files, changes, job)
                data = patch.text.encode()

            files = {**patch.payloads, destination.path.name: data}
            vendor = destination.home.vendor.with_files(files, executables=patch.executables)
            # A new patch has already been applied together with all those in `base`.
            if self.amend or len(vendor.patches) > len(base.vendor.patches) + 1:
                require_together(vendor, patch_id, before)
            old = destination.home.vendor.files.get(destination.path.name)
            if old and not self.amend:
                warn_of_dropped_header(old, data, self.reporter)
            destination.write(
                files,
                executables=patch.executables,
                default_version=None if source.origin else version,
            )
            self._update_manifest(job, vendor, {*base.steps, patch_id})
            return Capture(
                path=destination.path,
                vendor=vendor.name,
                version=version,
                source=source,
                patch=patch,
                new_folder=not destination.home.exists,
                whitespace=whitespace,
                depends_on=vendor.patch(patch_id).depends_on,
                amended=self.amend,
            )

        opened_with = destination.home.vendor if self.amend else destination.others
        return with_upstream(opened_with, source, self.reporter, work)

    @property
    def _unpacked_with(self) -> Mapping[str, str]:
        return self.manifest.patches if self.manifest else {}

    def _patches_to_build_on(self) -> Vendor:
        """Return the vendor, without a patch that is being replaced and those that need it."""
        destination = self.destination
        if self.amend:
            return destination.home.vendor
        others = destination.others
        needing = []
        for patch in others.patches:
            if destination.patch_id in with_dependencies([patch.id], others.patches):
                needing.append(patch.id)
        if held := [name for name in needing if name in self._unpacked_with]:
            raise InputError(
                f"the folder also holds {held[0]}, which depends on {destination.patch_id}",
                hint=f"Unpack with `--through {destination.patch_id}`, and edit that folder.",
            )
        return others.without(needing)

    def _split(self, changes: Changes, before: AppliedPatches) -> tuple[AppliedPatches, Changes]:
        """Return the patches that changes to upstream hold already, and the rest of the changes."""
        job, patch_id = before.job, self.destination.patch_id
        recorded = self._unpacked_with
        if patch_id in recorded and not self.amend:
            recorded = dict(takewhile(lambda item: item[0] != patch_id, recorded.items()))
        require_as_unpacked(recorded, before)
        edited = Overlay(job.wheel, changes.files, changes.executable)
        base = before.keeping(patches_in(edited, before, known=self._unpacked_with))
        if self.amend and patch_id not in base.steps:
            before.require_change_by(patch_id)
            raise InputError(
                f"the edited files do not hold {patch_id} as it is written",
                hint=f"Edit a folder from `wheelmend unpack {job.vendor.name} --patched --through "
                f"{patch_id}`, or replace the whole patch with --force.",
            )
        rest = changes_between(base.files, edited, [*changes.files, *base.files.changes])
        if base.steps:
            names = ", ".join(base.steps)
            if not rest.files:
                raise NothingToFixError(f"nothing differs from what these patches give: {names}")
            self.reporter.note(f"Leaving out the changes that patches make already: {names}")
        return base, rest

    def _amended_keys(self) -> dict[str, str]:
        keys = {"summary": self.summary, "versions": self.versions}
        return {key: value for key, value in keys.items() if value}

    def _update_manifest(self, job: PatchJob, vendor: Vendor, held: set[str]) -> None:
        """Record the new form of a patch that the folder holds, so that it can be used again."""
        if self.manifest and self.folder and self.destination.patch_id in self.manifest.patches:
            others = [patch.id for patch in vendor.patches if patch.id not in held]
            digests = AppliedPatches.of(job, vendor.without(others)).digests()
            write_manifest(self.folder, msgspec.structs.replace(self.manifest, patches=digests))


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
    if canonicalize_name(manifest.package) != upstream.name or manifest.version != str(
        upstream.version
    ):
        raise InputError(
            f"the folder holds {manifest.package} {manifest.version}, "
            f"and this is {upstream.version}",
            where=upstream.filename,
            hint="Leave out --version and --from: the folder records where it came from.",
        )


def _for_tags_of(installed: Wheel, release: Source) -> Source:
    """Return the source, set to the platform and the Python version of the installed copy."""
    tag = min(installed.tags, key=str)
    if release.platform or release.python_version or tag.platform.startswith(("any", "linux_")):
        return release
    is_cpython = tag.interpreter.startswith("cp3") and tag.abi != "abi3"
    python = f"3.{tag.interpreter.removeprefix('cp3')}" if is_cpython else None
    return replace(release, platform=tag.platform, python_version=python)


def _summary_of(changes: Changes) -> str:
    """Return a default summary that names the first changed file and counts the others."""
    first = min(changes.files, default="")
    others = len(changes.files) - 1
    if others < 1:
        return f"Changes {first}."
    return f"Changes {first} and {counted(others, 'more file')}."
