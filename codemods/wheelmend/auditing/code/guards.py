"""Decides whether a failure would reach the user, or whether the code around it prevents that."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from wheelmend.analysis.packages import parents_of
from wheelmend.analysis.scopes import Scope, Site
from wheelmend.auditing.code.conditions import Conditions
from wheelmend.auditing.code.lazy import is_lazy
from wheelmend.auditing.code.program import Program
from wheelmend.formats.syntax import FunctionNode, blocks_of, last_name

_CATCH_ALL = frozenset({"Exception", "BaseException"})
_FALLBACK_ERRORS = frozenset(
    {"ImportError", "ModuleNotFoundError", "AttributeError", "TypeError", "NameError"}
)
_EXITS = (ast.Return, ast.Continue, ast.Break)


@dataclass(frozen=True)
class _Failure:
    """An exception that propagates from a site.

    Attributes:
        caught_as: The names of the exception classes that catch it.
        in_any_environment: Whether it happens whatever is installed, so that no probe excuses it.
    """

    caught_as: frozenset[str] = frozenset()
    in_any_environment: bool = False


@dataclass
class Guards:
    """Looks at the `if`, `try` and early `return` statements that lead to a site."""

    program: Program
    conditions: Conditions
    _entered: dict[tuple[Scope, _Failure], bool] = field(default_factory=dict)

    def lets_fail(
        self, site: Site[ast.AST], error: type[Exception], *, in_any_environment: bool = False
    ) -> bool:
        """Return whether the site can run, and nothing catches the error that it would raise."""
        caught_as = frozenset(cls.__name__ for cls in error.__mro__)
        return self._is_unguarded(site, _Failure(caught_as, in_any_environment))

    def lets_run(self, site: Site[ast.AST]) -> bool:
        """Return whether the site can run with the audited releases."""
        return self._is_unguarded(site, _Failure())

    def _is_unguarded(self, site: Site[ast.AST], failure: _Failure) -> bool:
        """Return whether no condition keeps the site from running, and nothing catches it."""
        if site.is_for_typing:
            return False
        scope = site.scope
        for parent, child in site.ancestors():
            if _is_handled(parent, child, failure):
                return False
            for test, outcome in _conditions_for(parent, child):
                if not self.conditions.may_be(
                    outcome, test, scope, if_unclear=failure.in_any_environment
                ):
                    return False
            if parent is scope.node:
                # A distant `except Exception` reports a failure. It is no fallback for it.
                failure = replace(failure, caught_as=failure.caught_as - _CATCH_ALL)
                if not self._is_entered(scope, failure):
                    return False
                if scope.is_function:  # What surrounds a definition cannot catch a later call.
                    failure = replace(failure, caught_as=frozenset())
                scope = scope.parent or scope
        return True

    def _is_entered(self, scope: Scope, failure: _Failure) -> bool:
        """Return False if the package uses this function or module, but only under guards."""
        if (scope, failure) not in self._entered:
            self._entered[scope, failure] = True  # the answer for a cycle of uses
            uses = self._uses_of(scope)
            is_open = any(self._is_unguarded(use, failure) for use in uses)
            self._entered[scope, failure] = is_open or not uses
        return self._entered[scope, failure]

    def _uses_of(self, scope: Scope) -> Sequence[Site[ast.AST]]:
        if scope.module.package is not self.program.package:
            return ()
        if scope.parent is None:
            return self._imports.get(scope.module.name, ())
        if not scope.is_function or scope.owner or scope.decorators:
            return ()
        uses = self._references.get(scope.name, ())
        return [use for use in uses if use.scope is not scope]

    @cached_property
    def _references(self) -> dict[str, list[Site[ast.AST]]]:
        """The places that use each name, as a name, an attribute or a string such as in __all__."""
        sites = self.program.sites
        references: dict[str, list[Site[ast.AST]]] = defaultdict(list)
        for name in sites.names:
            references[name.node.id].append(name)
        for attribute in sites.attributes:
            references[attribute.node.attr].append(attribute)
        for one in sites.imports:
            if one.name and one.alias:
                references[one.name].append(one.site)
        for string in sites.strings:
            references[str(string.node.value)].append(string)
        return references

    @cached_property
    def _imports(self) -> dict[str, list[Site[ast.AST]]]:
        """The places that import or name each module, apart from the module's own files."""
        imports: dict[str, list[Site[ast.AST]]] = defaultdict(list)
        for site, module in self.program.own_imports:
            # A lazy module imports on demand, whatever surrounds its list of imports.
            use = Site(site.scope.node, site.scope) if is_lazy(site.scope) else site
            inside = {site.scope.module.name, *parents_of(site.scope.module.name)}
            for name in {module.name, *parents_of(module.name)} - inside:
                if "." in name:
                    imports[name].append(use)
        return imports


