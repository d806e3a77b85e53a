"""Opens the releases that a rebase may start from. Nothing from the index is built."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property

from packaging.version import Version

from wheelmend.errors import InputError
from wheelmend.planner.release import Release
from wheelmend.progress import Reporter
from wheelmend.rebasing.bases import AnyRelease, applied
from wheelmend.sources.index.releases import Index
from wheelmend.sources.installed.search import NotInstalledError
from wheelmend.sources.reading import ReleaseReader
from wheelmend.sources.request import Source, WrongPackageError
from wheelmend.sources.resolve import open_project
from wheelmend.sources.target import Target
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.release import open_backports, open_release


@dataclass(frozen=True)
class IndexHistory:
    """A package's `History`. Its releases stay open until `stack` is closed.

    Attributes:
        platform: Decides which of a release's wheels is read.
        base: The base that the user named, if any.
        is_private: Whether to ask no index, since the name there may be a stranger's.
        of_projects: Whether to give the releases before their build.
    """

    vendor: Vendor
    index: Index
    platform: Target
    base: Source | None
    stack: ExitStack
    reporter: Reporter
    is_private: bool
    of_projects: bool = False

    @cached_property
    def versions(self) -> list[Version]:
        """The releases on the index, oldest first. A vendor's own build may be on no index."""
        if not self.is_private:
            with suppress(InputError):
                return self.index.versions(self.vendor.package, self.platform)
        return []

    @cached_property
    def given(self) -> AnyRelease | None:
        """The base that the user named, if any."""
        if self.base is None:
            return None
        if not self.base.origin:
            release = self.read(self.base.version or "")
        elif self.of_projects:
            release = self.project(self.base)
        else:
            try:
                opening = open_release(self.vendor, self.base, self.reporter)
                release = self.stack.enter_context(opening)
            except (NotInstalledError, WrongPackageError) as error:
                # An upgrade passes over a package that the new source lacks, but not over this.
                raise InputError(error.what, where="--base-from", hint=error.hint) from None
        if release is None:
            hint = "Give --base-from an sdist, a project folder or a git URL."
            raise InputError("the `before_build` edits need the base's source code", hint=hint)
        return release

    def read(self, version: Version | str) -> AnyRelease | None:
        """Return a release from the index, or None if it has no sdist and a project is needed."""
        files = self._reader.files(version)
        wheel = Release(files.version, files, self._backports)
        if not self._has_project_edits:
            return wheel
        unbuilt = self.stack.enter_context(self._reader.open_sdist(version))
        if unbuilt is None:
            return None if self.of_projects else wheel
        project = Release(files.version, unbuilt, self._backports, is_project=True)
        if self.of_projects:
            return project
        return replace(wheel, built_with=applied(self.vendor, project).finish())

    def project(self, source: Source) -> AnyRelease | None:
        """Return a source before its build. None if it is built, or no edit is made then."""
        if not self._has_project_edits:
            return None
        vendor = self.vendor
        opening = open_project(vendor.package, source, vendor.pins, self.index, self.reporter)
        found = self.stack.enter_context(opening)
        return Release(*found, self._backports, is_project=True) if found else None

    @property
    def _has_project_edits(self) -> bool:
        return any(edit.before_build for patch in self.vendor.patches for edit in patch.edits)

    @cached_property
    def _backports(self) -> Callable[[str], Mapping[str, bytes]]:
        return self.stack.enter_context(open_backports(self.vendor, self.index, self.platform))

    @cached_property
    def _reader(self) -> ReleaseReader:
        reader = ReleaseReader(self.index, self.vendor.package, self.platform, self.vendor.pins)
        return self.stack.enter_context(reader)
