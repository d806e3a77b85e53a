"""The release that patches are planned on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from packaging.version import Version

from wheelmend.planner.result import Plan

FilesT = TypeVar("FilesT", bound=Mapping[str, bytes], covariant=True)


@dataclass(frozen=True)
class Release(Generic[FilesT]):
    """One release of a package.

    Attributes:
        version: Selects the patches and their edits.
        files: The files by their path, such as an open wheel. Only named files are read.
        backports: Returns the files of another release, given its version.
        built_with: The plan for the project, if the files were built from an edited one.
        is_project: Whether the files are a project that is not built yet. It gets the
            `before_build` edits, and a built release gets all the others.
        python: The version of Python that will run the files, if the user or the source says.
    """

    version: Version
    files: FilesT
    backports: Callable[[str], Mapping[str, bytes]] | None = None
    built_with: Plan = field(default_factory=lambda: Plan((), {}))
    is_project: bool = False
    python: tuple[int, int] | None = None
