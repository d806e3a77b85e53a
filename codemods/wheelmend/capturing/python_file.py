"""The edits of one Python file: structural ones, then text for whatever those leave."""

from collections import defaultdict
from dataclasses import replace

from wheelmend.capturing.blocks import capture_block
from wheelmend.capturing.draft import Draft, Table
from wheelmend.capturing.text import capture_text
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.patterns.tree import Place

_SURROUNDINGS = ("within", "follows", "precedes", "first")
_WHAT = ("op", "scope", "part", "item", "code")
_MOST_ROUNDS = 3


def capture_python(start: Draft, wanted: bytes) -> Draft | None:
    """None, if no edits give these very bytes."""
    try:
        goal = Draft(start.path, Workspace({start.path: wanted}))
        draft = _structural(replace(start, goal=goal), goal)
        return capture_text(draft, wanted) if draft else None
    except PatchError:  # one side cannot be parsed, or written back
        return None


def _structural(start: Draft, goal: Draft) -> Draft | None:
    """In a patch, each edit looks past the code that the others add, and may then see a twin of
    its anchor. That code is known only at the end, so such a draft is made again with it in view.
    """
    tables: list[Table] = []
    for _ in range(_MOST_ROUNDS):
        draft = capture_block(start.looking_past(tables), Place(start.module), Place(goal.module))
        draft = _with_twins_merged(start, draft)
        if _holds_as_a_patch(start, draft):
            return draft
        tables += draft.edits
    return None


def _holds_as_a_patch(start: Draft, draft: Draft) -> bool:
    replayed = start.replayed(*draft.edits) if len(draft.edits) > 1 else draft
    return replayed is not None and replayed.source == draft.source


def _with_twins_merged(start: Draft, draft: Draft) -> Draft:
    """One edit with a `count`, where the same change was made to each of several like places."""
    twins: dict[object, list[Table]] = defaultdict(list)
    for table in draft.edits:
        if table["op"] != "insert":
            twins[tuple(table.get(key) for key in _WHAT)].append(table)
    for first, *others in twins.values():
        if not others or not any(key in first for key in _SURROUNDINGS):
            continue
        merged = {key: value for key, value in first.items() if key not in _SURROUNDINGS}
        merged["count"] = 1 + len(others)
        rest = [one for one in draft.edits if not any(one is other for other in others)]
        shorter = start.after(*(merged if one is first else one for one in rest))
        if shorter and shorter.source == draft.source:
            draft = shorter
    return draft
