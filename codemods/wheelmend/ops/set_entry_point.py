"""Add or redirect an entry point."""

import re
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.edit import Effect, Example, Payloads, Text
from wheelmend.editing.entry_points import EntryPointEdit, EntryPoints, example_entry_points
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import SpecError


class SetEntryPoint(EntryPointEdit, frozen=True, kw_only=True, tag="set_entry_point"):
    """Makes sure that an entry point exists and has this value."""

    value: Annotated[Text, Meta(description="`module:object`, or a module alone for a plugin.")]

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        found = re.fullmatch(r"[\w.]+(:[\w.]+)?( *\[[\w, .-]*\])?", self.value)
        if not found or (self.group in ("console_scripts", "gui_scripts") and not found[1]):
            raise SpecError(
                f"`{self.value}` is not a reference to an object",
                where="`value`",
                hint="Write it as `acme.cli:main`.",
            )

    def apply(self, workspace: Workspace) -> Effect:
        file = EntryPoints.of(workspace)
        line, rows = f"{self.name} = {self.value}", file.rows(self.group)
        if self.name in rows:
            if file.lines[rows[self.name]].replace(" ", "") == line.replace(" ", ""):
                return Effect.SATISFIED
            file.lines[rows[self.name]] = line
        elif section := file.section(self.group):
            file.lines.insert(max(rows.values(), default=section.start) + 1, line)
        else:
            gap = [""] if file.lines and file.lines[-1].strip() else []
            file.lines += [*gap, f"[{self.group}]", line]
        file.save()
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
