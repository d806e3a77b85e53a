"""Unpacks upstream and the fixed wheel side by side, as an installer would, but lazily."""

import shutil
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path

from wheelmend.formats.paths import installed_path
from wheelmend.wheels.reader import Wheel

_LARGE_LIBRARY = 1 << 20
_MODULE_SUFFIXES = (".py", ".pyc", ".so")


class Side(str, Enum):
    """Whose files a check runs against."""

    UPSTREAM = "upstream"
    FIXED = "fixed"


class Sides:
    """Both sides' files, under `folder`. A file that is the same on both is unpacked once.

    Shared libraries are most of a large wheel, and few checks can load them. So the large ones
    stand as empty files, and the sides are `hollow`, until `fill` is called.
    """

    def __init__(self, upstream: Wheel, mended: Wheel, folder: Path) -> None:
        self._wheels = {Side.UPSTREAM: upstream, Side.FIXED: mended}
        self._folder = folder
        self.hollow = False
        for side, wheel in self._wheels.items():
            for parent in {self._place(side, path).parent for path in wheel}:
                parent.mkdir(parents=True, exist_ok=True)
            for path in wheel:
                if _is_large_library(wheel, path):
                    self._place(side, path).touch()
                    self.hollow = True
                else:
                    self._unpack(side, path)

    def root(self, side: Side) -> Path:
        return self._folder / side.value

    def fill(self) -> None:
        for side, wheel in self._wheels.items():
            for path in wheel:
                if _is_large_library(wheel, path):
                    self._place(side, path).unlink()
                    self._unpack(side, path)
        self.hollow = False

    def outermost_modules(self) -> list[str]:
        """Of either side: a module that only one has must not come from an installed copy."""
        wheels = self._wheels.values()
        return sorted({name for wheel in wheels for name in _outermost(map(installed_path, wheel))})

    def _place(self, side: Side, path: str) -> Path:
        return self.root(side) / installed_path(path)

    def _unpack(self, side: Side, path: str) -> None:
        wheel, target = self._wheels[side], self._place(side, path)
        if side is Side.FIXED and self._is_unchanged(path):
            _link_or_copy(self._place(Side.UPSTREAM, path), target)
            return
        with target.open("wb") as file:
            file.writelines(wheel.pieces(path))
        if wheel.is_executable(path):
            target.chmod(0o755)

    def _is_unchanged(self, path: str) -> bool:
        old, new = (wheel.members.get(path) for wheel in self._wheels.values())
        if old is None or new is None:
            return False
        return (old.crc, old.size, old.executable) == (new.crc, new.size, new.executable)


def _is_large_library(wheel: Wheel, path: str) -> bool:
    return wheel.members[path].size >= _LARGE_LIBRARY and ".so" in Path(path).suffixes


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # not every file system has links
        shutil.copy(source, target)


def _outermost(paths: Iterable[str]) -> Iterator[str]:
    """For each module, the first regular package on the way to it, or else the module itself."""
    modules = [path for path in paths if path.endswith(_MODULE_SUFFIXES)]
    names = {
        (*folders, file.partition(".")[0]) for *folders, file in (m.split("/") for m in modules)
    }
    for name in names:
        packages = (name[:end] for end in range(1, len(name)) if (*name[:end], "__init__") in names)
        yield ".".join(next(packages, name))
