"""Turns the changes to a release into a patch file, wherever the changes come from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

import msgspec
from packaging.version import Version

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.patch import CapturedPatch
from wheelmend.capturing.whitespace import split_whitespace
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError, NothingToFixError
from wheelmend.formats.wording import counted
from wheelmend.progress import Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.order import with_dependencies
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.capture.adding import (
    add_patch,
    capture_changes,
    range_keys,
    require_together,
)
from wheelmend.workflows.capture.amending import amend_patch
from wheelmend.workflows.capture.applied import AppliedPatches
from wheelmend.workflows.capture.destination import Destination
from wheelmend.workflows.capture.differences import drift_of
from wheelmend.workflows.capture.notices import (
    report_whitespace,
    warn_of_dropped_header,
    warn_of_lost_imports,
    warn_of_needless_allowances,
)
from wheelmend.workflows.capture.remainder import changes_between, patches_in, require_as_unpacked
from wheelmend.workflows.capture.unpack import UnpackManifest, write_manifest
from wheelmend.workflows.job import PatchJob, with_upstream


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


@dataclass(frozen=True)
class CaptureJob:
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
            if self.amend:
                steps = require_together(vendor, patch_id, before).steps
                warn_of_needless_allowances(vendor.patch(patch_id), steps[patch_id], self.reporter)
                warn_of_lost_imports(base.steps[patch_id], steps, self.reporter)
            elif len(vendor.unvalidated_patches) > len(base.vendor.patches) + 1:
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
        """Return the vendor, without a patch that is being replaced and those that need it.

        A patch that is amended stays, and so do those that the edited files hold.
        """
        destination = self.destination
        others = destination.others
        needing = []
        for patch in others.patches:
            if destination.patch_id in with_dependencies([patch.id], others.patches):
                needing.append(patch.id)
        if self.amend:
            # The user may have adapted these to the amended patch already.
            absent = set(needing) - self._unpacked_with.keys() if self._unpacked_with else ()
            return destination.home.vendor.without(absent)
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
        names = ", ".join(base.steps)
        if base.steps and not rest.files and not (self.amend and self._amended_keys()):
            raise NothingToFixError(f"the files hold no changes but those of {names}")
        if base.steps and not self.amend:
            self.reporter.note(f"Capturing on top of {names}")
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
