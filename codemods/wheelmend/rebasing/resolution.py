"""Checks what the user made of a patch's conflicts, and takes that as the patch's goal."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

from wheelmend.capturing.changes import Changes
from wheelmend.errors import InputError
from wheelmend.formats.markers import marker_lines
from wheelmend.merging.judging import Finding
from wheelmend.rebasing.draft import RebaseConflict
from wheelmend.rebasing.goal import Goal, find_goal, findings_in
from wheelmend.rebasing.task import Task


@dataclass
class UnresolvedError(Exception):
    """The work folder is not ready. The rebase reports these places, and goes on waiting."""

    conflicts: tuple[RebaseConflict, ...]


def digest(content: bytes | None) -> str | None:
    """Return the SHA-256 of a file's content, or None if there is no file."""
    return None if content is None else sha256(content).hexdigest()


@dataclass(frozen=True)
class Resolution:
    """The files of the patch that had conflicts, as the user left them.

    Attributes:
        patch: The patch's id.
        before_build: Whether the files are the project's, and not the wheel's.
        conflicts: What the user was asked to resolve.
        files: Each file that the merge or the user changed, or None if it is deleted.
        by_user: Those that the user changed.
        originals: The SHA-256 that each of the files had before the merge.
        merge: The goal that had the conflicts, without its files. Older work folders lack it.
        accepted: The file and line of each conflict without markers that the user overrules.
    """

    patch: str
    before_build: bool
    conflicts: Sequence[RebaseConflict]
    files: Mapping[str, bytes | None]
    by_user: Changes
    originals: Mapping[str, str | None]
    merge: Goal | None
    accepted: Collection[tuple[str, int]]

    def require_no_markers(self) -> None:
        """Raise UnresolvedError if a conflict is left whole. This needs no release to be opened."""
        left = []
        for path, content in sorted(self.files.items()):
            opening = f"<<<<<<< {self.patch}".encode()
            lines = (content or b"").splitlines()
            numbers = [number for number, line in enumerate(lines, 1) if line == opening]
            reasons = [conflict.reason for conflict in self.conflicts if conflict.file == path]
            if len(reasons) != len(numbers):
                reasons = ["conflict markers remain"] * len(numbers)
            for number, reason in zip(numbers, reasons, strict=True):
                left.append(RebaseConflict(self.patch, path, number, reason))
        if left:
            raise UnresolvedError(tuple(left))

    def is_for(self, task: Task) -> bool:
        """Return whether this is the task that had the conflicts."""
        return (task.patch.id, task.start.release.is_project) == (self.patch, self.before_build)

    def goal_for(self, task: Task) -> Goal:
        """Return the goal with the user's files. Raise UnresolvedError if a conflict is left."""
        for path in self.files:
            if digest(task.start.files.get(path)) != self.originals[path]:
                raise InputError(
                    "this file of the new release changed since the rebase began",
                    path=path,
                    hint="Restore the source that --from named, or start again.",
                )
        goal = replace(self.merge or find_goal(task), changes=self.files)
        findings, doubts = findings_in(task, goal)
        if problems := tuple(self._problems(task, goal, findings)):
            raise UnresolvedError(problems)
        deleted = {path for path, content in self.files.items() if content is None}
        bits = {path: bit for path, bit in goal.executable.items() if path not in deleted}
        return replace(
            goal,
            doubts=doubts,
            executable={**bits, **self.by_user.executable},
            conflicts=(),
            resolved=frozenset(self.by_user.files),
        )

    def _problems(
        self, task: Task, goal: Goal, findings: Sequence[Finding]
    ) -> Iterator[RebaseConflict]:
        """Yield the stray markers, and each other conflict that is neither mended nor accepted."""
        marked = set()
        for path, content in sorted(self.files.items()):
            sides = (task.start.files.get(path, b""), task.step.after.get(path, b""))
            for line in marker_lines(content or b"", own_lines=b"\n".join(sides)):
                marked.add(path)
                yield RebaseConflict(self.patch, path, line, "a conflict marker remains")
        for conflict in goal.conflicts:
            # A finding may be mended in another file. It has been looked for again.
            is_untouched = conflict not in goal.findings and conflict.path not in self.by_user.files
            if is_untouched and (conflict.path, conflict.line) not in self.accepted:
                yield RebaseConflict(self.patch, conflict.path, conflict.line, conflict.reason)
        for found in findings:
            is_accepted = (found.path, found.line) in self.accepted and not found.fails_build
            if found.path not in marked and not is_accepted:
                yield RebaseConflict(self.patch, found.path, found.line, found.reason)
