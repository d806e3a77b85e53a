"""Summarises a survey for one patch: where it fits, breaks, and is no longer needed."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from packaging.specifiers import Specifier
from packaging.version import Version

from wheelmend.formats.versions import parse_specifier
from wheelmend.planner.result import Outcome
from wheelmend.spec.patch import Patch
from wheelmend.workflows.survey.result import SurveyedRelease, SurveyEntry, SurveyFinding

_UPSTREAM_HAS_IT = (Outcome.FIXED_UPSTREAM, Outcome.ALREADY_APPLIED)
_LOWER_BOUNDS = (">", ">=", "==", "~=", "===")
_UPPER_BOUNDS = ("<", "<=", "==", "~=", "===")


def finding_for(
    patch: Patch, releases: Sequence[SurveyedRelease], known: Sequence[Version]
) -> SurveyFinding:
    """Return the summary of one patch. `known` is every version on the index, surveyed or not."""
    entries = {release.version: release.entries[patch.id] for release in releases}
    covered = tuple(version for version, entry in entries.items() if entry.in_range)
    applying = [version for version, entry in entries.items() if entry.fit is Outcome.APPLIED]
    fails = tuple(version for version in covered if entries[version].fit is Outcome.FAILED)
    also_applies = tuple(version for version in applying if version not in covered)

    # A patch can neither break nor be retired on a release that is older than its range.
    recent = {
        version: entry for version, entry in entries.items() if not _is_before_range(patch, version)
    }
    retire_from = _first_fixed(recent, after=max([*applying, *fails], default=None))
    if fails:
        broken: Version | None = fails[0]
    else:
        broken = _first_failure(recent, after=max(covered, default=None), before=retire_from)
    return SurveyFinding(
        patch,
        covered=covered,
        applies=tuple(version for version in applying if version in covered),
        fails=fails,
        also_applies=also_applies,
        widened=_widened(patch, also_applies, known),
        first_break=next((release for release in releases if release.version == broken), None),
        retire_from=retire_from,
        unproven=tuple(version for version, entry in recent.items() if _is_unproven(entry)),
    )


def _is_unproven(entry: SurveyEntry) -> bool:
    return entry.fit in _UPSTREAM_HAS_IT and not entry.proven


def _first_fixed(
    entries: Mapping[Version, SurveyEntry], *, after: Version | None
) -> Version | None:
    """Return the first release after a version that has upstream's own fix."""
    for version, entry in entries.items():
        if entry.fit in _UPSTREAM_HAS_IT and (after is None or version > after):
            return version
    return None


def _first_failure(
    entries: Mapping[Version, SurveyEntry], *, after: Version | None, before: Version | None
) -> Version | None:
    """Return the first release between two versions on which the patch fails."""
    for version, entry in entries.items():
        if before is not None and version >= before:
            break
        if entry.fit is Outcome.FAILED and (after is None or version > after):
            return version
    return None


def _clauses(patch: Patch) -> list[Specifier]:
    """Return the comma-separated parts of the patch's `versions`, in a stable order."""
    return sorted(parse_specifier(patch.about.versions), key=str)


def _is_before_range(patch: Patch, version: Version) -> bool:
    """Return whether a release is older than the patch's range."""
    if patch.covers(version):
        return False
    for clause in _clauses(patch):
        # The operand of `===` need not be a version.
        is_lower_bound = clause.operator in _LOWER_BOUNDS and clause.operator != "==="
        if is_lower_bound and version <= Version(clause.version.removesuffix(".*")):
            return True
    return False


def _widened(patch: Patch, also_applies: Sequence[Version], known: Sequence[Version]) -> str | None:
    """Return the patch's `versions` with its fitting neighbours added, or None if it has none."""
    wanted = _range_with_neighbours(patch, also_applies, known)
    if all(patch.covers(version) for version in wanted):
        return None
    clauses = _clauses(patch)
    kept = []
    for clause in clauses:
        if all(clause.contains(version.public, prereleases=True) for version in wanted):
            kept.append(clause)

    def bound(operators: Sequence[str], replacement: str) -> list[str]:
        """Return the clauses for one end of the range. An end that was open stays open."""
        still_valid = [str(clause) for clause in kept if clause.operator in operators]
        was_bounded = any(clause.operator in operators for clause in clauses)
        if was_bounded and not still_valid:
            return [replacement]
        return still_valid

    lower = bound(_LOWER_BOUNDS, f">={wanted[0].public}")
    upper = bound(_UPPER_BOUNDS, f"<={wanted[-1].public}")
    return ",".join(dict.fromkeys([*lower, *upper, *map(str, kept)]))


def _range_with_neighbours(
    patch: Patch, also_applies: Sequence[Version], known: Sequence[Version]
) -> list[Version]:
    """Return the releases in the patch's range, and the fitting ones that join it without a gap."""

    def is_wanted(version: Version) -> bool:
        return version in also_applies or patch.covers(version)

    wanted = []
    for _, group in groupby(filter(patch.covers_local, known), key=is_wanted):
        run = list(group)
        if any(patch.covers(version) for version in run):
            wanted += run
    return wanted
