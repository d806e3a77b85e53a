"""Reports a survey as text, as Markdown and as JSON."""

import json
import shutil
from collections.abc import Iterator, Sequence
from itertools import groupby

from packaging.version import Version

from wheelmend.cli import markdown
from wheelmend.cli.documents import Document, fields_of
from wheelmend.cli.output import one_line, say, say_block, say_table, say_verbatim
from wheelmend.cli.report import error_text
from wheelmend.errors import WheelmendError
from wheelmend.planner.result import Outcome
from wheelmend.rebasing.survey import Survey, SurveyedRelease, SurveyEntry, SurveyFinding

_OUT_OF_RANGE = {
    Outcome.APPLIED: "(would apply)",
    Outcome.FAILED: "(would fail)",
    Outcome.FIXED_UPSTREAM: "(has the fix)",
    Outcome.ALREADY_APPLIED: "(has the fix)",
    None: "out_of_range",
}
_LEGEND = (
    "In brackets: the release is outside the patch's `versions`, so a build does not apply it."
)
_REBASE = "To move the patches to that release, run:"
_WIDTH_OF_A_LOG = 160
_MOST_PROBLEMS_SHOWN = 3


def say_survey(survey: Survey) -> None:
    """Print the table of releases, and then what was found for each patch.

    If the table is too wide for the terminal, numbers replace the patches' ids.
    """
    ids = [finding.patch.id for finding in survey.findings]
    numbers = [f"[{number}]" for number in range(1, len(ids) + 1)]
    rows = _rows(survey)
    numbered = len(ids) > 1 and not _fits_terminal([["release", *ids], *rows])
    column_titles = numbers if numbered else ids
    say_table([["release", *column_titles], *rows])
    if _needs_legend(survey):
        say(f"\n{_LEGEND}")
    for number, finding in zip(numbers, survey.findings, strict=True):
        title = f"{number} {_title(finding)}" if numbered else _title(finding)
        say(f"\n{one_line(title)}")
        for sentence in _sentences(finding, survey):
            say(f"  {one_line(sentence)}")
        for problem in _reasons(finding):
            say_block(problem, indent="    ")
        if finding.rebase_command:
            say(f"  {_REBASE}")
            say_verbatim(f"    {finding.rebase_command}")
    for versions, error in _unread(survey):
        say(f"\nCould not read {versions}")
        say_block(error_text(error), indent="  ")


def as_markdown(survey: Survey) -> Iterator[str]:
    """Yield the blocks of a survey's Markdown summary."""
    yield markdown.heading(f"Survey of {survey.package}", 2)
    for finding in survey.findings:
        yield markdown.heading(_title(finding), 3)
        yield markdown.bullets(_sentences(finding, survey))
        yield from map(markdown.code_block, _reasons(finding))
        if finding.rebase_command:
            yield markdown.text(_REBASE)
            yield markdown.code_block(finding.rebase_command)
    for versions, error in _unread(survey):
        yield markdown.heading(f"Could not read {versions}", 3)
        yield markdown.code_block(error_text(error))
    yield markdown.heading("Releases", 3)
    yield markdown.table(["release", *(each.patch.id for each in survey.findings)], _rows(survey))
    if _needs_legend(survey):
        yield markdown.text(_LEGEND)


def as_json(survey: Survey) -> Document:
    """Return a survey's JSON document."""
    return {
        "package": survey.package,
        "releases": list(map(_release_json, survey.releases)),
        "patches": list(map(_finding_json, survey.findings)),
    }


def name_releases(versions: Sequence[Version], survey: Survey) -> str:
    """Return the versions as text. Three or more in a row become "first to last"."""
    surveyed = [release.version for release in survey.releases]
    names = []
    for is_named, group in groupby(surveyed, key=lambda version: version in versions):
        if not is_named:
            continue
        neighbours = [str(version) for version in group]
        if len(neighbours) > 2:
            names.append(f"{neighbours[0]} to {neighbours[-1]}")
        else:
            names += neighbours
    return ", ".join(names)


def _fits_terminal(rows: Sequence[Sequence[str]]) -> bool:
    width = sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True))
    return width <= shutil.get_terminal_size((_WIDTH_OF_A_LOG, 0)).columns


def _rows(survey: Survey) -> list[list[str]]:
    """Return a table row for each release, with a cell for each patch."""
    return [[_label(release), *map(_cell, release.entries.values())] for release in survey.releases]


