"""Finds changes to different parts of one piece of code that cannot simply both be made."""

import ast
import re
from collections.abc import Hashable, Mapping

from wheelmend.merging.entries import Entry, Role
from wheelmend.merging.keys import code_key
from wheelmend.merging.parts import Part

# These make one formula. If `i < n` became `i + 1 < n` and `i < n - 1`, both fixed the same bug.
_FORMULAS = (ast.Compare, ast.BinOp, ast.UnaryOp, ast.Attribute, ast.Slice, ast.AugAssign)
_DOTTED_NAME = re.compile(r"[\w.]+")
_NUMBERS = re.compile(r"\([\d,. ]+\)")


def depend_on_each_other(base: Part, ours: Part, theirs: Part) -> bool:
    """Return whether the two sides' changes to a part are likely to depend on each other."""
    if base.items is not None:
        return _is_one_number(base, ours, theirs)
    if any(_swaps(_field_keys(base), _field_keys(side)) for side in (ours, theirs)):
        return True
    if base.kind is ast.Call:
        return _replaces_call(base, ours, theirs) or _replaces_call(base, theirs, ours)
    if base.kind is ast.ImportFrom:
        return ours.shape != theirs.shape and any(_swaps_name(base, one) for one in (ours, theirs))
    if base.kind not in _FORMULAS:
        return False
    if ours.shape != theirs.shape or ours.shape != base.shape:
        return ours.shape != theirs.shape
    lines = []
    for role, field in base.fields.items():
        if ours.fields[role].key != theirs.fields[role].key:
            lines.append(base.source.line_start(field.end))
    return len(set(lines)) < len(lines)


def changes_branches_twice(base: Entry, ours: Entry, theirs: Entry) -> bool:
    """Return whether one side swapped an `if` with its `else`, and the other changed its test."""
    if base.role is not Role.COMPOUND or base.kind is not ast.If:
        return False
    for swapper, other in ((ours, theirs), (theirs, ours)):
        is_new_test = other.head not in (base.head, swapper.head)
        if is_new_test and _swaps(_branch_keys(base), _branch_keys(swapper)):
            return True
    return False


def stands_elsewhere(base: Entry, side: Entry) -> bool:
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
    alike = [one for one in around.descendants() if one.kind == wanted.kind]
    return sum(one.role is Role.SIMPLE and one.key == wanted.key for one in alike)


def _swaps(old: Mapping[str, Hashable], new: Mapping[str, Hashable]) -> bool:
    """Return whether two roles have exchanged their code."""
    changed = [role for role in old if new.get(role, old[role]) != old[role]]
    return any(new[one] == old[other] for one in changed for other in changed)


def _field_keys(part: Part) -> dict[str, Hashable]:
    return {role: field.key for role, field in part.fields.items()}


def _branch_keys(entry: Entry) -> dict[str, Hashable]:
    return {role: code_key(getattr(entry.node, role)) for role in ("body", "orelse")}


def _is_one_number(base: Part, ours: Part, theirs: Part) -> bool:
    """Return whether this is a tuple such as a version or a shape, which is one value."""
    versions = base, ours, theirs
    is_numbers = base.kind == "collection" and all(_NUMBERS.fullmatch(one.text) for one in versions)
    return is_numbers and len({len(one.items or ()) for one in versions}) == 1


def _swaps_name(base: Part, side: Part) -> bool:
    """Return whether a side of an import drops one name and adds another, from the same module."""
    old, new = ({item.key for item in one.fields["names"].items or ()} for one in (base, side))
    return side.shape == base.shape and bool(old - new) and bool(new - old)


def _replaces_call(base: Part, side: Part, other: Part) -> bool:
    """Return whether a side calls something else, and did not just rename what is called."""
    old, new = base.fields["func"], side.fields["func"]
    if new.key in (old.key, other.fields["func"].key):
        return False
    arguments = [one.fields["arguments"].key for one in (base, other)]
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
