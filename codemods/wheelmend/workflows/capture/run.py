"""`capture`: write a patch that makes the changes that a user already made by hand."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.diffs import changes_in_diff, subject_of
from wheelmend.capturing.patch import CapturedPatch, capture_patch
from wheelmend.capturing.whitespace import split_whitespace
from wheelmend.errors import InputError, SpecError, concerning
from wheelmend.formats.versions import covers, parse_specifier
from wheelmend.planner.planning import plan
from wheelmend.planner.result import Outcome
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.vendor import VENDOR_FILE
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.capture.destination import Destination
from wheelmend.workflows.capture.differences import changes_in_folder, drift_of, without_new_litter
from wheelmend.workflows.capture.notices import report_whitespace, warn_of_allowed_names
from wheelmend.workflows.capture.remainder import rest_of
from wheelmend.workflows.capture.unpack import UnpackManifest, read_manifest
from wheelmend.workflows.job import PatchJob, with_upstream
from wheelmend.workflows.vendors.new import check_name, find_or_new_vendor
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
    """

    path: Path
    vendor: str
    version: Version
    source: Source
    patch: CapturedPatch
    new_folder: bool
    whitespace: Mapping[str, Sequence[int]] = field(default_factory=dict)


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
    ignore_whitespace: bool = False,
    reporter: Reporter = SILENT,
) -> Capture:
    """Write a patch file from an edited folder, a diff, or the changes in an installed copy.

    Give exactly one of `edited`, `diff` and `drift`. The patch is replayed on the release, and is
    written only if it gives the changed files again.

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
    if versions is not None:
        _check_range(versions)
    manifest = None if edited is None else read_manifest(edited)
    if manifest:
        package = package or manifest.package
        if not source.version and not source.origin:
            source = replace(manifest.source, offline=source.offline)
    diff_data = b"" if diff is None else Path(diff).read_bytes()
    home = find_or_new_vendor(name, specs, package, source)
    destination = Destination(home, patch_id, force=force)
    destination.check_writable()
    job = _CaptureJob(
        destination,
        versions,
        summary or subject_of(diff_data),
        reporter,
        ignore_whitespace=ignore_whitespace,
    )
    if drift:
        return job.run_on_drift(source, pristine)

    def changes_to(upstream: Wheel) -> Changes:
        if edited is not None:
            _check_same_release(manifest, upstream)
            return changes_in_folder(Path(edited), manifest, upstream, home.folder, reporter)
        with concerning(str(diff)):
            changes = changes_in_diff(diff_data, upstream, reporter)
        return without_new_litter(changes, upstream, reporter)

    return job.run(source, changes_to)


@dataclass(frozen=True)
class _CaptureJob:
    """The steps of a capture that are the same wherever the changes come from."""

    destination: Destination
    versions: str | None
    summary: str
    reporter: Reporter
    ignore_whitespace: bool

    def run_on_drift(self, source: Source, pristine: str | None) -> Capture:
        """Capture what differs between the installed copy at `source` and its release."""

        def compare(installed: PatchJob) -> Capture:
            wheel = installed.wheel
            release = replace(source, origin=pristine, site_dir=None)
            if not pristine:
                release = replace(release, version=source.version or wheel.version.public)
                release = _for_tags_of(wheel, release)
            return self.run(release, lambda upstream: drift_of(wheel, upstream, self.reporter))

        vendor = self.destination.others
        return with_upstream(vendor, replace(source, version=None), self.reporter, compare)

    def run(self, source: Source, changes_to: Callable[[Wheel], Changes]) -> Capture:
        """Open the release, capture what `changes_to` returns for it, and write the patch."""
        destination = self.destination

        def work(job: PatchJob) -> Capture:
            upstream, version = job.wheel, job.wheel.version
            upstream.verify()
            range_keys = self._range_keys(version)
            base, changes = rest_of(changes_to(upstream), job)
            essential, whitespace = split_whitespace(changes, base)
            report_whitespace(whitespace, self.reporter, left_out=self.ignore_whitespace)
            if self.ignore_whitespace:
                changes = essential
            about = {"summary": self.summary or _summary_of(changes), **range_keys}
            on_cores = partial(counted_map, reporter=self.reporter, label="Capturing files")
            patch = capture_patch(
                destination.patch_id, about, version, base, changes, map_files=on_cores
            )
            warn_of_allowed_names(patch, self.reporter)
            self._warn_of_conflicts(patch, job)
            destination.write(patch, default_version=None if source.origin else version)
            return Capture(
                path=destination.path,
                vendor=destination.home.vendor.name,
                version=version,
                source=source,
                patch=patch,
                new_folder=not destination.home.exists,
                whitespace=whitespace,
            )

        return with_upstream(destination.others, source, self.reporter, work)

    def _range_keys(self, version: Version) -> dict[str, str]:
        """Return the keys that say which releases the patch covers."""
        if self.versions is None:
            keys = {"versions": f"=={version.public}"}
            if version.local:
                keys["local"] = version.local
            return keys
        if not covers(self.versions, version):
            raise InputError(
                f"`{self.versions}` leaves out {version}, the release that is being captured",
                where="--versions",
                hint="Give a range that includes it.",
            )
        return {"versions": self.versions}

    def _warn_of_conflicts(self, patch: CapturedPatch, job: PatchJob) -> None:
        """Warn if a patch fails when the new one is planned together with the others."""
        others, wheel = job.vendor, job.wheel
        if not others.patches:
            return
        vendor = replace(others, files={**others.files, **self.destination.files_of(patch)})
        together = plan(
            vendor, wheel.version, wheel, releases=job.releases, built_with=job.built_with
        )
        failed = [result.id for result in together.having(Outcome.FAILED)]
        if failed:
            self.reporter.warn(
                "The patch fits by itself, but with the vendor's other patches these fail: "
                f"{', '.join(failed)}. `wheelmend diff {vendor.name}` says why."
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


def _check_range(versions: str) -> None:
    with concerning("--versions"):
        if not parse_specifier(versions):
            raise SpecError("the range is empty", hint='Write one such as ">=2.1,<3".')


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
    noun = "file" if others == 1 else "files"
    return f"Changes {first} and {others} more {noun}."
