"""Apply an existing .patch file."""

from typing import Annotated

from msgspec import Meta

from wheelmend.editing.edit import Edit, Effect, Example, Payloads, Text, UnprovenError, in_key
from wheelmend.editing.globs import check_payload, glob_regex
from wheelmend.editing.hunks import apply_hunks
from wheelmend.editing.search import UPSTREAM_CHANGED
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError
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
        tuple[Text, ...], Meta(description="Globs of paths to pass over, such as `tests/**`.")
    ] = ()

    def check(self, payloads: Payloads) -> None:
        with in_key("source"):
            check_payload(self.source, payloads)
            if not self._diffs(payloads):
                raise SpecError("`exclude` leaves nothing of the diff", hint="Narrow `exclude`.")

    def apply(self, workspace: Workspace) -> Effect:
        changed: list[str] = []
        present: list[str] = []
        gone: list[str] = []
        for diff in self._diffs(workspace.payloads):
            path = diff.new or diff.old or ""
            try:
                if diff.new is None and path not in workspace:
                    gone.append(path)
                else:
                    (changed if apply_file_diff(diff, workspace) else present).append(path)
            except PatchError as error:
                error.where = error.where or path
                raise
        if changed and (present or gone):
            raise PatchError(
                f"the diff is half applied: this file is done, and `{changed[0]}` is not",
                where=(present + gone)[0],
                hint="Add it to `exclude`, or start from unpatched files.",
            )
        if not changed and not present:
            raise UnprovenError.like(workspace.no_such_file(gone))
        return Effect.CHANGED if changed else Effect.PRESENT

    def _diffs(self, payloads: Payloads) -> list[FileDiff]:
        diffs = parse_diff(payloads[self.source], strip=self.strip, prefix=self.prefix)
        excluded = [glob_regex(glob) for glob in self.exclude]
        return [
            d for d in diffs if not any(glob.fullmatch(d.new or d.old or "") for glob in excluded)
        ]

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
    """Returns whether anything changed."""
    old, new = diff.old, diff.new
    if old and new and not diff.moves and not diff.copies:
        old = new = old if old in workspace and new not in workspace else new
    if new is None:
        assert old is not None
        if apply_hunks(workspace.read(old), diff.hunks) != b"":
            raise PatchError(
                "the file to delete has other content than the diff says", hint=UPSTREAM_CHANGED
            )
        workspace.delete(old)
        return True
    if old != new and new in workspace:
        _check_arrived(diff, new, workspace)
        return False
    if old and old not in workspace:
        error = workspace.no_such_file([old])
        error.hint += " See `strip`, `prefix` and `exclude`."
        raise error
    source = workspace.read(old) if old else b""
    patched = apply_hunks(source, diff.hunks)
    was_executable = bool(old and workspace.is_executable(old))
    executable = was_executable if diff.executable is None else diff.executable
    if old == new and patched in (None, source) and executable == was_executable:
        return False
    if old and old != new and diff.moves:
        workspace.delete(old)
    is_plain_edit = old == new and diff.executable is None
    workspace.write(
        new,
        source if patched is None else patched,
        executable=None if is_plain_edit else executable,
    )
    return True


def _check_arrived(diff: FileDiff, path: str, workspace: Workspace) -> None:
    """A file that the diff creates is there: it must be the one that the diff creates."""
    there = workspace.read(path)
    if diff.old is None:
        arrived = there.splitlines() == (apply_hunks(b"", diff.hunks) or b"").splitlines()
    else:
        has_left = diff.copies or diff.old not in workspace
        arrived = has_left and apply_hunks(there, diff.hunks) in (None, there)
    if not arrived:
        raise PatchError(
            "the diff creates this file, but this release has its own", hint=UPSTREAM_CHANGED
        )
