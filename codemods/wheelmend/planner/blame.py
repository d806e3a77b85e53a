"""Finds problems in the finished files, and the edit that caused each."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.planner.hidden import hidden_edits
from wheelmend.planner.soundness import CompileError, UndefinedNameError, problems_in
from wheelmend.planner.steps import EditStep, PatchStep
from wheelmend.spec.patch import Patch


class FileEdit(NamedTuple):
    """An edit that changed a file, with its patch."""

    patch: Patch
    step: EditStep


History = Mapping[str, Sequence[FileEdit]]
"""The edits that changed each path, in order."""


def history_of(steps: Mapping[Patch, PatchStep]) -> History:
    """Return the edits that changed each path. Patches whose work was dropped are left out."""
    history = defaultdict(list)
    for patch, patch_step in steps.items():
        if not patch_step.result.paths:
            continue
        for step in patch_step.edits:
            for path in step.paths:
                history[path].append(FileEdit(patch, step))
    return dict(history)


def unsound_files(history: History) -> Iterator[tuple[Patch, PatchError]]:
    """Yield each problem of a finished file, blamed on the edit since which the file has it."""
    for path, edits in history.items():
        allowed = {name for edit in edits for name in edit.patch.about.allow_undefined}
        problems = _problems(path, edits[-1].step.after, allowed)
        lasting = {_identity(problem) for problem in problems}
        culprits = dict.fromkeys(lasting, edits[-1])
        for edit in reversed(edits[:-1]):
            if not lasting:
                break
            lasting &= {_identity(one) for one in _problems(path, edit.step.after, allowed)}
            culprits.update(dict.fromkeys(lasting, edit))
        for problem in problems:
            patch, step = culprits[_identity(problem)]
            yield patch, patch.locate(problem, step.number)


def hidden_modules(history: History, workspace: Workspace) -> Iterator[tuple[Patch, PatchError]]:
    """Yield an error for each edited module that would never run, blamed on its first edit."""
    for path, problem in hidden_edits(workspace, history):
        patch, step = history[path][0]
        yield patch, patch.locate(problem, step.number)


def _problems(path: str, files: Overlay, allowed: Collection[str]) -> list[PatchError]:
    """Return what is wrong with a file that was not wrong with upstream's."""
    try:
        new = files.get(path)
    except PatchError as error:  # the tree cannot be written as bytes
        return [error.locate(path=path)]
    if not new or not path.endswith(PYTHON_SUFFIXES):
        return []
    return problems_in(path, files.upstream.get(path), new, allowed)


def _identity(problem: PatchError) -> tuple[str, object]:
    """Return what makes a problem the same one in two versions of a file, where lines move."""
    if isinstance(problem, UndefinedNameError):
        return problem.kind, problem.name
    if isinstance(problem, CompileError):
        return problem.kind, problem.code
    return problem.kind, None
