"""Decides what `import` loads: the files under test, and never an installed copy or our own."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

# Audit events that open a file, each with the position of the argument that names it.
_OPENS_A_FILE = {"open": 0, "ctypes.dlopen": 0, "import": 1, "os.link": 0, "shutil.copyfile": 0}
_STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork"}
# pytest's dependencies that a package may use too. It must get the interpreter's own copies.
_SHARED = ("packaging", "pygments", "tomli", "typing_extensions")


class OwnModules:
    """Finds the package's modules under `root`, and nowhere else.

    `names` holds its outermost packages and modules. A namespace package is not among them, since
    other distributions share it.
    """

    def __init__(self, root: Path, names: Collection[str]) -> None:
        self._root = root
        self._names = frozenset(names)

    def __contains__(self, module: object) -> bool:
        parts = str(module).split(".")
        return any(".".join(parts[: end + 1]) in self._names for end in range(len(parts)))

    def install(self) -> None:
        """Put this finder first, and forget the package's modules that are already imported."""
        for module in [name for name in sys.modules if name in self]:
            del sys.modules[module]  # a .pth file or pytest has imported the installed copy
        sys.meta_path.insert(0, self)
        sys.path.insert(0, str(self._root))
        search_path = [str(self._root)]  # for the processes that the check starts
        if os.environ.get("PYTHONPATH"):
            search_path.append(os.environ["PYTHONPATH"])
        os.environ["PYTHONPATH"] = os.pathsep.join(search_path)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        """Return the spec of one of the package's modules, or None for any other module."""
        if name not in self:
            return None
        if name in self._names:
            path = [str(self._root.joinpath(*name.split(".")[:-1]))]
        spec = PathFinder.find_spec(name, path)
        if spec is None and self._is_installed_elsewhere(name):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec

    def _is_installed_elsewhere(self, name: str) -> bool:
        """Return whether another finder, such as an editable install's, has this module."""
        parent = sys.modules.get(name.rpartition(".")[0])
        path = getattr(parent, "__path__", None)
        for finder in sys.meta_path:
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path)
            if spec and spec.has_location:
                return True
        return False


def on_native_use(root: Path, callback: Callable[[], None]) -> None:
    """Call `callback` before a shared library under `root` is opened, or a program is started."""
    prefix = f"{root}{os.sep}"

    def watch(event: str, arguments: tuple[object, ...]) -> None:
        if event in _STARTS_A_PROGRAM:
            callback()
        elif event in _OPENS_A_FILE:
            file = arguments[_OPENS_A_FILE[event]]
            if isinstance(file, (str, bytes, os.PathLike)):
                path = Path(os.fsdecode(file))
                if ".so" in path.suffixes and str(path.resolve()).startswith(prefix):
                    callback()

    sys.addaudithook(watch)


def import_lent_pytest(folder: Path) -> None:
    """Import pytest from a folder. Later imports use the folder only as a last resort."""
    known = set(sys.modules)
    setting = sys.dont_write_bytecode
    sys.dont_write_bytecode = False  # the next check then starts sooner
    sys.path.insert(0, str(folder))
    import_module("pytest")
    sys.path.append(sys.path.pop(0))
    sys.dont_write_bytecode = setting
    for name in set(sys.modules) - known:
        if name.partition(".")[0] in _SHARED:
            del sys.modules[name]
