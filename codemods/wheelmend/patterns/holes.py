"""Placeholders, as they stand in a parsed pattern."""

import libcst as cst

ANONYMOUS = "_"
WHOLE_MATCH = "MATCH"


class Hole(cst.Name):
    """`$NAME` or `$_`: any one expression."""

    @property
    def spelling(self) -> str:
        return f"${self.value}"


class RunHole(Hole):
    """`$$$NAME` or `$$$`: any run of items or statements."""

    @property
    def spelling(self) -> str:
        return "$$$" if self.value == ANONYMOUS else f"$$${self.value}"


# Where an item or a statement keeps the expression that may stand for all of it.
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
    """The expression inside an item or an expression statement; any other node as it is."""
    if isinstance(node, cst.SimpleStatementLine) and len(node.body) == 1:
        node = node.body[0]
    while field := _CORE_FIELD.get(type(node)):
        node = getattr(node, field)
    return node


def run_hole(member: cst.CSTNode) -> RunHole | None:
    """The `$$$` that this member of a list consists of, if it does."""
    if isinstance(member, cst.Arg) and member.keyword is not None:
        core: cst.CSTNode = member.keyword
    else:
        core = core_of(member)
    return core if isinstance(core, RunHole) else None


def case_hole(node: cst.CSTNode) -> Hole | None:
    """The placeholder that stands for a whole pattern in a `case`, if this is one."""
    if type(node) is cst.MatchAs and node.pattern is None and isinstance(node.name, Hole):
        return node.name
    return None


def statement_hole(node: cst.CSTNode) -> Hole | None:
    """The placeholder that this line consists of, if it does."""
    if isinstance(node, cst.SimpleStatementLine) and isinstance(core := core_of(node), Hole):
        return core
    return None