def _is_handled(parent: ast.AST, child: ast.AST, failure: _Failure) -> bool:
    """Return whether the parent catches the child's error, or runs the child as a fallback."""
    catching = failure.caught_as
    if isinstance(parent, ast.With) and child in parent.body:
        for item in parent.items:
            manager = item.context_expr
            if isinstance(manager, ast.Call) and last_name(manager) in ("suppress", "raises"):
                return any(last_name(error) in catching for error in manager.args)
    handlers: list[ast.ExceptHandler] = getattr(parent, "handlers", [])
    if not handlers:
        return not failure.in_any_environment and _follows_probe(parent, child)
    body = blocks_of(parent)[0]
    if child in body:
        for handler in handlers:
            if _caught_by(handler) & catching:
                return not _raises_again(handler)
        return False
    if failure.in_any_environment:
        return False
    # Which of the other branches runs depends on what the environment has.
    probing = _FALLBACK_ERRORS
    if any(isinstance(statement, ast.Import | ast.ImportFrom) for statement in body):
        probing |= _CATCH_ALL
    return any(_caught_by(handler) & probing for handler in handlers)


def _follows_probe(parent: ast.AST, child: ast.AST) -> bool:
    """Return whether an earlier `try` in the block returns if something is missing."""
    for statement in _earlier_statements(parent, child):
        for handler in getattr(statement, "handlers", ()):
            is_probe = _caught_by(handler) & {"ImportError", "AttributeError"}
            if is_probe and isinstance(handler.body[-1], _EXITS):
                return True
    return False


def _caught_by(handler: ast.ExceptHandler) -> frozenset[str]:
    if handler.type is None:
        return _CATCH_ALL
    return frozenset(map(last_name, getattr(handler.type, "elts", [handler.type])))


def _raises_again(handler: ast.ExceptHandler) -> bool:
    last = handler.body[-1]
    if not isinstance(last, ast.Raise) or any(map(blocks_of, handler.body)):
        return False
    return last.exc is None or getattr(last.exc, "id", "") == handler.name


def _conditions_for(parent: ast.AST, child: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
    """Yield each condition in the parent that decides if the child runs, with its outcome."""
    if isinstance(parent, ast.If) and child is not parent.test:
        yield parent.test, child in parent.body
    elif isinstance(parent, ast.IfExp) and child is not parent.test:
        yield parent.test, child is parent.body
    elif isinstance(parent, ast.BoolOp):
        for operand in parent.values:
            if operand is child:
                break
            yield operand, isinstance(parent.op, ast.And)
    # At the top of a module, a `raise` only turns away releases that are too old.
    exits = (*_EXITS, ast.Raise) if isinstance(parent, FunctionNode) else _EXITS
    for statement in _earlier_statements(parent, child):
        if isinstance(statement, ast.If) and isinstance(statement.body[-1], exits):
            yield statement.test, False
        elif isinstance(statement, ast.Assert) and isinstance(parent, FunctionNode):
            yield statement.test, True


def _earlier_statements(parent: ast.AST, child: ast.AST) -> list[ast.stmt]:
    for block in blocks_of(parent):
        if isinstance(child, ast.stmt) and child in block:
            return block[: block.index(child)]
    return []
