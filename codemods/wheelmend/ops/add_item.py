"""Add an argument, an entry, a parameter, a decorator, a base or a `with` item."""

from collections.abc import Iterator, Sequence
from keyword import iskeyword
from typing import Annotated, Any, Literal

import libcst as cst
from msgspec import Meta

from wheelmend.editing.edit import (
    Alternatives,
    Effect,
    Example,
    Payloads,
    UnprovenError,
    alternatives,
    one_of,
)
from wheelmend.editing.inserted import are_inserted
from wheelmend.editing.items import ItemEdit, ListOwner, count_positional, key_of
from wheelmend.editing.search import error_at, quoted, rewrite_each
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import located
from wheelmend.patterns.items import Slot
from wheelmend.patterns.nodes import code_of
from wheelmend.patterns.shape import indexes_with, same, terms_in
from wheelmend.patterns.template import TemplateRenderer, check_template
from wheelmend.patterns.tree import Place, descendants


class AddItem(ItemEdit, frozen=True, kw_only=True, tag="add_item"):
    """Adds items to a list, in the same layout as the existing items.

    By default they go as near to the end as Python allows. A positional argument goes before the
    keyword arguments, and a keyword argument or a parameter goes before `**kwargs`.
    The edit fails if the list already has the same key with another value.

    Some lists repeat their values, as `(3, 224, 224)` does. So an equal item at the place is no
    proof of this edit, unless it has a key, or is a string, a pair or a class in a list of entries.
    For a call, `positional` decides.
    """

    code: Annotated[str, Meta(description="The item to add, or several separated by commas.")]
    before: Annotated[
        Alternatives | None, Meta(description="Put the new items directly before this item.")
    ] = None
    after: Annotated[
        Alternatives | None, Meta(description="Put the new items directly after this item.")
    ] = None
    at: Annotated[
        Literal["start", "end"] | None,
        Meta(description="Put the new items at the start or the end of the list."),
    ] = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        one_of(self, "before", "after", "at", required=False)
        self.check_item_patterns("before")
        self.check_item_patterns("after")
        for code in self.items_in("code"):
            for names in self.capture_names():
                with located(key="code"):
                    check_template(code, names)

    def find_inserted(self, workspace: Workspace) -> Iterator[cst.CSTNode]:
        for owner in self.list_owners(workspace):
            yield from self._items_at_their_place(workspace, owner)

    def could_have_inserted(self, node: cst.CSTNode) -> bool:
        return not isinstance(node, (cst.BaseSmallStatement, cst.BaseCompoundStatement))

    def apply(self, workspace: Workspace) -> Effect:
        owners = self.list_owners(workspace)
        done = [owner for owner in owners if self._is_already_added(workspace, owner)]
        todo = [owner for owner in owners if owner not in done]
        self.check_progress(todo, done, self.quoted_target)
        for owner in filter(self._may_be_upstreams, done):
            what = f"{quoted([self.code])} is there already, but may be meant a second time"
            hint = "To repeat it, use `replace`, or give `positional` for a call."
            error = error_at(what, [owner], hint)
            raise error if todo else UnprovenError.like(error)
        if not todo:
            return Effect.PRESENT
        self.check_positional(todo)
        positions = {owner: self._position(owner) for owner in todo}

        def add(owner: ListOwner, module: cst.Module) -> cst.Module:
            current = owner.within(module)
            changed = current.items.spliced(positions[owner], 0, self._new_items(current))
            return current.match.place.replace(changed)

        rewrite_each(workspace, todo, add)
        return Effect.CHANGED

    def _new_items(self, owner: ListOwner) -> list[Slot]:
        """Return the items in `code`, with the owner's captures filled in."""
        renderer = TemplateRenderer(owner.match.captures, [], owner.region.document.module)
        with located(**owner.region.error_fields):
            return owner.items.filled(owner.parse(self.code), renderer)

    def _position(self, owner: ListOwner) -> int:
        """Return the index at which the new items belong."""
        neighbour = alternatives(self.before or self.after)
        if neighbour:
            found = owner.find_one(neighbour)
            if found is None:
                raise owner.no_item_error(neighbour)
            index, _captures = found
            return index + 1 if self.after else index
        members = owner.items.members
        rank = _rank(self._new_items(owner)[0].item)
        if self.at == "start":
            earlier = [index for index, member in enumerate(members) if _rank(member) < rank]
            return earlier[-1] + 1 if earlier else 0
        later = [index for index, member in enumerate(members) if _rank(member) > rank]
        return later[0] if later else len(members)

    def _is_already_added(self, workspace: Workspace, owner: ListOwner) -> bool:
        """Return whether the items are at their place. Raise if they are there in another way."""
        new = [slot.item for slot in self._new_items(owner)]
        are_positional = all(_is_positional_argument(item, owner) for item in new)
        if are_positional and self.positional == count_positional(owner.items.members):
            return False
        if self._items_at_their_place(workspace, owner):
            return True
        if are_positional:
            return False  # an equal argument at another position is a different argument
        if not _starts_of(new, owner):
            _check_no_duplicate(owner, new)
            return False
        if not (self.before or self.after or self.at):
            return True
        error = error_at(f"{quoted([self.code])} is already there, but at another place", [owner])
        if _has_no_order(new, owner):
            raise UnprovenError.like(error, is_likely=not self.at)
        raise error

    def _may_be_upstreams(self, owner: ListOwner) -> bool:
        """Return whether the items that look added may be equal ones that were always there."""
        new = [slot.item for slot in self._new_items(owner)]
        if self.positional is not None:
            added = count_positional(new)
            return count_positional(owner.items.members) != self.positional + added
        if _has_no_order(new, owner) or owner.part not in ("entries", "arguments"):
            return False
        # `match = "ORDER = ['a']"` describes the list before the edit.
        written = list(descendants(owner.pattern.nodes)) if owner.pattern else []
        is_in_match = all(any(same(item, node) for node in written) for item in new)
        return is_in_match or owner.part == "arguments" or not any(map(_is_name_of_something, new))

    def _items_at_their_place(self, workspace: Workspace, owner: ListOwner) -> Sequence[Any]:
        """Return the new items if they are at their place. Only inserted items may be between."""
        members = owner.items.members
        new = [slot.item for slot in self._new_items(owner)]
        for start in _starts_of(new, owner):
            stop = start + len(new)
            at = self._position(owner)
            first, last = (at, start) if self.after or self.at == "start" else (stop, at)
            if first <= last and are_inserted(workspace, owner.region.path, members[first:last]):
                return members[start:stop]
        return []

    examples = (
        Example(
            "Add a keyword argument",
            """
            part = "arguments"
            match = "torch.load($$$)"
            code = "weights_only=False"
            """,
            "state = torch.load(path, **options)\n",
            "state = torch.load(path, weights_only=False, **options)\n",
        ),
        Example(
            "Add an entry to an `OrderedDict([...])`, after another entry",
            """
            part = "entries"
            match = "MODELS = $_"
            after = '"alpha"'
            code = '("beta", "BetaConfig")'
            """,
            """
            MODELS = OrderedDict(
                [
                    ("alpha", "AlphaConfig"),  # the first
                    ("gamma", "GammaConfig"),
                ]
            )
            """,
            """
            MODELS = OrderedDict(
                [
                    ("alpha", "AlphaConfig"),  # the first
                    ("beta", "BetaConfig"),
                    ("gamma", "GammaConfig"),
                ]
            )
            """,
        ),
        Example(
            "Add a parameter to the function that `scope` names",
            """
            scope = "apply"
            part = "parameters"
            code = "input_ids=None"
            """,
            "def apply(layer, x, **kwargs): ...\n",
            "def apply(layer, x, input_ids=None, **kwargs): ...\n",
        ),
    )


