"""Makes `import` give the files under test, whatever copy the interpreter has installed."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

_OPENS_A_FILE = {"open": 0, "ctypes.dlopen": 0, "import": 1, "os.link": 0, "shutil.copyfile": 0}
_STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork"}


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
        for module in [name for name in sys.modules if name in self]:
            del sys.modules[module]  # a .pth file or pytest has imported the installed copy
        sys.meta_path.insert(0, self)
        sys.path.insert(0, str(self._root))
        for_children = [str(self._root), *filter(None, [os.environ.get("PYTHONPATH")])]
        os.environ["PYTHONPATH"] = os.pathsep.join(for_children)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if name not in self:
            return None
        if name in self._names:
            path = [str(self._root.joinpath(*name.split(".")[:-1]))]
        spec = PathFinder.find_spec(name, path)
        if spec is None and self._is_installed_elsewhere(name):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return spec

    def _is_installed_elsewhere(self, name: str) -> bool:
        """Whether a later finder, such as an editable install's, would supply another copy."""
        parent = sys.modules.get(name.rpartition(".")[0])
        path = getattr(parent, "__path__", None)
        finders = (one for one in sys.meta_path if one is not self and hasattr(one, "find_spec"))
        specs = (finder.find_spec(name, path) for finder in finders)
        return any(spec and spec.has_location for spec in specs)


def on_native_use(root: Path, react: Callable[[], None]) -> None:
    """Call `react` before a shared library under `root` is used, or another program might."""
    prefix = f"{root}{os.sep}"

    def watch(event: str, arguments: tuple[object, ...]) -> None:
        if event in _STARTS_A_PROGRAM:
            react()
        elif event in _OPENS_A_FILE:
            file = arguments[_OPENS_A_FILE[event]]
            if isinstance(file, (str, bytes, os.PathLike)):
                path = Path(os.fsdecode(file))
                if ".so" in path.suffixes and str(path.resolve()).startswith(prefix):
                    react()

    sys.addaudithook(watch)
