"""Shows an audit as text, Markdown, JSON or SARIF."""

import inspect
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from urllib.parse import quote

from wheelmend.auditing.finding import Finding, Severity, by_cause
from wheelmend.auditing.rules.registry import RULES
from wheelmend.auditing.since import RULES_SINCE
from wheelmend.cli import markdown
from wheelmend.cli.documents import Document, fields_of
from wheelmend.cli.output import one_line, say, say_block, say_labelled, say_list, say_table
from wheelmend.formats.wording import counted, list_some
from wheelmend.workflows.audit import Audit

_MOST_PLACES = 5
_MOST_DEPENDENCIES = 3
_LONGEST_CODE = 90
_COLOURS = {Severity.ERROR: "red", Severity.WARNING: "yellow"}
_UNREACHED = "In files that no import leads to from the package's top or its entry points"


def say_audit(audit: Audit) -> None:
    """Print each cause with its places, and then a summary."""
    reachable, unreachable = _open_causes(audit)
    for cause in reachable:
        _say_cause(cause, audit)
    if unreachable:
        say(f"{_UNREACHED}:\n")
    for cause in unreachable:
        _say_cause(cause, audit)
    for title, lines in _notes(audit):
        say_list(f"{title}:", list(map(one_line, lines)))
        say()
    for rows in _tables(audit):
        say_table(rows)
        say()
    for sentence in _summary(audit):
        say(one_line(sentence))


def _say_cause(cause: Sequence[Finding], audit: Audit) -> None:
    first = cause[0]
    label = f"{first.severity}[{first.rule}]:"
    say_labelled(label, one_line(first.message), colour=_COLOURS[first.severity])
    for line in _details(cause, audit):
        say(f"  {line}")
    if first.diff:
        say_block(first.diff, indent="    ")
    say(f"  next: {_next_step(cause)}\n")


def _details(cause: Sequence[Finding], audit: Audit) -> Iterator[str]:
    """Yield the places of one cause with their code, and what is there instead."""
    places = list({(finding.file, finding.line): finding for finding in cause}.values())
    for finding in places[:_MOST_PLACES]:
        note = " (new with the patches)" if finding in audit.added else ""
        yield one_line(f"{finding.file}:{finding.line}{note}")
        yield f"  | {one_line(finding.code)[:_LONGEST_CODE]}"
    if len(places) > _MOST_PLACES:
        yield f"and {len(places) - _MOST_PLACES} more places, which --json lists"
    alternatives = dict.fromkeys(finding.instead for finding in cause if finding.instead)
    yield from map(one_line, list(alternatives)[:_MOST_PLACES])


def _next_step(cause: Sequence[Finding]) -> str:
    can_fix = all(finding.remedy for finding in cause)
    return "Run this again with --fix." if can_fix else cause[0].hint


def _open_causes(audit: Audit) -> tuple[list[list[Finding]], list[list[Finding]]]:
    """Return the causes that are not known: those that a user can reach, and the others."""
    causes = by_cause(finding for finding in audit.findings if not finding.known)
    reachable = [cause for cause in causes if cause[0].reachable]
    return reachable, causes[len(reachable) :]


def _notes(audit: Audit) -> Iterator[tuple[str, list[str]]]:
    """Yield the title and the lines of each further list that is not empty."""
    reasons = Counter(finding.known for finding in audit.findings if finding.known)
    removed = by_cause(audit.removed)
    sections = {
        "Known": [f"{counted(count, 'place')}: {reason}" for reason, count in reasons.items()],
        "Removed by the patches": [cause[0].message for cause in removed],
        "Not read, since they do not parse": [f"{at}, {why}" for at, why in audit.unparsed.items()],
        "Wrote": list(map(str, audit.written)),
    }
    return ((title, lines) for title, lines in sections.items() if lines)


def _tables(audit: Audit) -> Iterator[list[list[str]]]:
    """Yield the table of a range: a header, and a row for each release."""
    for name, fits in audit.releases.items():
        rows = [[name, "admitted", "result"]]
        for fit in fits:
            result = f"not read: {fit.unread}" if fit.unread else "fits"
            if fit.errors:
                symbols = list(dict.fromkeys(error.symbol for error in fit.errors))
                result = f"{counted(len(fit.errors), 'error')}: {list_some(symbols, most=2)}"
            rows.append([str(fit.version), "yes" if fit.admitted else "no", one_line(result)])
        yield rows


