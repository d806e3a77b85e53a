"""Makes a vendor's `before_build` edits on a project that is about to be built.

All other edits are made afterwards, on the wheel.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelmend.errors import InputError, PatchError
from wheelmend.planner.release import Release
from wheelmend.planner.result import Outcome, Plan
from wheelmend.planner.verdict import require_no_failure
from wheelmend.progress import Reporter
from wheelmend.spec.vendor import Vendor

if TYPE_CHECKING:
    from wheelmend.sources.project.copy import ProjectCopy


class SourceEditor:
    """The `before_build` argument of `open_package`, for one vendor.

    Attributes:
        plan: The edits that were made. None if nothing was built or no patch has such an edit.
    """

    def __init__(
        self, vendor: Vendor, releases: Callable[[str], Mapping[str, bytes]], reporter: Reporter
    ) -> None:
        self.plan: Plan | None = None
        self._version: Version | None = None
        self._vendor = vendor
        self._releases = releases
        self._reporter = reporter

    def edit(self, copy: "ProjectCopy", find_version: Callable[[], Version]) -> None:
        """Make the `before_build` edits for the project's version. Raise if one fails."""
        from wheelmend.planner.series import Series

        vendor = self._vendor
        if not vendor.patches_before_build:
            return
        version = find_version()
        project = Release(version, copy, self._releases, is_project=True)
        plan = Series.start(vendor, project).apply_all().finish()
        require_no_failure(plan, vendor, version)
        for patch in plan.having(Outcome.APPLIED):
            self._reporter.note(f"{patch.id}: edited {', '.join(patch.paths)} before the build")
        for warning in plan.warnings:
            self._reporter.warn(warning)
        copy.apply(plan.changes, plan.executable)
        self.plan = plan
        self._version = version

    def check_version(self, copy: "ProjectCopy", built: Version) -> None:
        """Raise if the build gave another version than the edits were chosen for.

        A build may add a local part, such as +cu118, if that selects the same edits.
        """
        chosen_for = self._version
        if self.plan is None or chosen_for is None:
            return
        if self.plan.changes and Version(built.public) != Version(chosen_for.public):
            raise PatchError(
                f"the source is {chosen_for}, but its `before_build` edits made it {built}",
                where=copy.label,
                hint="Edits must leave the version alone. If they do, correct --version.",
            )
        if self._edits_for(built) != self._edits_for(chosen_for):
            raise InputError(
                f"`before_build` edits were chosen for {chosen_for}, and the build gave {built}",
                where=copy.label,
                hint=f"Run it again with --version {built}.",
            )

    def _edits_for(self, version: Version) -> set[tuple[str, int]]:
        """Return the patch id and the number of each `before_build` edit for this version."""
        selected = set()
        for patch in self._vendor.patches:
            if not patch.covers(version):
                continue
            for number, edit in patch.edits_for(version).items():
                if edit.before_build:
                    selected.add((patch.id, number))
        return selected
