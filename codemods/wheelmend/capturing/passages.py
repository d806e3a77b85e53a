"""The edits that can put new statements in the place of old ones, the best first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import libcst as cst

from wheelmend.capturing import outlines, templates
from wheelmend.capturing.draft import Draft, Table, closest
from wheelmend.capturing.gaps import placements
from wheelmend.capturing.imports import import_edits, sharing_names
from wheelmend.capturing.locating import Locator
from wheelmend.capturing.parts import edit_parts, is_few, is_long
from wheelmend.capturing.render import as_code, as_pattern, body_of_only
from wheelmend.patterns.holes import core_of
from wheelmend.patterns.scope import depth_in
from wheelmend.patterns.shape import same
from wheelmend.patterns.splice import split_leading
from wheelmend.patterns.statements import Span, Statement, statements_of
from wheelmend.patterns.tree import Place

_Lines = Sequence[cst.EmptyLine]


@dataclass(frozen=True, eq=False)
class Passage:
    """The `old` statements of a draft, which are to become the `new` of the edited file."""

    draft: Draft
    old: Span
    new: Span

    def captured(self) -> Draft | None:
        """The draft with the first edits that give the very text, or else the nearest to it."""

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
        statements = statements_of(self.old.block.node)
        statements[self.old.start : self.old.stop] = self._new
        return with_statements(self.old.block, statements)

    def _drafts(self) -> Iterator[Draft | None]:
        if len(self._old) == len(self._new) == 1:
            yield (in_parts := self._in_parts())
            if in_parts and is_long(self._old[0]):
                return
        for ways in self._ways():
            yield self.draft.reaching(self._expected, ways)

    def _in_parts(self) -> Draft | None:
        (old,), (new,) = self._old, self._new
        if type(old) is not type(new) or not isinstance(new, cst.SimpleStatementLine):
            return None
        draft = edit_parts(self.draft, self.old.places[0], new.body[0])
        is_good = draft and is_few(self.draft, draft, old) and same(draft.module, self._expected)
        return draft if is_good else None

    def _ways(self) -> Iterator[Iterator[Table]]:
        """For each way to write the edit, the ways to say where it goes."""
        if not depth_in(self._locator.scope, self.old.block):  # in a `try`, its place matters
            for table in import_edits(self._old, self._new):
                yield iter([{**self._locator.edit(table["op"]), **table}])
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
        """The new code, for each place that it can take among the comments and blank lines."""
        there = _lines_above(self.old)
        above, below = self._new[0].leading_lines, _lines_below(self.new)
        first, *rest = self._new
        _, own = split_leading(above)
        yield {"code": as_code(first.with_changes(leading_lines=own), *rest)}
        cuts = {"": 0, "blank_lines": len(split_leading(there)[0]), "comments": len(there)}
        for name, cut in cuts.items():
            if cut or not name:
                lead, trail = _less_start(above, there[:cut]), _less_end(below, there[cut:])
                code = as_code(first.with_changes(leading_lines=lead), *rest, *trail)
                yield {**({"below": name} if name else {}), "code": code}

    def _insertions(self, options: Table) -> Iterator[Table]:
        for where in placements(self._locator, self.old):
            yield {**self._locator.edit("insert"), **where, **options}

    def _deletions(self, options: Table) -> Iterator[Table]:
        statements = statements_of(self.old.block.node)
        upper, lower = statements[: self.old.start][-1:], statements[self.old.stop :][:1]
        proof = [
            self._locator.unique(outlines.anchors(side[0], lower=side is lower), {}) if side else ""
            for side in (upper, lower)
        ]
        is_proof = None not in proof and any(proof)
        for text, context in self._locator.ways(outlines.patterns_for_removed(self._old), self.old):
            between = {"between": proof} if is_proof and not context else {}
            yield {**self._locator.edit("delete"), **context, "match": text, **between, **options}

    def _commented_out(self) -> Iterator[Iterator[Table]]:
        lines = _less_start(_lines_below(self.new), self._old[0].leading_lines)
        comments = _less_end(lines, _lines_below(self.old))
        if _comments(comments):
            yield self._replacements(
                outlines.patterns_for_removed(self._old), {"code": as_code(*comments)}
            )

    def _templates(self) -> Iterator[tuple[Sequence[str], Sequence[Statement] | str]]:
        """Patterns for the old statements, each with the code that goes with them."""
        old, new = self._old, self._new
        if wrapped := templates.around_statements(old, new):
            yield outlines.run_anchors(old), wrapped
        body = getattr(old[0], "body", None) if len(old) == 1 else None
        if isinstance(body, cst.BaseSuite) and same(statements_of(body), new):
            hollow = outlines.without_bodies(old[0]).with_changes(body=body_of_only("$$$BODY"))
            yield [as_pattern(hollow)], "$$$BODY"
        if len(old) == len(new) == 1 and (names := sharing_names(old[0], new[0])):
            yield [names[0]], names[1]
        if all(isinstance(statement, cst.SimpleStatementLine) for statement in old):
            hollow, filled = templates.sharing_arguments(old, new)
            if hollow != old:
                yield [as_pattern(*hollow)], filled
        yield outlines.patterns_for_removed(old), new

    def _commented(self, code: Sequence[Statement] | str) -> Iterator[Table]:
        """The code with the comments that it adds; then with all of them, in place of the old."""
        if isinstance(code, str):
            yield {"code": code}
            return
        first, *rest = code
        there = self._old[0].leading_lines
        trail = _less_end(_lines_below(self.new), _lines_below(self.old))

        def spelled(kept: _Lines, lines: Sequence[Statement]) -> str:
            lead = _less_start(first.leading_lines, kept)
            return as_code(lines[0].with_changes(leading_lines=lead), *lines[1:], *trail)

        ends = [_line_end(side[-1]) for side in (self._old, code)]
        plain = [first, *rest]
        if ends[0] and ends[0] == ends[1]:  # it stays anyway, whatever another release has there
            plain[-1] = plain[-1].with_changes(trailing_whitespace=cst.TrailingWhitespace())
        yield {"code": spelled(there, plain)}
        if "#" in as_code(*self._old):
            yield {"keep_comments": False, "code": spelled(split_leading(there)[0], code)}

    def _replacements(self, matches: Sequence[str], options: Table) -> Iterator[Table]:
        is_of_expressions = all(
            len(side) == 1 and isinstance(core_of(side[0]), cst.BaseExpression)
            for side in (self._old, self._new)
        )
        ways = self._locator.ways(matches, self.old, statements=not is_of_expressions)
        for text, context in ways:
            yield {**self._locator.edit("replace"), **context, "match": text, **options}


def with_statements(block: Place, statements: Sequence[Statement]) -> cst.Module:
    """The module, with other statements in a block."""
    is_module = isinstance(block.node, cst.Module)
    return block.replace(cst.Module(statements) if is_module else cst.IndentedBlock(statements))


def _text_of(span: Span) -> str:
    return as_code(*span.statements, *_lines_below(span))


def _lines_above(span: Span) -> _Lines:
    return _lines_below(Span(span.block, span.start, span.start))


def _lines_below(span: Span) -> _Lines:
    following = statements_of(span.block.node)[span.stop :]
    return following[0].leading_lines if following else getattr(span.block.node, "footer", ())


def _less_start(lines: _Lines, start: _Lines) -> _Lines:
    """The lines that come on top of those that are there; failing that, the new comments."""
    if as_code(*lines[: len(start)]) == as_code(*start):
        return lines[len(start) :]
    return [line for line in split_leading(lines)[1] if as_code(line) not in _comments(start)]


def _less_end(lines: _Lines, end: _Lines) -> _Lines:
    cut = len(lines) - len(end)
    return lines[:cut] if cut > 0 and as_code(*lines[cut:]) == as_code(*end) else ()


def _comments(lines: _Lines) -> list[str]:
    return [as_code(line) for line in lines if line.comment]


def _line_end(statement: Statement) -> str:
    ending = getattr(statement, "trailing_whitespace", None)
    return as_code(ending) if ending and ending.comment else ""
