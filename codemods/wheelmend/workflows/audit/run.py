"""`audit`: read a package against its dependencies, with or without its patches."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from wheelmend.auditing.code.package import Package
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.run import find_defects
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError
from wheelmend.planner.result import Plan
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.index.releases import Index
from wheelmend.sources.installed.neighbours import is_installed_source
from wheelmend.sources.request import Source
from wheelmend.sources.target import Target
from wheelmend.spec.audit import AuditSettings
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.workflows.audit.packages import PackageOpener, as_package
from wheelmend.workflows.audit.result import Audit, difference
from wheelmend.workflows.backports import open_backports
from wheelmend.workflows.job import open_job
from wheelmend.workflows.vendors.new import VendorFolder, find_or_new_vendor


def audit(
    vendor: Vendor | str,
    source: Source = Source(),
    *,
    against: Sequence[str] = (),
    patched: bool = False,
    fix: bool = False,
    specs: str | os.PathLike[str] | None = None,
    package: str | None = None,
    reporter: Reporter = SILENT,
) -> Audit:
    """Read a package and its dependencies, and return what cannot work. Nothing is imported.

    Args:
        vendor: A vendor, or its name. A name that has no vendor folder is a package's name.
        source: The release to audit. By default, the vendor's.
        against: The dependencies, each as `NAME==VERSION` or as a source. By default, those
            installed beside the package, or else those in the vendor's `[audit]` table.
        patched: Whether to audit the files as the vendor's patches leave them.
        fix: Whether to write a patch for each finding with one certain remedy.
            The result is then that of the patched files.
        specs: The folder that holds the vendor folders.
        package: The package, if there is no vendor folder and it differs from the name.
        reporter: Receives progress and warnings.

    Returns:
        The findings. Call `require_no_errors` to treat an error among them as a failure.

    Raises:
        InputError: A package cannot be read, or `[audit]` names no dependencies for the release.
        PatchError: With `patched` or `fix`, a patch does not fit the release.
    """
    home = _home_of(vendor, specs, package, source, fix=fix)
    vendor = home.vendor
    if not source.version and not source.origin:
        source = replace(source, version=vendor.settings.default_version)
    with ExitStack() as stack:
        index = stack.enter_context(Index(offline=source.offline, reporter=reporter))
        opener = PackageOpener(source, index, stack, reporter)
        auditor = _open(vendor, opener, patched=patched or fix)
        names = against or _default_dependencies(vendor, auditor.package, source, reporter)
        auditor.dependencies = opener.dependencies(auditor.package, names)
        described = ", ".join(map(str, auditor.dependencies)) or "nothing else"
        reporter.note(f"Auditing {auditor.package} against {described}")
        if not fix:
            return auditor.report(vendor, patched=patched)
        from wheelmend.workflows.audit.fixes import write_fixes

        vendor, written = write_fixes(
            home,
            auditor.package.version,
            auditor.findings_with(vendor),
            default_version=None if source.origin else auditor.package.version,
            plan_with=auditor.plan,
            audit_with=auditor.findings_with,
            reporter=reporter,
        )
        return replace(auditor.report(vendor, patched=True), written=written)


@dataclass
class _Auditor:
    """One release and its dependencies. `releases` and `built_with` are as `plan` takes them."""

    package: Package
    releases: Callable[[str], Mapping[str, bytes]]
    built_with: Plan | None
    settings: AuditSettings
    reporter: Reporter
    dependencies: list[Package] = field(default_factory=list)
    _results: dict[frozenset[object], tuple[Package, list[Finding]]] = field(default_factory=dict)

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
        return self._audit(self.plan(vendor).changes)[1]

    def report(self, vendor: Vendor, *, patched: bool) -> Audit:
        package, findings = self._audit(self.plan(vendor).changes if patched else {})
        before = self._audit({})[1]
        unparsed = {}
        for one in [package, *self.dependencies]:
            unparsed.update(one.unparsed)
        if patched:
            self._warn_of_unused_entries(vendor, findings)
        return Audit(
            vendor=vendor.name,
            package=package.name,
            version=package.version,
            against={one.name: one.version for one in self.dependencies},
            findings=tuple(findings),
            unparsed=unparsed,
            patched=patched,
            removed=difference(before, findings),
            added=difference(findings, before),
        )

    def _audit(self, changes: Mapping[str, bytes | None]) -> tuple[Package, list[Finding]]:
        key = frozenset(changes.items())
        if key not in self._results:
            package = self.package
            if changes:
                package = replace(package, files=Overlay(package.files, changes), unparsed={})
            findings = find_defects(package, self.dependencies, self.settings.guards)
            self._results[key] = package, list(map(self._with_reason, findings))
        return self._results[key]

    def _with_reason(self, finding: Finding) -> Finding:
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


def _home_of(
    vendor: Vendor | str,
    specs: str | os.PathLike[str] | None,
    package: str | None,
    source: Source,
    *,
    fix: bool,
) -> VendorFolder:
    if isinstance(vendor, str):
        return find_or_new_vendor(vendor, specs, package, source)
    if fix:
        raise InputError("`fix` writes into a vendor folder", hint="Pass the vendor's name.")
    return VendorFolder(vendor, Path(vendor.folder), exists=True)


def _open(vendor: Vendor, opener: PackageOpener, *, patched: bool) -> _Auditor:
    """Open the release. It is built only if that is the one way to get its patched files."""
    source, stack, reporter = opener.source, opener.stack, opener.reporter
    settings = vendor.settings.audit or AuditSettings()
    needs_build = patched and any(
        edit.before_build for patch in vendor.patches for edit in patch.edits
    )
    if needs_build or not (source.version or source.origin):
        job = open_job(vendor, source, opener.index, stack, reporter)
        return _Auditor(as_package(job.wheel), job.releases, job.built_with, settings, reporter)
    package = opener.open(vendor.package, source, vendor.pins)
    target = Target(source.python_version, source.platform)
    releases = stack.enter_context(open_backports(vendor, opener.index, target))
    return _Auditor(package, releases, None, settings, reporter)


def _default_dependencies(
    vendor: Vendor, package: Package, source: Source, reporter: Reporter
) -> list[str]:
    if source.origin and is_installed_source(source.origin):
        return [source.origin]
    settings = vendor.settings.audit
    if settings is None:
        reporter.warn(
            "No dependency is named, so only the package's own modules are checked. "
            "Name one with --against NAME==VERSION."
        )
        return []
    names = settings.dependencies_for(package.version)
    if names is None and settings.against:
        raise InputError(
            f"`[audit]` does not say which dependencies go with {package}",
            spec_file=vendor.spec_path(VENDOR_FILE),
            hint="Add an `[[audit.against]]` for this release, or give --against NAME==VERSION.",
        )
    return names or []
