"""Merges changes to different parts of one statement, and keeps upstream's layout."""

import ast
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from wheelmend.formats.syntax import parse_with_ast
from wheelmend.merging.parts import Part
from wheelmend.merging.sequences import Disputed, Kept, merge_sequences
from wheelmend.merging.source import BLANKED, code_key
from wheelmend.merging.strings import merge_strings

_NEED_PARENTHESES_TO_SPAN_LINES = (" and", " or", "string", ast.BinOp, ast.Compare, ast.IfExp)
# These make one formula. If `i < n` became `i + 1 < n` and `i < n - 1`, both fixed the same bug.
_FORMULAS = (ast.Compare, ast.BinOp, ast.UnaryOp, ast.Attribute, ast.Slice, ast.AugAssign)
_DOTTED_NAME = re.compile(r"[\w.]+")
_NUMBERS = re.compile(r"\([\d,. ]+\)")


class Merged(NamedTuple):
    """The text of a merged part with its comments blanked, and the key that it must parse to."""

    text: str
    key: Hashable


@dataclass(frozen=True)
class PartMerger:
    """Merges three versions of a statement's parts. A conflict gives None.

    Attributes:
        parenthesise: Whether to put parentheses around expressions that span lines.
    """

    parenthesise: bool

    def merge(self, base: Part, ours: Part, theirs: Part, indent: str) -> Merged | None:
        """Return the merged part, for a line with this indentation."""
        if ours.key in (base.key, theirs.key):
            return _taken(theirs, indent)
        is_only_ours = theirs.key == base.key
        if is_only_ours and theirs.text == base.text:
            return _taken(ours, indent)
        merged = self._merge_inside(base, ours, theirs, indent)
        if is_only_ours and (merged is None or merged.key != ours.key):
            return _taken(ours, indent)
        return merged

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
        if theirs.key != base.key and _depend_on_each_other(base, ours, theirs):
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
            span, rival = (field.start, field.end), other.fields.get(role)
            if rival and role in base.fields:
                versions = base.fields[role], ours.fields[role], theirs.fields[role]
                merged = self.merge(*versions, margin)
            else:
                merged = None if rival and rival.key != field.key else _taken(field, margin)
            if merged is None:
                return None
            if rival and merged.key != field.key:
                span, merged = self._grouped(merged, field, rival, margin)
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

    def _merge_items(self, base: Part, ours: Part, theirs: Part, indent: str) -> Merged | None:
        frame = _frame_for_items(base, ours, theirs)
        old, new = base.items or [], theirs.items or []
        slots = merge_sequences(_reordered(old, new), _reordered(ours.items or [], new, old), new)
        item_indent = _indent_in(frame, frame.items[0], indent) if frame.items else indent
        merged: list[tuple[Part | None, Merged]] = []
        for slot in slots:
            if isinstance(slot, Disputed):
                return None
            place = slot.theirs if frame is theirs else slot.ours
            margin = _indent_in(frame, place, indent) if place else item_indent
            if not (item := self._merge_item(slot, margin)):
                return None
            merged.append((place, item))
        shape = ours.shape if theirs.shape == base.shape else theirs.shape
        return Merged(
            _joined(frame, merged, indent), (shape, tuple(item.key for _, item in merged))
        )

    def _merge_item(self, slot: Kept[Part], indent: str) -> Merged | None:
        if not (slot.base and slot.ours and slot.theirs):
            only = slot.theirs or slot.ours
            assert only
            return _taken(only, indent, grouped=True)
        merged = self.merge(slot.base, slot.ours, slot.theirs, indent)
        if merged is None:
            return None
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
    kept = [name for name in old_names if name in names]
    if kept != [name for name in names if name in old_names]:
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
        return brackets[0] + ", ".join(item.text for _, item in merged) + brackets[-1]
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
    """Return the key of some code with one piece replaced."""
    if key == old:
        return new
    return tuple(_key_with(inner, old, new) for inner in key) if isinstance(key, tuple) else key


def _depend_on_each_other(base: Part, ours: Part, theirs: Part) -> bool:
    """Return whether the two sides' changes to a part are likely to depend on each other."""
    if base.items is not None:
        return _is_one_number(base, ours, theirs)
    if any(_swaps(_field_keys(base), _field_keys(side)) for side in (ours, theirs)):
        return True
    if base.kind is ast.Call:
        return _replaces_call(base, ours, theirs) or _replaces_call(base, theirs, ours)
    if base.kind is ast.ImportFrom:
        return ours.shape != theirs.shape and any(
            _swaps_name(base, side) for side in (ours, theirs)
        )
    if base.kind not in _FORMULAS:
        return False
    if ours.shape != theirs.shape or ours.shape != base.shape:
        return ours.shape != theirs.shape
    lines = []
    for role, field in base.fields.items():
        if ours.fields[role].key != theirs.fields[role].key:
            lines.append(base.source.line_start(field.end))
    return len(set(lines)) < len(lines)


def _swaps(old: Mapping[str, Hashable], new: Mapping[str, Hashable]) -> bool:
    """Return whether two roles have exchanged their code."""
    changed = [role for role in old if new.get(role, old[role]) != old[role]]
    return any(new[role] == old[other] for role in changed for other in changed)


def _field_keys(part: Part) -> dict[str, Hashable]:
    return {role: field.key for role, field in part.fields.items()}


def _is_one_number(base: Part, ours: Part, theirs: Part) -> bool:
    """Return whether this is a tuple such as a version or a shape, which is one value."""
    versions = base, ours, theirs
    is_numbers = base.kind == "collection" and all(
        _NUMBERS.fullmatch(part.text) for part in versions
    )
    return is_numbers and len({len(part.items or ()) for part in versions}) == 1


def _swaps_name(base: Part, side: Part) -> bool:
    """Return whether a side of an import drops one name and adds another, from the same module."""
    old, new = ({item.key for item in part.fields["names"].items or ()} for part in (base, side))
    return side.shape == base.shape and bool(old - new) and bool(new - old)


def _replaces_call(base: Part, side: Part, other: Part) -> bool:
    """Return whether a side calls something else, and did not just rename what is called."""
    old, new = base.fields["func"], side.fields["func"]
    if new.key in (old.key, other.fields["func"].key):
        return False
    arguments = [call.fields["arguments"].key for call in (base, other)]
    if _DOTTED_NAME.fullmatch(old.text) and _DOTTED_NAME.fullmatch(new.text):
        if side.fields["arguments"].key not in arguments and new.shape != old.shape:
            return True
        return other.fields["arguments"].key != arguments[0] and not _is_rename(old, new)
    if new.shape == old.shape:
        return False
    if any(part.kind is ast.Call for part in new.descendants()):
        return True
    return side.fields["arguments"].key not in arguments


def _is_rename(old: Part, new: Part) -> bool:
    """Return whether a file shows that two dotted names mean the same function.

    The old name is then no longer used. A method must be one of the file's own, since
    `yaml.load` and `yaml.safe_load` take different arguments.
    """
    owner, _, name = old.text.rpartition(".")
    if re.search(rf"(?<![\w.]){re.escape(old.text)}\(", new.source.code):
        return False
    return not owner or new.text.endswith(f".{name}") or f"def {name}(" in old.source.code
