"""Merges three versions of a block of statements. It descends only where both sides changed."""

import ast
import re
from collections.abc import Hashable, Iterator, Sequence

from wheelmend.analysis.alignment import similarity
from wheelmend.formats.markers import Labels
from wheelmend.merging.drafts import conflict, has_conflict
from wheelmend.merging.entries import Entry, Import, Role, imported_names, text_of
from wheelmend.merging.result import LineMerge
from wheelmend.merging.sequences import (
    BOTH_CHANGED,
    Disputed,
    Kept,
    code_in,
    keys_of,
    merge_sequences,
    versions_in,
)
from wheelmend.merging.source import comments_in, lines_of
from wheelmend.merging.statements import merge_statement, with_comments


class BlockMerger:
    """Merges entries into a draft: text that may hold conflicts, as `drafts.py` describes."""

    def __init__(self, line_merge: LineMerge) -> None:
        self._line_merge = line_merge

    def merge_block(
        self, base: Sequence[Entry], ours: Sequence[Entry], theirs: Sequence[Entry], indent: str
    ) -> str:
        """Return the merged lines of neighbouring entries, with this indentation."""
        slots = merge_sequences(base, ours, theirs)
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
        if reason := _why_not_merged(base, ours, theirs):
            old, our, their = (text_of([entry], indent) for entry in (base, ours, theirs))
            return conflict(old, our, their, reason)
        if theirs.is_leaf:
            return self._merge_header(base, ours, theirs, indent)
        header = ""
        if theirs.role is Role.CLAUSE:
            header = self._merge_header(base, ours, theirs, indent)
        inner = indent + theirs.inner_indent
        body = self.merge_block(base.children, ours.children, theirs.children, inner)
        if theirs.kind is ast.FunctionDef and has_conflict(body):
            runs = [base], [ours], [theirs]
            return self.merge_logical_lines(runs, indent) or body
        is_one_line = theirs.text.count("\n") == body.count("\n") == 1 and "#" not in header
        if header and is_one_line:
            return f"{header.rstrip()} {body.lstrip()}"
        old, our, their = (
            entry.children[0].gap_above if entry.children else "" for entry in (base, ours, theirs)
        )
        return header + (their if our == old else our) + body

    def merge_logical_lines(self, versions: Sequence[Sequence[Entry]], indent: str) -> str:
        """Return what git would make of three runs of entries, if each statement were one line.

        Return "" if that has conflicts. A line that upstream has too keeps upstream's layout.
        """
        numbers: dict[Hashable, int] = {}
        texts: dict[int, str] = {}
        encoded = []
        for entries in versions:
            lines = []
            for key, text in _logical_lines(entries, indent, is_top=True):
                number = numbers.setdefault(key, len(numbers))
                texts[number] = text
                lines.append(f"line{number}\n")
            encoded.append("".join(lines).encode())
        base, ours, theirs = encoded
        merged = self._line_merge(base, ours, theirs, Labels())
        if not merged.is_clean:
            return ""
        return "".join(texts[int(line.removeprefix(b"line"))] for line in merged.content.split())

    def _merge_header(self, base: Entry, ours: Entry, theirs: Entry, indent: str) -> str:
        texts = old, our, their = [entry.header(indent) for entry in (base, ours, theirs)]
        merged = merge_statement(base, ours, theirs, indent) or self._merge_lines(texts)
        return merged or conflict(old, our, their, BOTH_CHANGED)

    def _merge_disputed(self, slot: Disputed[Entry], indent: str) -> str:
        imports = _merge_imports(slot.base, slot.ours, slot.theirs, indent)
        if imports is not None:
            return imports
        runs = slot.base, slot.ours, slot.theirs
        base, ours, theirs = (text_of(run, indent) for run in runs)
        merged = ""
        if all(runs):
            merged = self._merge_lines([base, ours, theirs])
            merged = merged or self.merge_logical_lines(runs, indent)
            merged = merged or self._merge_wrapped(runs, indent)
        return merged or conflict(base, ours, theirs, slot.reason)

    def _merge_wrapped(self, runs: Sequence[list[Entry]], indent: str) -> str:
        """Return the merge of statements that one side only wrapped and the other edited, or "".

        base    f(a)
        ours    if c: f(a)
        theirs  f(a, 1)
        """
        above, (base, ours, theirs), below = zip(*map(_split_at_code, runs), strict=True)
        our_clause, their_clause = _wrapping(ours, base, theirs), _wrapping(theirs, base, ours)
        clause = our_clause or their_clause
        if not clause or not clause.parent:
            return ""
        inner = indent + clause.inner_indent
        sides = (clause.children, theirs) if our_clause else (ours, clause.children)
        body = clause.header(indent) + self.merge_block(base, sides[0], sides[1], inner)
        texts = [
            body if part is clause else text_of([part], indent) for part in clause.parent.children
        ]
        before, after = (
            self.merge_block(old, our, their, indent) for old, our, their in (above, below)
        )
        merged = before + "".join(texts) + after
        return "" if has_conflict(merged) else merged

    def _merge_lines(self, versions: list[str]) -> str:
        """Return the line merge of three versions, or "" if it has conflicts."""
        base, ours, theirs = (text.encode() for text in versions)
        merged = self._line_merge(base, ours, theirs, Labels())
        return merged.content.decode() if merged.is_clean else ""


