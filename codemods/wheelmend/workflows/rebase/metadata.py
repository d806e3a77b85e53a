"""Moves edits of requirements and entry points, which go by name and not by line."""

import re
from collections.abc import Iterator, Mapping

from wheelmend.editing.edit import UnprovenError
from wheelmend.editing.overlay import Overlay
from wheelmend.merging.result import Conflict
from wheelmend.ops.apply_diff import ApplyDiff
from wheelmend.planner.attempt import Attempt
from wheelmend.planner.steps import EditStep
from wheelmend.workflows.rebase.task import Task


def metadata_attempt(task: Task) -> Attempt:
    """Make the patch's metadata edits on the new release. They find their place by name."""
    edits = {}
    for number in task.on_base:
        edit = task.patch.edits[number - 1]
        if not hasattr(edit, "file") and not isinstance(edit, ApplyDiff):
            edits[number] = edit
    return task.attempt(edits, task.start)


def refused_metadata(
    task: Task, attempt: Attempt, merged: Mapping[str, bytes | None]
) -> Iterator[Conflict]:
    """Yield the metadata lines that merge as text, though their edit does not fit.

    One case is a requirement that both sides added, with different versions.
    """
    for step in attempt.steps:
        on_base = task.on_base[step.number]
        if step.error is None or _fits(step, on_base):
            continue
        for old_path in on_base.paths:
            path = task.new_path(old_path)
            added = set(on_base.after.get(old_path, b"").splitlines())
            added -= set(on_base.before.get(old_path, b"").splitlines())
            lines = (merged.get(path) or b"").splitlines()
            numbers = [number for number, line in enumerate(lines, 1) if line in added]
            if numbers:
                yield Conflict(path, numbers[0], step.error.what)


def settled_metadata(task: Task, attempt: Attempt) -> dict[str, bytes | None]:
    """Return the metadata files whose edits all fit by name, whatever the lines beside them."""
    fitting = {one.number for one in attempt.steps if _fits(one, task.on_base[one.number])}
    paths = set(task.step.result.paths)
    for number, step in task.on_base.items():
        if number not in fitting:
            paths -= set(step.paths)
    return {path: attempt.workspace.get(path) for path in map(task.new_path, paths)}


def _fits(step: EditStep, on_base: EditStep) -> bool:
    """Return whether a metadata edit applies, and overwrites no value that upstream changed."""
    if step.error:
        return isinstance(step.error, UnprovenError)  # what it removes or replaces is gone
    removed, added = _changed_fields(step)
    return not added or removed <= _changed_fields(on_base)[0]


def _changed_fields(step: EditStep) -> tuple[set[bytes], set[bytes]]:
    """Return the lines that a metadata edit removed and added, without their optional spelling."""

    def fields(files: Overlay) -> set[bytes]:
        content = b"\n".join(files.get(path, b"") for path in step.paths)
        return set(re.sub(rb"""[ \t\r()'"]""", b"", content.lower()).split())

    return fields(step.before) - fields(step.after), fields(step.after) - fields(step.before)
