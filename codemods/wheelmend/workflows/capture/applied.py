"""A vendor's patches as they apply to one release: what a new patch is captured on top of."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import InputError
from wheelmend.planner.planning import trace
from wheelmend.planner.steps import PatchStep, Trace
from wheelmend.planner.verdict import require_no_failure
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.job import PatchJob


@dataclass(frozen=True)
class AppliedPatches:
    """Some patches, none of which fails, and what they make of the job's wheel."""

    job: PatchJob
    vendor: Vendor
    trace: Trace

    @classmethod
    def of(cls, job: PatchJob, vendor: Vendor) -> "AppliedPatches":
        """Apply a vendor's patches to the job's wheel. Raise if one fails."""
        wheel = job.wheel
        traced = trace(
            vendor, wheel.version, wheel, releases=job.releases, built_with=job.built_with
        )
        require_no_failure(traced.plan, vendor, wheel.version)
        return cls(job, vendor, traced)

    @cached_property
    def steps(self) -> dict[str, PatchStep]:
        """The step of each patch that changed a file, by id, in the order of application."""
        return {name: step for name, step in self.trace.steps.items() if step.result.paths}

    @cached_property
    def files(self) -> Overlay:
        """The release's files with the patches applied."""
        return Overlay(self.job.wheel, self.trace.changes, self.trace.after.executable)

    def keeping(self, patch_ids: Collection[str]) -> "AppliedPatches":
        """Return the result of only these patches."""
        others = [name for name in self.steps if name not in patch_ids]
        return self.of(self.job, self.vendor.without(others)) if others else self

    def require_change_by(self, patch_id: str) -> None:
        """Raise unless this patch changes a file of the release."""
        if patch_id not in self.steps:
            outcome = self.trace.steps[patch_id].result.outcome
            raise InputError(
                f"{patch_id} changes no file of {self.job.wheel.version}: it is {outcome}",
                hint="Name a release that it applies to, with --version or --from.",
            )

    def digests(self) -> dict[str, str]:
        """Return for each patch a hash of the files that it leaves. Its wording does not count."""
        digests = {}
        for name, step in self.steps.items():
            written = [(path, step.after.get(path)) for path in sorted(step.result.paths)]
            digests[name] = sha256(repr(written).encode()).hexdigest()
        return digests

    def workspace_on(self, files: Overlay) -> Workspace:
        """Return a workspace for making single edits of these patches on other files."""
        version = self.job.wheel.version
        patches = [self.vendor.patch(name) for name in self.steps]
        return Workspace(
            files,
            payloads=self.vendor.files,
            executable_payloads=self.vendor.executables,
            releases=self.job.releases,
            edits=tuple(edit for patch in patches for edit in patch.edits_for(version).values()),
        )
