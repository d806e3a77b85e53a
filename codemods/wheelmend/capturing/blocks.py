"""Walk the old and the new tree side by side, and capture each difference in its own block."""

from collections.abc import Hashable, Iterator
from itertools import product
from typing import Any

import libcst as cst

from wheelmend.analysis.alignment import Difference
from wheelmend.capturing import outlines, templates
from wheelmend.capturing.alignment import differences
from wheelmend.capturing.draft import Draft, Table, closest
from wheelmend.capturing.imports import with_redirects_joined
from wheelmend.capturing.locating import Locator
from wheelmend.capturing.parts import changed_parts, edit_parts, is_long
from wheelmend.capturing.render import Placeholder, as_code, as_pattern, header_of
from wheelmend.capturing.statements import StatementChange, with_statements
from wheelmend.capturing.text import keeps_most_lines
from wheelmend.errors import PatchError
from wheelmend.patterns.clauses import BRANCH_FIELDS, clause_places, splice_clauses
from wheelmend.patterns.scope import depth_in
from wheelmend.patterns.shape import fingerprint, same
from wheelmend.patterns.statements import Definition, Span, statements_of
from wheelmend.patterns.tree import Place


def capture_block(draft: Draft, old: Place, new: Place) -> Draft:
    """Add the edits that turn the old block into the new one.

    A difference that no structural edit can express is skipped, and is left to the text edits.
    """
    result, skipped_some = _capture_differences(draft, old, new)
    if skipped_some and result is not draft:
        # It may fit now: a definition cannot come while its name is still taken further down.
        result, _ = _capture_differences(result, old.within(result.module), new)
    return result


def _capture_differences(draft: Draft, old: Place, new: Place) -> tuple[Draft, bool]:
    """Capture a block from top to bottom. Also return whether a difference was skipped."""
    wanted = statements_of(new.node)
    skipped_some = False
    found = differences(statements_of(old.node), wanted)
    while moved := _move(draft, old.within(draft.module), new, found):
        draft = moved
        found = differences(statements_of(old.within(draft.module).node), wanted)
    surplus = 0  # how far the skipped differences above have shifted the old statements
    statements = statements_of(old.within(draft.module).node)
    for difference in with_redirects_joined(found, statements, wanted):
        at = difference.new.start + surplus
        old_span = Span(old.within(draft.module), at, at + len(difference.old))
        new_span = Span(new, difference.new.start, difference.new.stop)
        result = _capture_span(draft, old_span, new_span, paired=difference.paired)
        if result:
            draft = result
        else:
            surplus += len(difference.old) - len(difference.new)
            skipped_some = True
    return draft, skipped_some


def _capture_span(draft: Draft, old: Span, new: Span, *, paired: bool) -> Draft | None:
    """Capture one difference. Prefer edits inside a compound statement to replacing it whole."""
    is_docstring = paired and all(map(outlines.is_docstring, [*old.statements, *new.statements]))
    if is_docstring and keeps_most_lines(old.places[0].node, new.places[0].node):
        return draft  # the text edits change its lines, at the end
    inside = None
    if paired and isinstance(new.statements[0], cst.BaseCompoundStatement):
        wanted = new.statements[0]
        inside = _capture_clauses(draft, old.places[0], new.places[0])
        if inside:
            is_done = same(old.within(inside.module).statements, [wanted])
            if is_done or isinstance(wanted, Definition) or is_long(wanted):
                return inside
    return StatementChange(draft, old, new).captured() or inside


def _move(draft: Draft, block: Place, new: Place, found: list[Difference]) -> Draft | None:
    """Add a `move` for the first statements that were deleted and inserted elsewhere unchanged."""
    statements, wanted = statements_of(block.node), statements_of(new.node)
    deletions = [difference.old for difference in found if not difference.new]
    insertions = [difference for difference in found if not difference.old]
    for deleted, insertion in product(deletions, insertions):
        run = statements[deleted.start : deleted.stop]
        if same(run, wanted[insertion.new.start : insertion.new.stop]):
            moved = _move_to(draft, block, deleted, insertion.old.start)
            if moved:
                return moved
    return None


