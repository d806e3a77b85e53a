"""Works out what is left to capture when the vendor's patches already make some changes."""

from collections.abc import Mapping

from wheelmend.capturing.changes import Changes
from wheelmend.editing.overlay import Overlay
from wheelmend.planner.planning import trace
from wheelmend.planner.result import Outcome
from wheelmend.workflows.job import PatchJob


def rest_of(changes: Changes, job: PatchJob) -> tuple[Mapping[str, bytes], Changes]:
    """Return the files to capture against, and the changes that no other patch makes.

    A new patch that repeats an earlier patch's edits would be half applied in every build.
    """
    vendor, upstream = job.vendor, job.wheel
    edited = Overlay(upstream, changes.files, changes.executable)
    # The edited files come from upstream's, so a patch that seems to be in them needs no proof.
    ids = [patch.id for patch in vendor.patches]
    on_edited = trace(
        vendor, upstream.version, edited, releases=job.releases, known_applied=ids
    ).plan
    absent = [one.id for one in on_edited.patches if one.outcome is not Outcome.ALREADY_APPLIED]
    earlier = trace(vendor.without(absent), upstream.version, upstream, releases=job.releases)
    if not earlier.changes:
        return upstream, changes

    base = Overlay(upstream, earlier.changes, earlier.after.executable)
    modes = {}
    for path, is_executable in changes.executable.items():
        if is_executable != base.is_executable(path):
            modes[path] = is_executable
    files = {}
    for path in sorted({*changes.files, *earlier.changes}):
        if edited.get(path) != base.get(path) or path in modes:
            files[path] = edited.get(path)
    if not files:
        return upstream, changes

    names = ", ".join(patch.id for patch in earlier.plan.having(Outcome.APPLIED))
    job.reporter.note(f"Leaving out the changes that other patches make already: {names}")
    return base, Changes(files, modes)
