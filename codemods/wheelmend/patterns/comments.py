"""Copy the comments of replaced statements to the statements that replace them."""

from collections.abc import Collection, Sequence
from typing import Any

import libcst as cst

from wheelmend.patterns.clauses import clause_places
from wheelmend.patterns.nodes import map_tree
from wheelmend.patterns.shape import same
from wheelmend.patterns.statements import Statement
from wheelmend.patterns.tree import Place


def with_comments_of(old: Sequence[Statement], new: Sequence[Statement]) -> list[Statement]:
    """Return `new` with the comments from between the old statements and around their headers.

    `splice.replace` handles the comments above the first statement and after the last.
    """
    present = _comments_in(new)
    module = cst.Module(_copy_line_comments(old, new, present))
    return list(_copy_header_comments(old, module, present).body)


def _copy_line_comments(
    old: Sequence[Statement], new: Sequence[Statement], present: Collection[str]
) -> list[Statement]:
    """Give each changed statement the comments of the old one in the same position."""
    lines = list(new)
    if len(old) != len(new):
        return lines
    for index, original in enumerate(old):
        if any(same(original, statement) for statement in new):
            continue
        if index > 0:
            lines[index] = _copy_leading_lines(original, lines[index], present)
        if original is not old[-1]:
            lines[index] = _copy_trailing_comment(original, lines[index], present)
    return lines


def _copy_header_comments(
    old: Sequence[Statement], module: cst.Module, present: Collection[str]
) -> cst.Module:
    """Give the comments of each old clause to the next unused new clause of the same type."""
    unused = [place for place in Place(module).walk() if _has_block(place.node)]
    for statement in filter(_has_block, old):
        for place in clause_places(Place(statement)):
            clause = place.node
            same_type = [other for other in unused if type(other.node) is type(clause)]
            if same_type:
                unused.remove(same_type[0])
                replacement = same_type[0].within(module)
                node = _copy_trailing_comment(clause, replacement.node, present)
                if clause is not old[0]:
                    node = _copy_leading_lines(clause, node, present)
                module = replacement.replace(node)
            elif clause is statement:
                module = _move_header_comment_to_top(clause, module, present)
    return module


def _copy_leading_lines(old: Any, new: Any, present: Collection[str]) -> Any:
    """Return `new` with the lines above `old`, unless it has its own or they are `present`."""
    is_kept = any(line.comment and line.comment.value in present for line in old.leading_lines)
    if is_kept or new.leading_lines or not old.leading_lines:
        return new
    return new.with_changes(leading_lines=old.leading_lines)


def _copy_trailing_comment(old: Any, new: Any, present: Collection[str]) -> Any:
    """Return `new` with the comment beside `old`, unless it has its own or that is `present`."""
    ending = _line_end(old)
    if not ending.comment or ending.comment.value in present or _line_end(new).comment:
        return new
    if _has_block(new) and _has_block(old):
        return new.with_changes(body=new.body.with_changes(header=ending))
    are_simple = type(old) is type(new) is cst.SimpleStatementLine
    return new.with_changes(trailing_whitespace=ending) if are_simple else new


def _move_header_comment_to_top(
    old: Any, module: cst.Module, present: Collection[str]
) -> cst.Module:
    """Put the comment beside a removed header above the first new statement."""
    comment = _line_end(old).comment
    if comment is None or comment.value in present:
        return module
    first, *rest = module.body
    lines = [cst.EmptyLine(comment=comment), *first.leading_lines]
    return module.with_changes(body=[first.with_changes(leading_lines=lines), *rest])


def _has_block(node: cst.CSTNode) -> bool:
    return isinstance(getattr(node, "body", None), cst.IndentedBlock)


def _line_end(node: Any) -> cst.TrailingWhitespace:
    """Return the whitespace and comment that end a simple statement or a header."""
    if _has_block(node):
        line_end: cst.TrailingWhitespace = node.body.header
        return line_end
    return getattr(node, "trailing_whitespace", cst.TrailingWhitespace())


def _comments_in(statements: Sequence[Statement]) -> set[str]:
    """Return the text of every comment in the statements."""
    found = set()

    def collect(node: cst.CSTNode) -> cst.CSTNode:
        if isinstance(node, cst.Comment):
            found.add(node.value)
        return node

    map_tree(cst.Module(statements), collect)
    return found
