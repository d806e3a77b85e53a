"""Shows an audit as text, Markdown, JSON or SARIF."""

import inspect
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from importlib.metadata import version
from urllib.parse import quote

from wheelmend.auditing.finding import Finding, Severity, by_cause
from wheelmend.auditing.rules.registry import RULES
from wheelmend.auditing.since import RULES_SINCE
from wheelmend.cli import markdown
from wheelmend.cli.documents import Document, fields_of
from wheelmend.cli.output import one_line, say, say_block, say_labelled, say_list, say_table
from wheelmend.formats.wording import counted, list_some
from wheelmend.workflows.audit import Audit, EnvironmentAudit

_MOST_PLACES = 5
_MOST_DEPENDENCIES = 3
_LONGEST_CODE = 90
_MOST_SARIF_RESULTS = 25_000  # GitHub refuses more
_SARIF_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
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


def _open_findings(audit: Audit) -> list[Finding]:
    return [finding for finding in audit.findings if not finding.known and not finding.dormant]


def _dormant(audit: Audit) -> list[Finding]:
    return [finding for finding in audit.findings if finding.dormant and not finding.known]


def _open_causes(audit: Audit) -> tuple[list[list[Finding]], list[list[Finding]]]:
    """Return the causes that are not known: those that a user can reach, and the others."""
    causes = by_cause(_open_findings(audit))
    reachable = [cause for cause in causes if cause[0].reachable]
    return reachable, causes[len(reachable) :]


def _notes(audit: Audit) -> Iterator[tuple[str, list[str]]]:
    """Yield the title and the lines of each further list that is not empty."""
    reasons = Counter(finding.known for finding in audit.findings if finding.known)
    removed = by_cause(audit.removed)
    dormant = [
        f"{first.file}:{first.line}: {first.message}" for first, *_ in by_cause(_dormant(audit))
    ]
    sections = {
        "In tests and unused files, which fail no audit": dormant,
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
    unknown, dormant = _open_findings(audit), len(_dormant(audit))
    errors, known = len(audit.errors), len(audit.findings) - len(unknown) - dormant
    counts = f"{counted(errors, 'error')} and {counted(len(unknown) - errors, 'warning')}"
    if unknown:
        counts += f", from {counted(len(by_cause(unknown)), 'cause')}"
    if dormant:
        counts += f"; {dormant} in tests and unused files"
    if known:
        counts += f"; {known} known"
    yield f"{_title(audit)}: {counts}."
    if audit.patched:
        removed = counted(len(audit.removed), "finding")
        yield f"The patches remove {removed} and add {len(audit.added)}."
    yield from _not_checked(audit.unchecked)


def _not_checked(modules: Sequence[str]) -> Iterator[str]:
    if modules:
        yield f"Not checked, since they are not at hand: imports of {list_some(modules)}."


def say_environment(result: EnvironmentAudit) -> None:
    """Print the audit of each package that has something to show, and then a summary."""
    for audit in _worth_showing(result):
        say(one_line(f"== {audit.package} {audit.version}") + "\n")
        say_audit(audit)
        say()
    if result.unread:
        say_list("Not read:", [one_line(f"{name}: {why}") for name, why in result.unread.items()])
        say()
    for sentence in _environment_summary(result):
        say(one_line(sentence))


def _worth_showing(result: EnvironmentAudit) -> list[Audit]:
    return [audit for audit in result.packages if audit.findings or audit.unparsed]


def _environment_summary(result: EnvironmentAudit) -> Iterator[str]:
    packages = counted(len(result.packages) + len(result.unread), "package")
    errors = counted(sum(len(audit.errors) for audit in result.packages), "error")
    yield f"{packages}: {len(result.failed)} failed, with {errors}."
    counts = Counter(module for audit in result.packages for module in audit.unchecked)
    yield from _not_checked([module for module, _ in counts.most_common()])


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
    verdict = "failed" if audit.errors or audit.unread else "passed"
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


def environment_markdown(result: EnvironmentAudit) -> Iterator[str]:
    """Yield the blocks of a CI summary for a whole environment."""
    yield markdown.heading(f"Audit {'failed' if result.failed else 'passed'}", 1)
    yield from map(markdown.text, _environment_summary(result))
    if result.unread:
        yield markdown.bullets([f"Not read: {name}: {why}" for name, why in result.unread.items()])
    for audit in _worth_showing(result):
        yield from as_markdown(audit)


def environment_json(result: EnvironmentAudit) -> Document:
    """Return the JSON document for a whole environment. All findings are in one list."""
    packages = list(map(as_json, result.packages))
    keys = ("package", "version", "against", "unparsed", "unread", "unchecked")
    return {
        "findings": [
            _finding_json(finding, audit) for audit in result.packages for finding in audit.findings
        ],
        "packages": [{key: package[key] for key in keys} for package in packages],
        "unread": [{"package": name, "reason": why} for name, why in result.unread.items()],
    }


def as_json(audit: Audit) -> Document:
    """Return an audit's JSON document."""
    finding_json = partial(_finding_json, audit=audit)
    return fields_of(audit) | {
        "findings": list(map(finding_json, audit.findings)),
        "removed": list(map(finding_json, audit.removed)),
        "added": list(map(finding_json, audit.added)),
        "releases": [
            {"package": name, **fields_of(fit), "errors": list(map(finding_json, fit.errors))}
            for name, fits in audit.releases.items()
            for fit in fits
        ],
        "unparsed": [{"file": path, "reason": why} for path, why in audit.unparsed.items()],
    }


def _finding_json(finding: Finding, audit: Audit) -> Document:
    fields = fields_of(finding, but=["remedy"])
    return {"package": audit.package, **fields, "fixable": bool(finding.remedy)}


def as_sarif(audits: Sequence[Audit]) -> Document:
    """Return a SARIF log. Known findings are left out, because GitHub ignores suppressions."""
    descriptions = {rule.name: inspect.getdoc(rule) or "" for rule in RULES} | RULES_SINCE
    rules = []
    for name, description in descriptions.items():
        summary = {"text": " ".join(description.split("\n\n")[0].split())}
        texts = {"shortDescription": summary, "fullDescription": summary}
        rules.append({"id": name, **texts, "help": {"text": description}})
    findings = [finding for audit in audits for finding in audit.findings if not finding.known]
    findings.sort(key=lambda finding: not finding.fails)
    driver = {"name": "wheelmend", "version": version("wheelmend"), "rules": rules}
    results = list(map(_sarif_result, findings[:_MOST_SARIF_RESULTS]))
    run = {"tool": {"driver": driver}, "results": results}
    return {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _sarif_result(finding: Finding) -> Document:
    location = {
        "artifactLocation": {"uri": quote(finding.file)},
        "region": {"startLine": finding.line, "snippet": {"text": finding.code}},
    }
    sentences = [f"{finding.message}.", finding.instead, finding.hint]
    return {
        "ruleId": finding.rule,
        "level": "error" if finding.fails else "warning",
        "message": {"text": " ".join(filter(None, sentences))},
        "locations": [{"physicalLocation": location}],
    }
