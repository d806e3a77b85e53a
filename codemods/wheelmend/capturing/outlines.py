"""The patterns that can name a statement, from the least code to all of it.

An outline keeps what says which statement this is (targets, callees, conditions) and leaves out
what tends to change between releases (arguments, entries, bodies).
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
from wheelmend.patterns.holes import core_of
from wheelmend.patterns.statements import Definition, Statement
from wheelmend.patterns.tree import Place, code_of, descendants

_SHORT = 8  # lines
_TELLING_WORD = 12  # characters
_Text = cst.SimpleString | cst.ConcatenatedString | cst.FormattedString
_Words = cst.SimpleString | cst.FormattedStringText
_Binding = Definition | cst.Import | cst.ImportFrom | cst.Assign | cst.AnnAssign | cst.AugAssign
_SIGNIFICANT_NODES = _Binding | cst.Call | cst.If | cst.While | cst.Assert


def anchors(statement: Statement, *, lower: bool = False) -> list[str]:
    """For a statement that an edit leaves as it is. A `lower` neighbour needs only its header."""
    hollow = without_bodies(statement)
    variants = [loosened(_by_name(hollow)), loosened(hollow), hollow]
    if lower and isinstance(statement, cst.BaseCompoundStatement):
        spelled = [header_of(Place(variant)) for variant in variants]
    else:
        spelled = [as_pattern(variant) for variant in variants]
    return distinct(
        [*spelled, *([as_pattern(statement)] if length_of(statement) <= _SHORT else [])]
    )


def run_anchors(statements: Sequence[Statement]) -> list[str]:
    """For statements that an edit keeps as a whole, to wrap or to move them."""
    if len(statements) == 1:
        return distinct([*anchors(statements[0]), as_pattern(*statements)])
    hollow = [without_bodies(statement) for statement in statements]
    loose = [as_pattern(loosened(statement)) for statement in hollow]
    ends = [f"{loose[0]}\n$$$\n{loose[-1]}"] if len(loose) > 3 else []
    return distinct([*ends, "\n".join(loose), as_pattern(*hollow), as_pattern(*statements)])


def patterns_for_removed(statements: Sequence[Statement]) -> list[str]:
    """For statements that an edit does away with: if upstream changes them, it should fail."""

    def abridged(statement: Statement) -> Any:
        if isinstance(statement, Definition):
            hollow = without_bodies(statement)
            return loosened(_by_name(hollow) if len(statements) == 1 else hollow)
        return statement if length_of(statement) <= _SHORT else without_bodies(statement)

    hollow = map(without_bodies, statements)
    is_definition = len(statements) == 1 and isinstance(statements[0], Definition)
    middle = [as_pattern(*hollow)] if is_definition else []
    return distinct([as_pattern(*map(abridged, statements)), *middle, as_pattern(*statements)])


def headers(clause: Place) -> list[str]:
    return distinct(
        header_of(clause, node) for node in (loosened(without_bodies(clause.node)), None)
    )


def without_bodies(statement: Any) -> Any:
    def hollow(node: cst.CSTNode) -> cst.CSTNode | None:
        if isinstance(node, cst.BaseSuite):
            return body_of_only("$$$")
        if isinstance(node, cst.If) and isinstance(node.orelse, cst.If):  # `else` fits any `elif`
            return node.with_changes(body=body_of_only("$$$"), orelse=cst.Else(body_of_only("$$$")))
        return node if isinstance(node, (cst.BaseExpression, cst.BaseSmallStatement)) else None

    return substituted(statement, hollow)


def loosened(code: Any) -> Any:
    """The code with wildcards for arguments, entries, parameters and imported names."""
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
    """Whether code says enough to be recognised by, unlike `return x`, `try:` or `break`."""
    score = 0
    for node in descendants(nodes):
        is_word = type(node) is cst.Name or isinstance(node, _Words)
        word: str = getattr(node, "value", "") if is_word else ""
        if isinstance(node, _SIGNIFICANT_NODES) or (
            word and word not in ("self", "None", "True", "False")
        ):
            score += 1 + (len(word) >= _TELLING_WORD)
    return score >= 2


def distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))


def _with_condition_kept(node: cst.CSTNode) -> cst.CSTNode:
    """`isinstance($$$)` would be any other test as well."""
    if isinstance(node, cst.Assert) and node.msg:
        return cst.Assert(node.test, msg=ANY)
    return node


def _loose_call(call: cst.Call, *, is_statement: bool) -> cst.Call:
    # One `logger.info(...)` differs from the next by its message alone.
    label = [cst.Arg(one.value) for one in call.args[:1] if isinstance(one.value, _Text)]
    run = [cst.Arg(ANY_RUN)] if call.args or is_statement else []
    arguments = [*label, *run] if is_statement and label and not call.args[0].keyword else run
    return cst.Call(loosened(call.func), arguments, call.lpar, call.rpar)


def _loose_value(value: cst.BaseExpression) -> cst.BaseExpression:
    if isinstance(value, (cst.Dict, cst.Set)) and value.elements:
        return cst.Set([cst.Element(ANY_RUN)])
    if isinstance(value, cst.List) and value.elements:
        return cst.List([cst.Element(ANY_RUN)])
    loose: cst.BaseExpression = loosened(cst.Return(value)).value
    return loose if len(code_of(loose).splitlines()) <= _SHORT else ANY


def _by_name(statement: Any) -> Any:
    """A lone definition is found without its decorators, its bases or its return type."""
    if isinstance(statement, cst.FunctionDef):
        return statement.with_changes(decorators=(), returns=None)
    if isinstance(statement, cst.ClassDef):
        return cst.ClassDef(statement.name, statement.body, [cst.Arg(ANY_RUN)])
    return statement
