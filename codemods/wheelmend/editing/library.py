"""Find the files that a wheel stores under `.data/purelib` or `.data/platlib`.

An installer puts them beside the wheel's top-level files. So a spec names them without that
folder, and then fits the wheel, its next release and an installed copy alike.
"""

from collections.abc import Iterable

from wheelmend.formats.paths import installed_path

LIBRARY_GLOB = "*.data/p???lib/**"


class LibraryFiles:
    """Maps the path that a file is installed at to its path in the wheel.

    Attributes:
        stored: The path in the wheel of each file in a library folder, by its installed path.
    """

    def __init__(self, paths: Iterable[str]) -> None:
        self.stored: dict[str, str] = {}
        self._folder_of_package: dict[str, str] = {}
        at_the_top = set()
        for path in sorted(paths):
            installed = installed_path(path)
            if installed == path:
                at_the_top.add(path)
                continue
            self.stored[installed] = path
            self._folder_of_package[_package(installed)] = path.removesuffix(installed)
        for path in at_the_top:
            self.stored.pop(path, None)
            self._folder_of_package.pop(_package(path), None)

    def stored_path(self, path: str) -> str:
        """Return a file's path in the wheel. A new file goes where the rest of its package is."""
        if path in self.stored:
            return self.stored[path]
        return self._folder_of_package.get(_package(path), "") + path


def _package(path: str) -> str:
    return path.partition("/")[0]
