"""Remove an argument, an entry, a parameter, a decorator, a base or a `with` item."""

from collections.abc import Sequence

import libcst as cst

from wheelmend.editing.edit import (
    Effect,
    Example,
    KeepComments,
    MissingOk,
    Payloads,
    absence,
    alternatives,
)
from wheelmend.editing.items import ItemEdit, ItemPatterns, ListOwner, Position
from wheelmend.editing.search import Region, quoted, rewrite_each
from wheelmend.editing.workspace import Workspace
from wheelmend.patterns.pattern import Pattern


class RemoveItem(ItemEdit, frozen=True, kw_only=True, tag="remove_item"):
    """Removes one item from each list that has it. `count` is the number of those lists.

    With `scope = "*"` and `count = "all"`, that includes methods and nested functions.
    """

    item: ItemPatterns
    keep_comments: KeepComments = True
    missing_ok: MissingOk = False
    position: Position = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        self.check_item_patterns("item")

    def regions(self, workspace: Workspace, clues: Sequence[Pattern] = ()) -> list[Region]:
        regions = super().regions(workspace, clues)
        if self.means_every_definition:
            return self.owners_inside(regions) or regions
        return regions

    def apply(self, workspace: Workspace) -> Effect:
        owners = self.list_owners(workspace, self.position)
        item = alternatives(self.item)
        todo = [owner for owner in owners if owner.find_one(item)]
        if todo:
            self.check_count(todo, f"{self.quoted_target} with {quoted(item)}")
            self.check_positional(todo)
            rewrite_each(workspace, todo, self._remove)
            return Effect.CHANGED
        nearest = next((owner for owner in owners if owner.similar_item(item)), owners[0])
        return absence(nearest.no_item_error(item), missing_ok=self.missing_ok)

    def _remove(self, owner: ListOwner, module: cst.Module) -> cst.Module:
        """Return the module with the item removed from one list."""
        (index,) = owner.find_all(alternatives(self.item))
        current = owner.within(module)
        items = current.items
        if not self.keep_comments:
            items = items.without_comments_above(index)
        return current.match.place.replace(items.spliced(index, 1, []))

    examples = (
        Example(
            "Remove a keyword argument",
            """
            part = "arguments"
            match = "ones($$$)"
            item = "dtype"
            """,
            """
            weight = ones(
                size,  # per head
                dtype=half,
                device=device,
            )
            """,
            """
            weight = ones(
                size,  # per head
                device=device,
            )
            """,
        ),
        Example(
            "Remove a decorator from every function that has it",
            """
            scope = "*"
            part = "decorators"
            item = "jit"
            count = "all"
            """,
            """
            @jit(cache=True)
            def gelu(x): ...

            @no_grad()
            @jit
            def relu(x): ...
            """,
            """
            def gelu(x): ...

            @no_grad()
            def relu(x): ...
            """,
        ),
    )
