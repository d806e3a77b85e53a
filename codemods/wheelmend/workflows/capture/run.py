"""`capture`: write the patch that makes the changes which a user has already made."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.diffs import changes_in_diff, subject_of
from wheelmend.capturing.patch import CapturedPatch, capture_patch
from wheelmend.errors import InputError, SpecError
from wheelmend.formats.versions import covers, parse_specifier
from wheelmend.planner.planning import plan
from wheelmend.planner.result import Outcome
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.request import Source
from wheelmend.spec.toml import located
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.wheels.staging import staging_folder
from wheelmend.workflows.capture.differences import changes_in_folder, drift_of
from wheelmend.workflows.capture.remainder import rest_of
from wheelmend.workflows.capture.unpack import UnpackManifest, read_note
from wheelmend.workflows.job import PatchJob, with_upstream
from wheelmend.workflows.vendors.load import require_own_folder
from wheelmend.workflows.vendors.new import VendorFolder, check_name, find_home


@dataclass(frozen=True)
class Capture:
    """The patch file that was written, and the `source` that it was replayed on."""

    path: Path
    vendor: str
    version: Version
    source: Source
    patch: CapturedPatch
    new_folder: bool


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
    reporter: Reporter = SILENT,
) -> Capture:
    """Capture an `edited` folder, a `diff`, or the source's `drift` from its `pristine` form."""
    patch_id = patch_id.removesuffix(".toml")
    _check_call(patch_id, [edited is not None, diff is not None, drift], source, pristine, versions)
    note = None
    if edited is not None:
        if not Path(edited).is_dir():
            hint = "Give --edited the folder that `wheelmend unpack` wrote."
            raise InputError("there is no such folder", where=os.fspath(edited), hint=hint)
        note = read_note(Path(edited))
    if note and not source.version and not source.origin:
        source = replace(note.source, offline=source.offline)
    data = b"" if diff is None else Path(diff).read_bytes()
    home = find_home(name, specs, package or (note.package if note else None), source)
    job = _Job(home, patch_id, versions, summary or subject_of(data), force, reporter)
    job.check_room()

    def changes_to(upstream: Wheel) -> Changes:
        if edited is not None:
            _check_same_release(note, upstream)
            return changes_in_folder(Path(edited), note, upstream, home.folder, reporter)
        with located(str(diff)):
            return changes_in_diff(data, upstream, reporter)

    return job.of_drift(source, pristine) if drift else job.run(source, changes_to)


