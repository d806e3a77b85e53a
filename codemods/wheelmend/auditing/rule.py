"""What a rule is made of, and what it may ask about a package and its dependencies."""

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

from wheelmend.analysis.packages import Module
from wheelmend.analysis.pythons import Python
from wheelmend.analysis.scopes import Scope, Site
from wheelmend.auditing.finding import EditKeys, Finding, Severity
from wheelmend.auditing.guards import Conditions, Guards
from wheelmend.auditing.program import MISSING
from wheelmend.auditing.reach import is_never_called
from wheelmend.auditing.replacements import Callers
from wheelmend.auditing.resolver import Class, Resolver
from wheelmend.auditing.signatures import Callables
from wheelmend.auditing.sites import Import, Store, sites_in

_MIN_MISSING_SIBLINGS = 3


class Codebase:
    """The audited program, and the tools that read it.

    Attributes:
        program: The package and its dependencies.
        modules: The modules that are audited.
        sites: Their imports, calls and other sites. Of a file in `lines`, those on its lines.
        as_shipped: Resolves names as they are before the package monkey-patches anything.
        monkey_patches: Each assignment to an attribute of a module or a class, with that owner.
        resolver: Resolves names, and takes whatever the package monkey-patches as unknown.
        callables: Gives signatures.
        callers: Finds the dependencies' calls of the package's overrides and monkey-patches.
        guards: Says whether a failure at a site would reach the user.
    """

    def __init__(
        self,
        as_shipped: Resolver,
        modules: Sequence[Module],
        lines: Mapping[str, Collection[int]] | None = None,
    ) -> None:
        self.program = program = as_shipped.program
        self.modules = modules
        self.sites = sites_in(modules, lines=lines)
        self.as_shipped = as_shipped
        self.monkey_patches = list(self._monkey_patches())
        replaced = frozenset((owner, store.name) for store, owner in self.monkey_patches)
        is_excused = replaced and program.seeks_excuses
        self.resolver = Resolver(program, replaced) if is_excused else as_shipped
        self.callables = Callables(self.resolver)
        self.callers = Callers(as_shipped, self.sites)
        self.guards = Guards(program, Conditions(as_shipped))

    @cached_property
    def imports(self) -> list[Import]:
        """The package's imports, without the relative ones of files that belong elsewhere."""
        astray = {
            imported.site.scope.module
            for imported in self.sites.imports
            if imported.is_relative and self.program.module(imported.module) is MISSING
        }
        payloads = set(filter(self._is_payload, astray)) if self.program.seeks_excuses else ()
        return [
            imported
            for imported in self.sites.imports
            if not (imported.is_relative and imported.site.scope.module in payloads)
        ]

    def _is_payload(self, module: Module) -> bool:
        """Return whether a file is meant to be copied into another package, and not imported.

        Nothing imports such a file, and most of its relative imports lead nowhere.
        """
        imports = sites_in([module], near="import").imports
        siblings = {imported.module for imported in imports if imported.is_relative}
        missing = [name for name in siblings if self.program.module(name) is MISSING]
        if len(missing) < _MIN_MISSING_SIBLINGS or 2 * len(missing) < len(siblings):
            return False
        return not any(self.program.imports_of(module))

    def _monkey_patches(self) -> Iterator[tuple[Store, Module | Scope]]:
        for store in self.sites.stores:
            if getattr(store.owner, "id", None) != "self":
                owner = self.as_shipped.resolve(store.owner, store.site.scope)
                if isinstance(owner, Module | Class):
                    yield store, owner if isinstance(owner, Module) else owner.scope


@dataclass(frozen=True)
class RuleExample:
    """An entry in the reference, and a test.

    Attributes:
        title: What the example shows.
        plugin: The content of `plugin/__init__.py`, or the audited package's files by path.
        host: The content of `host/__init__.py`, or the dependency's files by path.
        finds: The symbols that the rule reports.
        python: The target's Python, if it is known.
        older: The files of the dependency's release that `--since` names.
    """

    title: str
    plugin: str | Mapping[str, str]
    host: str | Mapping[str, str] = field(default_factory=dict)
    finds: Sequence[str] = ()
    python: Python | None = None
    older: Mapping[str, str] | None = None


@dataclass(frozen=True)
class Rule:
    """One kind of defect. A subclass's docstring and examples are its entry in the reference."""

    name: ClassVar[str]
    severity: ClassVar[Severity] = Severity.ERROR
    examples: ClassVar[Sequence[RuleExample]]

    codebase: Codebase

    def findings(self) -> Iterator[Finding]:
        """Yield each place that has the defect. Yield nothing where that cannot be known."""
        raise NotImplementedError

    def finding(
        self,
        site: Site[ast.AST],
        symbol: str,
        message: str,
        *,
        hint: str,
        instead: str = "",
        remedy: Sequence[EditKeys] = (),
    ) -> Finding:
        """Return a finding of this rule at a site. `Finding` describes the arguments."""
        program = self.codebase.program
        return Finding(
            rule=self.name,
            severity=self.severity,
            file=site.scope.module.path,
            line=site.line,
            symbol=symbol,
            message=message,
            instead=instead,
            hint=hint,
            remedy=remedy,
            dormant=is_never_called(site.scope.method or site.scope.outermost, program),
        )
