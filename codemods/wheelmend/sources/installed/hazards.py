"""What in an environment would defeat a mended wheel: exact pins, and copies that shadow it."""

from collections.abc import Iterable, Iterator
from posixpath import dirname, join

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.formats import headers
from wheelmend.sources.installed.filesystem import FileSystem
from wheelmend.sources.installed.installation import Installation
from wheelmend.sources.installed.search import Marker, project_of
from wheelmend.wheels.versions import lengthened, unmended


def breaking_pins(
    fs: FileSystem, markers: Iterable[Marker], package: str, version: Version
) -> Iterator[str]:
    """The dependants that accept this version, and would reject it with a longer local part."""
    version = unmended(version)
    longer = lengthened(version, "mend")
    for marker in markers:
        for line in _requirements(fs, marker) if project_of(marker.name) != package else ():
            if not canonicalize_name(line).startswith(package):
                continue
            try:
                requirement = Requirement(line)
            except InvalidRequirement:
                continue
            accepted = list(requirement.specifier.filter([version, longer], prereleases=True))
            if canonicalize_name(requirement.name) == package and accepted == [version]:
                yield f"{project_of(marker.name)} requires {line}"


def shadowing_copies(
    fs: FileSystem, installation: Installation, folders: Iterable[str]
) -> Iterator[str]:
    """Other copies of the installation's top-level modules in these folders."""
    entrances = {
        path: member.file
        for path, member in installation.members.items()
        if path.endswith(".py") and path.partition("/")[2] in ("", "__init__.py") and member.file
    }
    for folder in folders:
        for path, ours in entrances.items():
            other = fs.file(join(folder, path))
            if other and not fs.same(dirname(other.location), dirname(ours.location)):
                yield other.location.removesuffix("/__init__.py")


def _requirements(fs: FileSystem, marker: Marker) -> list[str]:
    if marker.name.endswith(".dist-info"):
        return headers.get_all(fs.text(f"{marker.path}/METADATA").encode(), "Requires-Dist")
    info = f"{marker.path}/EGG-INFO" if marker.name.endswith(".egg") else marker.path
    return fs.text(f"{info}/requires.txt").splitlines()
