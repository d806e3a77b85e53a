"""Unpacks upstream and the fixed wheel side by side, as an installer would."""

import shutil
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path

from wheelmend.formats.paths import installed_path
from wheelmend.wheels.reader import Wheel

_LARGE_LIBRARY_BYTES = 1 << 20
_MODULE_SUFFIXES = (".py", ".pyc", ".so")


class Side(str, Enum):
    """Whose files a check runs against."""

    UPSTREAM = "upstream"
    FIXED = "fixed"

    @property
    def in_words(self) -> str:
        """Where a check runs, for a message."""
        return "on upstream" if self is Side.UPSTREAM else "on the fixed wheel"


class Sides:
    """The unpacked files of both sides, under `folder`. Unchanged files are unpacked once.

    Shared libraries are most of a large wheel, and few checks can load them. So the large ones
    are empty files until `unpack_libraries` is called.
    """

    def __init__(self, upstream: Wheel, mended: Wheel, folder: Path) -> None:
        self._wheels = {Side.UPSTREAM: upstream, Side.FIXED: mended}
        self.folder = folder
        self.has_empty_libraries = False
        for side, wheel in self._wheels.items():
            for parent in {self._path_on_disk(side, path).parent for path in wheel}:
                parent.mkdir(parents=True, exist_ok=True)
            for path in wheel:
                is_large = _is_large_library(wheel, path)
                self.has_empty_libraries |= is_large
                if side is Side.FIXED and self._is_unchanged(path):
                    _link_or_copy(
                        self._path_on_disk(Side.UPSTREAM, path), self._path_on_disk(side, path)
                    )
                elif is_large:
                    self._path_on_disk(side, path).touch()
                else:
                    self._unpack(side, path)
        self._stamps = self._stamp_files()

    def written_to(self) -> list[str]:
        """Return the files that have changed since they were unpacked."""
        now = self._stamp_files()
        return sorted(
            {path for (side, path), old in self._stamps.items() if now[side, path] != old}
        )

    def _stamp_files(self) -> dict[tuple[Side, str], int | None]:
        stamps: dict[tuple[Side, str], int | None] = {}
        for side, wheel in self._wheels.items():
            for path in wheel:
                if not _is_large_library(wheel, path):  # We fill those ourselves.
                    file = self._path_on_disk(side, path)
                    stamps[side, path] = file.stat().st_mtime_ns if file.exists() else None
        return stamps

    def root(self, side: Side) -> Path:
        """Return the folder that holds a side's files."""
        return self.folder / side.value

    def unpack_libraries(self) -> None:
        """Fill the empty shared libraries. It is done in place, since other checks may run."""
        for side, wheel in self._wheels.items():
            for path in wheel:
                # A link to upstream's file is filled with it.
                if (
                    _is_large_library(wheel, path)
                    and not self._path_on_disk(side, path).stat().st_size
                ):
                    self._unpack(side, path)
        self.has_empty_libraries = False

    def outermost_modules(self) -> list[str]:
        """Return the names of the outermost packages and modules of both sides.

        A module that only one side has must not be imported from an installed copy on the other.
        """
        names: set[str] = set()
        for wheel in self._wheels.values():
            names.update(_outermost_modules(map(installed_path, wheel)))
        return sorted(names)

    def _path_on_disk(self, side: Side, path: str) -> Path:
        return self.root(side) / installed_path(path)

    def _unpack(self, side: Side, path: str) -> None:
        wheel = self._wheels[side]
        target = self._path_on_disk(side, path)
        with target.open("wb") as file:
            file.writelines(wheel.pieces(path))
        if wheel.is_executable(path):
            target.chmod(0o755)

    def _is_unchanged(self, path: str) -> bool:
        old = self._wheels[Side.UPSTREAM].members.get(path)
        new = self._wheels[Side.FIXED].members.get(path)
        if old is None or new is None:
            return False
        return (old.crc, old.size, old.executable) == (new.crc, new.size, new.executable)


def _is_large_library(wheel: Wheel, path: str) -> bool:
    return wheel.members[path].size >= _LARGE_LIBRARY_BYTES and ".so" in Path(path).suffixes


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # not every file system has links
        shutil.copy(source, target)


def _outermost_modules(paths: Iterable[str]) -> Iterator[str]:
    """Yield each module's outermost regular package, or the module itself if it is in none."""
    modules = set()
    for path in paths:
        if path.endswith(_MODULE_SUFFIXES):
            *folders, filename = path.split("/")
            modules.add((*folders, filename.partition(".")[0]))
    for parts in modules:
        end = 1
        while end < len(parts) and (*parts[:end], "__init__") not in modules:
            end += 1
        yield ".".join(parts[:end])
