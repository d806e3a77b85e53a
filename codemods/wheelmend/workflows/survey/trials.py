"""Plans chosen patches on many releases, and reuses a result where the files are the same."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence

from packaging.version import Version

from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Releases
from wheelmend.planner.planning import plan, trace
from wheelmend.planner.result import PatchResult, Plan
from wheelmend.spec.patch import Patch
from wheelmend.spec.vendor import Vendor
from wheelmend.workflows.survey.snapshot import Observations, Snapshot

Results = tuple[PatchResult, ...]


class Trials:
    """Tries patches on releases, whatever the patches' ranges say.

    It is safe to share between threads. Only one thread at a time calls `releases`.
    """

    def __init__(self, vendor: Vendor, releases: Releases) -> None:
        self._vendor = vendor
        self._releases = releases
        self._earlier: dict[object, list[tuple[Observations, Results]]] = defaultdict(list)
        self._lock = threading.Lock()

    def run(
        self,
        patches: Sequence[Patch],
        version: Version,
        files: Snapshot,
        tree: Mapping[str, bytes] | None,
    ) -> Results:
        """Return the results of just these patches on a release. `tree` is its unbuilt sdist."""
        others = [patch.id for patch in self._vendor.patches if patch not in patches]
        vendor = self._vendor.without(others)
        with self._lock:
            if tree is not None and needs_source(patches, version):
                return self._plan_with_source(vendor, version, files, tree)
            earlier = self._earlier[_cache_key(patches, version)]
            for observed, results in earlier:
                if observed.hold_for(files):
                    return results
            watched = Snapshot(files)
            results = self._plan(vendor, version, watched)
            earlier.append((watched.observed, results))
            return results

    def _plan_with_source(
        self, vendor: Vendor, version: Version, files: Snapshot, tree: Mapping[str, bytes]
    ) -> Results:
        """Plan the edits of the source tree, and then those of the wheel, without a build."""
        source = trace(
            vendor, version, tree, releases=self._releases, ignore_ranges=True, before_build=True
        )
        return self._plan(vendor, version, _as_built(files, tree, source.changes), source.plan)

    def _plan(
        self,
        vendor: Vendor,
        version: Version,
        files: Mapping[str, bytes],
        built_with: Plan | None = None,
    ) -> Results:
        return plan(
            vendor,
            version,
            files,
            releases=self._releases,
            built_with=built_with,
            ignore_ranges=True,
        ).patches


def needs_source(patches: Sequence[Patch], version: Version) -> bool:
    """Return whether any edit for this release is made before the build."""
    return any(edit.before_build for patch in patches for edit in patch.edits_for(version).values())


def _cache_key(patches: Sequence[Patch], version: Version) -> tuple[object, ...]:
    """Return a key that is equal for the releases on which the same edits are tried."""
    key: list[object] = []
    for patch in patches:
        numbers = tuple(patch.edits_for(version))
        if numbers:
            key.append((patch, numbers))
        else:  # the patch fails, with a message that names the version
            key.append((patch, version))
    return tuple(key)


def _as_built(
    files: Snapshot, tree: Mapping[str, bytes], source_changes: Mapping[str, bytes | None]
) -> Overlay:
    """Return the wheel's files, with the source edits in those that the build only copies."""
    edited = {}
    for source_path, new in source_changes.items():
        if new is None:
            continue
        for path in _path_endings(source_path):
            if path in files and files[path] == tree.get(source_path):
                edited[path] = new
    return Overlay(files, edited)


def _path_endings(path: str) -> list[str]:
    """Return `src/a/b.py`, `a/b.py` and `b.py` for `src/a/b.py`."""
    names = path.split("/")
    return ["/".join(names[start:]) for start in range(len(names))]
