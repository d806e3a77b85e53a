"""Writes an audit as SARIF 2.1.0, which code scanning services read."""

import inspect
from importlib.metadata import version
from urllib.parse import quote

from wheelmend.auditing.finding import Finding
from wheelmend.auditing.rules.registry import RULES
from wheelmend.workflows.audit import Audit


def as_sarif(audit: Audit) -> dict[str, object]:
    """Return the SARIF log of an audit. A known finding is suppressed, with its reason."""
    rules = []
    for rule in RULES:
        summary = " ".join((inspect.getdoc(rule) or "").split("\n\n")[0].split())
        rules.append({"id": rule.name, "shortDescription": {"text": summary}})
    driver = {"name": "wheelmend", "version": version("wheelmend"), "rules": rules}
    run = {"tool": {"driver": driver}, "results": list(map(_result, audit.findings))}
    return {"version": "2.1.0", "runs": [run]}


def _result(finding: Finding) -> dict[str, object]:
    location = {
        "artifactLocation": {"uri": quote(finding.file)},
        "region": {"startLine": finding.line, "snippet": {"text": finding.code}},
    }
    sentences = [f"{finding.message}.", finding.instead, finding.hint]
    result: dict[str, object] = {
        "ruleId": finding.rule,
        "level": str(finding.severity),
        "message": {"text": " ".join(filter(None, sentences))},
        "locations": [{"physicalLocation": location}],
    }
    if finding.known:
        result["suppressions"] = [{"kind": "external", "justification": finding.known}]
    return result
