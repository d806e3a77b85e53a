"""A mapping of files with changes laid over them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, runtime_checkable

from wheelmend.editing.globs import matching
from wheelmend.formats.paths import installed_path

LIBRARY_GLOB = "*.data/p???lib/**"


class LibraryFiles:
    """Maps the path that a file is installed at to its path in the wheel.

    An installer puts `.data/purelib` and `.data/platlib` beside the top-level files. So a spec
    leaves that folder out, and then fits the wheel, its next release and an installed copy alike.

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


@runtime_checkable
class HasModes(Protocol):
    """Files that know their execute bits. A distribution does, and a plain mapping does not."""

    def is_executable(self, path: str) -> bool: ...


class LazyContent(Protocol):
    """A file's content that becomes bytes only when it is read, such as a syntax tree."""

    @property
    def source(self) -> bytes: ...


@dataclass(eq=False, repr=False)
class Overlay(Mapping[str, bytes]):
    """Files by path, as they are after some changes. Nothing is copied or read in advance.

    A file under `.data/purelib` or `.data/platlib` also answers to its installed path.

    Attributes:
        upstream: The files before the changes.
        changes: The new content of each changed path, or None if the file is deleted.
        executable: The new execute bit of each path whose bit is set or cleared.
    """

    upstream: Mapping[str, bytes]
    changes: Mapping[str, bytes | LazyContent | None] = field(default_factory=dict)
    executable: Mapping[str, bool] = field(default_factory=dict)

    @cached_property
    def _library(self) -> LibraryFiles:
        has_library = bool(matching(LIBRARY_GLOB, self.upstream))
        return LibraryFiles(self.upstream if has_library else ())

    def stored_path(self, path: str) -> str:
        """Return the path at which the wheel stores a file, given that or its installed path."""
        if path in self.changes:
            return path
        # Most wheels have no library folder, and then a path that is there needs no search.
        if not isinstance(self.upstream, Overlay) and path in self.upstream:
            return path
        return self._library.stored_path(path)

    def __getitem__(self, path: str) -> bytes:
        path = self.stored_path(path)
        if path not in self.changes:
            return self.upstream[path]
        content = self.changes[path]
        if content is None:
            raise KeyError(path)
        return content if isinstance(content, bytes) else content.source

    def __contains__(self, path: object) -> bool:
        path = self.stored_path(str(path))
        if path in self.changes:
            return self.changes[path] is not None
        return path in self.upstream

    def __iter__(self) -> Iterator[str]:
        every_path = dict.fromkeys([*self.upstream, *self.changes])
        return (path for path in every_path if self.changes.get(path, b"") is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def is_executable(self, path: str) -> bool:
        """Return whether the file has its execute bit set."""
        path = self.stored_path(path)
        if path in self.executable:
            return self.executable[path]
        if path in self.upstream and isinstance(self.upstream, HasModes):
            return self.upstream.is_executable(path)
        return False

    def matching(self, glob: str) -> set[str]:
        """Return the paths of the files that match a glob."""
        found = matching(glob, self.upstream) | matching(glob, self.changes)
        installed = [*self._library.stored, *map(installed_path, self.changes)]
        found |= set(map(self.stored_path, matching(glob, installed)))
        return {path for path in found if path in self}

    def copy(self) -> "Overlay":
        """Return the files as they are now. Later changes to this overlay do not show in it."""
        return Overlay(self.upstream, dict(self.changes), dict(self.executable))

    def written_since(self, earlier: "Overlay") -> tuple[str, ...]:
        """Return the paths that were written or deleted since `earlier` was copied from this."""
        return tuple(
            path
            for path, content in self.changes.items()
            if path not in earlier.changes or earlier.changes[path] is not content
        )


def overlaid(
    files: Mapping[str, bytes],
    changes: Mapping[str, bytes | None],
    executable: Mapping[str, bool] | None = None,
) -> Overlay:
    """Return files with more changes. There stays one layer: each more would double a lookup."""
    under = files if isinstance(files, Overlay) else Overlay(files)
    modes = {**under.executable, **(executable or {})}
    return Overlay(under.upstream, {**under.changes, **changes}, modes)
