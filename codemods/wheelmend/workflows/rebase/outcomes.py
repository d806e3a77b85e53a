"""Names what became of each edit of a patch."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from wheelmend.formats.markers import sides
from wheelmend.workflows.rebase.agreement import LineChange
from wheelmend.workflows.rebase.goal import Goal
from wheelmend.workflows.rebase.result import EditResult, RebasedEdit
from wheelmend.workflows.rebase.selection import Selection, files_before
from wheelmend.workflows.rebase.task import Task


@dataclass(eq=False)
class Outcomes:
    """The result of each edit, given those that were selected."""

    task: Task
    goal: Goal
    selection: Selection

    @cached_property
    def results(self) -> dict[int, EditResult]:
        """The result of each edit, by its number."""
        results = {number: self._result(number) for number in self.task.edits}
        for path in self.goal.conflicted:
            numbers = [number for number in results if path in self.files_of(number)]
            if all(results[number] is not EditResult.CONFLICT for number in numbers):
                # The markers hold no edit's own lines, as when a name that it uses is gone.
                lost = [number for number in numbers if number not in self.selection.kept]
                results.update(dict.fromkeys(lost or numbers, EditResult.CONFLICT))
        return results

    def rows(self) -> list[RebasedEdit]:
        """Return the results, with a row for each file of each edit."""
        rows = []
        for number, result in self.results.items():
            paths = self.files_of(number)
            if result is EditResult.CONFLICT:
                paths = [path for path in paths if path in self.goal.conflicted] or paths
            elif result is EditResult.MERGED:
                paths = [path for path in paths if path in self.selection.unfinished] or paths
            rows += [RebasedEdit(self.task.patch.id, path, result) for path in paths]
        return rows

    def files_of(self, number: int) -> list[str]:
        """Return the files of the new release that an edit concerns."""
        return list(self.selection.kept.get(number) or files_before(self.task, self.goal, number))

    def _result(self, number: int) -> EditResult:
        if number in self.selection.followed:
            return EditResult.FOLLOWED
        if number in self.selection.kept:
            return EditResult.CARRIED
        paths = self.files_of(number)
        open_files = {*self.selection.unfinished, *self.goal.conflicted}
        if number in self.goal.superseded or open_files.isdisjoint(paths):
            return EditResult.ABSORBED
        step = self.task.on_base.get(number)
        if step is None:
            return EditResult.MERGED
        change = LineChange.of(step)
        if change.shares_lines_with(self._in_dispute(paths)):
            return EditResult.CONFLICT
        released = [self.task.start.get(path, b"") for path in paths]
        based = [self.task.step.before.get(path, b"") for path in step.paths]
        upstreams = LineChange.between(based, released)
        if change.is_part_of(upstreams):
            return EditResult.ABSORBED
        is_still_needed = change.shares_tokens_with(self._left_to_do(paths))
        if change.has_only_tokens_of(upstreams) and not is_still_needed:
            return EditResult.ABSORBED  # in another layout
        return EditResult.MERGED

    def _in_dispute(self, paths: Iterable[str]) -> LineChange:
        """Return the patch's changes that stand between conflict markers in these files."""
        disputed = self.goal.conflicted.intersection(paths)
        content = b"\n".join(self.goal.changes.get(path) or b"" for path in disputed)
        return LineChange.between(sides(content, "base"), sides(content, "ours"))

    def _left_to_do(self, paths: Iterable[str]) -> LineChange:
        """Return what the selected edits leave undone in these files."""
        unfinished = [path for path in paths if path in self.selection.unfinished]
        reached = [self.selection.files.get(path, b"") for path in unfinished]
        return LineChange.between(
            reached, [self.selection.wanted.get(path, b"") for path in unfinished]
        )
