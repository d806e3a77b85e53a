"""Tell what role an expression has at its place, and whether new code can take that role."""

import libcst as cst

from wheelmend.errors import PatchError
from wheelmend.patterns.nodes import code_of
from wheelmend.patterns.tree import Place

_LABEL_FIELDS = frozenset({"attr", "keyword", "name", "names", "module", "rest"})
_SINGLETONS = frozenset({"None", "True", "False"})
# The expressions that are run for their effect, and so make sense as a whole statement.
_ACTIONS = (cst.Call, cst.Await, cst.Yield)


def is_label(place: Place) -> bool:
    """Return whether this is a name that labels or declares something, and is not a value.

    Examples are the `b` in `a.b`, `f(b=1)`, `def f(b)`, `import b`, `as b` and `case A(b=1)`.
    """
    parent = place.up.node
    if type(parent) is cst.MatchKeywordElement:
        return place.field == "key"
    if type(parent) is cst.AsName:
        return isinstance(place.node, cst.Name)
    if type(parent) in (cst.Element, cst.StarredElement) and isinstance(place.node, cst.Name):
        return _is_unpacked_by_with(place)
    return place.field in _LABEL_FIELDS


def _is_unpacked_by_with(name: Place) -> bool:
    """Return whether this is one of the names in `with pair() as (a, b)`."""
    for place in name.up.lineage():
        if not isinstance(place.node, (cst.BaseElement, cst.Tuple, cst.List)):
            return isinstance(place.node, cst.AsName)
    return False


def is_whole_expression(place: Place) -> bool:
    """Return whether this is an expression, and not one part of a string like `"a" "b"`."""
    is_piece = place.parent is not None and isinstance(place.up.node, cst.ConcatenatedString)
    return isinstance(place.node, cst.BaseExpression) and not is_piece


def could_be_statement(node: cst.CSTNode) -> bool:
    """Return whether an expression would do something as a statement of its own."""
    return isinstance(node, _ACTIONS)


def is_case_value(place: Place) -> bool:
    """Return whether a `case` compares its subject with this expression."""
    return place.parent is not None and isinstance(
        place.up.node, (cst.MatchValue, cst.MatchSingleton)
    )


def case_value(value: cst.BaseExpression) -> cst.MatchPattern:
    """Return the `case` pattern that compares with a value.

    Raise PatchError if Python would read it as something else, such as a name to assign to.
    """
    if not _is_compared_in_case(value):
        raise PatchError(
            f"a `case` would not compare with `{code_of(value)}`: there, a plain name matches "
            "everything and a call tests for a class",
            hint="Use a literal or a dotted name, or replace the whole header with one such as "
            "`case value if value == NAME:`.",
        )
    return cst.MatchSingleton(value) if isinstance(value, cst.Name) else cst.MatchValue(value)


def _is_compared_in_case(value: cst.CSTNode) -> bool:
    match value:
        case cst.Name():
            return value.value in _SINGLETONS
        case cst.BinaryOperation():  # `"a" | "b"` or `1 + 2j`
            return _is_compared_in_case(value.left) and _is_compared_in_case(value.right)
        case cst.Tuple() | cst.List():
            return all(_is_compared_in_case(element.value) for element in value.elements)
    return isinstance(value, (cst.Attribute, cst.BaseString, cst.BaseNumber, cst.UnaryOperation))
