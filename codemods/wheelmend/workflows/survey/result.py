"""What a survey found: an entry per release and patch, and what follows for each patch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from packaging.specifiers import Specifier
from packaging.version import Version

from wheelmend.errors import WheelmendError
from wheelmend.formats.versions import parse_specifier
from wheelmend.planner.result import Outcome
from wheelmend.spec.patch import Patch

_UPSTREAM_HAS_IT = (Outcome.FIXED_UPSTREAM, Outcome.ALREADY_APPLIED)
_BOUNDS_BELOW = (">", ">=", "==", "~=", "===")
_BOUNDS_ABOVE = ("<", "<=", "==", "~=", "===")


@dataclass(frozen=True)
class Entry:
    """One patch on one release. `fit` is its outcome, if tried, whatever its `versions` say."""

    in_range: bool
    fit: Outcome | None = None
    problems: tuple[WheelmendError, ...] = ()

    @property
    def outcome(self) -> Outcome | None:
        """As in a build. None if the release could not be read."""
        return self.fit if self.in_range else Outcome.OUT_OF_RANGE


@dataclass(frozen=True)
class Release:
    """An entry for each patch, by its id. `error` says why the release could not be read."""

    version: Version
    entries: Mapping[str, Entry]
    yanked: bool = False
    from_sdist: bool = False
    error: WheelmendError | None = None


@dataclass(frozen=True)
class Finding:
    """What the releases say about one patch."""

    patch: Patch
    covered: tuple[Version, ...]
    applies: tuple[Version, ...]
    fails: tuple[Version, ...]
    also_applies: tuple[Version, ...]
    widened: str | None
    """Its `versions`, stretched over the neighbouring releases on which it also applies."""
    first_break: Release | None
    """The first failure in its range, or else beyond it and before it can be retired."""
    retire_from: Version | None
    """The first release with upstream's own fix after the last that needs the patch."""


@dataclass(frozen=True)
class Survey:
    """Every patch against every chosen release, oldest first."""

    package: str
    releases: tuple[Release, ...]
    findings: tuple[Finding, ...]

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


def finding_for(patch: Patch, releases: Sequence[Release], known: Sequence[Version]) -> Finding:
    """`known` is every version on the index, surveyed or not."""
    entries = {release.version: release.entries[patch.id] for release in releases}
    covered = tuple(version for version, entry in entries.items() if entry.in_range)
    applying = [version for version, entry in entries.items() if entry.fit is Outcome.APPLIED]
    fails = tuple(version for version in covered if entries[version].fit is Outcome.FAILED)
    also_applies = tuple(version for version in applying if version not in covered)

    # Releases from before the range are history: the patch neither breaks nor retires there.
    since = [version for version in entries if not _is_before_range(patch, version)]
    needed_until = max([*applying, *fails], default=None)
    unneeded = [version for version in since if needed_until is None or version > needed_until]
    retire_from = next((each for each in unneeded if entries[each].fit in _UPSTREAM_HAS_IT), None)
    beyond = [version for version in since if not covered or version > covered[-1]]
    live = [version for version in beyond if retire_from is None or version < retire_from]
    breaks = fails or [version for version in live if entries[version].fit is Outcome.FAILED]
    return Finding(
        patch,
        covered=covered,
        applies=tuple(version for version in applying if version in covered),
        fails=fails,
        also_applies=also_applies,
        widened=_widened(patch, also_applies, known),
        first_break=next((release for release in releases if release.version in breaks), None),
        retire_from=retire_from,
    )


def _clauses(patch: Patch) -> list[Specifier]:
    return sorted(parse_specifier(patch.about.versions), key=str)


def _is_before_range(patch: Patch, version: Version) -> bool:
    return not patch.covers(version) and any(
        version <= Version(clause.version.removesuffix(".*"))
        for clause in _clauses(patch)
        if clause.operator in _BOUNDS_BELOW and clause.operator != "==="
    )


def _widened(patch: Patch, extra: Sequence[Version], known: Sequence[Version]) -> str | None:
    runs: list[list[Version]] = [[]]
    for version in filter(patch.covers_local, known):
        if version in extra or patch.covers(version):
            runs[-1].append(version)
        else:
            runs.append([])
    wanted = [version for run in runs if any(map(patch.covers, run)) for version in run]
    if all(map(patch.covers, wanted)):
        return None
    clauses = _clauses(patch)
    kept = [
        clause
        for clause in clauses
        if all(clause.contains(version.public, prereleases=True) for version in wanted)
    ]

    def bound(operators: Sequence[str], instead: str) -> list[str]:
        still = [str(clause) for clause in kept if clause.operator in operators]
        return still or [instead] * any(clause.operator in operators for clause in clauses)

    lower = bound(_BOUNDS_BELOW, f">={wanted[0].public}")
    upper = bound(_BOUNDS_ABOVE, f"<={wanted[-1].public}")
    return ",".join(dict.fromkeys([*lower, *upper, *map(str, kept)]))
