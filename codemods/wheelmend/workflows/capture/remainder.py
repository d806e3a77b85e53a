"""What is left to capture when the vendor's patches already make some of the changes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from wheelmend.capturing.changes import Changes
from wheelmend.planner.planning import plan
from wheelmend.planner.result import Outcome
from wheelmend.wheels.distribution import Distribution
from wheelmend.workflows.job import PatchJob


def rest_of(changes: Changes, session: PatchJob) -> tuple[Mapping[str, bytes], Changes]:
    """The files to capture against, and the changes to them.

    Repeating an earlier patch's edits would leave the new one half applied in every build.
    """
    vendor, upstream = session.vendor, session.wheel
    edited = _Changed(upstream, changes)
    found = plan(vendor, upstream.version, edited, releases=session.releases)
    made = {patch.id for patch in found.having(Outcome.ALREADY_APPLIED)}
    others = [patch.id for patch in vendor.patches if patch.id not in made]
    earlier = plan(vendor.without(others), upstream.version, upstream, releases=session.releases)
    base = _Changed(upstream, Changes(earlier.changes, earlier.executable))
    paths = sorted({*changes.files, *earlier.changes})
    modes = {
        path: now for path, now in changes.executable.items() if now != base.is_executable(path)
    }
    files = {
        path: edited.get(path)
        for path in paths
        if edited.get(path) != base.get(path) or path in modes
    }
    if not earlier.changes or not files:
        return upstream, changes
    names = ", ".join(patch.id for patch in earlier.having(Outcome.APPLIED))
    session.reporter.note(f"Leaving out the changes that other patches make already: {names}")
    return base, Changes(files, modes)


@dataclass(frozen=True, eq=False)
class _Changed(Mapping[str, bytes]):
    upstream: Distribution
    changes: Changes

    def __getitem__(self, path: str) -> bytes:
        content = self.changes.files[path] if path in self.changes.files else self.upstream[path]
        if content is None:
            raise KeyError(path)
        return content

    def __contains__(self, path: object) -> bool:
        if isinstance(path, str) and path in self.changes.files:
            return self.changes.files[path] is not None
        return path in self.upstream

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, dict.fromkeys([*self.upstream, *self.changes.files]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def is_executable(self, path: str) -> bool:
        before = path in self.upstream and self.upstream.is_executable(path)
        return self.changes.executable.get(path, before)
