"""The rule `removed-from-python`."""

import ast
from collections import abc
from collections.abc import Iterator

from packaging.utils import canonicalize_name

from wheelmend.analysis.pythons import python_name
from wheelmend.analysis.scopes import Site, qualified_name
from wheelmend.auditing.finding import EditKeys, Finding
from wheelmend.auditing.limits import requirements_of
from wheelmend.auditing.moves import import_from
from wheelmend.auditing.rule import Rule, RuleExample
from wheelmend.auditing.standard_library import is_standard, pythons_instead


class RemovedFromPython(Rule):
    """A use of a module or a name that the target's standard library no longer has.

    It needs `--python-version` or an installed package, and goes by typeshed. It is not reported
    if a requirement may supply the module, as `standard-aifc` does. Nor is `distutils`, which
    setuptools supplies. A name that is too new is reported at a module's top level.
    """

    name = "removed-from-python"

    def findings(self) -> Iterator[Finding]:
        python = self.codebase.program.python
        if python is None:
            return
        for site, module, name, error in self._uses():
            having = pythons_instead(module, name, python)
            if having is None or not self.codebase.guards.lets_fail(site, error):
                continue
            instead = ""
            remedy = []
            if module == "collections" and name in abc.__all__:
                instead, remedy = "It is in `collections.abc`.", self._from_abc(site, name)
            elif older := [other for other in having if other < python]:
                instead = f"{python_name(older[-1])} was the last to have it."
            elif having and site.scope.parent:
                continue  # A package may offer a function to newer Pythons alone.
            elif having:
                instead = f"It came with {python_name(having[0])}."
            if not self._may_be_supplied(module, name):
                symbol = f"{module}.{name}" if name else module
                yield self.finding(
                    site,
                    symbol,
                    f"{python_name(python)} has no `{symbol}`",
                    instead=instead,
                    hint="Use what this Python has, or require a package that supplies it.",
                    remedy=remedy,
                )

    def _from_abc(self, site: Site[ast.AST], name: str) -> list[EditKeys]:
        imports = self.codebase.imports
        own = (found for found in imports if found.site is site and found.name == name)
        return [edit for found in own for edit in import_from("collections.abc", found)]

    def _uses(self) -> Iterator[tuple[Site[ast.AST], str, str | None, type[Exception]]]:
        """Yield each use of a module or of a name in one, with the error that it would raise."""
        for imported in self.codebase.imports:
            if is_standard(imported.module):
                yield imported.site, imported.module, None, ModuleNotFoundError
                if imported.name and imported.name != "*":
                    yield imported.site, imported.module, imported.name, ImportError
        for site in self.codebase.sites.attributes:
            if _starts_with_standard_import(site):
                owner = qualified_name(site.node.value, site.scope)
                if is_standard(owner):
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
        RuleExample(
            "The name went before the oldest Python that typeshed describes",
            plugin="from collections import Mapping, OrderedDict",
            python=(3, 11),
            finds=["collections.Mapping"],
        ),
        RuleExample(
            "The name came later",
            plugin="from typing import Self",
            python=(3, 10),
            finds=["typing.Self"],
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


def _starts_with_standard_import(site: Site[ast.Attribute]) -> bool:
    """Return whether a dotted name starts with a name that one standard import alone binds."""
    root = site.node.value
    while isinstance(root, ast.Attribute):
        root = root.value
    bindings = site.scope.lookup(root.id) if isinstance(root, ast.Name) else ()
    if not bindings or not is_standard(bindings[0].module or ""):
        return False
    return len({(binding.module, binding.imported) for binding in bindings}) == 1
