"""Edit comma-separated lists and lists of decorators through one interface."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import libcst as cst

from wheelmend.patterns.indentation import indented
from wheelmend.patterns.items import ItemList, Slot, members_of
from wheelmend.patterns.shape import LONG_LIST
from wheelmend.patterns.snippet import Snippet
from wheelmend.patterns.splice import split_leading
from wheelmend.patterns.template import TemplateRenderer, guard_generators

_NEAR = 2  # items on each side


@dataclass(frozen=True)
class CommaList:
    """The comma-separated items of `owner`, such as the arguments of a call."""

    owner: Any

    @property
    def members(self) -> list[Any]:
        """The items, in source order."""
        return members_of(self.owner)

    def filled(self, code: Snippet, renderer: TemplateRenderer) -> list[Slot]:
        """Render `code` as items with their comments, indented like the existing items."""
        leads = [slot.lead for slot in ItemList.of(self.owner).slots]
        breaks = [lead for lead in leads if isinstance(lead, cst.ParenthesizedWhitespace)]
        indent = breaks[-1].last_line.value if breaks else ""
        assert code.holder is not None
        slots = ItemList.of(renderer.node(indented(code.holder, indent))).slots
        return [slot if slot.comments_above else replace(slot, lead=None) for slot in slots]

    def spliced(self, index: int, drop: int, new: Sequence[Slot]) -> Any:
        """Return the owner with `drop` items, starting at `index`, replaced by `new`."""
        owner = self.owner
        entries = getattr(owner, "elements", ())
        if len(entries) < LONG_LIST or (isinstance(owner, cst.Tuple) and not owner.lpar):
            return self._spliced(index, drop, new)
        # Only the ends and the neighbours decide the layout, so the rest can be left out.
        start, stop = max(index - _NEAR, _NEAR), index + drop + _NEAR
        above, below = entries[_NEAR:start], entries[stop:-_NEAR]
        near = entries[start : min(stop, len(entries) - _NEAR)]
        short = CommaList(owner.with_changes(elements=[*entries[:_NEAR], *near, *entries[-_NEAR:]]))
        edited = short._spliced(index - len(above), drop, new)
        head, near, tail = (
            edited.elements[:_NEAR],
            edited.elements[_NEAR:-_NEAR],
            edited.elements[-_NEAR:],
        )
        return edited.with_changes(elements=[*head, *above, *near, *below, *tail])

    def _spliced(self, index: int, drop: int, new: Sequence[Slot]) -> Any:
        """Do what `spliced` does, by laying out every item again."""
        items = ItemList.of(self.owner)
        if not new and _needs_bare_star(self.members, index):
            new = [Slot(cst.ParamStar())]
        if not new:
            return _without_unused_markers(items.without(index)).owner_with()
        slots, new = list(items.slots), list(new)
        if drop:  # the new items take over the old one's line and comments
            old = slots[index]
            new[0] = replace(new[0], lead=new[0].lead or old.lead)
            if not new[-1].has_comments:
                new[-1] = replace(new[-1], line_end=old.line_end)
        slots[index : index + drop] = new
        return guard_generators(items.owner_with(slots))

    def without_comments_above(self, index: int) -> "CommaList":
        """Return the list without the comments directly above one item."""
        items = ItemList.of(self.owner)
        slots = list(items.slots)
        lead = slots[index].lead
        if lead and slots[index].comments_above:
            heading, _ = split_leading(slots[index].comments_above)
            slots[index] = replace(slots[index], lead=lead.with_changes(empty_lines=heading))
        return CommaList(items.owner_with(slots))


@dataclass(frozen=True)
class DecoratorList:
    """The decorators of `owner`, which is a function or a class."""

    owner: Any

    @property
    def members(self) -> list[Any]:
        """The decorators, from top to bottom."""
        return list(self.owner.decorators)

    def filled(self, code: Snippet, renderer: TemplateRenderer) -> list[Slot]:
        """Render `code` as decorators."""
        return [Slot(renderer.node(decorator)) for decorator in code.nodes]

    def spliced(self, index: int, drop: int, new: Sequence[Slot]) -> Any:
        """Return the owner with `drop` decorators, starting at `index`, replaced by `new`."""
        decorators = self.members
        comments = []
        for old in decorators[index : index + drop]:
            comments.extend(old.leading_lines)
        decorators[index : index + drop] = [slot.item for slot in new]
        below = self.owner.lines_after_decorators
        if index < len(decorators):
            following = decorators[index]
            decorators[index] = following.with_changes(
                leading_lines=[*comments, *following.leading_lines]
            )
        else:
            below = [*comments, *below]
        return self.owner.with_changes(decorators=decorators, lines_after_decorators=below)

    def without_comments_above(self, index: int) -> "DecoratorList":
        """Return the list without the comments above one decorator."""
        decorators = self.members
        decorators[index] = decorators[index].with_changes(leading_lines=())
        return DecoratorList(self.owner.with_changes(decorators=decorators))


def _needs_bare_star(members: Sequence[Any], index: int) -> bool:
    """Return whether the item is `*args` and keyword-only parameters follow it."""
    member, *later = members[index:]
    if not isinstance(member, cst.Param) or member.star != "*":
        return False
    return any(not parameter.star for parameter in later)


def _without_unused_markers(items: ItemList) -> ItemList:
    """Remove a `/` with no parameter before it, or a `*` with none after it."""
    members = [slot.item for slot in items.slots]
    for index, member in enumerate(members):
        if isinstance(member, cst.ParamStar) and all(later.star for later in members[index + 1 :]):
            return items.without(index)
    if members and isinstance(members[0], cst.ParamSlash):
        return items.without(0)
    return items


def editable_list(owner: cst.CSTNode, *, decorators: bool = False) -> CommaList | DecoratorList:
    """Return the owner's comma-separated items, or its decorators, for editing."""
    return DecoratorList(owner) if decorators else CommaList(owner)
