"""Compare code by its structure ("shape"), ignoring its layout.

Two nodes have the same shape when they differ only in whitespace, comments, quote style, the
spelling of a literal, trailing commas and redundant parentheses.
"""

import ast
import warnings
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import libcst as cst

from wheelmend.patterns.folding import FoldedBlock
from wheelmend.patterns.items import members_of
from wheelmend.patterns.nodes import FieldString, StringField, StringText, content_fields, is_node
from wheelmend.patterns.placeholders import Placeholder, run_placeholder
from wheelmend.patterns.statements import Block, statements_of

_WITH_SEVERAL_FORMS = {
    *(cst.Integer, cst.Float, cst.Imaginary, cst.Parameters, cst.Param, cst.ClassDef),
    *(cst.ImportFrom, cst.If, cst.Subscript, *StringField.__args__),
}
_KINDS: dict[type, type] = {
    **dict.fromkeys((*Block.__args__, FoldedBlock), cst.BaseSuite),
    **dict.fromkeys(
        (cst.SimpleString, cst.ConcatenatedString, *FieldString.__args__), cst.BaseString
    ),
}
Terms = frozenset[Hashable]
LONG_LIST = 32  # items; a shorter list is searched as quickly as its terms are collected
_LITERALS = (cst.Integer, cst.Float, cst.Imaginary, cst.BaseString)


class Shape(NamedTuple):
    """A kind of node, and its parts by name: nodes, lists of parts, or plain values."""

    kind: type
    parts: dict[str, Any]


def kind_of(node: cst.CSTNode) -> type:
    """Return the node's class. Classes that differ only in layout count as one."""
    return _KINDS.get(type(node), type(node))


def shape_of(node: cst.CSTNode) -> Shape:
    """Return the parts of a node that affect its meaning, in one standard form."""
    kind = kind_of(node)
    if kind is cst.BaseSuite:
        return Shape(kind, {"body": statements_of(node)})
    if kind is cst.BaseString:
        first = node.left if isinstance(node, cst.ConcatenatedString) else node
        is_template = isinstance(first, cst.TemplatedString)
        return Shape(kind, {"is_template": is_template, "pieces": _merged_pieces(node)})
    parts = {field: getattr(node, field) for field in content_fields(type(node))}
    if kind not in _WITH_SEVERAL_FORMS:  # each `case` is slow for LibCST's abstract classes
        return Shape(kind, parts)
    match node:
        case cst.Integer() | cst.Float() | cst.Imaginary():
            parts["value"] = _evaluate(node.value)
        case cst.Parameters():
            parts = {"params": members_of(node)}
        case cst.Param(star=cst.MaybeSentinel.DEFAULT):
            parts["star"] = ""
        case cst.ClassDef():
            parts["bases"] = members_of(node)
            del parts["keywords"]
        case cst.ImportFrom():
            parts["names"] = members_of(node)
        case cst.If(orelse=cst.Else(body=body)):
            parts["orelse"] = statements_of(body)
        case cst.If(orelse=cst.If() as branch):
            parts["orelse"] = [branch]
        case cst.Subscript():
            parts.update(_subscript_parts(node))
        case cst.FormattedStringExpression() | cst.TemplatedStringExpression():
            parts["equal"] = node.equal is not None
    return Shape(kind, parts)


def fingerprint(part: object) -> Hashable:
    """Return a hashable value that is equal for code of the same shape."""
    if is_node(part):
        kind, parts = shape_of(part)
        return kind, *map(fingerprint, parts.values())
    if isinstance(part, (list, tuple)):
        return tuple(map(fingerprint, part))
    return part


