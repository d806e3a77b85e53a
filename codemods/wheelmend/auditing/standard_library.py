"""Says what the standard library of each Python has on Linux, going by typeshed."""

import warnings
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from wheelmend.analysis.pythons import THIS_PYTHON, Python

if TYPE_CHECKING:  # a build does without it
    from typeshed_client import SearchContext

_PYTHONS: list[Python] = [(3, minor) for minor in range(8, 16)]
_OLDEST_DESCRIBED: Python = (3, 10)
# Programs and other interpreters add names to the first two. The others act when imported.
_NEVER_ASKED = frozenset({"sys", "builtins", "antigravity", "this"})


@cache
def is_standard(module: str) -> bool:
    """Return whether any Python has this module."""
    parent = module.rpartition(".")[0]
    if not module or (parent and not is_standard(parent)):
        return False
    return any(_has(module, None, python) for python in _PYTHONS)


@cache
def pythons_instead(module: str, name: str | None, python: Python) -> list[Python] | None:
    """Return the Pythons that have a module or a name in it, or None if this one may have it."""
    if _has(module, name, python) or (name and not _has(module, None, python)):
        return None
    if name and not _has(module, name, THIS_PYTHON) and _may_exist_here(module, name):
        return None  # typeshed leaves out some names, such as what a module imports for itself
    having = [other for other in _PYTHONS if _has(module, name, other)]
    is_long_gone = name and python >= _OLDEST_DESCRIBED and _is_long_gone(module, name)
    return having if having or is_long_gone else None


def _is_long_gone(module: str, name: str) -> bool:
    """Return whether a name that typeshed never lists is absent, as `collections.Mapping` is."""
    if name.isupper() or not _has(module, None, THIS_PYTHON):  # A constant may depend on the build.
        return False
    return not any(name in _names_in(module, THIS_PYTHON, other) for other in ("win32", "darwin"))


def _may_exist_here(module: str, name: str) -> bool:
    """Return whether this Python has a name in a standard module, or that cannot be asked."""
    if module in _NEVER_ASKED or "._" in f".{module}.{name}":
        return True
    if not _has(module, None, THIS_PYTHON):  # What `import` finds then is not the standard one.
        return False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = import_module(module)
            is_submodule = hasattr(found, "__path__") and find_spec(f"{module}.{name}")
            return bool(is_submodule) or hasattr(found, name)
    except ImportError:
        return True


@cache
def _has(module: str, name: str | None, python: Python) -> bool:
    from typeshed_client import get_stub_file

    if name:
        return name in _names_in(module, python) or _has(f"{module}.{name}", None, python)
    return get_stub_file(module, search_context=_context(python, "linux")) is not None


@cache
def _names_in(module: str, python: Python, platform: str = "linux") -> frozenset[str]:
    from typeshed_client import get_stub_names

    names = get_stub_names(module, search_context=_context(python, platform)) or {}
    return frozenset(name for name, stub in names.items() if stub.is_exported)


@cache
def _context(python: Python, platform: str) -> "SearchContext":
    from typeshed_client import get_search_context

    return get_search_context(version=python, search_path=[], platform=platform)
