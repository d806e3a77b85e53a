"""One way to edit any list of items, be they separated by commas or decorators on their lines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import libcst as cst

from wheelmend.patterns.indentation import indented
from wheelmend.patterns.items import ItemList, Slot, members_of
from wheelmend.patterns.snippet import Snippet
from wheelmend.patterns.splice import split_leading
from wheelmend.patterns.template import TemplateRenderer, guard_generators


@dataclass(frozen=True)
class CommaList:
    owner: Any

    @property
    def members(self) -> list[Any]:
        return members_of(self.owner)

    def filled(self, code: Snippet, filler: TemplateRenderer) -> list[Slot]:
        """The code's items with their comments, indented like the items that are there."""
        leads = [slot.lead for slot in ItemList.of(self.owner).slots]
        breaks = [lead for lead in leads if isinstance(lead, cst.ParenthesizedWhitespace)]
        indent = breaks[-1].last_line.value if breaks else ""
        assert code.holder is not None
        slots = ItemList.of(filler.node(indented(code.holder, indent))).slots
        return [slot if slot.comments_above else replace(slot, lead=None) for slot in slots]

    def spliced(self, index: int, drop: int, new: Sequence[Slot]) -> Any:
        """The owner, with `drop` items from `index` on replaced."""
        items = ItemList.of(self.owner)
        if not new and _keeps_keywords_apart(self.members, index):
            new = [Slot(cst.ParamStar())]
        if not new:
            return _without_idle_markers(items.without(index)).owner_with()
        slots, new = list(items.slots), list(new)
        if drop:  # the new items take over the old one's line and comments
            old = slots[index]
            new[0] = replace(new[0], lead=new[0].lead or old.lead)
            if not new[-1].has_comments:
                new[-1] = replace(new[-1], line_end=old.line_end)
        slots[index : index + drop] = new
        return guard_generators(items.owner_with(slots))

    def without_comments_above(self, index: int) -> "CommaList":
        items = ItemList.of(self.owner)
        slots = list(items.slots)
        if (lead := slots[index].lead) and slots[index].comments_above:
            heading, _ = split_leading(slots[index].comments_above)
            slots[index] = replace(slots[index], lead=lead.with_changes(empty_lines=heading))
        return CommaList(items.owner_with(slots))


@dataclass(frozen=True)
class DecoratorList:
    owner: Any

    @property
    def members(self) -> list[Any]:
        return list(self.owner.decorators)

    def filled(self, code: Snippet, filler: TemplateRenderer) -> list[Slot]:
        return [Slot(filler.node(decorator)) for decorator in code.nodes]

    def spliced(self, index: int, drop: int, new: Sequence[Slot]) -> Any:
        decorators = self.members
        comments = [line for old in decorators[index : index + drop] for line in old.leading_lines]
        decorators[index : index + drop] = [slot.item for slot in new]
        below = self.owner.lines_after_decorators
        if index < len(decorators):
            heir = decorators[index]
            decorators[index] = heir.with_changes(leading_lines=[*comments, *heir.leading_lines])
        else:
            below = [*comments, *below]
        return self.owner.with_changes(decorators=decorators, lines_after_decorators=below)

    def without_comments_above(self, index: int) -> "DecoratorList":
        decorators = self.members
        decorators[index] = decorators[index].with_changes(leading_lines=())
        return DecoratorList(self.owner.with_changes(decorators=decorators))


def _keeps_keywords_apart(members: Sequence[Any], index: int) -> bool:
    """Without `*args`, the parameters behind it would no longer be keyword-only."""
    member, *later = members[index:]
    return (
        isinstance(member, cst.Param) and member.star == "*" and any(not one.star for one in later)
    )


def _without_idle_markers(items: ItemList) -> ItemList:
    """A `/` with no parameter before it, or a `*` with none behind it, is a syntax error."""
    members = [slot.item for slot in items.slots]
    for index, member in enumerate(members):
        if isinstance(member, cst.ParamStar) and all(one.star for one in members[index + 1 :]):
            return items.without(index)
    return items.without(0) if members and isinstance(members[0], cst.ParamSlash) else items


def editable_list(owner: cst.CSTNode, *, decorators: bool = False) -> CommaList | DecoratorList:
    return DecoratorList(owner) if decorators else CommaList(owner)
