"""Capture consecutive statements that were inserted, deleted or replaced."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import libcst as cst

from wheelmend.capturing import outlines, templates
from wheelmend.capturing.draft import Draft, Table, closest
from wheelmend.capturing.imports import edit_names, import_edits, sharing_names
from wheelmend.capturing.locating import Locator, placements
from wheelmend.capturing.parts import edit_parts, has_few_edits, is_long
from wheelmend.capturing.render import as_code, as_pattern, body_of_only, length_of
from wheelmend.capturing.text import differs_in_one_line
from wheelmend.patterns.nodes import core_of
from wheelmend.patterns.scope import depth_in
from wheelmend.patterns.shape import same
from wheelmend.patterns.splice import split_leading
from wheelmend.patterns.statements import Definition, Span, Statement, statements_of
from wheelmend.patterns.tree import Place

_BARE_FRAMES = ("return $_", "raise $_", "assert $_")
_Lines = Sequence[cst.EmptyLine]


@dataclass(frozen=True, eq=False)
class StatementChange:
    """The `old` statements of a draft, and the `new` ones that must take their place."""

    draft: Draft
    old: Span
    new: Span

    def captured(self) -> Draft | None:
        """Return the draft whose edits come closest to the new text, or None if no edit fits."""

        def text(draft: Draft) -> str:
            start = self.old.start
            return _text_of(
                Span(self.old.block.within(draft.module), start, start + len(self._new))
            )

        return closest(self._drafts(), text, _text_of(self.new))

    @cached_property
    def _old(self) -> list[Statement]:
        return self.old.statements

    @cached_property
    def _new(self) -> list[Statement]:
        return self.new.statements

    @cached_property
    def _locator(self) -> Locator:
        return Locator(self.draft, self.old.block)

    @cached_property
    def _expected(self) -> cst.Module:
        """The module as it must be after this change."""
        statements = statements_of(self.old.block.node)
        statements[self.old.start : self.old.stop] = self._new
        return with_statements(self.old.block, statements)

    @cached_property
    def _in_full(self) -> list[str]:
        """The one pattern that may match destroyed code: all of it, without a wildcard."""
        return [as_pattern(*self._old)]

    def _drafts(self) -> Iterator[Draft | None]:
        """Yield the result of each way to make the change, the preferred way first."""
        if len(self._old) == len(self._new) == 1:
            in_parts = self._in_parts()
            yield in_parts
            if in_parts and is_long(self._old[0]):
                return
        for candidates in self._candidate_groups():
            yield self.draft.first_that_gives(self._expected, candidates)

    def _in_parts(self) -> Draft | None:
        """Try to change one simple statement by a few edits inside it."""
        (old,), (new,) = self._old, self._new
        if type(old) is not type(new) or not isinstance(new, cst.SimpleStatementLine):
            return None
        if isinstance(core_of(new), cst.ImportFrom):
            draft = edit_names(self.draft, self.old, new)
        else:
            draft = edit_parts(self.draft, self.old.places[0], new.body[0])
            if draft and not has_few_edits(self.draft, draft, old):
                return None
            added = draft.edits[len(self.draft.edits) :] if draft else ()
            if length_of(old) == 1 and any(edit.get("within") in _BARE_FRAMES for edit in added):
                return None  # the whole line says more, in fewer keys
        return draft if draft and same(draft.module, self._expected) else None

    def _candidate_groups(self) -> Iterator[Iterator[Table]]:
        """For each way to write the edit, yield the candidates that locate it."""
        if not depth_in(self._locator.scope, self.old.block):  # in a `try`, its place matters
            for table in import_edits(self._old, self._new):
                yield iter([{**self._locator.start_edit(table["op"]), **table}])
        if not self._old:
            yield from map(self._insertions, self._spacings())
        elif not self._new:
            yield self._deletions({})
            if _comments(split_leading(self._old[0].leading_lines)[1]):
                yield self._deletions({"keep_comments": False})
            yield from self._commented_out()
        else:
            for matches, code in self._templates():
                for options in self._commented(code):
                    yield self._replacements(matches, options)

    def _spacings(self) -> Iterator[Table]:
        """Yield an insertion's `code` for each position among the comments and blank lines."""
        existing = _lines_above(self.old)
        above, below = self._new[0].leading_lines, _lines_below(self.new)
        first, *rest = self._new
        _, own = split_leading(above)
        yield {"code": as_code(first.with_changes(leading_lines=own), *rest)}

        def code_below(count: int) -> str:
            lead, trail = (
                _without_prefix(above, existing[:count]),
                _without_suffix(below, existing[count:]),
            )
            return as_code(first.with_changes(leading_lines=lead), *rest, *trail)

        yield {"code": code_below(0)}
        detached, _ = split_leading(existing)
        if detached:
            yield {"below": "blank_lines", "code": code_below(len(detached))}
        if existing:
            yield {"below": "comments", "code": code_below(len(existing))}

    def _insertions(self, options: Table) -> Iterator[Table]:
        """Yield an `insert` edit for each way to name the place."""
        for where in placements(self._locator, self.old, self._new[-1]):
            yield {**self._locator.start_edit("insert"), **where, **options}

    def _deletions(self, options: Table) -> Iterator[Table]:
        """Yield `delete` edits. `between` lets one recognize that it is already applied."""
        statements = statements_of(self.old.block.node)
        above, below = statements[: self.old.start], statements[self.old.stop :]
        neighbours: list[str | None] = ["", ""]  # "" is the edge of the block; None is not unique
        if above:
            neighbours[0] = self._locator.first_unique(outlines.anchors(above[-1]), {})
        if below:
            neighbours[1] = self._locator.first_unique(outlines.anchors(below[0], lower=True), {})
        has_neighbours = None not in neighbours and any(neighbours)
        for text, context in self._locator.unique_matches(self._in_full, self.old):
            is_plain = context.keys() == {"nested_in"}
            between = {"between": neighbours} if has_neighbours and is_plain else {}
            yield {
                **self._locator.start_edit("delete"),
                **context,
                **self._exactness(),
                "match": text,
                **between,
                **options,
            }

    def _exactness(self) -> Table:
        """Return `exact` for a lone definition, whose pattern would ignore a new decorator."""
        is_definition = len(self._old) == 1 and isinstance(self._old[0], Definition)
        return {"exact": True} if is_definition else {}

    def _commented_out(self) -> Iterator[Iterator[Table]]:
        """Yield the edits that replace the old statements with comments, if any were added."""
        lines = _without_prefix(_lines_below(self.new), self._old[0].leading_lines)
        comments = _without_suffix(lines, _lines_below(self.old))
        if _comments(comments):
            yield self._replacements(self._in_full, {"code": as_code(*comments)})

    def _templates(self) -> Iterator[tuple[Sequence[str], Sequence[Statement] | str]]:
        """Yield patterns for the old statements, each with the code that replaces them."""
        old, new = self._old, self._new
        wrapped = templates.around_statements(old, new)
        if wrapped:
            yield outlines.run_anchors(old), wrapped
        body = getattr(old[0], "body", None) if len(old) == 1 else None
        if isinstance(body, cst.BaseSuite) and same(statements_of(body), new):
            yield [as_pattern(old[0].with_changes(body=body_of_only("$$$BODY")))], "$$$BODY"
        if len(old) == len(new) == 1:
            imports = sharing_names(old[0], new[0])
            if imports:
                match, code = imports
                yield [match], code
        if all(isinstance(statement, cst.SimpleStatementLine) for statement in old):
            outline, filled = templates.sharing_arguments(old, new)
            if outline != old:
                yield [as_pattern(*outline)], filled
        if not self._is_one_line_of_many():
            yield self._in_full, new

    def _is_one_line_of_many(self) -> bool:
        """Return whether one line of a long statement changed, which a text edit says best."""
        if len(self._old) != 1 or len(self._new) != 1 or not is_long(self._old[0]):
            return False
        is_simple = isinstance(self._old[0], cst.SimpleStatementLine)
        return is_simple and differs_in_one_line(self._old[0], self._new[0])

    def _commented(self, code: Sequence[Statement] | str) -> Iterator[Table]:
        """Yield `code` with only the added comments, then `code` that replaces all comments."""
        if isinstance(code, str):
            yield {"code": code}
            return
        first, *rest = code
        existing = self._old[0].leading_lines
        trail = _without_suffix(_lines_below(self.new), _lines_below(self.old))

        def render(kept: _Lines, lines: Sequence[Statement]) -> str:
            lead = _without_prefix(first.leading_lines, kept)
            return as_code(lines[0].with_changes(leading_lines=lead), *lines[1:], *trail)

        old_comment = _trailing_comment(self._old[-1])
        plain = [first, *rest]
        if old_comment and old_comment == _trailing_comment(code[-1]):  # the edit keeps it anyway
            plain[-1] = plain[-1].with_changes(trailing_whitespace=cst.TrailingWhitespace())
        yield {"code": render(existing, plain)}
        if "#" in as_code(*self._old):
            yield {"keep_comments": False, "code": render(split_leading(existing)[0], code)}

    def _replacements(self, matches: Sequence[str], options: Table) -> Iterator[Table]:
        """Yield a `replace` edit for each way to locate the old statements."""
        replaces_expression = all(
            len(side) == 1 and isinstance(core_of(side[0]), cst.BaseExpression)
            for side in (self._old, self._new)
        )
        candidates = self._locator.unique_matches(
            matches, self.old, statements=not replaces_expression
        )
        start = self._locator.start_edit("replace")
        exact = {} if "$MATCH" in options["code"] else self._exactness()
        for text, context in candidates:
            yield {**start, **context, **exact, "match": text, **options}


