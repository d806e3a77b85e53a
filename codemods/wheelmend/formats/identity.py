"""Keeps what METADATA says about its own wheel true: the version, and the names to import."""

import re
from collections.abc import Iterable

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.formats import headers
from wheelmend.formats.paths import installed_path
from wheelmend.formats.requirements import read_requirement

_MODULE = re.compile(r"(\w+(?:/\w+)*)(?:\.py|\.pyc|(?:\.[\w-]+)?\.(?:so|pyd))")


def with_version(metadata: bytes, old: Version, new: Version) -> bytes:
    """Return METADATA with a new version, also where an extra pins the package itself.

    `Requires-Dist: torch[cuda]==1.0+cpu; extra == "all"` would reject the new version.
    """
    file = headers.HeaderFile.parse(headers.with_header(metadata, "Version", str(new)))
    name = canonicalize_name(headers.get(metadata, "Name"))
    for index, text in file.values("Requires-Dist").items():
        if not canonicalize_name(text).startswith(name):  # quicker than parsing each line
            continue
        requirement = read_requirement(text)
        if requirement and canonicalize_name(requirement.name) == name:
            for pin in requirement.specifier:
                if list(pin.filter([old, new], prereleases=True)) == [old]:
                    spelled = rf"({pin.operator}\s*){re.escape(pin.version)}".encode()
                    new_pin = rf"\g<1>{new}".encode()
                    file.headers[index] = re.sub(spelled, new_pin, file.headers[index], count=1)
    return file.to_bytes()


def with_import_names(metadata: bytes, before: Iterable[str], after: Iterable[str]) -> bytes:
    """Return METADATA whose `Import-Name` (PEP 794) follows the files that came and went."""
    file = headers.HeaderFile.parse(metadata)
    if not file.values("Import-Name"):
        return metadata
    declared = _names_in(file, "Import-Name") | _names_in(file, "Import-Namespace")
    namespaces = _names_in(file, "Import-Namespace").values()
    old, new = _importable(before), _importable(after)
    added = sorted(
        name
        for name in new - old - set(declared.values())
        if name.rpartition(".")[0] in ("", *namespaces) and not name.endswith("__init__")
    )
    for index, name in sorted(declared.items(), reverse=True):
        if name in old - new or (added and not name):  # An empty field says "no names".
            del file.headers[index]
    for name in added:
        file.add("Import-Name", name)
    if not file.values("Import-Name"):
        file.add("Import-Name", "")
    return file.to_bytes()


def _names_in(file: headers.HeaderFile, field: str) -> dict[int, str]:
    """Return a field's names by their index, without `; private`."""
    return {index: text.partition(";")[0].strip() for index, text in file.values(field).items()}


def _importable(paths: Iterable[str]) -> set[str]:
    """Return the dotted name of each module and package among these files."""
    names: set[str] = set()
    for path in paths:
        if module := _MODULE.fullmatch(installed_path(path)):
            parts = module[1].split("/")
            names.update(".".join(parts[:end]) for end in range(1, len(parts) + 1))
    return names
