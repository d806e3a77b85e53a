"""Works out which patches the edited files hold already, and what is new on top of those."""

from collections.abc import Collection, Iterable, Mapping

from wheelmend.capturing.changes import Changes
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError
from wheelmend.planner.planning import trace
from wheelmend.planner.result import Outcome
from wheelmend.spec.order import with_dependencies
from wheelmend.workflows.capture.applied import AppliedPatches


def patches_in(edited: Overlay, applied: AppliedPatches, *, known: Collection[str]) -> set[str]:
    """Return the ids of the patches that the edited files hold: those `known`, and any others.

    A new patch that repeats an earlier patch's edits would be half applied in every build.
    """
    candidates = set()
    for name, step in applied.steps.items():
        if name not in known and all(path in edited.changes for path in step.result.paths):
            candidates.add(name)
    found = [name for name in candidates if _is_in(edited, name, applied)]
    # A patch may hide the result of one that it depends on.
    return {*known, *(candidates & with_dependencies(found, applied.vendor.patches))}


def _is_in(edited: Overlay, patch_id: str, applied: AppliedPatches) -> bool:
    job = applied.job
    alone = applied.vendor.without(applied.trace.steps.keys() - {patch_id})
    # The edited files come from upstream's, so a patch that seems to be in them needs no proof.
    result = trace(
        alone, job.wheel.version, edited, releases=job.releases, known_applied=[patch_id]
    )
    return bool(result.plan.having(Outcome.ALREADY_APPLIED))


def require_as_unpacked(recorded: Mapping[str, str], applied: AppliedPatches) -> None:
    """Raise unless the patches of an unpacked folder still give the files that they gave then."""
    if not recorded:
        return
    changed = [name for name in recorded if name not in applied.steps]
    if not changed:
        digests = applied.keeping(recorded).digests()
        changed = [name for name in recorded if digests.get(name) != recorded[name]]
    if changed:
        raise InputError(
            f"the patch {changed[0]} was changed or removed after this folder was unpacked",
            where="--edited",
            hint="A capture would undo that. Run `wheelmend unpack --patched` into a new folder, "
            "and copy your edits there.",
        )


def changes_between(old: Overlay, new: Overlay, paths: Iterable[str]) -> Changes:
    """Return what differs between two states of these files."""
    files = {}
    modes = {}
    for path in sorted(set(paths)):
        if path in new.executable and new.is_executable(path) != old.is_executable(path):
            modes[path] = new.is_executable(path)
        if path in modes or new.get(path) != old.get(path):
            files[path] = new.get(path)
    return Changes(files, modes)
