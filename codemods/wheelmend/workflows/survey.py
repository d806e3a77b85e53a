"""`survey`: tries every patch on every release on the index."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from multiprocessing.pool import ThreadPool

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelmend.editing.workspace import Workspace
from wheelmend.errors import InputError, NothingToFixError, concerning, did_you_mean
from wheelmend.formats.versions import asked_version, parse_specifier, unmended
from wheelmend.ops.apply_diff import ApplyDiff
from wheelmend.planner.release import Release
from wheelmend.progress import SILENT, Reporter
from wheelmend.rebasing.survey import Survey, SurveyedRelease, SurveyEntry, finding_for, try_patches
from wheelmend.sources.index.releases import Index
from wheelmend.sources.reading import ReleaseReader
from wheelmend.sources.request import Source
from wheelmend.sources.sdist import SdistView
from wheelmend.sources.target import Target
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.rebase_hint import rebase_command
from wheelmend.workflows.vendors import backport_versions

_RELEASES_AT_A_TIME = 8


def survey(
    vendor: Vendor,
    versions: str | Sequence[str] = "",
    *,
    python_version: str | None = None,
    platform: str | None = None,
    offline: bool = False,
    reporter: Reporter = SILENT,
) -> Survey:
    """Try every patch on the package's releases, also outside its range. Nothing is built.

    A patch that fails and a release that cannot be read are part of the result, not errors.

    Args:
        vendor: The patches to try.
        versions: The releases: a PEP 440 specifier, versions between commas, or a list of either.
            By default, all are tried.
        python_version: Prefer each release's wheel for this Python, such as "3.12".
        platform: Prefer each release's wheel for this platform tag.
        offline: Use only the cache.
        reporter: Receives notes, warnings and progress.

    Returns:
        The results by release, and a summary for each patch.

    Raises:
        SpecError: A spec file or `versions` is invalid.
        InputError: The releases cannot be listed, or none matches `versions`.
        NothingToFixError: The vendor has no patches.
    """
    selection = _Selection.parse(versions)
    target = Target(python_version, platform)
    if not vendor.patches:
        hint = f"Write a patch file, or let `wheelmend capture {vendor.name}` write one."
        raise NothingToFixError("it has no patches", where=vendor.name, hint=hint)
    with (
        Index(offline=offline, reporter=reporter) as index,
        ReleaseReader(index, vendor.package, target) as reader,
    ):
        known = _upstream_versions(vendor, index, target)
        chosen = selection.choose(vendor.package, known)
        _warn_of_pins(vendor, index, target, known, reporter)
        reporter.note(f"Surveying {vendor.package}: {len(chosen)} of {len(known)} releases")
        surveyor = _Surveyor(vendor, index, target, reader)
        releases: list[SurveyedRelease] = []
        # Unlike an executor's, these threads do not keep an interrupted process alive.
        with (
            ThreadPool(_RELEASES_AT_A_TIME) as pool,
            reporter.counted_work("Trying releases", len(chosen)) as advance,
        ):
            for release in pool.imap_unordered(surveyor.visit, chosen):
                releases.append(release)
                advance()
    releases.sort(key=lambda release: release.version)
    source = Source(python_version=python_version, platform=platform)
    findings = []
    for patch in vendor.patches:
        finding = finding_for(patch, releases, known)
        if finding.first_break:
            command = rebase_command(vendor, source, finding.first_break.version)
            finding = replace(finding, rebase_command=command)
        findings.append(finding)
    return Survey(vendor.package, tuple(releases), tuple(findings))


def _upstream_versions(vendor: Vendor, index: Index, target: Target) -> list[Version]:
    """Return upstream's versions, without those of the mended wheels on a private index."""
    try:
        versions = index.versions(vendor.package, target)
    except InputError as error:
        if vendor.settings.source_hint:
            error.details = f"{error.details}\n{vendor.settings.source_hint}".strip()
        error.hint += " To survey a folder of wheels, name it in PIP_FIND_LINKS."
        raise
    return [version for version in versions if version == unmended(version)]


def _warn_of_pins(
    vendor: Vendor, index: Index, target: Target, known: Sequence[Version], reporter: Reporter
) -> None:
    """Warn where a pin would stop a build. A survey itself ignores the pins."""
    pins, backported = vendor.pins, backport_versions(vendor)
    for version in known:
        files = index.release(vendor.package, version, target)
        for file in files:
            if file.sha256 and pins.get(file.filename, file.sha256) != file.sha256:
                reporter.warn(f"The index lists {file.filename} with another hash than its pin.")
        if version in backported and not any(file.filename in pins for file in files):
            reporter.warn(f"A backport needs {version} pinned: run `wheelmend pin {vendor.name}`.")


