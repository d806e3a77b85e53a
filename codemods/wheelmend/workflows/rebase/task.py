"""One patch on its way from a base to the new release."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from wheelmend.capturing.draft import Table
from wheelmend.editing.edit import Edit, alternatives
from wheelmend.editing.overlay import Overlay
from wheelmend.editing.search import brief_errors
from wheelmend.editing.workspace import Workspace
from wheelmend.formats.paths import data_folder_for, installed_path, rename_top
from wheelmend.patterns.document import Document
from wheelmend.planner.attempt import Attempt
from wheelmend.planner.steps import EditStep, PatchStep
from wheelmend.progress import Reporter
from wheelmend.spec.patch import Patch
from wheelmend.wheels.distribution import Distribution
from wheelmend.workflows.rebase.release import Release

_VERSIONED_FOLDER = re.compile(r"[^/]+\.(dist-info|data)(?=/)")


@dataclass(frozen=True, eq=False)
class Task:
    """The three versions of a patch's files.

    Attributes:
        patch: The patch, as it was before the rebase.
        base: The release that it is moved from.
        step: What it did there.
        new: The release that it is moved to.
        start: The new release with the earlier patches applied.
        reporter: Receives progress.
        other_bases: Yields the other releases that it fits, each with what it does there.
    """

    patch: Patch
    base: Release
    step: PatchStep
    new: Release
    start: Workspace
    reporter: Reporter
    other_bases: Callable[[], Iterable[tuple[Release, PatchStep]]]

    @cached_property
    def on_base(self) -> dict[int, EditStep]:
        """What each edit did on the base, by its number."""
        return {step.number: step for step in self.step.edits}

    @cached_property
    def edits(self) -> dict[int, Edit]:
        """The edits to try on the new release, by number.

        These are the base's, unless the patch has other edits for the new release already.
        """
        old, new = self.base.edits_of(self.patch), self.new.edits_of(self.patch)
        return old if new.keys() <= old.keys() else new

    def new_path(self, path: str) -> str:
        """Return the path that one of the base's files has in the new release, if it stayed."""
        versioned = _VERSIONED_FOLDER.match(path)
        if versioned and isinstance(self.new.files, Distribution):
            dist_info = self.new.files.dist_info
            folder = dist_info if versioned[1] == "dist-info" else data_folder_for(dist_info)
            path = rename_top(path, {versioned[0]: folder})
        return self.start.stored_path(installed_path(path))

    def attempt(self, edits: Mapping[int, Edit], files: Workspace) -> Attempt:
        """Make some of the patch's edits on a fork of these files."""
        attempt = Attempt(self.patch, files.fork())
        with brief_errors():
            attempt.run(edits)
        return attempt

    def base_workspace(self, files: Overlay) -> Workspace:
        """Return the base's files at some step, ready for more edits."""
        edits = tuple(self.base.edits_of(self.patch).values())
        return replace(reopened(files, like=self.start), edits=edits)


def reopened(files: Overlay, *, like: Workspace) -> Workspace:
    """Return the files of a planned step as a workspace. They are not parsed again."""
    changes = cast(Mapping[str, bytes | Document | None], files.changes)
    return replace(
        like.untouched(),
        upstream=files.upstream,
        changes=dict(changes),
        executable=dict(files.executable),
    )


def named_file(keys: Table) -> str:
    """Return the first path or glob that an edit with these keys names."""
    if "group" in keys:
        return "*.dist-info/entry_points.txt"
    return alternatives(keys.get("file") or keys.get("source") or "*.dist-info/METADATA")[0]
