"""Finds each import that fails because it leads back to a module that is still loading.

    # a.py            # b.py
    import b          from a import x
    x = 1

`import a` fails, though `import b` works. So loading is played through from each module of a cycle.
"""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from itertools import chain
from typing import NamedTuple

from wheelmend.analysis.packages import Module, Package
from wheelmend.analysis.scopes import BindingKind, Site
from wheelmend.auditing.finding import Finding, Severity
from wheelmend.formats.text import to_text

_UNINDENTED = re.compile(r"\n(?:from +(\.*)([\w.]*) +)?import +(\([^)]*|.*)")


class _Import(NamedTuple):
    line: int
    module: str
    names: list[str]

    @property
    def targets(self) -> list[str]:
        """The modules that it may load."""
        return [self.module, *(f"{self.module}.{name}" for name in self.names)]


_ImportsOf = Callable[[Module], Iterable[_Import]]


def _certain_imports(module: Module) -> list[_Import]:
    """Return the imports that are not indented. They are read as text, which is quick."""
    imports, text = [], f"\n{to_text(module.source)}"
    line = position = 0
    for found in _UNINDENTED.finditer(text):
        line += text.count("\n", position, found.start() + 1)
        position = found.start() + 1
        dots, source, listed = found.groups()
        names = re.findall(r"[\w.]+", re.sub(r"[#;].*|\bas +\w+", "", listed))
        if source is None:
            imports += [_Import(line, name, []) for name in names]
        else:
            statement = ast.ImportFrom(source, [], len(dots))
            imports.append(_Import(line, module.imported_module(statement), names))
    return imports


def _possible_imports(module: Module) -> Iterator[_Import]:
    """Yield the imports of a module's top level, also those under `if` and `try`."""
    for node, scope in module.scope.nodes() if module.scope else ():
        if isinstance(node, ast.Import) and not Site(node, scope).is_for_typing:
            yield from (_Import(node.lineno, alias.name, []) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not Site(node, scope).is_for_typing:
            names = [alias.name for alias in node.names]
            yield _Import(node.lineno, module.imported_module(node), names)


class _Circle(NamedTuple):
    """An import of a module that is still loading. `loading` has the line of each such module."""

    user: Module
    imported: _Import
    loading: dict[str, int]


def _circles(package: Package, first: str, imports_of: _ImportsOf) -> list[_Circle]:
    """Play through `import first` in a new interpreter."""
    circles, started = [], set()
    loading: dict[str, int] = {}

    def load(name: str) -> None:
        if name not in started and "." in name:
            load(name.rpartition(".")[0])
        if name in started or name not in package.modules:
            return
        started.add(name)
        module = package.modules[name]
        for imported in imports_of(module):
            loading[name] = imported.line
            for target in imported.targets:
                load(target)
            if not loading.keys().isdisjoint(imported.targets):
                circles.append(_Circle(module, imported, dict(loading)))
        loading.pop(name, None)

    load(first)
    return circles


def _failures(package: Package, first: str, imports_of: _ImportsOf) -> Iterator[Finding]:
    for user, imported, loading in _circles(package, first, imports_of):
        home = imported.module
        for name in imported.names if home in loading else ():
            if _is_bound_below(loading[home], package.modules[home], name):
                what = f"`import {first}` comes here in a circle, before `{home}` has `{name}`"
                place = user.path, imported.line, f"{home}.{name}"
                instead = "Import it inside the function that uses it."
                yield Finding("import-cycle", Severity.ERROR, *place, what, instead)


def _is_bound_below(line: int, module: Module, name: str) -> bool:
    """Return whether a module has a name, and cannot have it yet when it gets to a line."""
    if f"{module.name}.{name}" in module.package.modules or not module.scope:
        return False
    bindings = module.scope.bindings
    givers = [found for key in (name, "*", "__getattr__") for found in bindings.get(key, ())]
    return (
        name in bindings
        and not any(found.kind is BindingKind.SHARED for found in givers)
        and all(found.line >= line for found in givers if found.runs)
        and not module.writes_its_globals
    )


class NewCycles:
    """The cycles through some edited modules, without the failures that upstream has too."""

    def __init__(self, old: Package, new: Package, edited: Iterable[str]) -> None:
        self._imports_of = cache(_certain_imports)
        firsts = set()
        for name in edited:
            firsts.add(name)
            for circle in _circles(new, name, self._imports_of):
                firsts.update(circle.loading if name in circle.imported.targets else ())
        self._firsts = sorted(firsts)
        self._old = old

    def failures_in(self, package: Package) -> Iterator[Finding]:
        """Yield each import that fails in one version of the package, however conditions go."""
        seen = set()
        for first in self._firsts:
            for finding in _failures(package, first, self._imports_of):
                if finding.identity in seen or finding.identity in self._upstreams:
                    continue
                if finding in _failures(package, first, _possible_imports):
                    seen.add(finding.identity)
                    yield finding

    @cached_property
    def _upstreams(self) -> set[tuple[str, str, str]]:
        failures = (_failures(self._old, first, self._imports_of) for first in self._firsts)
        return {finding.identity for finding in chain.from_iterable(failures)}
