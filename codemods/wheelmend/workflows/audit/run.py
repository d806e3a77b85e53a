"""`audit`: read a package against its dependencies, with or without its patches."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from wheelmend.analysis.packages import Package
from wheelmend.errors import InputError
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.index.releases import Index
from wheelmend.sources.request import Source, is_installed_source
from wheelmend.sources.target import Target
from wheelmend.spec.audit import AuditSettings
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.workflows.audit.auditor import Auditor
from wheelmend.workflows.audit.packages import PackageOpener, as_package
from wheelmend.workflows.audit.result import Audit
from wheelmend.workflows.release import open_backports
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
    folder = _vendor_folder(vendor, specs, package, source, fix=fix)
    vendor = folder.vendor
    if not source.version and not source.origin:
        source = replace(source, version=vendor.settings.default_version)
    with ExitStack() as stack:
        index = stack.enter_context(Index(offline=source.offline, reporter=reporter))
        opener = PackageOpener(source, index, stack, reporter)
        auditor = _open_release(vendor, opener, patched=patched or fix)
        names = against or _default_dependencies(vendor, auditor.package, source, reporter)
        auditor.dependencies = opener.dependencies(auditor.package, names)
        described = ", ".join(map(str, auditor.dependencies)) or "nothing else"
        reporter.note(f"Auditing {auditor.package} against {described}")
        if not fix:
            return auditor.report(vendor, patched=patched)
        from wheelmend.workflows.audit.fixes import write_fixes

        vendor, written = write_fixes(
            folder,
            auditor.package.version,
            auditor.findings_with(vendor),
            default_version=None if source.origin else auditor.package.version,
            plan_with=auditor.plan,
            audit_with=auditor.findings_with,
            reporter=reporter,
        )
        return replace(auditor.report(vendor, patched=True), written=written)


def _vendor_folder(
    vendor: Vendor | str,
    specs: str | os.PathLike[str] | None,
    package: str | None,
    source: Source,
    *,
    fix: bool,
) -> VendorFolder:
    """Return the vendor with its folder. Raise if `fix` has no folder to write to."""
    if isinstance(vendor, str):
        return find_or_new_vendor(vendor, specs, package, source)
    if fix:
        raise InputError("`fix` writes into a vendor folder", hint="Pass the vendor's name.")
    return VendorFolder(vendor, Path(vendor.folder), exists=True)


def _open_release(vendor: Vendor, opener: PackageOpener, *, patched: bool) -> Auditor:
    """Open the release. It is built only if that is the one way to get its patched files."""
    source, stack, reporter = opener.source, opener.stack, opener.reporter
    settings = vendor.settings.audit or AuditSettings()
    needs_build = patched and any(
        edit.before_build for patch in vendor.patches for edit in patch.edits
    )
    if needs_build or not (source.version or source.origin):
        from wheelmend.workflows.job import open_job

        job = open_job(vendor, source, opener.index, stack, reporter)
        return Auditor(as_package(job.wheel), job.releases, job.built_with, settings, reporter)
    package = opener.open(vendor.package, source, vendor.pins)
    target = Target(source.python_version, source.platform)
    releases = stack.enter_context(open_backports(vendor, opener.index, target))
    return Auditor(package, releases, None, settings, reporter)


def _default_dependencies(
    vendor: Vendor, package: Package, source: Source, reporter: Reporter
) -> list[str]:
    """Return the dependencies to read when the caller names none, as `--against` values."""
    if source.origin and is_installed_source(source.origin):
        return [source.origin]
    settings = vendor.settings.audit
    if settings is None:
        reporter.warn(
            "No dependency is named, so only the package's own modules are checked. "
            f"Name one with --against NAME==VERSION, or under `[[audit.against]]` in {VENDOR_FILE}."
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
