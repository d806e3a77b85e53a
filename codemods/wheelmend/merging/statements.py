"""Merges three versions of one simple statement, decorator or header."""

import ast
import re
from collections.abc import Hashable

from wheelmend.merging.comments import with_comments
from wheelmend.merging.entries import Entry, Role, module_of
from wheelmend.merging.expressions import PartMerger, Version
from wheelmend.merging.parts import Part, statement_part
from wheelmend.merging.source import comments_in

# What a line needs around it to parse by itself.
_SURROUNDINGS: dict[Hashable, tuple[str, str]] = {
    Role.DECORATOR: ("", "def f(): pass\n"),
    "except": ("try: pass\n", " pass\n"),
    "match": ("", " case _: pass\n"),
}


def header_of(entry: Entry, indent: str) -> str:
    """Return the lines of a leaf, or of a clause's header."""
    return entry.lines_up_to(entry.header_end, indent)


def merge_statement(base: Entry, ours: Entry, theirs: Entry, indent: str) -> str | None:
    """Return the merged lines of a leaf or a header, or None if the changes do not fit together."""
    texts = old, our, their = [header_of(entry, indent) for entry in (base, ours, theirs)]
    if our in (old, their):
        return their
    if their == old:
        return our
    parts = [_part_of(entry) for entry in (base, ours, theirs)]
    old_state, our_state, their_state = (
        (part.key, comments_in(text)) for part, text in zip(parts, texts, strict=True)
    )
    if our_state in (old_state, their_state):
        return their
    if not base.is_comment:
        for parenthesise in (False, True):
            merger = PartMerger(parenthesise=parenthesise)
            merged = merger.merge(parts[0], parts[1], parts[2], indent)
            text, is_disputed = with_comments(_line(merged.text, indent), *texts)
            if merger.has_conflict or is_disputed:
                break
            if _key_of(text, theirs) == merged.key:
                return text
    return our if their_state == old_state else None


def conflicting_versions(base: Entry, ours: Entry, theirs: Entry, indent: str) -> list[str]:
    """Return the three versions of a disputed statement, with all but the dispute merged."""
    texts = old, our, their = [header_of(entry, indent) for entry in (base, ours, theirs)]
    if base.is_comment or not comments_in(old) == comments_in(our) == comments_in(their):
        return texts
    parts = [_part_of(entry) for entry in (base, ours, theirs)]
    versions = []
    choices: tuple[Version, ...] = ("base", "ours", "theirs")
    for choice in choices:
        merger = PartMerger(choice)
        merged = merger.merge(parts[0], parts[1], parts[2], indent)
        text, _ = with_comments(_line(merged.text, indent), *texts)
        if not merger.has_conflict or _key_of(text, theirs) != merged.key:
            return texts
        versions.append(text)
    return versions


def _line(text: str, indent: str) -> str:
    return indent + text + ("" if text.endswith("\n") else "\n")


def _part_of(entry: Entry) -> Part:
    if entry.node is None:
        return Part(entry.source, entry.kind, entry.start, entry.header_end)
    return statement_part(entry.source, entry.node, entry.start, entry.header_end)


def _key_of(text: str, like: Entry) -> Hashable:
    """Return the key of the parts that merged lines parse to, or None if they do not parse."""
    if like.node is None:
        return _part_of(like).key
    if isinstance(like.node, ast.match_case):
        return None
    default = ("", " pass\n" if like.role is Role.CLAUSE else "")
    before, after = _SURROUNDINGS.get(like.kind, default)
    try:
        entries = module_of(before + re.sub(r"^\s*(el(?=if\b))?", "", text) + after).children
    except SyntaxError:
        return None
    code = [entry for entry in entries if not entry.is_comment]
    if len(code) != 1:
        return None
    if like.role is Role.SIMPLE:
        return _part_of(code[0]).key
    return _part_of(code[0].children[1 if before else 0]).key
