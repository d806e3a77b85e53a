"""The rule `undefined-name`."""

import ast
import builtins
import sys
from collections.abc import Iterator
from functools import cached_property

from wheelmend.analysis.packages import Package
from wheelmend.analysis.scopes import Site, qualified_name
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.lazy import is_added_from_outside
from wheelmend.auditing.moves import homes_of, where_it_went
from wheelmend.auditing.program import MISSING
from wheelmend.auditing.rule import Rule, RuleExample
from wheelmend.auditing.sites import sites_in

# Those that depend on the platform, the Python version or the shell are listed by name.
_BUILTINS = frozenset(dir(builtins)) | {
    *("WindowsError", "BaseExceptionGroup", "ExceptionGroup", "PythonFinalizationError"),
    *("exit", "quit", "help", "get_ipython", "display", "_", "reveal_type"),
}
_PYTHON_2_BUILTINS = frozenset(
    [
        "basestring",
        "buffer",
        "cmp",
        "execfile",
        "file",
        "intern",
        "long",
        "raw_input",
        "reduce",
        "reload",
        "unichr",
        "unicode",
        "xrange",
        "StandardError",
    ]
)
# Standard modules whose names are not also common names of variables, as `token` and `queue` are.
_UNMISTAKABLE_MODULES = frozenset(
    [
        "collections",
        "contextlib",
        "dataclasses",
        "functools",
        "importlib",
        "inspect",
        "itertools",
        "json",
        "logging",
        "math",
        "os",
        "re",
        "shutil",
        "subprocess",
        "sys",
        "tempfile",
        "threading",
        "traceback",
        "typing",
        "warnings",
    ]
)


class UndefinedName(Rule):
    """A use of a name that nothing defines, or that only `if TYPE_CHECKING` imports.

    Annotations that Python does not evaluate are skipped, and so are names that a `noqa` silences.
    """

    name = "undefined-name"

    def findings(self) -> Iterator[Finding]:
        for site in self.codebase.sites.names:
            name = site.node.id
            if name in _BUILTINS or name.startswith("__") or not self._is_unbound(site):
                continue
            is_certain = name not in _PYTHON_2_BUILTINS
            if self.codebase.guards.lets_fail(site, NameError, in_any_environment=is_certain):
                yield self._undefined(site)

    def _is_unbound(self, site: Site[ast.Name]) -> bool:
        name, module = site.node.id, site.scope.module
        bindings = site.scope.lookup(name)
        # A local name, or a class's, that is only declared may still be assigned unseen.
        for binding in bindings:
            if binding.runs or not binding.module:
                return False
        resolver = self.codebase.resolver
        if not module.scope or resolver.from_star_imports(module.scope, name) is not MISSING:
            return False
        if resolver.is_replaced(module, name) or module.writes_its_globals:
            return False
        if bindings and bindings[0].scope.parent:
            return False
        # Importing a submodule binds its name in the package's `__init__.py`.
        if module.is_folder and f"{module.name}.{name}" in module.package.modules:
            return False
        return not is_added_from_outside(module, name) and name not in self._added_builtins

    @cached_property
    def _added_builtins(self) -> set[str]:
        stores = sites_in(self.codebase.program.mentioning("import builtins")).stores
        return {
            store.name
            for store in stores
            if qualified_name(store.owner, store.site.scope) == "builtins"
        }

    def _packages_near(self, site: Site[ast.Name]) -> list[Package]:
        """Return the audited package, and those that the site's module imports."""
        program, top = self.codebase.program, site.scope.module.scope
        bindings = [binding for found in top.bindings.values() for binding in found] if top else []
        modules = filter(None, (program.file_of(binding.module or "") for binding in bindings))
        return list(dict.fromkeys([program.package, *(module.package for module in modules)]))

    def _undefined(self, site: Site[ast.Name]) -> Finding:
        name = site.node.id
        parent, _child = next(site.ancestors())
        is_standard_module = name in sys.stdlib_module_names and isinstance(parent, ast.Attribute)
        instead = ""
        if site.scope.lookup(name):
            instead = "It is imported only under `if TYPE_CHECKING`."
        elif not is_standard_module:
            home = next((near for near in self._packages_near(site) if homes_of(name, near)), None)
            instead = where_it_went(name, None, home) if home else ""
        is_certain = is_standard_module and name in _UNMISTAKABLE_MODULES and not instead
        return self.finding(
            site,
            name,
            f"`{name}` is not defined in `{site.scope.module.name}`",
            instead=instead,
            hint="Import or define it.",
            remedy=[{"op": "add_import", "code": f"import {name}"}] if is_certain else [],
        )

    examples = (
        RuleExample(
            "An import is missing",
            plugin="""
            def sample():
                warnings.warn("falling back")
            """,
            finds=["warnings"],
        ),
        RuleExample(
            "The annotation is never evaluated",
            plugin="""
            def load(self):
                self.loader: Callable = print
            """,
        ),
    )
