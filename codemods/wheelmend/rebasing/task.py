"""One patch on its way from a base to the new release."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from wheelmend.auditing.comparison import Code, Diagnostic
from wheelmend.capturing.draft import Table
from wheelmend.capturing.python_file import MapFiles
from wheelmend.editing.edit import Edit, alternatives
from wheelmend.formats.paths import data_folder_for, installed_path, rename_top
from wheelmend.merging.result import LineMerge
from wheelmend.planner.series import Series
from wheelmend.planner.steps import EditStep, PatchStep
from wheelmend.spec.patch import Patch

_VERSIONED_FOLDER = re.compile(r"[^/]+\.(dist-info|data)(?=/)")


@dataclass(frozen=True)
class Tools:
    """What a rebase needs from outside: other programs, and other cores."""

    line_merge: LineMerge
    type_check: Callable[[Code, str], list[Diagnostic]]  # on a Python such as "3.12"
    map_files: MapFiles


@dataclass(frozen=True, eq=False)
class Task:
    """The three versions of a patch's files.

    Attributes:
        patch: The patch, as it was before the rebase.
        base: The release that it is moved from, with the earlier patches applied.
        patched: The same with this patch applied too.
        start: The new release, with the earlier patches applied.
        other_bases: Yields the other releases that it fits, with the earlier patches applied.
    """

    patch: Patch
    base: Series
    patched: Series
    start: Series
    other_bases: Callable[[], Iterable[Series]]
    tools: Tools

    @property
    def step(self) -> PatchStep:
        """What the patch did on the base."""
        return self.patched.steps[self.patch.id]

    @cached_property
    def on_base(self) -> dict[int, EditStep]:
        """What each edit did on the base, by its number."""
        return {step.number: step for step in self.step.edits}

    @cached_property
    def edits(self) -> dict[int, Edit]:
        """The edits to try on the new release, by number.

        These are the base's, unless the patch has other edits for the new release already.
        """
        old, new = self.base.edits_of(self.patch), self.start.edits_of(self.patch)
        return old if new.keys() <= old.keys() else new

    def new_path(self, path: str) -> str:
        """Return the path that one of the base's files has in the new release, if it stayed."""
        versioned = _VERSIONED_FOLDER.match(path)
        if versioned and self._dist_info:
            is_data = versioned[1] == "data"
            folder = data_folder_for(self._dist_info) if is_data else self._dist_info
            path = rename_top(path, {versioned[0]: folder})
        return self.start.files.stored_path(installed_path(path))

    def paths_of(self, number: int) -> list[str]:
        """Return the new path of each file that an edit changed on the base."""
        step = self.on_base.get(number)
        return list(map(self.new_path, step.paths)) if step else []

    @cached_property
    def _dist_info(self) -> str:
        return min(self.start.files.matching("*.dist-info/METADATA"), default="").partition("/")[0]


def named_file(keys: Table) -> str:
    """Return the first path or glob that an edit with these keys names."""
    if "group" in keys:
        return "*.dist-info/entry_points.txt"
    return alternatives(keys.get("file") or keys.get("source") or "*.dist-info/METADATA")[0]
