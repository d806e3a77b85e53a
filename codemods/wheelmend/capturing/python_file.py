"""Capture one Python file: structural edits first, then text edits for what is left."""

from collections import defaultdict
from dataclasses import replace

from wheelmend.capturing.blocks import capture_block
from wheelmend.capturing.draft import Draft, Table
from wheelmend.capturing.text import capture_text
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.patterns.tree import Place

_CONTEXT_KEYS = ("follows", "precedes", "first", "between")
_MAX_ROUNDS = 3


def capture_python(start: Draft, wanted: bytes) -> Draft | None:
    """Add the edits that give the file exactly the wanted bytes. Return None if none can.

    The edits that are returned have been replayed together, as a patch runs them.
    """
    try:
        goal = Draft(start.path, Workspace({start.path: wanted}))
        return _in_rounds(replace(start, goal=goal), goal)
    except PatchError:  # one side cannot be parsed, or written back
        return None


def _in_rounds(start: Draft, goal: Draft) -> Draft | None:
    """Capture the edits, and repeat until they also work together as a patch.

    In a patch, each edit skips the code that the others insert, which can make its anchor
    ambiguous. That code is known only at the end, so the next round takes it into account.
    """
    tables: list[Table] = []
    for _ in range(_MAX_ROUNDS):
        structural = capture_block(
            start.skipping_inserted(tables), Place(start.module), Place(goal.module)
        )
        structural = _merge_repeated_edits(start, structural)
        draft = capture_text(structural, goal.source)
        if draft is None:
            return None
        replayed = start.replayed(*draft.edits)
        if replayed and replayed.source == goal.source:
            return draft
        tables += structural.edits
    return None


def _merge_repeated_edits(start: Draft, draft: Draft) -> Draft:
    """Merge edits that make the same change in one block into one edit with a `count`.

    Edits in different blocks stay apart: a count cannot tell which of the blocks has a match.
    """
    groups: dict[str, list[Table]] = defaultdict(list)
    for table in draft.edits:
        if table["op"] != "insert":
            groups[repr(_without_context(table))].append(table)
    for first, *others in groups.values():
        if not others or not any(key in first for key in _CONTEXT_KEYS):
            continue
        merged = _without_context(first)
        merged["count"] = 1 + len(others)
        edits = []
        for edit in draft.edits:
            if edit is first:
                edits.append(merged)
            elif not any(edit is other for other in others):
                edits.append(edit)
        shorter = start.after(*edits)
        if shorter and shorter.source == draft.source:
            draft = shorter
    return draft


def _without_context(table: Table) -> Table:
    """Return an edit without the keys that name its neighbours."""
    return {key: value for key, value in table.items() if key not in _CONTEXT_KEYS}
