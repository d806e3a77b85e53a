"""Carries one side's changes to where the other side put that code.

Indenting, renaming and moving are the same thing here: the code is gone from its place in the
block, and is new at another. The change is merged at the new place and taken back at the old one,
so the merge of the whole file no longer sees it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from wheelmend.merging.entries import Entry, Import, Role
from wheelmend.merging.homes import Homes, added_statements, statements_in
from wheelmend.merging.sequences import AlignedSide, SideChange


@dataclass
class Followed:
    """Neighbouring entries in three versions.

    Attributes:
        base: As they were.
        edited: As one side changed them, at the old place.
        moved: As the other side has them, at the new place.
        span: The offsets of `edited` in its file.
        indent: Their indentation there.
        is_nearby: Whether they were only indented or unindented, in the code that took their place.
    """

    base: list[Entry]
    edited: list[Entry]
    moved: list[Entry]
    span: tuple[int, int]
    indent: str
    is_nearby: bool


class Follower:
    """Finds the changes in `edited` to code that `moved` has at another place."""

    def __init__(self, base: Entry, edited: Entry, moved: Entry, homes: Homes) -> None:
        self._base, self._edited, self._moved, self._homes = base, edited, moved, homes

    def __iter__(self) -> Iterator[Followed]:
        return self._inside(self._base, self._edited, self._moved, ([], []))

    @cached_property
    def _added_by_editor(self) -> list[Entry]:
        return list(added_statements(self._base, self._edited))

    def _inside(
        self,
        base: Entry,
        edited: Entry,
        moved: Entry | None,
        outer: tuple[list[Entry], list[Entry]],
    ) -> Iterator[Followed]:
        """Yield what can be followed in one entry.

        If `moved` is None, `outer` holds the entries that went with it, and their replacement.
        """
        if base.is_leaf or base.text == edited.text or (moved and moved.text == base.text):
            return
        editor = AlignedSide(base.children, edited.children)
        mover = AlignedSide(base.children, moved.children if moved else [])
        for i in sorted(editor.pairs.keys() & mover.pairs.keys()):
            yield from self._inside(
                base.children[i], editor.version_of(i), mover.version_of(i), outer
            )
        removals = [hunk for hunk in mover.hunks(editor) if not hunk.is_edit]
        for start, stop, hunks in _windows(editor, mover, is_gone=moved is None):
            touched = [one for one in removals if one.start < stop and start < one.stop]
            old = [entry for one in touched for entry in one.old]
            new = [entry for one in touched for entry in one.new]
            context = (old, new) if moved or not outer[0] else outer
            followed = self._follow(
                base.children[start:stop], editor.between(start, stop, hunks), editor, context
            )
            if followed:
                yield followed
                continue
            for hunk in hunks:
                if hunk.is_edit:
                    yield from self._inside(hunk.old[0], hunk.new[0], None, context)

    def _follow(
        self,
        base: list[Entry],
        edited: list[Entry],
        editor: AlignedSide[Entry],
        context: tuple[list[Entry], list[Entry]],
    ) -> Followed | None:
        code = [entry for entry in base if not entry.is_comment]
        if code[0].role not in (Role.SIMPLE, Role.COMPOUND):
            return None
        first = self._homes.find(code[0], *context)
        last = self._homes.find(code[-1], *context) if first and len(code) > 1 else first
        if not first or not last or not first.parent or last.parent is not first.parent:
            return None
        if last.start < first.start or self._has_moved_too(code[0], first):
            return None
        siblings = first.parent.children
        start, stop = siblings.index(first), siblings.index(last) + 1
        for _ in range(base.index(code[0])):
            start -= start > 0 and siblings[start - 1].is_comment
        for _ in base[base.index(code[-1]) + 1 :]:
            stop += stop < len(siblings) and siblings[stop].is_comment
        moved = siblings[start:stop]
        if not all(entry.is_whole_lines for entry in (*edited, *moved)):
            return None
        is_nearby = first in statements_in(context[1]) and first.depth != code[0].depth
        indent = editor.elements[0].indent if editor.elements else ""
        return Followed(base, edited, moved, _span(base, edited, editor), indent, is_nearby)

    def _has_moved_too(self, old: Entry, home: Entry) -> bool:
        """Return whether the side that seems to have removed a statement has it elsewhere too."""
        for entry in self._added_by_editor:
            if entry.kind == old.kind and entry.key in (old.key, home.key):
                return True
            if entry.name is not None and entry.name == home.name:
                return True
        return False


def _windows(
    editor: AlignedSide[Entry], mover: AlignedSide[Entry], *, is_gone: bool
) -> list[tuple[int, int, list[SideChange[Entry]]]]:
    """Return each range of the base that one side changed and the other removed, with its hunks."""
    windows: list[tuple[int, int, list[SideChange[Entry]]]] = []
    for hunk in editor.hunks(mover):
        window = _window_of(hunk, is_gone=is_gone)
        if window is None:
            continue
        start, stop = window
        if any(i in mover.pairs and not editor.base[i].is_comment for i in range(start, stop)):
            continue
        if windows and start < windows[-1][1]:
            earlier, end, hunks = windows.pop()
            windows.append((earlier, max(end, stop), [*hunks, hunk]))
        else:
            windows.append((start, stop, [hunk]))
    hunks = list(editor.hunks(mover))
    return [window for window in windows if _holds_whole_hunks(*window, hunks)]


def _holds_whole_hunks(
    start: int, stop: int, own: list[SideChange[Entry]], hunks: list[SideChange[Entry]]
) -> bool:
    overlapping = [hunk for hunk in hunks if hunk.start < stop and start < hunk.stop]
    return all(hunk in own for hunk in overlapping)


def _window_of(hunk: SideChange[Entry], *, is_gone: bool) -> tuple[int, int] | None:
    """Return the range of the base that shows where a hunk belongs, if there is one.

    New code needs the statements on both sides of it. A comment needs the one below.
    """
    base = hunk.side.base
    if not all(entry.is_comment for entry in hunk.old):
        return hunk.start, hunk.stop
    code = [i for i, entry in enumerate(base) if not entry.is_comment]
    above = max((i for i in code if i < hunk.start), default=None)
    below = min((i for i in code if i >= hunk.stop), default=None)
    new = [entry for entry in hunk.new if not entry.is_comment]
    if not new:
        return None if below is None else (hunk.start, below + 1)
    if all(entry.is_unordered for entry in new):
        if not is_gone or any(isinstance(entry.node, Import) for entry in new):
            return None
        if above is not None and not isinstance(base[above].node, Import):
            return above, hunk.stop
        return None if below is None else (hunk.start, below + 1)
    return None if above is None or below is None else (above, below + 1)


def _span(base: list[Entry], edited: list[Entry], editor: AlignedSide[Entry]) -> tuple[int, int]:
    """Return the offsets of the edited entries or, if they were deleted, of their place."""
    if edited:
        return edited[0].line_start, edited[-1].end
    before = [new for old, new in editor.pairs.items() if editor.base[old].start < base[0].start]
    if before:
        position = editor.elements[before[-1]].end
    else:
        position = editor.elements[0].line_start if editor.elements else 0
    return position, position
