"""Compound statements as lists of clauses: `if`, `elif`, `else`, `except`, `finally`, `case`."""

from collections.abc import Sequence
from typing import Any

import libcst as cst

from wheelmend.errors import PatchError
from wheelmend.patterns.statements import is_elif
from wheelmend.patterns.tree import Place, code_of

BRANCH_FIELDS = ("handlers", "orelse", "finalbody", "cases")
_Handler = cst.ExceptHandler | cst.ExceptStarHandler
LaterClause = _Handler | cst.Else | cst.Finally | cst.MatchCase


def is_later_clause(place: Place) -> bool:
    """Whether this is a clause other than the one that opens its statement."""
    return is_elif(place) or isinstance(place.node, LaterClause)


def header_of(place: Place) -> str:
    """The text of a clause up to its colon, without decorators."""
    bare: dict[str, object] = {"leading_lines": [], "decorators": [], "lines_after_decorators": []}
    bare |= {"body": cst.SimpleStatementSuite([cst.Pass()])}
    node = place.node.with_changes(**{k: v for k, v in bare.items() if hasattr(place.node, k)})
    header = code_of(node).split(": pass\n")[0]
    return f"el{header}" if isinstance(node, cst.If) and is_later_clause(place) else header


def clause_places(statement: Place) -> list[Place]:
    """The statement itself, standing for its first clause, then its other clauses."""
    places = [statement]
    for field in BRANCH_FIELDS:
        if hasattr(statement.node, field):
            for clause in statement.children(field):
                places += clause_places(clause)
    return places


def splice_clauses(
    clause: Place, new: Sequence[cst.CSTNode], *, offset: int, drop: int
) -> cst.Module:
    """The module with `drop` clauses, from `offset` past this one, replaced by `new`."""
    statement = next(place for place in clause.lineage() if not is_later_clause(place))
    clauses = [place.node for place in clause_places(statement)]
    start = clauses.index(clause.node) + offset
    clauses[start : start + drop] = new
    return statement.replace(_assemble(*clauses))


def _assemble(first: cst.CSTNode, *others: cst.CSTNode) -> cst.CSTNode:
    if isinstance(first, cst.If) and (not others or isinstance(others[0], cst.If)):
        return first.with_changes(orelse=_assemble(*others) if others else None)
    rest = list(others)
    changes: dict[str, object] = {}
    kinds: tuple[Any, ...] = (_Handler, cst.Else, cst.Finally, cst.MatchCase)
    for field, kind in zip(BRANCH_FIELDS, kinds, strict=True):
        if hasattr(first, field):
            takes_many = field in ("handlers", "cases")
            taken: list[cst.CSTNode] = []
            while rest and isinstance(rest[0], kind) and (takes_many or not taken):
                taken.append(rest.pop(0))
            changes[field] = taken if takes_many else next(iter(taken), None)
    if rest:
        raise PatchError(
            "the edit would leave a clause where Python allows none",
            hint="Check the order of the statement's branches, and that it has one `else` at most.",
        )
    return first.with_changes(**changes)
