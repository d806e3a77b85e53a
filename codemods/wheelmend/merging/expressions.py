"""Merges changes to different parts of one statement, and keeps upstream's layout."""

import ast
from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from wheelmend.formats.syntax import parse_with_ast
from wheelmend.merging.doubts import depend_on_each_other
from wheelmend.merging.keys import code_key
from wheelmend.merging.parts import Part
from wheelmend.merging.sequences import Disputed, Kept, merge_sequences
from wheelmend.merging.source import BLANKED
from wheelmend.merging.strings import merge_strings

Version = Literal["base", "ours", "theirs"]

_NEED_PARENTHESES_TO_SPAN_LINES = (" and", " or", "string", ast.BinOp, ast.Compare, ast.IfExp)


class Merged(NamedTuple):
    """The text of a merged part with its comments blanked, and the key that it must parse to."""

    text: str
    key: Hashable


class PartMerger:
    """Merges three versions of a statement's parts.

    Attributes:
        on_conflict: The version to take where the sides disagree.
        parenthesise: Whether to put parentheses around expressions that span lines.
        has_conflict: Whether the sides disagreed somewhere.
    """

    def __init__(self, on_conflict: Version = "theirs", *, parenthesise: bool = False) -> None:
        self.on_conflict = on_conflict
        self.parenthesise = parenthesise
        self.has_conflict = False

    def merge(self, base: Part, ours: Part, theirs: Part, indent: str) -> Merged:
        """Return the merged part, for a line with this indentation."""
        if ours.key in (base.key, theirs.key):
            return _taken(theirs, indent)
        is_only_ours = theirs.key == base.key
        if is_only_ours and theirs.text == base.text:
            return _taken(ours, indent)
        had_conflict, self.has_conflict = self.has_conflict, False
        merged = self._merge_inside(base, ours, theirs, indent)
        if is_only_ours and (merged is None or merged.key != ours.key or self.has_conflict):
            merged, self.has_conflict = _taken(ours, indent), False
        self.has_conflict |= had_conflict or merged is None
        versions = {"base": base, "ours": ours, "theirs": theirs}
        return merged or _taken(versions[self.on_conflict], indent)

    def _merge_inside(self, base: Part, ours: Part, theirs: Part, indent: str) -> Merged | None:
        # `(g(a))` holds the list `(a)` too, but that one belongs to another call.
        if base.kind != "list" and (ours.encloses(base) or theirs.encloses(base)):
            return self._merge_wrapped(base, ours, theirs, indent)
        if not base.kind == ours.kind == theirs.kind:
            return None
        if base.kind in ("string", "docstring"):
            return _merged_string(base, ours, theirs)
        if ours.shape != base.shape != theirs.shape != ours.shape:
            return None
        if theirs.key != base.key and depend_on_each_other(base, ours, theirs):
            return None
        if base.items is not None:
            return self._merge_items(base, ours, theirs, indent)
        return self._merge_fields(base, ours, theirs, indent)

    def _merge_wrapped(self, base: Part, ours: Part, theirs: Part, indent: str) -> Merged | None:
        """Merge a change inside a call or a list, around which the other side wrapped code."""
        wrapper, edited = (theirs, ours) if theirs.encloses(base) else (ours, theirs)
        copies = [part for part in wrapper.descendants() if part.key == base.key]
        is_container = base.kind in (ast.Call, ast.Dict, "collection")
        is_alike = edited.kind == base.kind and edited.head == base.head
        if len(copies) > 1 or not is_container or not is_alike or edited.encloses(base):
            return None
        if (wrapper.words - base.words) & (edited.words - base.words):
            return None  # `g(f(a))` and `f(g(a))` are one fix, made in two ways
        inner = _taken(edited, _indent_in(wrapper, copies[0], indent))
        text = _with_replaced(wrapper, [((copies[0].start, copies[0].end), inner.text)], indent)
        return Merged(text, _key_with(wrapper.key, base.key, inner.key))

    def _merge_fields(self, base: Part, ours: Part, theirs: Part, indent: str) -> Merged | None:
        frame, other = (
            (theirs, ours) if ours.shape in (base.shape, theirs.shape) else (ours, theirs)
        )
        for role in other.fields.keys() - frame.fields.keys():
            if other.fields[role].key != base.fields[role].key:
                return None
        edits, keys = [], []
        for role, field in frame.fields.items():
            margin = _indent_in(frame, field, indent)
            merged = _taken(field, margin)
            span = (field.start, field.end)
            if role in other.fields and role not in base.fields:
                if other.fields[role].key != field.key:
                    return None
            elif role in other.fields:
                versions = base.fields[role], ours.fields[role], theirs.fields[role]
                merged = self.merge(*versions, margin)
                if merged.key != field.key:
                    span, merged = self._grouped(merged, field, other.fields[role], margin)
            edits.append((span, merged.text))
            keys.append((role, merged.key))
        return Merged(_with_replaced(frame, edits, indent), (frame.shape, tuple(keys)))

    def _grouped(
        self, merged: Merged, place: Part, other: Part, indent: str
    ) -> tuple[tuple[int, int], Merged]:
        """Return the span that a merged part replaces, and its text with the right parentheses."""
        if _is_grouped(other) and not _is_grouped(place) and merged.key == other.key:
            return place.outer, _taken(other, indent, grouped=True)
        needs_group = "\n" in merged.text and place.kind in _NEED_PARENTHESES_TO_SPAN_LINES
        if self.parenthesise and not _is_grouped(place) and (needs_group or _is_grouped(other)):
            merged = Merged(f"({merged.text})", merged.key)
        return (place.start, place.end), merged

    def _merge_items(self, base: Part, ours: Part, theirs: Part, indent: str) -> Merged:
        frame = _frame_for_items(base, ours, theirs)
        old, new = base.items or [], theirs.items or []
        slots = merge_sequences(_reordered(old, new), _reordered(ours.items or [], new, old), new)
        item_indent = _indent_in(frame, frame.items[0], indent) if frame.items else indent
        merged: list[tuple[Part | None, Merged]] = []
        for slot in slots:
            if isinstance(slot, Disputed):
                self.has_conflict = True
                items = getattr(slot, self.on_conflict)
                merged += [(item, _taken(item, item_indent, grouped=True)) for item in items]
            else:
                place = slot.theirs if frame is theirs else slot.ours
                margin = _indent_in(frame, place, indent) if place else item_indent
                merged.append((place, self._merge_item(slot, margin)))
        shape = ours.shape if theirs.shape == base.shape else theirs.shape
        return Merged(_joined(frame, merged, indent), (shape, tuple(one.key for _, one in merged)))

    def _merge_item(self, slot: Kept[Part], indent: str) -> Merged:
        if not (slot.base and slot.ours and slot.theirs):
            only = slot.theirs or slot.ours
            assert only
            return _taken(only, indent, grouped=True)
        merged = self.merge(slot.base, slot.ours, slot.theirs, indent)
        if merged.key == slot.theirs.key:
            return _taken(slot.theirs, indent, grouped=True)
        is_ours = merged.key == slot.ours.key
        if _is_grouped(slot.ours) or (_is_grouped(slot.theirs) and not is_ours):
            return Merged(f"({merged.text})", merged.key)
        return merged


