"""One `capture`: from the edited files to a new or an amended patch that builds with the others."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wheelmend.capturing.adding import NewPatches, check_range, range_keys
from wheelmend.capturing.amending import amend_patch
from wheelmend.capturing.base import Digests, applied, changing_steps, digests_of, split_changes
from wheelmend.capturing.changes import Changes, require_no_markers, selected
from wheelmend.capturing.patch import CapturedPatch, Options
from wheelmend.capturing.whitespace import sifted
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import InputError, NothingToFixError, PatchError, SpecError
from wheelmend.formats.wording import counted
from wheelmend.planner.release import Release
from wheelmend.planner.result import Outcome
from wheelmend.planner.series import Series
from wheelmend.planner.verdict import FailedPlanError
from wheelmend.progress import Reporter
from wheelmend.spec.order import with_dependencies
from wheelmend.spec.toml import read_toml
from wheelmend.spec.vendor import Vendor

_BEFORE_BUILD = re.compile(rb"(?m)^[^#\n]*\bbefore_build *= *true")


@dataclass(frozen=True)
class Result:
    """A captured patch, ready to be written.

    Attributes:
        series: The release after all the patches.
        whitespace: For each path, the edited lines in which only whitespace changed.
        held: What the unpacked folder must record from now on, so that it can be used again.
    """

    patch: CapturedPatch
    series: Series
    whitespace: Mapping[str, Sequence[int]]
    held: Digests


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked of `capture`, wherever the edited files come from.

    Attributes:
        vendor: All the patches, with any that is to be replaced or amended.
        held: The patches that the edited files were unpacked with.
        first: As for `NewPatches`.
    """

    patch_id: str
    vendor: Vendor
    versions: str | None
    summary: str
    held: Digests
    amend: bool
    ignore_whitespace: bool
    options: Options
    first: Mapping[str, CapturedPatch] = field(default_factory=dict)

    def start(self, release: Release[Mapping[str, bytes]]) -> Series:
        """Apply the patches, but not one that is being replaced, nor those that need it.

        A patch that is amended stays, and so do those that the edited files hold.
        """
        check_range(self.versions, release.version)
        patch_id, held = self.patch_id, self.held
        others = self.vendor.without([patch_id])
        patches = others.patches
        needing = {
            patch.id for patch in patches if patch_id in with_dependencies([patch.id], patches)
        }
        if self.amend:  # the user may have adapted the absent ones to the amended patch already
            return applied(self.vendor.without(needing - held.keys() if held else ()), release)
        if stranded := [name for name in held if name in needing]:
            raise InputError(
                f"the folder also holds {stranded[0]}, which depends on {patch_id}",
                hint=f"Unpack with `--through {patch_id}`, and edit that folder.",
            )
        return applied(others.without(needing), release)

    def capture(self, edited: Overlay, before: Series) -> Result:
        """Return the patch that gives the edited files. `before` comes from `start`."""
        patch_id, reporter = self.patch_id, self.options.reporter
        base, changes = split_changes(edited, before, patch_id, self.held, amend=self.amend)
        changes = selected(changes, base.files, self.options.selection)
        require_no_markers(changes, base.files)
        names = ", ".join(changing_steps(base))
        sets_keys = self.amend and (self.summary or self.versions)
        if names and not (changes.files or self.first or sets_keys):
            raise NothingToFixError(f"the files hold no changes but those of {names}")
        if names and not self.amend:
            reporter.note(f"Capturing on top of {names}")
        changes, whitespace = sifted(changes, base.files, reporter, ignore=self.ignore_whitespace)

        patch, together = (self._amended if self.amend else self._new)(changes, base, before)
        held = self.held
        if patch_id in held:
            vendor = patch.added_to(self.vendor, patch_id)
            absent = {other.id for other in vendor.patches} - {*changing_steps(base), patch_id}
            held = digests_of(applied(vendor.without(absent), base.release))
        return Result(patch, together, whitespace, held)

    def _new(self, changes: Changes, base: Series, before: Series) -> tuple[CapturedPatch, Series]:
        patch_id, keys = self.patch_id, range_keys(self.versions, base.release.version)
        new = NewPatches(base, self.options, self.first)
        new.add(patch_id, {"summary": self.summary or _summary_of(changes), **keys}, changes)
        patch = new.finish()[patch_id]
        vendor = patch.added_to(self.vendor, patch_id)
        has_all = len(vendor.patches) == len(new.series.steps)
        together = new.series if has_all else _require_together(vendor, patch_id, before)
        if old := self.vendor.files.get(f"{patch_id}.toml"):
            _check_what_force_drops(old, patch.data, self.options.reporter)
        return patch, together

    def _amended(
        self, changes: Changes, base: Series, before: Series
    ) -> tuple[CapturedPatch, Series]:
        patch_id, vendor = self.patch_id, self.vendor
        given = {"summary": self.summary, "versions": self.versions}
        keys = {key: value for key, value in given.items() if value}
        patch = amend_patch(patch_id, keys, changes, base, vendor, self.options)
        return patch, _require_together(patch.added_to(vendor, patch_id), patch_id, before)


def _require_together(vendor: Vendor, patch_id: str, before: Series) -> Series:
    """Apply all the patches. Raise unless this one and all that applied before still do."""
    hint = (
        f"To build on another patch, edit a folder from `wheelmend unpack {vendor.name} "
        "--patched`. To change one, capture that folder with --amend."
    )
    try:
        together = applied(vendor, before.release)
    except FailedPlanError as error:
        error.what = f"{patch_id} does not build with the other patches, so nothing was written"
        failed = {result.id for result in error.plan.having(Outcome.FAILED)}
        if patch_id in before.steps and patch_id not in failed:
            hint = (
                f"You changed code that {', '.join(sorted(failed))} builds on. Change the edit "
                "named above so that it matches your new code, and run this command again."
            )
        error.hint, error.is_of_draft = hint, True
        raise
    at_work = {result.id for result in together.finish().having(Outcome.APPLIED)}
    if idle := sorted({patch_id, *changing_steps(before)} - at_work):
        raise PatchError(
            f"with all the patches together, {', '.join(idle)} would change nothing, "
            "so nothing was written",
            hint=hint,
        )
    return together


def _summary_of(changes: Changes) -> str:
    """Return a default summary that names the first changed file and counts the others."""
    first = min(changes.files, default="the build")
    others = len(changes.files) - 1
    if others < 1:
        return f"Changes {first}."
    return f"Changes {first} and {counted(others, 'more file')}."


def _check_what_force_drops(old: bytes, new: bytes, reporter: Reporter) -> None:
    """Say what the author wrote in a patch file that its replacement does not have.

    Raise if that is its `before_build` edits, since no edited files show them.
    """
    try:
        old_keys, new_keys = read_toml(old), read_toml(new)
    except SpecError:
        return
    if _BEFORE_BUILD.search(old) and not _BEFORE_BUILD.search(new):
        raise InputError(
            "--force would drop the patch's `before_build` edits, so nothing was written",
            hint="--amend keeps them. If they should go, delete the patch file first.",
        )
    dropped = []
    for key, value in old_keys.items():
        if key != "edit" and value != new_keys.get(key):
            dropped.append(f'`{key} = "{value}"`' if isinstance(value, str) else f"`{key}`")
    if re.search(rb"(?m)^#", old.partition(b"[[")[0]):
        dropped.append("its comments")
    if dropped:
        reporter.warn(
            f"--force drops from the old patch: {', '.join(dropped)}. --amend keeps a header."
        )