def same(one: object, other: object) -> bool:
    """Return whether two nodes, or two lists of nodes, have the same shape."""
    if one is other:
        return True
    if type(one) is cst.Name and type(other) is cst.Name:
        return one.value == other.value
    if type(one) is cst.If and type(other) is cst.If and type(one.orelse) is type(other.orelse):
        # Its shape would parse the `else` block, which may be the same text.
        return same([one.test, one.body, one.orelse], [other.test, other.body, other.orelse])
    if is_node(one) and is_node(other):
        kind = kind_of(one)
        if kind is not kind_of(other):
            return False
        if type(one) is FoldedBlock and type(other) is FoldedBlock and one.text == other.text:
            return True
        if kind in _WITH_SEVERAL_FORMS or kind in (cst.BaseSuite, cst.BaseString):
            return same(list(shape_of(one).parts.values()), list(shape_of(other).parts.values()))
        for field in content_fields(kind):
            if not same(getattr(one, field), getattr(other, field)):
                return False
        return True
    if isinstance(one, (list, tuple)) and isinstance(other, (list, tuple)):
        return len(one) == len(other) and all(map(same, one, other))
    return one == other


def _subscript_parts(node: cst.Subscript) -> dict[str, object]:
    """Return parts in which `x[(a, b)]` equals `x[a, b]`, but `x[a,]` differs from `x[a]`."""
    first, *others = node.slice
    is_lone_tuple = not others and isinstance(first.comma, cst.Comma)
    inner = first.slice.value if isinstance(first.slice, cst.Index) else None
    elements = inner.elements if isinstance(inner, cst.Tuple) else ()
    if others or is_lone_tuple or {type(element) for element in elements} != {cst.Element}:
        return {"is_lone_tuple": is_lone_tuple}
    indexes = [cst.SubscriptElement(cst.Index(element.value)) for element in elements]
    return {"slice": indexes, "is_lone_tuple": len(indexes) == 1}


def _merged_pieces(node: cst.CSTNode) -> list[object]:
    """Return a string's text and `{fields}`, with neighbouring literals joined."""
    merged: list[object] = []
    for kind, group in groupby(_pieces(node), type):
        pieces = list(group)
        if kind is str:
            if any(pieces):
                merged.append("".join(pieces))
        elif kind is bytes:
            merged.append(b"".join(pieces))
        else:
            merged += pieces
    return merged


def _pieces(node: cst.CSTNode) -> Iterator[Any]:
    """Yield the value of each literal in a string, and the node of each `{field}`."""
    while isinstance(node, cst.ConcatenatedString):
        yield from _pieces(node.left)
        node = node.right
    if isinstance(node, cst.SimpleString):
        yield _evaluate(node.value)
    elif isinstance(node, FieldString):
        opening = node.prefix.strip("ft") + node.quote
        for part in node.parts:
            if isinstance(part, StringText):
                text = part.value.replace("{{", "{").replace("}}", "}")
                # The dot keeps a final quote or backslash from running into the closing quote.
                yield _evaluate(f"{opening}{text}.{node.quote}")[:-1]
            else:
                yield part


@lru_cache(maxsize=4096)
def _evaluate(literal: str) -> Any:
    """Return the value of a string or number literal."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # do not warn about the package's invalid escapes
        return ast.literal_eval(literal)


def terms_in(*nodes: cst.CSTNode) -> Terms:
    """Return the terms of these expressions or items. A placeholder has none.

    A term is a name, a number or a piece of a string. Code can match a pattern, or have the same
    shape as other code, only if it has all of its terms. That rules out most of a long list.
    """
    terms: set[Hashable] = set()
    stack: list[tuple[object, bool]] = [(node, False) for node in nodes]
    while stack:
        part, is_in_literal = stack.pop()
        if type(part) is cst.Name:
            terms.add(part.value)
        elif isinstance(part, (list, tuple)):
            stack += [(member, is_in_literal) for member in part]
        elif not is_node(part):
            if is_in_literal:
                terms.add(part)
        elif not isinstance(part, Placeholder) and not run_placeholder(part):
            kind, parts = shape_of(part)
            stack.append((list(parts.values()), kind in _LITERALS))
    return frozenset(terms)


def indexes_with(terms: Terms, items: Sequence[cst.CSTNode]) -> Sequence[int]:
    """Return the indexes of the items that may have all of the terms, in order."""
    if len(items) < LONG_LIST or not terms:
        return range(len(items))
    return [index for index, item in enumerate(items) if terms <= _terms_of_item(item)]


# An edit keeps the other items of a list, so the next edit finds their terms here.
_terms_of_item = lru_cache(maxsize=2**15)(terms_in)