def _move_to(draft: Draft, block: Place, moving: range, target: int) -> Draft | None:
    """Add an edit that moves some statements of a block to the index `target`."""
    statements = statements_of(block.node)
    run = statements[moving.start : moving.stop]
    locator = Locator(draft, block)
    match = locator.first_unique(outlines.run_anchors(run), {})
    if match is None:
        return None
    above = [one for index, one in enumerate(statements[:target]) if index not in moving]
    below = [one for index, one in enumerate(statements[target:], target) if index not in moving]
    # The point of a move is the new order, so the statement that it passes is the anchor.
    if target < moving.start:
        key, passed = "before", target
    else:
        key, passed = "after", target - 1
    texts = outlines.anchors(statements[passed], lower=key == "before")
    anchors = locator.unique_anchors(texts, Span(block, passed, passed + 1))
    start = {**locator.start_edit("move"), "match": match, "same_block": True}
    depth = depth_in(locator.scope, block)
    candidates = ({**start, **context, key: text, "depth": depth} for text, context in anchors)
    return draft.first_that_gives(with_statements(block, [*above, *run, *below]), candidates)


def _capture_clauses(draft: Draft, old: Place, new: Place) -> Draft | None:
    """Capture a compound statement: first its branches, then each header and body."""
    wanted = clause_places(new)
    result = _capture_branches(draft, old, wanted)
    if result is None:
        return None
    for at, clause in enumerate(wanted):
        result = _capture_header(result, _clause(result, old, at), clause)
        if result is None:
            return None
        if hasattr(clause.node, "body"):
            old_body, new_body = _clause(result, old, at).child("body"), clause.child("body")
            if not same(old_body.node, new_body.node):
                result = capture_block(result, old_body, new_body)
    return result


def _capture_branches(draft: Draft, statement: Place, wanted: list[Place]) -> Draft | None:
    """Delete and insert branches, such as `elif` and `except`, to get the wanted ones."""
    for difference in _clause_differences(clause_places(statement), wanted):
        for _ in difference.old:
            result = _delete_clause(draft, statement, difference.new.start)
            if result is None:
                return None
            draft = result
        for at in difference.new:
            result = _insert_clause(draft, statement, at, wanted[at])
            if result is None:
                return None
            draft = result
    return draft


def _clause_differences(old: list[Place], new: list[Place]) -> Iterator[Difference]:
    """Yield the clauses after the first one that were removed or added."""

    def key(node: Any) -> Hashable:
        return type(node).__name__, fingerprint(
            [getattr(node, part, None) for part in ("test", "type", "pattern")]
        )

    if [type(one.node) for one in old] == [type(one.node) for one in new]:
        return
    old_branches = [_without_branches(clause.node) for clause in old[1:]]
    new_branches = [_without_branches(clause.node) for clause in new[1:]]
    for found in differences(old_branches, new_branches, key):
        if not found.paired:  # + 1 counts the first clause again
            old_range = range(found.old.start + 1, found.old.stop + 1)
            new_range = range(found.new.start + 1, found.new.stop + 1)
            yield Difference(old_range, new_range)


def _delete_clause(draft: Draft, statement: Place, at: int) -> Draft | None:
    """Add an edit that deletes the statement's clause at this index."""
    clause = _clause(draft, statement, at)
    try:
        expected = splice_clauses(clause, [], offset=0, drop=1)
    except (PatchError, cst.CSTValidationError):
        return None
    span = Span.around(clause)
    locator = Locator(draft, span.block)
    text = _keyword_for(clause.node) + as_pattern(_without_branches(clause.node))
    # An `else` or a `finally` does not say which statement it belongs to.
    owner = _owner_of(clause) if isinstance(clause.node, (cst.Else, cst.Finally)) else ""
    candidates = (
        {**locator.start_edit("delete"), **context, "match": match}
        for match, context in locator.unique_matches([text], span, within=owner)
    )
    return draft.first_that_gives(expected, candidates)


def _insert_clause(draft: Draft, statement: Place, at: int, new: Place) -> Draft | None:
    """Add an edit that inserts a new clause into the statement at this index."""
    upper, node = _clause(draft, statement, at - 1), _without_branches(new.node)
    try:
        expected = splice_clauses(upper, [node], offset=1, drop=0)
    except (PatchError, cst.CSTValidationError):
        return None
    bare = node.with_changes(leading_lines=())
    code = as_code(*node.leading_lines) + _keyword_for(node) + as_code(bare)
    return draft.first_that_gives(
        expected, ({**way, "code": code} for way in _after_clause(draft, upper))
    )


