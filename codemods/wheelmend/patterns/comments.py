"""Handing the comments of replaced statements on to the statements that take their place."""

from collections.abc import Collection, Sequence
from typing import Any

import libcst as cst

from wheelmend.patterns.clauses import clause_places
from wheelmend.patterns.shape import same
from wheelmend.patterns.statements import Statement
from wheelmend.patterns.tree import Place, map_tree


def with_comments_of(old: Sequence[Statement], new: Sequence[Statement]) -> list[Statement]:
    """`new`, with the comments between the old statements and around their headers.

    Those above the first statement and after the last are `splice.replace`'s business.
    """
    surviving = _comments_in(new)
    lines = list(new)
    if len(old) == len(new):  # then a line that changed stands for the one in its position
        for at, (gone, line) in enumerate(zip(old, new, strict=True)):
            if not any(same(gone, other) for other in new):
                line = _under_lines_of(gone, line, surviving) if at else line
                lines[at] = line if gone is old[-1] else _ending_like(gone, line, surviving)
    module = cst.Module(lines)
    spare = [place for place in Place(module).walk() if _has_block(place.node)]
    for statement in filter(_has_block, old):
        for clause in (place.node for place in clause_places(Place(statement))):
            if heir := next((one for one in spare if type(one.node) is type(clause)), None):
                spare.remove(heir)
                heir = heir.within(module)
                node = _ending_like(clause, heir.node, surviving)
                is_first = clause is old[0]
                module = heir.replace(
                    node if is_first else _under_lines_of(clause, node, surviving)
                )
            elif clause is statement:
                module = _with_note_on_top(clause, module, surviving)
    return list(module.body)


def _under_lines_of(old: Any, new: Any, surviving: Collection[str]) -> Any:
    is_kept = any(line.comment and line.comment.value in surviving for line in old.leading_lines)
    if is_kept or new.leading_lines or not old.leading_lines:
        return new
    return new.with_changes(leading_lines=old.leading_lines)


def _ending_like(old: Any, new: Any, surviving: Collection[str]) -> Any:
    ending = _ending_of(old)
    if not ending.comment or ending.comment.value in surviving or _ending_of(new).comment:
        return new
    if _has_block(new) and _has_block(old):
        return new.with_changes(body=new.body.with_changes(header=ending))
    are_simple = type(old) is type(new) is cst.SimpleStatementLine
    return new.with_changes(trailing_whitespace=ending) if are_simple else new


def _with_note_on_top(old: Any, module: cst.Module, surviving: Collection[str]) -> cst.Module:
    note = _ending_of(old).comment
    if note is None or note.value in surviving:
        return module
    first, *rest = module.body
    lines = [cst.EmptyLine(comment=note), *first.leading_lines]
    return module.with_changes(body=[first.with_changes(leading_lines=lines), *rest])


def _has_block(node: cst.CSTNode) -> bool:
    return isinstance(getattr(node, "body", None), cst.IndentedBlock)


def _ending_of(node: Any) -> cst.TrailingWhitespace:
    """What ends a simple statement's line, or a header's."""
    ending = node.body.header if _has_block(node) else getattr(node, "trailing_whitespace", None)
    return ending or cst.TrailingWhitespace()


def _comments_in(statements: Sequence[Statement]) -> set[str]:
    found = set()

    def collect(node: cst.CSTNode) -> cst.CSTNode:
        if isinstance(node, cst.Comment):
            found.add(node.value)
        return node

    map_tree(cst.Module(statements), collect)
    return found
