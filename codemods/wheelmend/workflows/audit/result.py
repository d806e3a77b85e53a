"""The result of an audit."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from packaging.version import Version

from wheelmend.auditing.finding import Finding, Severity
from wheelmend.errors import AuditError
from wheelmend.formats.wording import counted


@dataclass(frozen=True)
class Audit:
    """What an audit found.

    Attributes:
        vendor: The name of the vendor.
        package: The name of the audited package.
        version: Its version.
        against: The version of each dependency that it was read against, by name.
        findings: What cannot work: first what a user can reach, and errors before warnings.
        unparsed: For each file that does not parse, and so was not read, the reason.
        patched: Whether the findings are those of the patched files.
        removed: The findings that the patches removed.
        added: Those of `findings` that the unpatched files do not have.
        written: The patch files that `fix` wrote.
    """

    vendor: str
    package: str
    version: Version
    against: Mapping[str, Version]
    findings: tuple[Finding, ...]
    unparsed: Mapping[str, str]
    patched: bool = False
    removed: tuple[Finding, ...] = ()
    added: tuple[Finding, ...] = ()
    written: tuple[Path, ...] = ()

    @property
    def errors(self) -> tuple[Finding, ...]:
        """The errors that `[audit]` does not list as known."""
        return tuple(
            one for one in self.findings if one.severity is Severity.ERROR and not one.known
        )

    def require_no_errors(self) -> None:
        """Raise AuditError if there is an error that is not known."""
        if self.errors:
            places = counted(len(self.errors), "place")
            raise AuditError(
                f"{places} in {self.package} {self.version} cannot work",
                hint="Fix each with a patch, or list it under `[[audit.known]]` in vendor.toml, "
                "with a reason.",
            )


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Return the findings in groups with one cause each, in the order of their first finding."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.message, []).append(finding)
    return list(groups.values())


def difference(findings: Sequence[Finding], others: Sequence[Finding]) -> tuple[Finding, ...]:
    """Return the findings that the others do not have, wherever their lines have moved."""
    unmatched = Counter(one.identity for one in others)
    extra = []
    for finding in findings:
        unmatched[finding.identity] -= 1
        if unmatched[finding.identity] < 0:
            extra.append(finding)
    return tuple(extra)
