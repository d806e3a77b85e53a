"""Apply an existing .patch file."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.edit import Edit, Effect, Example, Payloads, Text, UnprovenError
from wheelmend.editing.globs import check_payload, matching
from wheelmend.editing.overlay import Overlay
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError, concerning, located
from wheelmend.formats.diffs.hunks import apply_hunks
from wheelmend.formats.diffs.model import FileDiff, has_blob_id
from wheelmend.formats.diffs.places import UPSTREAM_CHANGED
from wheelmend.formats.diffs.reader import parse_diff

SEE_KEYS = " See `strip`, `prefix` and `exclude`."


class ApplyDiff(Edit, frozen=True, kw_only=True, tag="apply_diff"):
    """Applies a unified diff, git's or plain, with its new, deleted and renamed files.

    A hunk's context must match exactly. The hunk may be at another line, if it fits only there
    and is still in the definition that its `@@` line names.

    If it fits in several places, its line number chooses only between two hunks that did not
    move, or if git's `index` line proves that the file is unchanged. Such a file must also become
    the one that the `index` line names.

    A file keeps its line endings unless the diff changes them. A binary file, a link or an
    "Only in" line is an error unless you exclude it.
    """

    source: Annotated[Text, Meta(description="The diff, by its path in the vendor folder.")]
    strip: Annotated[int, Meta(ge=0, description="Leading folders to drop, as in `patch -p`.")] = 1
    prefix: Annotated[
        str, Meta(description="A folder to put before every path, after `strip`.")
    ] = ""
    exclude: Annotated[
        tuple[Text, ...], Meta(description="Globs of paths to skip, such as `tests/**`.")
    ] = ()

    @property
    def files(self) -> Sequence[str]:
        return ["**"]  # only the diff knows them

    @property
    def payload(self) -> str:
        return self.source

    def check(self, payloads: Payloads) -> None:
        with located(key="source"):
            check_payload(self.source, payloads)
            with concerning(self.source):
                diffs = self.diffs(payloads)
                for diff in diffs:
                    if diff.problem:
                        raise diff.problem
            if not diffs:
                raise SpecError("`exclude` leaves nothing of the diff", hint="Narrow `exclude`.")

    def apply(self, workspace: Workspace) -> Effect:
        changed: list[FileDiff] = []
        done: list[FileDiff] = []
        for diff, has_changed in apply_diffs(self.diffs(workspace.payloads), workspace):
            (changed if has_changed else done).append(diff)
        if not changed:
            _check_proven(done, workspace)
            return Effect.PRESENT
        for diff in done:
            # A mode that is set already says nothing: building a wheel can change modes.
            if diff.hunks or diff.old != diff.new:
                raise PatchError(
                    f"the diff is half applied: this file is done, and `{changed[0].path}` is not",
                    kind=ErrorKind.HALF_APPLIED,
                    path=diff.path,
                    hint="Add it to `exclude`, or start from unpatched files.",
                )
        return Effect.CHANGED

    def diffs(self, payloads: Payloads) -> list[FileDiff]:
        """Return the diff of each file that `exclude` does not match."""
        diffs = parse_diff(payloads[self.source], strip=self.strip, prefix=self.prefix)
        return [diff for diff in diffs if not self._is_excluded(diff)]

    def _is_excluded(self, diff: FileDiff) -> bool:
        paths = [diff.path]
        if diff.problem:  # It may be a whole folder that the diff leaves out.
            paths.append(f"{diff.path}/")
        return any(matching(glob, paths) for glob in self.exclude)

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


def _check_proven(done: list[FileDiff], workspace: Workspace) -> None:
    """Raise UnprovenError unless the files prove that a diff which changed nothing was applied."""
    if all(diff.new is None for diff in done):
        # A missing file does not prove that the diff was applied: its path may be wrong.
        raise UnprovenError.like(workspace.no_such_file([diff.path for diff in done]))
    for diff in done:
        if diff.path in workspace and has_blob_id(workspace.read(diff.path), diff.new_blob):
            continue
        if diff.removes_something:
            error = PatchError(
                "the diff's old lines are not at their place",
                kind=ErrorKind.NO_MATCH,
                path=diff.path,
            )
            raise UnprovenError.like(error, seen="its new lines are", is_likely=True)


def apply_diffs(diffs: Iterable[FileDiff], workspace: Workspace) -> Iterator[tuple[FileDiff, bool]]:
    """Apply each file's diff in turn, and yield it with whether it changed anything."""
    for _, group in groupby(diffs, key=lambda diff: diff.commit):
        commit, before = list(group), workspace.copy()
        reused = _reused_names(commit, before)
        for path in reused:
            workspace.delete(path)
        for diff in commit:
            if diff.problem:
                raise diff.problem
            # A copy is made of the file as it was before any change of the same commit.
            sources = before if diff.copies or (diff.moves and diff.old in reused) else workspace
            with located(path=diff.path):
                if diff.new is None:
                    changed = _delete(diff, workspace)
                else:
                    changed = _write(diff, workspace, sources)
            yield diff, changed


