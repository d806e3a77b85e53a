"""Fit an item into another list, such as an argument of a call into a tuple."""

from typing import Any

import libcst as cst

from wheelmend.patterns.items import is_positional
from wheelmend.patterns.precedence import fit
from wheelmend.patterns.tree import Place

_COMPATIBLE_ITEMS: dict[type[cst.CSTNode], tuple[type[cst.CSTNode], ...]] = {
    cst.Element: (cst.BaseElement,),
    cst.ImportAlias: (cst.ImportAlias, cst.ImportStar),
    cst.Param: (cst.Param, cst.ParamStar, cst.ParamSlash),
    cst.StarredDictElement: (cst.BaseDictElement,),
}


def as_item_of(kind: type[cst.CSTNode], item: Any) -> Any:
    """Return the item for a list of `kind` items, or None if it cannot be one."""
    if isinstance(item, _COMPATIBLE_ITEMS.get(kind, (kind,))):
        return item
    if isinstance(item, cst.SubscriptElement):
        item = item.slice
    is_argument = isinstance(item, cst.Arg) and is_positional(item)
    if not is_argument and not isinstance(item, (cst.BaseElement, cst.Index)):
        return None
    is_starred = isinstance(item, cst.StarredElement) or bool(getattr(item, "star", None))
    if kind is cst.Arg:
        return cst.Arg(item.value, star="*" if is_starred else "")
    element = cst.StarredElement(item.value) if is_starred else cst.Element(item.value)
    value = fit(item.value, Place(element).child("value"))
    if kind is cst.SubscriptElement:
        return cst.SubscriptElement(cst.Index(value, star="*" if is_starred else None))
    return element.with_changes(value=value) if kind is cst.Element else None


def guard_generators(owner: Any) -> Any:
    """Return a call with parentheses around each generator that is not its only argument."""
    if not isinstance(owner, cst.Call):
        return owner
    arguments = []
    for argument, place in zip(owner.args, Place(owner).children("args"), strict=True):
        if isinstance(argument.value, cst.GeneratorExp):
            argument = argument.with_changes(value=fit(argument.value, place.child("value")))
        arguments.append(argument)
    return owner.with_changes(args=arguments)
