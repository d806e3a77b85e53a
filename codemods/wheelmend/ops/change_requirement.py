"""Re-pin a requirement, or point it at another project."""

from typing import Annotated

from msgspec import Meta
from packaging.requirements import Requirement

from wheelmend.editing.edit import Effect, Example, Payloads, Text, UnprovenError
from wheelmend.editing.metadata import (
    Metadata,
    RequirementEdit,
    example_metadata,
    is_same_project,
    parse_requirement,
)
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, located
from wheelmend.formats.requirements import RejectedRequirement, extras_of


class ChangeRequirement(RequirementEdit, frozen=True, kw_only=True, tag="change_requirement"):
    """Re-pins a requirement, or swaps it for another.

    Its extras and markers stay, unless `to` has its own. The old requirement may be one that pip
    rejects, such as `PyYAML (>=5.1.*)`.
    """

    to: Annotated[Text, Meta(description="The new requirement. A name alone lifts the pin.")]

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with located(key="to"):
            parse_requirement(self.to)

    def apply(self, workspace: Workspace) -> Effect:
        metadata = Metadata.of(workspace)
        selected = self.selected(metadata)
        if not selected:
            # After a swap for another project, only the new requirement is there.
            error = self.missing_error(metadata)
            if any(self._changed(old) == old for old in metadata.requirements().values()):
                seen = f"`{self.to}` is required already"
                raise UnprovenError.like(error, seen=seen, is_likely=True)
            raise error
        effect = Effect.SATISFIED
        for index, old in selected.items():
            self._check_marker_can_stay(old, metadata.path)
            new = self._changed(old)
            if new != old:
                metadata.set(index, "Requires-Dist", str(new))
                effect = Effect.CHANGED
        if effect is Effect.CHANGED:
            metadata.save()
        return effect

    def _check_marker_can_stay(self, old: Requirement, path: str) -> None:
        """Raise if the old marker is invalid and `to` has none, because it would be lost."""
        is_invalid = isinstance(old, RejectedRequirement) and old.has_invalid_marker
        if is_invalid and parse_requirement(self.to).marker is None:
            raise PatchError(
                f"the marker of `{old}` is invalid, so it cannot stay",
                path=path,
                hint="Write the right marker in `to`, after a `;`.",
            )

    def _changed(self, old: Requirement) -> Requirement:
        """Return `to`, with the extras and the marker that it keeps from the old requirement."""
        new = parse_requirement(self.to)
        if not new.extras and is_same_project(new.name, old.name):
            new.extras = old.extras
        if new.marker is None:
            new.marker = old.marker
        elif extras_of(old) and not extras_of(new):
            # A new marker must not move the requirement out of its extras.
            in_extras = " or ".join(f'extra == "{extra}"' for extra in extras_of(old))
            new.marker = parse_requirement(f"{new.name}; ({new.marker}) and ({in_extras})").marker
        return new

    examples = (
        Example(
            "Lift a pin, and keep its marker",
            """
            name = "torch"
            to = "torch>=2.5"
            """,
            example_metadata(
                'Requires-Dist: torch==2.9.1; os_name == "posix"', "Requires-Dist: torchao==0.9"
            ),
            example_metadata(
                'Requires-Dist: torch>=2.5; os_name == "posix"', "Requires-Dist: torchao==0.9"
            ),
        ),
        Example(
            "Swap a project for another",
            """
            name = "opencv-python"
            to = "opencv-python-headless"
            """,
            example_metadata("Requires-Dist: opencv_python>=4"),
            example_metadata("Requires-Dist: opencv-python-headless"),
        ),
    )
