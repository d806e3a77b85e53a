"""Apply an existing .patch file."""

from typing import Annotated

from msgspec import Meta

from wheelmend.editing.edit import Edit, Effect, Example, Payloads, Text, UnprovenError
from wheelmend.editing.globs import check_payload, glob_regex
from wheelmend.editing.search import UPSTREAM_CHANGED
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError, located
from wheelmend.formats.diffs.hunks import apply_hunks
from wheelmend.formats.diffs.reader import FileDiff, parse_diff


class ApplyDiff(Edit, frozen=True, kw_only=True, tag="apply_diff"):
    """Applies a unified diff, git's or plain, with its new, deleted and renamed files.

    A hunk may have moved if its context is unique and still under the definition that its `@@`
    line names. There is no fuzz.
    """

    source: Annotated[Text, Meta(description="The diff, by its path in the vendor folder.")]
    strip: Annotated[int, Meta(ge=0, description="Leading folders to drop, as in `patch -p`.")] = 1
    prefix: Annotated[
        str, Meta(description="A folder to put before every path, after `strip`.")
    ] = ""
    exclude: Annotated[
        tuple[Text, ...], Meta(description="Globs of paths to skip, such as `tests/**`.")
    ] = ()

    def check(self, payloads: Payloads) -> None:
        with located(key="source"):
            check_payload(self.source, payloads)
            if not self._diffs(payloads):
                raise SpecError("`exclude` leaves nothing of the diff", hint="Narrow `exclude`.")

    def apply(self, workspace: Workspace) -> Effect:
        changed: list[str] = []
        already_changed: list[str] = []
        already_deleted: list[str] = []
        for diff in self._diffs(workspace.payloads):
            with located(path=diff.path):
                if diff.new is None and diff.path not in workspace:
                    already_deleted.append(diff.path)
                elif apply_file_diff(diff, workspace):
                    changed.append(diff.path)
                else:
                    already_changed.append(diff.path)
        already_done = already_changed + already_deleted
        if changed and already_done:
            raise PatchError(
                f"the diff is half applied: this file is done, and `{changed[0]}` is not",
                kind=ErrorKind.HALF_APPLIED,
                path=already_done[0],
                hint="Add it to `exclude`, or start from unpatched files.",
            )
        if changed:
            return Effect.CHANGED
        if already_changed:
            return Effect.PRESENT
        # A missing file does not prove that the diff was applied: its path may be wrong.
        raise UnprovenError.like(workspace.no_such_file(already_deleted))

    def _diffs(self, payloads: Payloads) -> list[FileDiff]:
        """Return the diff of each file that `exclude` does not match."""
        diffs = parse_diff(payloads[self.source], strip=self.strip, prefix=self.prefix)
        return [diff for diff in diffs if not self._is_excluded(diff.path)]

    def _is_excluded(self, path: str) -> bool:
        return any(glob_regex(glob).fullmatch(path) for glob in self.exclude)

    examples = (
        Example(
            "A diff from a repository whose package lies under `python/`",
            """
            source = "files/timeout.patch"
            strip = 2
            """,
            {"acme/core.py": "import os\n\nHOST = 'a'\nTIMEOUT = 5\nPORT = 80\n"},
            {"acme/core.py": "import os\n\nHOST = 'a'\nTIMEOUT = 60\nPORT = 80\n"},
            payloads={
                "files/timeout.patch": """
                --- a/python/acme/core.py
                +++ b/python/acme/core.py
                @@ -1,3 +1,3 @@
                 HOST = 'a'
                -TIMEOUT = 5
                +TIMEOUT = 60
                 PORT = 80
                """
            },
        ),
    )


def apply_file_diff(diff: FileDiff, workspace: Workspace) -> bool:
    """Apply one file's diff to the workspace, and return whether that changed anything."""
    old, new = diff.old, diff.new
    if new is None:
        _delete(diff, workspace)
        return True
    if old and not diff.moves and not diff.copies:
        # A plain diff renames nothing. It patches whichever of its two paths exists.
        if old in workspace and new not in workspace:
            new = old
        else:
            old = new
    if old != new and new in workspace:
        _check_already_created(diff, workspace)
        return False
    if old and old not in workspace:
        error = workspace.no_such_file([old])
        error.hint += " See `strip`, `prefix` and `exclude`."
        raise error

    source = workspace.read(old) if old else b""
    patched = apply_hunks(source, diff.hunks)
    if patched is None:
        patched = source
    was_executable = old is not None and workspace.is_executable(old)
    if old == new:
        if patched == source and diff.executable in (None, was_executable):
            return False
        workspace.write(new, patched, executable=diff.executable)
        return True
    if old and diff.moves:
        workspace.delete(old)
    executable = was_executable if diff.executable is None else diff.executable
    workspace.write(new, patched, executable=executable)
    return True


def _delete(diff: FileDiff, workspace: Workspace) -> None:
    """Delete a file. Raise PatchError unless it has the contents that the diff removes."""
    if apply_hunks(workspace.read(diff.path), diff.hunks) != b"":
        raise PatchError(
            "the file to delete has other content than the diff says", hint=UPSTREAM_CHANGED
        )
    workspace.delete(diff.path)


def _check_already_created(diff: FileDiff, workspace: Workspace) -> None:
    """Raise PatchError unless the file at the diff's new path is the one that it would create."""
    existing = workspace.read(diff.path)
    if diff.old is None:
        created = apply_hunks(b"", diff.hunks) or b""
        is_same = existing.splitlines() == created.splitlines()
    elif diff.moves and diff.old in workspace:
        is_same = False
    else:
        is_same = apply_hunks(existing, diff.hunks) in (None, existing)
    if not is_same:
        raise PatchError(
            "the diff creates this file, but this release has its own", hint=UPSTREAM_CHANGED
        )
