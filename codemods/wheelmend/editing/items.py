"""What the item operations share: finding a list, and an item in it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import CodeEdit, patterns_in
from wheelmend.editing.edit import Alternatives, Payloads, alternatives, in_key
from wheelmend.editing.search import UPSTREAM_CHANGED, Hit, error_at, quoted, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError, did_you_mean
from wheelmend.patterns.holes import core_of
from wheelmend.patterns.lists import CommaList, DecoratorList, editable_list
from wheelmend.patterns.matcher import Captures
from wheelmend.patterns.pattern import Match, Pattern
from wheelmend.patterns.snippet import Snippet, parse_items
from wheelmend.patterns.tree import Place, code_of

Part = Literal["arguments", "entries", "parameters", "decorators", "bases", "with_items"]
Item = Annotated[
    Alternatives, Meta(description="The item: its name or key alone, or a pattern of all of it.")
]

# For each part: the nodes that have it, and the kinds of item that it can hold.
_PARTS: dict[str, tuple[tuple[type, ...], tuple[type[cst.CSTNode], ...]]] = {
    "arguments": ((cst.Call,), (cst.Arg,)),
    "entries": ((cst.Dict, cst.List, cst.Set, cst.Tuple), (cst.Element, cst.DictElement)),
    "parameters": ((cst.FunctionDef, cst.Lambda), (cst.Param,)),
    "decorators": ((cst.FunctionDef, cst.ClassDef), (cst.Decorator,)),
    "bases": ((cst.ClassDef,), (cst.Arg,)),
    "with_items": ((cst.With,), (cst.WithItem,)),
}


@dataclass(frozen=True, eq=False)
class Holder(Hit):
    """A node that has the list to edit."""

    part: str = ""
    origin: Match | None = None  # all that the pattern matched

    @property
    def items(self) -> CommaList | DecoratorList:
        return editable_list(self.match.place.node, decorators=self.part == "decorators")

    def within(self, module: cst.Module) -> "Holder":
        """The same holder in a later tree, where lists inside it and its captures have changed."""
        captures = self.match.captures
        if captures and self.pattern and self.origin:
            captures = self.pattern.again(self.origin, module).captures
        return replace(self, match=Match([self.match.place.within(module)], captures))

    def parse(self, code: str) -> Snippet:
        """The code as items of this list."""
        kinds = _PARTS[self.part][1]
        try:
            return parse_items(
                code, kinds[-1] if isinstance(self.match.place.node, cst.Dict) else kinds[0]
            )
        except SpecError:
            what = f"{quoted([code])} cannot be an item of this list"
            raise error_at(
                what, [self], "Write `key: value` for a dict, and only for one."
            ) from None

    def select(self, texts: Sequence[str]) -> dict[int, Captures]:
        """The positions of the items that these keys or patterns name, with their captures."""
        found: dict[int, Captures] = {}
        for pattern in (pattern for text in texts for pattern in item_patterns(text, self.part)):
            for index, item in enumerate(self.items.members):
                captures = pattern.captures_in([item])
                if captures is None and (key := key_of(item)) is not None:
                    captures = pattern.captures_in([cst.SimpleStatementLine([cst.Expr(key)])])
                if captures is not None:
                    found.setdefault(index, captures)
        return found

    def only(self, texts: Sequence[str]) -> tuple[int, Captures] | None:
        found = self.select(texts)
        if len(found) > 1:
            what = f"{quoted(texts)} fits {len(found)} of the {self.noun}"
            raise error_at(what, [self], "Write more of the item.", kind=ErrorKind.WRONG_COUNT)
        return next(iter(found.items()), None)

    def lacks(self, texts: Sequence[str]) -> PatchError:
        known = [code_of(key_of(item) or core_of(item)) for item in self.items.members]
        hint = f"{did_you_mean(texts[0], known)} {UPSTREAM_CHANGED}".strip()
        return error_at(
            f"expected {quoted(texts)} among the {self.noun}, and found no match",
            [self],
            hint,
            kind=ErrorKind.NO_MATCH,
        )

    @property
    def noun(self) -> str:
        return self.part.replace("_", " ")


class ItemEdit(CodeEdit, frozen=True, kw_only=True):
    """An edit of one list: a call's arguments, a collection's entries, or a part of a header."""

    part: Annotated[Part, Meta(description="Which list.")]
    match: Annotated[
        Alternatives | None,
        Meta(description="What has the list, or assigns or returns it. Default: the scope itself."),
    ] = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        is_header = self.part in ("parameters", "decorators", "bases")
        if not patterns_in(self, "match") and not (is_header and self.scope):
            example = "`scope`" if is_header else '`match`, such as "load($$$)" or "MODELS = $_"'
            raise SpecError(f"nothing says whose {self.part} to edit", hint=f"Add a {example}.")

    def check_items(self, key: str) -> list[Snippet]:
        """Every reading of a key's text as items of this part; there must be one."""
        with in_key(key):
            return [
                one
                for text in alternatives(getattr(self, key))
                for one in _readings(text, self.part)
            ]

    def check_selector(self, key: str) -> None:
        with in_key(key):
            for text in alternatives(getattr(self, key)):
                item_patterns(text, self.part)

    def holders(self, workspace: Workspace) -> list[Holder]:
        patterns = patterns_in(self, "match")
        regions = self.regions(workspace, patterns)
        own = [region.as_hit() for region in regions]
        hits = self.chosen(workspace, search(regions, patterns)) if patterns else own
        if not hits:
            raise self.missing(workspace, regions, patterns)
        holders = []
        for hit in hits:
            if (place := _owner_in(hit.match.place, _PARTS[self.part][0])) is None:
                raise error_at(
                    f"this code has no {self.part}",
                    [hit],
                    "Check `part` and `match`.",
                    kind=ErrorKind.NO_MATCH,
                )
            owner = Match([place], hit.match.captures)
            holders.append(Holder(hit.region, owner, hit.pattern, self.part, hit.match))
        return holders

    @property
    def described(self) -> str:
        return quoted(alternatives(self.match or self.scope))


