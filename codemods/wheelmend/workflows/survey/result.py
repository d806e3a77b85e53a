"""The result of a survey."""

from collections.abc import Mapping
from dataclasses import dataclass

from packaging.version import Version

from wheelmend.errors import WheelmendError
from wheelmend.planner.result import Outcome
from wheelmend.spec.patch import Patch


@dataclass(frozen=True)
class SurveyEntry:
    """The result of one patch on one release.

    Attributes:
        in_range: Whether the patch's `versions` and `local` admit the release.
        fit: The patch's outcome, whatever its `versions` say. None if it was not tried.
        problems: The reasons why it failed, if it did.
        proven: Whether the release is proven to have the fix, without running a check.
    """

    in_range: bool
    fit: Outcome | None = None
    problems: tuple[WheelmendError, ...] = ()
    proven: bool | None = None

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
        rebase_command: The command that moves the patches to `first_break`, if there is one.
    """

    patch: Patch
    covered: tuple[Version, ...]
    applies: tuple[Version, ...]
    fails: tuple[Version, ...]
    also_applies: tuple[Version, ...]
    widened: str | None
    first_break: SurveyedRelease | None
    retire_from: Version | None
    unproven: tuple[Version, ...] = ()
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