def _why_not_merged(base: Entry, ours: Entry, theirs: Entry) -> str:
    """Return why three entries that were paired must not be merged, or ""."""
    if not base.is_leaf and base.kind is not ast.If:
        return ""
    is_changed_twice = len({base.key, ours.key, theirs.key}) == 3
    if is_changed_twice and _swaps_branches(base, ours) != _swaps_branches(base, theirs):
        return "one side swapped these branches, and the other changed them"
    if not base.is_leaf or not is_changed_twice:
        return ""
    if _stands_elsewhere(base, ours) or _stands_elsewhere(base, theirs):
        return "one side changed this statement, and the other has it at another place"
    return ""


def _swaps_branches(base: Entry, side: Entry) -> bool:
    """Return whether each branch of an `if` is more like what the other was, than like itself."""
    old, new = (
        [clause.body_words for clause in entry.children if clause.body] for entry in (base, side)
    )
    if base.kind is not ast.If or len(old) != 2 or len(new) != 2:
        return False
    return sum(map(similarity, old, new[::-1])) > sum(map(similarity, old, new))


def _stands_elsewhere(base: Entry, side: Entry) -> bool:
    """Return whether a side that seems to have edited a statement has moved it in its function."""
    if base.role is not Role.SIMPLE or base.key == side.key:
        return False
    old, new = (_copies_near(entry, base) for entry in (base, side))
    return new >= old


def _copies_near(entry: Entry, wanted: Entry) -> int:
    """Count the copies of a statement in the definition, or else the module, around an entry."""
    around = entry
    while around.parent and around.name != "def":
        around = around.parent
    alike = [inner for inner in around.descendants() if inner.kind == wanted.kind]
    return sum(inner.role is Role.SIMPLE and inner.key == wanted.key for inner in alike)


def _split_at_code(run: list[Entry]) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """Return the comments above some entries' code, that code, and the comments below it."""
    code = [index for index, entry in enumerate(run) if not entry.is_comment]
    start, stop = (code[0], code[-1] + 1) if code else (0, 0)
    return run[:start], run[start:stop], run[stop:]


def _wrapping(side: list[Entry], base: list[Entry], other: list[Entry]) -> Entry | None:
    """Return the clause of an `if`, `with` or `try` that a side put around the base's code.

    The other side must have added nothing, as that could belong inside or outside.
    """
    if len(side) != 1 or side[0].kind not in (ast.If, ast.With, ast.AsyncWith, ast.Try):
        return None
    old, new = code_in(base), code_in(other)
    if not old or len(old) != len(new) or len(versions_in(old, new)) != len(old):
        return None
    first, *rest = code_in(side[0].children)
    is_alone = not any(
        inner.head == old[0].head for clause in rest for inner in clause.descendants()
    )
    is_same = keys_of(code_in(first.children)) == keys_of(old)
    return first if is_alone and is_same and first.children[0].is_whole_lines else None


def _merge_imports(
    base: Sequence[Entry], ours: Sequence[Entry], theirs: Sequence[Entry], indent: str
) -> str | None:
    """Return upstream's lines with the names that we add, or None if that is not all it takes.

    This settles a dispute in which our version and the base hold nothing but imports.
    """
    if not base or not all(isinstance(entry.node, Import) for entry in (*base, *ours)):
        return None
    if comments_in(text_of(base, "")) != comments_in(text_of(ours, "")):
        return None
    old, our, their = (imported_names(entry.node for entry in run) for run in (base, ours, theirs))
    added = [name for name in our if name not in old and name not in their]
    removed = {name.binding for name in old if name not in our}
    if any(name.binding in removed and name not in our for name in their):
        return None
    if any(name.binding in removed or name.name == "*" for name in added):
        return None  # we import it from another place, and upstream's use of it may have moved
    # If upstream imports the old names from another module now, ours may have moved with them.
    homes = {name.binding: name.module for name in their}
    left = {name.module for name in old if homes.get(name.binding, name.module) != name.module}
    if any(name.module in left for name in added):
        return None
    return "".join(indent + name.statement for name in added) + text_of(theirs, indent)


def _logical_lines(
    entries: Sequence[Entry], indent: str, *, is_top: bool = False
) -> Iterator[tuple[Hashable, str]]:
    """Yield the key and the text of each statement, header, comment and blank line."""
    for entry in entries:
        if not is_top or entry is not entries[0]:
            yield from (("blank", "\n") for _ in lines_of(entry.gap_above))
        if entry.role is not Role.COMPOUND:
            text = entry.header(indent)
            code = entry.key if entry.is_leaf else (entry.head, text.lstrip().startswith("elif"))
            yield (indent, code, *comments_in(text)), text
        if entry.children:
            yield from _logical_lines(entry.children, indent + entry.inner_indent)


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