def item_patterns(text: str, part: str) -> list[Pattern]:
    """The text as a whole item, and as a key, as far as it can be read as those."""
    patterns = []
    with suppress(SpecError):
        if (key := Pattern.parse(text)).snippet.expression is not None:
            patterns.append(key)
    try:
        return [*map(Pattern.of, _readings(text, part)), *patterns]
    except SpecError:
        if patterns:
            return patterns
        raise


def key_of(item: Any) -> cst.BaseExpression | None:
    """What names an item: a keyword, a parameter's name, a key, a pair's first half, a callee."""
    match item:
        case cst.Arg():
            return item.keyword
        case cst.Param():
            return item.name
        case cst.DictElement():
            return item.key
        case cst.Element(value=cst.Tuple(elements=[cst.Element(value=key), _])):
            return key
        case cst.Decorator(decorator=value) | cst.WithItem(item=value):
            return value.func if isinstance(value, cst.Call) else value
    return None


def _readings(text: str, part: str) -> list[Snippet]:
    readings, errors = [], []
    for kind in _PARTS[part][1]:
        try:
            readings.append(parse_items(text, kind))
        except SpecError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    return readings


def _owner_in(place: Place, kinds: tuple[type, ...]) -> Place | None:
    """Look through an assignment or a `return`, and for entries through `OrderedDict(...)`."""
    while not isinstance(place.node, kinds):
        match place.node:
            case cst.Assign() | cst.AnnAssign() | cst.AugAssign() | cst.Return() | cst.Expr() if (
                place.node.value
            ):
                place = place.child("value")
            case cst.Await():
                place = place.child("expression")
            case cst.Call(args=[_]) if cst.Dict in kinds:
                place = place.children("args")[0].child("value")
            case _:
                return None
    return place
