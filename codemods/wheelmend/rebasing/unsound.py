"""Finds what would fail a build in merged or resolved files, while a person can still fix it."""

from collections.abc import Iterator, Mapping

from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.merging.result import Conflict
from wheelmend.planner.soundness import (
    RedefinedNameError,
    UncheckedFileError,
    UndefinedNameError,
    problems_in,
)
from wheelmend.rebasing.task import Task

_NAME_ERRORS = (UndefinedNameError, RedefinedNameError)


def unsound_places(task: Task, files: Mapping[str, bytes | None]) -> Iterator[Conflict]:
    """Yield each syntax error, and each name that the patch newly leaves undefined or redefines."""
    for path, content in sorted(files.items()):
        old = task.start.files.get(path)
        is_as_on_base = (old, content) == (task.step.before.get(path), task.step.after.get(path))
        if not content or not path.endswith(PYTHON_SUFFIXES) or is_as_on_base:
            continue
        for problem in problems_in(path, old, content, task.patch.about.allow_undefined):
            is_allowed = isinstance(problem, _NAME_ERRORS) and problem.name in _allowed(task, path)
            if not is_allowed and not isinstance(problem, UncheckedFileError):
                yield Conflict(path, problem.line or 1, problem.what)


def _allowed(task: Task, path: str) -> set[str]:
    """Return the names that the patch allows, or had trouble with on the base as well.

    A later patch may be the one that defines such a name.
    """
    names = set(task.patch.about.allow_redefined)
    if patched := task.step.after.get(path):
        problems = problems_in(path, task.step.before.get(path), patched)
        names.update(problem.name for problem in problems if isinstance(problem, _NAME_ERRORS))
    return names
