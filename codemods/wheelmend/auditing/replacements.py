"""Finds the package's replacements for a dependency's code, and the calls that reach them."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from wheelmend.analysis.packages import Module, Package
from wheelmend.analysis.scopes import Scope, Site, statements_on
from wheelmend.analysis.skimming import uses_in
from wheelmend.auditing.resolver import Class, Function, Instance, Resolver
from wheelmend.auditing.sites import Sites, Store, sites_in
from wheelmend.formats.syntax import last_name

_MAX_DEPTH = 2  # of functions that are called only by superseded code


@dataclass(frozen=True)
class Replacement:
    """A function of the package that runs in the place of one of a dependency.

    Attributes:
        own: The package's function.
        original: The dependency's function.
        symbol: The name of the override, or of the attribute that is monkey-patched.
        receiver: For a method, the class whose instances get the replacement.
        assignment: For a monkey-patch, the statement that makes it.
    """

    own: Function
    original: Function
    symbol: str
    receiver: Scope | None
    assignment: Site[ast.AST] | None = None

    @property
    def dependency(self) -> Package:
        return self.original.scope.module.package


@dataclass
class Callers:
    """Searches the packages by text first, so that only modules with a match are parsed."""

    resolver: Resolver
    sites: Sites
    _uses: dict[tuple[Module, str], list[ast.Call | None]] = field(default_factory=dict)
    _calls: dict[tuple[Module, str], list[Site[ast.Call]]] = field(default_factory=dict)

    @cached_property
    def replacements(self) -> list[Replacement]:
        return [*self.overrides(), *self._monkey_patches()]

    @property
    def called_by_name(self) -> list[Replacement]:
        """The replacements whose calls can be found, which those of `__init__` cannot."""
        return [found for found in self.replacements if not _is_special(found.original.scope.name)]

    def _is_foreign(self, value: object) -> bool:
        """Return whether the value is a function of a dependency."""
        own = self.resolver.program.package
        return isinstance(value, Function) and value.scope.module.package is not own

    def overrides(self) -> Iterator[Replacement]:
        """Yield the audited classes' methods that override one of a dependency."""
        for cls in self.sites.classes:
            bases = self.resolver.hierarchy.known_bases(cls)
            foreign = [base for base in bases if base.module.package is not cls.module.package]
            if not foreign:
                continue
            for method in cls.definitions():
                definer = next((base for base in foreign if method.name in base.bindings), None)
                # Only a comparison has a use for a special method, and most classes have one.
                if definer is None or (
                    _is_special(method.name) and not self.resolver.program.older
                ):
                    continue
                own = self.resolver.attribute(Instance(cls), method.name)
                original = self.resolver.attribute(Instance(definer), method.name)
                if isinstance(own, Function) and isinstance(original, Function):
                    yield Replacement(own, original, method.qualname, cls)

    def _monkey_patches(self) -> Iterator[Replacement]:
        for store in self.sites.stores:
            scope = store.site.scope
            owner = self.resolver.resolve(store.owner, scope)
            if not isinstance(owner, Module | Class) or not store.value:
                continue
            own = self.resolver.resolve(store.value, scope)
            if isinstance(own, Class) and isinstance(owner, Module):
                yield from self._swapped_methods(own.scope, owner, store)
            if not isinstance(own, Function) or self._is_foreign(own):
                continue
            receiver = owner.scope if isinstance(owner, Class) else None
            original = self.resolver.attribute(
                Instance(receiver) if receiver else owner, store.name
            )
            if not isinstance(original, Function) or not self._is_foreign(original):
                continue
            if receiver and not own.scope.has_decorator("staticmethod", "classmethod"):
                own = Function(own.scope, is_bound=True)
            yield Replacement(own, original, dotted_name(owner, store.name), receiver, store.site)

    def _swapped_methods(self, cls: Scope, owner: Module, store: Store) -> Iterator[Replacement]:
        """Yield the methods of a copy that takes a class's place. A subclass's are overrides."""
        swapped = self.resolver.attribute(owner, store.name)
        if not isinstance(swapped, Class) or swapped.scope in self.resolver.hierarchy.mro(cls):
            return
        for method in cls.definitions():
            own = self.resolver.attribute(Instance(cls), method.name)
            original = self.resolver.attribute(Instance(swapped.scope), method.name)
            if not isinstance(own, Function) or not isinstance(original, Function):
                continue
            if self._is_foreign(original) and not self._is_foreign(own):
                symbol = dotted_name(swapped, method.name)
                yield Replacement(own, original, symbol, swapped.scope, store.site)

    def calls_of(
        self, replacement: Replacement, wanted: Callable[[ast.Call], object]
    ) -> Iterator[Site[ast.Call]]:
        """Yield the dependency's calls that are `wanted`, and whose callee can be the replacement.

        Resolving a callee parses more modules, so `wanted` is asked first.
        """
        name = replacement.original.scope.name
        receiver = replacement.receiver
        bases = self.resolver.hierarchy.known_bases(receiver) if receiver else []
        family = [base.module for base in bases if base.module.package is replacement.dependency]
        for call in self._calls_near(replacement.original.scope, family, wanted):
            is_candidate = last_name(call.node) == name and wanted(call.node)
            if is_candidate and self._reaches(call.node.func, call.scope, replacement):
                yield call
            for keyword in call.node.keywords:
                if keyword.arg and self._reaches(keyword.value, call.scope, replacement):
                    callbacks = self._calls_of_callback(call, keyword.arg)
                    yield from (inner for inner in callbacks if wanted(inner.node))

    def _calls_of_callback(self, call: Site[ast.Call], parameter: str) -> Iterator[Site[ast.Call]]:
        """Yield the calls that the called function makes of one of its parameters."""
        callee = self.resolver.resolve(call.node.func, call.scope)
        if isinstance(callee, Function) and len(callee.scope.bindings.get(parameter, ())) == 1:
            for inner in sites_in([callee.scope.module], near=f"{parameter}(").calls:
                if inner.scope is callee.scope and getattr(inner.node.func, "id", "") == parameter:
                    yield inner

    def _reaches(self, callee: ast.expr, scope: Scope, replacement: Replacement) -> bool:
        """Return whether a call of this expression can run the replacement."""
        if last_name(callee) != replacement.original.scope.name or isinstance(callee, ast.Call):
            return False
        value = self.resolver.resolve(callee, scope)
        if not isinstance(value, Function):
            return False
        if replacement.receiver is None:
            return value.scope is replacement.original.scope
        # A base that takes `*args` stands for several families, each with its own arguments.
        if value.scope.parameters.vararg and value.scope is not replacement.original.scope:
            return False
        return value.receiver in self.resolver.hierarchy.mro(replacement.receiver)

    def is_superseded(self, scope: Scope, replacement: Replacement, depth: int = 0) -> bool:
        """Return whether the package's own code runs in place of the dependency's in this scope."""
        function = scope.method or scope.outermost
        if any(
            other.assignment and other.original.scope is function for other in self.replacements
        ):
            return True
        if function.owner and self._has_rival(function, function.owner, replacement):
            return True
        if not function.is_function or depth > _MAX_DEPTH:
            return False
        if any(self.resolver.program.package.mentioning(f"{function.name}(")):
            return False
        calls = self._calls_near(function, [function.module], lambda _call: True)
        callers = [call.scope for call in calls if last_name(call.node) == function.name]
        return bool(callers) and all(
            self.is_superseded(caller, replacement, depth + 1) for caller in callers
        )

    def _has_rival(self, method: Scope, owner: Scope, replacement: Replacement) -> bool:
        """Return whether a subclass or a sibling class in the package redefines the method."""
        hierarchy = self.resolver.hierarchy
        if replacement.receiver and owner in hierarchy.mro(replacement.receiver):
            rivals = [replacement.receiver]
        else:
            # A sibling takes the caller's place in order to use the package's own class.
            family = hierarchy.known_bases(owner)[: 2 if replacement.receiver else 1]
            own = self.resolver.program.package
            relatives = (cls for base in family for cls in self.resolver.subclasses(base))
            rivals = [cls for cls in relatives if cls.module.package is own]
        for rival in rivals:
            definer = hierarchy.definer(rival, method.name)
            is_own = isinstance(definer, Scope) and definer.module.package is rival.module.package
            if is_own and not (owner in hierarchy.mro(rival) and _calls_super(rival, method.name)):
                return True
        return False

    def _calls_near(
        self, function: Scope, family: Sequence[Module], wanted: Callable[[ast.Call], object]
    ) -> Iterator[Site[ast.Call]]:
        """Yield the calls in the statements of the function's package that may use it.

        `self.name` and `super().name` mean a method only in `family`, the modules of its classes.
        Any other module is skipped if it only has calls that are not `wanted`.
        """
        name = function.name
        for module in dict.fromkeys([*family, *function.module.package.using(name)]):
            key = module, name
            if module not in family:
                if key not in self._uses:
                    self._uses[key] = uses_in(module.source, name)
                if not any(use is None or wanted(use) for use in self._uses[key]):
                    continue
            if key not in self._calls:
                self._calls[key] = sites_in([module], near=name).calls
            yield from self._calls[key]


def _is_special(name: str) -> bool:
    return name.startswith("__")


def _calls_super(cls: Scope, name: str) -> bool:
    return any(statements_on(cls.body, cls.module.lines_with(f"super().{name}(")))


def dotted_name(owner: Module | Class, name: str) -> str:
    """Return the full name of an attribute of a module or a class."""
    if isinstance(owner, Module):
        return f"{owner.name}.{name}"
    return f"{owner.scope.module.name}.{owner.scope.qualname}.{name}"
