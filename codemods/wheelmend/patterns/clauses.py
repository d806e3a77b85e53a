"""Compound statements as lists of clauses: `if`, `elif`, `else`, `except`, `finally`, `case`."""

from collections.abc import Sequence
from typing import Any

import libcst as cst

from wheelmend.errors import PatchError
from wheelmend.patterns.nodes import code_of
from wheelmend.patterns.statements import is_elif
from wheelmend.patterns.tree import Place

BRANCH_FIELDS = ("handlers", "orelse", "finalbody", "cases")
_Handler = cst.ExceptHandler | cst.ExceptStarHandler
LaterClause = _Handler | cst.Else | cst.Finally | cst.MatchCase


def is_later_clause(place: Place) -> bool:
    """Return whether this is a clause other than the first of its statement."""
    return is_elif(place) or isinstance(place.node, LaterClause)


def header_of(place: Place) -> str:
    """Return the text of a clause up to its colon, without decorators."""
    node = place.node
    for field in ("leading_lines", "decorators", "lines_after_decorators"):
        if hasattr(node, field):
            node = node.with_changes(**{field: []})
    if hasattr(node, "body"):
        node = node.with_changes(body=cst.SimpleStatementSuite([cst.Pass()]))
    header = code_of(node).split(": pass\n")[0]
    return f"el{header}" if is_elif(place) else header


def clause_places(statement: Place) -> list[Place]:
    """Return the clauses of a statement. The statement itself stands for the first one."""
    places = [statement]
    for field in BRANCH_FIELDS:
        if hasattr(statement.node, field):
            for clause in statement.children(field):
                places += clause_places(clause)
    return places


def splice_clauses(
    clause: Place, new: Sequence[cst.CSTNode], *, offset: int, drop: int
) -> cst.Module:
    """Return the module with `drop` clauses replaced by `new`, from `offset` after `clause`."""
    statement = next(place for place in clause.lineage() if not is_later_clause(place))
    clauses = [place.node for place in clause_places(statement)]
    start = clauses.index(clause.node) + offset
    clauses[start : start + drop] = new
    return statement.replace(_assemble(*clauses))


def _assemble(first: cst.CSTNode, *others: cst.CSTNode) -> cst.CSTNode:
    """Join clauses into one statement. Raise PatchError if Python does not allow their order."""
    if isinstance(first, cst.If) and others and isinstance(others[0], cst.If):
        return first.with_changes(orelse=_assemble(*others))
    rest = list(others)
    changes: dict[str, object] = {}
    kinds: tuple[Any, ...] = (_Handler, cst.Else, cst.Finally, cst.MatchCase)
    for field, kind in zip(BRANCH_FIELDS, kinds, strict=True):
        if not hasattr(first, field):
            continue
        if field in ("handlers", "cases"):
            clauses = []
            while rest and isinstance(rest[0], kind):
                clauses.append(rest.pop(0))
            changes[field] = clauses
        elif rest and isinstance(rest[0], kind):
            changes[field] = rest.pop(0)
        else:
            changes[field] = None
    if rest:
        raise PatchError(
            "the edit would leave a clause where Python allows none",
            hint="Check the order of the statement's branches, and that it has one `else` at most.",
        )
    return first.with_changes(**changes)
