"""Puts patches in the order of application, which `depends_on` and their names give."""

import heapq
from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING

from wheelmend.errors import SpecError, did_you_mean

if TYPE_CHECKING:
    from wheelmend.spec.patch import Patch


def in_order(patches: Iterable["Patch"], *, left_out: Collection[str] = ()) -> list["Patch"]:
    """Return the patches in name order, except that each waits for those that it depends on.

    Only the patch that waits is moved, so a new patch never changes the order of the others.
    `depends_on` may also name the ids in `left_out`. Any other id, or a cycle, raises SpecError.
    """
    by_id = {patch.id: patch for patch in patches}
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for patch in by_id.values():
        _check_ids(patch, {*by_id, *left_out})
        sorter.add(patch.id, *(name for name in patch.depends_on if name in by_id))
    try:
        sorter.prepare()
    except CycleError as error:
        raise _cycle_error(error.args[1][::-1], by_id) from None

    ordered = []
    ready: list[str] = []
    while sorter.is_active():
        for patch_id in sorter.get_ready():
            heapq.heappush(ready, f"{patch_id}.toml")  # as files, `a-b` comes before `a`
        patch_id = heapq.heappop(ready).removesuffix(".toml")
        ordered.append(by_id[patch_id])
        sorter.done(patch_id)
    return ordered


def with_dependencies(patch_ids: Iterable[str], patches: Iterable["Patch"]) -> set[str]:
    """Return these ids, and those of all the patches that they depend on, directly or not."""
    depends_on = {patch.id: patch.depends_on for patch in patches}
    found: set[str] = set()
    pending = list(patch_ids)
    while pending:
        patch_id = pending.pop()
        if patch_id not in found:
            found.add(patch_id)
            pending += depends_on.get(patch_id, ())
    return found


def _check_ids(patch: "Patch", known: set[str]) -> None:
    for name in patch.depends_on:
        if name not in known:
            error = SpecError(
                f"there is no patch `{name}`",
                key="depends_on",
                hint=did_you_mean(name, known - {patch.id})
                or "An id is a patch file's name without `.toml`. If that patch is gone, "
                "remove its id here.",
            )
            raise patch.locate(error)


def _cycle_error(cycle: list[str], by_id: Mapping[str, "Patch"]) -> SpecError:
    """Return the error for a list of ids in which each depends on the next."""
    error = SpecError(
        f"`depends_on` forms a cycle: {' -> '.join(cycle)}",
        key="depends_on",
        hint="A patch is applied after those that it names, so one of these must go.",
    )
    return by_id[cycle[0]].locate(error)
