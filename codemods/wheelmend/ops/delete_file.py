"""Delete files."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.code_edit import check_location
from wheelmend.editing.edit import (
    Alternatives,
    Edit,
    Effect,
    Example,
    Files,
    MissingOk,
    Payloads,
    absence,
    alternatives,
)
from wheelmend.editing.globs import corrected_paths
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.formats.protected import upstream_sha256


class DeleteFile(Edit, frozen=True, kw_only=True, tag="delete_file"):
    """Deletes a file, a folder, or the files that match a glob."""

    file: Files
    missing_ok: MissingOk = False
    sha256: Annotated[
        Alternatives | None,
        Meta(description="The SHA-256 of each file that may be deleted. Default: any content."),
    ] = None

    @property
    def files(self) -> Sequence[str]:
        return alternatives(self.file)

    def check(self, payloads: Payloads) -> None:
        check_location(self.file)

    def apply(self, workspace: Workspace) -> Effect:
        paths = _files_under(self.files, workspace)
        if not paths:
            error = workspace.no_such_file(self.files)
            # Any file of the same folder is similar. To delete it instead would do harm.
            guesses = (guess for glob in self.files for guess in corrected_paths(glob, workspace))
            meant = next((guess for guess in guesses if _files_under([guess], workspace)), None)
            error.hint = f"Did you mean `{meant}`?" if meant else ""
            return absence(error, missing_ok=self.missing_ok)
        for path in paths:
            self._check_content(workspace, path)
            workspace.delete(path)
        return Effect.CHANGED

    def _check_content(self, workspace: Workspace, path: str) -> None:
        """Raise if `sha256` is given, and does not list this file's hash."""
        if self.sha256 is None:
            return
        digest = upstream_sha256(workspace.read(path))
        if digest not in alternatives(self.sha256):
            raise PatchError(
                "this release has the file, with content that the edit does not expect",
                path=path,
                hint=f'Read it. If it should be deleted, add "{digest}" to `sha256`.',
            )

    examples = (
        Example(
            "Delete a test folder that was packaged by mistake",
            """
            file = "tests"
            missing_ok = true
            """,
            {"acme/__init__.py": "", "tests/conftest.py": ""},
            {"acme/__init__.py": ""},
        ),
    )


def _files_under(globs: Sequence[str], workspace: Workspace) -> list[str]:
    """Return the files that these paths and globs name, as files or as folders."""
    return workspace.existing([*globs, *(glob.removesuffix("/") + "/**" for glob in globs)])
