"""Add a requirement."""

from typing import Annotated

from msgspec import Meta
from packaging.utils import canonicalize_name

from wheelmend.editing.edit import Effect, Example, Payloads, Text
from wheelmend.editing.metadata import (
    Metadata,
    MetadataEdit,
    example_metadata,
    is_same_project,
    parse_requirement,
)
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, located
from wheelmend.formats.requirements import extras_of


class AddRequirement(MetadataEdit, frozen=True, kw_only=True, tag="add_requirement"):
    """Adds a `Requires-Dist` line unless it is there, and declares its extra if that is new."""

    requirement: Annotated[Text, Meta(description="As for pip, with any extras and markers.")]

    def check(self, payloads: Payloads) -> None:
        with located(key="requirement"):
            parse_requirement(self.requirement)

    def apply(self, workspace: Workspace) -> Effect:
        metadata = Metadata.of(workspace)
        new = parse_requirement(self.requirement)
        for old in metadata.requirements().values():
            if old == new:
                return Effect.SATISFIED
            if is_same_project(old.name, new.name) and old.marker == new.marker:
                raise PatchError(
                    f"this release already requires `{old}`",
                    path=metadata.path,
                    hint="Use `change_requirement`.",
                )
        declared = set(map(canonicalize_name, metadata.values("Provides-Extra").values()))
        for extra in sorted(set(extras_of(new)) - declared):
            metadata.add("Provides-Extra", extra)
        metadata.add("Requires-Dist", str(new))
        metadata.save()
        return Effect.CHANGED

    examples = (
        Example(
            "A dependency that upstream forgot",
            """requirement = 'scipy>=1.10; platform_machine == "aarch64"'""",
            example_metadata("Requires-Dist: numpy"),
            example_metadata(
                "Requires-Dist: numpy", 'Requires-Dist: scipy>=1.10; platform_machine == "aarch64"'
            ),
        ),
    )
