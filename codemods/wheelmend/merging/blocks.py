"""Merges three versions of a block of statements. It descends only where both sides changed."""

import ast
import re
from collections import Counter
from collections.abc import Sequence

from wheelmend.formats.markers import Labels
from wheelmend.merging.comments import with_comments
from wheelmend.merging.doubts import changes_branches_twice, stands_elsewhere
from wheelmend.merging.entries import Entry, Role, text_of
from wheelmend.merging.imports import merge_imports
from wheelmend.merging.logical_lines import merge_logical_lines
from wheelmend.merging.markers import conflict, has_conflict
from wheelmend.merging.result import LineMerge
from wheelmend.merging.sequences import BOTH_CHANGED, Disputed, Kept, merge_sequences
from wheelmend.merging.source import comments_in
from wheelmend.merging.statements import conflicting_versions, header_of, merge_statement

_ADDED_TWICE = "upstream added the same statement at another place in this block"


class BlockMerger:
    """Merges entries into a draft: text that may hold conflicts, as `markers.py` describes."""

    def __init__(self, line_merge: LineMerge) -> None:
        self._line_merge = line_merge

    def merge_block(
        self, base: Sequence[Entry], ours: Sequence[Entry], theirs: Sequence[Entry], indent: str
    ) -> str:
        """Return the merged lines of neighbouring entries, with this indentation."""
        slots = merge_sequences(base, ours, theirs)
        repeated = _added_twice(slots, ours)
        draft = ""
        previous: Kept[Entry] | None = None
        for slot in slots:
            if isinstance(slot, Disputed):
                text = self._merge_disputed(slot, indent)
                first, last = _edge(slot, 0), _edge(slot, -1)
            else:
                text = self._merge_kept(slot, indent)
                text = _with_keyword(text, slot, is_first=previous is None)
                first = last = slot
                if slot.ours in repeated:
                    text = conflict("", text, "", _ADDED_TWICE, live="ours")
            if text:
                draft += (_gap_between(previous, first) if previous else "") + text
                previous = last
        return draft

    def _merge_kept(self, slot: Kept[Entry], indent: str) -> str:
        if slot.base and slot.ours and slot.theirs:
            return self.merge_entry(slot.base, slot.ours, slot.theirs, indent)
        texts = [text_of([entry], indent) for entry in (slot.ours, slot.theirs) if entry]
        if not slot.ours or not slot.theirs or {*comments_in(texts[0])} <= {*comments_in(texts[1])}:
            return texts[-1]
        # Both added the same code, and we have comments on it.
        source, start = slot.theirs.source, slot.theirs.start
        code = source.shifted(
            source.code[start : slot.theirs.end], start, slot.theirs.indent, indent
        )
        return with_comments(indent + code.removesuffix("\n") + "\n", "", *texts)[0]

    def merge_entry(self, base: Entry, ours: Entry, theirs: Entry, indent: str) -> str:
        """Return the merged lines of one entry."""
        if ours.text in (base.text, theirs.text):
            return text_of([theirs], indent)
        if theirs.text == base.text:
            return text_of([ours], indent)
        if reason := _doubt(base, ours, theirs):
            old, our, their = (text_of([entry], indent) for entry in (base, ours, theirs))
            return conflict(old, our, their, reason)
        if theirs.is_leaf:
            return self._merge_header(base, ours, theirs, indent)
        header = ""
        if theirs.role is Role.CLAUSE:
            header = self._merge_header(base, ours, theirs, indent)
        inner = indent + theirs.inner_indent
        body = self.merge_block(base.children, ours.children, theirs.children, inner)
        if theirs.kind is ast.FunctionDef and has_conflict(body) and _ADDED_TWICE not in body:
            runs = [base], [ours], [theirs]
            return merge_logical_lines(runs, indent, self._line_merge) or body
        is_one_line = theirs.text.count("\n") == body.count("\n") == 1 and "#" not in header
        if header and is_one_line:
            return f"{header.rstrip()} {body.lstrip()}"
        old, our, their = (
            entry.children[0].gap_above if entry.children else "" for entry in (base, ours, theirs)
        )
        return header + (their if our == old else our) + body

    def merge_moved(
        self, base: Sequence[Entry], ours: Sequence[Entry], theirs: Sequence[Entry], indent: str
    ) -> str:
        """Return the merged lines of entries that are known to be versions of each other."""
        if len(base) == len(ours) == len(theirs) == 1:
            versions = base[0], ours[0], theirs[0]
            is_alike = base[0].kind == ours[0].kind == theirs[0].kind
            if is_alike and all(entry.name for entry in versions):
                return self.merge_entry(*versions, indent)
        return self.merge_block(base, ours, theirs, indent)

    def _merge_header(self, base: Entry, ours: Entry, theirs: Entry, indent: str) -> str:
        merged = merge_statement(base, ours, theirs, indent) or self._merge_lines(
            [header_of(entry, indent) for entry in (base, ours, theirs)]
        )
        if merged:
            return merged
        old, our, their = conflicting_versions(base, ours, theirs, indent)
        return conflict(old, our, their, BOTH_CHANGED)

    def _merge_disputed(self, slot: Disputed[Entry], indent: str) -> str:
        imports = merge_imports(slot.base, slot.ours, slot.theirs, indent)
        if imports is not None:
            return imports
        runs = slot.base, slot.ours, slot.theirs
        base, ours, theirs = (text_of(run, indent) for run in runs)
        merged = ""
        if all(runs):
            merged = self._merge_lines([base, ours, theirs])
            merged = merged or merge_logical_lines(runs, indent, self._line_merge)
        return merged or conflict(base, ours, theirs, slot.reason)

    def _merge_lines(self, versions: list[str]) -> str:
        """Return the line merge of three versions, or "" if it has conflicts."""
        base, ours, theirs = (text.encode() for text in versions)
        merged = self._line_merge(base, ours, theirs, Labels())
        return merged.content.decode() if merged.is_clean else ""


