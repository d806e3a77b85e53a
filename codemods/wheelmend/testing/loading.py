"""Runs one real module of the package under test, with stand-ins for what it imports."""

from __future__ import annotations

import builtins
import importlib
import sys
import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, resolve_name, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from wheelmend.testing.marks import needs
from wheelmend.testing.package import package_root
from wheelmend.testing.stand_in import StandIn

__tracebackhide__ = True  # a failure's report goes from the check straight to the package's code


class AbsentModuleError(ModuleNotFoundError):
    """A module is missing that cannot be installed: the package lacks it, or the check hides it."""


def load(
    module: str, *, real: Iterable[str] = (), stand_ins: Mapping[str, object] | None = None
) -> Any:
    """Run a fresh copy of one of the package's modules, and return it.

    Whatever it imports, now or in a later call, is a `StandIn`, except for the standard library
    and what the arguments name. Only the loaded modules see the stand-ins, so there is nothing
    to undo.

    Args:
        module: The module's dotted name.
        real: Modules and packages to import for real: the package's own, or installed ones.
        stand_ins: Values to use, by the dotted name of a module or of anything in one.
            A module whose value is None cannot be imported.

    Raises:
        ModuleNotFoundError: The package under test has no such module.
    """
    if _source_of(module) is None:
        what = f"the package under test has no module {module!r}"
        raise AbsentModuleError(what, name=module)
    real = [real] if isinstance(real, str) else real
    return _Importer(module, tuple(real), stand_ins or {}).module(module)


class _Importer:
    """A private import system: the modules that it runs get it as their `__import__`."""

    def __init__(self, target: str, real: Sequence[str], given: Mapping[str, object]) -> None:
        self._target = target
        self._real = real
        self._given = given
        self._modules: dict[str, Any] = {}

    def __call__(
        self,
        name: str,
        globals: Mapping[str, Any] | None = None,
        locals: object = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> Any:
        if fromlist == []:  # only compiled code passes a list, and it then reads sys.modules
            return builtins.__import__(name)
        if level:
            name = resolve_name("." * level + name, (globals or {}).get("__package__"))
        module = self.module(name)
        for item in fromlist or ():
            self._import_if_module(name, item)
        return module if fromlist else self.module(name.partition(".")[0])

    def module(self, name: str) -> Any:
        """Return a module, creating it and its parents on first use."""
        parent_name, _, attribute = name.rpartition(".")
        parent = self.module(parent_name) if parent_name else None
        if name not in self._modules:
            module = self._create_module(name, parent)
            self._modules[name] = module
            if parent is not None and getattr(parent, attribute, None) is not module:
                setattr(parent, attribute, module)
        if self._modules[name] is None:
            raise AbsentModuleError(f"No module named {name!r}", name=name)
        return self._modules[name]

    def _create_module(self, name: str, parent: Any) -> Any:
        """Return the given value, the real module or a stand-in, in that order of preference."""
        if name in self._given:
            return self._with_given_values(name, self._given[name])
        source = _source_of(name)
        if source and self._is_real(name):
            return self._with_given_values(name, self._run(name, source))
        if self._is_installed(name):
            module = needs(name)
            if _given_inside(name, self._given):
                return _Overlay(module, name, self._given)
            return module
        if parent is None:
            return self._with_given_values(name, StandIn(name=name))
        attribute = name.rpartition(".")[2]
        found = getattr(parent, attribute) if hasattr(parent, attribute) else StandIn(name=name)
        return self._with_given_values(name, found)

    def _import_if_module(self, package: str, item: str) -> None:
        """Import the `item` of `from package import item`, if it is a submodule."""
        name = f"{package}.{item}"
        module = self._modules[package]
        if item == "*":
            return
        if self._is_installed(package):
            importlib.__import__(package, fromlist=[item])
        elif _source_of(name) and (isinstance(module, StandIn) or not hasattr(module, item)):
            self.module(name)

    def _is_real(self, name: str) -> bool:
        """Return whether the check asked for this module's real code."""
        return name == self._target or any(f"{name}.".startswith(f"{top}.") for top in self._real)

    def _is_installed(self, name: str) -> bool:
        """Return whether the interpreter's own import system should supply this module."""
        top = name.partition(".")[0]
        is_own = _source_of(top) or _source_of(name) or self._target.startswith(f"{name}.")
        return not is_own and (_is_standard(top) or self._is_real(name))

    def _with_given_values(self, name: str, module: Any) -> Any:
        """Set the values from `stand_ins` that belong inside a module, and return it."""
        for path, value in _given_inside(name, self._given).items():
            *owners, attribute = path.split(".")
            owner = module
            for step in owners:
                if not hasattr(owner, step):
                    setattr(owner, step, StandIn(name=step))
                owner = getattr(owner, step)
            setattr(owner, attribute, value)
        return module

    def _run(self, name: str, source: Path) -> ModuleType:
        """Run a source file as a module whose imports go through this importer."""
        spec = spec_from_file_location(name, source)
        assert spec is not None
        assert spec.loader is not None
        module = module_from_spec(spec)
        self._modules[name] = module  # now, for circular imports
        vars(module)["__builtins__"] = {**vars(builtins), "__import__": self}
        hidden = sys.modules.get(name)
        sys.modules[name] = module  # dataclasses and enums look their module up
        try:
            spec.loader.exec_module(module)
        finally:
            del self._modules[name]
            sys.modules.pop(name, None)
            if hidden is not None:
                sys.modules[name] = hidden
        return module


class _Overlay:
    """A view of an installed module, or of an object in one, with some attributes replaced."""

    def __init__(self, real: object, name: str, given: Mapping[str, object]) -> None:
        self.__real = real
        for path in _given_inside(name, given):
            attribute = path.partition(".")[0]
            inner = f"{name}.{attribute}"
            if inner in given:
                setattr(self, attribute, given[inner])
            else:
                real_value = getattr(real, attribute, StandIn(name=inner))
                setattr(self, attribute, _Overlay(real_value, inner, given))

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self.__real, attribute)


def _given_inside(name: str, given: Mapping[str, object]) -> dict[str, object]:
    """Return the given values inside `name`, by their path from there, outermost first."""
    prefix = f"{name}."
    return {key[len(prefix) :]: given[key] for key in sorted(given) if key.startswith(prefix)}


def _source_of(module: str) -> Path | None:
    """Return a module's source file in the package under test, or None if it has none."""
    path = package_root().joinpath(*module.split("."))
    for candidate in (path / "__init__.py", path.with_name(f"{path.name}.py")):
        if candidate.is_file():
            return candidate
    return None


def _is_standard(top: str) -> bool:
    """Return whether a top-level module is in the standard library.

    Python 3.8 and 3.9 have no `sys.stdlib_module_names`.
    """
    library = sysconfig.get_path("stdlib")
    folders = [library, f"{library}/lib-dynload"]
    return top in sys.builtin_module_names or PathFinder.find_spec(top, folders) is not None
