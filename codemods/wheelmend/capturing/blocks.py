"""Walking the old tree and the new side by side, and capturing each difference where it is."""

from collections.abc import Hashable, Iterator
from typing import Any

import libcst as cst

from wheelmend.capturing import outlines, templates
from wheelmend.capturing.alignment import Difference, differences
from wheelmend.capturing.draft import Draft, Table, closest
from wheelmend.capturing.imports import with_redirects_joined
from wheelmend.capturing.locating import Locator
from wheelmend.capturing.parts import changed_parts, edit_parts, is_long
from wheelmend.capturing.passages import Passage, with_statements
from wheelmend.capturing.render import ANY_RUN, Placeholder, as_code, as_pattern, header_of
from wheelmend.errors import PatchError
from wheelmend.patterns.clauses import BRANCH_FIELDS, clause_places, splice_clauses
from wheelmend.patterns.shape import fingerprint, same
from wheelmend.patterns.statements import Definition, Span, statements_of
from wheelmend.patterns.tree import Place


def capture_block(draft: Draft, old: Place, new: Place) -> Draft:
    """Make a block say what the new one says. What no structural edit can name is left as it is."""
    result, left_some = _capture_differences(draft, old, new)
    if left_some and result is not draft:
        # It may fit now: a definition cannot come while its name is still taken further down.
        result, _ = _capture_differences(result, old.within(result.module), new)
    return result


def _capture_differences(draft: Draft, old: Place, new: Place) -> tuple[Draft, bool]:
    """One pass from top to bottom, and whether it had to leave a difference."""
    wanted, left_some = statements_of(new.node), False
    found = differences(statements_of(old.node), wanted)
    while moved := _move(draft, old.within(draft.module), new, found):
        draft = moved
        found = differences(statements_of(old.within(draft.module).node), wanted)
    surplus = 0  # of statements above, where a difference had to be left
    statements = statements_of(old.within(draft.module).node)
    for difference in with_redirects_joined(found, statements, wanted):
        at = difference.new.start + surplus
        ours = Span(old.within(draft.module), at, at + len(difference.old))
        theirs = Span(new, difference.new.start, difference.new.stop)
        if result := _capture_span(draft, ours, theirs, paired=difference.paired):
            draft = result
        else:
            surplus += len(difference.old) - len(difference.new)
            left_some = True
    return draft, left_some


def _capture_span(draft: Draft, old: Span, new: Span, *, paired: bool) -> Draft | None:
    """A compound statement is replaced whole only when its inside cannot be named."""
    inside = None
    if paired and isinstance(wanted := new.statements[0], cst.BaseCompoundStatement):
        inside = _capture_clauses(draft, old.places[0], new.places[0])
        is_done = inside and same(old.within(inside.module).statements, [wanted])
        if inside and (is_done or isinstance(wanted, Definition) or is_long(wanted)):
            return inside
    return Passage(draft, old, new).captured() or inside


def _move(draft: Draft, block: Place, new: Place, found: list[Difference]) -> Draft | None:
    """Statements that are gone from one place of the block, and have come at another."""
    statements, wanted = statements_of(block.node), statements_of(new.node)
    for gone, come in ((a, b) for a in found if not a.new for b in found if not b.old):
        run = statements[gone.old.start : gone.old.stop]
        if not same(run, wanted[come.new.start : come.new.stop]):
            continue
        locator, at = Locator(draft, block), come.old.start
        if (match := locator.unique(outlines.run_anchors(run), {})) is None:
            continue
        rest = [(index, one) for index, one in enumerate(statements) if index not in gone.old]
        order = [
            *(one for index, one in rest if index < at),
            *run,
            *(one for index, one in rest if index >= at),
        ]
        # The point of a move is the new order, so the statement that it passes is the anchor.
        key, passed = ("before", at) if at < gone.old.start else ("after", at - 1)
        texts = outlines.anchors(statements[passed], lower=key == "before")
        anchors = locator.ways(texts, Span(block, passed, passed + 1))
        ways = (
            {**locator.edit("move"), "match": match, **more, key: text} for text, more in anchors
        )
        if moved := draft.reaching(with_statements(block, order), ways):
            return moved
    return None


def _capture_clauses(draft: Draft, old: Place, new: Place) -> Draft | None:
    """Give a compound statement the new one's branches and headers, then their bodies."""
    wanted = clause_places(new)
    result: Draft | None = draft
    for difference in _clause_differences(clause_places(old), wanted):
        for _ in difference.old:
            result = result and _delete_clause(result, old, difference.new.start)
        for at in difference.new:
            result = result and _insert_clause(result, old, at, wanted[at])
    for at, clause in enumerate(wanted):
        result = result and _capture_header(result, _clause(result, old, at), clause)
        if result and hasattr(clause.node, "body"):
            ours, theirs = _clause(result, old, at).child("body"), clause.child("body")
            result = result if same(ours.node, theirs.node) else capture_block(result, ours, theirs)
    return result