def _merged_string(base: Part, ours: Part, theirs: Part) -> Merged | None:
    text = None if theirs.key == base.key else merge_strings(base, ours, theirs)
    if text is None:
        return None
    try:
        statement = parse_with_ast(f"({text.replace(BLANKED, ' ')})").body[0]
    except SyntaxError:
        return None
    node = statement if base.kind == "docstring" else getattr(statement, "value", None)
    return Merged(text, (code_key(node), ()))


def _reordered(items: list[Part], model: list[Part], base: Sequence[Part] = ()) -> list[Part]:
    """Return unordered items in upstream's order. A new item stays behind its neighbour."""
    names = [item.name for item in items]
    order = {item.name: index for index, item in enumerate(model)}
    old_names = [item.name for item in base or items]
    if [name for name in names if name in old_names] != [one for one in old_names if one in names]:
        return items  # this side has an order of its own
    places, place = {}, -1
    for item in items:
        if item.name in old_names and item.name in order and item.name is not None:
            place = order[item.name]
        places[item] = place
    result = sorted(items, key=places.__getitem__)
    has_moved = [old for old, new in zip(items, result, strict=True) if old is not new]
    can_move = all(item.is_unordered and item.kind != "parameter" for item in has_moved)
    return result if can_move else items


def _frame_for_items(base: Part, ours: Part, theirs: Part) -> Part:
    """Return the version whose brackets and layout the merged list gets."""
    if not theirs.items or (ours.shape != base.shape):
        return ours
    we_split_it = "\n" in ours.text and "\n" not in base.text + theirs.text
    return ours if we_split_it else theirs


