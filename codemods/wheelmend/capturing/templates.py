"""A `match` and a `code` that share placeholders for whatever the edit does not touch."""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import libcst as cst

from wheelmend.capturing.alignment import blocks_in
from wheelmend.capturing.render import Placeholder, substituted, with_nodes
from wheelmend.patterns.shape import fingerprint, same
from wheelmend.patterns.statements import Statement, statements_of
from wheelmend.patterns.tree import code_of, descendants


def sharing_arguments(old: Sequence[Any], new: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Both sides, with a placeholder for each argument, or whole list of them, that they share."""
    shared = _argument_prints(old) & _argument_prints(new)
    names: dict[Hashable, str] = {}

    def named(key: Hashable, wish: str, *, coin: bool) -> Placeholder | None:
        if coin and key in shared and key not in names:
            taken = sum(name.rstrip("0123456789") == wish for name in names.values())
            names[key] = f"{wish}{taken + 1}" if taken else wish
        return Placeholder(names[key]) if key in names else None

    def hollowed(tree: Any, *, coin: bool) -> Any:
        def hollow(node: cst.CSTNode) -> cst.CSTNode | None:
            if isinstance(node, cst.FormattedString):
                return node
            if isinstance(node, cst.Call) and (
                run := named(fingerprint(node.args), "$$$ARGS", coin=coin)
            ):
                func = hollowed(node.func, coin=coin)
                return cst.Call(func, [cst.Arg(run)], node.lpar, node.rpar)
            if isinstance(node, cst.Arg) and not _is_label(node) and not _is_constant(node.value):
                one = named(fingerprint(node.value), _name_for(node), coin=coin)
                return node.with_changes(value=one) if one else None
            return None

        return substituted(tree, hollow)

    return [hollowed(one, coin=True) for one in old], [hollowed(one, coin=False) for one in new]


def around_expression(old: cst.CSTNode, new: Any) -> Any | None:
    """The new code with `$MATCH` for the old, if the old is still in it."""
    found = next((node for node in descendants([new]) if same(node, old)), None)
    if not isinstance(found, cst.BaseExpression):
        return None
    return with_nodes(new, {found: Placeholder("$MATCH")})


def around_statements(old: Sequence[Statement], new: Sequence[Statement]) -> list[Statement] | None:
    """The new statements with `$MATCH` for the old, if one of their blocks still has them."""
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


def _argument_prints(trees: Sequence[Any]) -> set[Hashable]:
    calls = [node for node in descendants(trees) if isinstance(node, cst.Call) and node.args]
    lists = {fingerprint(call.args) for call in calls if not _is_label(call.args[0])}
    return lists | {fingerprint(argument.value) for call in calls for argument in call.args}


def _is_label(argument: cst.Arg) -> bool:
    """A message or a key tells one call from the next."""
    return argument.keyword is None and isinstance(
        argument.value, (cst.BaseString, cst.GeneratorExp)
    )


def _is_constant(value: cst.BaseExpression) -> bool:
    return isinstance(value, cst.BaseNumber) or code_of(value) in ("None", "True", "False")


def _name_for(argument: cst.Arg) -> str:
    value = argument.value
    source = argument.keyword or (value.attr if isinstance(value, cst.Attribute) else value)
    name = re.sub(r"^_+|\d+$", "", source.value).upper() if isinstance(source, cst.Name) else ""
    return f"${name}" if name.isidentifier() and name not in ("MATCH", "ARGS") else "$ARG"
