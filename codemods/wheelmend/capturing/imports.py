"""Capture changed imports as edits that mention only the added and removed names."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import libcst as cst

from wheelmend.analysis.alignment import Difference
from wheelmend.capturing.draft import Draft, Table
from wheelmend.capturing.locating import Locator
from wheelmend.capturing.render import as_code, bare_item, header_of, length_of
from wheelmend.editing.imports import imported_by
from wheelmend.formats.imports import ImportedName
from wheelmend.patterns.items import members_of
from wheelmend.patterns.nodes import code_of, core_of
from wheelmend.patterns.scope import depth_in
from wheelmend.patterns.statements import Span, Statement
from wheelmend.patterns.tree import descendants


def import_edits(old: Sequence[Statement], new: Sequence[Statement]) -> Iterator[Table]:
    """Yield the import edit, if any, that may turn one import or none into the new statements."""
    if len(old) > 1 or not new or not all(map(imported_by, old)):
        return
    before = imported_by(old[0]) if old else []
    kept = [name for name in imported_by(new[0]) if name in before]
    removed = [name for name in before if name not in kept]
    others = new[1:] if kept else new
    if not removed and all(map(imported_by, new)):
        lines = [_import_statement(imported_by(statement), without=before) for statement in new]
        yield {"op": "add_import", "code": "\n".join(filter(None, lines))}
    elif removed and not others:
        yield {"op": "remove_import", "match": _import_statement(removed)}
    elif removed:
        first = others[0] if kept else others[0].with_changes(leading_lines=())
        yield {
            "op": "replace_import",
            "match": _import_statement(removed),
            "code": as_code(first, *others[1:]),
        }


def edit_names(draft: Draft, old: Span, new: Statement) -> Draft | None:
    """Add the edits that remove and add names in one `from` import, each at its place."""
    before, after = imported_by(old.statements[0]), imported_by(new)
    kept = [name for name in after if name in before]
    if not kept:
        return None
    locator = Locator(draft, old.block)
    where = {}
    if depth_in(locator.scope, old.block):
        where["within"] = header_of(old.block.up)

    def table(op: str, **keys: str) -> Table:
        return {"op": op, "file": draft.path, **locator.start_edit(op), **where, **keys}

    tables = []
    removed = [name for name in before if name not in kept]
    if removed:
        tables.append(table("remove_import", match=_import_statement(removed)))
    wraps = length_of(old.statements[0]) == 1 and length_of(new) > 1
    place = {"before": kept[0].name}
    for is_kept, group in groupby(after, kept.__contains__):
        names = list(group)
        if not is_kept:
            code = _import_statement(names, wrapped=wraps)
            tables.append(table("add_import", **place, code=code))
        place = {"after": names[-1].name}
    return draft.after(*tables)


def with_redirects_joined(
    found: Sequence[Difference], old: Sequence[Statement], new: Sequence[Statement]
) -> list[Difference]:
    """Join two differences if a name moved from an import to new code just below it."""
    joined: list[Difference] = []
    for difference in found:
        last = joined[-1] if joined else None
        if last and last.paired and not difference.old and last.new.stop == difference.new.start:
            lost = set(imported_by(old[last.old.start])) - set(imported_by(new[last.new.start]))
            below = descendants(new[difference.new.start : difference.new.stop])
            bound = {name.binding for node in below for name in imported_by(node)}
            if lost and {name.binding for name in lost} <= bound:
                joined[-1] = Difference(last.old, range(last.new.start, difference.new.stop))
                continue
        joined.append(difference)
    return joined


def sharing_names(old: Statement, new: Statement) -> tuple[str, str] | None:
    """Return a `match` and a `code` for two `from` imports, with wildcards for common names.

    Return None if they are not both `from` imports, or if a wildcard would save nothing.
    """
    sides = [core_of(old), core_of(new)]
    if not all(isinstance(side, cst.ImportFrom) for side in sides):
        return None
    before = [code_of(bare_item(alias)) for alias in members_of(sides[0])]
    after = [code_of(bare_item(alias)) for alias in members_of(sides[1])]
    shortest = min(len(before), len(after))
    head = tail = 0  # the number of common names at the start and at the end
    while head < shortest and before[head] == after[head]:
        head += 1
    while head + tail < shortest and before[-1 - tail] == after[-1 - tail]:
        tail += 1
    if head + tail == shortest:  # names were only added or only removed: keep one as an anchor
        if head:
            head -= 1
        else:
            tail -= 1
    if not head and not tail:
        return None

    def template(statement: Statement, names: list[str]) -> str:
        middle = ["$$$BEFORE", *names[head : len(names) - tail], "$$$AFTER"]
        return f"from {imported_by(statement)[0].module} import {', '.join(middle)}"

    return template(old, before), template(new, after)


def _import_statement(
    names: Sequence[ImportedName], without: Sequence[ImportedName] = (), *, wrapped: bool = False
) -> str:
    """Return an import statement for these names, which share a module, or "" for none.

    With `wrapped`, each name has a line of its own.
    """
    listed = []
    for one in names:
        if one not in without:
            listed.append(f"{one.name} as {one.alias}" if one.alias else one.name)
    if not listed:
        return ""
    opening = f"from {names[0].module} import" if names[0].module else "import"
    if wrapped:
        lines = "".join(f"    {name},\n" for name in listed)
        return f"{opening} (\n{lines})"
    return f"{opening} {', '.join(listed)}"
