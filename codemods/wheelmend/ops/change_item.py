"""Change an argument, an entry, a parameter, a decorator, a base or a `with` item."""

from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import patterns_in
from wheelmend.editing.edit import Effect, Example, Payloads, UnprovenError, alternatives, in_key
from wheelmend.editing.items import Holder, Item, ItemEdit, item_patterns
from wheelmend.editing.search import rewrite_each
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.template import TemplateRenderer, check_template


class ChangeItem(ItemEdit, frozen=True, kw_only=True, tag="change_item"):
    """Puts other items in the place of one, which hands them its line and its comments."""

    item: Item
    code: Annotated[str, Meta(description="The whole new item. It can use the captures.")]

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        self.check_selector("item")
        outer = [match.names for match in patterns_in(self, "match")] or [frozenset()]
        for code in self.check_items("code"):
            for text in alternatives(self.item):
                with in_key("code"):
                    check_template(
                        code,
                        frozenset.intersection(*outer) | item_patterns(text, self.part)[0].names,
                    )

    def apply(self, workspace: Workspace) -> Effect:
        holders = self.holders(workspace)
        done = [holder for holder in holders if self._is_changed(holder)]
        todo = [holder for holder in holders if holder not in done]
        for holder in todo:
            if holder.only(alternatives(self.item)) is None:
                self.check_count(holders, self.described)
                raise holder.lacks(alternatives(self.item))
        if not self.is_pending(todo, done, self.described):
            if self._could_be_the_original(done[0], Pattern(done[0].parse(self.code), {})):
                raise UnprovenError.like(done[0].lacks(alternatives(self.item)))
            return Effect.PRESENT
        rewrite_each(workspace, todo, self._change)
        return Effect.CHANGED

    def _is_changed(self, holder: Holder) -> bool:
        """Whether the new items are there, and the old one is gone or is one of them."""
        result, members = Pattern(holder.parse(self.code), {}), holder.items.members
        length = len(result.nodes)
        old = set(holder.select(alternatives(self.item)))
        return any(
            result.captures_in(members[at : at + length]) is not None
            and old <= set(range(at, at + length))
            and not (old and self._could_be_the_original(holder, result))
            for at in range(len(members))
        )

    def _could_be_the_original(self, holder: Holder, result: Pattern) -> bool:
        """`size=$N` also fits `size=int($N)`, so finding it does not show that `int` is gone."""
        originals = [
            one for text in alternatives(self.item) for one in item_patterns(text, holder.part)
        ]
        return any(result.captures_in(one.nodes) is not None for one in originals)

    def _change(self, holder: Holder, module: cst.Module) -> cst.Module:
        holder = holder.within(module)
        if (found := holder.only(alternatives(self.item))) is None:
            raise PatchError("two matches overlap", hint="Make the pattern more specific.")
        (index, captures), items = found, holder.items
        filler = TemplateRenderer({**holder.match.captures, **captures}, [], module)
        new = items.filled(holder.parse(self.code), filler)
        return holder.match.place.replace(items.spliced(index, 1, new))

    examples = (
        Example(
            "A default, whatever its annotation",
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
            "A dict's value, by its key",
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
            "An item of a `with`",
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
