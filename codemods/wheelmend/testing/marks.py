"""What a check can say about itself."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

_Test = TypeVar("_Test", bound="Callable[..., Any]")


class MissingPackageError(ModuleNotFoundError):
    """The interpreter lacks a package that the check needs. `name` is what to install."""


def both_sides(test: _Test) -> _Test:
    """Mark a test that must pass on upstream too: it guards what the fix must leave alone."""
    import pytest

    marked: _Test = pytest.mark.both_sides(test)
    return marked


def needs(module: str, *, install: str | None = None) -> ModuleType:
    """Import a module without which the check cannot run: `yaml = needs("yaml", install="PyYAML")`.

    If it is missing, the check is reported as not run, with `install` as what to install.
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # it is there, and what it imports is not
        name = install or module.partition(".")[0]
        raise MissingPackageError(f"the check needs {name}", name=name) from None
