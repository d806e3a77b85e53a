"""Runs the rules on a release, as it is or as patches leave it."""

import gc
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from wheelmend.analysis.packages import Package
from wheelmend.analysis.pythons import Python
from wheelmend.auditing.comparison import TypeCheck
from wheelmend.auditing.finding import Finding, Severity, difference
from wheelmend.auditing.program import Program
from wheelmend.auditing.rule import Codebase
from wheelmend.auditing.rules.registry import RULES, RULES_OF_USES
from wheelmend.auditing.since import findings_since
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
    """

    release: Release[Mapping[str, bytes]]
    package: Package
    dependencies: Sequence[Package]
    settings: AuditSettings
    since: Since | None = None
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
            package = self.package_with(changes)
            findings = find_defects(
                package, self.dependencies, self.settings.guards, self.since, self.release.python
            )
            packages = [package, *self.dependencies]
            unparsed = {path: why for read in packages for path, why in read.unparsed.items()}
            unread = self._unread(package, unparsed.keys() - {found.file for found in findings})
            self._audited[key] = Defects(list(map(self._with_reason, findings)), unparsed, unread)
        return self._audited[key]

    def _unread(self, package: Package, paths: set[str]) -> tuple[str, ...]:
        """Return those of some unparsed files that are neither known nor dormant."""
        for entry in self.settings.known_in(package.version):
            paths = {path for path in paths if not entry.matches("", path, "")}
        if paths:
            paths -= on_a_deep_stack(lambda: Program(package, ()).dormant_paths)
        return tuple(sorted(paths))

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

    def _with_reason(self, finding: Finding) -> Finding:
        """Return the finding, with its reason if `[audit]` lists it as known."""
        for entry in self.settings.known_in(self.package.version):
            if entry.matches(*finding.identity):
                return replace(finding, known=entry.reason)
        return finding


def find_defects(
    package: Package,
    dependencies: Sequence[Package],
    guards: Mapping[str, str] | None = None,
    since: Since | None = None,
    python: Python | None = None,
) -> list[Finding]:
    """Return what cannot work in the package: first what a user can reach, and errors first.

    Args:
        package: The package to audit.
        dependencies: The packages that it is installed with. Any other import is not checked.
        guards: For the name of a function that tests a version, the requirement that it stands
            for. `{}` in the requirement is the function's argument.
        since: What to compare with, to get only the defects that are new.
        python: The Python that will run it, if that is known.
    """
    program = Program(
        package, dependencies, python=python, older=since.dependencies if since else ()
    )
    with _no_garbage_collection():
        return on_a_deep_stack(lambda: _find_defects(program, guards or {}, since))


def find_broken_uses(
    package: Package,
    paths: Collection[str],
    lines: Mapping[str, Collection[int]] | None = None,
    python: Python | None = None,
) -> list[Finding]:
    """Return the uses of the package's own names that cannot work, in some files or lines."""

    def find() -> list[Finding]:
        program = Program(package, (), only=paths, lines=lines or {}, python=python)
        codebase = Codebase(program, guards={})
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


@contextmanager
def collecting_afterwards() -> Iterator[None]:
    """Free the trees that an audit inside the block made, without a look at older objects."""
    with _no_garbage_collection():
        yield
        gc.collect(0)


def _find_defects(
    program: Program, guards: Mapping[str, str], since: Since | None
) -> list[Finding]:
    codebase = Codebase(program, guards)
    reachable = program.reachable_paths
    found = _by_the_rules(codebase)
    if since:
        older = Codebase(
            Program(program.package, since.dependencies, python=program.python), guards
        )
        found = list(difference(found, _by_the_rules(older)))
        lines_with_errors = {
            (new.file, new.line) for new in found if new.severity is Severity.ERROR
        }
        compared = findings_since(codebase, older, since.type_check)
        found += [new for new in compared if (new.file, new.line) not in lines_with_errors]
    findings = {}
    for finding in found:
        lines = program.package.files[finding.file].splitlines()
        code = to_text(lines[finding.line - 1]).strip()
        findings[finding] = replace(
            finding,
            code=code,
            reachable=finding.file in reachable,
            dormant=finding.file in program.dormant_paths,
        )
    return sorted(findings.values(), key=_rank)


def _by_the_rules(codebase: Codebase) -> list[Finding]:
    return [finding for rule in RULES for finding in rule(codebase).findings()]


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
