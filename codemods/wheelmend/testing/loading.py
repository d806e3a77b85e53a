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
    """A module that installing would not bring: the package lacks it, or the check withholds it."""


def load(
    module: str, *, real: Iterable[str] = (), stand_ins: Mapping[str, object] | None = None
) -> Any:
    """Run a module of the package afresh, and return it.

    Whatever it imports, now or in a later call, is a `StandIn`, except:

    - the standard library;
    - the modules and packages named in `real`, the package's own or installed ones;
    - the keys of `stand_ins`: each dotted name, of a module or of anything in one, gives its value.
      A module whose value is None cannot be imported.

    Nothing outside the loaded modules sees the stand-ins, so there is nothing to undo.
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
        parent_name, _, attribute = name.rpartition(".")
        parent = self.module(parent_name) if parent_name else None
        if name not in self._modules:
            self._modules[name] = module = self._make(name, parent)
            if parent is not None and getattr(parent, attribute, None) is not module:
                setattr(parent, attribute, module)
        if self._modules[name] is None:
            raise AbsentModuleError(f"No module named {name!r}", name=name)
        return self._modules[name]

    def _make(self, name: str, parent: Any) -> Any:
        if name in self._given:
            return self._furnished(name, self._given[name])
        source = _source_of(name)
        if source and self._is_real(name):
            return self._furnished(name, self._run(name, source))
        if self._is_installed(name):
            module = needs(name)
            return _Overlay(module, name, self._given) if _below(name, self._given) else module
        if parent is None:
            return self._furnished(name, StandIn(name=name))
        attribute = name.rpartition(".")[2]
        found = getattr(parent, attribute) if hasattr(parent, attribute) else StandIn(name=name)
        return self._furnished(name, found)

    def _import_if_module(self, package: str, item: str) -> None:
        """`from package import item` may name a submodule, which nothing has imported yet."""
        name, module = f"{package}.{item}", self._modules[package]
        if item == "*":
            return
        if self._is_installed(package):
            importlib.__import__(package, fromlist=[item])
        elif _source_of(name) and (isinstance(module, StandIn) or not hasattr(module, item)):
            self.module(name)

    def _is_real(self, name: str) -> bool:
        return name == self._target or any(f"{name}.".startswith(f"{top}.") for top in self._real)

    def _is_installed(self, name: str) -> bool:
        """Whether the interpreter's own import system is to supply this module."""
        top = name.partition(".")[0]
        is_own = _source_of(top) or _source_of(name) or self._target.startswith(f"{name}.")
        return not is_own and (_is_standard(top) or self._is_real(name))

    def _furnished(self, name: str, module: Any) -> Any:
        """The module, with the given values in their places."""
        for path, value in _below(name, self._given).items():
            *owners, attribute = path.split(".")
            owner = module
            for step in owners:
                if not hasattr(owner, step):
                    setattr(owner, step, StandIn(name=step))
                owner = getattr(owner, step)
            setattr(owner, attribute, value)
        return module

    def _run(self, name: str, source: Path) -> ModuleType:
        spec = spec_from_file_location(name, source)
        assert spec is not None
        assert spec.loader is not None
        module = self._modules[name] = module_from_spec(spec)  # now, for circular imports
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
    """An installed module, or an object in one, as it looks with the given values laid over it."""

    def __init__(self, real: object, name: str, given: Mapping[str, object]) -> None:
        self.__real = real
        for path in _below(name, given):
            attribute = path.partition(".")[0]
            inner = f"{name}.{attribute}"
            if inner in given:
                setattr(self, attribute, given[inner])
            else:
                beneath = getattr(real, attribute, StandIn(name=inner))
                setattr(self, attribute, _Overlay(beneath, inner, given))

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self.__real, attribute)


def _below(name: str, given: Mapping[str, object]) -> dict[str, object]:
    """The given values inside `name`, by their path from there, outermost first."""
    prefix = f"{name}."
    return {key[len(prefix) :]: given[key] for key in sorted(given) if key.startswith(prefix)}


def _source_of(module: str) -> Path | None:
    path = package_root().joinpath(*module.split("."))
    candidates = (path / "__init__.py", path.with_name(f"{path.name}.py"))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def _is_standard(top: str) -> bool:
    """As `sys.stdlib_module_names`, which Python 3.8 and 3.9 lack."""
    library = sysconfig.get_path("stdlib")
    folders = [library, f"{library}/lib-dynload"]
    return top in sys.builtin_module_names or PathFinder.find_spec(top, folders) is not None
