"""Runs the rules on a release, as it is or as patches leave it."""

import gc
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from wheelmend.analysis.packages import Package
from wheelmend.auditing.finding import Finding, Severity
from wheelmend.auditing.program import Program
from wheelmend.auditing.rule import Codebase
from wheelmend.auditing.rules.registry import RULES, RULES_OF_USES
from wheelmend.editing.overlay import Overlay
from wheelmend.formats.text import to_text
from wheelmend.planner.release import Release
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.planner.verdict import require_no_failure
from wheelmend.spec.audit import AuditSettings, KnownFinding
from wheelmend.spec.vendor import Vendor


@dataclass(frozen=True)
class Defects:
    """What one set of a package's files has wrong.

    Attributes:
        findings: As `find_defects` orders them.
        unparsed: Why a file of the package or of a dependency does not parse, by path.
    """

    findings: list[Finding]
    unparsed: dict[str, str]


@dataclass
class Auditor:
    """Audits one release against its dependencies. Each set of changes is audited only once.

    Attributes:
        release: The release, as the planner reads it.
        package: The same files, as the rules read them.
        dependencies: The packages that it is installed with.
        settings: The vendor's `[audit]` table.
    """

    release: Release[Mapping[str, bytes]]
    package: Package
    dependencies: Sequence[Package]
    settings: AuditSettings
    _audited: dict[frozenset[object], Defects] = field(default_factory=dict)

    def changes_by(self, vendor: Vendor) -> Mapping[str, bytes | None]:
        """Return the files that the vendor's patches change. Raise if a patch fails."""
        from wheelmend.planner.series import Series  # LibCST is slow to import

        plan = Series.start(vendor, self.release).apply_all().finish()
        require_no_failure(plan, vendor, self.release.version)
        return plan.changes

    def defects(self, patched_by: Vendor | None = None) -> Defects:
        """Return the defects of the release, or of the files as a vendor's patches leave them."""
        changes = self.changes_by(patched_by) if patched_by else {}
        key = frozenset(changes.items())
        if key not in self._audited:
            files = Overlay(self.package.files, changes)
            package = replace(self.package, files=files, unparsed={})
            findings = find_defects(package, self.dependencies, self.settings.guards)
            packages = [package, *self.dependencies]
            unparsed = {path: why for read in packages for path, why in read.unparsed.items()}
            self._audited[key] = Defects(list(map(self._with_reason, findings)), unparsed)
        return self._audited[key]

    def unused_entries(self, findings: Sequence[Finding]) -> list[KnownFinding]:
        """Return the entries of `[[audit.known]]` for this release that match no finding."""
        return [
            entry
            for entry in self.settings.known_in(self.package.version)
            if not any(entry.matches(*finding.identity) for finding in findings)
        ]

    def _with_reason(self, finding: Finding) -> Finding:
        """Return the finding, with its reason if `[audit]` lists it as known."""
        for entry in self.settings.known_in(self.package.version):
            if entry.matches(*finding.identity):
                return replace(finding, known=entry.reason)
        return finding


def find_defects(
    package: Package, dependencies: Sequence[Package], guards: Mapping[str, str] | None = None
) -> list[Finding]:
    """Return what cannot work in the package: first what a user can reach, and errors first.

    Args:
        package: The package to audit.
        dependencies: The packages that it is installed with. Any other import is not checked.
        guards: For the name of a function that tests a version, the requirement that it stands
            for. `{}` in the requirement is the function's argument.
    """
    with _no_garbage_collection():
        return on_a_deep_stack(lambda: _find_defects(Program(package, dependencies), guards or {}))


def find_broken_uses(package: Package, paths: Collection[str]) -> list[Finding]:
    """Return the uses in some files of the package's own names that cannot work."""

    def find() -> list[Finding]:
        codebase = Codebase(Program(package, (), only=paths), guards={})
        return [finding for rule in RULES_OF_USES for finding in rule(codebase).findings()]

    return on_a_deep_stack(find)


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Pause the collector. The audit makes millions of objects, and keeps them all."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _find_defects(program: Program, guards: Mapping[str, str]) -> list[Finding]:
    codebase = Codebase(program, guards)
    reachable = program.reachable_paths
    findings = {}
    for rule in RULES:
        for finding in rule(codebase).findings():
            lines = program.package.files[finding.file].splitlines()
            code = to_text(lines[finding.line - 1]).strip()
            findings[finding] = replace(finding, code=code, reachable=finding.file in reachable)
    return sorted(findings.values(), key=_rank)


def _rank(finding: Finding) -> tuple[bool, bool, str, int, str]:
    is_warning = finding.severity is Severity.WARNING
    return not finding.reachable, is_warning, finding.file, finding.line, finding.symbol
