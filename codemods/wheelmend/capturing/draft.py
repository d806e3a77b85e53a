"""A file on its way from old to new, and the choice between edits that would take it further."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any

import libcst as cst

from wheelmend.editing.edit import Effect, inserted_by
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns.shape import same
from wheelmend.spec.patch import load_edit

Table = dict[str, Any]
"""The keys of one `[[edit]]`."""

_MOST_TRIES = 6  # candidates come best first, and a failing one is slow: it explains itself


@dataclass(frozen=True, eq=False)
class Draft:
    """The edits so far, the workspace that they lead to, and the edited file as the `goal`."""

    path: str
    workspace: Workspace
    edits: tuple[Table, ...] = ()
    goal: "Draft | None" = None

    @property
    def module(self) -> cst.Module:
        return self.workspace.document(self.path).module

    @property
    def source(self) -> bytes:
        return self.workspace.read(self.path) if self.path in self.workspace else b""

    def after(self, *tables: Table) -> "Draft | None":
        """The draft with more edits, if each is valid and changes something."""
        workspace = self.workspace.fork()
        try:
            for table in tables:
                if load_edit(table, {}).apply(workspace) is not Effect.CHANGED:
                    return None
        except (PatchError, SpecError, cst.CSTValidationError):
            return None
        return replace(self, workspace=workspace, edits=(*self.edits, *tables))

    def reaching(self, expected: cst.Module, candidates: Iterable[Table]) -> "Draft | None":
        """The draft after the first candidate that gives the expected code, layout aside.

        One that would change the edited file again, at a lookalike, is a last resort.
        """
        last_resort = None
        for candidate in islice(candidates, _MOST_TRIES):
            table = {"op": candidate["op"], "file": self.path, **candidate}
            if (draft := self.after(table)) and same(draft.module, expected):
                if self.goal is None or self.goal.replayed(table) is None:
                    return draft
                last_resort = last_resort or draft
        return last_resort

    def replayed(self, *tables: Table) -> "Draft | None":
        """As `after`, but as in a patch: each edit looks past the code that any of them adds."""
        return self.looking_past(tables).after(*tables)

    def looking_past(self, tables: Iterable[Table]) -> "Draft":
        """The draft, with later edits looking past the code that these add."""
        workspace = self.workspace.fork()
        workspace.inserted = inserted_by(load_edit(table, {}) for table in tables)
        return replace(self, workspace=workspace)


def closest(
    drafts: Iterable[Draft | None], text: Callable[[Draft], str], goal: str
) -> Draft | None:
    """The first draft whose text is the goal, or else the first of those that come nearest."""
    scored = []
    for draft in filter(None, drafts):
        if (found := text(draft)) == goal:
            return draft
        ours, theirs = (Counter(pairwise(["", *one.split("\n")])) for one in (found, goal))
        scored.append(((ours - theirs).total() + (theirs - ours).total(), draft))
    return min(scored, key=lambda pair: pair[0])[1] if scored else None
