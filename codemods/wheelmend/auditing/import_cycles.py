"""Finds each import that fails because it leads back to a module that is still loading.

    # a.py            # b.py
    import b          from a import x
    x = 1

`import a` fails, though `import b` works. So loading is played through from each module of a cycle.
"""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from math import inf
from typing import NamedTuple

from wheelmend.analysis.packages import Module, Package, parents_of
from wheelmend.analysis.scopes import BindingKind, Site
from wheelmend.auditing.finding import Finding, Severity
from wheelmend.formats.text import to_text

_UNINDENTED = re.compile(r"\n(?:from +(\.*)([\w.]*) +)?import +(\([^)]*|.*)")


class _Import(NamedTuple):
    line: int
    module: str
    names: list[str]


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


@dataclass
class ImportCycles:
    """Plays through the loading of a package's modules."""

    package: Package

    def __post_init__(self) -> None:
        self._certain = cache(_certain_imports)

    def through(self, name: str) -> set[str]:
        """Return a module, and those that it imports and that import it in turn."""
        found = {name}
        for _, imported, loading in self._load(name, self._certain, {}):
            if name in (imported.module, *(f"{imported.module}.{n}" for n in imported.names)):
                found |= {other for other, line in loading.items() if line < inf}
        return found

    def failures(self, first: str) -> list[Finding]:
        """Return what fails if this module is imported first, whichever way conditions go."""
        certain = list(self._failures(first, self._certain))
        possible = list(self._failures(first, _possible_imports)) if certain else []
        return [finding for finding in certain if finding in possible]

    def _failures(
        self, first: str, imports_of: Callable[[Module], Iterable[_Import]]
    ) -> Iterator[Finding]:
        for user, imported, loading in self._load(first, imports_of, {}):
            line = loading.get(imported.module, inf)
            for name in imported.names if line < inf else ():
                if self._is_bound_below(line, imported.module, name):
                    what = (
                        f"`import {first}` comes here in a circle, "
                        f"before `{imported.module}` has defined `{name}`"
                    )
                    symbol, place = f"{imported.module}.{name}", (user.path, imported.line)
                    instead = "Import it inside the function that uses it."
                    yield Finding("import-cycle", Severity.ERROR, *place, symbol, what, instead)

    def _load(
        self,
        name: str,
        imports_of: Callable[[Module], Iterable[_Import]],
        loading: dict[str, float],
    ) -> Iterator[tuple[Module, _Import, dict[str, float]]]:
        """Yield each import that loading a module runs, with the line that each module is at."""
        for part in reversed([name, *parents_of(name)]):
            module = self.package.modules.get(part)
            if module and part not in loading:
                for imported in imports_of(module):
                    loading[part] = imported.line
                    yield from self._load(imported.module, imports_of, loading)
                    for submodule in imported.names:
                        yield from self._load(f"{imported.module}.{submodule}", imports_of, loading)
                    yield module, imported, loading
                loading[part] = inf

    def _is_bound_below(self, line: float, module_name: str, name: str) -> bool:
        """Return whether a module has a name, and cannot have it yet when it gets to a line."""
        module = self.package.modules[module_name]
        if not module.scope or f"{module_name}.{name}" in self.package.modules:
            return False
        bindings = module.scope.bindings
        may_give_it = [*bindings.get(name, ()), *bindings.get("*", ())]
        may_give_it += bindings.get("__getattr__", ())
        return (
            name in bindings
            and not module.writes_its_globals
            and not any(found.kind is BindingKind.SHARED for found in may_give_it)
            and all(found.line >= line for found in may_give_it if found.runs)
        )
