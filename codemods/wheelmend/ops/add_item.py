"""Add an argument, an entry, a parameter, a decorator, a base or a `with` item."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import patterns_in
from wheelmend.editing.edit import (
    Alternatives,
    Effect,
    Example,
    Payloads,
    UnprovenError,
    alternatives,
    in_key,
    one_of,
)
from wheelmend.editing.inserted import Location, inserted_near, positions_past
from wheelmend.editing.items import Holder, ItemEdit, key_of
from wheelmend.editing.search import error_at, quoted, rewrite_each
from wheelmend.editing.workspace import Workspace
from wheelmend.patterns.items import Slot
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.shape import same
from wheelmend.patterns.template import TemplateRenderer, check_template
from wheelmend.patterns.tree import Place, code_of


class AddItem(ItemEdit, frozen=True, kw_only=True, tag="add_item"):
    """Adds items to a list, laid out like those that are there.

    By default they go as far back as Python allows: a positional argument ahead of the keywords,
    a keyword or a parameter ahead of `**kwargs`. A key that is there with another value fails.
    """

    code: Annotated[str, Meta(description="One item, or several with commas between them.")]
    before: Annotated[Alternatives | None, Meta(description="Directly before this item.")] = None
    after: Annotated[Alternatives | None, Meta(description="Directly after this item.")] = None
    at: Annotated[Literal["start", "end"] | None, Meta(description="First or last.")] = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        one_of(self, "before", "after", "at", required=False)
        self.check_selector("before")
        self.check_selector("after")
        for code in self.check_items("code"):
            for names in [match.names for match in patterns_in(self, "match")] or [frozenset()]:
                with in_key("code"):
                    check_template(code, names)

    def inserted(self) -> Iterator[tuple[Location, Pattern]]:
        for code in self.check_items("code"):
            yield self.location, Pattern(code, {})

    def apply(self, workspace: Workspace) -> Effect:
        holders = self.holders(workspace)
        done = [holder for holder in holders if self._is_in(workspace, holder)]
        todo = [holder for holder in holders if holder not in done]
        if not self.is_pending(todo, done, self.described):
            return Effect.PRESENT
        positions = {holder: self._position(holder) for holder in todo}

        def add(holder: Holder, module: cst.Module) -> cst.Module:
            now = holder.within(module)
            return now.match.place.replace(now.items.spliced(positions[holder], 0, self._new(now)))

        rewrite_each(workspace, todo, add)
        return Effect.CHANGED

    def _new(self, holder: Holder) -> list[Slot]:
        filler = TemplateRenderer(holder.match.captures, [], holder.region.document.module)
        return holder.items.filled(holder.parse(self.code), filler)

    def _position(self, holder: Holder) -> int:
        members = holder.items.members
        if neighbour := alternatives(self.before or self.after):
            if (found := holder.only(neighbour)) is None:
                raise holder.lacks(neighbour)
            return found[0] + bool(self.after)
        rank = _rank(self._new(holder)[0].item)
        later = [index for index, member in enumerate(members) if _rank(member) > rank]
        earlier = [index for index, member in enumerate(members) if _rank(member) < rank]
        if self.at == "start":
            return earlier[-1] + 1 if earlier else 0
        return later[0] if later else len(members)

    def _is_in(self, workspace: Workspace, holder: Holder) -> bool:
        """Whether the items are there, at their place. Fails if they are there in another way."""
        members, new = holder.items.members, [slot.item for slot in self._new(holder)]
        starts = [at for at in range(len(members)) if same(members[at : at + len(new)], new)]
        if all(_is_positional(item, holder) for item in new):
            # Only its position tells such an argument from a twin.
            at, step = self._position(holder), +1 if self.after or self.at == "start" else -1
            inserted = inserted_near(self.location, workspace.inserted)
            edges = positions_past(inserted, members, at, step)
            return any(edge - len(new) * (step < 0) in starts for edge in edges)
        if not starts:
            self._check_no_clash(holder, members, new)
            return False
        at = self._position(holder)
        if (self.after and starts[-1] < at) or (self.before and starts[0] >= at):
            raise error_at(
                f"{quoted([self.code])} is already there, but at another place", [holder]
            )
        if (self.at == "start" and at not in starts) or (
            self.at == "end" and at - len(new) not in starts
        ):
            what = f"{quoted([self.code])} is already there, but not at the {self.at}"
            raise UnprovenError.like(error_at(what, [holder]))
        return True

    def _check_no_clash(self, holder: Holder, members: Sequence[Any], new: Sequence[Any]) -> None:
        for item in new:
            key = key_of(item) if _keys_are_unique(item, holder.match.place) else None
            for member in members:
                if same(member, item) or (key is not None and same(key_of(member), key)):
                    raise error_at(
                        f"`{code_of(key or item).strip(', ')}` is already among the {holder.noun}",
                        [holder],
                        "Use `change_item` to change it, or `[[fixed_when]]` if upstream added it.",
                    )

    examples = (
        Example(
            "A keyword argument",
            """
            part = "arguments"
            match = "torch.load($$$)"
            code = "weights_only=False"
            """,
            "state = torch.load(path, **options)\n",
            "state = torch.load(path, weights_only=False, **options)\n",
        ),
        Example(
            "An entry inside `OrderedDict([...])`, at a chosen place",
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
            "A parameter of the scope's own function",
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
    """Items of a lower rank must come first."""
    match item:
        case cst.Arg(star="**") | cst.Param(star="**"):
            return 3
        case cst.ParamStar() | cst.Param(star="*"):
            return 2
        case cst.Arg(keyword=cst.Name()):
            return 2
        case cst.Param(default=cst.BaseExpression()):
            return 2
    return 0


def _is_positional(item: Any, holder: Holder) -> bool:
    return holder.part == "arguments" and item.keyword is None and not item.star


def _keys_are_unique(item: Any, owner: Place) -> bool:
    """A pair has a key only in what becomes a dict; one decorator can be used twice."""
    if isinstance(item, cst.Element):
        call = owner.up.up.node if isinstance(owner.up.node, cst.Arg) else None
        return isinstance(call, cst.Call) and "dict" in code_of(call.func).lower()
    return isinstance(item, (cst.Arg, cst.Param, cst.DictElement))
