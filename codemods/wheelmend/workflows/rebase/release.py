"""One side of a release: its wheel, or the source tree that `before_build` edits work on."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass

from packaging.version import Version

from wheelmend.editing.edit import Edit
from wheelmend.editing.workspace import Releases, Workspace
from wheelmend.planner.planning import trace
from wheelmend.planner.result import Plan
from wheelmend.planner.steps import Trace
from wheelmend.progress import Reporter
from wheelmend.sources.index.releases import Index
from wheelmend.sources.project.copy import ProjectCopy
from wheelmend.sources.request import Source
from wheelmend.sources.resolve import open_package
from wheelmend.sources.scratch import scratch_folder
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.job import PatchJob


@dataclass(frozen=True, eq=False)
class Release:
    """The files of a release. The other attributes are as `trace` takes them."""

    version: Version
    files: Mapping[str, bytes]
    releases: Releases
    built_with: Plan | None = None
    before_build: bool = False

    @classmethod
    def of(cls, job: PatchJob) -> "Release":
        """Return a job's wheel, once its hash is checked."""
        job.wheel.verify()
        return cls(job.wheel.version, job.wheel, job.releases, job.built_with)

    @property
    def is_prebuilt(self) -> bool:
        """Whether this is a wheel that no edits before the build were tried on."""
        return not self.before_build and self.built_with is None

    def trace(self, vendor: Vendor) -> Trace:
        """Plan the vendor's patches on these files."""
        return trace(
            vendor,
            self.version,
            self.files,
            releases=self.releases,
            built_with=self.built_with,
            before_build=self.before_build,
        )

    def edits_of(self, patch: Patch) -> dict[int, Edit]:
        """Return the patch's edits for these files, by number, whatever its own range is."""
        edits = patch.edits_for(self.version).items()
        return {number: edit for number, edit in edits if edit.before_build == self.before_build}

    def workspace(self, vendor: Vendor) -> Workspace:
        """Return these files, ready for the vendor's edits."""
        return Workspace(
            self.files,
            payloads=vendor.files,
            executable_payloads=vendor.executables,
            releases=self.releases,
        )


def has_source_edits(vendor: Vendor) -> bool:
    """Return whether any of the vendor's edits is made before the build."""
    return any(edit.before_build for patch in vendor.patches for edit in patch.edits)


@dataclass(frozen=True)
class TreeOpener:
    """Opens source trees without building them. `stack` removes them."""

    vendor: Vendor
    index: Index
    releases: Releases
    stack: ExitStack
    reporter: Reporter

    def open(self, source: Source) -> Release | None:
        """Return a source's tree, or None if the source is built already."""
        opening = open_package(
            self.vendor.package,
            source,
            pins=self.vendor.pins,
            before_build=self,
            index=self.index,
            reporter=self.reporter,
        )
        try:
            with opening:
                return None
        except _StopBuild as stop:
            return stop.tree

    def edit(self, copy: ProjectCopy, find_version: Callable[[], Version]) -> None:
        """Keep the project that is about to be built, and stop the build."""
        tree = copy.duplicate(self.stack.enter_context(scratch_folder()) / "source")
        raise _StopBuild(Release(find_version(), tree, self.releases, before_build=True))

    def check_version(self, copy: ProjectCopy, built: Version) -> None:
        """Accept any version. No build gets this far."""


@dataclass
class _StopBuild(Exception):  # noqa: N818 (it is no error)
    tree: Release
