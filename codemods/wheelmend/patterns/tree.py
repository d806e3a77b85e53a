"""Walk and rebuild LibCST trees.

LibCST's visitors copy every node that they visit. A `Place` links to its parent instead, so an
edit rebuilds only the path to the root, and all other nodes stay the same objects.
"""

import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import cast

import libcst as cst

from wheelmend.patterns.folding import lacks_words
from wheelmend.patterns.fstrings import edited_fstring
from wheelmend.patterns.nodes import (
    FieldString,
    block_fields,
    content_fields,
    is_node,
)
from wheelmend.patterns.spacing import with_room_for

Route = tuple[tuple[str, int], ...]

_NOT_IN_A_LIST = -1


@dataclasses.dataclass(slots=True, eq=False)  # not frozen: that makes a walk much slower
class Place:
    """A node and its position in a tree.

    Attributes:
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
        if not value:
            return []
        if isinstance(value, (tuple, list)):
            return [Place(child, self, field, index) for index, child in enumerate(value)]
        return [Place(value, self, field)] if is_node(value) else []

    def child(self, field: str, index: int = _NOT_IN_A_LIST) -> "Place":
        """Return the place of the single node in a field, or of the node at this index."""
        value = getattr(self.node, field)
        return Place(value if index == _NOT_IN_A_LIST else value[index], self, field, index)

    def walk(
        self,
        enter: Callable[["Place"], bool] = lambda _: True,
        *,
        words: Collection[str] = (),
        entries: Callable[[Sequence[cst.CSTNode]], Sequence[int]] | None = None,
    ) -> Iterator["Place"]:
        """Yield this place and all below it, parents first.

        Args:
            enter: Says whether to yield a place and those below it.
            words: Text that the caller's code must contain. A block that is known to lack some
                of it is skipped, and so need not be parsed.
            entries: Returns the indexes to visit among the entries of a list, set, tuple or dict.
        """
        stack = [self]
        while stack:
            place = stack.pop()
            if words and lacks_words(place.node, words):
                continue
            yield place
            for field in reversed(content_fields(type(place.node))):
                if entries and field == "elements":
                    chosen = entries(getattr(place.node, field))
                    children = [place.child(field, index) for index in chosen]
                else:
                    children = place.children(field)
                if children:
                    stack.extend(filter(enter, reversed(children)))

    def walk_blocks(self, *, words: Collection[str] = ()) -> Iterator["Place"]:
        """Yield what `walk` does, but only this place, blocks, compound statements and clauses."""
        stack = [self]
        while stack:
            place = stack.pop()
            if words and lacks_words(place.node, words):
                continue
            yield place
            for field in reversed(block_fields(type(place.node))):
                children = reversed(place.children(field))
                stack.extend(child for child in children if block_fields(type(child.node)))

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
            place = place.child(field, index)
        return place

    def parent_with(self, node: cst.CSTNode) -> cst.CSTNode:
        """Return a copy of the parent with another node in this place.

        Spaces next to a keyword and the quotes of an f-string change as the new node needs.
        """
        parent: cst.CSTNode = with_room_for(node, self.up.node, self.field, self.index)
        if self.index == _NOT_IN_A_LIST:
            return parent.with_changes(**{self.field: node})
        siblings = list(getattr(parent, self.field))
        siblings[self.index] = node
        if isinstance(parent, FieldString):
            return edited_fstring(parent, parent.with_changes(parts=siblings))
        return parent.with_changes(**{self.field: siblings})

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
