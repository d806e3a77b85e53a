"""Merges one file: by lines first, and by its syntax where that is not enough."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from wheelmend.formats.markers import Labels, marked
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.merging.blocks import BlockMerger
from wheelmend.merging.drafts import finished, from_markers, has_conflict
from wheelmend.merging.duplicates import (
    has_new_copy,
    is_indented_twice,
    without_duplicates,
    without_imports,
)
from wheelmend.merging.entries import Entry, Import, imported_names, module_of, parsed
from wheelmend.merging.following import Carried, follow_our_moves
from wheelmend.merging.overlaps import with_overlaps_marked
from wheelmend.merging.result import LineMerge, MergedFile
from wheelmend.merging.sequences import BOTH_CHANGED
from wheelmend.merging.source import decode
from wheelmend.merging.text_overlaps import with_text_overlaps_marked


@dataclass(frozen=True)
class FileMerge:
    """The three versions of one file. A version is None if it has no such file.

    Attributes:
        path: The file's path in the new release.
    """

    path: str
    base: bytes | None
    ours: bytes | None
    theirs: bytes | None
    line_merge: LineMerge
    labels: Labels

    @property
    def is_changed_by_both(self) -> bool:
        """Whether the three versions all differ."""
        return self.ours not in (self.base, self.theirs) and self.theirs != self.base

    @cached_property
    def modules(self) -> tuple[Entry, Entry, Entry] | None:
        """The three versions, if this is a Python file and all parse."""
        if not self.path.endswith(PYTHON_SUFFIXES):
            return None
        base, ours, theirs = (parsed(text or b"") for text in (self.base, self.ours, self.theirs))
        return (base, ours, theirs) if base and ours and theirs else None

    @cached_property
    def by_lines(self) -> MergedFile:
        """What git would make of it."""
        base, ours, theirs = self.base, self.ours, self.theirs
        if not self.is_changed_by_both:
            return MergedFile(ours if theirs == base else theirs)
        if any(b"\0" in version for version in (base, ours, theirs) if version):
            side, content = ("upstream's", theirs) if ours is None else ("the patch's", ours)
            reason = f"the patch and upstream both changed this binary file; it holds {side} bytes"
            return MergedFile(content, ((1, reason),))
        if theirs is None:
            return self.disputed("upstream deleted this file, and the patch changes it")
        if ours is None:
            return self.disputed("upstream changed this file, and the patch deletes it")
        content = self.line_merge(base or b"", ours, theirs, self.labels).content
        opening = f"<<<<<<< {self.labels.ours}".encode().rstrip()
        lines = enumerate(content.split(b"\n"), 1)
        numbers = [number for number, line in lines if line.rstrip() == opening]
        return MergedFile(content, tuple((number, BOTH_CHANGED) for number in numbers))

    def merged(self, carried: Carried, renamed: Mapping[str, str]) -> MergedFile:
        """Return the best merge that can be trusted, with the changes that follow moved code.

        `renamed` gives the new name of each of the file's definitions that upstream renamed.
        """
        if not (carried.arrivals or self.is_changed_by_both) or self.ours is None:
            return self.by_lines
        if not self.modules:
            return self._as_text()
        base, ours, theirs = (module.source.text for module in self.modules)
        rest, enlarged = carried.left_in(ours), carried.added_to(theirs)
        if self.theirs is None and _only_adds_imports(module_of(base), module_of(rest)):
            return MergedFile(None) if carried.departures else self.by_lines
        # A change that crossed files must stay where it went, also if the syntax merge gives up.
        fallback = self._with_sides(rest, enlarged) if carried.crosses_files else self
        if self.theirs is None:
            return fallback.by_lines
        try:
            lines = decode(fallback.by_lines.content or b"")
        except SyntaxError:  # the sides have different encodings
            return fallback.by_lines
        if carried.arrivals or self.by_lines.conflicts:
            draft = self._trusted_draft(carried, base, ours, theirs)
            draft = draft or from_markers(lines, BOTH_CHANGED)
        else:
            draft = self._without_duplicates(lines, base, ours, theirs)
        if draft and (module := parsed(draft)):
            draft = with_overlaps_marked(*self.modules, module, renamed)
        return (draft != lines and draft and self.finished(draft)) or fallback.by_lines

    def _trusted_draft(self, carried: Carried, base: str, ours: str, theirs: str) -> str | None:
        """Return the merge by syntax, unless it may be wrong and has no conflict to show that."""
        rest, enlarged = carried.left_in(ours), carried.added_to(theirs)
        draft = self._by_syntax(base, rest, enlarged)
        if not parsed(draft):
            return draft if has_conflict(draft) and self.finished(draft) else None
        sides = (rest, enlarged) if carried.crosses_files else (ours, theirs)
        if rest != base and not has_conflict(draft) and self._is_suspect(draft, base, *sides):
            return None
        if carried.departures:
            draft = without_imports(draft, list(_unneeded_imports(draft, ours, base + theirs)))
        return without_duplicates(draft, ours, theirs) if self.finished(draft) else None

    def _as_text(self) -> MergedFile:
        """Return the line merge, with a conflict where its result has a line or key wrongly."""
        if self.by_lines.conflicts:
            return self.by_lines
        versions = self.base, self.ours, self.theirs, self.by_lines.content
        base, ours, theirs, merged = map(_text, versions)
        draft = with_text_overlaps_marked(self.path, base, ours, theirs, merged)
        return (draft != merged and finished(draft, self.labels, like=b"")) or self.by_lines

    def finished(self, draft: str) -> MergedFile | None:
        """Return a draft as this file, or None if it cannot be written."""
        return finished(draft, self.labels, like=self.theirs or self.ours or b"")

    def _with_sides(self, ours: str, theirs: str) -> "FileMerge":
        our_file, their_file = self.finished(ours), self.finished(theirs)
        return replace(
            self,
            ours=our_file.content if our_file else self.ours,
            theirs=their_file.content if their_file and self.theirs else self.theirs,
        )

    def _without_duplicates(self, lines: str, base: str, ours: str, theirs: str) -> str:
        """Return the clean line merge, unless it does not parse or has something twice.

        Then it may have put a change into a copy of the code that it was meant for.
        """
        if parsed(lines) and without_duplicates(lines, ours, theirs) == lines:
            return lines
        draft = self._by_syntax(base, ours, theirs)
        if parsed(lines) and (has_conflict(draft) or not parsed(draft)):
            draft = lines
        return without_duplicates(draft, ours, theirs) if parsed(draft) else draft

    def _by_syntax(self, base: str, ours: str, theirs: str) -> str:
        if ours == base:
            return theirs
        merger = BlockMerger(self.line_merge)
        old = module_of(base)
        our_module, their_module = follow_our_moves(old, module_of(ours), module_of(theirs), merger)
        return merger.merge_entry(old, our_module, their_module, "")

    def _is_suspect(self, draft: str, base: str, ours: str, theirs: str) -> bool:
        """Return whether a clean draft makes a change twice, or is not what git would give.

        git is asked what it would do if both sides had the same layout.
        """
        old, our, their = map(module_of, (base, ours, theirs))
        merged = module_of(without_duplicates(draft, ours, theirs))
        runs = old.children, our.children, their.children
        other = BlockMerger(self.line_merge).merge_logical_lines(runs, "")
        if other and parsed(other):
            return module_of(without_duplicates(other, ours, theirs)).key != merged.key
        return has_new_copy(merged, old) or is_indented_twice(old, our, their, merged)

    def disputed(self, reason: str) -> MergedFile:
        """Return the three whole versions as one conflict."""
        texts = map(_text, (self.base, self.ours, self.theirs))
        base, ours, theirs = (text and text.removesuffix("\n") + "\n" for text in texts)
        content = marked(base, ours, theirs, self.labels).encode(errors="surrogateescape")
        return MergedFile(content, ((1, reason),))


def _text(content: bytes | None) -> str:
    return (content or b"").decode(errors="surrogateescape")


def _only_adds_imports(old: Entry, new: Entry) -> bool:
    before, after = (
        [entry.text for entry in module.children if not isinstance(entry.node, Import)]
        for module in (old, new)
    )
    return before == after and set(imported_names(old.body)) <= set(imported_names(new.body))


def _unneeded_imports(draft: str, ours: str, others: str) -> Iterator[str]:
    """Yield the names that the patch imported for code that has left this file."""
    for imported in imported_names(module_of(ours).body):
        word = re.compile(rf"\b{re.escape(imported.binding)}\b")
        if len(word.findall(draft)) == 1 < len(word.findall(ours)) and not word.search(others):
            yield imported.binding
