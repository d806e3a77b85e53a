"""Remove an entry point."""

from wheelmend.editing.edit import Effect, Example, MissingOk, absence
from wheelmend.editing.metadata import EntryPointEdit, example_entry_points, read_entry_points
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, did_you_mean


class RemoveEntryPoint(EntryPointEdit, frozen=True, kw_only=True, tag="remove_entry_point"):
    """Removes an entry point. If it is the last one in its group, the group is removed too."""

    missing_ok: MissingOk = False

    def apply(self, workspace: Workspace) -> Effect:
        path, file = read_entry_points(workspace)
        names = [entry.name for entry in file.entries(self.group).values()]
        if self.name not in names:
            groups = {entry.group for entry in file.entries().values() if entry.name == self.name}
            error = PatchError(
                f"there is no entry point `{self.name}` in the group `{self.group}`",
                kind=ErrorKind.NO_MATCH,
                path=path,
                hint=did_you_mean(self.name, names) or did_you_mean(self.group, groups),
            )
            return absence(error, missing_ok=self.missing_ok)
        file.remove(self.group, self.name)
        workspace.write(path, file.to_bytes())
        return Effect.CHANGED

    examples = (
        Example(
            "A script whose module is not in the wheel",
            """
            group = "console_scripts"
            name = "acme-bench"
            """,
            example_entry_points(
                "[console_scripts]\nacme = acme.cli:main\nacme-bench = bench:main\n"
            ),
            example_entry_points("[console_scripts]\nacme = acme.cli:main\n"),
        ),
    )
