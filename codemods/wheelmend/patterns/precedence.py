"""Add parentheses to an expression when its new position needs them."""

import ast
from enum import IntEnum, auto

import libcst as cst

from wheelmend.patterns.nodes import code_of
from wheelmend.patterns.tree import Place


class _Precedence(IntEnum):
    """Python's operator precedence, from the weakest to the strongest."""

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
_PRECEDENCE: dict[type[cst.CSTNode], _Precedence] = {
    cst.GeneratorExp: _Precedence.GENERATOR,
    cst.Yield: _Precedence.YIELD,
    cst.Tuple: _Precedence.TUPLE,
    cst.NamedExpr: _Precedence.WALRUS,
    cst.Lambda: _Precedence.LAMBDA,
    cst.IfExp: _Precedence.CONDITIONAL,
    cst.Or: _Precedence.OR,
    cst.And: _Precedence.AND,
    cst.Not: _Precedence.NOT,
    cst.Comparison: _Precedence.COMPARISON,
    cst.BitOr: _Precedence.BIT_OR,
    cst.BitXor: _Precedence.BIT_XOR,
    cst.BitAnd: _Precedence.BIT_AND,
    **dict.fromkeys((cst.LeftShift, cst.RightShift), _Precedence.SHIFT),
    **dict.fromkeys((cst.Add, cst.Subtract), _Precedence.SUM),
    **dict.fromkeys(
        (cst.Multiply, cst.Divide, cst.FloorDivide, cst.Modulo, cst.MatrixMultiply),
        _Precedence.PRODUCT,
    ),
    **dict.fromkeys((cst.Plus, cst.Minus, cst.BitInvert), _Precedence.SIGN),
    cst.Power: _Precedence.POWER,
    cst.Await: _Precedence.AWAIT,
}
_BRACKETED = (cst.Arg, cst.Index, cst.Slice, cst.List, cst.Set, cst.Dict, cst.BaseComp)


def fit(expression: cst.BaseExpression, place: Place) -> cst.BaseExpression:
    """Return the expression, in parentheses if it would otherwise be misread at `place`."""
    if expression.lpar or place.parent is None:
        return expression
    too_loose = _precedence_of(expression) < _required_precedence(place)
    if (
        too_loose
        or _is_special_case(expression, place)
        or _has_unbracketed_line_break(expression, place)
    ):
        return parenthesized(expression)
    return expression


def parenthesized(expression: cst.BaseExpression) -> cst.BaseExpression:
    """Return the expression in one pair of parentheses."""
    return expression.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def _precedence_of(node: cst.CSTNode) -> _Precedence:
    return _PRECEDENCE.get(type(getattr(node, "operator", node)), _Precedence.ATOM)


def _required_precedence(place: Place) -> int:
    """Return the lowest precedence that needs no parentheses at this place."""
    parent = place.up.node
    match parent, place.field:
        case cst.BinaryOperation(operator=cst.Power()), side:
            return _Precedence.AWAIT if side == "left" else _Precedence.SIGN
        case cst.BinaryOperation() | cst.BooleanOperation(), side:
            # These group from the left, so `a - (b - c)` needs its parentheses.
            own = _precedence_of(parent)
            return own + 1 if side == "right" else own
        case cst.UnaryOperation(), _:
            return _precedence_of(parent)
        case cst.Attribute() | cst.Subscript() | cst.Call() | cst.Await(), _:
            return _Precedence.ATOM
        case cst.Comparison() | cst.ComparisonTarget(), _:
            return _Precedence.BIT_OR
        case cst.StarredElement() | cst.StarredDictElement(), _:
            return _Precedence.BIT_OR
        case (cst.IfExp(), "test" | "body") | (cst.CompIf(), _) | (cst.CompFor(), "iter"):
            return _Precedence.OR
        case cst.FormattedStringExpression() | cst.TemplatedStringExpression(), _:
            return _Precedence.CONDITIONAL
        case cst.Arg(keyword=None, star=""), _:
            call = place.up.parent.node if place.up.parent else None
            is_alone = isinstance(call, cst.Call) and len(call.args) == 1
            return (
                _Precedence.GENERATOR if is_alone and _is_generator(place) else _Precedence.WALRUS
            )
        case cst.If() | cst.While(), _:
            return _Precedence.WALRUS
        case cst.Assign() | cst.AugAssign() | cst.Expr(), _:
            return _Precedence.YIELD
        case cst.Return() | cst.Yield() | cst.For() | cst.AssignTarget() | cst.Del(), _:
            return _Precedence.TUPLE
    return _Precedence.LAMBDA


def _is_generator(place: Place) -> bool:
    return isinstance(place.node, cst.GeneratorExp)


def _is_special_case(expression: cst.BaseExpression, place: Place) -> bool:
    """Return whether parentheses are needed for a reason other than precedence."""
    parent = place.up.node
    if isinstance(expression, cst.Integer):
        return isinstance(parent, cst.Attribute)  # `1.real`
    if isinstance(expression, cst.NamedExpr):
        return not isinstance(parent, (cst.If, cst.While, cst.Arg))
    return False


def _has_unbracketed_line_break(expression: cst.BaseExpression, place: Place) -> bool:
    """Return whether the expression has a line break that is valid only inside brackets."""
    for above in place.up.lineage():
        if above.field == "params" and isinstance(above.up.node, cst.FunctionDef):
            return False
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
