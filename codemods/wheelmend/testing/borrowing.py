"""Imports the pytest that wheelmend lends to an interpreter that has none."""

from __future__ import annotations

import sys
from importlib import import_module
from pathlib import Path

# pytest's dependencies that a package may use too. It must get the interpreter's own copies.
_SHARED = ("packaging", "pygments", "tomli", "typing_extensions")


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
