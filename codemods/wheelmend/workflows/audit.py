"""`audit`: find what cannot work in a package, with or without its patches, and run nothing."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.analysis.packages import Package
from wheelmend.auditing.auditor import Auditor, Since
from wheelmend.auditing.coverage import imported_by, not_checked, required_by
from wheelmend.auditing.finding import Finding, difference
from wheelmend.auditing.history import Releases
from wheelmend.auditing.limits import Fit, Limits
from wheelmend.errors import AuditError, InputError
from wheelmend.formats.versions import unmended
from wheelmend.formats.wording import counted, list_some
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
from wheelmend.tuning import no_garbage_collection
from wheelmend.wheels.distribution import Distribution
from wheelmend.wheels.reader import Wheel
from wheelmend.workflows.release import open_backports, open_release
from wheelmend.workflows.vendors import (
    LOCAL_SPECS,
    VendorFolder,
    find_or_new_vendor,
    load_vendors,
    package_of_archive,
)
from wheelmend.workflows.workers import parallel_map

if TYPE_CHECKING:
    from wheelmend.sources.installed.neighbours import Neighbours

_RELEASE = re.compile(r"(?P<name>[\w.-]+)\s*==\s*(?P<version>[\w.+!-]+)")
_NAMED_SOURCE = re.compile(r"(?P<name>[\w.-]+)\s+@\s+(?P<origin>.+)")
_BUILD_FILES = re.compile(
    r"setup\.(py|cfg)|pyproject\.toml|Cargo\.toml|.*(CMakeLists\.txt|meson\.build)"
)
_AGAINST_HINT = (
    "Write NAME==VERSION, a range, a wheel, an sdist, env:PYTHON, image:NAME or container:NAME. "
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
        unread: Those of them that fail the audit: in use, and with no finding or known entry.
        unchecked: The top-level modules that it imports, and that no package at hand has.
            The standard library's are left out.
        patched: Whether the findings are those of the patched files.
        removed: The findings that the patches removed.
        added: Those of `findings` that the unpatched files do not have.
        written: The files that `fix` wrote.
        since: The older version of each dependency that was compared with, by name.
        releases: For a range of a dependency, by its name: how the package fares with each release.
            `findings` are then those with the newest admitted one that has errors, if any has.
    """

    vendor: str
    package: str
    version: Version
    against: Mapping[str, Version]
    findings: tuple[Finding, ...]
    unparsed: Mapping[str, str]
    unread: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    patched: bool = False
    removed: tuple[Finding, ...] = ()
    added: tuple[Finding, ...] = ()
    written: tuple[Path, ...] = ()
    since: Mapping[str, Version] = field(default_factory=dict)
    releases: Mapping[str, tuple[Fit, ...]] = field(default_factory=dict)

    @property
    def errors(self) -> tuple[Finding, ...]:
        """The errors that `[audit]` does not list as known."""
        return tuple(found for found in self.findings if found.fails)

    def require_no_errors(self) -> None:
        """Raise AuditError if there is an error that is not known, or a file that was not read."""
        if self.errors:
            places = counted(len(self.errors), "place")
            raise AuditError(
                f"{places} in {self.package} {self.version} cannot work",
                hint="Fix each with a patch, or list it under `[[audit.known]]` in vendor.toml, "
                "with a reason.",
            )
        if self.unread:
            raise AuditError(
                f"{counted(len(self.unread), 'file')} could not be read",
                hint="Run wheelmend with the Python that they are for. List a template under "
                "`[[audit.known]]` in vendor.toml, with its `file` and a `reason`.",
            )


@dataclass(frozen=True)
class EnvironmentAudit:
    """What an audit of every installed package found.

    Attributes:
        packages: The audit of each package, the worst first.
        unread: Why a package could not be read, by its name.
    """

    packages: tuple[Audit, ...]
    unread: Mapping[str, str]

    @property
    def failed(self) -> list[str]:
        """The packages that have an error, or that could not be read in full."""
        failed = [audit.package for audit in self.packages if audit.errors or audit.unread]
        return [*failed, *self.unread]

    def require_no_errors(self) -> None:
        """Raise AuditError if a package fails."""
        if self.failed:
            raise AuditError(
                f"{counted(len(self.failed), 'package')} failed: {list_some(self.failed)}",
                hint="Fix each error with a patch, or list it under `[[audit.known]]` in the "
                "vendor.toml for its package. To look at one, give its name as VENDOR.",
            )


