"""`survey`: every patch against every release on the index."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from multiprocessing.pool import ThreadPool

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelmend.errors import InputError, NothingToFixError, concerning
from wheelmend.formats.versions import parse_specifier
from wheelmend.planner.result import Outcome
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.artifact import best_for
from wheelmend.sources.index.releases import Index
from wheelmend.sources.reading import peek
from wheelmend.sources.sdist.view import SdistView, view_sdist
from wheelmend.sources.target import Target
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.reader import Wheel
from wheelmend.wheels.undo import restore_upstream
from wheelmend.wheels.versions import unmended
from wheelmend.workflows.survey.result import Entry, Release, Survey, finding_for
from wheelmend.workflows.survey.snapshot import Snapshot, named_files
from wheelmend.workflows.survey.trials import Results, Trials, needs_source
from wheelmend.workflows.vendors.ranges import backport_versions

_RELEASES_AT_A_TIME = 8


def survey(
    vendor: Vendor,
    versions: str = "",
    *,
    python_version: str | None = None,
    platform: str | None = None,
    offline: bool = False,
    reporter: Reporter = SILENT,
) -> Survey:
    """Try every patch on each release that the specifier `versions` admits.

    A patch that fails and a release that cannot be read are part of the result, not errors.
    """
    with concerning("--versions"):
        specifier = parse_specifier(versions)
    target = Target(python_version, platform)
    if not vendor.patches:
        hint = f"Write a patch file, or let `wheelmend capture {vendor.name}` write one."
        raise NothingToFixError("it has no patches", where=vendor.name, hint=hint)
    with Index(offline=offline, reporter=reporter) as index, ExitStack() as stack:
        known = _upstream_versions(vendor, index)
        chosen = _chosen(vendor.package, known, specifier)
        _warn_of_pins(vendor, index, known, reporter)
        reporter.note(f"Surveying {vendor.package}: {len(chosen)} of {len(known)} releases")
        surveyor = _Surveyor(vendor, index, target, stack)
        # Unlike an executor's, these threads do not keep an interrupted process alive.
        with ThreadPool(_RELEASES_AT_A_TIME) as pool:
            releases = tuple(pool.imap(surveyor.visit, chosen))
    findings = tuple(finding_for(patch, releases, known) for patch in vendor.patches)
    return Survey(vendor.package, releases, findings)


def _upstream_versions(vendor: Vendor, index: Index) -> list[Version]:
    """A private index may hold mended wheels too, which are no releases of upstream's."""
    try:
        versions = index.versions(vendor.package)
    except InputError as error:
        if hint := vendor.settings.source_hint:
            error.details = f"{error.details}\n{hint}".strip()
        error.hint += " To survey a folder of wheels, name it in PIP_FIND_LINKS."
        raise
    return [version for version in versions if version == unmended(version)]


def _chosen(package: str, known: Sequence[Version], specifier: SpecifierSet) -> list[Version]:
    if chosen := [version for version in known if specifier.contains(version.public)]:
        return chosen
    if not known:
        hint = "Add the index that has upstream's releases to pip's or uv's settings."
        raise InputError("your indexes have only mended wheels of it", where=package, hint=hint)
    raise InputError(
        f"no release of {package} matches `{specifier}`",
        where="--versions",
        hint=f"Its releases go from {known[0]} to {known[-1]}.",
    )


def _warn_of_pins(
    vendor: Vendor, index: Index, known: Sequence[Version], reporter: Reporter
) -> None:
    """A survey holds nothing to the pins, so it says where a build would stop at them."""
    pins, donors = vendor.pins, backport_versions(vendor)
    for version in known:
        files = index.release(vendor.package, version)
        for file in files:
            if file.sha256 and pins.get(file.filename, file.sha256) != file.sha256:
                reporter.warn(f"The index lists {file.filename} with another hash than its pin.")
        if version in donors and not any(file.filename in pins for file in files):
            reporter.warn(f"A backport needs {version} pinned: run `wheelmend pin {vendor.name}`.")


class _Surveyor:
    """Looks at one release per call, from any thread. `stack` closes the donors that it opens."""

    def __init__(self, vendor: Vendor, index: Index, target: Target, stack: ExitStack) -> None:
        self._vendor = vendor
        self._index = index
        self._target = target
        self._stack = stack
        self._named = {patch: list(named_files(patch, vendor.files)) for patch in vendor.patches}
        self._donors: dict[str, Mapping[str, bytes] | InputError] = {}
        self._trials = Trials(vendor, self._donor)

    def visit(self, version: Version) -> Release:
        vendor = self._vendor
        entries = {patch.id: Entry(patch.covers(version)) for patch in vendor.patches}
        yanked = all(file.yanked for file in self._index.release(vendor.package, version))
        release = Release(version, entries, yanked)
        # No change to its `versions` would bring a patch to a build that its `local` excludes.
        candidates = [patch for patch in vendor.patches if patch.covers_local(version)]
        if not candidates:
            return release
        try:
            with ExitStack() as stack:
                upstream = self._open(version, stack)
                release = replace(release, from_sdist=isinstance(upstream, SdistView))
                files = Snapshot(upstream)
                files.fetch(path for patch in candidates for path in self._named[patch])
                tree = self._sdist(version, stack) if needs_source(candidates, version) else None
                covering = [patch for patch in candidates if patch.covers(version)]
                built = self._trials.run(covering, version, files, tree) if covering else ()
                entries.update({one.id: Entry(True, one.outcome, one.problems) for one in built})
                for guest in (patch for patch in candidates if patch not in covering):
                    together = [patch for patch in candidates if patch in (guest, *covering)]
                    tried = self._trials.run(together, version, files, tree)
                    entries[guest.id] = _if_widened(guest, built, tried)
        except InputError as error:
            return replace(release, error=error)
        return release

    def _open(self, version: Version | str, stack: ExitStack) -> Mapping[str, bytes]:
        files = stack.enter_context(peek(self._index, self._vendor.package, version, self._target))
        return restore_upstream(files) if isinstance(files, Wheel) else files

    def _sdist(self, version: Version, stack: ExitStack) -> Mapping[str, bytes] | None:
        files = self._index.release(self._vendor.package, version)
        if sdist := best_for(self._target, (file for file in files if not file.is_wheel)):
            return stack.enter_context(view_sdist(self._index.download(sdist).path)).unbuilt
        return None

    def _donor(self, version: str) -> Mapping[str, bytes]:
        """A failure is remembered too, so that each release does not wait for it again."""
        if version not in self._donors:
            try:
                self._donors[version] = Snapshot(self._open(version, self._stack))
            except InputError as error:
                error.where = f"the backport from {version}, {error.where}"
                self._donors[version] = error
        if isinstance(donor := self._donors[version], InputError):
            raise donor
        return donor


def _if_widened(guest: Patch, without: Results, tried: Results) -> Entry:
    """A patch does not fit where it would break one of those that are in range."""
    own = next(result for result in tried if result.id == guest.id)
    sound = {result.id for result in without if result.outcome is not Outcome.FAILED}
    harm = tuple(problem for result in tried if result.id in sound for problem in result.problems)
    return Entry(False, Outcome.FAILED if harm else own.outcome, own.problems + harm)
