"""Reads a package's older releases, for evidence of where a name went and since when."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from packaging.version import Version

from wheelmend.analysis.alignment import similarity
from wheelmend.analysis.packages import Module, Package
from wheelmend.analysis.scopes import Binding
from wheelmend.auditing.moves import homes_of
from wheelmend.auditing.program import MISSING, Missing, Program
from wheelmend.auditing.resolver import Class, Function, Resolver, Value
from wheelmend.formats.text import to_text

_MIN_SIMILARITY = 0.7


class MovedName(NamedTuple):
    """A name that is gone from one module, and that another defines."""

    name: str
    old_module: str
    new_module: str


class Releases(NamedTuple):
    """The versions of a package, oldest first. `open` gives None for one that cannot be read."""

    versions: Sequence[Version]
    open: Callable[[Version], Package | None]


@dataclass(frozen=True)
class History:
    """A release in which a name is no longer where it was, and the releases before it."""

    package: Package
    releases: Releases

    @property
    def _older(self) -> list[Version]:
        return [version for version in self.releases.versions if version < self.package.version]

    def objection(self, moved: MovedName) -> str:
        """Return why the name at its new home may be only a namesake, or ""."""
        old = self._last_with(moved.old_module, moved.name)
        if old is None:
            return (
                f"no older release of {self.package.name} that had it was found, so nothing shows "
                "where it went. Name one with --since"
            )
        origin = _origin(moved.old_module, moved.name, old)
        if origin and self._is_same(origin, moved, old):
            return ""
        return f"{old} does not show that the one in `{moved.new_module}` is the same object"

    def first_with_new_home(self, moved: MovedName) -> Version | None:
        """Return the first release on which the new import works, if the old one worked before."""
        older = self._older
        index = bisect_left(older, True, key=lambda v: self._has(v, moved.new_module, moved.name))
        if index == len(older):
            return self.package.version
        last = self._last_with(moved.old_module, moved.name)
        if index == 0 or last is None:
            return None
        is_lost = self._has(min(older[index - 1], last.version), moved.old_module, moved.name)
        return older[index] if is_lost else None

    def _last_with(self, module: str, name: str) -> Package | None:
        """Return the newest older release with a name. Each step back is twice the last."""
        older, distance = self._older, 1
        while older:
            start = max(len(older) - distance, 0)
            if self._has(older[start], module, name):
                stop = bisect_left(older, True, start, key=lambda v: not self._has(v, module, name))
                return self.releases.open(older[stop - 1])
            older, distance = older[:start], distance * 2
        return None

    def _has(self, version: Version, module: str, name: str) -> bool:
        package = self.releases.open(version)
        return package is not None and _value(module, name, package) is not MISSING

    def _is_same(self, origin: Module, moved: MovedName, old: Package) -> bool:
        """Return whether the definition that the old import led to is now at the new home."""
        name = moved.name
        before, after = (
            _definition(origin, name),
            _definition(self.package.modules[moved.new_module], name),
        )
        if type(before.node) is not type(after.node):
            return False  # such as an alias in place of a class
        if _value(moved.new_module, name, old) is not MISSING:
            return _origin(moved.new_module, name, old) is origin
        # The package may be many releases on, so the first one with the new home is compared.
        first = self.first_with_new_home(moved) or self.package.version
        arrived = self.releases.open(first) if first < self.package.version else self.package
        home = _origin(moved.new_module, name, arrived) if arrived else None
        return bool(
            home and similarity(_words(before), _words(_definition(home, name))) >= _MIN_SIMILARITY
        )


def _value(module: str, name: str, package: Package) -> Value | Missing:
    found = package.modules.get(module)
    return Resolver(Program(package, ())).attribute(found, name) if found else MISSING


def _origin(module: str, name: str, package: Package) -> Module | None:
    """Return the module that defines what an import gives, if that is certain."""
    value, homes = _value(module, name, package), homes_of(name, package)
    if isinstance(value, Class | Function):
        homes = [home for home in homes if home is value.scope.module]
    homes = [home for home in homes if home.name == module] or homes
    return homes[0] if len(homes) == 1 else None


def _definition(home: Module, name: str) -> Binding:
    assert home.scope
    return [binding for binding in home.scope.bindings[name] if not binding.module][-1]


def _words(definition: Binding) -> Counter[str]:
    last = getattr(definition.statement, "end_lineno", None)
    lines = definition.scope.module.lines[definition.line - 1 : last]
    return Counter(re.findall(r"\w+", to_text(b"\n".join(lines))))