def audit(
    vendor: Vendor | str,
    source: Source = Source(),
    *,
    against: Sequence[str] = (),
    since: Sequence[str] = (),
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
            One may be a range, such as `NAME>=1,<3`.
        since: Older releases of some of them. Only what goes wrong since those is reported.
        patched: Whether to audit the files as the vendor's patches leave them.
        fix: Whether to write a patch for each finding with one certain remedy, or with a
            range, one that limits the requirement.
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
        ranged, names = _split_off_range(names, since)
        dependencies = opener.dependencies(audited, names)
        older = opener.dependencies(audited, since)
        described = ", ".join(map(str, filter(None, [ranged, *dependencies]))) or "nothing else"
        reporter.note(f"Auditing {audited} against {described}")
        settings = vendor.settings.audit or AuditSettings()
        auditor = Auditor(
            release, audited, dependencies, settings, _since(older, dependencies, source)
        )
        patches: dict[str, bytes] = {}
        releases = {}
        if ranged:
            fits = tuple(_fits(ranged, auditor, vendor, opener, patched=patched))
            if fix:
                patches, fits = _limited(ranged.name, fits, auditor, vendor, reporter)
            releases[ranged.name] = fits
            shown = max(
                fits, key=lambda fit: (not fit.unread, fit.admitted, bool(fit.errors), fit.version)
            )
            auditor = auditor.against(opener.published(ranged.name, shown.version))
        elif fix:
            from wheelmend.auditing.fixes import patches_for  # LibCST is slow to import

            releases_of = cache(partial(opener.history, known=older))
            patches = patches_for(auditor, vendor, releases_of, reporter)
        if patches:
            default_version = None if source.origin else audited.version
            patches |= _saved_dependencies(auditor, home, default_version)
            home.write(patches, default_version=default_version)
            vendor = vendor.with_files(patches)
        result = _result(auditor, vendor, reporter, patched=patched)
    return replace(
        result,
        written=tuple(home.folder / name for name in patches),
        since={package.name: package.version for package in older},
        releases=releases,
    )


def audit_environment(
    source: Source,
    *,
    specs: str | os.PathLike[str] | None = None,
    reporter: Reporter = SILENT,
) -> EnvironmentAudit:
    """Audit every package of an environment, a container or an image against the others there.

    A package that has a vendor in `specs` is audited with that vendor's `[audit]` table.
    """
    if not is_installed_source(source.origin or ""):
        raise InputError(
            "with no VENDOR, the source must say which packages to audit",
            hint="Name a package, or give --from env:PYTHON, image:NAME or container:NAME.",
        )
    from wheelmend.sources.installed.neighbours import open_neighbours

    vendors = {vendor.package: vendor for vendor in load_vendors(specs)}
    audits, unread = [], {}
    with open_neighbours(source, reporter) as neighbours:
        names = neighbours.names
        if not names:
            raise InputError("no package is installed here", where=source.origin or "")
        with reporter.counted_work("Auditing packages", len(names)) as advance:
            for name in names:
                try:
                    audits.append(_audit_installed(neighbours, name, vendors.get(name)))
                except InputError as error:
                    unread[name] = f"{error.where}: {error.what}" if error.where else error.what
                advance()
    audits.sort(key=lambda audit: (-len(audit.errors), -len(audit.unread), -len(audit.findings)))
    return EnvironmentAudit(tuple(audits), unread)


@no_garbage_collection()
def _audit_installed(neighbours: "Neighbours", name: str, vendor: Vendor | None) -> Audit:
    """Audit one package of an environment. The text of its dependencies serves the next."""
    package = replace(neighbours.package(name))  # a copy, so that its text is not kept
    dependencies = neighbours.beside(name, imported_by(package) | required_by(package))
    settings = (vendor and vendor.settings.audit) or AuditSettings()
    release = Release(package.version, package.files, python=neighbours.python_of(name))
    auditor = Auditor(release, package, dependencies, settings, map_folders=parallel_map)
    result = _result(auditor, vendor or Vendor(name, {}), SILENT, patched=False)
    for read in (package, *dependencies):
        read.free_trees()
    del package.modules  # which hold its text, in a cycle
    # A dependency's files are judged in its own audit.
    unparsed = {path: why for path, why in result.unparsed.items() if path in package.files}
    return replace(result, unparsed=unparsed, unread=tuple(filter(unparsed.get, result.unread)))


def _since(older: Sequence[Package], newer: Sequence[Package], source: Source) -> Since | None:
    """Return the dependencies with the older releases in their places, if any are named."""
    if not older:
        return None
    from wheelmend.workflows.type_check import type_check

    by_name = {package.name: package for package in newer}
    for package in older:
        if package.name not in by_name:
            raise InputError(
                f"there is no newer release of {package.name} to compare with",
                where="--since",
                hint=f"Name one with --against {package.name}==VERSION.",
            )
        by_name[package.name] = package
    return Since(list(by_name.values()), partial(type_check, python_version=source.python_version))


def _split_off_range(
    against: Sequence[str], since: Sequence[str]
) -> tuple[Requirement | None, list[str]]:
    """Return the `--against` value that is a range, if one is, and the others."""
    ranges = {text: ranged for text in against if (ranged := _as_range(text))}
    if len(ranges) > 1 or (ranges and since) or any(map(_as_range, since)):
        raise InputError(
            "an audit takes one range, in --against, and then no --since",
            hint="Write the others as NAME==VERSION, or audit each by itself.",
        )
    return next(iter(ranges.values()), None), [text for text in against if text not in ranges]


def _as_range(text: str) -> Requirement | None:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        return None
    requirement.name = canonicalize_name(requirement.name)
    return requirement if requirement.specifier and not _RELEASE.fullmatch(text.strip()) else None


def _fits(
    ranged: Requirement, auditor: Auditor, vendor: Vendor, opener: "_Opener", *, patched: bool
) -> Iterator[Fit]:
    """Yield how the package fares with each release in a range. One is open at a time."""
    known = opener.versions(ranged.name)
    versions = list(ranged.specifier.filter(known))
    if not versions:
        extent = f"Its releases go from {known[0]} to {known[-1]}." if known else ""
        raise InputError("no release is in this range", where=f"--against {ranged}", hint=extent)
    limits = Limits.of(
        auditor.package_with(auditor.changes_by(vendor) if patched else {}), ranged.name
    )
    patched_by = vendor if patched else None
    with opener.reporter.counted_work(f"Trying {ranged.name}", len(versions)) as advance:
        for version in versions:
            fit = Fit(version, limits.admits(version))
            try:
                with ExitStack() as stack:
                    dependency = replace(opener, stack=stack).published(ranged.name, version)
                    errors = auditor.errors_from(dependency, patched_by)
                yield replace(fit, errors=tuple(errors))
            except InputError as error:
                yield replace(fit, unread=error.what)
            advance()


def _limited(
    name: str, fits: tuple[Fit, ...], auditor: Auditor, vendor: Vendor, reporter: Reporter
) -> tuple[dict[str, bytes], tuple[Fit, ...]]:
    """Return the patch that limits a requirement, and the releases as it leaves them admitted."""
    from wheelmend.auditing.fixes import limit_for

    patches = limit_for(
        auditor.package_with(auditor.changes_by(vendor)), name, fits, vendor, reporter
    )
    limits = Limits.of(auditor.package_with(auditor.changes_by(vendor.with_files(patches))), name)
    return patches, tuple(replace(fit, admitted=limits.admits(fit.version)) for fit in fits)


def _saved_dependencies(
    auditor: Auditor, home: VendorFolder, default_version: Version | None
) -> dict[str, bytes]:
    """Return vendor.toml with the audited dependencies under `[audit]`, unless it has them."""
    from wheelmend.spec.update import with_audit_against

    version = auditor.package.version
    saved = auditor.settings.dependencies_for(version) or []
    by_name = {canonicalize_name(Requirement(text).name): text for text in saved}
    used = {canonicalize_name(p.name): f"{p.name}=={p.version}" for p in auditor.dependencies}
    if {*map(Requirement, used.values())} <= {*map(Requirement, saved)}:
        return {}
    entry = {"versions": f"=={version.public}"} if auditor.settings.against else {}
    files = {**home.vendor.files, **home.initial_files(default_version)}
    packages = list((by_name | used).values())
    return {VENDOR_FILE: with_audit_against(files[VENDOR_FILE], {**entry, "packages": packages})}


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
        unread=after.unread,
        unchecked=not_checked(auditor.package, auditor.dependencies),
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
        return find_or_new_vendor(vendor, specs or (LOCAL_SPECS if fix else None), package, source)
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
        python = target.python or (files.python if isinstance(files, Wheel) else None)
        return Release(files.version, files, backports, python=python)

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

    def published(self, name: str, version: Version) -> Package:
        """Open a release on the index."""
        source = replace(self.source, version=str(version), origin=None)
        return _as_package(self._open(name, source))

    def versions(self, name: str) -> list[Version]:
        """Return a package's releases on the index, oldest first, without yanked or mended ones."""
        target = Target(self.source.python_version, self.source.platform)
        return [
            version
            for version in self.index.versions(name, target)
            if version == unmended(version)
            and not all(file.yanked for file in self.index.release(name, version, target))
        ]

    def history(self, name: str, known: Sequence[Package]) -> Releases:
        """Return a package's final releases on the index, together with those at hand."""
        at_hand = {package.version: package for package in known if package.name == name}

        @cache
        def opened(version: Version) -> Package | None:
            with suppress(InputError):
                return at_hand.get(version) or self.published(name, version)
            return None

        versions = set(at_hand)
        with suppress(InputError):  # a private package may be on no index
            versions.update(version for version in self.versions(name) if not version.is_prerelease)
        return Releases(sorted(versions), opened)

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
        """Open the installed packages that `package` imports or requires."""
        from wheelmend.sources.installed.neighbours import open_neighbours

        neighbours = self.stack.enter_context(open_neighbours(source, self.reporter))
        return neighbours.beside(package.name, imported_by(package) | required_by(package))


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
