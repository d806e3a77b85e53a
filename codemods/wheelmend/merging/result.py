"""What a merge is given, and what it returns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from wheelmend.formats.markers import Labels


class MergedLines(NamedTuple):
    """The result of a line merge. Unless it is clean, its content holds conflict markers."""

    content: bytes
    is_clean: bool


class LineMerge(Protocol):
    """A three-way merge of lines, such as `git merge-file --diff3`."""

    def __call__(self, base: bytes, ours: bytes, theirs: bytes, labels: Labels) -> MergedLines: ...


class MergedFile(NamedTuple):
    """A file's content, or None if it is deleted, and the line and reason of each conflict."""

    content: bytes | None
    conflicts: tuple[tuple[int, str], ...] = ()


@dataclass(frozen=True)
class Conflict:
    """Something that a person has to decide.

    Attributes:
        path: The file in the new release.
        line: The line of the opening marker, from 1. It is 1 for a binary file, which has none.
        reason: Why it could not be merged, in plain words.
    """

    path: str
    line: int
    reason: str


@dataclass(frozen=True)
class Move:
    """A file or a definition that upstream moved or renamed, and that the merge followed.

    A scope is a dotted name, such as `Engine.step`. It is empty for a whole file.
    """

    old_path: str
    old_scope: str
    new_path: str
    new_scope: str


def renamed_files(moves: Iterable[Move]) -> dict[str, str]:
    """Return the new path of each file that moved as a whole, by its old path."""
    return {move.old_path: move.new_path for move in moves if not move.old_scope}


@dataclass(frozen=True)
class MergedPatch:
    """A patch, carried to a new release.

    Attributes:
        changes: What to lay over the new release. None deletes a file.
        conflicts: What is left to decide, in the order of files and lines.
        moves: What the merge followed.
    """

    changes: Mapping[str, bytes | None]
    conflicts: tuple[Conflict, ...] = ()
    moves: tuple[Move, ...] = ()
