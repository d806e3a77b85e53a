"""Edits and checks some files ahead of the plan, each by itself, so that cores can share them.

A file qualifies if each edit that names it needs no other file. The plan then gets a stand-in for
each of those edits, which only writes the result. A file with any error or warning is left to the
plan, so all messages come from there.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import libcst as cst

from wheelmend.editing.edit import Edit, Effect
from wheelmend.editing.search import brief_errors
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError
from wheelmend.formats.syntax import shared_tree
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.planner.soundness import problems_in
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.planner.steps import Trace
from wheelmend.spec.patch import Patch

_FEWEST_FILES = 4  # fewer are done before another process has started


class FileWork(NamedTuple):
    """All that is needed to edit one file, in any process.

    Attributes:
        path: The file's path in the wheel.
        source: Upstream's bytes.
        patches: The file's edits, in one group for each patch that has some.
        refuses_doubts: As in `Workspace`.
        allow_undefined: The names that those patches may leave undefined.
    """

    path: str
    source: bytes
    patches: Sequence[Sequence[Edit]]
    refuses_doubts: bool
    allow_undefined: frozenset[str]


EditedFile = list[bytes] | None
"""A file's bytes after each of its patches, or None if it is left to the plan."""
MapFiles = Callable[[Callable[[FileWork], EditedFile], Sequence[FileWork]], Iterable[EditedFile]]
"""A function like the builtin `map`, which may use other processes."""


class _StandIn(Edit, frozen=True, kw_only=True):
    """An edit that was made ahead. It writes the file as the edit's whole patch leaves it."""

    path: str
    content: bytes

    def apply(self, workspace: Workspace) -> Effect:
        workspace.write(self.path, self.content)
        return Effect.CHANGED


@dataclass(frozen=True)
class EditedAhead:
    """The work that is done before the plan.

    Attributes:
        stand_ins: The stand-ins for each patch's edits, by the edit's number.
        patches_of: The patches of each file that is edited and checked.
    """

    stand_ins: Mapping[Patch, Mapping[int, Edit]] = field(default_factory=dict)
    patches_of: Mapping[str, Sequence[Patch]] = field(default_factory=dict)

    def holds_in(self, traced: Trace) -> bool:
        """Return whether each file got all of its patches or none, and no other edit.

        Otherwise its bytes are wrong. An edit of a whole folder may turn out to change it too.
        """
        stood_in = {
            (patch.id, number) for patch, edits in self.stand_ins.items() for number in edits
        }
        for patch_id, step in traced.steps.items():
            others = [edit for edit in step.edits if (patch_id, edit.number) not in stood_in]
            if any(path in self.patches_of for edit in others for path in edit.paths):
                return False
        for patches in self.patches_of.values():
            if len({bool(traced.steps[patch.id].result.paths) for patch in patches}) > 1:
                return False
        return True


def edit_ahead(
    edits: Mapping[Patch, Mapping[int, Edit]], upstream: Workspace, map_files: MapFiles
) -> EditedAhead:
    """Edit and check the files that qualify.

    Args:
        edits: The edits to make, by patch and by number. Those that are made are marked valid.
        upstream: The files before any edit.
        map_files: Runs the work.
    """
    numbers = _edits_by_file(edits, upstream)
    if len(numbers) < _FEWEST_FILES:
        return EditedAhead()
    works = []
    for path, by_patch in numbers.items():
        groups = [[edits[patch][number] for number in by_patch[patch]] for patch in by_patch]
        allowed = frozenset(name for patch in by_patch for name in patch.about.allow_undefined)
        works.append(FileWork(path, upstream[path], groups, upstream.refuses_doubts, allowed))
    works.sort(key=lambda work: -len(work.source))  # so that no core is left alone with a long one

    stand_ins: dict[Patch, dict[int, Edit]] = defaultdict(dict)
    patches_of = {}
    for work, contents in zip(works, map_files(edit_file, works), strict=True):
        if contents is None:
            continue
        patches_of[work.path] = list(numbers[work.path])
        for patch, content in zip(patches_of[work.path], contents, strict=True):
            patch.valid.update(numbers[work.path][patch])
            stand_in = _StandIn(path=work.path, content=content)
            stand_ins[patch].update(dict.fromkeys(numbers[work.path][patch], stand_in))
    return EditedAhead(dict(stand_ins), patches_of)


def edit_file(work: FileWork) -> EditedFile:
    """Validate and make one file's edits, and check the result."""

    def attempt() -> EditedFile:
        try:
            with brief_errors():
                contents = _edited(work)
        except (PatchError, SpecError, cst.CSTValidationError):
            return None
        if not contents or problems_in(work.path, work.source, contents[-1], work.allow_undefined):
            return None
        return contents

    try:
        return on_a_deep_stack(attempt)
    finally:
        shared_tree.cache_clear()  # nothing reads this file's trees again


def _edited(work: FileWork) -> EditedFile:
    """Return the file after each patch, or None if an edit warns or has nothing to do."""
    workspace = Workspace(
        {work.path: work.source},
        edits=tuple(edit for edits in work.patches for edit in edits),
        refuses_doubts=work.refuses_doubts,
    )
    for edit in workspace.edits:
        edit.check({})
    contents = []
    for edits in work.patches:
        for edit in edits:
            if edit.apply(workspace) is not Effect.CHANGED or workspace.warnings:
                return None
        contents.append(workspace[work.path])
    return contents


def _edits_by_file(
    edits: Mapping[Patch, Mapping[int, Edit]], upstream: Workspace
) -> dict[str, dict[Patch, list[int]]]:
    """Return the numbers of each patch's edits, for each Python file that qualifies."""
    numbers: dict[str, dict[Patch, list[int]]] = defaultdict(lambda: defaultdict(list))
    shared: set[str] = set()
    for patch, by_number in edits.items():
        for number, edit in by_number.items():
            paths = upstream.existing(edit.files)
            if not edit.needs_only_its_file:
                shared.update(paths)
            elif paths and paths[0].endswith(PYTHON_SUFFIXES):
                numbers[paths[0]][patch].append(number)
    return {path: by_patch for path, by_patch in numbers.items() if path not in shared}
