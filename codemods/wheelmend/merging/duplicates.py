"""Finds what a merge has twice because both sides did it, and keeps one copy where it can."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from wheelmend.formats.syntax import FunctionNode
from wheelmend.merging.drafts import has_conflict
from wheelmend.merging.entries import Entry, Import, Role, imported_names, module_of, parsed
from wheelmend.merging.parts import Part, statement_part
from wheelmend.merging.source import BLANKED, spliced, words_in

_Depths = dict[tuple[str, Hashable], list[int]]


class _Member(NamedTuple):
    """Something that should stand once in its block or list.

    Attributes:
        name: What identifies it there, or None if it may be repeated.
        own_key: Its code, unless that is the whole statement's.
        entry: Its statement.
        items: The list that it is an item of, and its index, unless it is the whole statement.
    """

    name: Hashable
    own_key: Hashable
    entry: Entry
    items: tuple[Part, int] | None = None

    @property
    def key(self) -> Hashable:
        return self.own_key or self.entry.key

    @property
    def first_word(self) -> str:
        """A word that any code which holds this member has too."""
        text = self.entry.text
        if self.items:
            owner, index = self.items
            text = (owner.items or [])[index].text
        return next(iter(words_in(text)), "")


def without_duplicates(merged: str, ours: str, theirs: str) -> str:
    """Return merged text without our copy of each definition, import or item that it repeats."""
    while True:
        lists = _lists(module_of(merged), lambda text: text not in ours and text not in theirs)
        repeats = list(_repeats(lists))
        if not repeats:
            return merged
        mentions = partial(_mentions, {first.first_word for first, _, _ in repeats})
        our_lists, their_lists = (
            list(_lists(module_of(side), mentions)) for side in (ours, theirs)
        )
        known = {first.name for first, _, _ in _repeats(our_lists + their_lists)}
        same = next((repeat for repeat in repeats if repeat[0].name not in known), None)
        shorter = _without(_our_copy(*same, their_lists)) if same else merged
        if shorter == merged or not parsed(shorter):
            return merged
        merged = shorter


def has_new_copy(merged: Entry, base: Entry) -> bool:
    """Return whether a file newly has a member twice, or one statement twice in a row."""
    new = _copies_in(merged, lambda text: text not in base.text)
    return bool(new and new - _copies_in(base, lambda text: text not in merged.text))


def _copies_in(module: Entry, is_wanted: Callable[[str], bool]) -> set[Hashable]:
    lists = list(_lists(module, is_wanted))
    copies = {first.key for first, _, _ in _repeats(lists)}
    for members in lists:
        keys = [member.key for member in members if not member.items and member.entry.is_leaf]
        copies.update(first for first, second in pairwise(keys) if first == second)
    return copies


def without_imports(text: str, bindings: Collection[str]) -> str:
    """Return a module without its top-level imports of these names."""
    for binding in bindings:
        members = _block_members(module_of(text))
        found = [member for member in members if member.name == ("import", binding)]
        text = _without(found[0]) if found else text
    return text


def _mentions(words: Collection[str], text: str) -> bool:
    return any(word in text for word in words)


def _lists(entry: Entry, is_wanted: Callable[[str], bool]) -> Iterator[list[_Member]]:
    """Yield the blocks and lists in an entry, from the code whose text is wanted."""
    if entry.is_comment or not is_wanted(entry.text):
        return
    if entry.body:
        yield _block_members(entry)
    if entry.node and entry.role not in (Role.MODULE, Role.COMPOUND):
        line = statement_part(entry.source, entry.node, entry.start, entry.header_end)
        for part in line.descendants():
            items = enumerate(part.items or ())
            yield [_Member(item.name, item.key, entry, (part, index)) for index, item in items]
    for child in entry.children:
        yield from _lists(child, is_wanted)


def _block_members(block: Entry) -> list[_Member]:
    members = []
    for entry in block.children:
        if isinstance(entry.node, Import):
            names = statement_part(entry.source, entry.node, entry.start, entry.end).fields["names"]
            for index, name in enumerate(imported_names([entry.node])):
                label = ("import", name.alias or name.name) if name.name != "*" else name
                items = (names, index) if len(entry.node.names) > 1 else None
                members.append(_Member(label, name, entry, items))
        elif not entry.is_comment:
            declared = entry.name or (entry.head if entry.is_unordered else None)
            members.append(_Member(declared, None, entry))
    return members


def _repeats(
    lists: Iterable[list[_Member]],
) -> Iterator[tuple[_Member, _Member, list[_Member]]]:
    """Yield each two members of a list that have the same name and code, and that list."""
    for members in lists:
        by_name = defaultdict(list)
        for member in members:
            if member.name is not None:
                by_name[member.name].append(member)
        for namesakes in by_name.values():
            yield from ((a, b, members) for a, b in pairwise(namesakes) if a.key == b.key)


def _our_copy(
    first: _Member, second: _Member, members: list[_Member], their_lists: list[list[_Member]]
) -> _Member:
    """Return the copy whose neighbours are less like upstream's, unless code needs it early."""
    for entry in (member.entry for member in members):
        is_between = first.entry.start < entry.start < second.entry.start
        if is_between and not isinstance(entry.node, Import) and _runs_with(entry, first):
            return second
    theirs = {pair for listed in their_lists for pair in pairwise(_labels(listed))}
    matches = Counter[int]()
    for index, pair in enumerate(pairwise(_labels(members))):
        if pair in theirs:
            matches.update([index - 1, index])
    places = [index for index, member in enumerate(members) if member is first or member is second]
    return first if matches[places[0]] < matches[places[1]] else second