@dataclass(frozen=True)
class _Selection:
    """The releases that a user asked for: those that are listed, and those in any range."""

    listed: tuple[Version, ...]
    ranges: tuple[SpecifierSet, ...]

    @classmethod
    def parse(cls, versions: str | Sequence[str]) -> "_Selection":
        """Parse texts that each hold a specifier, or versions between commas. Empty means all."""
        texts = [versions] if isinstance(versions, str) else list(versions)
        listed: list[Version] = []
        ranges = []
        for text in texts or [""]:
            if text.strip() and not any(sign in text for sign in "<>=*"):
                listed += map(asked_version, text.replace(",", " ").split())
            else:
                with concerning("--versions"):
                    ranges.append(parse_specifier(text))
        return cls(tuple(listed), tuple(ranges))

    def choose(self, package: str, known: Sequence[Version]) -> list[Version]:
        """Return the chosen releases, oldest first. Raise if a version or a range names none."""
        if not known:
            hint = "Add the index that has upstream's releases to pip's or uv's settings."
            raise InputError("your indexes have only mended wheels of it", where=package, hint=hint)
        extent = f"Its releases go from {known[0]} to {known[-1]}."
        chosen: set[Version] = set()
        for wanted in self.listed:
            found = [version for version in known if wanted in (version, Version(version.public))]
            if not found:
                hint = f"{did_you_mean(str(wanted), map(str, known))} {extent}".strip()
                raise InputError(f"{package} has no release {wanted}", hint=hint)
            chosen.update(found)
        for specifier in self.ranges:
            found = [version for version in known if specifier.contains(version.public)]
            if not found:
                what = f"no release of {package} matches `{specifier}`"
                raise InputError(what, where="--versions", hint=extent)
            chosen.update(found)
        return sorted(chosen)


@dataclass
class _Surveyor:
    """Tries the patches on one release per call. Any thread may call `visit`."""

    vendor: Vendor
    index: Index
    target: Target
    reader: ReleaseReader
    _planning: threading.Lock = field(default_factory=threading.Lock)

    def visit(self, version: Version) -> SurveyedRelease:
        """Return the result of each patch on this release, or the reason why it is unreadable."""
        vendor = self.vendor
        entries = {patch.id: SurveyEntry(patch.covers(version)) for patch in vendor.patches}
        listed = self.index.release(vendor.package, version, self.target)
        release = SurveyedRelease(version, entries, yanked=all(file.yanked for file in listed))
        # No change to its `versions` would bring a patch to a build that its `local` excludes.
        patches = [patch for patch in vendor.patches if patch.covers_local(version)]
        if not patches:
            return release
        edits = [edit for patch in patches for edit in patch.edits_for(version).values()]
        try:
            with ExitStack() as stack:
                files = stack.enter_context(self.reader.open(version))
                release = replace(release, from_sdist=isinstance(files, SdistView))
                # Threads download side by side, but plan one at a time. So fetch the files first.
                for path in Workspace(files).existing(list(_named_files(patches, vendor.files))):
                    files.get(path)
                tree = None
                if any(edit.before_build for edit in edits):
                    tree = stack.enter_context(self.reader.open_sdist(version))
                with self._planning:
                    entries.update(
                        try_patches(vendor, Release(version, files, self._backport), tree)
                    )
        except InputError as error:
            return replace(release, error=error)
        return release

    def _backport(self, version: str) -> Mapping[str, bytes]:
        """Return the files of a release that a backport takes code from."""
        try:
            return self.reader.files(version)
        except InputError as error:
            prefix = f"the backport from {version}, "  # the reader raises one error again and again
            error.subject = prefix + str(error.subject).removeprefix(prefix)
            raise


def _named_files(patches: Sequence[Patch], payloads: Mapping[str, bytes]) -> Iterator[str]:
    """Yield the paths and globs that patches are likely to read."""
    for patch in patches:
        for condition in patch.fixed_when:
            yield from condition.files
        for edit in patch.edits:
            if isinstance(edit, ApplyDiff):
                yield from (diff.old for diff in edit.diffs(payloads) if diff.old)
            else:
                yield from edit.files
