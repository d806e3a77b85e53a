"""`adopt`: `capture --drift` for each package of an environment or an image."""

import hashlib
import os
import posixpath
from collections.abc import Collection, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from packaging.utils import canonicalize_name

from wheelmend.disk import scratch_folder, sha256_of
from wheelmend.errors import InputError, NothingToFixError, WheelmendError
from wheelmend.formats.litter import is_litter
from wheelmend.formats.selection import Selection
from wheelmend.formats.versions import unmended
from wheelmend.formats.wording import list_some
from wheelmend.progress import SILENT, Reporter
from wheelmend.sources.artifact import best_for
from wheelmend.sources.index.releases import Index, NotOnIndexError
from wheelmend.sources.installed.environment import Environment
from wheelmend.sources.installed.locate import LocatedInstall
from wheelmend.sources.installed.recorded import listed_files
from wheelmend.sources.inventory import open_environment
from wheelmend.sources.reading import peek
from wheelmend.sources.request import Source, is_installed_source
from wheelmend.sources.target import Target
from wheelmend.wheels.reader import Wheel, open_wheel
from wheelmend.wheels.undo import RestoredWheel, restore_upstream
from wheelmend.workflows.capture import Capture, capture
from wheelmend.workflows.drift import drift_of, is_same_build, pristine_source
from wheelmend.workflows.vendors import LOCAL_SPECS, load_vendors, package_of_archive

_START_UP_MODULES = ("sitecustomize.py", "usercustomize.py")
_PART_OF_ANY_ENVIRONMENT = ("_virtualenv.py", "_virtualenv.pth", "README.txt", ".lock", "bin")
_OWN_BUILDERS = ("conda", "debian", "rpm")


@dataclass(frozen=True)
class Adoption:
    """The result of `adopt`.

    Attributes:
        captured: The new patch of each package that was edited.
        known: The edited packages whose vendors had all the edits already.
        failed: The error for each package that may be edited, and could not be captured.
        not_captured: What no patch can hold, with the reason, by its path or its package.
        not_compared: The packages that have no untouched copy. They do match their own RECORD.
        vendors: The names of the vendors of `captured` and `known`, to give to `apply`.
    """

    captured: dict[str, Capture] = field(default_factory=dict)
    known: list[str] = field(default_factory=list)
    failed: dict[str, WheelmendError] = field(default_factory=dict)
    not_captured: dict[str, str] = field(default_factory=dict)
    not_compared: list[str] = field(default_factory=list)
    vendors: list[str] = field(default_factory=list)


def adopt(
    source: Source,
    *,
    pristine: str | None = None,
    specs: str | os.PathLike[str] | None = None,
    allow_undefined: Collection[str] = (),
    allow_redefined: Collection[str] = (),
    reporter: Reporter = SILENT,
) -> Adoption:
    """Write a patch for each package that was edited by hand. One failure stops no other.

    Args:
        source: The environment, container or image. Its `include` and `exclude` decide on
            doubtful files.
        pristine: The same without the edits, or one package's wheel or sdist.
            A package that it lacks is compared with its release on the index.
        specs: The folder that holds the vendor folders.
        allow_undefined: The names that the edits may leave undefined.
        allow_redefined: The names that they may shadow or define again.
        reporter: Receives progress and warnings.

    Returns:
        The new patches, and what they do not hold. See its `failed`.

    Raises:
        InputError: A source cannot be read, or is of the wrong kind.
    """
    if not is_installed_source(source.origin or ""):
        hint = "Give --from env:PYTHON, env:SITE_DIR, container:NAME or image:NAME."
        raise InputError("there is nothing installed to adopt", hint=hint)
    if pristine and not (is_installed_source(pristine) or package_of_archive(pristine)):
        hint = "Give an environment, a container, an image, a wheel or an sdist."
        raise InputError("this cannot be compared with", where="--pristine", hint=hint)
    with ExitStack() as stack:

        def opened(origin: str | None) -> Environment:
            whole = open_environment(replace(source, origin=origin), reporter, keep=lambda _: True)
            return stack.enter_context(whole)

        adopter = _Adopter(
            source=replace(source, version=None, site_dir=None),
            edited=opened(source.origin),
            base=opened(pristine) if pristine and is_installed_source(pristine) else None,
            pristine=pristine,
            index=stack.enter_context(Index(offline=source.offline, reporter=reporter)),
            specs=Path(specs or LOCAL_SPECS),
            allow_undefined=allow_undefined,
            allow_redefined=allow_redefined,
            reporter=reporter,
        )
        return adopter.run()


