"""Build a `match` and a `code` that share placeholders for what the edit does not change."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import libcst as cst

from wheelmend.capturing.alignment import blocks_in
from wheelmend.capturing.render import Placeholder, substituted, with_nodes
from wheelmend.patterns.nodes import FieldString, code_of
from wheelmend.patterns.roles import is_whole_expression
from wheelmend.patterns.shape import fingerprint, same
from wheelmend.patterns.statements import Statement, statements_of
from wheelmend.patterns.tree import Place, descendants


def sharing_arguments(old: Sequence[Any], new: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Return both sides with a placeholder for each argument or argument list that they share."""
    shared = _argument_fingerprints(old) & _argument_fingerprints(new)
    names: dict[Hashable, str] = {}

    def placeholder(key: Hashable, name: str, *, may_create: bool) -> Placeholder | None:
        if may_create and key in shared and key not in names:
            taken = sum(used.rstrip("0123456789") == name for used in names.values())
            names[key] = f"{name}{taken + 1}" if taken else name
        return Placeholder(names[key]) if key in names else None

    def with_placeholders(tree: Any, *, may_create: bool) -> Any:
        def substitute(node: cst.CSTNode) -> cst.CSTNode | None:
            if isinstance(node, FieldString):
                return node
            if isinstance(node, cst.Call):
                arguments = placeholder(fingerprint(node.args), "$$$ARGS", may_create=may_create)
                if arguments:
                    func = with_placeholders(node.func, may_create=may_create)
                    return cst.Call(func, [cst.Arg(arguments)], node.lpar, node.rpar)
            if isinstance(node, cst.Arg) and not _is_label(node) and not _is_constant(node.value):
                value = placeholder(fingerprint(node.value), _name_for(node), may_create=may_create)
                if value:
                    return node.with_changes(value=value)
            return None

        return substituted(tree, substitute)

    # Only the `match` may create a placeholder: the `code` can use only what was matched.
    match = [with_placeholders(tree, may_create=True) for tree in old]
    code = [with_placeholders(tree, may_create=False) for tree in new]
    if _placeholders_in(match) != _placeholders_in(code):  # one would stand for destroyed code
        return list(old), list(new)
    return match, code


def around_expression(old: cst.CSTNode, new: Any) -> Any | None:
    """Return the new code with `$MATCH` in place of the old, or None if it does not contain it."""
    # In `"a" "b"`, the `"a"` is no expression of its own.
    places = (place for place in Place(new).walk() if is_whole_expression(place))
    found = next((place.node for place in places if same(place.node, old)), None)
    if not isinstance(found, cst.BaseExpression):
        return None
    return with_nodes(new, {found: Placeholder("$MATCH")})


def around_statements(old: Sequence[Statement], new: Sequence[Statement]) -> list[Statement] | None:
    """Return the new statements with `$MATCH` for the old, or None if no block contains them."""
    for block in blocks_in(new):
        body = statements_of(block)
        for start in range(len(body) - len(old) + 1):
            if isinstance(block, cst.IndentedBlock) and same(body[start : start + len(old)], old):
                whole = cst.SimpleStatementLine(
                    [cst.Expr(Placeholder("$MATCH"))], body[start].leading_lines
                )
                wrapped = block.with_changes(body=[*body[:start], whole, *body[start + len(old) :]])
                return [with_nodes(statement, {block: wrapped}) for statement in new]
    return None


def _placeholders_in(trees: Sequence[Any]) -> set[str]:
    return {node.value for node in descendants(trees) if isinstance(node, Placeholder)}


def _argument_fingerprints(trees: Sequence[Any]) -> set[Hashable]:
    """Return the fingerprints of the arguments and argument lists of all calls in the trees."""
    calls = [node for node in descendants(trees) if isinstance(node, cst.Call) and node.args]
    lists = {fingerprint(call.args) for call in calls if not _is_label(call.args[0])}
    return lists | {fingerprint(argument.value) for call in calls for argument in call.args}


def _is_label(argument: cst.Arg) -> bool:
    """Return whether an argument tells its call from similar ones, as a message or a key does."""
    return argument.keyword is None and isinstance(
        argument.value, (cst.BaseString, cst.GeneratorExp)
    )


def _is_constant(value: cst.BaseExpression) -> bool:
    return isinstance(value, cst.BaseNumber) or code_of(value) in ("None", "True", "False")


def _name_for(argument: cst.Arg) -> str:
    """Return a placeholder name from an argument's keyword or value, or else `$ARG`."""
    source = argument.keyword or argument.value
    if isinstance(source, cst.Attribute):
        source = source.attr
    if isinstance(source, cst.Name):
        name = re.sub(r"^_+|\d+$", "", source.value).upper()
        if name.isidentifier() and name not in ("MATCH", "ARGS"):
            return f"${name}"
    return "$ARG"
