"""What the operations on entry points share: the workspace's entry_points.txt, and a base class."""

import re
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.edit import Edit, Payloads, Text
from wheelmend.editing.metadata import dist_info_file
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import SpecError
from wheelmend.formats.entry_points import EntryPointsFile

_GROUP = re.compile(r"[\w.-]+")
# No `=`, no white space at either end, and no start that would make it a heading or a comment.
_NAME = re.compile(r"[^\s=\[#;]([^=\r\n]*[^\s=])?")


def read_entry_points(workspace: Workspace) -> tuple[str, EntryPointsFile]:
    """Return the path and the contents of entry_points.txt. A missing file is read as empty."""
    path = dist_info_file(workspace, "entry_points.txt")
    content = workspace.read(path) if path in workspace else b""
    return path, EntryPointsFile.parse(content)


class EntryPointEdit(Edit, frozen=True, kw_only=True):
    """An edit of one entry point."""

    group: Annotated[Text, Meta(description="Such as `console_scripts`.")]
    name: Annotated[Text, Meta(description="The entry point's name in that group.")]

    def check(self, payloads: Payloads) -> None:
        for key, value, allowed in (("group", self.group, _GROUP), ("name", self.name, _NAME)):
            if not allowed.fullmatch(value):
                raise SpecError(
                    f"`{value}` cannot be an entry point's {key}",
                    key=key,
                    hint="Use letters, digits, `_`, `.` and `-`.",
                )


def example_entry_points(text: str) -> dict[str, str]:
    """Return the files of an operation's example, with this text as entry_points.txt."""
    return {
        "acme-1.0.dist-info/METADATA": "Name: acme\n",
        "acme-1.0.dist-info/entry_points.txt": text,
    }