@dataclass(frozen=True)
class _Adopter:
    source: Source
    edited: Environment
    base: Environment | None
    pristine: str | None
    index: Index
    specs: Path
    allow_undefined: Collection[str]
    allow_redefined: Collection[str]
    reporter: Reporter
    result: Adoption = field(default_factory=Adoption)

    def run(self) -> Adoption:
        packages, owned = self.edited.packages, set()
        with self.reporter.counted_work("Comparing packages", len(packages)) as advance:
            for package in packages:
                try:
                    found = self.edited.locate(package)
                    members = found.installation.members.values()
                    owned |= {member.file.location for member in members if member.file}
                    with scratch_folder() as scratch:
                        self._adopt(found, scratch)
                except WheelmendError as error:
                    self.result.failed[package] = error
                advance()
        for package in self.base.packages if self.base else ():
            if package not in packages:
                self.result.not_captured[package] = "it was uninstalled"
        for path in _unowned(self.edited, owned):
            if not self._base_has(path):
                self.result.not_captured[path] = "it belongs to no package"
        return self.result

    def _adopt(self, found: LocatedInstall, scratch: Path) -> None:
        package, packed = found.package, found.installation.pack(scratch / "edited")
        for copy in found.shadows():
            self.result.not_captured[copy] = f"it is imported in place of the installed {package}"
        with open_wheel(packed) as wheel:
            installed = restore_upstream(wheel)
            if isinstance(installed, RestoredWheel):
                fixes = list_some([fix.id for fix in installed.fixes])
                self.result.not_captured[package] = f"use the specs of its earlier fixes: {fixes}"
            source = replace(self.source, origin=str(packed), version=str(installed.version))
            origin = self._pristine_for(installed, scratch)
            if origin is None:
                is_edited = self._differs_from_index(found, installed, source)
            elif origin.endswith(".whl") and Path(origin).is_file():
                with open_wheel(origin) as pristine:
                    is_edited = _differs(installed, restore_upstream(pristine))
            else:
                is_edited = True  # `capture` fetches or builds it, and finds out
            patch_id = _id_for(installed)
        if is_edited:
            self._capture(package, patch_id, source, origin)
        if package in self.result.captured and origin is None and not _has_drifted(found):
            self.reporter.note(
                f"{package} differs from the index's release, and not from its own RECORD. "
                "If it is your base's own build, delete that patch, and give --pristine."
            )

    def _pristine_for(self, installed: Wheel, scratch: Path) -> str | None:
        """Return the untouched copy that `--pristine` has of a package, as a `--from` value."""
        package = installed.name
        if not self.base:
            is_named = canonicalize_name(package_of_archive(self.pristine or "") or "") == package
            return self.pristine if is_named else None
        if package in self.base.packages:
            untouched = self.base.locate(package).installation
            if unmended(untouched.version) == installed.version:
                return str(untouched.pack(scratch / "pristine"))
        self.result.not_captured[package] = f"install {installed.version}, which the base lacks"
        return None

    def _differs_from_index(self, found: LocatedInstall, installed: Wheel, source: Source) -> bool:
        """Compare with the index's wheel of this very build. Little but its directory is read."""
        package, release = installed.name, pristine_source(installed, source, None)
        target, file = Target(release.python_version, release.platform), None
        installer = found.fs.text(f"{found.installation.marker.path}/INSTALLER").strip()
        if installer not in _OWN_BUILDERS:
            with suppress(NotOnIndexError):
                files = self.index.release(package, installed.version, target)
                file = best_for(
                    target, [each for each in files if each.version == installed.version]
                )
        if file and file.is_wheel:
            with peek(self.index, package, file.version, target) as wheel:
                if isinstance(wheel, Wheel) and is_same_build(installed, wheel):
                    return _differs(installed, wheel)
        if not _has_drifted(found):
            self.result.not_compared.append(package)
            return False
        if file and not file.is_wheel:
            return True  # `capture` builds the sdist
        hint = "Name the untouched image, environment or wheel with --pristine."
        if self.pristine:
            hint = (
                "What you gave --pristine lacks it too. Give an image or environment in which it "
                "is installed and not yet edited, such as your Dockerfile without its edits."
            )
        raise InputError(
            f"{package} {installed.version} was edited, and no index has this build of it",
            where=self.edited.fs.label,
            hint=hint,
        )

    def _capture(self, package: str, stem: str, source: Source, pristine: str | None) -> None:
        vendors = load_vendors(self.specs) if self.specs.is_dir() else []
        own = [vendor.name for vendor in vendors if vendor.package == package]
        name = own[0] if own else package.replace("-", "_")
        ids = (f"{stem}_{number}".removesuffix("_1") for number in count(1))
        patch_id = next(free for free in ids if not (self.specs / name / f"{free}.toml").exists())
        try:
            self.result.captured[package] = capture(
                name,
                patch_id,
                source,
                drift=True,
                pristine=pristine,
                specs=self.specs,
                package=package,
                allow_undefined=self.allow_undefined,
                allow_redefined=self.allow_redefined,
                reporter=self.reporter,
            )
        except NothingToFixError:
            if not own:
                return
            self.result.known.append(package)
        self.result.vendors.append(name)

    def _base_has(self, path: str) -> bool:
        """Return whether a site folder of the base has the same file or folder."""
        if not self.base:
            return False
        name, wanted = posixpath.basename(path), _contents(self.edited, path)
        return any(_contents(self.base, f"{site}/{name}") == wanted for site in self.base.sites)


