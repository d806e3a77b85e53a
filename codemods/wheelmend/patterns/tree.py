"""Walking and rebuilding LibCST trees.

LibCST's visitors copy every node that they pass. A `Place` knows its way up instead, so that
one edit rebuilds one path and everything else stays the very same objects.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar, cast

import libcst as cst

NodeT = TypeVar("NodeT", bound=cst.CSTNode)
Route = tuple[tuple[str, int], ...]

_LAYOUT_FIELDS = frozenset(
    """lpar rpar lbrace rbrace lbracket rbracket comma trailing_comma semicolon colon first_colon
    second_colon dot equal separator leading_lines lines_after_decorators header footer indent
    encoding default_indent default_newline has_trailing_newline""".split()  # noqa: SIM905
)
_NOT_IN_A_LIST = -1


@cache
def _all_fields(kind: type[cst.CSTNode]) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


@cache
def content_fields(kind: type[cst.CSTNode]) -> tuple[str, ...]:
    """The fields of a node that hold code, as opposed to its layout."""
    return tuple(
        name
        for name in _all_fields(kind)
        if name not in _LAYOUT_FIELDS and "whitespace" not in name
    )


@dataclasses.dataclass(frozen=True, slots=True, eq=False)
class Place:
    """A node, and where it hangs in its tree."""

    node: cst.CSTNode
    parent: "Place | None" = None
    field: str = ""
    index: int = _NOT_IN_A_LIST

    def children(self, field: str) -> list["Place"]:
        """The places of the node or nodes in one field."""
        value = getattr(self.node, field)
        if isinstance(value, (tuple, list)):
            return [Place(child, self, field, index) for index, child in enumerate(value)]
        return [Place(value, self, field)] if isinstance(value, cst.CSTNode) else []

    def child(self, field: str) -> "Place":
        """The place of the one node in a field."""
        return Place(getattr(self.node, field), self, field)

    def walk(self, enter: Callable[["Place"], bool] = lambda _: True) -> Iterator["Place"]:
        """This place and all below it, parents first, leaving out what `enter` turns down."""
        stack = [self]
        while stack:
            place = stack.pop()
            yield place
            for field in reversed(content_fields(type(place.node))):
                stack.extend(filter(enter, reversed(place.children(field))))

    def lineage(self) -> Iterator["Place"]:
        """This place, its parent, and so on up to the root."""
        place: Place | None = self
        while place is not None:
            yield place
            place = place.parent

    @property
    def up(self) -> "Place":
        """The parent of a place that is known to have one."""
        assert self.parent is not None
        return self.parent

    @property
    def route(self) -> Route:
        """The steps from the root. Editing in descending order keeps the other routes valid."""
        return tuple((place.field, place.index) for place in self.lineage())[-2::-1]

    def within(self, root: cst.CSTNode) -> "Place":
        """The same place in a later version of the tree."""
        place = Place(root)
        for field, index in self.route:
            place = place.child(field) if index == _NOT_IN_A_LIST else place.children(field)[index]
        return place

    def parent_with(self, node: cst.CSTNode) -> cst.CSTNode:
        """The parent, with another node in this place."""
        if self.index == _NOT_IN_A_LIST:
            return self.up.node.with_changes(**{self.field: node})
        siblings = list(getattr(self.up.node, self.field))
        siblings[self.index] = node
        return self.up.node.with_changes(**{self.field: siblings})

    def replace(self, node: cst.CSTNode) -> cst.Module:
        """The module, with another node in this place."""
        for place in self.lineage():
            if place.parent is not None:
                node = place.parent_with(node)
        return cast(cst.Module, node)


def descendants(nodes: Sequence[cst.CSTNode]) -> Iterator[cst.CSTNode]:
    """These nodes and all the code in them."""
    return (place.node for node in nodes for place in Place(node).walk())


def map_children(node: NodeT, change: Callable[[Any], Any], fields: Sequence[str]) -> NodeT:
    """The node with each child changed, or the node itself if all stay as they are."""
    changes: dict[str, object] = {}
    for field in fields:
        old = getattr(node, field)
        if isinstance(old, cst.CSTNode):
            if (new := change(old)) is not old:
                changes[field] = new
        elif isinstance(old, (tuple, list)) and (new := list(map(change, old))) != list(old):
            changes[field] = new
    return node.with_changes(**changes) if changes else node


def map_tree(node: NodeT, change: Callable[[cst.CSTNode], cst.CSTNode]) -> NodeT:
    """The tree with `change` applied to every node, layout included, children first."""
    rebuilt = map_children(node, lambda child: map_tree(child, change), _all_fields(type(node)))
    return cast(NodeT, change(rebuilt))


def code_of(node: cst.CSTNode) -> str:
    """The node's source text, as if it stood in the first column."""
    return cst.Module([]).code_for_node(node)
