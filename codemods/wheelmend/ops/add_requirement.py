"""Make sure of a requirement."""

from typing import Annotated

from msgspec import Meta
from packaging.utils import canonicalize_name

from wheelmend.editing.edit import Edit, Effect, Example, Payloads, Text, in_key
from wheelmend.editing.metadata import Metadata, example_metadata, extras_of, parse_requirement
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError


class AddRequirement(Edit, frozen=True, kw_only=True, tag="add_requirement"):
    """Makes sure of a `Requires-Dist` line, and declares its extra if that is new."""

    requirement: Annotated[Text, Meta(description="As for pip, with any extras and markers.")]

    def check(self, payloads: Payloads) -> None:
        with in_key("requirement"):
            parse_requirement(self.requirement)

    def apply(self, workspace: Workspace) -> Effect:
        metadata, new = Metadata.of(workspace), parse_requirement(self.requirement)
        for old in metadata.requirements().values():
            if old == new:
                return Effect.SATISFIED
            if (
                canonicalize_name(old.name) == canonicalize_name(new.name)
                and old.marker == new.marker
            ):
                raise PatchError(
                    f"this release already requires `{old}`",
                    where=metadata.path,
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
