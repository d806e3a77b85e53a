"""A survey for a terminal, as Markdown and as JSON."""

import shutil
from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import indent

from packaging.version import Version

from wheelmend.cli import markdown
from wheelmend.cli.output import one_line, say, say_table
from wheelmend.cli.report import error_json
from wheelmend.errors import WheelmendError
from wheelmend.planner.result import Outcome
from wheelmend.workflows.survey.result import Entry, Finding, Release, Survey

_OUT_OF_RANGE = {
    Outcome.APPLIED: "(would apply)",
    Outcome.FAILED: "(would fail)",
    Outcome.FIXED_UPSTREAM: "(has the fix)",
    Outcome.ALREADY_APPLIED: "(has the fix)",
    None: "out_of_range",
}
_LEGEND = "In brackets: the outcome is out_of_range, and this is what the patch found there."
_WIDTH_OF_A_LOG = 160
_MOST_PROBLEMS_SHOWN = 3


def say_survey(survey: Survey) -> None:
    ids = [finding.patch.id for finding in survey.findings]
    rows = _rows(survey)
    width = sum(max(map(len, column)) + 2 for column in zip(["release", *ids], *rows, strict=True))
    numbered = width > shutil.get_terminal_size((_WIDTH_OF_A_LOG, 0)).columns and len(ids) > 1
    numbers = [f"[{number}]" for number in range(1, len(ids) + 1)]
    say_table([["release", *(numbers if numbered else ids)], *rows])
    if _needs_legend(survey):
        say(f"\n{_LEGEND}")
    for number, finding in zip(numbers, survey.findings, strict=True):
        say("\n" + one_line(f"{number if numbered else ''} {_title(finding)}"))
        for sentence in _sentences(finding, survey):
            say(f"  {one_line(sentence)}")
        for problem in _reasons(finding):
            say(indent(str(problem), "    "))
    for versions, error in _unread(survey):
        say(f"\nCould not read {versions}\n{indent(str(error), '  ')}")


def as_markdown(survey: Survey) -> Iterator[str]:
    yield markdown.heading(f"Survey of {survey.package}", 2)
    for finding in survey.findings:
        yield markdown.heading(_title(finding), 3)
        yield markdown.bullets(_sentences(finding, survey))
        yield from map(markdown.code_block, _reasons(finding))
    for versions, error in _unread(survey):
        yield markdown.heading(f"Could not read {versions}", 3)
        yield markdown.code_block(error)
    yield markdown.heading("Releases", 3)
    yield markdown.table(["release", *(each.patch.id for each in survey.findings)], _rows(survey))
    if _needs_legend(survey):
        yield markdown.text(_LEGEND)


def as_json(survey: Survey) -> dict[str, object]:
    return {
        "package": survey.package,
        "releases": list(map(_release_json, survey.releases)),
        "patches": list(map(_finding_json, survey.findings)),
    }


def name_releases(versions: Sequence[Version], survey: Survey) -> str:
    """Three or more neighbours are named by the first and the last."""
    names = []
    for named, group in groupby((each.version for each in survey.releases), versions.__contains__):
        if named:
            run = list(map(str, group))
            names += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return ", ".join(names)


def _rows(survey: Survey) -> list[list[str]]:
    return [[_label(each), *map(_cell, each.entries.values())] for each in survey.releases]


def _label(release: Release) -> str:
    marks = {"yanked": release.yanked, "sdist": release.from_sdist, "unread": release.error}
    notes = ", ".join(mark for mark, holds in marks.items() if holds)
    return f"{release.version} ({notes})" if notes else str(release.version)


def _cell(entry: Entry) -> str:
    return str(entry.fit or "unknown") if entry.in_range else _OUT_OF_RANGE[entry.fit]


def _needs_legend(survey: Survey) -> bool:
    entries = (entry for release in survey.releases for entry in release.entries.values())
    return any(entry.fit and not entry.in_range for entry in entries)


def _title(finding: Finding) -> str:
    return f"{finding.patch.id}, for {finding.patch.range}"


def _sentences(finding: Finding, survey: Survey) -> Iterator[str]:
    """The last one introduces `_reasons`."""
    if finding.applies:
        yield f"Applies to {name_releases(finding.applies, survey)}."
    elif not finding.covered:
        yield "None of these releases is in its range."
        if finding.patch.about.local:
            yield "To survey builds that no index has, name a folder of them in PIP_FIND_LINKS."
    if finding.also_applies:
        yield f"Would also apply to {name_releases(finding.also_applies, survey)}."
    if finding.widened:
        yield f'If the defect is there too, widen it: versions = "{finding.widened}"'
    if finding.retire_from:
        yield f"Can be retired from {finding.retire_from} on: upstream has the fix."
    if release := finding.first_break:
        if finding.fails:
            yield f"Fails inside its range on {name_releases(finding.fails, survey)}."
        beyond = "" if finding.fails else ", outside its range"
        unbuilt = ", judged by its unbuilt sdist" if release.from_sdist else ""
        yield f"First breaks on {release.version}{beyond}{unbuilt}:"


def _reasons(finding: Finding) -> list[WheelmendError | str]:
    release = finding.first_break
    problems = release.entries[finding.patch.id].problems if release else ()
    shown = problems if finding.fails else problems[:_MOST_PROBLEMS_SHOWN]
    hidden = len(problems) - len(shown)
    return [*shown, f"and {hidden} more, which --json lists"] if hidden else [*shown]


def _unread(survey: Survey) -> list[tuple[str, WheelmendError]]:
    """Releases that share one cause, such as a backport's donor, are named together."""
    causes: dict[WheelmendError, list[Version]] = {}
    for release in survey.releases:
        if release.error:
            causes.setdefault(release.error, []).append(release.version)
    return [(name_releases(versions, survey), error) for error, versions in causes.items()]


def _release_json(release: Release) -> dict[str, object]:
    return {
        "version": str(release.version),
        "patches": [
            {
                "id": patch_id,
                "outcome": str(entry.outcome),
                "fit": entry.fit and str(entry.fit),
                "problems": list(map(error_json, entry.problems)),
            }
            for patch_id, entry in release.entries.items()
            if entry.outcome
        ],
        "yanked": release.yanked,
        "from_sdist": release.from_sdist,
        "error": release.error and error_json(release.error),
    }


def _finding_json(finding: Finding) -> dict[str, object]:
    return {
        "id": finding.patch.id,
        "versions": finding.patch.about.versions,
        "local": finding.patch.about.local,
        "applies": list(map(str, finding.applies)),
        "fails": list(map(str, finding.fails)),
        "also_applies": list(map(str, finding.also_applies)),
        "widened": finding.widened,
        "first_break": finding.first_break and str(finding.first_break.version),
        "retire_from": finding.retire_from and str(finding.retire_from),
    }