def _rank(item: Any) -> int:
    """Return the item's group in Python's required order. A lower group must come first."""
    match item:
        case cst.Arg(star="**") | cst.Param(star="**"):
            return 2
        case cst.ParamStar() | cst.Param(star="*"):
            return 1
        case cst.Arg(keyword=cst.Name()) | cst.Param(default=cst.BaseExpression()):
            return 1
    return 0


def _starts_of(new: Sequence[Any], owner: ListOwner) -> list[int]:
    """Return each index at which the list has the new items."""
    members = owner.items.members
    starts = indexes_with(terms_in(*new[:1]), members)
    return [at for at in starts if same(members[at : at + len(new)], new)]


def _has_no_order(items: Sequence[Any], owner: ListOwner) -> bool:
    """Return whether the items are found by their keys, so that their order seldom matters."""
    if isinstance(owner.match.place.node, (cst.Dict, cst.Set)):
        return True
    return all(isinstance(item, cst.Arg) and item.keyword for item in items)


def _is_name_of_something(entry: cst.Element) -> bool:
    """Return whether an entry is of the kind that a registry lists once, unlike `224` or `dim`."""
    value = entry.value.attr if isinstance(entry.value, cst.Attribute) else entry.value
    if isinstance(value, cst.Name):
        return value.value[0].isupper() and not (value.value.isupper() or iskeyword(value.value))
    return isinstance(value, cst.BaseString) or isinstance(key_of(entry), cst.BaseString)


def _is_positional_argument(item: Any, owner: ListOwner) -> bool:
    return owner.part == "arguments" and item.keyword is None and not item.star


def _check_no_duplicate(owner: ListOwner, new: Sequence[Any]) -> None:
    """Raise if the list already has one of the new items, or an item with the same key."""
    members = owner.items.members
    for item in new:
        key = key_of(item) if _key_must_be_unique(item, owner.match.place) else None
        for index in indexes_with(terms_in(key or item), members):
            member = members[index]
            has_same_key = key is not None and same(key_of(member), key)
            if has_same_key or same(member, item):
                name = code_of(key or item).strip(", ")
                raise error_at(
                    f"`{name}` is already among the {owner.noun}",
                    [owner],
                    "Use `change_item` to change it, or `[[fixed_when]]` if upstream added it.",
                )


def _key_must_be_unique(item: Any, owner: Place) -> bool:
    """Return whether two items with this item's key would conflict.

    Pairs conflict only in a list that becomes a dict. A decorator may be used twice.
    """
    if not isinstance(item, cst.Element):
        return isinstance(item, (cst.Arg, cst.Param, cst.DictElement))
    if not isinstance(owner.up.node, cst.Arg):
        return False
    call = owner.up.up.node
    return isinstance(call, cst.Call) and "dict" in code_of(call.func).lower()
