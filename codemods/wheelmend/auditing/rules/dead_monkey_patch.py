"""The rule `dead-monkey-patch`."""

import ast
import re
from collections.abc import Iterator

from wheelmend.analysis.packages import Module
from wheelmend.analysis.scopes import Site
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.moves import homes_of, where_it_went
from wheelmend.auditing.program import MISSING
from wheelmend.auditing.replacements import dotted_name
from wheelmend.auditing.resolver import Class, Function
from wheelmend.auditing.rule import Rule, RuleExample
from wheelmend.auditing.sites import Store


class DeadMonkeyPatch(Rule):
    """An assignment that replaces a function or class of a dependency, which is no longer there.

    The assignment succeeds and does nothing. It is not reported if it adds an attribute that the
    package reads, or that the dependency may look up by name.
    """

    name = "dead-monkey-patch"

    def findings(self) -> Iterator[Finding]:
        codebase = self.codebase
        for store in codebase.sites.stores:
            owner = codebase.as_shipped.resolve(store.owner, store.site.scope)
            if not isinstance(owner, Module | Class) or store.name.startswith(("*", "__")):
                continue
            module = owner if isinstance(owner, Module) else owner.scope.module
            if module.package is codebase.program.package:
                continue
            if codebase.as_shipped.attribute(owner, store.name) is not MISSING:
                continue
            if self._may_be_read(store, owner, module) or not codebase.guards.lets_run(store.site):
                continue
            symbol = dotted_name(owner, store.name)
            yield self.finding(
                store.site,
                symbol,
                f"{module.package} has no `{symbol}`, so replacing it does nothing",
                instead=where_it_went(store.name, module, module.package)
                if owner is module
                else "",
                hint="Replace what took its place, or remove the monkey-patch.",
            )

    def _may_be_read(self, store: Store, owner: Module | Class, module: Module) -> bool:
        """Return whether the assignment may add an attribute on purpose."""
        codebase, name = self.codebase, store.name
        if isinstance(owner, Class):
            is_hook = any(other.mentions(name) for other in module.package.mentioning(name))
            if is_hook or self._is_looked_up_by_name(owner):
                return True
        elif module.mentions(name) or self._is_imported_from(module, name):
            return True
        elif homes_of(name, module.package):
            return False
        value = store.value and codebase.as_shipped.resolve(store.value, store.site.scope)
        is_code = isinstance(value, Function | Class) or isinstance(store.value, ast.Lambda)
        if not is_code or self._is_read_by_package(store):
            return True
        holder = re.escape(module.name.rpartition(".")[2].encode())
        return any(
            other.matches(rb"getattr\(\s*%s," % holder)
            for other in module.package.mentioning("getattr(")
        )

    def _is_looked_up_by_name(self, cls: Class) -> bool:
        bases = self.codebase.as_shipped.hierarchy.known_bases(cls.scope)
        return any(base.module.matches(rb"getattr\(\s*(self|cls),\s*[^\s\"']") for base in bases)

    def _is_imported_from(self, module: Module, name: str) -> bool:
        resolve = self.codebase.as_shipped.resolve
        return any(
            any((found.module, found.name) == (module.name, name) for found in sites.imports)
            or any(
                site.node.attr == name and resolve(site.node.value, site.scope) is module
                for site in sites.attributes
            )
            for sites in self.codebase.program.sites_near(name)
        )

    def _is_read_by_package(self, store: Store) -> bool:
        """Return whether the package uses the name as an attribute or a string, elsewhere."""
        here = store.site.scope.module, store.site.line
        for sites in self.codebase.program.sites_near(store.name):
            values = {other.value for other in sites.stores}
            uses: list[Site[ast.AST]] = [
                *(site for site in sites.attributes if site.node.attr == store.name),
                *(site for site in sites.strings if site.node.value == store.name),
            ]
            if any(use.node not in values and (use.scope.module, use.line) != here for use in uses):
                return True
        return False

    examples = (
        RuleExample(
            "The function moved to another module",
            plugin="""
            import host

            def get_open_port(): ...

            host.get_open_port = get_open_port
            """,
            host={"host/__init__.py": "", "host/network.py": "def get_open_port(): ..."},
            finds=["host.get_open_port"],
        ),
        RuleExample(
            "The package adds a method for its own use",
            plugin="""
            from host import Linear

            def get_weights(self): ...

            def load(layer):
                return layer.get_weights()

            Linear.get_weights = get_weights
            """,
            host="class Linear: ...",
        ),
    )
