"""The patches that a capture builds on: which ones the edited files hold, and what is new."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from hashlib import sha256
from itertools import takewhile

from wheelmend.capturing.changes import Changes, changes_between
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError
from wheelmend.planner.release import Release
from wheelmend.planner.result import Outcome
from wheelmend.planner.series import Series
from wheelmend.planner.steps import PatchStep
from wheelmend.planner.verdict import require_no_failure
from wheelmend.spec.order import with_dependencies
from wheelmend.spec.vendor import Vendor

Digests = Mapping[str, str]
"""For each patch that an unpacked folder holds, a hash of the files that it gave."""


def applied(vendor: Vendor, release: Release[Mapping[str, bytes]]) -> Series:
    """Return the release after all of a vendor's patches. Raise if one fails."""
    series = Series.start(vendor, release).apply_all()
    require_no_failure(series.finish(), vendor, release.version)
    return series


def applied_through(patch_id: str, vendor: Vendor, release: Release[Mapping[str, bytes]]) -> Series:
    """Return the release after the patches up to this one. Those after it need not fit."""
    later = vendor.patches[vendor.patches.index(vendor.patch(patch_id)) + 1 :]
    series = applied(vendor.without([patch.id for patch in later]), release)
    _require_change_by(patch_id, series)
    return series


def changing_steps(series: Series) -> dict[str, PatchStep]:
    """Return the step of each patch that changed a file, by id, in order."""
    return {name: step for name, step in series.steps.items() if step.result.paths}


def digests_of(series: Series) -> dict[str, str]:
    """Return for each patch a hash of the files that it leaves. Its wording does not count."""
    digests = {}
    for name, step in changing_steps(series).items():
        written = [(path, step.after.get(path)) for path in sorted(step.result.paths)]
        digests[name] = sha256(repr(written).encode()).hexdigest()
    return digests


def split_changes(
    edited: Overlay, series: Series, patch_id: str, held: Digests, *, amend: bool
) -> tuple[Series, Changes]:
    """Return the patches of a series that the edited files hold, and the rest of the changes.

    A new patch that repeated an earlier patch's edits would be half applied in every build.
    """
    unchanged = takewhile(lambda name: amend or name != patch_id, held)
    _require_as_unpacked({name: held[name] for name in unchanged}, series)
    base = _keeping({*held, *_patches_in(edited, series, known=held)}, series)
    if amend and patch_id not in changing_steps(base):
        _require_change_by(patch_id, series)
        raise InputError(
            f"the edited files do not hold {patch_id} as it is written",
            hint=f"Edit a folder from `wheelmend unpack {series.vendor.name} --patched --through "
            f"{patch_id}`, or replace the whole patch with --force.",
        )
    return base, changes_between(base.files, edited, [*edited.changes, *base.files.changes])


def _keeping(patch_ids: Collection[str], series: Series) -> Series:
    """Return the release after only these patches of a series."""
    others = [name for name in changing_steps(series) if name not in patch_ids]
    return applied(series.vendor.without(others), series.release) if others else series


def _patches_in(edited: Overlay, series: Series, *, known: Collection[str]) -> set[str]:
    """Return the patches, other than those `known`, whose result the edited files hold."""
    candidates = {
        name: step.patch
        for name, step in changing_steps(series).items()
        if name not in known and all(path in edited.changes for path in step.result.paths)
    }
    start = Series.start(series.vendor, replace(series.release, files=edited))
    found = []
    for name, patch in candidates.items():
        # The edited files come from upstream's, so a patch that seems to be in them needs no proof.
        _, step = start.apply(patch, known_applied=True)
        if step.result.outcome is Outcome.ALREADY_APPLIED:
            found.append(name)
    # A patch may hide the result of one that it depends on.
    return candidates.keys() & with_dependencies(found, series.vendor.patches)


def _require_as_unpacked(held: Digests, series: Series) -> None:
    """Raise unless the patches of an unpacked folder still give the files that they gave then."""
    steps = changing_steps(series)
    changed = [name for name in held if name not in steps]
    if held and not changed:
        digests = digests_of(_keeping(held, series))
        changed = [name for name in held if digests.get(name) != held[name]]
    if changed:
        raise InputError(
            f"the patch {changed[0]} was changed or removed after this folder was unpacked",
            where="--edited",
            hint="A capture would undo that. Run `wheelmend unpack --patched` into a new folder, "
            "and copy your edits there.",
        )


def _require_change_by(patch_id: str, series: Series) -> None:
    result = series.steps[patch_id].result
    if not result.paths and result.outcome is Outcome.APPLIED:
        raise InputError(
            f"{patch_id} has only `before_build` edits, which --amend cannot change",
            hint="Capture the change as a new patch, or edit the patch file.",
        )
    if not result.paths:
        raise InputError(
            f"{patch_id} changes no file of {series.release.version}: it is {result.outcome}",
            hint="Name a release that it applies to, with --version or --from.",
        )
