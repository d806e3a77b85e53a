"""Finds problems in the finished files, and the edit that caused each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from wheelmend.analysis.pythons import Python
from wheelmend.errors import PatchError
from wheelmend.formats.text import PYTHON_SUFFIXES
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


def history_of(steps: Iterable[PatchStep]) -> dict[str, list[FileEdit]]:
    """Return the edits that changed each path, in order, without those of failed patches."""
    history = defaultdict(list)
    for step in steps:
        for edit in step.edits if step.result.paths else ():
            for path in edit.paths:
                history[path].append(FileEdit(step.patch, edit))
    return dict(history)


def problems_of_file(path: str, edits: Sequence[FileEdit], python: Python) -> Iterator[PatchError]:
    """Yield each problem of a finished file, blamed on the edit since which the file has it.

    If that edit's patch allows the problem, a later patch that adds to it must allow it too.
    """
    if not path.endswith(PYTHON_SUFFIXES) or all(path in e.patch.about.not_python for e in edits):
        return

    def problems_since(files: Mapping[str, bytes], edit: FileEdit) -> dict[object, PatchError]:
        new = edit.step.after.get(path)
        found = problems_in(path, files.get(path), new, python=python) if new else []
        return {_identity(problem): problem for problem in found}

    upstream = edits[-1].step.after.upstream
    problems = {
        identity: problem
        for identity, problem in problems_since(upstream, edits[-1]).items()
        if not all(_allows(edit.patch, problem) for edit in edits)
    }
    lasting = set(problems)
    since = dict.fromkeys(lasting, len(edits) - 1)
    for index in reversed(range(len(edits) - 1)):
        if not lasting:
            break
        lasting &= problems_since(upstream, edits[index]).keys()
        since.update(dict.fromkeys(lasting, index))
    for identity, problem in problems.items():
        first, *later = edits[since[identity] :]
        for edit in (first, *later):
            if _allows(edit.patch, problem):
                continue
            if edit is first or identity in problems_since(edit.step.before, edit):
                yield edit.patch.locate(problem, edit.step.number)
                break


def _allows(patch: Patch, problem: PatchError) -> bool:
    if isinstance(problem, UndefinedNameError):
        return problem.name in patch.about.allow_undefined
    return isinstance(problem, RedefinedNameError) and problem.name in patch.about.allow_redefined


def _identity(problem: PatchError) -> tuple[str, object]:
    """Return what makes a problem the same one in two versions of a file, where lines move."""
    if isinstance(problem, UndefinedNameError | RedefinedNameError):
        return problem.kind, problem.name
    if isinstance(problem, CompileError):
        return problem.kind, problem.code
    return problem.kind, None
