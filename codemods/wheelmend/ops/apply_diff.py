"""Apply an existing .patch file."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.diffs import apply_diffs
from wheelmend.editing.edit import Edit, Effect, Example, Payloads, Text, UnprovenError
from wheelmend.editing.globs import check_payload, matching
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError, concerning, located
from wheelmend.formats.diffs.model import FileDiff, has_blob_id
from wheelmend.formats.diffs.reader import parse_diff


class ApplyDiff(Edit, frozen=True, kw_only=True, tag="apply_diff"):
    """Applies a unified diff, git's or plain, with its new, deleted and renamed files.

    A hunk's context must match exactly. The hunk may be at another line, if it fits only there
    and is still in the definition that its `@@` line names.

    If a hunk fits in several places, its line number chooses, but only if the file seems unchanged.
    You get a warning unless git's `index` line proves that it is.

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
        chosen_by_line_number = bool(workspace.warnings)
        if diff.removes_something or chosen_by_line_number:
            error = PatchError(
                "the diff's old lines are not at their place",
                kind=ErrorKind.NO_MATCH,
                path=diff.path,
            )
            raise UnprovenError.like(error, seen="its new lines are", is_likely=True)
