"""What the metadata operations share. METADATA is edited as bytes, and only in its headers."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta
from packaging.utils import canonicalize_name

from wheelmend.editing.edit import Edit, Payloads, Text
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError, did_you_mean
from wheelmend.formats.text import newline_of

if TYPE_CHECKING:
    from packaging.requirements import Requirement

_HEADER = re.compile(rb"(?P<name>[!-9;-~]+):[ \t]*(?P<value>.*(?:\n[ \t].*)*)\n?")
_EXTRA = re.compile(r'extra == "([^"]*)"')


def dist_info_file(workspace: Workspace, name: str) -> str:
    """The path of a file in the top-level `.dist-info`, whether or not it exists yet."""
    return workspace.select(["*.dist-info/METADATA"])[0].removesuffix("METADATA") + name


def parse_requirement(text: str) -> "Requirement":
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(text)
    except InvalidRequirement as error:
        reason, _, pointer = str(error).partition("\n")
        raise SpecError(
            f"this is not a requirement: {reason}",
            details=pointer,
            hint="Write it as for pip: `torch>=2.5`.",
        ) from None


def extras_of(requirement: "Requirement") -> list[str]:
    """The extras of the package that ask for this requirement."""
    return [canonicalize_name(name) for name in _EXTRA.findall(str(requirement.marker or ""))]


@dataclass
class Metadata:
    """The headers of METADATA, each as its own bytes, and the description below them."""

    workspace: Workspace
    path: str
    headers: list[bytes]
    body: bytes

    @classmethod
    def of(cls, workspace: Workspace) -> "Metadata":
        path = dist_info_file(workspace, "METADATA")
        source, headers, position = workspace.read(path), [], 0
        while found := _HEADER.match(source, position):
            headers.append(found[0])
            position = found.end()
        return cls(workspace, path, headers, source[position:])

    def values(self, name: str) -> dict[int, str]:
        """By position: the values of the headers with this name."""
        return {
            index: " ".join(header.partition(b":")[2].decode(errors="replace").split())
            for index, header in enumerate(self.headers)
            if header.lower().startswith(f"{name.lower()}:".encode())
        }

    def requirements(self) -> dict[int, "Requirement"]:
        found = {}
        for index, value in self.values("Requires-Dist").items():
            try:
                found[index] = parse_requirement(value)
            except SpecError:
                continue  # upstream's own oddity, which no edit can name
        return found

    def set(self, index: int, name: str, value: str) -> None:
        self.headers[index] = f"{name}: {value}".encode() + newline_of(self.headers[0])

    def add(self, name: str, value: str) -> None:
        """Add a header below the others of its name."""
        index = max(self.values(name), default=len(self.headers) - 1) + 1
        if not self.headers[index - 1].endswith(b"\n"):
            self.headers[index - 1] += newline_of(self.headers[0])
        self.headers.insert(index, b"")
        self.set(index, name, value)

    def save(self) -> None:
        self.workspace.write(self.path, b"".join(self.headers) + self.body)


class RequirementEdit(Edit, frozen=True, kw_only=True):
    """An edit of the requirements on one project."""

    name: Annotated[Text, Meta(description="The required project, in any spelling.")]
    extra: Annotated[
        Text | None,
        Meta(description='The lines of this extra, or all with `"*"`. Default: those of none.'),
    ] = None

    def check(self, payloads: Payloads) -> None:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", self.name, re.ASCII):
            raise SpecError(
                f"`{self.name}` is not a project's name",
                where="`name`",
                hint="Write the name alone.",
            )

    def lines(self, metadata: Metadata) -> dict[int, "Requirement"]:
        return {
            index: requirement
            for index, requirement in metadata.requirements().items()
            if canonicalize_name(requirement.name) == canonicalize_name(self.name)
            and (self.extra == "*" or self._is_of_extra(extras_of(requirement)))
        }

    def missing(self, metadata: Metadata) -> PatchError:
        known = list(metadata.requirements().values())
        others = [
            str(one) for one in known if canonicalize_name(one.name) == canonicalize_name(self.name)
        ]
        under = f"the extra `{self.extra}`" if self.extra else "the package itself"
        return PatchError(
            f"{under} does not require `{self.name}`",
            where=metadata.path,
            details="\n".join(f"Requires-Dist: {line}" for line in others),
            hint="Check `extra`."
            if others
            else did_you_mean(self.name, [one.name for one in known]),
        )

    def _is_of_extra(self, extras: list[str]) -> bool:
        return canonicalize_name(self.extra) in extras if self.extra else not extras


def example_metadata(*headers: str) -> dict[str, str]:
    return {
        "acme-1.0.dist-info/METADATA": "".join(f"{line}\n" for line in ("Name: acme", *headers))
    }
