"""Insert, replace and remove statements, keeping comments and blank lines in the right place."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal, cast

import libcst as cst

from wheelmend.patterns.clauses import clause_places
from wheelmend.patterns.nodes import map_tree
from wheelmend.patterns.shape import same
from wheelmend.patterns.statements import Block, Definition, Span, Statement, lines_of, split_line
from wheelmend.patterns.tree import Place, descendants

_BLANK = cst.EmptyLine(indent=False)
_Lines = Sequence[cst.EmptyLine]
Below = Literal["blank_lines", "comments"]


@dataclass(frozen=True)
class Passage:
    """Statements to insert, and the comments and blank lines below the last one."""

    statements: Sequence[Statement]
    below: _Lines = ()

    @property
    def sets_own_spacing(self) -> bool:
        """Whether it has its own blank lines above it, or any lines below it."""
        return bool(self.below or _leading_blanks(self.statements[0].leading_lines))


def insert(gap: Span, passage: Passage, *, attach_to_next: bool) -> cst.Module:
    """Return the module with statements inserted at an empty span.

    They go directly after the previous statement or, with `attach_to_next`, directly before the
    next statement and its comments.
    """
    above, _, below = _split_block(gap)
    new = list(passage.statements)
    spaced = not passage.sets_own_spacing
    if attach_to_next and below and spaced and not isinstance(below[0], Definition):
        heading, attached = split_leading(below[0].leading_lines)
        new[0] = _with_leading_lines(new[0], [*heading, *new[0].leading_lines])
        below[0] = _with_leading_lines(below[0], attached)
    if spaced and above:
        new[0] = _with_definition_spacing(above[-1], new[0], gap.block)
    if spaced and below:
        below[0] = _with_definition_spacing(new[-1], below[0], gap.block)
    return _rebuild_block(gap.block, [*above, *new], passage.below, below)


def insert_below(gap: Span, passage: Passage, what: Below) -> cst.Module:
    """Return the module with statements inserted below a gap's blank lines or its comments."""
    above, _, below = _split_block(gap)
    block = gap.block
    lines = below[0].leading_lines if below else getattr(block.node, "footer", ())
    upper, lower = split_leading(lines) if what == "blank_lines" else (lines, ())
    if below:
        below[0] = _with_leading_lines(below[0], lower)
    elif lines:
        block = dataclasses.replace(block, node=block.node.with_changes(footer=lower))
    first, *rest = passage.statements
    first = _with_leading_lines(first, [*upper, *first.leading_lines])
    return _rebuild_block(block, [*above, first, *rest], passage.below, below)


def overwrite(span: Span, passage: Passage) -> cst.Module:
    """Return the module with statements replaced, and their comments removed."""
    if not passage.statements:
        return remove(span, leaving=passage.below, take_comments=True)
    above, old, below = _split_block(span)
    first, *rest = passage.statements
    heading, _ = split_leading(old[0].leading_lines)
    first = _with_leading_lines(first, [*heading, *first.leading_lines])
    return _rebuild_block(span.block, [*above, first, *rest], passage.below, below)


def replace(span: Span, passage: Passage) -> cst.Module:
    """Return the module with statements replaced, and their comments kept."""
    if not passage.statements:
        return remove(span, leaving=passage.below)
    small = _lone_small_statement(passage)
    place, *others = span.places
    if small and not others and isinstance(place.node, cst.BaseSmallStatement):
        return place.replace(small.with_changes(semicolon=place.node.semicolon))
    above, old, below = _split_block(span)
    new = with_comments_of(old, _keep_unchanged(old, passage.statements))
    heading, attached = split_leading(old[0].leading_lines)
    # If the first old statement is still there, its comments stay above it.
    replacement = next((index for index, line in enumerate(new) if same(line, old[0])), 0)
    new[replacement] = _with_leading_lines(
        new[replacement], [*attached, *new[replacement].leading_lines]
    )
    new[0] = _with_leading_lines(new[0], [*heading, *new[0].leading_lines])
    return _rebuild_block(
        span.block, [*above, *_keep_last_comment(old[-1], new)], passage.below, below
    )


def remove(span: Span, *, leaving: _Lines = (), take_comments: bool = False) -> cst.Module:
    """Return the module without the statements of a span.

    The lines in `leaving` take their place. With `take_comments`, the comments above them go too.
    """
    above, old, below = _split_block(span)
    heading, attached = split_leading(old[0].leading_lines)
    if take_comments:
        attached = ()
    remaining = [*heading, *attached, *leaving]
    if len(_leading_blanks(remaining)) == len(remaining):
        # Of two runs of blank lines that now meet, one is enough.
        following = _leading_blanks(below[0].leading_lines) if below else []
        if below and (not above or len(remaining) > len(following)):
            below[0] = _with_leading_lines(below[0], below[0].leading_lines[len(following) :])
        else:
            remaining = []
    return _rebuild_block(span.block, above, remaining, below)


def comment_on(statement: Span, comments: _Lines) -> cst.Module:
    """Return the module with comment lines added directly above a statement."""
    above, (line,), below = _split_block(statement)
    line = _with_leading_lines(line, [*line.leading_lines, *comments])
    return _rebuild_block(statement.block, [*above, line], [], below)


