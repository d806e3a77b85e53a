"""Build the patterns that can match a statement, from the shortest to its full text.

An outline keeps what says which statement this is (targets, callees, conditions) and leaves out
what tends to change between releases (arguments, entries, bodies). It is only for code that stays.
Code that an edit destroys is quoted in full, so that the edit fails if upstream changes it.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import libcst as cst

from wheelmend.capturing.render import (
    ANY,
    ANY_RUN,
    as_pattern,
    body_of_only,
    header_of,
    length_of,
    substituted,
)
from wheelmend.patterns.nodes import FieldString, StringText, code_of, core_of
from wheelmend.patterns.statements import Definition, Statement
from wheelmend.patterns.tree import Place, descendants

_MAX_QUOTED_LINES = 8
_LONG_WORD = 12  # characters
_COMMON_WORDS = ("", "self", "None", "True", "False")
_Text = cst.SimpleString | cst.ConcatenatedString | FieldString
_Words = cst.SimpleString | StringText
_Binding = Definition | cst.Import | cst.ImportFrom | cst.Assign | cst.AnnAssign | cst.AugAssign
_SIGNIFICANT_NODES = _Binding | cst.Call | cst.If | cst.While | cst.Assert


def anchors(statement: Statement, *, lower: bool = False) -> list[str]:
    """Return patterns for a statement that an edit only uses to find its place.

    Set `lower` if the statement is below that place. Its header is then enough.
    """
    if is_docstring(statement) and length_of(statement) > 1:
        return []  # it would be quoted whole, and any change of its wording would break the edit
    outline = without_bodies(statement)
    variants = [loosened(_by_name(outline)), loosened(outline), outline]
    if lower and isinstance(statement, cst.BaseCompoundStatement):
        patterns = [header_of(Place(variant)) for variant in variants]
    else:
        patterns = [as_pattern(variant) for variant in variants]
    if length_of(statement) <= _MAX_QUOTED_LINES:
        patterns.append(as_pattern(statement))
    return distinct(patterns)


def run_anchors(statements: Sequence[Statement]) -> list[str]:
    """Return patterns for consecutive statements that an edit wraps or moves as a whole."""
    if len(statements) == 1:
        return distinct([*anchors(statements[0]), as_pattern(*statements)])
    outline = [without_bodies(statement) for statement in statements]
    loose = [as_pattern(loosened(statement)) for statement in outline]
    ends = [f"{loose[0]}\n$$$\n{loose[-1]}"] if len(loose) > 3 else []
    return distinct([*ends, "\n".join(loose), as_pattern(*outline), as_pattern(*statements)])


def headers(clause: Place) -> list[str]:
    """Return patterns for the header of a clause: first with wildcards, then in full."""
    loose = loosened(without_bodies(clause.node))
    return distinct([header_of(clause, loose), header_of(clause)])


def without_bodies(statement: Any) -> Any:
    """Return the statement with `$$$` in place of each body."""

    def outline(node: cst.CSTNode) -> cst.CSTNode | None:
        if isinstance(node, cst.BaseSuite):
            return body_of_only("$$$")
        if isinstance(node, cst.If) and isinstance(node.orelse, cst.If):  # `else` fits any `elif`
            return node.with_changes(body=body_of_only("$$$"), orelse=cst.Else(body_of_only("$$$")))
        return node if isinstance(node, (cst.BaseExpression, cst.BaseSmallStatement)) else None

    return substituted(statement, outline)


def loosened(code: Any) -> Any:
    """Return the code with wildcards for arguments, entries, parameters and imported names."""
    whole = core_of(code)

    def loose(node: cst.CSTNode) -> cst.CSTNode | None:
        match node:
            case cst.For() if length_of(node.iter) == 1:
                return node
            case cst.If() | cst.While() | cst.Assert():
                return _with_condition_kept(node)
            case cst.Call():
                return _loose_call(node, is_statement=node is whole)
            case cst.Parameters():
                return cst.Parameters([cst.Param(ANY_RUN)])
            case cst.ImportFrom(names=[*_]):
                return cst.ImportFrom(node.module, [cst.ImportAlias(ANY_RUN)], node.relative)
            case cst.AnnAssign(value=cst.BaseExpression() as value):
                return cst.AnnAssign(node.target, cst.Annotation(ANY), _loose_value(value))
            case cst.Assign():
                return node.with_changes(value=_loose_value(node.value))
        return node if isinstance(node, _Text) else None

    return substituted(code, loose)


def is_distinctive(nodes: Sequence[cst.CSTNode]) -> bool:
    """Return whether code is specific enough to search for, unlike `return x` or `try:`."""
    score = 0
    for node in descendants(nodes):
        is_word = type(node) is cst.Name or isinstance(node, _Words)
        word: str = getattr(node, "value", "") if is_word else ""
        if len(word) >= _LONG_WORD:
            score += 2
        elif isinstance(node, _SIGNIFICANT_NODES) or word not in _COMMON_WORDS:
            score += 1
    return score >= 2


def is_docstring(statement: cst.CSTNode) -> bool:
    """Return whether a statement is a string and nothing else."""
    return isinstance(core_of(statement), cst.SimpleString)


def distinct(texts: Iterable[str]) -> list[str]:
    """Return the texts in order, without duplicates."""
    return list(dict.fromkeys(texts))


def _with_condition_kept(node: cst.CSTNode) -> cst.CSTNode:
    """Return the node with its full condition, since `isinstance($$$)` is too general."""
    if isinstance(node, cst.Assert) and node.msg:
        return cst.Assert(node.test, msg=ANY)
    return node


def _loose_call(call: cst.Call, *, is_statement: bool) -> cst.Call:
    """Return the call with a wildcard for its arguments."""
    arguments = []
    if is_statement and call.args:
        first = call.args[0]
        # One `logger.info(...)` differs from the next by its message alone, so keep that.
        if isinstance(first.value, _Text) and not first.keyword:
            arguments.append(cst.Arg(first.value))
    if is_statement or call.args:
        arguments.append(cst.Arg(ANY_RUN))
    return cst.Call(loosened(call.func), arguments, call.lpar, call.rpar)


def _loose_value(value: cst.BaseExpression) -> cst.BaseExpression:
    """Return an assigned value with wildcards inside it, or one wildcard if it is long."""
    if isinstance(value, (cst.Dict, cst.Set)) and value.elements:
        return cst.Set([cst.Element(ANY_RUN)])
    if isinstance(value, cst.List) and value.elements:
        return cst.List([cst.Element(ANY_RUN)])
    loose: cst.BaseExpression = loosened(cst.Return(value)).value
    return loose if len(code_of(loose).splitlines()) <= _MAX_QUOTED_LINES else ANY


def _by_name(statement: Any) -> Any:
    """Return a definition without its decorators, bases and return type."""
    if isinstance(statement, cst.FunctionDef):
        return statement.with_changes(decorators=(), returns=None)
    if isinstance(statement, cst.ClassDef):
        return cst.ClassDef(statement.name, statement.body, [cst.Arg(ANY_RUN)])
    return statement
