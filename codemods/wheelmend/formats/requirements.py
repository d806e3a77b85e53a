"""Read a package's requirements, even those that pip rejects, from METADATA or requires.txt."""

import re
from contextlib import suppress

from packaging.markers import InvalidMarker, Marker
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from wheelmend.formats import headers
from wheelmend.formats.headers import HeaderFile, get_all
from wheelmend.formats.text import to_text

_NAME_AND_EXTRAS = re.compile(r"[A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?(?:\s*\[[\w\s.,-]*\])?", re.ASCII)
_EXTRA = re.compile(r"""extra\s*==\s*['"]([\w.-]+)['"]""")


class RejectedRequirement(Requirement):
    """A requirement that pip no longer accepts, such as `PyYAML (>=5.1.*)`.

    It has its name, its extras and its marker, but no versions. It equals no valid requirement.

    Attributes:
        text: The requirement as it is written.
        has_invalid_marker: Whether the marker is invalid too. Then `marker` has only its extras.
    """

    def __init__(self, text: str, name_and_extras: str) -> None:
        super().__init__(name_and_extras)
        self.text = text
        self.has_invalid_marker = False
        marker = text.partition(";")[2].strip()
        try:
            self.marker = Marker(marker) if marker else None
        except InvalidMarker:
            self.has_invalid_marker = True
            in_extras = " or ".join(f'extra == "{name}"' for name in _EXTRA.findall(marker))
            self.marker = Marker(in_extras) if in_extras else None

    def __str__(self) -> str:
        return self.text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RejectedRequirement) and other.text == self.text

    def __hash__(self) -> int:
        return hash(self.text)


def read_requirement(text: str) -> Requirement | None:
    """Return a requirement, even one that pip rejects, or None if it does not start with a name."""
    with suppress(InvalidRequirement):
        return Requirement(text)
    start = _NAME_AND_EXTRAS.match(text)
    if start is not None:
        with suppress(InvalidRequirement):
            return RejectedRequirement(text, start[0])
    return None


def extras_of(requirement: Requirement) -> list[str]:
    """Return the extras of the package that ask for this requirement."""
    marker = str(requirement.marker or "")
    return [canonicalize_name(name) for name in _EXTRA.findall(marker)]


def pip_refusals(metadata: bytes) -> list[str]:
    """Return a warning for each thing in METADATA that makes pip refuse the wheel."""
    warnings = []
    try:
        metadata.decode()
    except UnicodeDecodeError:
        warnings.append("pip refuses this wheel: its METADATA is not UTF-8.")
    for text in get_all(metadata, "Requires-Dist"):
        try:
            Requirement(text)
        except InvalidRequirement:
            warnings.append(
                f"pip 24.1 and later refuse this wheel: the requirement `{text}` is invalid. "
                "`change_requirement` or `remove_requirement` can fix it."
            )
    return warnings


def with_requires_txt(pkg_info: bytes, requires_txt: bytes) -> bytes:
    """Return PKG-INFO as a wheel's METADATA, with the requirements and extras of requires.txt.

    setuptools kept them there before version 68.2.
    A PKG-INFO that lists requirements itself is returned as it is.
    """
    if not requires_txt.strip() or headers.get(pkg_info, "Requires-Dist"):
        return pkg_info
    if headers.get(pkg_info, "Metadata-Version").startswith("1."):
        # Extras need version 2.1 of the format.
        pkg_info = headers.with_header(pkg_info, "Metadata-Version", "2.1")

    requirements, extras = _parse_requires_txt(to_text(requires_txt))
    declared = {canonicalize_name(extra) for extra in headers.get_all(pkg_info, "Provides-Extra")}
    metadata = HeaderFile.parse(pkg_info)
    for extra in sorted(extras):
        if canonicalize_name(extra) not in declared:
            metadata.add("Provides-Extra", extra)
    for requirement in requirements:
        metadata.add("Requires-Dist", requirement)
    return metadata.to_bytes()


def _parse_requires_txt(text: str) -> tuple[list[str], set[str]]:
    """Return the requirements with their markers, and the names of the extras.

    A section is named `[extra]`, `[:marker]` or `[extra:marker]`.
    """
    requirements = []
    extras = set()
    extra = marker = ""
    for raw_line in text.splitlines():
        line = raw_line.strip()
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            if extra:
                extras.add(extra)
        elif line and not line.startswith("#"):
            requirements.append(_with_condition(line, extra, marker))
    return requirements, extras


def _with_condition(requirement: str, extra: str, marker: str) -> str:
    """Return the requirement with the condition of its section as a marker."""
    if extra and marker:
        condition = f'({marker}) and extra == "{extra}"'
    elif extra:
        condition = f'extra == "{extra}"'
    elif marker:
        condition = marker
    else:
        return requirement
    separator = " ; " if "@" in requirement else "; "  # A URL ends only at a space.
    return requirement + separator + condition
