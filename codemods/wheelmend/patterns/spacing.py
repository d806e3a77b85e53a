"""Keep new code apart from a keyword that the old code touched, as in `return[1]`."""

import re
from typing import Any

import libcst as cst

from wheelmend.patterns.nodes import code_of

# The steps from a node to one of its spaces: names of fields, and indexes into lists.
_Path = tuple[str | int, ...]

# For a child that follows a keyword, by its parent's class and its field: the space between them.
_SPACE_BEFORE: dict[tuple[type[cst.CSTNode], str], str] = {
    (cst.AsName, "name"): "whitespace_after_as",
    (cst.Assert, "test"): "whitespace_after_assert",
    (cst.Await, "expression"): "whitespace_after_await",
    (cst.CompFor, "iter"): "whitespace_after_in",
    (cst.CompFor, "target"): "whitespace_after_for",
    (cst.CompIf, "test"): "whitespace_before_test",
    (cst.Del, "target"): "whitespace_after_del",
    (cst.ExceptHandler, "type"): "whitespace_after_except",
    (cst.For, "iter"): "whitespace_after_in",
    (cst.For, "target"): "whitespace_after_for",
    (cst.From, "item"): "whitespace_after_from",
    (cst.If, "test"): "whitespace_before_test",
    (cst.IfExp, "orelse"): "whitespace_after_else",
    (cst.IfExp, "test"): "whitespace_after_if",
    (cst.Lambda, "params"): "whitespace_after_lambda",
    (cst.Match, "subject"): "whitespace_after_match",
    (cst.MatchCase, "guard"): "whitespace_after_if",
    (cst.MatchCase, "pattern"): "whitespace_after_case",
    (cst.Raise, "exc"): "whitespace_after_raise",
    (cst.Return, "value"): "whitespace_after_return",
    (cst.While, "test"): "whitespace_after_while",
    (cst.Yield, "value"): "whitespace_after_yield",
}
# The same for a child that a keyword may follow.
_SPACE_AFTER: dict[tuple[type[cst.CSTNode], str], _Path] = {
    (cst.BooleanOperation, "left"): ("operator", "whitespace_before"),
    (cst.CompFor, "target"): ("whitespace_before_in",),
    (cst.DictComp, "value"): ("for_in", "whitespace_before"),
    (cst.ExceptHandler, "type"): ("name", "whitespace_before_as"),
    (cst.ExceptStarHandler, "type"): ("name", "whitespace_before_as"),
    (cst.For, "target"): ("whitespace_before_in",),
    (cst.GeneratorExp, "elt"): ("for_in", "whitespace_before"),
    (cst.IfExp, "body"): ("whitespace_before_if",),
    (cst.IfExp, "test"): ("whitespace_before_else",),
    (cst.ListComp, "elt"): ("for_in", "whitespace_before"),
    (cst.MatchAs, "pattern"): ("whitespace_before_as",),
    (cst.MatchCase, "pattern"): ("whitespace_before_if",),
    (cst.Raise, "exc"): ("cause", "whitespace_before_from"),
    (cst.SetComp, "elt"): ("for_in", "whitespace_before"),
    (cst.WithItem, "item"): ("asname", "whitespace_before_as"),
}
_KEYWORD_OPERATORS = (cst.And, cst.Or, cst.Not, cst.In, cst.NotIn, cst.Is, cst.IsNot)
_FIRST_TOKEN = re.compile(r"^(\w+|.?)")
_LAST_TOKEN = re.compile(r"(\b\w+|.?)\Z")
_NEEDS_NO_SPACE = frozenset("()[]{}\"'")


def with_room_for(new: cst.CSTNode, parent: Any, field: str, index: int) -> Any:
    """Return the parent with a space wherever `new` would run into a keyword.

    `new` is about to replace the child in `field`, at `index` if that field is a list.
    """
    child: _Path = (field, index) if index >= 0 else (field,)
    sides = [
        (_space_before(parent, field, index), _FIRST_TOKEN),
        (_space_after(parent, field, index), _LAST_TOKEN),
    ]
    for path, edge in sides:
        space = _follow(parent, path) if path else None
        if not isinstance(space, cst.SimpleWhitespace) or space.value:
            continue
        old = _follow(parent, child)
        token = edge.findall(code_of(new))[0]
        may_touch = not token or token in _NEEDS_NO_SPACE or token == edge.findall(code_of(old))[0]
        if not may_touch or not _libcst_accepts(parent, child, new):
            parent = _with_part(parent, path, cst.SimpleWhitespace(" "))
    return parent


def _libcst_accepts(parent: Any, child: _Path, new: cst.CSTNode) -> bool:
    """Return whether LibCST can build the parent. It rejects `not(a if b else c)`, for one."""
    try:
        _with_part(parent, child, new)
    except (cst.CSTValidationError, TypeError):  # TypeError is what it raises for a lambda
        return False
    return True


def _space_before(parent: Any, field: str, index: int) -> _Path:
    """Return the path to the space between a child and the keyword before it, or ()."""
    if field in ("right", "expression", "comparator") and _has_keyword_operator(parent):
        return ("operator", "whitespace_after")
    if isinstance(parent, cst.With) and (field, index) == ("items", 0):
        return () if isinstance(parent.lpar, cst.LeftParen) else ("whitespace_after_with",)
    name = _SPACE_BEFORE.get((type(parent), field))
    return (name,) if name else ()


def _space_after(parent: Any, field: str, index: int) -> _Path:
    """Return the path to the space between a child and the keyword after it, or ()."""
    following = index + 1
    if isinstance(parent, cst.Comparison):
        if _has_keyword_operator(_follow(parent, ("comparisons", following))):
            return ("comparisons", following, "operator", "whitespace_before")
    elif isinstance(parent, cst.CompFor) and field in ("iter", "ifs"):
        if following < len(parent.ifs):
            return ("ifs", following, "whitespace_before")
        return ("inner_for_in", "whitespace_before")
    elif isinstance(parent, cst.MatchCase) and parent.guard is None:
        return ()
    return _SPACE_AFTER.get((type(parent), field), ())


def _has_keyword_operator(node: object) -> bool:
    return isinstance(getattr(node, "operator", None), _KEYWORD_OPERATORS)


def _follow(part: Any, path: _Path) -> Any:
    """Return what is at the end of a path, or None if a step is missing."""
    for step in path:
        if isinstance(step, str):
            part = getattr(part, step, None)
        else:
            part = part[step] if step < len(part) else None
    return part


def _with_part(whole: Any, path: _Path, part: cst.CSTNode) -> Any:
    """Return a copy of a node or a list with `part` at the end of a path."""
    if not path:
        return part
    step = path[0]
    if isinstance(step, str):
        return whole.with_changes(**{step: _with_part(getattr(whole, step), path[1:], part)})
    return [*whole[:step], _with_part(whole[step], path[1:], part), *whole[step + 1 :]]
