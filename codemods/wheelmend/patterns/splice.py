"""Inserting, replacing and removing statements, with comments and blank lines in their place."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, cast

import libcst as cst

from wheelmend.patterns.comments import with_comments_of
from wheelmend.patterns.shape import same
from wheelmend.patterns.statements import Block, Definition, Span, Statement, lines_of, split_line
from wheelmend.patterns.tree import Place, descendants, map_tree

_BLANK = cst.EmptyLine(indent=False)
_Lines = Sequence[cst.EmptyLine]
Below = Literal["blank_lines", "comments"]


@dataclass(frozen=True)
class Passage:
    """Statements to put somewhere, and the comments and blank lines that end them."""

    statements: Sequence[Statement]
    below: _Lines = ()

    @property
    def sets_own_spacing(self) -> bool:
        return bool(self.below or _blanks(self.statements[0].leading_lines))


def insert(gap: Span, passage: Passage, *, cling_to_next: bool) -> cst.Module:
    """Put statements into a gap, next to the statement above it or the one below."""
    above, _, below = _cut(gap)
    new = list(passage.statements)
    spaced = not passage.sets_own_spacing
    if cling_to_next and below and spaced and not isinstance(below[0], Definition):
        heading, attached = split_leading(below[0].leading_lines)
        new[0] = _led_by(new[0], [*heading, *new[0].leading_lines])
        below[0] = _led_by(below[0], attached)
    if spaced and above:
        new[0] = _spaced(above[-1], new[0], gap.block)
    if spaced and below:
        below[0] = _spaced(new[-1], below[0], gap.block)
    return _join(gap.block, [*above, *new], passage.below, below)


def insert_below(gap: Span, passage: Passage, what: Below) -> cst.Module:
    """Put statements into a gap, below its last blank line or below all its lines."""
    above, _, below = _cut(gap)
    block = gap.block
    lines = below[0].leading_lines if below else getattr(block.node, "footer", ())
    upper, lower = split_leading(lines) if what == "blank_lines" else (lines, ())
    if below:
        below[0] = _led_by(below[0], lower)
    elif lines:
        block = dataclasses.replace(block, node=block.node.with_changes(footer=lower))
    first, *rest = passage.statements
    first = _led_by(first, [*upper, *first.leading_lines])
    return _join(block, [*above, first, *rest], passage.below, below)


def overwrite(span: Span, passage: Passage) -> cst.Module:
    """Put statements in the place of others, and of their comments."""
    if not passage.statements:
        return remove(span, leaving=passage.below, take_comments=True)
    above, old, below = _cut(span)
    first, *rest = passage.statements
    first = _led_by(first, [*split_leading(old[0].leading_lines)[0], *first.leading_lines])
    return _join(span.block, [*above, first, *rest], passage.below, below)


def replace(span: Span, passage: Passage) -> cst.Module:
    """Put statements in the place of others, whose comments stay."""
    if not passage.statements:
        return remove(span, leaving=passage.below)
    small, (place, *others) = _lone_small_statement(passage), span.places
    if small and not others and isinstance(place.node, cst.BaseSmallStatement):
        return place.replace(small.with_changes(semicolon=place.node.semicolon))
    above, old, below = _cut(span)
    new = with_comments_of(old, _keep_unchanged(old, passage.statements))
    heading, attached = split_leading(old[0].leading_lines)
    heir = next((index for index, line in enumerate(new) if same(line, old[0])), 0)
    new[heir] = _led_by(new[heir], [*attached, *new[heir].leading_lines])
    new[0] = _led_by(new[0], [*heading, *new[0].leading_lines])
    return _join(span.block, [*above, *_keep_last_comment(old[-1], new)], passage.below, below)


def remove(span: Span, *, leaving: _Lines = (), take_comments: bool = False) -> cst.Module:
    """Take statements out. The comments above them stay, unless they are taken along."""
    above, old, below = _cut(span)
    heading, attached = split_leading(old[0].leading_lines)
    left = [*heading, *([] if take_comments else attached), *leaving]
    if len(_blanks(left)) == len(left):
        # Of two runs of blank lines that now meet, one is enough.
        following = _blanks(below[0].leading_lines) if below else []
        if below and (not above or len(left) > len(following)):
            below[0] = _led_by(below[0], below[0].leading_lines[len(following) :])
        else:
            left = []
    return _join(span.block, above, left, below)


def comment_on(statement: Span, comments: _Lines) -> cst.Module:
    """Put comment lines directly above a statement."""
    above, (line,), below = _cut(statement)
    return _join(
        statement.block, [*above, _led_by(line, [*line.leading_lines, *comments])], [], below
    )


def movable(
    statements: Sequence[Statement], *, comments: bool, spacing: bool = False
) -> list[Statement]:
    """Statements made ready for another depth, with or without what stands above the first."""

    def unindent_blank(node: cst.CSTNode) -> cst.CSTNode:
        is_blank = isinstance(node, cst.EmptyLine) and node.comment is None and node.indent
        return node.with_changes(indent=False) if is_blank else node

    moved = [map_tree(statement, unindent_blank) for statement in statements]
    if moved:
        heading, attached = split_leading(moved[0].leading_lines)
        above = [*(_blanks(heading) if spacing else []), *(attached if comments else [])]
        moved[0] = _led_by(moved[0], above)
    return moved


def split_leading(lines: _Lines) -> tuple[_Lines, _Lines]:
    """What heads a paragraph, up to the last blank line; then the statement's own comments."""
    cut = len(lines) - len(list(takewhile(lambda line: line.comment, reversed(lines))))
    return lines[:cut], lines[cut:]


