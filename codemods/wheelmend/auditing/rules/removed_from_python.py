"""The rule `removed-from-python`."""

import ast
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from wheelmend.analysis.pythons import Python, python_name
from wheelmend.analysis.scopes import Site, qualified_name
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.limits import requirements_of
from wheelmend.auditing.rule import Rule, RuleExample
from wheelmend.formats.syntax import last_name

if TYPE_CHECKING:  # a build does without it
    from typeshed_client import SearchContext

_OLDEST: Python = (3, 8)


class RemovedFromPython(Rule):
    """A use of a module or a name that the target's standard library no longer has.

    It needs `--python-version` or an installed package, and goes by typeshed. It is not reported
    if a requirement may supply the module, as `standard-aifc` does. Nor is `distutils`, which
    setuptools supplies.
    """

    name = "removed-from-python"

    def findings(self) -> Iterator[Finding]:
        python = self.codebase.program.python
        if python is None:
            return
        for site, module, name, error in self._uses():
            last = _last_with(module, name, python)
            if not last or self._may_be_supplied(module, name):
                continue
            if self.codebase.guards.lets_fail(site, error):
                symbol = f"{module}.{name}" if name else module
                yield self.finding(
                    site,
                    symbol,
                    f"{python_name(python)} has no `{symbol}`",
                    instead=f"{python_name(last)} was the last to have it.",
                    hint="Use what took its place, or require a package that supplies it.",
                )

    def _uses(self) -> Iterator[tuple[Site[ast.AST], str, str | None, type[Exception]]]:
        """Yield each use of a module or of a name in one, with the error that it would raise."""
        modules = set()
        for imported in self.codebase.imports:
            if imported.module and _has_module(imported.module, _OLDEST):
                yield imported.site, imported.module, None, ModuleNotFoundError
                modules.add(imported.module)
                if imported.name:
                    yield imported.site, imported.module, imported.name, ImportError
        last_parts = {module.rpartition(".")[2] for module in modules}
        for site in self.codebase.sites.attributes:
            if last_name(site.node.value) in last_parts:
                owner = qualified_name(site.node.value, site.scope)
                if owner in modules:
                    yield site, owner, site.node.attr, AttributeError

    def _may_be_supplied(self, module: str, name: str | None) -> bool:
        program = self.codebase.program
        top = module.partition(".")[0]
        if top == "distutils" or program.file_of(top) or top in program.supplied_modules:
            return True
        if name:  # as after `inspect.getargspec = inspect.getfullargspec`
            near = program.sites_near(name)
            return any(store.name == name for sites in near for store in sites.stores)
        required = (line.requirement.name for line in requirements_of(program.package))
        return any(canonicalize_name(top) in canonicalize_name(other) for other in required)

    examples = (
        RuleExample(
            "The module and the function are gone",
            plugin="""
            import aifc
            import inspect

            parameters = inspect.getargspec
            """,
            python=(3, 13),
            finds=["aifc", "inspect.getargspec"],
        ),
        RuleExample(
            "The name is gone",
            plugin="from pkgutil import ImpImporter, iter_modules",
            python=(3, 12),
            finds=["pkgutil.ImpImporter"],
        ),
        RuleExample("This Python still has it", plugin="import aifc", python=(3, 12)),
        RuleExample(
            "A requirement supplies it",
            plugin={
                "plugin/__init__.py": "import aifc",
                "plugin-1.0.dist-info/METADATA": "Requires-Dist: standard-aifc",
            },
            python=(3, 13),
        ),
        RuleExample(
            "The code asks for the version",
            plugin="""
            import sys

            if sys.version_info < (3, 13):
                import aifc
            """,
            python=(3, 13),
        ),
    )


def _last_with(module: str, name: str | None, python: Python) -> Python | None:
    """Return the last Python that had a module or a name in it, if this one has it no more."""

    def has_it(version: Python) -> bool:
        return name in _names_in(module, version) if name else _has_module(module, version)

    if has_it(python) or (name and not _has_module(module, python)):
        return None
    older = ((3, minor) for minor in reversed(range(_OLDEST[1], python[1])))
    return next(filter(has_it, older), None)


@cache
def _has_module(module: str, python: Python) -> bool:
    from typeshed_client import get_stub_file

    return get_stub_file(module, search_context=_context(python)) is not None


@cache
def _names_in(module: str, python: Python) -> frozenset[str]:
    from typeshed_client import get_stub_names

    names = get_stub_names(module, search_context=_context(python)) or {}
    return frozenset(name for name, stub in names.items() if stub.is_exported)


@cache
def _context(python: Python) -> "SearchContext":
    from typeshed_client import get_search_context

    return get_search_context(version=python, search_path=[], platform="linux")
