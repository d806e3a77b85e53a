"""Parentheses for an expression that lands in a new place, where and only where it needs them."""

import ast
from enum import IntEnum, auto

import libcst as cst

from wheelmend.patterns.tree import Place, code_of, map_tree


class _Binding(IntEnum):
    GENERATOR = auto()
    YIELD = auto()
    TUPLE = auto()
    WALRUS = auto()
    LAMBDA = auto()
    CONDITIONAL = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    BIT_OR = auto()
    BIT_XOR = auto()
    BIT_AND = auto()
    SHIFT = auto()
    SUM = auto()
    PRODUCT = auto()
    SIGN = auto()
    POWER = auto()
    AWAIT = auto()
    ATOM = auto()


# By the class of an expression, or of its operator if it has one.
_STRENGTH: dict[type[cst.CSTNode], _Binding] = {
    cst.GeneratorExp: _Binding.GENERATOR,
    cst.Yield: _Binding.YIELD,
    cst.Tuple: _Binding.TUPLE,
    cst.NamedExpr: _Binding.WALRUS,
    cst.Lambda: _Binding.LAMBDA,
    cst.IfExp: _Binding.CONDITIONAL,
    cst.Or: _Binding.OR,
    cst.And: _Binding.AND,
    cst.Not: _Binding.NOT,
    cst.Comparison: _Binding.COMPARISON,
    cst.BitOr: _Binding.BIT_OR,
    cst.BitXor: _Binding.BIT_XOR,
    cst.BitAnd: _Binding.BIT_AND,
    **dict.fromkeys((cst.LeftShift, cst.RightShift), _Binding.SHIFT),
    **dict.fromkeys((cst.Add, cst.Subtract), _Binding.SUM),
    **dict.fromkeys(
        (cst.Multiply, cst.Divide, cst.FloorDivide, cst.Modulo, cst.MatrixMultiply),
        _Binding.PRODUCT,
    ),
    **dict.fromkeys((cst.Plus, cst.Minus, cst.BitInvert), _Binding.SIGN),
    cst.Power: _Binding.POWER,
    cst.Await: _Binding.AWAIT,
}
_BRACKETED = (cst.Arg, cst.Index, cst.Slice, cst.List, cst.Set, cst.Dict, cst.BaseComp, cst.Param)


def fit(expression: cst.BaseExpression, place: Place) -> cst.BaseExpression:
    """The expression, parenthesised if it would otherwise be read differently in this place."""
    expression = _requoted(expression, place)
    if expression.lpar or place.parent is None:
        return expression
    too_loose = _strength(expression) < _required(place)
    if too_loose or _fuses(expression, place) or _breaks_line(expression, place):
        return parenthesized(expression)
    return expression


def parenthesized(expression: cst.BaseExpression) -> cst.BaseExpression:
    return expression.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def _requoted(expression: cst.BaseExpression, place: Place) -> cst.BaseExpression:
    """Before Python 3.12, no string inside an f-string's braces can use the same quotes."""
    _, *above = (one.node for one in place.lineage())
    taken = {node.quote for node in above if type(node) is cst.FormattedString}

    def requote(node: cst.CSTNode) -> cst.CSTNode:
        if not isinstance(node, cst.SimpleString) or node.quote not in taken:
            return node
        other = "'" if node.quote == '"' else '"'
        if other in taken or {"'", '"'} & set(node.raw_value):
            return node
        return node.with_changes(value=f"{node.prefix}{other}{node.raw_value}{other}")

    return map_tree(expression, requote) if taken else expression


def _strength(node: cst.CSTNode) -> _Binding:
    return _STRENGTH.get(type(getattr(node, "operator", node)), _Binding.ATOM)


def _required(place: Place) -> int:
    parent = place.up.node
    match parent, place.field:
        case cst.BinaryOperation(operator=cst.Power()), side:
            return _Binding.AWAIT if side == "left" else _Binding.SIGN
        case cst.BinaryOperation() | cst.BooleanOperation(), side:
            return _strength(parent) + (side == "right")
        case cst.UnaryOperation(), _:
            return _strength(parent)
        case cst.Attribute() | cst.Subscript() | cst.Call() | cst.Await(), _:
            return _Binding.ATOM
        case cst.Comparison() | cst.ComparisonTarget(), _:
            return _Binding.BIT_OR
        case cst.StarredElement() | cst.StarredDictElement(), _:
            return _Binding.BIT_OR
        case (cst.IfExp(), "test" | "body") | (cst.CompIf(), _) | (cst.CompFor(), "iter"):
            return _Binding.OR
        case cst.FormattedStringExpression(), _:
            return _Binding.CONDITIONAL
        case cst.Arg(keyword=None, star=""), _:
            call = place.up.parent.node if place.up.parent else None
            is_alone = isinstance(call, cst.Call) and len(call.args) == 1
            return _Binding.GENERATOR if is_alone and _is_generator(place) else _Binding.WALRUS
        case cst.If() | cst.While(), _:
            return _Binding.WALRUS
        case cst.Assign() | cst.AugAssign() | cst.Expr(), _:
            return _Binding.YIELD
        case cst.Return() | cst.Yield() | cst.For() | cst.AssignTarget() | cst.Del(), _:
            return _Binding.TUPLE
    return _Binding.LAMBDA


def _is_generator(place: Place) -> bool:
    return isinstance(place.node, cst.GeneratorExp)


def _fuses(expression: cst.BaseExpression, place: Place) -> bool:
    """Cases that no order of strength describes."""
    parent = place.up.node
    if isinstance(expression, cst.Integer):
        return isinstance(parent, cst.Attribute)  # `1.real`
    if isinstance(expression, cst.NamedExpr):
        return not isinstance(parent, (cst.If, cst.While, cst.Arg))
    return isinstance(parent, cst.FormattedStringExpression) and code_of(expression)[0] == "{"


def _breaks_line(expression: cst.BaseExpression, place: Place) -> bool:
    """Whether a line break inside it relied on brackets that are no longer around it."""
    for above in place.up.lineage():
        if isinstance(above.node, (cst.BaseSmallStatement, cst.BaseCompoundStatement)):
            break
        if isinstance(above.node, _BRACKETED) or getattr(above.node, "lpar", None):
            return False
    code = code_of(expression)
    if "\n" not in code and "\r" not in code:
        return False
    try:
        statements = ast.parse(code).body
    except SyntaxError:
        return True
    return len(statements) > 1
