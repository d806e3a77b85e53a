"""What a diff says about one file."""

from dataclasses import dataclass, replace
from hashlib import sha1

from wheelmend.errors import SpecError

# The marks that start the lines of a hunk.
CONTEXT, REMOVED, ADDED = b" ", b"-", b"+"


@dataclass(frozen=True)
class Hunk:
    """One run of changed lines, with its context.

    Attributes:
        lines: Each line's mark, and its text with its line ending. A file's last line may lack one.
        old_row: The index of the hunk's first line in the old file, from 0.
        new_row: The same in the new file.
        heading: What follows the second `@@`, usually the enclosing definition.
        line: The line of the diff where the hunk starts, from 1.
    """

    lines: tuple[tuple[bytes, bytes], ...]
    old_row: int
    new_row: int
    heading: bytes
    line: int

    @property
    def old(self) -> list[bytes]:
        """The lines before the change."""
        return [line for mark, line in self.lines if mark != ADDED]

    @property
    def new(self) -> list[bytes]:
        """The lines after the change."""
        return [line for mark, line in self.lines if mark != REMOVED]

    def reversed(self) -> "Hunk":
        """Return the hunk that undoes this one."""
        opposite = {CONTEXT: CONTEXT, REMOVED: ADDED, ADDED: REMOVED}
        lines = tuple((opposite[mark], line) for mark, line in self.lines)
        return replace(self, lines=lines, old_row=self.new_row, new_row=self.old_row)


@dataclass(frozen=True, kw_only=True)
class FileDiff:
    """The changes to one file.

    Attributes:
        old: The path before the change, or None for a new file.
        new: The path after the change, or None for a deleted file.
        executable: The new execute bit, or None if it stays as it is.
        was_executable: The old execute bit, if the diff states it.
        moves: Whether the file is renamed. If it is neither renamed nor copied, and the two paths
            differ, either of them may be the file to patch.
        copies: Whether the new file is a copy of the old one, which stays.
        old_blob: The start of git's id for the old contents, or "" if the diff has none.
        new_blob: The same for the new contents.
        commit: The number of the commit in a mailbox, from 0.
        problem: Why this change cannot be applied. That is an error unless the file is skipped.
    """

    old: str | None
    new: str | None
    hunks: tuple[Hunk, ...] = ()
    executable: bool | None = None
    was_executable: bool | None = None
    moves: bool = False
    copies: bool = False
    old_blob: str = ""
    new_blob: str = ""
    commit: int = 0
    problem: SpecError | None = None

    @property
    def path(self) -> str:
        """The path after the change, or the old path of a deleted file."""
        return self.new or self.old or ""

    @property
    def removes_something(self) -> bool:
        """Whether the change removes a line, or a file from its path."""
        removes_line = any(mark == REMOVED for hunk in self.hunks for mark, _ in hunk.lines)
        return removes_line or self.moves or self.new is None

    def reversed(self) -> "FileDiff":
        """Return the change that undoes this one, as `patch -R` makes it."""
        problem = self.problem
        if self.copies:
            hint = "Make the diff again without -C."
            problem = SpecError(f"the copy to `{self.new}` cannot be reversed", hint=hint)
        return replace(
            self,
            old=self.new,
            new=self.old,
            hunks=tuple(hunk.reversed() for hunk in self.hunks),
            executable=self.was_executable,
            was_executable=self.executable,
            old_blob=self.new_blob,
            new_blob=self.old_blob,
            problem=problem,
        )


def blob_id(content: bytes) -> str:
    """Return git's id for a file's contents."""
    blob = b"blob %d\0" % len(content) + content
    return sha1(blob, usedforsecurity=False).hexdigest()


def has_blob_id(content: bytes, start: str) -> bool:
    """Return whether a diff's `index` line names these contents, with CRLF or as git stores it."""
    if not start:
        return False
    stored = content.replace(b"\r\n", b"\n")
    return blob_id(content).startswith(start) or blob_id(stored).startswith(start)
