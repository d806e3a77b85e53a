"""Read requires.txt, where setuptools kept a project's requirements before version 68.2."""

from packaging.utils import canonicalize_name

from wheelmend.formats import headers
from wheelmend.formats.headers import HeaderFile
from wheelmend.formats.text import to_text


def with_requires_txt(pkg_info: bytes, requires_txt: bytes) -> bytes:
    """Return PKG-INFO as a wheel's METADATA, with the requirements and extras of requires.txt.

    A PKG-INFO that lists requirements itself is returned as it is.
    """
    if not requires_txt.strip() or headers.get(pkg_info, "Requires-Dist"):
        return pkg_info
    if headers.get(pkg_info, "Metadata-Version").startswith("1."):
        # Extras need version 2.1 of the format.
        pkg_info = headers.with_header(pkg_info, "Metadata-Version", "2.1")

    requirements, extras = _parse(to_text(requires_txt))
    declared = {canonicalize_name(extra) for extra in headers.get_all(pkg_info, "Provides-Extra")}
    metadata = HeaderFile.parse(pkg_info)
    for extra in sorted(extras):
        if canonicalize_name(extra) not in declared:
            metadata.add("Provides-Extra", extra)
    for requirement in requirements:
        metadata.add("Requires-Dist", requirement)
    return metadata.to_bytes()


def _parse(text: str) -> tuple[list[str], set[str]]:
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
