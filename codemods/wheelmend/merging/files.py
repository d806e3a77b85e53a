"""Merges one file: by lines first, and by its syntax where that is not enough."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from wheelmend.formats.markers import Labels, marked
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.merging.blocks import BlockMerger
from wheelmend.merging.drafts import finished, has_conflict
from wheelmend.merging.duplicates import (
    has_new_copy,
    is_balanced,
    without_duplicates,
    without_imports,
)
from wheelmend.merging.entries import Entry, Import, imported_names, module_of, parsed
from wheelmend.merging.following import Carried, follow_our_moves
from wheelmend.merging.result import LineMerge, MergedFile
from wheelmend.merging.sequences import BOTH_CHANGED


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
        """The three versions, if this is a Python file that the patch keeps, and all parse."""
        if not self.path.endswith(PYTHON_SUFFIXES) or self.ours is None:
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
            return self._disputed("upstream deleted this file, and the patch changes it")
        if ours is None:
            return self._disputed("upstream changed this file, and the patch deletes it")
        content = self.line_merge(base or b"", ours, theirs, self.labels).content
        opening = f"<<<<<<< {self.labels.ours}".encode().rstrip()
        lines = enumerate(content.split(b"\n"), 1)
        numbers = [number for number, line in lines if line.rstrip() == opening]
        return MergedFile(content, tuple((number, BOTH_CHANGED) for number in numbers))

    def merged(self, carried: Carried) -> MergedFile:
        """Return the best merge that can be trusted, with the changes that follow moved code."""
        if not (carried.arrivals or self.is_changed_by_both) or not self.modules:
            return self.by_lines
        base, ours, theirs = (module.source.text for module in self.modules)
        if not carried.arrivals and not self.by_lines.conflicts:
            return self._without_duplicates(base, ours, theirs)
        rest, draft = carried.left_in(ours), carried.added_to(theirs)
        if self.theirs is None and _only_adds_imports(module_of(base), module_of(rest)):
            return MergedFile(None) if carried.departures else self.by_lines
        # A change that crossed files must stay where it went, also if the syntax merge gives up.
        fallback, sides = self, (ours, theirs)
        if carried.crosses_files:
            fallback, sides = self._with_sides(rest, draft), (rest, draft)
        if self.theirs is None:
            return fallback.by_lines
        draft = self._by_syntax(base, rest, draft)
        if parsed(draft):
            if rest != base and not has_conflict(draft) and self._is_suspect(draft, base, *sides):
                return fallback.by_lines
            if carried.departures:
                draft = without_imports(draft, list(_unneeded_imports(draft, ours, base + theirs)))
            draft = without_duplicates(draft, ours, theirs)
        elif not has_conflict(draft):
            return fallback.by_lines
        return self.finished(draft) or fallback.by_lines

    def finished(self, draft: str) -> MergedFile | None:
        """Return a draft as this file, or None if it cannot be written."""
        return finished(draft, self.line_merge, self.labels, like=self.theirs or self.ours or b"")

    def _with_sides(self, ours: str, theirs: str) -> "FileMerge":
        our_file, their_file = self.finished(ours), self.finished(theirs)
        return replace(
            self,
            ours=our_file.content if our_file else self.ours,
            theirs=their_file.content if their_file and self.theirs else self.theirs,
        )

    def _without_duplicates(self, base: str, ours: str, theirs: str) -> MergedFile:
        """Return the clean line merge, unless it does not parse or has something twice.

        Then it may have put a change into a copy of the code that it was meant for.
        """
        module = parsed(self.by_lines.content or b"")
        if module and without_duplicates(module.source.text, ours, theirs) == module.source.text:
            return self.by_lines
        draft = self._by_syntax(base, ours, theirs)
        if module and (has_conflict(draft) or not parsed(draft)):
            draft = module.source.text
        if parsed(draft):
            draft = without_duplicates(draft, ours, theirs)
        return self.finished(draft) or self.by_lines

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
        return has_new_copy(merged, old) or not is_balanced(old, our, their, merged)

    def _disputed(self, reason: str) -> MergedFile:
        """Return the three whole versions as one conflict."""
        texts = []
        for version in (self.base, self.ours, self.theirs):
            text = (version or b"").decode(errors="surrogateescape")
            texts.append(text if text.endswith("\n") or not text else text + "\n")
        base, ours, theirs = texts
        content = marked(base, ours, theirs, self.labels).encode(errors="surrogateescape")
        return MergedFile(content, ((1, reason),))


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
