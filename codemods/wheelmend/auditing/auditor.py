"""Runs the rules on a release, as it is or as patches leave it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from wheelmend.analysis.packages import Package
from wheelmend.analysis.pythons import Python
from wheelmend.auditing.comparison import TypeCheck
from wheelmend.auditing.finding import Finding, Severity, difference
from wheelmend.auditing.misread import without_misread
from wheelmend.auditing.program import Program
from wheelmend.auditing.resolver import Resolver
from wheelmend.auditing.rule import Codebase
from wheelmend.auditing.rules.dangling_entry_point import DanglingEntryPoint
from wheelmend.auditing.rules.registry import RULES_OF_USES, findings_in
from wheelmend.auditing.screening import MapFolders, screen
from wheelmend.auditing.since import findings_since
from wheelmend.editing.overlay import Overlay
from wheelmend.formats.text import to_text
from wheelmend.planner.release import Release
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.planner.verdict import require_no_failure
from wheelmend.spec.audit import AuditSettings, KnownFinding
from wheelmend.spec.vendor import Vendor
from wheelmend.tuning import no_garbage_collection


@dataclass(frozen=True)
class Defects:
    """What one set of a package's files has wrong.

    Attributes:
        findings: As `find_defects` orders them.
        unparsed: Why a file of the package or of a dependency does not parse, by path.
        unread: Those that fail the audit: they are in use, and no finding or known entry has them.
    """

    findings: list[Finding]
    unparsed: dict[str, str]
    unread: tuple[str, ...]


class Since(NamedTuple):
    """The dependencies that a package is known to work with, and the checker that compares them."""

    dependencies: Sequence[Package]
    type_check: TypeCheck


@dataclass
class Auditor:
    """Audits one release against its dependencies. Each set of changes is audited only once.

    Attributes:
        release: The release, as the planner reads it.
        package: The same files, as the rules read them.
        dependencies: The packages that it is installed with.
        settings: The vendor's `[audit]` table.
        since: If given, only what does not go wrong with those dependencies too is a defect.
        map_folders: Runs the work on each folder, which takes most of the time.
    """

    release: Release[Mapping[str, bytes]]
    package: Package
    dependencies: Sequence[Package]
    settings: AuditSettings
    since: Since | None = None
    map_folders: MapFolders = map
    _audited: dict[frozenset[object], Defects] = field(default_factory=dict, init=False)

    def changes_by(self, vendor: Vendor) -> Mapping[str, bytes | None]:
        """Return the files that the vendor's patches change. Raise if a patch fails."""
        from wheelmend.planner.series import Series  # LibCST is slow to import

        plan = Series.start(vendor, self.release).apply_all().finish()
        require_no_failure(plan, vendor, self.release.version)
        return plan.changes

    def package_with(self, changes: Mapping[str, bytes | None]) -> Package:
        """Return the package with some files changed."""
        return replace(self.package, files=Overlay(self.package.files, changes), unparsed={})

    def defects(self, patched_by: Vendor | None = None) -> Defects:
        """Return the defects of the release, or of the files as a vendor's patches leave them."""
        changes = self.changes_by(patched_by) if patched_by else {}
        key = frozenset(changes.items())
        if key not in self._audited:
            package = self.package_with(changes) if changes else self.package
            found = find_defects(
                package,
                self.dependencies,
                self.settings.guards,
                self.since,
                self.release.python,
                self.map_folders,
            )
            known = self.settings.known_in(package.version)
            self._audited[key] = replace(
                found,
                findings=[_with_reason(finding, known) for finding in found.findings],
                unread=tuple(
                    path
                    for path in found.unread
                    if not any(entry.matches("", path, "") for entry in known)
                ),
            )
        return self._audited[key]

    def against(self, dependency: Package) -> "Auditor":
        """Return an auditor with this release of a dependency."""
        others = [other for other in self.dependencies if other.name != dependency.name]
        return replace(self, dependencies=[dependency, *others], since=None)

    def errors_from(self, dependency: Package, patched_by: Vendor | None = None) -> list[Finding]:
        """Return the errors in the code that this release of a dependency adds."""
        found = self.against(dependency).defects(patched_by).findings
        added = difference(found, self.defects(patched_by).findings)
        return [new for new in added if new.fails and not new.file.endswith("/METADATA")]

    def unused_entries(self, findings: Sequence[Finding]) -> list[KnownFinding]:
        """Return the entries of `[[audit.known]]` for this release that match no finding."""
        return [
            entry
            for entry in self.settings.known_in(self.package.version)
            if not any(entry.matches(*finding.identity) for finding in findings)
        ]


def _with_reason(finding: Finding, known: Sequence[KnownFinding]) -> Finding:
    reasons = (entry.reason for entry in known if entry.matches(*finding.identity))
    return replace(finding, known=next(reasons, None))


def find_defects(
    package: Package,
    dependencies: Sequence[Package],
    guards: Mapping[str, str] | None = None,
    since: Since | None = None,
    python: Python | None = None,
    map_folders: MapFolders = map,
) -> Defects:
    """Return what cannot work in the package: first what a user can reach, and errors first.

    With `since`, only the defects that are new. `Program` describes the other arguments.
    """
    older = since.dependencies if since else ()
    program = Program(package, dependencies, guards or {}, python, older)
    with no_garbage_collection():
        return on_a_deep_stack(lambda: _find_defects(program, since, map_folders))


def find_broken_uses(
    program: Program, paths: Collection[str], lines: Mapping[str, Collection[int]]
) -> list[Finding]:
    """Return the uses of names that cannot work, in some files or lines."""
    resolver, package = Resolver(program), program.package
    modules = [module for module in package.modules.values() if module.path in paths]
    rules = [*RULES_OF_USES, DanglingEntryPoint]
    return on_a_deep_stack(lambda: findings_in(Codebase(resolver, modules, lines), rules))


def _find_defects(program: Program, since: Since | None, map_folders: MapFolders) -> Defects:
    package = program.package
    lines, reach = screen(program, map_folders)
    modules = [module for module in package.modules.values() if module.path in lines]
    codebase = Codebase(Resolver(program), modules, lines)
    found = without_misread(findings_in(codebase), codebase.as_shipped)
    if since:
        before = replace(program, dependencies=since.dependencies)
        older = Codebase(Resolver(before), modules, lines)
        found = list(difference(found, findings_in(older)))
        with_errors = {(new.file, new.line) for new in found if new.severity is Severity.ERROR}
        compared = findings_since(codebase, older, since.type_check)
        found += [new for new in compared if (new.file, new.line) not in with_errors]
    findings = [
        replace(
            finding,
            code=to_text(package.files[finding.file].splitlines()[finding.line - 1]).strip(),
            reachable=finding.file in reach.reachable_paths,
            dormant=finding.dormant or finding.file in reach.dormant_paths,
        )
        for finding in dict.fromkeys(found)
    ]
    unparsed = {path: why for read in program.packages for path, why in read.unparsed.items()}
    unexplained = sorted(unparsed.keys() - {finding.file for finding in findings})
    unread = tuple(path for path in unexplained if path not in reach.dormant_paths)
    return Defects(sorted(findings, key=_rank), unparsed, unread)


def _rank(finding: Finding) -> tuple[bool, bool, bool, str, int, str]:
    is_warning = finding.severity is Severity.WARNING
    return (
        finding.dormant,
        not finding.reachable,
        is_warning,
        finding.file,
        finding.line,
        finding.symbol,
    )