def _doubt(base: Entry, ours: Entry, theirs: Entry) -> str:
    """Return why three entries that were paired must not be merged, or ""."""
    if changes_branches_twice(base, ours, theirs):
        return "one side swapped these branches, and the other changed their condition"
    if not base.is_leaf or len({base.key, ours.key, theirs.key}) < 3:
        return ""
    if stands_elsewhere(base, ours) or stands_elsewhere(base, theirs):
        return "one side changed this statement, and the other has it at another place"
    return ""


def _added_twice(
    slots: Sequence[Kept[Entry] | Disputed[Entry]], block: Sequence[Entry]
) -> list[Entry]:
    """Return our new statements that upstream added too, but elsewhere. They would run twice.

    `duplicates.py` keeps one copy of a declaration, unless its name is there more often anyway.
    """
    names = Counter(entry.name for entry in block if entry.name)
    kept = [slot for slot in slots if isinstance(slot, Kept)]
    ours = [slot.ours for slot in kept if slot.ours and _is_new(slot.ours, slot.base, slot.theirs)]
    ours = [entry for entry in ours if not entry.is_comment]
    ours = [entry for entry in ours if not entry.is_unordered or names[entry.name] > 1]
    if not ours:
        return []
    theirs = [
        slot.theirs for slot in kept if slot.theirs and _is_new(slot.theirs, slot.base, slot.ours)
    ]
    keys = {entry.key for entry in theirs}
    return [entry for entry in ours if entry.key in keys]


def _is_new(entry: Entry, base: Entry | None, other: Entry | None) -> bool:
    """Return whether only one side added an entry, or made it from another simple statement."""
    if base is None or other is None:
        return other is None
    return entry.is_leaf and entry.text != base.text and entry.key not in (base.key, other.key)


def _edge(slot: Disputed[Entry], index: int) -> Kept[Entry]:
    base, ours, theirs = (
        run[index] if run else None for run in (slot.base, slot.ours, slot.theirs)
    )
    return Kept(base, ours, theirs)


def _gap_between(above: Kept[Entry], below: Kept[Entry]) -> str:
    """Return the blank lines for two neighbours, from a side on which they were neighbours too."""
    base, ours, theirs = (
        lower.gap_above if upper and lower and lower.previous is upper else None
        for upper, lower in (
            (above.base, below.base),
            (above.ours, below.ours),
            (above.theirs, below.theirs),
        )
    )
    if ours is not None and (theirs is None or theirs == base):
        return ours
    if theirs is not None:
        return theirs
    upper, lower = above.theirs or above.ours, below.theirs or below.ours
    gaps = [upper.gap_below if upper else "", lower.gap_above if lower else ""]
    if upper and lower and upper.is_leaf and lower.is_leaf and upper.kind == lower.kind:
        return min(gaps, key=len)
    return max(gaps, key=len)


def _with_keyword(text: str, slot: Kept[Entry], *, is_first: bool) -> str:
    """Return a clause with `if` or `elif`, as its place in the merged statement requires."""
    entry = slot.theirs or slot.ours
    if entry is None or entry.kind != "if":
        return text
    return re.sub(r"^([ \t]*)(?:el)?if\b", r"\1if" if is_first else r"\1elif", text, count=1)
