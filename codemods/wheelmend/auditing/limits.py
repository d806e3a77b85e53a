"""A package's requirement on a dependency: which releases it admits, and its narrowing."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelmend.analysis.packages import Package
from wheelmend.auditing.finding import EditKeys, Finding
from wheelmend.formats.headers import HeaderFile
from wheelmend.formats.paths import top_folders
from wheelmend.formats.requirements import read_requirement


class Declared(NamedTuple):
    """A `Requires-Dist`, with its file and line."""

    path: str
    line: int
    requirement: Requirement


def requirements_of(package: Package) -> list[Declared]:
    declared = []
    for folder in top_folders(package.files, ".dist-info"):
        path = f"{folder}/METADATA"
        file = HeaderFile.parse(package.files.get(path, b""))
        for index, text in file.values("Requires-Dist").items():
            if requirement := read_requirement(text):
                line = b"".join(file.headers[:index]).count(b"\n") + 1
                declared.append(Declared(path, line, requirement))
    return declared


@dataclass(frozen=True)
class Fit:
    """How a package fares with one release of a dependency.

    Attributes:
        admitted: Whether the package's requirement lets an installer choose it.
        errors: What cannot work with it, and is not wrong without it too.
        unread: Why the release could not be read, if it could not.
    """

    version: Version
    admitted: bool
    errors: tuple[Finding, ...] = ()
    unread: str | None = None


@dataclass(frozen=True)
class Limits:
    """The specifiers of a package's requirements on one project. There may be none, or several."""

    name: str
    specifiers: frozenset[SpecifierSet]

    @classmethod
    def of(cls, package: Package, name: str) -> "Limits":
        requirements = (line.requirement for line in requirements_of(package))
        own = (found for found in requirements if canonicalize_name(found.name) == name)
        return cls(name, frozenset(requirement.specifier for requirement in own))

    def admits(self, version: Version) -> bool:
        found = [limit.contains(version, prereleases=True) for limit in self.specifiers]
        return any(found or [True])

    def edit(self, clauses: Sequence[str], keeping: Version) -> EditKeys | None:
        """Return the edit that adds clauses, and drops those that they outdo or `keeping` fails.

        Return None if the requirements differ, as one edit would make them the same.
        """
        if not self.specifiers:
            return {"op": "add_requirement", "requirement": self.name + ",".join(clauses)}
        if len(self.specifiers) > 1:
            return None
        (old,) = self.specifiers
        bounds = {clause[0] for clause in clauses} - {"!"}
        kept = [
            str(clause)
            for clause in old
            if clause.operator[0] not in bounds and clause.contains(keeping, prereleases=True)
        ]
        ordered = sorted([*kept, *clauses], key=lambda clause: "=~><!".index(clause[0]))
        to = self.name + ",".join(ordered)
        return {"op": "change_requirement", "name": self.name, "extra": "*", "to": to}


def clauses_for(good: Collection[Version], bad: Collection[Version]) -> list[str]:
    """Return the clauses that keep out the bad releases, and all beyond them."""
    first, last = min(good), max(good)
    clauses = [f">={first.public}"] if min(bad) < first else []
    clauses += [f"<{version.public}" for version in sorted(bad) if version > last][:1]
    return clauses + [f"!={version.public}" for version in sorted(bad) if first < version < last]
