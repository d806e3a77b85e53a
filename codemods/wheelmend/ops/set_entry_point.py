"""Add or redirect an entry point."""

import re
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.edit import Effect, Example, Payloads, Text
from wheelmend.editing.metadata import EntryPointEdit, example_entry_points, read_entry_points
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import SpecError
from wheelmend.formats.entry_points import SCRIPT_GROUPS, EntryPoint

_TARGET = re.compile(r"[\w.]+(?P<object>:[\w.]+)?( *\[[\w, .-]*\])?")


class SetEntryPoint(EntryPointEdit, frozen=True, kw_only=True, tag="set_entry_point"):
    """Makes sure that an entry point exists and has this value."""

    value: Annotated[Text, Meta(description="`module:object`, or a module alone for a plugin.")]

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        target = _TARGET.fullmatch(self.value)
        if target is None or (self.group in SCRIPT_GROUPS and not target["object"]):
            raise SpecError(
                f"`{self.value}` is not a reference to an object",
                key="value",
                hint="Write it as `acme.cli:main`.",
            )

    def apply(self, workspace: Workspace) -> Effect:
        path, file = read_entry_points(workspace)
        wanted = EntryPoint(self.group, self.name, self.value)
        existing = file.find(self.group, self.name).values()
        if {entry.normalised() for entry in existing} == {wanted.normalised()}:
            return Effect.SATISFIED
        file.set(wanted)
        workspace.write(path, file.to_bytes())
        return Effect.CHANGED

    examples = (
        Example(
            "Register a plugin",
            """
            group = "acme.plugins"
            name = "xpu"
            value = "acme.xpu:register"
            """,
            example_entry_points("[console_scripts]\nacme = acme.cli:main\n"),
            example_entry_points(
                "[console_scripts]\nacme = acme.cli:main\n\n"
                "[acme.plugins]\nxpu = acme.xpu:register\n"
            ),
        ),
    )
