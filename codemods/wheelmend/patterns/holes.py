"""The nodes that represent placeholders ("holes") in a parsed pattern.

The matcher calls these functions for most nodes, and `type` is faster than `isinstance` for LibCST.
"""

import libcst as cst

ANONYMOUS = "_"
WHOLE_MATCH = "MATCH"


class Hole(cst.Name):
    """A placeholder for one expression: `$NAME` or `$_`."""

    @property
    def spelling(self) -> str:
        """The placeholder as it is written in a pattern."""
        return f"${self.value}"


class RunHole(Hole):
    """A placeholder for a run of zero or more items or statements: `$$$NAME` or `$$$`."""

    @property
    def spelling(self) -> str:
        """The placeholder as it is written in a pattern."""
        return "$$$" if self.value == ANONYMOUS else f"$$${self.value}"


# For each node that only wraps an expression: the field that holds the expression.
_CORE_FIELD: dict[type[cst.CSTNode], str] = {
    cst.Arg: "value",
    cst.Decorator: "decorator",
    cst.Element: "value",
    cst.Expr: "value",
    cst.ImportAlias: "name",
    cst.Index: "value",
    cst.NameItem: "name",
    cst.Param: "name",
    cst.StarredDictElement: "value",
    cst.SubscriptElement: "slice",
    cst.WithItem: "item",
}


def core_of(node: cst.CSTNode) -> cst.CSTNode:
    """Return the node inside an item or a one-statement line. Return other nodes unchanged."""
    if type(node) is cst.SimpleStatementLine and len(node.body) == 1:
        node = node.body[0]
    while type(node) in _CORE_FIELD:
        node = getattr(node, _CORE_FIELD[type(node)])
    return node


def run_hole(member: cst.CSTNode) -> RunHole | None:
    """Return the `$$$` placeholder if this item or statement is one, else None."""
    if type(member) is cst.Arg and member.keyword is not None:
        core: cst.CSTNode = member.keyword
    else:
        core = core_of(member)
    return core if type(core) is RunHole else None


def case_hole(node: cst.CSTNode) -> Hole | None:
    """Return the placeholder if it is the whole pattern of a `case`, else None."""
    if type(node) is cst.MatchAs and node.pattern is None and isinstance(node.name, Hole):
        return node.name
    return None


def statement_hole(node: cst.CSTNode) -> Hole | None:
    """Return the placeholder if it is the whole of this line, else None."""
    if type(node) is not cst.SimpleStatementLine:
        return None
    core = core_of(node)
    return core if isinstance(core, Hole) else None
