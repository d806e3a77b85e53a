"""Reads and checks what the user has resolved in the work folder."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from wheelmend.capturing.changes import Changes
from wheelmend.errors import InputError
from wheelmend.formats.markers import marker_lines
from wheelmend.progress import Reporter
from wheelmend.workflows.rebase.folder import WorkFolder
from wheelmend.workflows.rebase.goal import Goal
from wheelmend.workflows.rebase.result import RebaseConflict
from wheelmend.workflows.rebase.state import State, digest
from wheelmend.workflows.rebase.task import Task
from wheelmend.workflows.rebase.unsound import unsound_places


@dataclass
class UnresolvedError(Exception):
    """The work folder is not ready. The rebase reports these places, and goes on waiting."""

    conflicts: tuple[RebaseConflict, ...]


@dataclass(frozen=True)
class Resolution:
    """The files of the patch that had conflicts, as the user left them.

    Attributes:
        state: The state in which the rebase stopped.
        files: Each file that the merge or the user changed, or None if it is deleted.
        by_user: Those that the user changed.
        digests: The SHA-256 of every file in the work folder.
    """

    state: State
    files: Mapping[str, bytes | None]
    by_user: Changes
    digests: dict[str, str]

    @classmethod
    def read(cls, folder: WorkFolder, state: State, reporter: Reporter) -> "Resolution":
        """Read the work folder."""
        digests = folder.digests(state)
        by_user = folder.edits_by_user(state, digests, reporter)
        merged = {path: folder.read(path) for path in state.originals}
        return cls(replace(state), {**merged, **by_user.files}, by_user, digests)

    def require_no_markers(self) -> None:
        """Raise UnresolvedError if a conflict is left whole. This needs no release to be opened."""
        left = []
        for path, content in sorted(self.files.items()):
            opening = f"<<<<<<< {self.state.patch}".encode()
            lines = (content or b"").splitlines()
            numbers = [number for number, line in enumerate(lines, 1) if line == opening]
            reasons = [one.reason for one in self.state.conflicts if one.file == path]
            if len(reasons) != len(numbers):
                reasons = ["conflict markers remain"] * len(numbers)
            for number, reason in zip(numbers, reasons, strict=True):
                left.append(RebaseConflict(self.state.patch, path, number, reason))
        if left:
            raise UnresolvedError(tuple(left))

    def __call__(self, task: Task, goal: Goal) -> Goal:
        """Return the goal with the user's files, if it is the goal of the patch that waited."""
        state = self.state
        if (task.patch.id, task.new.before_build) != (state.patch, state.before_build):
            return goal
        self._require_same_release(task)
        if problems := tuple(self._problems(task)):
            raise UnresolvedError(problems)
        for path in sorted({one.file for one in state.conflicts} - self.by_user.files.keys()):
            task.reporter.warn(f"{path} had a conflict and is unchanged, so it is taken as it is.")
        bits = {path: bit for path, bit in goal.executable.items() if self.files.get(path, b"")}
        return replace(
            goal,
            changes=self.files,
            executable={**bits, **self.by_user.executable},
            conflicts=(),
            resolved=frozenset(self.by_user.files),
        )

    def _require_same_release(self, task: Task) -> None:
        """Raise if a file that is about to be captured is not the one that was merged into."""
        state = self.state
        for path in self.files:
            if digest(task.start.get(path)) != state.originals.get(path, state.files.get(path)):
                raise InputError(
                    "this file of the new release changed since the rebase began",
                    path=path,
                    hint="Restore the source that --from named, or start again.",
                )

    def _problems(self, task: Task) -> Iterator[RebaseConflict]:
        """Yield the stray markers, and what would fail a build, such as a syntax error."""
        unmarked = {}
        for path, content in sorted(self.files.items()):
            own_lines = b"\n".join(files.get(path, b"") for files in (task.start, task.step.after))
            markers = marker_lines(content or b"", own_lines=own_lines)
            for line in markers:
                yield RebaseConflict(task.patch.id, path, line, "a conflict marker remains")
            if not markers:
                unmarked[path] = content
        for place in unsound_places(task, unmarked):
            yield RebaseConflict(task.patch.id, place.path, place.line, place.reason)
