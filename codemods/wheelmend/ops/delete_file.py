"""Delete files."""

from wheelmend.editing.code_edit import check_location
from wheelmend.editing.edit import (
    Edit,
    Effect,
    Example,
    Files,
    MissingOk,
    Payloads,
    absence,
    alternatives,
)
from wheelmend.editing.workspace import Workspace


class DeleteFile(Edit, frozen=True, kw_only=True, tag="delete_file"):
    """Deletes a file, a folder, or the files that match a glob."""

    file: Files
    missing_ok: MissingOk = False

    def check(self, payloads: Payloads) -> None:
        check_location(self.file)

    def apply(self, workspace: Workspace) -> Effect:
        globs = alternatives(self.file)
        as_folders = [glob.removesuffix("/") + "/**" for glob in globs]
        paths = workspace.existing([*globs, *as_folders])
        if not paths:
            return absence(workspace.no_such_file(globs), missing_ok=self.missing_ok)
        for path in paths:
            workspace.delete(path)
        return Effect.CHANGED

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
