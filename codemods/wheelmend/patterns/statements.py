"""Blocks as flat lists of statements, however they are spread over lines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

import libcst as cst

from wheelmend.patterns.holes import core_of
from wheelmend.patterns.tree import Place, Route

Block = cst.Module | cst.IndentedBlock | cst.SimpleStatementSuite
Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement
Definition = cst.FunctionDef | cst.ClassDef


def lines_of(block: cst.CSTNode) -> list[Statement]:
    """A block's body, with that of a one-line `if x: y` as a line like any other."""
    if isinstance(block, cst.SimpleStatementSuite):
        return [cst.SimpleStatementLine(block.body, trailing_whitespace=block.trailing_whitespace)]
    return list(cast(cst.Module, block).body)


def split_line(line: Statement) -> list[Statement]:
    """`a; b` as two lines. Any other line stays the same object."""
    if not isinstance(line, cst.SimpleStatementLine) or len(line.body) == 1:
        return [line]
    parts = [
        cst.SimpleStatementLine([small.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)])
        for small in line.body
    ]
    parts[0] = parts[0].with_changes(leading_lines=line.leading_lines)
    parts[-1] = parts[-1].with_changes(trailing_whitespace=line.trailing_whitespace)
    return list(parts)


def flattened(lines: Iterable[Statement]) -> list[Statement]:
    return [statement for line in lines for statement in split_line(line)]


def statements_of(block: cst.CSTNode) -> list[Statement]:
    """A block's statements, one to a line."""
    return flattened(lines_of(block))


def statement_places(block: Place) -> list[Place]:
    """Where each of `statements_of` really hangs in the tree."""
    places = []
    for line in block.children("body"):
        is_simple = isinstance(line.node, cst.SimpleStatementLine)
        places += line.children("body") if is_simple else [line]
    return places


def is_elif(place: Place) -> bool:
    """LibCST has no node for `elif`: it is an `If` in another's `orelse`."""
    return isinstance(place.node, cst.If) and place.field == "orelse"


def preamble_length(statements: Sequence[Statement]) -> int:
    """How many statements must stay on top: the docstring and `__future__` imports."""
    length = 0
    if statements and isinstance(
        core_of(statements[0]), (cst.SimpleString, cst.ConcatenatedString)
    ):
        length = 1
    while length < len(statements) and _is_future_import(core_of(statements[length])):
        length += 1
    return length


def _is_future_import(node: cst.CSTNode) -> bool:
    return (
        isinstance(node, cst.ImportFrom)
        and isinstance(node.module, cst.Name)
        and node.module.value == "__future__"
    )


@dataclass(frozen=True)
class Span:
    """Statements `start` to `stop` of a block. An empty span is the gap between two."""

    block: Place
    start: int
    stop: int

    @classmethod
    def around(cls, place: Place) -> "Span":
        """The innermost statement that holds this place."""
        statement = next(
            above
            for above in place.lineage()
            if isinstance(above.node, (cst.BaseSmallStatement, cst.BaseCompoundStatement))
            and not is_elif(above)
        )
        block = next(above for above in statement.lineage() if isinstance(above.node, Block))
        index = [sibling.node for sibling in statement_places(block)].index(statement.node)
        return cls(block, index, index + 1)

    @property
    def statements(self) -> list[Statement]:
        return statements_of(self.block.node)[self.start : self.stop]

    @property
    def places(self) -> list[Place]:
        return statement_places(self.block)[self.start : self.stop]

    @property
    def position(self) -> Route:
        """Orders spans so that an edit at a later one leaves the earlier ones in place."""
        following = statement_places(self.block)[self.start :]
        return following[0].route if following else (*self.block.route, ("body", self.start))

    def within(self, root: cst.CSTNode) -> "Span":
        """The same span in a later version of the tree."""
        return Span(self.block.within(root), self.start, self.stop)