def _summary(audit: Audit) -> Iterator[str]:
    unknown = [finding for finding in audit.findings if not finding.known]
    errors, known = len(audit.errors), len(audit.findings) - len(unknown)
    counts = f"{counted(errors, 'error')} and {counted(len(unknown) - errors, 'warning')}"
    if unknown:
        counts += f", from {counted(len(by_cause(unknown)), 'cause')}"
    if known:
        counts += f"; {known} known"
    yield f"{_title(audit)}: {counts}."
    if audit.patched:
        removed = counted(len(audit.removed), "finding")
        yield f"The patches remove {removed} and add {len(audit.added)}."


def _title(audit: Audit) -> str:
    """Return what was audited, such as "plugin 1.0, patched, against host 2.0"."""
    title = f"{audit.package} {audit.version}"
    if audit.patched:
        title += ", patched"
    if not audit.against:
        return title
    against = ", ".join(f"{name} {version}" for name, version in audit.against.items())
    if len(audit.against) > _MOST_DEPENDENCIES:
        against = f"{len(audit.against)} packages"
    comma = "," if audit.patched else ""
    since = ", ".join(f"{name} {version}" for name, version in audit.since.items())
    return f"{title}{comma} against {against}" + (f", since {since}" if since else "")


def as_markdown(audit: Audit) -> Iterator[str]:
    """Yield the blocks of a CI summary."""
    verdict = "failed" if audit.errors else "passed"
    yield markdown.heading(f"Audit of {audit.package} {audit.version} {verdict}", 2)
    yield from map(markdown.text, _summary(audit))
    yield from (markdown.table(header, rows) for header, *rows in _tables(audit))
    for title, causes in zip(["Reachable", _UNREACHED], _open_causes(audit), strict=True):
        if causes:
            yield markdown.heading(title, 3)
        for cause in causes:
            yield markdown.text(f"{cause[0].severity} ({cause[0].rule}): {cause[0].message}")
            lines = [*_details(cause, audit), cause[0].diff, _next_step(cause)]
            yield markdown.code_block("\n".join(filter(None, lines)))
    for title, lines in _notes(audit):
        yield markdown.heading(title, 3)
        yield markdown.bullets(lines)


def as_json(audit: Audit) -> Document:
    """Return an audit's JSON document."""
    return fields_of(audit) | {
        "findings": list(map(_finding_json, audit.findings)),
        "removed": list(map(_finding_json, audit.removed)),
        "added": list(map(_finding_json, audit.added)),
        "releases": [
            {"package": name, **fields_of(fit), "errors": list(map(_finding_json, fit.errors))}
            for name, fits in audit.releases.items()
            for fit in fits
        ],
        "unparsed": [{"file": path, "reason": why} for path, why in audit.unparsed.items()],
    }


def _finding_json(finding: Finding) -> Document:
    return fields_of(finding, but=["remedy"]) | {"fixable": bool(finding.remedy)}


def as_sarif(audit: Audit) -> Document:
    """Return the SARIF log of an audit. A known finding is suppressed, with its reason."""
    rules = []
    for rule in RULES:
        summary = " ".join((inspect.getdoc(rule) or "").split("\n\n")[0].split())
        rules.append({"id": rule.name, "shortDescription": {"text": summary}})
    rules += [
        {"id": name, "shortDescription": {"text": text}} for name, text in RULES_SINCE.items()
    ]
    driver = {"name": "wheelmend", "version": version("wheelmend"), "rules": rules}
    run = {"tool": {"driver": driver}, "results": list(map(_sarif_result, audit.findings))}
    return {"version": "2.1.0", "runs": [run]}


def _sarif_result(finding: Finding) -> Document:
    location = {
        "artifactLocation": {"uri": quote(finding.file)},
        "region": {"startLine": finding.line, "snippet": {"text": finding.code}},
    }
    sentences = [f"{finding.message}.", finding.instead, finding.hint]
    result: Document = {
        "ruleId": finding.rule,
        "level": finding.severity,
        "message": {"text": " ".join(filter(None, sentences))},
        "locations": [{"physicalLocation": location}],
    }
    if finding.known:
        result["suppressions"] = [{"kind": "external", "justification": finding.known}]
    return result
