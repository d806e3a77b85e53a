"""What the entry point operations share: entry_points.txt, edited line by line."""

import re
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.edit import Edit, Payloads, Text
from wheelmend.editing.metadata import dist_info_file
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import SpecError
from wheelmend.formats.text import newline_of


@dataclass
class EntryPoints:
    workspace: Workspace
    path: str
    lines: list[str]
    newline: str

    @classmethod
    def of(cls, workspace: Workspace) -> "EntryPoints":
        path = dist_info_file(workspace, "entry_points.txt")
        source = workspace.read(path) if path in workspace else b""
        lines = [line.decode(errors="surrogateescape") for line in source.splitlines()]
        return cls(workspace, path, lines, newline_of(source).decode())

    def section(self, group: str) -> range | None:
        """The rows of a group, from its heading up to the next."""
        headings = [row for row, line in enumerate(self.lines) if line.lstrip().startswith("[")]
        for start, stop in zip(headings, [*headings[1:], len(self.lines)], strict=False):
            if self.lines[start].strip().strip("[]").strip() == group:
                return range(start, stop)
        return None

    def rows(self, group: str) -> dict[str, int]:
        """By name: the row of each entry point in a group."""
        return {
            self.lines[row].partition("=")[0].strip(): row
            for row in self.section(group) or ()
            if "=" in self.lines[row] and not self.lines[row].lstrip().startswith(("#", ";"))
        }

    def save(self) -> None:
        text = "".join(line + self.newline for line in self.lines)
        self.workspace.write(self.path, text.encode(errors="surrogateescape"))


class EntryPointEdit(Edit, frozen=True, kw_only=True):
    """An edit of one entry point."""

    group: Annotated[Text, Meta(description="Such as `console_scripts`.")]
    name: Annotated[Text, Meta(description="The entry point's name in that group.")]

    def check(self, payloads: Payloads) -> None:
        for key, allowed in (("group", r"[\w.-]+"), ("name", r"[^\s=\[#;]([^=\r\n]*[^\s=])?")):
            if not re.fullmatch(allowed, value := getattr(self, key)):
                raise SpecError(
                    f"`{value}` cannot be an entry point's {key}",
                    where=f"`{key}`",
                    hint="Use letters, digits, `_`, `.` and `-`.",
                )


def example_entry_points(text: str) -> dict[str, str]:
    return {
        "acme-1.0.dist-info/METADATA": "Name: acme\n",
        "acme-1.0.dist-info/entry_points.txt": text,
    }
