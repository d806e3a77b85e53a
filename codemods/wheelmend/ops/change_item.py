"""Change an argument, an entry, a parameter, a decorator, a base or a `with` item."""

from collections.abc import Sequence
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.edit import Effect, Example, Payloads, UnprovenError, alternatives
from wheelmend.editing.items import ItemEdit, ItemPatterns, ListOwner, Position, item_patterns
from wheelmend.editing.search import nodes_in, rewrite_each
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, located
from wheelmend.patterns.matcher import Captures
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.shape import indexes_with, terms_in
from wheelmend.patterns.template import TemplateRenderer, check_template
from wheelmend.patterns.tree import descendants


class ChangeItem(ItemEdit, frozen=True, kw_only=True, tag="change_item"):
    """Replaces one item of a list with one or more new items.

    The new items take over the line and the comments of the old one.
    """

    item: ItemPatterns
    code: Annotated[
        str, Meta(description="The whole new item. It can use the captures of `item` and `match`.")
    ]
    position: Position = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        self.check_item_patterns("item")
        from_match = frozenset.intersection(*self.capture_names())
        for code in self.items_in("code"):
            for text in alternatives(self.item):
                from_item = item_patterns(text, self.part)[0].names
                with located(key="code"):
                    check_template(code, from_match | from_item)

    def apply(self, workspace: Workspace) -> Effect:
        owners = self.list_owners(workspace, self.position)
        item = alternatives(self.item)
        done = [owner for owner in owners if self._is_already_changed(owner)]
        todo = [owner for owner in owners if owner not in done]
        for owner in todo:
            if owner.find_one(item) is None:
                self.check_count(owners, self.quoted_target)
                raise owner.no_item_error(item)
        self.check_progress(todo, done, self.quoted_target)
        if todo:
            self.check_positional(todo)
            rewrite_each(workspace, todo, self._change)
            return Effect.CHANGED
        raise UnprovenError.like(
            done[0].no_item_error(item),
            seen="its replacement stands there already",
            is_likely=not self._result_matches_original(self._result(done[0])),
        )

    def _result(self, owner: ListOwner) -> Pattern:
        """Return a pattern that finds the new items in this list."""
        return Pattern(owner.parse(self.code), {})

    def _is_already_changed(self, owner: ListOwner) -> bool:
        """Return whether the new items are there, and the old one is gone or is one of them."""
        result = self._result(owner)
        members = owner.items.members
        old_positions = set(owner.find_all(alternatives(self.item)))
        if old_positions and self._result_matches_original(result):
            return False
        for start in indexes_with(terms_in(*result.nodes[:1]), members):
            stop = start + len(result.nodes)
            items = members[start:stop]
            has_result = result.captures_in(items, _captured_outside(items, owner)) is not None
            if has_result and old_positions <= set(range(start, stop)):
                return True
        return False

    def _result_matches_original(self, result: Pattern) -> bool:
        """Return whether the result also matches the old item, so finding it proves nothing.

        For example, `size=$N` matches `size=int($N)`.
        """
        for text in alternatives(self.item):
            for original in item_patterns(text, self.part):
                if result.captures_in(original.nodes) is not None:
                    return True
        return False

    def _change(self, owner: ListOwner, module: cst.Module) -> cst.Module:
        """Return the module with the item replaced in one list."""
        current = owner.within(module)
        found = current.find_one(alternatives(self.item))
        if found is None:  # the change of another list has altered this item
            raise PatchError("two matches overlap", hint="Make the pattern more specific.")
        index, captures = found
        renderer = TemplateRenderer({**current.match.captures, **captures}, [], module)
        items = current.items
        new = items.filled(current.parse(self.code), renderer)
        return current.match.place.replace(items.spliced(index, 1, new))

    examples = (
        Example(
            "Change a parameter's default, and keep its annotation",
            """
            scope = "Norm.__init__"
            part = "parameters"
            item = "fp32: $TYPE = False"
            code = "fp32: $TYPE = True"
            """,
            """
            class Norm:
                def __init__(self, size: int, fp32: bool = False): ...
            """,
            """
            class Norm:
                def __init__(self, size: int, fp32: bool = True): ...
            """,
        ),
        Example(
            "Change a value in a dict, found by its key",
            """
            part = "entries"
            match = "LIMITS = $_"
            item = '"batch"'
            code = '"batch": 64'
            """,
            'LIMITS = {"batch": 256, "tokens": 8192}\n',
            'LIMITS = {"batch": 64, "tokens": 8192}\n',
        ),
        Example(
            "Change one item of a `with` statement",
            """
            part = "with_items"
            match = "with $$$, cuda.stream($_), $$$:"
            item = "cuda.stream($S)"
            code = "cuda.stream($S or default)"
            """,
            """
            with no_grad(), cuda.stream(side):
                run()
            """,
            """
            with no_grad(), cuda.stream(side or default):
                run()
            """,
        ),
    )


def _captured_outside(items: Sequence[cst.CSTNode], owner: ListOwner) -> Captures:
    """Return the captures of `match` that hold no part of the items. The edit leaves them alone."""
    inside = set(descendants(items))
    captures = owner.match.captures
    return {name: value for name, value in captures.items() if inside.isdisjoint(nodes_in(value))}
