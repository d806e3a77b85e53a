"""Hold the edits captured so far for one file, and choose between candidates for the next."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any

import libcst as cst

from wheelmend.editing.edit import Edit, Effect
from wheelmend.editing.overlay import overlaid
from wheelmend.editing.search import brief_errors
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns.shape import same
from wheelmend.spec.patch import read_edit

Table = dict[str, Any]
"""The keys of one `[[edit]]`."""

_MAX_TRIES = 6  # candidates come best first, so a later one seldom fits
_VERBATIM_OPS = ("replace_text", "put_file")  # for the others, a last line break means nothing


@dataclass(frozen=True, eq=False)
class Draft:
    """The edits captured so far for one file. Adding an edit returns a new draft.

    Attributes:
        workspace: The files with the edits applied.
        goal: A draft of the file as the user edited it.
    """

    path: str
    workspace: Workspace
    edits: tuple[Table, ...] = ()
    goal: "Draft | None" = None

    @property
    def module(self) -> cst.Module:
        """The syntax tree of the file after the edits."""
        return self.workspace.document(self.path).module

    @property
    def source(self) -> bytes:
        """The bytes of the file after the edits. Empty if the file does not exist."""
        return self.workspace.read(self.path) if self.path in self.workspace else b""

    def after(self, *tables: Table) -> "Draft | None":
        """Return the draft with these edits applied, or None if one fails or changes nothing."""
        workspace = self.workspace.fork()
        try:
            with brief_errors():
                for table in tables:
                    if edit_of(table).apply(workspace) is not Effect.CHANGED:
                        return None
        except (PatchError, SpecError, cst.CSTValidationError):
            return None
        return replace(self, workspace=workspace, edits=(*self.edits, *tables))

    def first_that_gives(self, expected: cst.Module, candidates: Iterable[Table]) -> "Draft | None":
        """Apply the first candidate edit that gives the expected code, ignoring layout.

        A candidate that would also change similar code in the goal is used only as a last resort.
        """
        last_resort = None
        for candidate in islice(candidates, _MAX_TRIES):
            table = {"op": candidate["op"], "file": self.path, **candidate}
            draft = self.after(table)
            if draft is None or not same(draft.module, expected):
                continue
            if self.goal is None or self.goal.replayed(table) is None:
                return draft
            if last_resort is None:
                last_resort = draft
        return last_resort

    def replayed(self, *tables: Table) -> "Draft | None":
        """Like `after`, but as in a patch: each edit skips the code that any of them inserts."""
        return self.skipping_inserted(tables).after(*tables)

    def skipping_inserted(self, tables: Iterable[Table]) -> "Draft":
        """Return a draft whose later edits skip the code that these edits insert."""
        workspace = self.workspace.fork()
        workspace.edits = tuple(map(edit_of, tables))
        return replace(self, workspace=workspace)


def workspace_on(files: Mapping[str, bytes]) -> Workspace:
    """Return a workspace for trying single edits on these files."""
    flat = overlaid(files, {})
    changes: dict[str, Any] = dict(flat.changes)
    return Workspace(flat.upstream, changes, dict(flat.executable))


def as_written(edit: Table) -> Table:
    """Return the edit with a final line break on its multi-line strings, and on no others."""
    if edit["op"] in _VERBATIM_OPS:
        return edit

    def tidy(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(tidy, value))
        if not isinstance(value, str):
            return value
        text = value.removesuffix("\n")
        return f"{text}\n" if "\n" in text else text

    return {key: tidy(value) for key, value in edit.items()}


def edit_of(table: Table) -> Edit:
    """Return the edit as the patch file will give it. It is validated once, and tried often."""
    return _edit_from_json(json.dumps(as_written(table)))


@lru_cache(maxsize=512)
def _edit_from_json(text: str) -> Edit:
    edit = read_edit(json.loads(text))
    edit.check({})
    return edit


def closest(
    drafts: Iterable[Draft | None], text: Callable[[Draft], str], goal: str
) -> Draft | None:
    """Return the first draft whose `text` is nearest to `goal`. Stop early at an exact match."""
    best, best_distance = None, 0
    for draft in filter(None, drafts):
        found = text(draft)
        if found == goal:
            return draft
        distance = _distance(found, goal)
        if best is None or distance < best_distance:
            best, best_distance = draft, distance
    return best


def _distance(first: str, second: str) -> int:
    """Count the pairs of adjacent lines that are in only one of two texts."""
    first_pairs = Counter(pairwise(["", *first.split("\n")]))
    second_pairs = Counter(pairwise(["", *second.split("\n")]))
    return (first_pairs - second_pairs).total() + (second_pairs - first_pairs).total()
