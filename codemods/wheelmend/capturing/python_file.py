"""Capture Python files: structural edits first, then text edits for what is left.

Each file is independent, so they can be captured on several cores.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from wheelmend.capturing.blocks import capture_block
from wheelmend.capturing.changes import Changes
from wheelmend.capturing.draft import Draft, Table
from wheelmend.capturing.text import capture_text
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import InputError, PatchError, WheelmendError
from wheelmend.formats.syntax import shared_tree
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.patterns.tree import Place
from wheelmend.planner.soundness import compile_error
from wheelmend.planner.stack import on_a_deep_stack

_CONTEXT_KEYS = ("follows", "precedes", "first", "between")
_MAX_ROUNDS = 3


class PythonChange(NamedTuple):
    """A Python file that was added or edited. `old` is None if it was added."""

    path: str
    old: bytes | None
    new: bytes
    changes_mode: bool


Edits = tuple[Table, ...] | None
"""The edits inside a file, or None if it must be written whole. They have been replayed."""

MapFiles = Callable[[Callable[[PythonChange], Edits], list[PythonChange]], Iterable[Edits]]
"""The builtin `map`, or a function that does the same on several cores or shows its progress."""


def capture_python_files(
    files: Mapping[str, bytes], changes: Changes, map_files: MapFiles
) -> dict[str, Edits]:
    """Return the edits for each Python file that was added or edited, by path.

    Raise InputError if one of them no longer compiles.
    """
    todo = []
    for path, new in changes.files.items():
        if new is not None and path.endswith(PYTHON_SUFFIXES):
            changes_mode = path in changes.executable
            todo.append(PythonChange(path, files.get(path), new, changes_mode=changes_mode))
    todo.sort(key=lambda change: -len(change.new))  # so that no core ends with a large file alone
    results = map_files(capture_change, todo)
    return {change.path: result for change, result in zip(todo, results, strict=True)}


def capture_change(change: PythonChange) -> Edits:
    """Check and capture one file. Raise InputError if it no longer compiles."""

    try:
        return on_a_deep_stack(lambda: _edits_for(change))
    except WheelmendError:
        raise
    except Exception as error:  # a bug, which the user can get round by leaving out this file
        what = f"while capturing {change.path}: {type(error).__name__}: {error}"
        raise RuntimeError(what) from error
    finally:
        shared_tree.cache_clear()  # nothing reads this file's trees again


def as_input_error(problem: PatchError, path: str, *, hint: str) -> InputError:
    """Return a problem that the planner found as an error in the user's own edit."""
    error = InputError(problem.what, kind=problem.kind, details=problem.details, hint=hint)
    return error.locate(path=path, line=problem.line)


def _edits_for(change: PythonChange) -> Edits:
    if problem := compile_error(change.path, change.old, change.new):
        raise as_input_error(problem, change.path, hint="Fix it, and capture again.")
    if change.old is None or change.changes_mode:  # only `put_file` can change a mode
        return None
    start = Draft(change.path, Workspace({change.path: change.old}))
    draft = capture_python(start, change.new) or capture_text(start, change.new)
    return draft.edits if draft else None


def capture_python(start: Draft, wanted: bytes) -> Draft | None:
    """Add the edits that give the file exactly the wanted bytes. Return None if none can.

    The edits that are returned have been replayed together, as a patch runs them.
    """
    try:
        goal = Draft(start.path, Workspace({start.path: wanted}))
        return _in_rounds(replace(start, goal=goal), goal)
    except PatchError:  # one side cannot be parsed, or written back
        return None


def _in_rounds(start: Draft, goal: Draft) -> Draft | None:
    """Capture the edits, and repeat until they also work together as a patch.

    In a patch, each edit skips the code that the others insert, which can make its anchor
    ambiguous. That code is known only at the end, so the next round takes it into account.
    """
    tables: list[Table] = []
    for _ in range(_MAX_ROUNDS):
        structural = capture_block(
            start.skipping_inserted(tables), Place(start.module), Place(goal.module)
        )
        structural = _merge_repeated_edits(start, structural)
        draft = capture_text(structural, goal.source)
        if draft is None:
            return None
        replayed = start.replayed(*draft.edits)
        if replayed and replayed.source == goal.source:
            return draft
        tables += structural.edits
    return None


def _merge_repeated_edits(start: Draft, draft: Draft) -> Draft:
    """Merge edits that make the same change in one block into one edit with a `count`.

    Edits in different blocks stay apart: a count cannot tell which of the blocks has a match.
    """
    groups: dict[str, list[Table]] = defaultdict(list)
    for table in draft.edits:
        if table["op"] != "insert":
            groups[repr(_without_context(table))].append(table)
    for first, *others in groups.values():
        if not others or not any(key in first for key in _CONTEXT_KEYS):
            continue
        merged = _without_context(first)
        merged["count"] = 1 + len(others)
        edits = []
        for edit in draft.edits:
            if edit is first:
                edits.append(merged)
            elif not any(edit is other for other in others):
                edits.append(edit)
        shorter = start.after(*edits)
        if shorter and shorter.source == draft.source:
            draft = shorter
    return draft


def _without_context(table: Table) -> Table:
    """Return an edit without the keys that name its neighbours."""
    return {key: value for key, value in table.items() if key not in _CONTEXT_KEYS}
