"""The interface to a package's files, whichever source they come from."""

from abc import abstractmethod
from collections.abc import Mapping

from packaging.tags import Tag
from packaging.version import Version


class Distribution(Mapping[str, bytes]):
    """A named, versioned, lazy mapping from each path inside the wheel to its bytes."""

    name: str
    version: Version
    tags: frozenset[Tag]
    dist_info: str

    @abstractmethod
    def is_executable(self, path: str) -> bool:
        """Return whether the file at this path has its execute bit set."""