def movable(
    statements: Sequence[Statement], *, comments: bool, spacing: bool = False
) -> list[Statement]:
    """Return copies of statements that can be inserted at any indent.

    `comments` and `spacing` keep the comments and the blank lines above the first one.
    """

    def unindent_blank(node: cst.CSTNode) -> cst.CSTNode:
        is_blank = isinstance(node, cst.EmptyLine) and node.comment is None and node.indent
        return node.with_changes(indent=False) if is_blank else node

    moved = [map_tree(statement, unindent_blank) for statement in statements]
    if moved:
        heading, attached = split_leading(moved[0].leading_lines)
        above: list[cst.EmptyLine] = []
        if spacing:
            above += _leading_blanks(heading)
        if comments:
            above += attached
        moved[0] = _with_leading_lines(moved[0], above)
    return moved


def split_leading(lines: _Lines) -> tuple[_Lines, _Lines]:
    """Split the lines above a statement after the last blank line.

    The second part holds the comments that belong to the statement.
    """
    cut = len(lines)
    while cut > 0 and lines[cut - 1].comment:
        cut -= 1
    return lines[:cut], lines[cut:]


def _split_block(span: Span) -> tuple[list[Statement], list[Statement], list[Statement]]:
    """Return the lines above, in and below a span. Split `a; b` only if the span touches it."""
    lines: list[Statement] = []
    seen = 0
    hidden = 0  # statements above the span that share a line with another
    for line in lines_of(span.block.node):
        parts = split_line(line)
        if seen + len(parts) <= span.start:
            lines.append(line)
            hidden += len(parts) - 1
        else:
            lines += parts if seen < span.stop else [line]
        seen += len(parts)
    start, stop = span.start - hidden, span.stop - hidden
    return lines[:start], lines[start:stop], lines[stop:]


def _rebuild_block(
    place: Place, above: list[Statement], between: _Lines, below: list[Statement]
) -> cst.Module:
    """Return the module with a block's body set to `above`, the lines `between`, and `below`.

    A block that would be empty gets `pass`.
    """
    block = cast(Block, place.node)
    if isinstance(block, cst.SimpleStatementSuite):
        block = cst.IndentedBlock([])
    if not above and not below and isinstance(block, cst.IndentedBlock):
        below = [cst.SimpleStatementLine([cst.Pass()])]
    if not below:
        return place.replace(block.with_changes(body=above, footer=[*between, *block.footer]))
    below[0] = _with_leading_lines(below[0], [*between, *below[0].leading_lines])
    return place.replace(block.with_changes(body=[*above, *below]))


def _with_leading_lines(statement: Statement, lines: _Lines) -> Statement:
    unchanged = list(lines) == list(statement.leading_lines)
    return statement if unchanged else statement.with_changes(leading_lines=lines)


def _leading_blanks(lines: _Lines) -> _Lines:
    """Return the blank lines before the first comment."""
    return list(takewhile(lambda line: line.comment is None, lines))


def _with_definition_spacing(upper: Statement, lower: Statement, block: Place) -> Statement:
    """Return `lower` with the blank lines that PEP 8 requires around a definition."""
    if not isinstance(upper, Definition) and not isinstance(lower, Definition):
        return lower
    wanted = 2 if isinstance(block.node, cst.Module) else 1
    missing = wanted - len(_leading_blanks(lower.leading_lines))
    return _with_leading_lines(lower, [*[_BLANK] * missing, *lower.leading_lines])


def _lone_small_statement(passage: Passage) -> cst.BaseSmallStatement | None:
    """Return the passage's statement if it is one simple statement without comments."""
    line, *more = passage.statements
    if more or passage.below or line.leading_lines or _comment_of(line):
        return None
    if isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1:
        return line.body[0]
    return None


def _comment_of(line: cst.CSTNode) -> cst.Comment | None:
    """Return the comment at the end of a simple statement's line, or None."""
    return line.trailing_whitespace.comment if isinstance(line, cst.SimpleStatementLine) else None


def _keep_unchanged(old: list[Statement], new: Sequence[Statement]) -> list[Statement]:
    """Return `new`, reusing the old text of each simple statement that did not change."""
    unused = [_with_leading_lines(old[0], []), *old[1:]]
    kept = []
    for line in new:
        original = None
        if isinstance(line, cst.SimpleStatementLine) and not _comment_of(line):
            original = next((candidate for candidate in unused if same(candidate, line)), None)
        if original is not None:
            unused.remove(original)
            line = _with_leading_lines(original, line.leading_lines or original.leading_lines)
        kept.append(line)
    return kept


def _keep_last_comment(old: Statement, new: list[Statement]) -> list[Statement]:
    """Return `new` with the comment that ended the old line, unless it is already there."""
    comment = _comment_of(old)
    comments = map(_comment_of, descendants(new))
    present = {found.value for found in comments if found}
    if comment is None or comment.value in present:
        return new
    *others, last = new
    if not isinstance(last, cst.SimpleStatementLine):
        return [
            *others,
            _with_leading_lines(last, [*last.leading_lines, cst.EmptyLine(comment=comment)]),
        ]
    ending = cast(cst.SimpleStatementLine, old).trailing_whitespace
    own = _comment_of(last)
    if own:
        ending = ending.with_changes(comment=cst.Comment(f"{own.value}  {comment.value}"))
    return [*others, last.with_changes(trailing_whitespace=ending)]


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
