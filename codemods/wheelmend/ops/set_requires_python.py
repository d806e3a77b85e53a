"""Set the Python versions that a wheel installs on."""

from typing import Annotated

from msgspec import Meta

from wheelmend.editing.edit import Effect, Example, Payloads, Text
from wheelmend.editing.metadata import Metadata, MetadataEdit, example_metadata
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import located
from wheelmend.formats.versions import parse_specifier


class SetRequiresPython(MetadataEdit, frozen=True, kw_only=True, tag="set_requires_python"):
    """Sets `Requires-Python`. The wheel's tags stay as they are."""

    specifier: Annotated[Text, Meta(description="A PEP 440 specifier.")]

    def check(self, payloads: Payloads) -> None:
        with located(key="specifier"):
            parse_specifier(self.specifier)

    def apply(self, workspace: Workspace) -> Effect:
        metadata = Metadata.of(workspace)
        wanted = "".join(self.specifier.split())
        old = metadata.values("Requires-Python")
        if [_clauses(value) for value in old.values()] == [_clauses(wanted)]:
            return Effect.SATISFIED
        for index in old:
            metadata.set(index, "Requires-Python", wanted)
        if not old:
            metadata.add("Requires-Python", wanted)
        metadata.save()
        return Effect.CHANGED

    examples = (
        Example(
            "Lift an upper bound",
            'specifier = ">=3.10"',
            example_metadata("Requires-Python: <3.12,>=3.10"),
            example_metadata("Requires-Python: >=3.10"),
        ),
    )


def _clauses(specifier: str) -> set[str]:
    """Return the clauses of a specifier, so that their order and spacing do not count."""
    return set(specifier.replace(" ", "").split(","))
