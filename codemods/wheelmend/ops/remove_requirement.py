"""Remove a requirement."""

from wheelmend.editing.edit import Effect, Example, MissingOk, absence
from wheelmend.editing.metadata import Metadata, RequirementEdit, example_metadata
from wheelmend.editing.workspace import Workspace


class RemoveRequirement(RequirementEdit, frozen=True, kw_only=True, tag="remove_requirement"):
    """Removes the `Requires-Dist` lines that name a project."""

    missing_ok: MissingOk = False

    def apply(self, workspace: Workspace) -> Effect:
        metadata = Metadata.of(workspace)
        selected = self.selected(metadata)
        if not selected:
            return absence(self.missing_error(metadata), missing_ok=self.missing_ok)
        for index in sorted(selected, reverse=True):
            del metadata.headers[index]
        metadata.save()
        return Effect.CHANGED

    examples = (
        Example(
            "A formatter at run time; the `dev` extra keeps it",
            """
            name = "black"
            missing_ok = true
            """,
            example_metadata(
                "Requires-Dist: black==23.3.0", 'Requires-Dist: black; extra == "dev"'
            ),
            example_metadata('Requires-Dist: black; extra == "dev"'),
        ),
    )
