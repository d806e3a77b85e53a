"""`survey`: tries every patch on every release on the index."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing.pool import ThreadPool

from packaging.version import Version

from wheelmend.errors import InputError, NothingToFixError, WheelmendError
from wheelmend.formats.versions import unmended
from wheelmend.planner.result import Outcome
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.index.releases import Index
from wheelmend.sources.reading import ReleaseReader
from wheelmend.sources.request import Source
from wheelmend.sources.sdist.view import SdistView
from wheelmend.sources.target import Target
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.rebase_hint import rebase_command
from wheelmend.workflows.survey.findings import finding_for
from wheelmend.workflows.survey.result import Survey, SurveyedRelease, SurveyEntry
from wheelmend.workflows.survey.selection import ReleaseSelection
from wheelmend.workflows.survey.snapshot import Snapshot, named_files
from wheelmend.workflows.survey.trials import Results, Trials, needs_source
from wheelmend.workflows.vendors.ranges import backport_versions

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
    selection = ReleaseSelection.parse(versions)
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


class _Surveyor:
    """Tries the patches on one release per call. Any thread may call `visit`."""

    def __init__(self, vendor: Vendor, index: Index, target: Target, reader: ReleaseReader) -> None:
        self._vendor = vendor
        self._index = index
        self._target = target
        self._reader = reader
        self._named = {patch: list(named_files(patch, vendor.files)) for patch in vendor.patches}
        self._backport_releases: dict[str, Snapshot | InputError] = {}
        self._trials = Trials(vendor, self._backport_release)

    def visit(self, version: Version) -> SurveyedRelease:
        """Return the result of each patch on this release, or the reason why it is unreadable."""
        vendor = self._vendor
        entries = {patch.id: SurveyEntry(patch.covers(version)) for patch in vendor.patches}
        listed = self._index.release(vendor.package, version, self._target)
        yanked = all(file.yanked for file in listed)
        release = SurveyedRelease(version, entries, yanked)
        # No change to its `versions` would bring a patch to a build that its `local` excludes.
        candidates = [patch for patch in vendor.patches if patch.covers_local(version)]
        if not candidates:
            return release
        try:
            with ExitStack() as stack:
                upstream = stack.enter_context(self._reader.open(version))
                release = replace(release, from_sdist=isinstance(upstream, SdistView))
                files = Snapshot(upstream)
                for patch in candidates:
                    files.fetch(self._named[patch])
                tree = None
                if needs_source(candidates, version):
                    tree = stack.enter_context(self._reader.open_sdist(version))
                for patch_id, entry in self._try(candidates, version, files, tree):
                    entries[patch_id] = entry
        except InputError as error:
            return replace(release, error=error)
        return release

    def _try(
        self,
        patches: Sequence[Patch],
        version: Version,
        files: Snapshot,
        tree: Mapping[str, bytes] | None,
    ) -> Iterator[tuple[str, SurveyEntry]]:
        """Yield each patch's id and entry.

        The patches in range are planned together, as in a build. Then each other patch is
        planned with them, as if its range and those of its dependencies were widened.
        """
        in_range = [patch for patch in patches if patch.covers(version)]
        as_built = self._trials.run(in_range, version, files, tree) if in_range else ()
        for result in as_built:
            entry = SurveyEntry(
                in_range=True, fit=result.outcome, problems=result.problems, proven=result.proven
            )
            yield result.id, entry
        absorbed: set[Patch] = set()  # Upstream seems to have these, so no other patch needs them.
        for patch in patches:
            if patch in in_range:
                continue
            needed = set(self._vendor.only([patch.id]).patches) - absorbed
            tried = [other for other in patches if other in in_range or other in needed]
            widened = self._trials.run(tried, version, files, tree)
            entry = _entry_if_widened(patch, as_built, widened)
            if entry.proven is not None:
                absorbed.add(patch)
            yield patch.id, entry

    def _backport_release(self, version: str) -> Mapping[str, bytes]:
        """Return the files of a release that a backport takes code from."""
        if version not in self._backport_releases:
            try:
                self._backport_releases[version] = Snapshot(self._reader.files(version))
            except InputError as error:
                error.subject = f"the backport from {version}, {error.subject}"
                self._backport_releases[version] = error  # so that it is reworded only once
        release = self._backport_releases[version]
        if isinstance(release, InputError):
            raise release
        return release


def _entry_if_widened(patch: Patch, as_built: Results, widened: Results) -> SurveyEntry:
    """Return the entry of a patch outside its range. It fails if it breaks a patch in range."""
    own = next(result for result in widened if result.id == patch.id)
    worked_before = {result.id for result in as_built if result.outcome is not Outcome.FAILED}
    new_problems: list[WheelmendError] = []
    for result in widened:
        if result.id in worked_before:
            new_problems += result.problems
    fit = Outcome.FAILED if new_problems else own.outcome
    return SurveyEntry(
        in_range=False, fit=fit, problems=(*own.problems, *new_problems), proven=own.proven
    )
