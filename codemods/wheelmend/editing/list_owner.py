"""Find the list that a node contains, such as the arguments of a call, and an item in it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import libcst as cst

from wheelmend.editing.edit import UPSTREAM_CHANGED
from wheelmend.editing.search import (
    Hit,
    error_at,
    errors_are_brief,
    quoted,
)
from wheelmend.errors import ErrorKind, PatchError, SpecError, did_you_mean
from wheelmend.patterns.holes import core_of
from wheelmend.patterns.lists import CommaList, DecoratorList, editable_list
from wheelmend.patterns.matcher import Captures
from wheelmend.patterns.nodes import code_of
from wheelmend.patterns.pattern import Match, Pattern
from wheelmend.patterns.shape import indexes_with
from wheelmend.patterns.snippet import Snippet, parse_items
from wheelmend.patterns.tree import Place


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
        """The list itself."""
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