def with_statements(block: Place, statements: Sequence[Statement]) -> cst.Module:
    """Return the whole module, with the statements of one block replaced."""
    is_module = isinstance(block.node, cst.Module)
    return block.replace(cst.Module(statements) if is_module else cst.IndentedBlock(statements))


def _text_of(span: Span) -> str:
    """Return the text of a span, with the comments and blank lines below it."""
    return as_code(*span.statements, *_lines_below(span))


def _lines_above(span: Span) -> _Lines:
    return _lines_below(Span(span.block, span.start, span.start))


def _lines_below(span: Span) -> _Lines:
    """Return the comments and blank lines between a span and the next statement."""
    following = statements_of(span.block.node)[span.stop :]
    return following[0].leading_lines if following else getattr(span.block.node, "footer", ())


def _without_prefix(lines: _Lines, start: _Lines) -> _Lines:
    """Return `lines` without the prefix `start`. If it is no prefix, return the new comments."""
    if as_code(*lines[: len(start)]) == as_code(*start):
        return lines[len(start) :]
    return [line for line in split_leading(lines)[1] if as_code(line) not in _comments(start)]


def _without_suffix(lines: _Lines, end: _Lines) -> _Lines:
    """Return `lines` without the suffix `end`, or nothing if it is no suffix."""
    cut = len(lines) - len(end)
    return lines[:cut] if cut > 0 and as_code(*lines[cut:]) == as_code(*end) else ()


def _comments(lines: _Lines) -> list[str]:
    return [as_code(line) for line in lines if line.comment]


def _trailing_comment(statement: Statement) -> str:
    """Return the comment at the end of a statement's line, or ""."""
    ending = getattr(statement, "trailing_whitespace", None)
    return as_code(ending) if ending and ending.comment else ""