def _clause_differences(old: list[Place], new: list[Place]) -> Iterator[Difference]:
    """The later clauses that went or came."""

    def key(node: Any) -> Hashable:
        return type(node).__name__, fingerprint(
            [getattr(node, part, None) for part in ("test", "type", "pattern")]
        )

    if [type(one.node) for one in old] == [type(one.node) for one in new]:
        return
    for found in differences(
        [_alone(one.node) for one in old[1:]], [_alone(one.node) for one in new[1:]], key
    ):
        if not found.paired:
            ours, theirs = (range(side.start + 1, side.stop + 1) for side in (found.old, found.new))
            yield Difference(ours, theirs)


def _delete_clause(draft: Draft, statement: Place, at: int) -> Draft | None:
    clause = _clause(draft, statement, at)
    try:
        expected = splice_clauses(clause, [], offset=0, drop=1)
    except (PatchError, cst.CSTValidationError):
        return None
    return draft.reaching(expected, _at_clause(draft, clause, "delete", "match"))


def _insert_clause(draft: Draft, statement: Place, at: int, new: Place) -> Draft | None:
    upper, node = _clause(draft, statement, at - 1), _alone(new.node)
    try:
        expected = splice_clauses(upper, [node], offset=1, drop=0)
    except (PatchError, cst.CSTValidationError):
        return None
    keyword = "el" if isinstance(node, cst.If) else ""
    code = as_code(*node.leading_lines) + keyword + as_code(node.with_changes(leading_lines=()))
    return draft.reaching(
        expected, ({**way, "code": code} for way in _at_clause(draft, upper, "insert", "after"))
    )


def _at_clause(draft: Draft, clause: Place, op: str, key: str) -> Iterator[Table]:
    span = Span.around(clause)
    locator = Locator(draft, span.block)
    own = (
        ""
        if clause.node is span.statements[0]
        else as_pattern(outlines.without_bodies(span.statements[0]))
    )
    for within in outlines.distinct(["", own]):
        ways = locator.ways(outlines.headers(clause), span, within=within)
        if way := next((one for one in ways if not own or within or not one[1]), None):
            yield {**locator.edit(op), **way[1], key: way[0]}


def _capture_header(draft: Draft, old: Place, new: Place) -> Draft | None:
    if not changed_parts(old.node, new.node):
        return draft
    kept = {
        part: getattr(old.node, part)
        for part in ("body", *BRANCH_FIELDS)
        if hasattr(old.node, part)
    }
    expected = old.replace(new.node.with_changes(**kept))
    span = Span.around(old)
    locator = Locator(draft, span.block)

    def drafts() -> Iterator[Draft | None]:
        in_parts = edit_parts(draft, old, new.node)
        yield in_parts if in_parts and same(in_parts.module, expected) else None
        for match, code in _header_templates(old, new):
            ways = locator.ways([match], span)
            tables = (
                {**locator.edit("replace"), **context, "match": text, "code": code}
                for text, context in ways
            )
            yield draft.reaching(expected, tables)

    def text(clause: Place) -> str:
        lines: Any = clause.node
        return as_code(*lines.leading_lines) + _header_with_comment(clause, clause.node)

    return closest(drafts(), lambda one: text(old.within(one.module)), text(new))


def _header_templates(old: Place, new: Place) -> Iterator[tuple[str, str]]:
    before: Any = _alone(old.node)
    after: Any = _alone(new.node)
    known = {as_code(line) for line in before.leading_lines}
    comments = as_code(
        *(line for line in after.leading_lines if line.comment and as_code(line) not in known)
    )
    variants = [(before, after)]
    if isinstance(before, Definition):
        if same(before.decorators, after.decorators):
            variants = [
                (
                    before.with_changes(decorators=()),
                    after.with_changes(decorators=(), lines_after_decorators=()),
                )
            ]
        if isinstance(before, cst.FunctionDef) and same(before.params, after.params):
            run = {"params": cst.Parameters([cst.Param(Placeholder(f"{ANY_RUN.value}PARAMETERS"))])}
            run["whitespace_before_params"] = cst.SimpleWhitespace("")  # type: ignore[assignment]
            variants.insert(
                0, (variants[0][0].with_changes(**run), variants[0][1].with_changes(**run))
            )
    elif isinstance(before, cst.With):
        ours, theirs = templates.sharing_arguments(before.items, after.items)
        variants.insert(0, (before.with_changes(items=ours), after.with_changes(items=theirs)))
    for match, code in variants:
        yield header_of(old, match), comments + _header_with_comment(new, code)


def _header_with_comment(clause: Place, node: Any) -> str:
    ending = getattr(getattr(node, "body", None), "header", None)
    return header_of(clause, node, as_code) + (as_code(ending).rstrip() if ending else "")


def _clause(draft: Draft, statement: Place, at: int) -> Place:
    return clause_places(statement.within(draft.module))[at]


def _alone(clause: Any) -> Any:
    """In LibCST an `elif` holds all the branches below it."""
    return clause.with_changes(orelse=None) if isinstance(clause, cst.If) else clause