def _id_for(edited: Wheel) -> str:
    """Return an id that depends on the files, so that two teams' edits get two ids."""
    checksums = sorted((path, member.crc) for path, member in edited.members.items())
    return f"adopted_{hashlib.sha256(ascii(checksums).encode()).hexdigest()[:6]}"


def _has_drifted(found: LocatedInstall) -> bool:
    drift = found.installation.drift
    return bool(drift.modified or drift.missing or drift.unrecorded)


def _differs(installed: Wheel, pristine: Wheel) -> bool:
    """Return whether `capture` would find anything. It decides on the doubtful files itself."""
    return bool(drift_of(installed, pristine, Selection(include=["**"])).files)


def _unowned(environment: Environment, owned: set[str]) -> Iterator[str]:
    """Yield what lies in a site folder and belongs to no package, such as a `.pth` file."""
    fs = environment.fs
    markers = [marker for installs in environment.packages.values() for marker in installs]
    listed = {f"{marker.site}/{row.path}" for marker in markers for row in listed_files(fs, marker)}
    paths = {*owned, *listed, *(marker.path for marker in markers)}
    for site in environment.sites:
        inside = (path.removeprefix(f"{site}/") for path in paths if path.startswith(f"{site}/"))
        known = {*_PART_OF_ANY_ENVIRONMENT, *(path.partition("/")[0] for path in inside)}
        # The standard library is on the search path too.
        has_packages = site.endswith("-packages") or any(marker.site == site for marker in markers)
        for name in fs.names(site):
            if (
                name not in known
                and not is_litter(name)
                and (has_packages or name in _START_UP_MODULES)
            ):
                yield f"{site}/{name}"


def _contents(environment: Environment, path: str) -> dict[str, str]:
    """Return the hash of a file, or of each file below a folder."""
    file = environment.fs.file(path)
    files = {"": file} if file else environment.fs.tree(path)
    return {name: sha256_of(file.local) for name, file in files.items() if not is_litter(name)}
