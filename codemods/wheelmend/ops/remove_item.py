"""Remove an argument, an entry, a parameter, a decorator, a base or a `with` item."""

import re
from difflib import get_close_matches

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
from wheelmend.editing.items import Holder, Item, ItemEdit
from wheelmend.editing.search import quoted, rewrite_each
from wheelmend.editing.workspace import Workspace
from wheelmend.patterns.tree import code_of

_A_TYPO_APART = 0.8


class RemoveItem(ItemEdit, frozen=True, kw_only=True, tag="remove_item"):
    """Removes one item from each list that has it; `count` counts those lists.

    It counts as already removed when the list is there and no longer mentions the item's name.
    """

    item: Item
    keep_comments: KeepComments = True
    missing_ok: MissingOk = False

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        self.check_selector("item")

    def apply(self, workspace: Workspace) -> Effect:
        holders, texts = self.holders(workspace), alternatives(self.item)
        if todo := [holder for holder in holders if holder.only(texts)]:
            self.check_count(todo, f"{self.described} with {quoted(texts)}")
            rewrite_each(workspace, todo, self._remove)
            return Effect.CHANGED
        suspects = [holder for holder in holders if self._has_a_trace(holder)]
        if suspects or self.count not in ("all", len(holders)) or self.missing_ok:
            return absence((suspects or holders)[0].lacks(texts), missing_ok=self.missing_ok)
        return Effect.PRESENT

    def _has_a_trace(self, holder: Holder) -> bool:
        """Whether the item may only have changed its form, or be misspelled in the spec."""
        words = {
            word.lower()
            for item in holder.items.members
            for word in re.findall(r"\w+", code_of(item))
        }
        for text in alternatives(self.item):
            # The last name ahead of any value or arguments: `jit` in `numba.jit(cache=True)`.
            head = re.split(r"[(=:,]", re.sub(r"\$+\w*", "", text).lstrip("( "))[0]
            names = re.findall(r"\w+", head.lower())
            if not names or get_close_matches(names[-1], words, cutoff=_A_TYPO_APART):
                return True
        return False

    def _remove(self, holder: Holder, module: cst.Module) -> cst.Module:
        (index,) = holder.select(alternatives(self.item))
        now = holder.within(module)
        items = now.items
        if not self.keep_comments:
            items = items.without_comments_above(index)
        return now.match.place.replace(items.spliced(index, 1, []))

    examples = (
        Example(
            "A keyword argument",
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
            "A decorator, from every function that has it",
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