def _labels(members: list[_Member]) -> list[Hashable]:
    return ["start", *(member.name or member.key for member in members), "end"]


def _runs_with(entry: Entry, member: _Member) -> bool:
    """Return whether a statement may read a member's name as soon as its block runs."""
    names = set(member.name) if isinstance(member.name, tuple) else {member.name}
    if isinstance(entry.node, FunctionNode):
        header = entry.source.code[entry.start : entry.children[-1].header_end]
        return any(isinstance(name, str) and name in header for name in names)
    return not names.isdisjoint(entry.words)


def _without(member: _Member) -> str:
    """Return the text of a member's file without it. If that is not simple, it stays."""
    entry = member.entry
    text = entry.source.text
    if member.items:
        start, end = _item_span(*member.items)
    elif entry.is_whole_lines:
        start, end = entry.line_start, entry.end
        is_last = entry.parent is not None and entry is entry.parent.children[-1]
        if entry.previous and (is_last or len(entry.gap_above) < len(entry.gap_below)):
            start -= len(entry.gap_above)
        else:
            end += len(entry.gap_below)
    else:
        return text
    return text if has_conflict(text[start:end]) else spliced(text, [(start, end, "")])


def _item_span(owner: Part, index: int) -> tuple[int, int]:
    """Return the offsets of an item with its comma, and with its line if it has one to itself."""
    items, source = owner.items or [], owner.source
    start, end = items[index].outer
    first, last = source.line_start(start), source.line_end(end)
    if (source.code[first:start] + source.code[end:last]).strip(f" \t\r\n{BLANKED}") == ",":
        return first, last
    if index + 1 < len(items):
        return start, items[index + 1].outer[0]
    return items[index - 1].outer[1], end


def is_indented_twice(base: Entry, ours: Entry, theirs: Entry, merged: Entry) -> bool:
    """Return whether a statement that both sides indented alike is at yet another depth."""
    modules = base, ours, theirs, merged
    untouched = set.intersection(*({child.text for child in module.children} for module in modules))
    old, our, their, new = (_depths_in(module, untouched) for module in modules)
    return any(
        old[place] != our[place] == their[place] != new[place]
        and len(new[place]) == len(our[place])
        for place in our.keys() & their.keys()
    )


def _depths_in(module: Entry, skipped: Collection[str]) -> _Depths:
    """Return the depth of each copy of each simple statement, by its definition and its code."""
    depths: _Depths = defaultdict(list)
    for child in module.children:
        if child.text in skipped:
            continue
        for entry in (child, *child.descendants()):
            if entry.role is Role.SIMPLE and entry.words.total() > 1:
                depths[entry.scope, entry.key].append(entry.depth)
    return depths
