"""Find the list that an edit names, such as the arguments of a call, and the items in it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import MatchingEdit, patterns_in
from wheelmend.editing.edit import (
    UPSTREAM_CHANGED,
    Alternatives,
    Edit,
    Payloads,
    alternatives,
)
from wheelmend.editing.search import Hit, Region, error_at, errors_are_brief, quoted, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError, did_you_mean, located
from wheelmend.patterns.items import is_positional
from wheelmend.patterns.lists import CommaList, DecoratorList, editable_list
from wheelmend.patterns.matcher import Captures
from wheelmend.patterns.nodes import code_of, core_of
from wheelmend.patterns.pattern import Match, Pattern
from wheelmend.patterns.shape import indexes_with
from wheelmend.patterns.snippet import Snippet, parse_items
from wheelmend.patterns.tree import Place

Part = Literal["arguments", "entries", "parameters", "decorators", "bases", "with_items"]
ItemPatterns = Annotated[
    Alternatives,
    Meta(description="The item to find: its name or key, or a pattern for the whole item."),
]
Position = Annotated[
    Annotated[int, Meta(ge=0)] | None,
    Meta(description="The item's index, from 0. `item` must then match the whole item."),
]


class _PartSyntax(NamedTuple):
    """The kinds of node that can contain a list, and the kinds of item that it can hold."""

    owners: tuple[type, ...]
    items: tuple[type[cst.CSTNode], ...]


PARTS = {
    "arguments": _PartSyntax((cst.Call,), (cst.Arg,)),
    "entries": _PartSyntax(
        (cst.Dict, cst.List, cst.Set, cst.Tuple), (cst.Element, cst.DictElement)
    ),
    "parameters": _PartSyntax((cst.FunctionDef, cst.Lambda), (cst.Param,)),
    "decorators": _PartSyntax((cst.FunctionDef, cst.ClassDef), (cst.Decorator,)),
    "bases": _PartSyntax((cst.ClassDef,), (cst.Arg,)),
    "with_items": _PartSyntax((cst.With,), (cst.WithItem,)),
}


@dataclass(frozen=True, eq=False)
class ListOwner(Hit):
    """A hit on the node that contains the list to edit, such as a call or a dict.

    Attributes:
        part: Which of the node's lists is meant.
        whole_match: All that the pattern matched, such as the assignment around a dict.
        position: The only index at which the edit's item is looked for, if any.
    """

    part: str = ""
    whole_match: Match | None = None
    position: int | None = None

    @property
    def items(self) -> CommaList | DecoratorList:
        return editable_list(self.match.place.node, decorators=self.part == "decorators")

    @property
    def noun(self) -> str:
        """What a message calls the items."""
        return self.part.replace("_", " ")

    def within(self, module: cst.Module) -> "ListOwner":
        """Return this owner in a later version of the module.

        The captures are read again, because a list inside them may have been edited.
        """
        captures = self.match.captures
        if captures and self.pattern and self.whole_match:
            captures = self.pattern.again(self.whole_match, module).captures
        return replace(self, match=Match([self.match.place.within(module)], captures))

    def parse(self, code: str) -> Snippet:
        """Parse the code as items of this list, or raise PatchError."""
        is_dict = isinstance(self.match.place.node, cst.Dict)
        kind = cst.DictElement if is_dict else PARTS[self.part].items[0]
        try:
            return parse_items(code, kind)
        except SpecError:
            what = f"{quoted([code])} cannot be an item of this list"
            hint = "Write `key: value` for a dict, and a plain value for any other list."
            raise error_at(what, [self], hint) from None

    def find_all(self, texts: Sequence[str]) -> dict[int, Captures]:
        """Return the position and the captures of each item that a key or a pattern names."""
        found: dict[int, Captures] = {}
        members = self.items.members
        for text in texts:
            for pattern in item_patterns(text, self.part):
                for index in indexes_with(pattern.terms, members):
                    item = members[index]
                    if self.position is None:
                        captures = _match_item_or_key(pattern, item)
                    else:
                        captures = pattern.captures_in([item]) if index == self.position else None
                    if captures is not None:
                        found.setdefault(index, captures)
        return found

    def find_one(self, texts: Sequence[str]) -> tuple[int, Captures] | None:
        """Return the position and the captures of the named item, if any. Raise for several."""
        found = self.find_all(texts)
        if len(found) > 1:
            what = f"{quoted(texts)} fits {len(found)} of the {self.noun}"
            raise error_at(what, [self], "Write more of the item.", kind=ErrorKind.WRONG_COUNT)
        return next(iter(found.items()), None)

    def similar_item(self, texts: Sequence[str]) -> str:
        """Return a hint that names the key or the item most like the first text, or ""."""
        if errors_are_brief():
            return ""
        members = self.items.members
        keys = [code_of(key_of(item) or core_of(item)) for item in members]
        whole = [code_of(item).strip().rstrip(",") for item in members]
        return did_you_mean(texts[0], keys) or did_you_mean(texts[0], whole)

    def no_item_error(self, texts: Sequence[str]) -> PatchError:
        """Return the error for an item that is not in the list. It suggests a similar one."""
        where = "" if self.position is None else f" at position {self.position}"
        what = f"expected {quoted(texts)}{where} among the {self.noun}, and found no match"
        hint = f"{self.similar_item(texts)} {UPSTREAM_CHANGED}".strip()
        return error_at(what, [self], hint, kind=ErrorKind.NO_MATCH)


def item_patterns(text: str, part: str) -> list[Pattern]:
    """Return the patterns that a text can mean: first a whole item, then an item's key.

    Raise SpecError if it can mean neither.
    """
    as_key = []
    with suppress(SpecError):
        pattern = Pattern.parse(text)
        if pattern.snippet.expression is not None:
            as_key.append(pattern)
    try:
        as_item = [Pattern.of(snippet) for snippet in parse_as_each_kind(text, part)]
    except SpecError:
        if as_key:
            return as_key
        raise
    return as_item + as_key


def key_of(item: Any) -> cst.BaseExpression | None:
    """Return the expression that names an item, or None if it has no name.

    That is an argument's keyword, a parameter's name, a dict key, the first half of a pair,
    or a decorator or `with` item without its arguments.
    """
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


def _match_item_or_key(pattern: Pattern, item: Any) -> Captures | None:
    """Return the captures if the pattern matches the whole item or its key."""
    captures = pattern.captures_in([item])
    if captures is not None:
        return captures
    key = key_of(item)
    if key is None:
        return None
    return pattern.captures_in([cst.SimpleStatementLine([cst.Expr(key)])])


def parse_as_each_kind(text: str, part: str) -> list[Snippet]:
    """Parse the text as each kind of item that the part can hold. Raise if none fits."""
    snippets = []
    errors = []
    for kind in PARTS[part].items:
        try:
            snippets.append(parse_items(text, kind))
        except SpecError as error:
            errors.append(error)
    if not snippets:
        raise errors[0]
    return snippets


def find_owner(place: Place, kinds: tuple[type, ...]) -> Place | None:
    """Return the node of one of these kinds at the place, or None.

    This looks into an assignment, a `return` and an `await`. For entries, it also looks into
    a call with one argument, such as `OrderedDict([...])`.
    """
    while not isinstance(place.node, kinds):
        match place.node:
            case cst.Assign() | cst.AnnAssign() | cst.AugAssign() | cst.Return() | cst.Expr():
                if place.node.value is None:
                    return None
                place = place.child("value")
            case cst.Await():
                place = place.child("expression")
            case cst.Call(args=[_]) if cst.Dict in kinds:
                place = place.children("args")[0].child("value")
            case _:
                return None
    return place


class ItemEdit(MatchingEdit, frozen=True, kw_only=True):
    """An edit of a list: arguments, entries, parameters, decorators, bases or `with` items."""

    part: Annotated[Part, Meta(description="The kind of list to edit.")]
    match: Annotated[
        Alternatives | None,
        Meta(
            description="A pattern for the call, definition, assignment or `return` that contains "
            "the list. Default: the class or function that `scope` names."
        ),
    ] = None
    positional: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Meta(description="How many positional arguments the call must have before the edit."),
    ] = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        if self.positional is not None and self.part != "arguments":
            hint = 'It goes with `part = "arguments"`.'
            raise SpecError(f"{self.part} are not positional", key="positional", hint=hint)
        if patterns_in(self, "match"):
            return
        is_in_header = self.part in ("parameters", "decorators", "bases")
        if is_in_header and self.scope:
            return
        needed = "`scope`" if is_in_header else '`match`, such as "load($$$)" or "MODELS = $_"'
        raise SpecError(f"nothing says whose {self.part} to edit", hint=f"Add a {needed}.")

    def with_exact_nesting(self) -> Edit:
        return super().with_exact_nesting() if self.match else self

    def items_in(self, key: str) -> list[Snippet]:
        """Parse a key as items of this `part`, in every possible way, or raise SpecError."""
        snippets = []
        with located(key=key):
            for text in alternatives(getattr(self, key)):
                snippets += parse_as_each_kind(text, self.part)
        return snippets

    def check_item_patterns(self, key: str) -> None:
        """Raise SpecError if the text in a key cannot name an item of this `part`."""
        with located(key=key):
            for text in alternatives(getattr(self, key)):
                item_patterns(text, self.part)

    def capture_names(self) -> list[frozenset[str]]:
        """Return the names that each alternative of `match` captures. No `match` captures none."""
        return [pattern.names for pattern in patterns_in(self, "match")] or [frozenset()]

    def list_owners(self, workspace: Workspace, position: int | None = None) -> list[ListOwner]:
        """Return the nodes whose list this edit names, or raise PatchError if there are none."""
        patterns = patterns_in(self, "match")
        regions = self.regions(workspace, patterns)
        if patterns:
            hits = self.filter_by_surroundings(workspace, search(regions, patterns))
            self.check_none_is_skipped(workspace, regions, patterns)
        else:
            hits = [region.as_hit() for region in regions]
            self._check_no_definition_is_skipped(regions)
        if not hits:
            raise self.explain_no_match(workspace, regions, patterns)
        owners = []
        for hit in hits:
            place = find_owner(hit.match.place, PARTS[self.part].owners)
            if place is None:
                what = f"this code has no {self.part}"
                raise error_at(what, [hit], "Check `part` and `match`.", kind=ErrorKind.NO_MATCH)
            match = Match([place], hit.match.captures)
            owners.append(ListOwner(hit.region, match, hit.pattern, self.part, hit.match, position))
        return owners

    @property
    def means_every_definition(self) -> bool:
        """Whether the edit is for all of `scope = "*"`, with no `match`."""
        return not self.match and self.scope == "*" and self.count == "all"

    def owners_inside(self, regions: Sequence[Region]) -> list[Region]:
        """Return the definitions at any depth of the regions that can have this `part`."""
        found = {}
        for region in regions:
            for place in region.walk_statements():
                if isinstance(place.node, PARTS[self.part].owners):
                    found[region.path, place.node] = replace(region, scope=place)
        return list(found.values())

    def _check_no_definition_is_skipped(self, regions: Sequence[Region]) -> None:
        """Raise if `scope = "*"` leaves out methods or nested definitions."""
        if not self.means_every_definition:
            return
        named = {region.scope.node for region in regions}
        for inner in self.owners_inside(regions):
            if inner.scope.node not in named:
                raise error_at(
                    '`scope = "*"` names only top-level definitions, and would leave out this one',
                    [inner.as_hit()],
                    'Write `["*", "*.*"]` to edit all definitions, or `["*"]` to leave it.',
                    kind=ErrorKind.WRONG_COUNT,
                )

    def check_positional(self, owners: Sequence[ListOwner]) -> None:
        """Raise if a call has another number of positional arguments than `positional`."""
        if self.positional is None:
            return
        for owner in owners:
            found = count_positional(owner.items.members)
            if found != self.positional:
                raise error_at(
                    f"the number of positional arguments is {found}, and not {self.positional}",
                    [owner],
                    "Check what each one means in this release, then change `positional`.",
                    kind=ErrorKind.NO_MATCH,
                )

    @property
    def quoted_target(self) -> str:
        """What a message calls the code that contains the list."""
        return quoted(alternatives(self.match or self.scope))


def count_positional(arguments: Sequence[Any]) -> int:
    """Return the number of arguments that are passed by position. `*rest` counts as one."""
    return sum(map(is_positional, arguments))
