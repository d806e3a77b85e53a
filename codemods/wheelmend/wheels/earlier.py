"""Decides what becomes of the fixes that an earlier wheelmend made to the source of a build."""

from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher
from functools import cached_property
from typing import Literal

from msgspec import structs

from wheelmend.errors import InputError
from wheelmend.formats.wording import list_some
from wheelmend.planner.result import Plan
from wheelmend.spec.vendor import Vendor
from wheelmend.wheels.provenance import FileState, PatchEntry
from wheelmend.wheels.reader import Wheel
from wheelmend.wheels.undo import RestoredWheel
from wheelmend.wheels.verification import Hashes
from wheelmend.wheels.zip.format import Member

Earlier = Literal["keep", "drop"]

_START_AGAIN = "Build from the wheel or the image as it was before these fixes."


class KeptWheel(Wheel):
    """Upstream's files with some of the earlier fixes still in them.

    Attributes:
        restored: Upstream's files alone.
        patches: The fixes that are kept.
        changes: The content that they gave each file, or None if they deleted it.
        executable: The execute bit of each of these files.
    """

    def __init__(
        self,
        restored: RestoredWheel,
        patches: Iterable[PatchEntry],
        states: Mapping[str, FileState | None],
    ) -> None:
        self.restored = restored
        self.patches = tuple(structs.replace(patch, kept=True) for patch in patches)
        self.changes = {path: restored.fixed_content(path, state) for path, state in states.items()}
        self.executable = {path: state.executable for path, state in states.items() if state}
        members = {path: member for path, member in restored.members.items() if path not in states}
        for path, content in self.changes.items():
            if content is not None:
                members[path] = Member.holding(path, content, self.executable[path])
        super().__init__(restored.filename, restored.archive, members)
        self.version, self.python = restored.version, restored.python

    @cached_property
    def hashes(self) -> Hashes:
        return self.restored.hashes


def with_other_fixes_kept(wheel: Wheel, vendor: Vendor) -> Wheel:
    """Return the wheel with those earlier fixes put back that are not the vendor's."""
    if not isinstance(wheel, RestoredWheel):
        return wheel
    others = [fix for fix in wheel.fixes if not _is_own(fix, vendor, wheel)]
    states = {}
    for path in {path for fix in others for path in fix.paths} & wheel.undone.keys():
        change, makers = wheel.undone[path], [fix for fix in wheel.fixes if path in fix.paths]
        if all(fix in others for fix in makers):
            states[path] = change.after
        elif change.after and all(fix.kept == (fix in others) for fix in makers):
            states[path] = change.kept
        else:
            raise InputError(
                f"the earlier fixes {_ids(makers)} all changed {path}, and cannot be kept in part",
                where=wheel.mended.filename,
                hint=f"Add the missing patches to {vendor.name}. Or: {_START_AGAIN}",
            )
    return KeptWheel(wheel, others, states)


def require_no_fix_lost(wheel: Wheel, vendor: Vendor, plan: Plan, earlier: Earlier | None) -> None:
    """Raise if the plan's wheel would lack an earlier fix, or have one that is to be dropped."""
    base, wheel = wheel, wheel.restored if isinstance(wheel, KeptWheel) else wheel
    if not isinstance(wheel, RestoredWheel):
        return
    others = [fix for fix in wheel.fixes if not _is_own(fix, vendor, wheel)]
    if earlier == "drop":
        if lasting := [fix for fix in others if not wheel.undone.keys() >= set(fix.paths)]:
            raise InputError(
                f"{_ids(lasting)} cannot be dropped: it edited the sources before they were "
                "built, or its files were edited by hand since",
                where=wheel.mended.filename,
                hint=_START_AGAIN,
            )
        return
    lost = [fix for fix in others if not _has_same_files(fix, wheel, plan)]
    if lost and earlier != "keep":
        raise InputError(
            f"this source has earlier wheelmend fixes that {vendor.name} lacks",
            where=wheel.mended.filename,
            details="\n".join(f"{fix.id}: {fix.summary}" for fix in lost),
            hint="`--earlier keep` builds on top of them, and `--earlier drop` removes them.",
        )
    for fix in wheel.fixes:
        if fix not in others and not _changes_same_lines(fix, wheel, base, plan):
            raise InputError(
                f"the source's earlier fix {fix.id} changed lines that {vendor.name} leaves alone",
                where=wheel.mended.filename,
                hint="If that was your own patch, `--earlier drop` replaces it. "
                "If it is another team's, rename yours, and use `--earlier keep`.",
            )


def _is_own(fix: PatchEntry, vendor: Vendor, wheel: Wheel) -> bool:
    """Return whether the vendor has this fix, perhaps with other edits.

    The id alone does not say so: two teams may each have a patch that is named `fix`.
    """
    return any(
        (patch.id, patch.about.summary) == (fix.id, fix.summary) and patch.covers(wheel.version)
        for patch in vendor.patches
    )


def _has_same_files(fix: PatchEntry, wheel: RestoredWheel, plan: Plan) -> bool:
    """Return whether the plan gives the very files that an earlier fix gave."""
    return all(
        path in wheel.undone
        and (path in plan.changes or path in plan.executable)
        and plan.changes.get(path, wheel.get(path))
        == wheel.fixed_content(path, wheel.undone[path].after)
        for path in fix.paths
    )


def _changes_same_lines(fix: PatchEntry, wheel: RestoredWheel, base: Wheel, plan: Plan) -> bool:
    """Return whether the plan changes each place in `base` that an earlier fix changed.

    Two teams that capture a `fix` for one file get the same id and summary, and other lines.
    """
    for path in wheel.undone.keys() & fix.paths:
        if path not in plan.changes and path not in plan.executable:
            return False
        old, earlier = base.get(path), wheel.fixed_content(path, wheel.undone[path].after)
        new = plan.changes.get(path, old)
        if new != earlier:
            changed = set().union(*_places_changed(old, new))
            if any(changed.isdisjoint(place) for place in _places_changed(old, earlier)):
                return False
    return True


def _places_changed(old: bytes | None, new: bytes | None) -> list[set[int]]:
    """Return the old lines of each change. An insertion has the lines on both its sides."""
    matcher = SequenceMatcher(None, (old or b"").splitlines(), (new or b"").splitlines())
    changes = [(start, end) for tag, start, end, _, _ in matcher.get_opcodes() if tag != "equal"]
    return [set(range(start, end)) or {start - 1, start} for start, end in changes]


def _ids(fixes: Iterable[PatchEntry]) -> str:
    return list_some([fix.id for fix in fixes])
