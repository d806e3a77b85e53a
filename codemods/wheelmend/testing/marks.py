"""Lets a check mark its tests, and name the packages that it needs."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar

_Test = TypeVar("_Test", bound="Callable[..., Any]")

NOTHING_TO_TEST = "nothing to test: "  # starts the reason of a skip by `only_if`


class MissingPackageError(ModuleNotFoundError):
    """The interpreter lacks a package that the check needs. `name` is what to install."""


def both_sides(test: _Test) -> _Test:
    """Mark a test that must pass on upstream too, because it guards what the fix must not change.

    Args:
        test: The test function. Use `both_sides` as its decorator.
    """
    import pytest

    marked: _Test = pytest.mark.both_sides(test)
    return marked


def only_if(condition: object, reason: str) -> Callable[[_Test], _Test]:
    """Mark a test that some releases have no code for. Any other skip makes a check `not_run`.

    Args:
        condition: Whether this release has what the test is about.
        reason: What the release lacks if the condition is false.
    """
    import pytest

    return pytest.mark.skipif(not condition, reason=NOTHING_TO_TEST + reason)


def needs(module: str, *, install: str | None = None) -> ModuleType:
    """Import and return a module that the check needs.

    If it is missing, the check is reported as not run.
    For example: `yaml = needs("yaml", install="PyYAML")`.

    Args:
        module: The module's dotted name.
        install: The package that the report says to install. By default, the top-level module.

    Raises:
        ModuleNotFoundError: The module is not installed.
    """
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # the module exists, but one of its own imports failed
        name = install or module.partition(".")[0]
        raise MissingPackageError(f"the check needs {name}", name=name) from None