@dataclass(frozen=True)
class _Job:
    home: VendorFolder
    patch_id: str
    versions: str | None
    summary: str
    force: bool
    reporter: Reporter

    @property
    def path(self) -> Path:
        return self.home.folder / f"{self.patch_id}.toml"

    @property
    def others(self) -> Vendor:
        """The vendor without the patch that is being written, which may be invalid by now."""
        return self.home.vendor.without([self.patch_id])

    def check_room(self) -> None:
        require_own_folder(self.home.folder)
        payloads = self.home.folder / "files" / self.patch_id
        taken = self.path.name in self.home.vendor.files or self.path.exists()
        if not self.force and (taken or payloads.exists()):
            raise InputError(
                "this exists already",
                where=str(self.path if taken else payloads),
                hint="Choose another PATCH_ID, or overwrite it with --force.",
            )

    def of_drift(self, source: Source, pristine: str | None) -> Capture:
        def compare(installed: PatchJob) -> Capture:
            wheel = installed.wheel
            version = source.version or (None if pristine else wheel.version.public)
            release = replace(source, origin=pristine, version=version, site_dir=None)
            release = release if pristine else _for_tags_of(wheel, release)
            return self.run(release, lambda upstream: drift_of(wheel, upstream, self.reporter))

        return with_upstream(self.others, replace(source, version=None), self.reporter, compare)

    def run(self, source: Source, changes_to: Callable[[Wheel], Changes]) -> Capture:
        def work(session: PatchJob) -> Capture:
            upstream = session.wheel
            upstream.verify()
            about = self._range(upstream.version)
            base, changes = rest_of(changes_to(upstream), session)
            about = {"summary": self.summary or _summary_of(changes), **about}
            patch = capture_patch(self.patch_id, about, upstream.version, base, changes)
            files = {**patch.payloads, self.path.name: patch.text.encode()}
            self._warn(patch, files, session)
            self.check_room()
            self._write(files, patch.executables, None if source.origin else upstream.version)
            return Capture(
                self.path,
                self.home.vendor.name,
                upstream.version,
                source,
                patch,
                not self.home.exists,
            )

        return with_upstream(self.others, source, self.reporter, work)

    def _range(self, version: Version) -> dict[str, str]:
        if self.versions is None:
            return {
                "versions": f"=={version.public}",
                **({"local": version.local} if version.local else {}),
            }
        if not covers(self.versions, version):
            raise InputError(
                f"`{self.versions}` leaves out {version}, the release that is being captured",
                where="--versions",
                hint="Give a range that holds it.",
            )
        return {"versions": self.versions}

    def _warn(self, patch: CapturedPatch, files: Mapping[str, bytes], session: PatchJob) -> None:
        for name in patch.undefined:
            self.reporter.warn(
                f"The edit leaves `{name}` undefined, which fails when that code runs. The patch "
                "lists it in `allow_undefined`; better, mend its uses and capture again."
            )
        others = session.vendor
        if not others.patches:
            return
        wheel = session.wheel
        vendor = replace(others, files={**others.files, **files})
        together = plan(
            vendor, wheel.version, wheel, releases=session.releases, built_with=session.built_with
        )
        if failed := together.having(Outcome.FAILED):
            self.reporter.warn(
                f"The patch fits by itself, but with the vendor's other patches these fail: "
                f"{', '.join(one.id for one in failed)}. `wheelmend diff {vendor.name}` says why."
            )

    def _write(
        self, files: Mapping[str, bytes], executables: frozenset[str], release: Version | None
    ) -> None:
        """The patch file comes last, so that it never names a file that is not there yet."""
        home = self.home
        start = {} if home.exists else dict(self.others.files)
        if list(start) == [VENDOR_FILE] and release and not home.vendor.settings.default_version:
            start[VENDOR_FILE] += f'default_version = "{release}"\n'.encode()
        stale = self._own_payloads() - files.keys()
        with staging_folder(home.folder) as staging:
            everything = {**start, **files}
            staged = {name: staging / str(number) for number, name in enumerate(everything)}
            for name, path in staged.items():
                path.write_bytes(everything[name])
                if name in executables or (name not in files and name in home.vendor.executables):
                    path.chmod(path.stat().st_mode | 0o111)
            for name, path in staged.items():
                (home.folder / name).parent.mkdir(parents=True, exist_ok=True)
                path.replace(home.folder / name)
        for name in stale:
            (home.folder / name).unlink(missing_ok=True)

    def _own_payloads(self) -> set[str]:
        """The files that an earlier capture wrote for the patch which is being overwritten."""
        files = self.home.vendor.files
        spec = files.get(self.path.name, b"")
        return {
            name
            for name in files
            if name.startswith(f"files/{self.patch_id}/") and name.encode() in spec
        }


def _check_call(
    patch_id: str, given: list[bool], source: Source, pristine: str | None, versions: str | None
) -> None:
    *_, drift = given
    if sum(given) != 1:
        raise InputError("say what to capture", hint="Give one of --edited, --diff and --drift.")
    if drift and not source.origin:
        hint = "Give --from env:PYTHON, env:SITE_DIR, container:NAME or image:NAME."
        raise InputError("--drift needs the copy that has drifted", hint=hint)
    if pristine and not drift:
        raise InputError("--pristine goes with --drift", hint="Name upstream with --from.")
    check_name(patch_id, "a patch")
    if f"{patch_id}.toml" == VENDOR_FILE:
        raise InputError(
            f"{VENDOR_FILE} holds the vendor's settings", hint="Choose another PATCH_ID."
        )
    if versions is not None:
        with located("--versions"):
            if not parse_specifier(versions):
                raise SpecError("the range is empty", hint='Write one such as ">=2.1,<3".')


def _check_same_release(note: UnpackManifest | None, upstream: Wheel) -> None:
    if note and (canonicalize_name(note.package), note.version) != (
        upstream.name,
        str(upstream.version),
    ):
        raise InputError(
            f"the folder holds {note.package} {note.version}, and this is {upstream.version}",
            where=upstream.filename,
            hint="Leave out --version and --from: the folder knows where it came from.",
        )


def _for_tags_of(installed: Wheel, release: Source) -> Source:
    """The release's wheel for the image's platform, which need not be this host's."""
    tag = min(installed.tags, key=str)
    if release.platform or release.python_version or tag.platform.startswith(("any", "linux_")):
        return release
    is_cpython = tag.interpreter.startswith("cp3") and tag.abi != "abi3"
    python = f"3.{tag.interpreter.removeprefix('cp3')}" if is_cpython else None
    return replace(release, platform=tag.platform, python_version=python)


def _summary_of(changes: Changes) -> str:
    first, *others = sorted(changes.files) or [""]
    more = f" and {len(others)} more file{'s' * (len(others) > 1)}" if others else ""
    return f"Changes {first}{more}."
