"""Merges one file: by lines first, and by its syntax where that is not enough."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from wheelmend.formats.imports import ImportedName
from wheelmend.formats.markers import Labels, marked
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.merging.balance import is_balanced
from wheelmend.merging.blocks import BlockMerger
from wheelmend.merging.duplicates import has_new_copy, without_duplicates, without_imports
from wheelmend.merging.entries import module_of
from wheelmend.merging.gone import GoneNames
from wheelmend.merging.imports import imported_names, imports_in, with_imports
from wheelmend.merging.logical_lines import merge_logical_lines
from wheelmend.merging.markers import has_conflict, with_markers
from wheelmend.merging.meanings import changed_meanings
from wheelmend.merging.moving import Arrivals, follow_our_moves
from wheelmend.merging.result import Conflict, LineMerge, MergedLines
from wheelmend.merging.sequences import BOTH_CHANGED
from wheelmend.merging.soundness import new_problems, reasons_for, with_conflicts
from wheelmend.merging.source import SourceText, decode, encode, spliced
from wheelmend.planner.soundness import UndefinedNameError


@dataclass
class FileMerge:
    """The merge of one file, from its three versions to its content with markers.

    Attributes:
        path: The file's path in the new release.
        base: The base's version, or None if it has no such file. `ours` and `theirs` are alike.
        content: The result so far. It is None for a deleted file.
        conflicts: What is left to decide.
    """

    path: str
    base: bytes | None
    ours: bytes | None
    theirs: bytes | None
    line_merge: LineMerge
    labels: Labels
    content: bytes | None = None
    conflicts: list[Conflict] = field(default_factory=list)
    _lines_merged: bool = False
    _draft: str | None = None
    _source: SourceText | None = None
    _imports_of_sides: set[ImportedName] = field(default_factory=set)
    _reasons: list[tuple[int, str]] = field(default_factory=list)

    @property
    def is_python(self) -> bool:
        """Whether it is a Python file that the patch keeps."""
        return self.path.endswith(PYTHON_SUFFIXES) and self.ours is not None

    def merge_lines(self) -> None:
        """Do what git would do."""
        base, ours, theirs = self.base, self.ours, self.theirs
        if ours in (base, theirs):
            self.content = theirs
        elif theirs == base:
            self.content = ours
        elif any(b"\0" in version for version in (base, ours, theirs) if version):
            self.content = ours if ours is not None else theirs
            side = "upstream's" if ours is None else "the patch's"
            reason = f"the patch and upstream both changed this binary file; it holds {side} bytes"
            self.conflicts = [Conflict(self.path, 1, reason)]
        elif theirs is None:
            self._dispute_whole("upstream deleted this file, and the patch changes it")
        elif ours is None:
            self._dispute_whole("upstream changed this file, and the patch deletes it")
        else:
            self._take(self.line_merge(base or b"", ours, theirs, self.labels))

    def _take(self, merged: MergedLines) -> None:
        self.content, self.conflicts, self._lines_merged = merged.content, [], merged.is_clean
        if not merged.is_clean:
            opening = f"<<<<<<< {self.labels.ours}".encode()
            for number, line in enumerate(merged.content.split(b"\n"), 1):
                if line.rstrip() == opening.rstrip():
                    self.conflicts.append(Conflict(self.path, number, BOTH_CHANGED))

    def _dispute_whole(self, reason: str) -> None:
        texts = []
        for version in (self.base, self.ours, self.theirs):
            text = (version or b"").decode(errors="surrogateescape")
            texts.append(text if text.endswith("\n") or not text else text + "\n")
        base, ours, theirs = texts
        self.content = marked(base, ours, theirs, self.labels).encode(errors="surrogateescape")
        self.conflicts = [Conflict(self.path, 1, reason)]

    def merge_syntax(self, rest: str | None, arrivals: Arrivals) -> None:
        """Improve on the line merge. Raise SyntaxError, and change nothing, if that fails.

        Args:
            rest: Our version without the changes that followed moved code, if there were any.
            arrivals: The changes that followed moved code to this file.
        """
        base, ours, theirs = (decode(one or b"") for one in (self.base, self.ours, self.theirs))
        if self.theirs is None:
            self._settle_deleted(base, rest)
            return
        if not arrivals.edits and (
            self.ours in (self.base, self.theirs) or self.theirs == self.base
        ):
            return
        draft = decode(self.content or b"")
        if arrivals.edits or self.conflicts:
            draft = self._merged(base, rest or ours, spliced(theirs, arrivals.edits))
            if not arrivals.has_other_files and self._is_in_doubt(draft):
                raise SyntaxError("the merge by syntax cannot be trusted")
        elif not _parses(draft) or without_duplicates(draft, ours, theirs) != draft:
            # The line merge may have put a change into a copy of the code that it was meant for.
            with suppress(SyntaxError):
                by_syntax = self._merged(base, ours, theirs)
                draft = draft if has_conflict(by_syntax) and _parses(draft) else by_syntax
        if _parses(draft):
            if rest is not None:
                draft = without_imports(draft, list(_unneeded_imports(draft, ours, base + theirs)))
            draft = without_duplicates(draft, ours, theirs)
        elif not has_conflict(draft) and (arrivals.edits or self.conflicts):
            raise SyntaxError("the merged file does not parse")
        self._check(draft, arrivals)

    def _merged(self, base: str, ours: str, theirs: str) -> str:
        if ours == base:
            return theirs
        merger = BlockMerger(self.line_merge)
        old = module_of(base)
        our_module, their_module = follow_our_moves(old, module_of(ours), module_of(theirs), merger)
        return merger.merge_entry(old, our_module, their_module, "")

    def _is_in_doubt(self, draft: str) -> bool:
        """Return whether a clean draft makes a change twice, or is not what git would give.

        git is asked what it would do if both sides had the same layout.
        """
        if has_conflict(draft):
            return False
        base, ours, theirs = (decode(one or b"") for one in (self.base, self.ours, self.theirs))
        old, our, their = map(module_of, (base, ours, theirs))
        merged = module_of(without_duplicates(draft, ours, theirs))
        other = merge_logical_lines(
            [one.children for one in (old, our, their)], "", self.line_merge
        )
        if other and _parses(other):
            return module_of(without_duplicates(other, ours, theirs)).key != merged.key
        return has_new_copy(merged, old) or not is_balanced(old, our, their, merged)

    def _settle_deleted(self, base: str, rest: str | None) -> None:
        """Let a file go if all that is left of our changes is imports that we added."""
        if rest is None:
            return
        old, new = module_of(base), module_of(rest)
        if not set(imported_names(old.body)) <= set(imported_names(new.body)):
            return
        before, after = (
            [one.text for one in module.children if not imported_names([one.node])]
            for module in (old, new)
        )
        if before == after:
            self.content, self.conflicts = None, []
        else:
            self.ours = encode(rest, like=self.ours or b"")
            self._dispute_whole(self.conflicts[0].reason)

    def _check(self, draft: str, arrivals: Arrivals) -> None:
        """Take a draft as the result, add the imports that it needs, and note what is unsound."""
        sides = [decode(side) for side in (self.theirs, self.ours) if side is not None]
        problems = new_problems(self.path, draft, sides)
        undefined = [one.name for one in problems if isinstance(one, UndefinedNameError)]
        if needed := [arrivals.imports[name] for name in undefined if name in arrivals.imports]:
            draft = with_imports(module_of(draft), needed)
            problems = new_problems(self.path, draft, sides)
        is_unchanged = not self.conflicts and draft == decode(self.content or b"")
        self.content = self.content if is_unchanged else self._encoded(draft)
        self.conflicts = []
        self._source = module_of(draft).source if _parses(draft) else None
        self._draft, self._reasons = draft, list(reasons_for(problems, draft))
        texts = [decode(one or b"") for one in (self.base, self.ours, self.theirs)]
        if self._source and all(map(_parses, texts)):
            base, ours, theirs = (module_of(text).source for text in texts)
            self._reasons += changed_meanings(base, ours, theirs, self._source)
            self._imports_of_sides = {*imported_names([*imports_in(ours), *imports_in(theirs)])}

    def finish(self, gone: GoneNames) -> None:
        """Add the conflicts for names that are gone, and write the markers."""
        if self.conflicts or self.content is None or self.content == self.theirs:
            return
        base, ours, theirs = (decode(one or b"") for one in (self.base, self.ours, self.theirs))
        draft = decode(self.content) if self._draft is None else self._draft
        reasons = self._reasons
        source = module_of(draft).source if self._draft is None else self._source
        if source:
            reasons = [*reasons, *gone.uses_in(self.path, source, base, theirs)]
            reasons += gone.mixed_imports(
                self.path, source, self._imports_of_sides, trusts_others=self._lines_merged
            )
        if reasons:
            draft = with_conflicts(draft, reasons, ours, theirs)
        if has_conflict(draft):
            text, found = with_markers(draft, self.line_merge, self.labels)
            self.content = self._encoded(text)
            self.conflicts = [Conflict(self.path, line, reason) for line, reason in found]

    def _encoded(self, text: str) -> bytes:
        return encode(text, like=self.theirs or self.ours or b"")


def _parses(text: str) -> bool:
    try:
        module_of(text)
    except SyntaxError:
        return False
    return True


def _unneeded_imports(draft: str, ours: str, others: str) -> Iterator[str]:
    """Yield the names that the patch imported for code that has left this file."""
    for imported in imported_names(module_of(ours).body):
        word = re.compile(rf"\b{re.escape(imported.binding)}\b")
        if len(word.findall(draft)) == 1 < len(word.findall(ours)) and not word.search(others):
            yield imported.binding