def _joined(frame: Part, merged: list[tuple[Part | None, Merged]], indent: str) -> str:
    """Return the text of a list with these items, laid out like `frame`."""
    items = frame.items or []
    if not items or not merged:
        brackets = frame.text if frame.text[0] in "([{" else "  "
        return brackets[0] + ", ".join(one.text for _, one in merged) + brackets[-1]
    gaps = {(a, b): _between(frame, a.outer[1], b.outer[0], indent) for a, b in pairwise(items)}
    opening = _between(frame, frame.start, items[0].outer[0], indent)
    closing = _between(frame, items[-1].outer[1], frame.end, indent)
    usual = f"{frame.separator} "
    if gaps and all("\n" in gap for gap in gaps.values()):
        usual = min(gaps.values(), key=len)
    elif not gaps and "\n" in opening:
        usual = ",\n" + _indent_in(frame, items[0], indent)
    if frame.shape is ast.Tuple and len(merged) == 1 and "," not in closing:
        closing = "," + closing
    elif len(items) == 1 < len(merged) and "\n" not in closing:
        closing = closing.removeprefix(",")
    text = opening + merged[0][1].text
    for (above, _), (below, item) in pairwise(merged):
        text += (gaps.get((above, below), usual) if above and below else usual) + item.text
    return text + closing


def _taken(part: Part, indent: str, *, grouped: bool = False) -> Merged:
    """Return one version of a part as it is, for a line with this indentation."""
    start, end = part.outer if grouped else (part.start, part.end)
    source = part.source
    text = source.shifted(source.code[start:end], start, source.indent_at(start), indent)
    return Merged(text, part.key)


def _between(frame: Part, start: int, end: int, indent: str) -> str:
    """Return a stretch of a part's own text, for a part whose line has this indentation."""
    source = frame.source
    old = source.indent_at(frame.start)
    # One more character makes the indentation before the next field count as a line.
    return source.shifted(source.code[start:end] + ".", start, old, indent)[:-1]


def _with_replaced(frame: Part, edits: list[tuple[tuple[int, int], str]], indent: str) -> str:
    text, position = "", frame.start
    for (start, end), replacement in edits:
        text += _between(frame, position, start, indent) + replacement
        position = end
    return text + _between(frame, position, frame.end, indent)


def _indent_in(frame: Part, inner: Part, indent: str) -> str:
    """Return the indentation of an inner part's line, once the frame's line has `indent`."""
    own, old = frame.source.indent_at(inner.start), frame.source.indent_at(frame.start)
    return indent + own[len(old) :] if own.startswith(old) else own


def _is_grouped(part: Part) -> bool:
    return part.outer != (part.start, part.end)


def _key_with(key: Hashable, old: Hashable, new: Hashable) -> Hashable:
    if key == old:
        return new
    return tuple(_key_with(one, old, new) for one in key) if isinstance(key, tuple) else key