def _cut(span: Span) -> tuple[list[Statement], list[Statement], list[Statement]]:
    """The lines above, in and below a span. Only an `a; b` that the span touches is split."""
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


def _join(place: Place, above: list[Statement], seam: _Lines, below: list[Statement]) -> cst.Module:
    block = cast(Block, place.node)
    if isinstance(block, cst.SimpleStatementSuite):
        block = cst.IndentedBlock([])
    if not above and not below and isinstance(block, cst.IndentedBlock):
        below = [cst.SimpleStatementLine([cst.Pass()])]
    if not below:
        return place.replace(block.with_changes(body=above, footer=[*seam, *block.footer]))
    below[0] = _led_by(below[0], [*seam, *below[0].leading_lines])
    return place.replace(block.with_changes(body=[*above, *below]))


def _led_by(statement: Statement, lines: _Lines) -> Statement:
    unchanged = list(lines) == list(statement.leading_lines)
    return statement if unchanged else statement.with_changes(leading_lines=lines)


def _blanks(lines: _Lines) -> _Lines:
    return list(takewhile(lambda line: line.comment is None, lines))


def _spaced(upper: Statement, lower: Statement, block: Place) -> Statement:
    """`lower`, with the blank lines that PEP 8 wants around a definition."""
    if not isinstance(upper, Definition) and not isinstance(lower, Definition):
        return lower
    wanted = 2 if isinstance(block.node, cst.Module) else 1
    missing = wanted - len(_blanks(lower.leading_lines))
    return _led_by(lower, [*[_BLANK] * missing, *lower.leading_lines])


def _lone_small_statement(passage: Passage) -> cst.BaseSmallStatement | None:
    """The passage's one statement, if it can take another's place within its line."""
    line, *more = passage.statements
    if more or passage.below or line.leading_lines or _comment_of(line):
        return None
    is_lone = isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1
    return cast(cst.SimpleStatementLine, line).body[0] if is_lone else None


def _comment_of(line: cst.CSTNode) -> cst.Comment | None:
    return line.trailing_whitespace.comment if isinstance(line, cst.SimpleStatementLine) else None


def _keep_unchanged(old: list[Statement], new: Sequence[Statement]) -> list[Statement]:
    """`new`, with each simple statement that only repeats an old one as that old one was."""
    spare = [_led_by(old[0], []), *old[1:]]
    kept = []
    for line in new:
        twin = None
        if isinstance(line, cst.SimpleStatementLine) and not _comment_of(line):
            twin = next((candidate for candidate in spare if same(candidate, line)), None)
        if twin is not None:
            spare.remove(twin)
            line = _led_by(twin, line.leading_lines or twin.leading_lines)
        kept.append(line)
    return kept


def _keep_last_comment(old: Statement, new: list[Statement]) -> list[Statement]:
    """`new`, with the comment that ended the old line, unless it is still there."""
    comment = _comment_of(old)
    surviving = {found.value for line in descendants(new) if (found := _comment_of(line))}
    if comment is None or comment.value in surviving:
        return new
    *others, last = new
    if not isinstance(last, cst.SimpleStatementLine):
        return [*others, _led_by(last, [*last.leading_lines, cst.EmptyLine(comment=comment)])]
    ending = cast(cst.SimpleStatementLine, old).trailing_whitespace
    if own := _comment_of(last):
        ending = ending.with_changes(comment=cst.Comment(f"{own.value}  {comment.value}"))
    return [*others, last.with_changes(trailing_whitespace=ending)]
