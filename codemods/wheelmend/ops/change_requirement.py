"""Re-pin a requirement, or point it at another project."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta
from packaging.utils import canonicalize_name

from wheelmend.editing.edit import Effect, Example, Payloads, Text, in_key
from wheelmend.editing.metadata import (
    Metadata,
    RequirementEdit,
    example_metadata,
    extras_of,
    parse_requirement,
)
from wheelmend.editing.workspace import Workspace

if TYPE_CHECKING:
    from packaging.requirements import Requirement


class ChangeRequirement(RequirementEdit, frozen=True, kw_only=True, tag="change_requirement"):
    """Re-pins a requirement, or swaps it for another.

    Its extras and markers stay, unless `to` has its own.
    """

    to: Annotated[Text, Meta(description="The new requirement. A name alone lifts the pin.")]

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with in_key("to"):
            parse_requirement(self.to)

    def apply(self, workspace: Workspace) -> Effect:
        metadata = Metadata.of(workspace)
        lines = self.lines(metadata)
        if not lines:
            if any(self._changed(one) == one for one in metadata.requirements().values()):
                return Effect.PRESENT
            raise self.missing(metadata)
        stale = {index: old for index, old in lines.items() if self._changed(old) != old}
        for index, old in stale.items():
            metadata.set(index, "Requires-Dist", str(self._changed(old)))
        if not stale:
            return Effect.SATISFIED
        metadata.save()
        return Effect.CHANGED

    def _changed(self, old: "Requirement") -> "Requirement":
        new = parse_requirement(self.to)
        if not new.extras and canonicalize_name(new.name) == canonicalize_name(old.name):
            new.extras = old.extras
        if new.marker and extras_of(old) and not extras_of(new):
            either = " or ".join(f'extra == "{extra}"' for extra in extras_of(old))
            new.marker = parse_requirement(f"{new.name}; ({new.marker}) and ({either})").marker
        new.marker = new.marker or old.marker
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