def _reused_names(commit: Sequence[FileDiff], files: Overlay) -> set[str]:
    """Return the names that a commit takes from one file and gives to another, as in a swap."""
    vacated = {diff.old for diff in commit if diff.moves and diff.old}
    taken = {diff.path for diff in commit if diff.old != diff.new}
    return vacated & taken if all(path in files for path in vacated) else set()


def _write(diff: FileDiff, workspace: Workspace, sources: Overlay) -> bool:
    """Create, change, rename or copy a file, and return whether that changed anything."""
    old, new = _paths(diff, workspace)
    if old != new and new in workspace and not _fills_empty_file(diff, workspace):
        _check_already_created(diff, workspace)
        return False
    if old and old not in sources:
        error = workspace.no_such_file([old])
        error.hint += SEE_KEYS
        raise error

    source = sources[old] if old else b""
    patched = _patched(source, diff)
    _check_not_altered(diff, source, patched)
    was_executable = old is not None and sources.is_executable(old)
    if old == new:
        if patched == source and diff.executable in (None, was_executable):
            return False
        workspace.write(new, patched, executable=diff.executable)
        return True
    if old and diff.moves and sources is workspace:
        workspace.delete(old)
    executable = was_executable if diff.executable is None else diff.executable
    workspace.write(new, patched, executable=executable)
    return True


def _paths(diff: FileDiff, files: Mapping[str, bytes]) -> tuple[str | None, str]:
    """Return the path to read, if any, and the path to write."""
    if diff.old is None or diff.moves or diff.copies:
        return diff.old, diff.path
    # The diff of `core.py.orig` and `core.py` is for whichever of the two exists.
    path = diff.old if diff.old in files and diff.path not in files else diff.path
    return path, path


def _fills_empty_file(diff: FileDiff, workspace: Workspace) -> bool:
    """Return whether a new file's lines go into an empty file. A plain diff writes both alike."""
    return diff.old is None and bool(diff.hunks) and not workspace.read(diff.path)


def _patched(source: bytes, diff: FileDiff) -> bytes:
    """Return a file's contents with the diff's hunks, whether or not it had them already."""
    patched = apply_hunks(source, diff)
    return source if patched is None else patched


def _check_not_altered(diff: FileDiff, source: bytes, patched: bytes) -> None:
    """Raise if the diff's own old file does not become the new file that git made the diff from."""
    is_own_file = diff.old is None or has_blob_id(source, diff.old_blob)
    if is_own_file and diff.new_blob and not has_blob_id(patched, diff.new_blob):
        raise PatchError(
            "the result is not the file that the diff's `index` line names, so the diff was "
            "changed after git wrote it",
            hint="If that was on purpose, delete that line. If not, get the original diff.",
        )


def _delete(diff: FileDiff, workspace: Workspace) -> bool:
    """Delete a file, and return whether it was there. Raise if it is not the diff's file."""
    if diff.path not in workspace:
        return False
    content = workspace.read(diff.path)
    is_known_by_id = not diff.hunks and has_blob_id(content, diff.old_blob)
    if not is_known_by_id and _patched(content, diff):
        raise PatchError(
            "the file to delete has other content than the diff says", hint=UPSTREAM_CHANGED
        )
    workspace.delete(diff.path)
    return True


def _check_already_created(diff: FileDiff, workspace: Workspace) -> None:
    """Raise PatchError unless the file at the diff's new path is the one that it would create."""
    existing = workspace.read(diff.path)
    if diff.old is None:
        is_same = existing.splitlines() == _patched(b"", diff).splitlines()
    elif diff.moves and diff.old in workspace:
        is_same = False
    elif diff.copies and not diff.hunks:
        is_same = existing == workspace.get(diff.old)
    else:
        is_same = _patched(existing, diff) == existing
    if not is_same:
        raise PatchError(
            "the diff creates this file, but this release has its own", hint=UPSTREAM_CHANGED
        )
