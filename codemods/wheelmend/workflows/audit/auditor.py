"""Audits one release, as it is or as patches leave it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from wheelmend.analysis.packages import Package
from wheelmend.auditing.finding import Finding
from wheelmend.editing.overlay import Overlay
from wheelmend.planner.result import Plan
from wheelmend.progress import Reporter
from wheelmend.spec.audit import AuditSettings
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.workflows.audit.cache import AuditCache, Defects
from wheelmend.workflows.audit.result import Audit, difference


@dataclass
class Auditor:
    """Audits one release against its dependencies. Each set of changes is audited only once.

    Attributes:
        package: The release, without patches.
        releases: Returns the files of another release, given its version. Backports need it.
        built_with: The plan for the source tree, if the release was built from an edited one.
        settings: The vendor's `[audit]` table.
        reporter: Receives warnings.
        dependencies: The packages that the release is read against.
    """

    package: Package
    releases: Callable[[str], Mapping[str, bytes]]
    built_with: Plan | None
    settings: AuditSettings
    reporter: Reporter
    dependencies: list[Package] = field(default_factory=list)
    _results: dict[frozenset[object], Defects] = field(default_factory=dict)

    def plan(self, vendor: Vendor) -> Plan:
        """Plan the vendor's patches on the release. Raise if one fails."""
        from wheelmend.planner.planning import plan
        from wheelmend.planner.verdict import require_no_failure

        version, files = self.package.version, self.package.files
        result = plan(vendor, version, files, releases=self.releases, built_with=self.built_with)
        require_no_failure(result, vendor, version)
        return result

    def findings_with(self, vendor: Vendor) -> list[Finding]:
        """Return the findings in the files as the vendor's patches leave them."""
        return self._audit(self.plan(vendor).changes).findings

    def report(self, vendor: Vendor, *, patched: bool) -> Audit:
        """Return the audit of the release, or with `patched` that of the patched files."""
        changes = self.plan(vendor).changes if patched else {}
        before, after = self._audit({}), self._audit(changes)
        findings = after.findings
        unparsed = {}
        for reasons in [*after.unparsed, *before.unparsed[1:]]:
            unparsed.update(reasons)
        if patched:
            self._warn_of_unused_entries(vendor, findings)
        return Audit(
            vendor=vendor.name,
            package=self.package.name,
            version=self.package.version,
            against={one.name: one.version for one in self.dependencies},
            findings=tuple(findings),
            unparsed=unparsed,
            patched=patched,
            removed=difference(before.findings, findings),
            added=difference(findings, before.findings),
        )

    @cached_property
    def _cache(self) -> AuditCache:
        return AuditCache(self.dependencies, self.settings.guards)

    def _audit(self, changes: Mapping[str, bytes | None]) -> Defects:
        """Return the defects of the package with these changes."""
        key = frozenset(changes.items())
        if key not in self._results:
            package = self.package
            if changes:
                package = replace(package, files=Overlay(package.files, changes))
            defects = self._cache.defects_in(package)
            findings = list(map(self._with_reason, defects.findings))
            self._results[key] = replace(defects, findings=findings)
        return self._results[key]

    def _with_reason(self, finding: Finding) -> Finding:
        """Return the finding, with its reason if `[audit]` lists it as known."""
        for entry in self.settings.known_in(self.package.version):
            if entry.matches(*finding.identity):
                return replace(finding, known=entry.reason)
        return finding

    def _warn_of_unused_entries(self, vendor: Vendor, findings: Sequence[Finding]) -> None:
        for entry in self.settings.known_in(self.package.version):
            if not any(entry.matches(*finding.identity) for finding in findings):
                self.reporter.warn(
                    f"{vendor.spec_path(VENDOR_FILE)}: no finding matches the known entry "
                    f'"{entry.reason}". Remove it, or give it `versions`.'
                )
