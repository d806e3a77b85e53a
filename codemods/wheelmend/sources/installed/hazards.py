"""Finds what would keep a mended wheel from taking effect: exact pins, and shadowing copies."""

import re
from collections.abc import Iterable, Iterator
from posixpath import dirname, join

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.formats import headers
from wheelmend.formats.requirements import with_requires_txt
from wheelmend.formats.versions import unmended, with_local_suffix
from wheelmend.sources.installed.filesystem import FileSystem
from wheelmend.sources.installed.installation import Installation
from wheelmend.sources.installed.search import InstallMarker

_TOP_LEVEL_MODULE = re.compile(r"[^/]+(\.py|/__init__\.py)")


def breaking_pins(
    fs: FileSystem, markers: Iterable[InstallMarker], package: str, version: Version
) -> Iterator[str]:
    """Describe each requirement that accepts this version, but would reject a mended one."""
    version = unmended(version)
    mended = with_local_suffix(version, "mend")
    for marker in markers:
        if marker.project == package:
            continue
        for line in _requirements(fs, marker):
            if not canonicalize_name(line).startswith(package):  # quicker than parsing each line
                continue
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            accepted = list(requirement.specifier.filter([version, mended], prereleases=True))
            if canonicalize_name(requirement.name) == package and accepted == [version]:
                yield f"{marker.project} requires {line}"


def shadowing_copies(
    fs: FileSystem, installation: Installation, folders: Iterable[str]
) -> Iterator[str]:
    """Yield the path of each other copy, in these folders, of a top-level module or package."""
    top_level = {}
    for path, member in installation.members.items():
        if member.file and _TOP_LEVEL_MODULE.fullmatch(path):
            top_level[path] = member.file
    for folder in folders:
        for path, ours in top_level.items():
            other = fs.file(join(folder, path))
            if other and not fs.same(dirname(other.location), dirname(ours.location)):
                yield other.location.removesuffix("/__init__.py")


def _requirements(fs: FileSystem, marker: InstallMarker) -> list[str]:
    """Return the requirements of an installed distribution."""
    if marker.name.endswith(".dist-info"):
        metadata = fs.read(f"{marker.path}/METADATA")
    else:
        info = f"{marker.path}/EGG-INFO" if marker.name.endswith(".egg") else marker.path
        metadata = with_requires_txt(fs.read(f"{info}/PKG-INFO"), fs.read(f"{info}/requires.txt"))
    return headers.get_all(metadata, "Requires-Dist")
