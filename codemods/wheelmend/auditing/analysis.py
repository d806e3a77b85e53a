"""Everything that the rules may ask about a package and its dependencies."""

from collections.abc import Mapping
from functools import cached_property

from wheelmend.analysis.packages import Module
from wheelmend.auditing.code.callables import Callables
from wheelmend.auditing.code.callers import Callers
from wheelmend.auditing.code.conditions import Conditions
from wheelmend.auditing.code.guards import Guards
from wheelmend.auditing.code.program import Program
from wheelmend.auditing.code.resolver import Replaced, Resolver
from wheelmend.auditing.code.sites import Import
from wheelmend.auditing.code.values import MISSING, Class

_MIN_MISSING_SIBLINGS = 3


class Analysis:
    """The audited program, and the tools that read it.

    Attributes:
        program: The package and its dependencies.
        sites: The imports, calls and other sites of the package.
        as_shipped: Resolves names as they are before the package monkey-patches anything.
        resolver: Resolves names, and takes whatever the package monkey-patches as unknown.
        callables: Gives signatures.
        callers: Finds the dependencies' calls of the package's overrides and monkey-patches.
        guards: Says whether a failure at a site would reach the user.
    """

    def __init__(self, program: Program, guards: Mapping[str, str]) -> None:
        self.program = program
        self.sites = program.sites
        self.as_shipped = Resolver(program)
        self.resolver = Resolver(program, self._monkey_patched())
        self.callables = Callables(self.resolver)
        self.callers = Callers(self.as_shipped)
        self.guards = Guards(program, Conditions(self.as_shipped, guards))

    @cached_property
    def imports(self) -> list[Import]:
        """The package's imports, without the relative ones of files that belong elsewhere."""
        relative: dict[Module, list[Import]] = {}
        for one in self.sites.imports:
            if one.is_relative:
                relative.setdefault(one.site.scope.module, []).append(one)
        payloads = {module for module in relative if self._is_payload(module, relative[module])}
        return [
            one
            for one in self.sites.imports
            if not (one.is_relative and one.site.scope.module in payloads)
        ]

    def _is_payload(self, module: Module, relative_imports: list[Import]) -> bool:
        """Return whether a file is meant to be copied into another package, and not imported.

        Nothing imports such a file, and most of its relative imports lead nowhere.
        """
        siblings = {one.module for one in relative_imports}
        missing = [name for name in siblings if self.program.module(name) is MISSING]
        if len(missing) < _MIN_MISSING_SIBLINGS or 2 * len(missing) < len(siblings):
            return False
        return all(imported is not module for _site, imported in self.program.own_imports)

    def _monkey_patched(self) -> Replaced:
        """Return the attributes of modules and classes that the package assigns to."""
        replaced = set()
        for store in self.sites.stores:
            if getattr(store.owner, "id", None) == "self":
                continue
            owner = self.as_shipped.resolve(store.owner, store.site.scope)
            if isinstance(owner, Module | Class):
                replaced.add((owner if isinstance(owner, Module) else owner.scope, store.name))
        return frozenset(replaced)