def _after_clause(draft: Draft, clause: Place) -> Iterator[Table]:
    """Yield the keys of an `insert` that goes after this clause."""
    span = Span.around(clause)
    locator = Locator(draft, span.block)
    owner, depth = _owner_of(clause), depth_in(locator.scope, span.block)
    for within in outlines.distinct(["", owner]):
        for text, context in locator.unique_anchors(outlines.headers(clause), span, within=within):
            if context and owner and not within:
                continue  # if it needs a context, its own statement is the best one
            yield {**locator.start_edit("insert"), **context, "after": text, "depth": depth}
            break


def _owner_of(clause: Place) -> str:
    """Return a pattern for the statement that a clause belongs to, or "" for a first clause."""
    (statement,) = Span.around(clause).statements
    return "" if statement is clause.node else as_pattern(outlines.without_bodies(statement))


def _keyword_for(later_clause: cst.CSTNode) -> str:
    """Return the "el" that an `elif` loses when it is written by itself, or else ""."""
    return "el" if isinstance(later_clause, cst.If) else ""


def _capture_header(draft: Draft, old: Place, new: Place) -> Draft | None:
    """Add the edits that give a clause the new header. Its body stays as it is."""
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
        if in_parts and same(in_parts.module, expected):
            yield in_parts
        # A header without a return type matches any, which the new one would overwrite.
        exact = {"exact": True} if _gains_return_type(old.node, new.node) else {}
        start = locator.start_edit("replace")
        for match, code in _header_templates(old, new):
            matches = locator.unique_matches([match], span)
            tables = (
                {**start, **context, **exact, "match": text, "code": code}
                for text, context in matches
            )
            yield draft.first_that_gives(expected, tables)

    def text(clause: Place) -> str:
        lines: Any = clause.node
        return as_code(*lines.leading_lines) + _header_with_comment(clause, clause.node)

    return closest(drafts(), lambda one: text(old.within(one.module)), text(new))


def _header_templates(old: Place, new: Place) -> Iterator[tuple[str, str]]:
    """Yield each `match` and `code` that can replace a header, the most general first."""
    before, after = _without_branches(old.node), _without_branches(new.node)
    known = {as_code(line) for line in before.leading_lines}
    added = [line for line in after.leading_lines if line.comment and as_code(line) not in known]
    keeps_decorators = isinstance(before, Definition) and same(before.decorators, after.decorators)
    if keeps_decorators and not _gains_return_type(before, after):
        before = before.with_changes(decorators=())
        after = after.with_changes(decorators=(), lines_after_decorators=())
    variants = []
    if isinstance(before, cst.FunctionDef) and same(before.params, after.params):
        variants.append((_with_any_parameters(before), _with_any_parameters(after)))
    elif isinstance(before, cst.With):
        old_items, new_items = templates.sharing_arguments(before.items, after.items)
        variants.append((before.with_changes(items=old_items), after.with_changes(items=new_items)))
    variants.append((before, after))
    for match, code in variants:
        yield header_of(old, match), as_code(*added) + _header_with_comment(new, code)


def _gains_return_type(old: cst.CSTNode, new: cst.CSTNode) -> bool:
    return bool(getattr(new, "returns", None)) and not getattr(old, "returns", None)


def _with_any_parameters(function: cst.CSTNode) -> cst.CSTNode:
    return function.with_changes(
        params=cst.Parameters([cst.Param(Placeholder("$$$PARAMETERS"))]),
        whitespace_before_params=cst.SimpleWhitespace(""),
    )


def _header_with_comment(clause: Place, node: Any) -> str:
    """Return the text of a header, with the comment at the end of its line."""
    ending = getattr(getattr(node, "body", None), "header", None)
    return header_of(clause, node, as_code) + (as_code(ending).rstrip() if ending else "")


def _clause(draft: Draft, statement: Place, at: int) -> Place:
    """Return a statement's clause at this index, as it is in the draft now."""
    return clause_places(statement.within(draft.module))[at]


def _without_branches(clause: Any) -> Any:
    """Return a clause without the branches below it, which LibCST nests in an `if` or `elif`."""
    return clause.with_changes(orelse=None) if isinstance(clause, cst.If) else clause
