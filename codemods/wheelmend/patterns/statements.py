"""View a block as a flat list of statements, however they are spread over lines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast

import libcst as cst

from wheelmend.patterns.nodes import core_of
from wheelmend.patterns.tree import Place, Route

Block = cst.Module | cst.IndentedBlock | cst.SimpleStatementSuite
Statement = cst.SimpleStatementLine | cst.BaseCompoundStatement
Definition = cst.FunctionDef | cst.ClassDef


def lines_of(block: cst.CSTNode) -> list[Statement]:
    """Return a block's lines. The body of a one-line `if x: y` counts as one line."""
    if isinstance(block, cst.SimpleStatementSuite):
        return [cst.SimpleStatementLine(block.body, trailing_whitespace=block.trailing_whitespace)]
    return list(cast(cst.Module, block).body)


def split_line(line: Statement) -> list[Statement]:
    """Split `a; b` into one line for each statement. Return any other line as it is."""
    if type(line) is not cst.SimpleStatementLine or len(line.body) == 1:
        return [line]
    parts = [
        cst.SimpleStatementLine([small.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)])
        for small in line.body
    ]
    parts[0] = parts[0].with_changes(leading_lines=line.leading_lines)
    parts[-1] = parts[-1].with_changes(trailing_whitespace=line.trailing_whitespace)
    return list(parts)


def flattened(lines: Iterable[Statement]) -> list[Statement]:
    """Return the lines with every `a; b` split up."""
    return [statement for line in lines for statement in split_line(line)]


def statements_of(block: cst.CSTNode) -> list[Statement]:
    """Return a block's statements, one to a line."""
    return flattened(lines_of(block))


def statement_places(block: Place) -> list[Place]:
    """Return the position in the tree of each statement in `statements_of`."""
    places = []
    for line in block.children("body"):
        is_simple = type(line.node) is cst.SimpleStatementLine
        places += line.children("body") if is_simple else [line]
    return places


def is_elif(place: Place) -> bool:
    """Return whether this is an `elif`, which LibCST stores as an `If` in another's `orelse`."""
    return isinstance(place.node, cst.If) and place.field == "orelse"


def _is_statement(place: Place) -> bool:
    kinds = (cst.BaseSmallStatement, cst.BaseCompoundStatement)
    return isinstance(place.node, kinds) and not is_elif(place)


def preamble_length(statements: Sequence[Statement]) -> int:
    """Return how many statements must stay on top: the docstring and `__future__` imports."""
    length = 0
    first = core_of(statements[0]) if statements else None
    if isinstance(first, (cst.SimpleString, cst.ConcatenatedString)):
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
        """Return the span of the innermost statement that holds this place."""
        statement = next(filter(_is_statement, place.lineage()))
        block = next(above for above in statement.lineage() if isinstance(above.node, Block))
        index = [sibling.node for sibling in statement_places(block)].index(statement.node)
        return cls(block, index, index + 1)

    @property
    def statements(self) -> list[Statement]:
        """The statements in the span, one to a line."""
        return statements_of(self.block.node)[self.start : self.stop]

    @property
    def places(self) -> list[Place]:
        """The position in the tree of each statement in the span."""
        return statement_places(self.block)[self.start : self.stop]

    @property
    def position(self) -> Route:
        """A sort key. An edit at a later span does not move the earlier ones."""
        following = statement_places(self.block)[self.start :]
        return following[0].route if following else (*self.block.route, ("body", self.start))

    def within(self, root: cst.CSTNode) -> "Span":
        """Return the same span in a later version of the tree."""
        return Span(self.block.within(root), self.start, self.stop)


def leaves_its_block(statement: Statement) -> bool:
    """Return whether a statement is a `return`, `raise`, `continue` or `break`."""
    return isinstance(core_of(statement), (cst.Return, cst.Raise, cst.Continue, cst.Break))
