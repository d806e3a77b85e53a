"""Tries patches on releases whatever their ranges say, and sums up where each one fits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from packaging.version import Version

from wheelmend.editing.overlay import Overlay
from wheelmend.errors import WheelmendError
from wheelmend.formats.versions import Versions, widened
from wheelmend.planner.result import Outcome, PatchResult
from wheelmend.planner.series import Series
from wheelmend.rebasing.bases import AnyRelease
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor

_UPSTREAM_HAS_IT = (Outcome.FIXED_UPSTREAM, Outcome.ALREADY_APPLIED)


@dataclass(frozen=True)
class SurveyEntry:
    """The result of one patch on one release.

    Attributes:
        in_range: Whether the patch's `versions` and `local` admit the release.
        fit: The patch's outcome, whatever its `versions` say. None if it was not tried.
        problems: The reasons why it failed, if it did.
        proven: Whether the release is proven to have the fix, without running a check.
        reason, left_behind: As in `PatchResult`.
    """

    in_range: bool
    fit: Outcome | None = None
    problems: tuple[WheelmendError, ...] = ()
    proven: bool | None = None
    reason: str | None = None
    left_behind: bool = False

    @property
    def outcome(self) -> Outcome | None:
        """The outcome that a build would report. None if the release could not be read."""
        return self.fit if self.in_range else Outcome.OUT_OF_RANGE


@dataclass(frozen=True)
class SurveyedRelease:
    """The results of all patches on one release.

    Attributes:
        version: The release's version.
        entries: The result of each patch, by its id.
        yanked: Whether all of the release's files are yanked.
        from_sdist: Whether the files were read from an sdist, because there is no wheel.
        error: Why the release could not be read, or None if it could.
    """

    version: Version
    entries: Mapping[str, SurveyEntry]
    yanked: bool = False
    from_sdist: bool = False
    error: WheelmendError | None = None


@dataclass(frozen=True)
class SurveyFinding:
    """A summary of one patch over all surveyed releases.

    Attributes:
        patch: The patch.
        covered: The releases in its range.
        applies: The releases in its range on which it applies.
        fails: The releases in its range on which it fails.
        also_applies: The releases outside its range on which it would apply.
        widened: Its `versions`, extended to the neighbouring releases on which it also applies.
            None if there are no such releases.
        first_break: The first failure in its range. If there is none, the first failure
            between the end of its range and `retire_from`.
        retire_from: The first release with upstream's own fix after the last that needs the patch.
        unproven: The releases that seem to have the fix, without proof.
        left_behind: The releases on which a build stops, because they leave the patch behind.
        rebase_command: The command that moves the patches to `first_break`, if there is one.
    """

    patch: Patch
    covered: tuple[Version, ...]
    applies: tuple[Version, ...]
    fails: tuple[Version, ...]
    also_applies: tuple[Version, ...]
    widened: Versions | None
    first_break: SurveyedRelease | None
    retire_from: Version | None
    unproven: tuple[Version, ...] = ()
    left_behind: tuple[Version, ...] = ()
    rebase_command: str | None = None


@dataclass(frozen=True)
class Survey:
    """The results of every patch on every chosen release.

    Attributes:
        package: The name of the distribution.
        releases: The results by release, oldest first.
        findings: A summary for each patch.
    """

    package: str
    releases: tuple[SurveyedRelease, ...]
    findings: tuple[SurveyFinding, ...]

    @property
    def failed(self) -> list[Version]:
        """The releases on which a patch fails inside its range."""
        return sorted({version for finding in self.findings for version in finding.fails})

    @property
    def unknown(self) -> list[Version]:
        """The releases inside some patch's range that could not be read."""
        return [
            release.version
            for release in self.releases
            if any(entry.outcome is None for entry in release.entries.values())
        ]


