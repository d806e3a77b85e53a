"""What each patch and each edit did on its own, whether or not another one failed.

The files here are views. They read the release's files on demand, so use them while it is open.
A `Plan` holds none of them, and stays plain data.
"""

from dataclasses import dataclass
from functools import cached_property

from wheelmend.editing.edit import Effect
from wheelmend.editing.overlay import Overlay
from wheelmend.errors import PatchError
from wheelmend.planner.result import PatchResult
from wheelmend.planner.stack import on_a_deep_stack
from wheelmend.spec.patch import Patch


@dataclass(frozen=True, eq=False)
class EditStep:
    """The result of one edit.

    Attributes:
        number: The position of the `[[edit]]` table in its patch, from 1.
        effect: What the edit did, or None if it raised an error.
        error: The error that it raised: an UnprovenError if the edit may have been made before.
            Errors in the finished files are in the patch's result.
    """

    number: int
    effect: Effect | None
    error: PatchError | None
    # These hold syntax trees. Writing a file out after each edit is slow, and seldom needed.
    _before: Overlay
    _after: Overlay

    @cached_property
    def before(self) -> Overlay:
        """The files that the edit started from."""
        return as_bytes(self._before)

    @cached_property
    def after(self) -> Overlay:
        """The files that the edit left."""
        return as_bytes(self._after)

    @property
    def paths(self) -> tuple[str, ...]:
        """The files that the edit wrote or deleted."""
        return self._after.written_since(self._before)


@dataclass(frozen=True, eq=False)
class PatchStep:
    """The result of one patch.

    Attributes:
        result: The outcome. Errors in the finished files are only in the plan.
        edits: The edits that were tried, in order.
        before: The files that the patch started from.
        after: The files that the next patch starts from. If an edit failed, they are the same
            as `before`, and the last edit's `after` shows the work of the other edits.
    """

    patch: Patch
    result: PatchResult
    edits: tuple[EditStep, ...]
    before: Overlay
    after: Overlay


def as_bytes(files: Overlay) -> Overlay:
    """Return the same files with every syntax tree written out, so that any code can read them."""
    changes = on_a_deep_stack(lambda: {path: files.get(path) for path in files.changes})
    return Overlay(files.upstream, changes, dict(files.executable))
