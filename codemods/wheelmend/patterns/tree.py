"""Walk and rebuild LibCST trees.

LibCST's visitors copy every node that they visit. A `Place` links to its parent instead, so an
edit rebuilds only the path to the root, and all other nodes stay the same objects.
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
    """Return the names of the fields that hold code rather than layout."""
    return tuple(
        name
        for name in _all_fields(kind)
        if name not in _LAYOUT_FIELDS and "whitespace" not in name
    )


@dataclasses.dataclass(frozen=True, slots=True, eq=False)
class Place:
    """A node and its position in a tree.

    Attributes:
        node: The node.
        parent: The place of its parent, or None for the root.
        field: The parent's field that holds the node.
        index: The node's index in that field, or -1 if the field is not a list.
    """

    node: cst.CSTNode
    parent: "Place | None" = None
    field: str = ""
    index: int = _NOT_IN_A_LIST

    def children(self, field: str) -> list["Place"]:
        """Return the places of the nodes in one field."""
        value = getattr(self.node, field)
        if isinstance(value, (tuple, list)):
            return [Place(child, self, field, index) for index, child in enumerate(value)]
        return [Place(value, self, field)] if isinstance(value, cst.CSTNode) else []

    def child(self, field: str) -> "Place":
        """Return the place of the single node in a field."""
        return Place(getattr(self.node, field), self, field)

    def walk(self, enter: Callable[["Place"], bool] = lambda _: True) -> Iterator["Place"]:
        """Yield this place and all below it, parents first. Skip subtrees that `enter` rejects."""
        stack = [self]
        while stack:
            place = stack.pop()
            yield place
            for field in reversed(content_fields(type(place.node))):
                stack.extend(filter(enter, reversed(place.children(field))))

    def lineage(self) -> Iterator["Place"]:
        """Yield this place, its parent, and so on up to the root."""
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
        steps = [(place.field, place.index) for place in self.lineage() if place.parent]
        return tuple(reversed(steps))

    def within(self, root: cst.CSTNode) -> "Place":
        """Return the same place in a later version of the tree."""
        place = Place(root)
        for field, index in self.route:
            place = place.child(field) if index == _NOT_IN_A_LIST else place.children(field)[index]
        return place

    def parent_with(self, node: cst.CSTNode) -> cst.CSTNode:
        """Return a copy of the parent with another node in this place."""
        if self.index == _NOT_IN_A_LIST:
            return self.up.node.with_changes(**{self.field: node})
        siblings = list(getattr(self.up.node, self.field))
        siblings[self.index] = node
        return self.up.node.with_changes(**{self.field: siblings})

    def replace(self, node: cst.CSTNode) -> cst.Module:
        """Return a copy of the module with another node in this place."""
        for place in self.lineage():
            if place.parent is not None:
                node = place.parent_with(node)
        return cast(cst.Module, node)


def descendants(nodes: Sequence[cst.CSTNode]) -> Iterator[cst.CSTNode]:
    """Yield these nodes and all nodes inside them, without layout nodes."""
    for node in nodes:
        for place in Place(node).walk():
            yield place.node


def map_children(node: NodeT, change: Callable[[Any], Any], fields: Sequence[str]) -> NodeT:
    """Return the node with `change` applied to each child, or the same node if none changes."""
    changes: dict[str, object] = {}
    for field in fields:
        old = getattr(node, field)
        if isinstance(old, cst.CSTNode):
            new = change(old)
            if new is not old:
                changes[field] = new
        elif isinstance(old, (tuple, list)):
            new = list(map(change, old))
            if new != list(old):
                changes[field] = new
    return node.with_changes(**changes) if changes else node


def map_tree(node: NodeT, change: Callable[[cst.CSTNode], cst.CSTNode]) -> NodeT:
    """Return the tree with `change` applied to every node, layout included, children first."""
    rebuilt = map_children(node, lambda child: map_tree(child, change), _all_fields(type(node)))
    return cast(NodeT, change(rebuilt))


def code_of(node: cst.CSTNode) -> str:
    """Return the node's source text, without indent."""
    return cst.Module([]).code_for_node(node)
