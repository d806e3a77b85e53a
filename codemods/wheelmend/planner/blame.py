"""Finds problems in the finished files, and the edit that caused each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.planner.hidden import hidden_edits
from wheelmend.planner.soundness import (
    CompileError,
    RedefinedNameError,
    UndefinedNameError,
    problems_in,
)
from wheelmend.planner.steps import EditStep, PatchStep
from wheelmend.spec.patch import Patch


class FileEdit(NamedTuple):
    """An edit that changed a file, with its patch."""

    patch: Patch
    step: EditStep


History = Mapping[str, Sequence[FileEdit]]
"""The edits that changed each path, in order."""


def history_of(steps: Iterable[PatchStep]) -> History:
    """Return the edits that changed each path. Patches whose work was dropped are left out."""
    history = defaultdict(list)
    for step in steps:
        for edit in step.edits if step.result.paths else ():
            for path in edit.paths:
                history[path].append(FileEdit(step.patch, edit))
    return dict(history)


def problems_of_file(path: str, edits: Sequence[FileEdit]) -> Iterator[tuple[Patch, PatchError]]:
    """Yield each problem of a finished file, blamed on the edit since which the file has it."""
    patches = [edit.patch for edit in edits]
    problems = _problems(path, edits[-1].step.after, patches)
    lasting = {_identity(problem) for problem in problems}
    culprits = dict.fromkeys(lasting, edits[-1])
    for edit in reversed(edits[:-1]):
        if not lasting:
            break
        lasting &= {_identity(one) for one in _problems(path, edit.step.after, patches)}
        culprits.update(dict.fromkeys(lasting, edit))
    for problem in problems:
        patch, step = culprits[_identity(problem)]
        yield patch, patch.locate(problem, step.number)


def hidden_modules(history: History, workspace: Workspace) -> Iterator[tuple[Patch, PatchError]]:
    """Yield an error for each edited module that would never run, blamed on its first edit."""
    for path, problem in hidden_edits(workspace, history):
        patch, step = history[path][0]
        yield patch, patch.locate(problem, step.number)


def _problems(path: str, files: Overlay, patches: Sequence[Patch]) -> list[PatchError]:
    """Return what is wrong with a file that was not wrong with upstream's, and no patch allows."""
    new = files.get(path)
    if not new or not path.endswith(PYTHON_SUFFIXES):
        return []
    undefined = {name for patch in patches for name in patch.about.allow_undefined}
    redefined = {name for patch in patches for name in patch.about.allow_redefined}
    return [
        problem
        for problem in problems_in(path, files.upstream.get(path), new, undefined)
        if not (isinstance(problem, RedefinedNameError) and problem.name in redefined)
    ]


def _identity(problem: PatchError) -> tuple[str, object]:
    """Return what makes a problem the same one in two versions of a file, where lines move."""
    if isinstance(problem, UndefinedNameError | RedefinedNameError):
        return problem.kind, problem.name
    if isinstance(problem, CompileError):
        return problem.kind, problem.code
    return problem.kind, None