def try_patches(
    vendor: Vendor, release: AnyRelease, project: Mapping[str, bytes] | None
) -> Iterator[tuple[str, SurveyEntry]]:
    """Yield the id and the entry of each patch whose `local` admits a release.

    The patches in range are planned together, as in a build. Then each other patch is planned
    with them, as if its range and those of its dependencies were widened. `project` is the
    release's unbuilt sdist, if it has one and an edit needs it.
    """

    def results(tried: Vendor, *, ignore_ranges: bool) -> dict[str, PatchResult]:
        start = partial(Series.start, tried, ignore_ranges=ignore_ranges)
        built = release
        if project is not None:
            unbuilt = replace(release, files=project, is_project=True)
            built = _as_built(release, start(unbuilt).apply_all())
        return {result.id: result for result in start(built).apply_all().finish().patches}

    version, as_built = release.version, results(vendor, ignore_ranges=False)
    in_range = {patch.id for patch in vendor.patches if patch.covers(version)}
    for name in in_range:
        result = as_built[name]
        yield name, SurveyEntry(True, result.outcome, result.problems, result.proven)
    working = sorted(name for name in in_range if as_built[name].outcome is not Outcome.FAILED)
    eligible = {patch.id for patch in vendor.patches if patch.covers_local(version)}
    for patch in vendor.patches:
        if patch.id in in_range or patch.id not in eligible:
            continue
        needed = {other.id for other in vendor.only([patch.id]).patches} & eligible
        others = as_built.keys() - in_range - needed
        if_widened = results(vendor.without(others), ignore_ranges=True)
        own = if_widened[patch.id]
        breakage = [problem for name in working for problem in if_widened[name].problems]
        fit = Outcome.FAILED if breakage else own.outcome
        skipped = as_built[patch.id]
        problems = (*own.problems, *breakage)
        yield (
            patch.id,
            SurveyEntry(False, fit, problems, own.proven, skipped.reason, skipped.left_behind),
        )
        if own.proven is not None:
            eligible.remove(patch.id)  # upstream seems to have it, so no other patch needs it


def _as_built(wheel: AnyRelease, series: Series) -> AnyRelease:
    """Return the wheel with a project's edits, in the files that a build only copies."""
    project = series.release.files
    edited = {}
    for source_path, new in series.changes.items():
        names = source_path.split("/")
        for start in range(len(names)):  # src/a/b.py may become a/b.py or b.py
            path = "/".join(names[start:])
            is_copied = path in wheel.files and wheel.files[path] == project.get(source_path)
            if is_copied and new is not None:
                edited[path] = new
    return replace(wheel, files=Overlay(wheel.files, edited), built_with=series.finish())


def finding_for(
    patch: Patch, releases: Sequence[SurveyedRelease], known: Sequence[Version]
) -> SurveyFinding:
    """Return the summary of one patch. `known` is every version on the index, surveyed or not."""
    entries = {release.version: release.entries[patch.id] for release in releases}
    covered = tuple(version for version, entry in entries.items() if entry.in_range)
    applying = [version for version, entry in entries.items() if entry.fit is Outcome.APPLIED]
    fails = tuple(version for version in covered if entries[version].fit is Outcome.FAILED)
    also_applies = tuple(
        version for version in applying if version not in covered and not entries[version].reason
    )

    # A patch can neither break nor be retired on a release that is older than its range.
    recent = {
        version: entry
        for version, entry in entries.items()
        if entry.in_range or patch.is_for_older(version)
    }
    fixed = [version for version, entry in recent.items() if entry.fit in _UPSTREAM_HAS_IT]
    retire_from = _first_after([*applying, *fails], fixed)
    would_fail = [
        version
        for version, entry in recent.items()
        if entry.fit is Outcome.FAILED and not entry.reason
        if not retire_from or version < retire_from
    ]
    broken = fails[0] if fails else _first_after(covered, would_fail)
    return SurveyFinding(
        patch,
        covered=covered,
        applies=tuple(version for version in applying if version in covered),
        fails=fails,
        also_applies=also_applies,
        widened=_wider_range(patch, also_applies, known),
        first_break=next((release for release in releases if release.version == broken), None),
        retire_from=retire_from,
        unproven=tuple(version for version, entry in recent.items() if _is_unproven(entry)),
        left_behind=tuple(version for version, entry in entries.items() if entry.left_behind),
    )


def _is_unproven(entry: SurveyEntry) -> bool:
    return entry.fit in _UPSTREAM_HAS_IT and not entry.proven


def _first_after(earlier: Sequence[Version], versions: Sequence[Version]) -> Version | None:
    return next((version for version in versions if not earlier or version > max(earlier)), None)


def _wider_range(
    patch: Patch, also_applies: Sequence[Version], known: Sequence[Version]
) -> Versions | None:
    """Return the patch's `versions` with the fitting releases that join it, if there are any."""

    def is_wanted(version: Version) -> bool:
        return version in also_applies or patch.covers(version)

    builds = list(filter(patch.covers_local, known))
    runs = [list(run) for _, run in groupby(builds, key=is_wanted)]
    wanted = [version for run in runs if any(map(patch.covers, run)) for version in run]
    wider = widened(patch.about.versions, wanted, builds)
    return None if wider == patch.about.versions else wider
