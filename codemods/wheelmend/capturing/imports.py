"""Changed imports, as edits that name what came and went and none of the names beside it."""

from collections.abc import Iterator, Sequence

import libcst as cst

from wheelmend.capturing.alignment import Difference
from wheelmend.capturing.draft import Table
from wheelmend.capturing.render import as_code, bare_item
from wheelmend.editing.imports import Imported, imported_by
from wheelmend.patterns.holes import core_of
from wheelmend.patterns.items import members_of
from wheelmend.patterns.statements import Statement
from wheelmend.patterns.tree import code_of, descendants


def import_edits(old: Sequence[Statement], new: Sequence[Statement]) -> Iterator[Table]:
    """The import operations that may turn one import, or none, into these statements."""
    if len(old) > 1 or not new or not all(map(imported_by, old)):
        return
    before = imported_by(old[0]) if old else []
    kept = [name for name in imported_by(new[0]) if name in before]
    gone = [name for name in before if name not in kept]
    others = new[1:] if kept else new
    if not gone and all(map(imported_by, new)):
        yield {
            "op": "add_import",
            "code": "\n".join(filter(None, (_spelled(imported_by(one), before) for one in new))),
        }
    elif gone and not others:
        yield {"op": "remove_import", "match": _spelled(gone)}
    elif gone:
        first = others[0] if kept else others[0].with_changes(leading_lines=())
        yield {"op": "replace_import", "match": _spelled(gone), "code": as_code(first, *others[1:])}


def with_redirects_joined(
    found: Sequence[Difference], old: Sequence[Statement], new: Sequence[Statement]
) -> list[Difference]:
    """An import that lost a name, and the code below it that binds the name, are one change."""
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
    """Two `from` imports, cut down to the names that differ and one that does not."""
    sides = [core_of(old), core_of(new)]
    if not all(isinstance(side, cst.ImportFrom) for side in sides):
        return None
    before, after = ([code_of(bare_item(one)) for one in members_of(side)] for side in sides)
    most = min(len(before), len(after))
    head = next((at for at in range(most) if before[at] != after[at]), most)
    tail = next((at for at in range(most - head) if before[~at] != after[~at]), most - head)
    if head + tail == most:  # names only came or only went: a neighbour says where
        head, tail = (head - 1, tail) if head else (head, tail - 1)
    if not head and not tail:
        return None

    def spelled(statement: Statement, names: list[str]) -> str:
        middle = ["$$$BEFORE", *names[head : len(names) - tail], "$$$AFTER"]
        return f"from {imported_by(statement)[0].source} import {', '.join(middle)}"

    return spelled(old, before), spelled(new, after)


def _spelled(names: Sequence[Imported], without: Sequence[Imported] = ()) -> str:
    """Names from one statement, as a statement of their own."""
    listed = [
        f"{one.name} as {one.alias}" if one.alias else one.name
        for one in names
        if one not in without
    ]
    opening = f"from {names[0].source} import" if names[0].source else "import"
    return f"{opening} {', '.join(listed)}" if listed else ""
