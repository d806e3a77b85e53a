"""What the operations on `.dist-info` share: METADATA, entry_points.txt, and base classes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelmend.editing.edit import Edit, Payloads, Text
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, PatchError, SpecError, did_you_mean
from wheelmend.formats.entry_points import EntryPointsFile
from wheelmend.formats.headers import HeaderFile
from wheelmend.formats.requirements import extras_of, read_requirement

METADATA_GLOB = "*.dist-info/METADATA"

_GROUP = re.compile(r"[\w.-]+")
# No `=`, no white space at either end, and no start that would make it a heading or a comment.
_NAME = re.compile(r"[^\s=\[#;]([^=\r\n]*[^\s=])?")


def dist_info_file(workspace: Workspace, name: str) -> str:
    """Return the path of a file in the top-level `.dist-info`, whether or not it exists yet."""
    metadata_path = workspace.select([METADATA_GLOB])[0]
    return metadata_path.removesuffix("METADATA") + name


def parse_requirement(text: str) -> Requirement:
    """Parse a PEP 508 requirement, or raise SpecError."""
    try:
        return Requirement(text)
    except InvalidRequirement as error:
        reason, _, pointer = str(error).partition("\n")
        raise SpecError(
            f"this is not a requirement: {reason}",
            details=pointer,
            hint="Write it as for pip: `torch>=2.5`.",
        ) from None


def is_same_project(name: str, other: str) -> bool:
    """Return whether two names are spellings of the same project."""
    return canonicalize_name(name) == canonicalize_name(other)


@dataclass
class Metadata(HeaderFile):
    """The METADATA file of a workspace. Edits take effect with `save`."""

    workspace: Workspace
    path: str

    @classmethod
    def of(cls, workspace: Workspace) -> "Metadata":
        path = dist_info_file(workspace, "METADATA")
        file = HeaderFile.parse(workspace.read(path))
        return cls(file.headers, file.body, workspace, path)

    def requirements(self) -> dict[int, Requirement]:
        """Return each `Requires-Dist` by the index of its header, even those that pip rejects."""
        requirements = {}
        for index, value in self.values("Requires-Dist").items():
            if requirement := read_requirement(value):
                requirements[index] = requirement
        return requirements

    def save(self) -> None:
        """Write the file back to the workspace."""
        self.workspace.write(self.path, self.to_bytes())


class MetadataEdit(Edit, frozen=True, kw_only=True):
    """An edit of the `.dist-info` folder, which it finds by its METADATA."""

    @property
    def files(self) -> Sequence[str]:
        return [METADATA_GLOB]


class RequirementEdit(MetadataEdit, frozen=True, kw_only=True):
    """An edit of the requirements on one project."""

    name: Annotated[Text, Meta(description="The required project, in any spelling.")]
    extra: Annotated[
        Text | None,
        Meta(
            description='The extra whose requirements to edit, or `"*"` for all requirements. '
            "By default, only those that belong to no extra."
        ),
    ] = None

    def check(self, payloads: Payloads) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", self.name, re.ASCII):
            raise SpecError(
                f"`{self.name}` is not a project's name", key="name", hint="Write the name alone."
            )

    def selected(self, metadata: Metadata) -> dict[int, Requirement]:
        """Return the requirements that `name` and `extra` select, by the index of their header."""
        selected = {}
        for index, requirement in metadata.requirements().items():
            if is_same_project(requirement.name, self.name) and self._has_extra(requirement):
                selected[index] = requirement
        return selected

    def missing_error(self, metadata: Metadata) -> PatchError:
        """Return the error for when `name` and `extra` select no requirement."""
        requirements = metadata.requirements().values()
        in_other_extras = [
            found for found in requirements if is_same_project(found.name, self.name)
        ]
        if in_other_extras:
            hint = "Check `extra`."
        else:
            hint = did_you_mean(self.name, [found.name for found in requirements])
        owner = f"the extra `{self.extra}`" if self.extra else "the package itself"
        return PatchError(
            f"{owner} does not require `{self.name}`",
            kind=ErrorKind.NO_MATCH,
            path=metadata.path,
            details="\n".join(f"Requires-Dist: {found}" for found in in_other_extras),
            hint=hint,
        )

    def _has_extra(self, requirement: Requirement) -> bool:
        if self.extra == "*":
            return True
        extras = extras_of(requirement)
        if self.extra is None:
            return not extras
        return canonicalize_name(self.extra) in extras


def example_metadata(*headers: str) -> dict[str, str]:
    """Return the files of an operation's example: a METADATA with these headers."""
    lines = ["Name: acme", *headers]
    return {"acme-1.0.dist-info/METADATA": "\n".join(lines) + "\n"}


def read_entry_points(workspace: Workspace) -> tuple[str, EntryPointsFile]:
    """Return the path and the contents of entry_points.txt. A missing file is read as empty."""
    path = dist_info_file(workspace, "entry_points.txt")
    return path, EntryPointsFile.parse(workspace.get(path, b""))


class EntryPointEdit(MetadataEdit, frozen=True, kw_only=True):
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
