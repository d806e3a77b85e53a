"""Remove an entry point."""

from wheelmend.editing.edit import Effect, Example, MissingOk, absence
from wheelmend.editing.entry_points import EntryPointEdit, EntryPoints, example_entry_points
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, did_you_mean


class RemoveEntryPoint(EntryPointEdit, frozen=True, kw_only=True, tag="remove_entry_point"):
    """Removes an entry point, and its group with the last one."""

    missing_ok: MissingOk = False

    def apply(self, workspace: Workspace) -> Effect:
        file = EntryPoints.of(workspace)
        rows, section = file.rows(self.group), file.section(self.group)
        if section is None or self.name not in rows:
            error = PatchError(
                f"there is no entry point `{self.name}` in the group `{self.group}`",
                where=file.path,
                hint=did_you_mean(self.name, rows),
            )
            return absence(error, missing_ok=self.missing_ok)
        if len(rows) == 1:
            del file.lines[section.start : section.stop]
        else:
            del file.lines[rows[self.name]]
        file.save()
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
            provable=False,
        ),
    )
