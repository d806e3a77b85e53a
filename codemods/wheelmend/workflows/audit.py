"""`audit`: find what cannot work in a package, with or without its patches, and run nothing."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.analysis.packages import Package
from wheelmend.auditing.auditor import Auditor
from wheelmend.auditing.finding import Finding, Severity, difference
from wheelmend.errors import AuditError, InputError
from wheelmend.formats.text import to_text
from wheelmend.formats.wording import counted
from wheelmend.planner.release import Release
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.index.releases import NO_PINS, Index, Pins
from wheelmend.sources.reading import ReleaseReader
from wheelmend.sources.request import Source, is_installed_source, require_package
from wheelmend.sources.resolve import open_package
from wheelmend.sources.sdist import SdistView, view_sdist
from wheelmend.sources.target import Target
from wheelmend.spec.audit import AuditSettings
from wheelmend.spec.vendor import VENDOR_FILE, Vendor
from wheelmend.wheels.distribution import Distribution
from wheelmend.workflows.release import open_backports, open_release
from wheelmend.workflows.vendors import VendorFolder, find_or_new_vendor, package_of_archive

_RELEASE = re.compile(r"(?P<name>[\w.-]+)\s*==\s*(?P<version>[\w.+!-]+)")
_NAMED_SOURCE = re.compile(r"(?P<name>[\w.-]+)\s+@\s+(?P<origin>.+)")
_BUILD_FILES = re.compile(
    r"setup\.(py|cfg)|pyproject\.toml|Cargo\.toml|.*(CMakeLists\.txt|meson\.build)"
)
_IMPORTED = re.compile(rb"(?m)^\s*(?:from|import)\s+(\w+)")
_AGAINST_HINT = (
    "Write NAME==VERSION, a wheel, an sdist, env:PYTHON, image:NAME or container:NAME. "
    'For a folder or a git URL, write "NAME @ SOURCE".'
)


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
            found for found in self.findings if found.severity is Severity.ERROR and not found.known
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
    home = _vendor_folder(vendor, specs, package, source, fix=fix)
    vendor, patched = home.vendor, patched or fix
    if not source.version and not source.origin:
        source = replace(source, version=vendor.settings.default_version)
    with ExitStack() as stack:
        index = stack.enter_context(Index(offline=source.offline, reporter=reporter))
        opener = _Opener(source, index, stack, reporter)
        release = opener.release(vendor, patched=patched)
        audited = _as_package(release.files)
        names = against or _default_dependencies(vendor, audited, source, reporter)
        dependencies = opener.dependencies(audited, names)
        described = ", ".join(map(str, dependencies)) or "nothing else"
        reporter.note(f"Auditing {audited} against {described}")
        auditor = Auditor(release, audited, dependencies, vendor.settings.audit or AuditSettings())
        patches: dict[str, bytes] = {}
        if fix:
            from wheelmend.auditing.fixes import patches_for  # LibCST is slow to import

            patches = patches_for(auditor, vendor, reporter)
        if patches:
            home.write(patches, default_version=None if source.origin else audited.version)
            vendor = vendor.with_files(patches)
        result = _result(auditor, vendor, reporter, patched=patched)
    return replace(result, written=tuple(home.folder / name for name in patches))


def _result(auditor: Auditor, vendor: Vendor, reporter: Reporter, *, patched: bool) -> Audit:
    """Return the audit of the release, or with `patched` that of the patched files."""
    after = auditor.defects(vendor if patched else None)
    before = auditor.defects()
    for entry in auditor.unused_entries(after.findings) if patched else ():
        reporter.warn(
            f"{vendor.spec_path(VENDOR_FILE)}: no finding matches the known entry "
            f'"{entry.reason}". Remove it, or give it `versions`.'
        )
    return Audit(
        vendor=vendor.name,
        package=auditor.package.name,
        version=auditor.package.version,
        against={other.name: other.version for other in auditor.dependencies},
        findings=tuple(after.findings),
        unparsed=after.unparsed,
        patched=patched,
        removed=difference(before.findings, after.findings),
        added=difference(after.findings, before.findings),
    )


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


@dataclass(frozen=True)
class _Opener:
    """Opens packages until `stack` is closed. Only the files that are read are fetched.

    `source` is that of the audited package. Its Python and platform hold for the dependencies too.
    """

    source: Source
    index: Index
    stack: ExitStack
    reporter: Reporter

    def release(self, vendor: Vendor, *, patched: bool) -> Release[Distribution]:
        """Open the audited release. It is built only if its patched files need that."""
        source = self.source
        edits = [edit for patch in vendor.patches for edit in patch.edits] if patched else []
        if any(edit.before_build for edit in edits) or not (source.version or source.origin):
            return self.stack.enter_context(open_release(vendor, source, self.reporter))
        files = self._open(vendor.package, source, vendor.pins)
        target = Target(source.python_version, source.platform)
        backports = self.stack.enter_context(open_backports(vendor, self.index, target))
        return Release(files.version, files, backports)

    def _open(self, name: str, source: Source, pins: Pins = NO_PINS) -> Distribution:
        """Open one package. A release on an index, or an sdist on disk, is not built."""
        files: Distribution
        if source.version and not source.origin:
            target = Target(source.python_version, source.platform)
            files = self.stack.enter_context(
                ReleaseReader(self.index, name, target, pins).open(source.version)
            )
        elif source.origin and _is_sdist(source.origin):
            files = self.stack.enter_context(view_sdist(Path(source.origin)))
            require_package(name, found=files.name, where=source.origin)
        else:
            files = self.stack.enter_context(
                open_package(name, source, pins=pins, index=self.index, reporter=self.reporter)
            )
        return files

    def dependencies(self, package: Package, against: Sequence[str]) -> list[Package]:
        """Open what each `--against` value names. Of two with one name, the first is taken."""
        found = {package.name: package}
        for text in against:
            for dependency in self._named_by(text.strip(), package):
                found.setdefault(dependency.name, dependency)
        return list(found.values())[1:]

    def _named_by(self, text: str, package: Package) -> list[Package]:
        """Open the packages that one `--against` value names."""
        plain = replace(self.source, version=None, origin=None)
        if is_installed_source(text):
            return self._installed(replace(plain, origin=text), package)
        if release := _RELEASE.fullmatch(text):
            name, source = release["name"], replace(plain, version=release["version"])
        elif named := _NAMED_SOURCE.fullmatch(text):
            name, source = named["name"], replace(plain, origin=named["origin"])
        else:
            name = package_of_archive(text) or _name_of_folder(text)
            source = replace(plain, origin=text)
        if canonicalize_name(name) == package.name:
            raise InputError(
                "this is the package that is audited",
                where=f"--against {text}",
                hint="Name a dependency of it.",
            )
        return [_as_package(self._open(canonicalize_name(name), source))]

    def _installed(self, source: Source, package: Package) -> list[Package]:
        """Open the installed packages that `package` imports."""
        from wheelmend.sources.installed.neighbours import open_neighbours

        imported: set[str] = set()
        for module in package.modules.values():
            imported.update(map(to_text, _IMPORTED.findall(module.source)))
        neighbours = self.stack.enter_context(
            open_neighbours(source, imported, beside=package.name, reporter=self.reporter)
        )
        return [Package(found.name, found.version, found.files) for found in neighbours]


def _as_package(files: Distribution) -> Package:
    """Return a distribution as the audit reads it."""
    build_scripts = b""
    if isinstance(files, SdistView):
        paths = filter(_BUILD_FILES.fullmatch, files.unbuilt)
        build_scripts = b"\n".join(files.unbuilt[path] for path in paths)
    return Package(canonicalize_name(files.name), files.version, files, build_scripts)


def _is_sdist(origin: str) -> bool:
    return origin.endswith((".tar.gz", ".zip")) and Path(origin).is_file()


def _name_of_folder(text: str) -> str:
    """Return the name that a project folder declares. Raise if `text` names no package at all."""
    from wheelmend.spec.toml import read_toml

    pyproject = Path(text).expanduser() / "pyproject.toml"
    settings = read_toml(pyproject.read_bytes()) if pyproject.is_file() else {}
    name = settings.get("project", {}).get("name")
    if not name:
        raise InputError(
            "this does not say which release of which package",
            where=f"--against {text}",
            hint=_AGAINST_HINT,
        )
    return str(name)