def _label(release: SurveyedRelease) -> str:
    """Return a release's version, with notes such as "(yanked)"."""
    facts = {"yanked": release.yanked, "sdist": release.from_sdist, "unread": release.error}
    notes = ", ".join(note for note, holds in facts.items() if holds)
    return f"{release.version} ({notes})" if notes else str(release.version)


def _cell(entry: SurveyEntry) -> str:
    if entry.fit is Outcome.ALREADY_APPLIED and not entry.proven:
        return "already_applied, unproven" if entry.in_range else "(may have the fix)"
    if not entry.in_range:
        return _OUT_OF_RANGE[entry.fit]
    return str(entry.fit or "unknown")


def _needs_legend(survey: Survey) -> bool:
    """Return whether any cell of the table is in brackets."""
    entries = (entry for release in survey.releases for entry in release.entries.values())
    return any(entry.fit and not entry.in_range for entry in entries)


def _title(finding: SurveyFinding) -> str:
    return f"{finding.patch.id}, for {finding.patch.range}"


def _sentences(finding: SurveyFinding, survey: Survey) -> Iterator[str]:
    """Yield what was found for a patch. The last sentence introduces `_reasons`."""
    if finding.applies:
        yield f"Applies to {name_releases(finding.applies, survey)}."
    elif not finding.covered:
        yield "None of these releases is in its range."
        if finding.patch.about.local:
            yield "To survey builds that no index has, name a folder of them in PIP_FIND_LINKS."
    if finding.also_applies:
        yield f"Would also apply to {name_releases(finding.also_applies, survey)}."
    if finding.widened:
        yield f"If the defect is there too, widen it: versions = {json.dumps(finding.widened)}"
    if finding.left_behind:
        releases = name_releases(finding.left_behind, survey)
        yield f"Is left behind on {releases}, so a build stops there."
    reasons = {
        release.version: release.entries[finding.patch.id].reason for release in survey.releases
    }
    for reason in dict.fromkeys(filter(None, reasons.values())):
        versions = [version for version in reasons if reasons[version] == reason]
        yield f"Is left out of {name_releases(versions, survey)}: {reason}"
    if finding.unproven:
        yield (
            f"Nothing proves the fix on {name_releases(finding.unproven, survey)}. A survey runs "
            "no checks: use `wheelmend test` or `wheelmend rebase` before you retire it."
        )
    if finding.retire_from and finding.retire_from not in finding.unproven:
        yield f"Can be retired from {finding.retire_from} on: upstream has the fix."
    release = finding.first_break
    if release:
        if finding.fails:
            yield f"Fails inside its range on {name_releases(finding.fails, survey)}."
        beyond = "" if finding.fails else ", outside its range"
        unbuilt = ", judged by its unbuilt sdist" if release.from_sdist else ""
        yield f"First breaks on {release.version}{beyond}{unbuilt}:"


def _reasons(finding: SurveyFinding) -> list[str]:
    """Return the problems on the first release that breaks a patch.

    If that release is outside the patch's range, only the first few are returned.
    """
    release = finding.first_break
    if release is None:
        return []
    problems = [error_text(problem) for problem in release.entries[finding.patch.id].problems]
    hidden = len(problems) - _MOST_PROBLEMS_SHOWN
    if finding.fails or hidden <= 0:
        return problems
    return [*problems[:_MOST_PROBLEMS_SHOWN], f"and {hidden} more, which --json lists"]


def _unread(survey: Survey) -> list[tuple[str, WheelmendError]]:
    """Return the releases that could not be read, grouped by the error that they share."""
    causes: dict[WheelmendError, list[Version]] = {}
    for release in survey.releases:
        if release.error:
            causes.setdefault(release.error, []).append(release.version)
    return [(name_releases(versions, survey), error) for error, versions in causes.items()]


def _release_json(release: SurveyedRelease) -> Document:
    patches = [
        {"id": patch_id, "outcome": entry.outcome, **fields_of(entry, but=["in_range"])}
        for patch_id, entry in release.entries.items()
        if entry.outcome
    ]
    return fields_of(release, but=["entries"]) | {"patches": patches}


def _finding_json(finding: SurveyFinding) -> Document:
    return {
        "id": finding.patch.id,
        "versions": finding.patch.about.versions,
        "local": finding.patch.about.local,
        **fields_of(finding, but=["patch", "covered", "rebase_command"]),
        "first_break": finding.first_break and finding.first_break.version,
        "rebase": finding.rebase_command,
    }
