"""What an audit reports."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum

EditKeys = Mapping[str, str]
"""The keys of an `[[edit]]`, without `file`."""


class Severity(str, Enum):
    """An error fails if its line is reached. A warning very likely does harm."""

    ERROR = "error"
    WARNING = "warning"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Finding:
    """One place that cannot work.

    Attributes:
        rule: The name of the rule that found it.
        severity: How certain it is.
        file: The file's path in the wheel.
        line: The line in that file, from 1.
        symbol: The name that is missing, or the function that is called or replaced.
        message: What is wrong. Findings with the same message have the same cause.
        instead: What is there instead, such as the real signature or a name's new module.
        hint: The next step.
        code: The text of the line.
        diff: What upstream changed in the function that this one replaces.
        remedy: The edits that fix it, if one remedy is certain.
        reachable: Whether imports lead to the file from the package's top or its entry points.
        dormant: Whether no user runs it: it is in a test or a template, or nothing leads there.
        known: The reason under which `[audit]` lists it as known, or None.
    """

    rule: str
    severity: Severity
    file: str
    line: int
    symbol: str
    message: str
    instead: str = ""
    hint: str = ""
    code: str = ""
    diff: str = ""
    remedy: Sequence[EditKeys] = field(default=(), compare=False)
    reachable: bool = True
    dormant: bool = False
    known: str | None = None

    @property
    def fails(self) -> bool:
        """Whether it fails an audit."""
        return self.severity is Severity.ERROR and not self.known and not self.dormant

    @property
    def identity(self) -> tuple[str, str, str]:
        """What stays the same when a patch moves the line."""
        return self.rule, self.file, self.symbol


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Return the findings in groups with one cause each, in the order of their first finding."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.message, []).append(finding)
    return list(groups.values())


def difference(findings: Sequence[Finding], others: Sequence[Finding]) -> tuple[Finding, ...]:
    """Return the findings that the others do not have, wherever their lines have moved."""
    unmatched = Counter(other.identity for other in others)
    extra = []
    for finding in findings:
        unmatched[finding.identity] -= 1
        if unmatched[finding.identity] < 0:
            extra.append(finding)
    return tuple(extra)
