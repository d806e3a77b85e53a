"""Plans chosen patches on many releases, and plans the same files only once."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.version import Version

from wheelmend.editing.workspace import Releases
from wheelmend.planner.planning import plan, plan_source
from wheelmend.planner.result import PatchResult, Plan
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.survey.snapshot import Observations, Snapshot
from wheelmend.workflows.vendors.ranges import unbounded

Results = tuple[PatchResult, ...]


class Trials:
    """Safe to share between threads. `donors` is only ever used by one at a time."""

    def __init__(self, vendor: Vendor, donors: Releases) -> None:
        self._vendor = vendor
        self._donors = donors
        self._earlier: dict[object, list[tuple[Observations, Results]]] = defaultdict(list)
        self._lock = threading.Lock()

    def run(
        self,
        patches: Sequence[Patch],
        version: Version,
        files: Snapshot,
        tree: Mapping[str, bytes] | None,
    ) -> Results:
        """The results if just these patches were for this release. `tree` is its sdist, unbuilt."""
        whole, donors = self._vendor, self._donors
        vendor = _Selection(whole.name, whole.files, whole.executables, patches)
        with self._lock:
            if tree is not None and needs_source(patches, version):
                built_with = plan_source(vendor, version, tree, releases=donors)
                built = _as_built(files, tree, built_with)
                return plan(vendor, version, built, releases=donors, built_with=built_with).patches
            # A release's version matters only in that it selects edits, or leaves a patch none.
            task = tuple((patch, tuple(patch.edits_for(version)) or version) for patch in patches)
            for observed, results in self._earlier[task]:
                if observed.hold_for(files):
                    return results
            watched = Snapshot(files)
            results = plan(vendor, version, watched, releases=donors).patches
            self._earlier[task].append((watched.observed, results))
            return results


@dataclass(frozen=True, eq=False)
class _Selection(Vendor):
    """A vendor with only some of its patches, each for every version."""

    chosen: Sequence[Patch] = ()

    @cached_property
    def patches(self) -> tuple[Patch, ...]:
        return tuple(map(unbounded, self.chosen))


def needs_source(patches: Sequence[Patch], version: Version) -> bool:
    """Whether an edit for this release is made before the build."""
    return any(edit.before_build for patch in patches for edit in patch.edits_for(version).values())


def _as_built(files: Snapshot, tree: Mapping[str, bytes], built_with: Plan) -> Snapshot:
    """The wheel's files, with the source edits in those that the build only copies."""
    edited = {
        path: new
        for source, new in built_with.changes.items()
        for path in _endings(source)
        if new is not None and path in files and files[path] == tree.get(source)
    }
    return Snapshot(files, changes=edited)


def _endings(path: str) -> list[str]:
    steps = path.split("/")
    return ["/".join(steps[start:]) for start in range(len(steps))]
