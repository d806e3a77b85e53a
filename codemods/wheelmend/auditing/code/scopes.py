"""Scopes, and the names that are bound in each."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from wheelmend.auditing.code.nodes import spans_any, statements_on
from wheelmend.formats.syntax import (
    Comprehension,
    FunctionNode,
    blocks_of,
    is_type_checking,
    last_name,
)

if TYPE_CHECKING:
    from wheelmend.auditing.code.package import Module


@dataclass(eq=False, slots=True)
class Binding:
    """One place that gives a name a value. If no field says more, the value is unknown.

    Attributes:
        scope: The scope in which `value` and `annotation` are evaluated.
        node: A definition, an imported name, a parameter, or the target of an assignment.
        value: The expression that is assigned.
        annotation: The declared type.
        module: For an import, the absolute name of the module.
        imported: For a `from` import, the name in that module.
        runs: False under `if TYPE_CHECKING`, and for an annotation without a value.
    """

    scope: "Scope"
    node: ast.AST
    value: ast.expr | None = None
    annotation: ast.expr | None = None
    module: str | None = None
    imported: str | None = None
    runs: bool = True


@dataclass(eq=False)
class Scope:
    """A module, a class, a function, a lambda or a comprehension."""

    module: "Module"
    node: ast.AST
    parent: "Scope | None"
    _children: dict[ast.AST, "Scope"] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "")

    @property
    def qualname(self) -> str:
        """The dotted name inside the module, such as `Runner.load`."""
        outer = self.parent.qualname if self.parent else ""
        return ".".join(filter(None, [outer, self.name]))

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 1)

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, FunctionNode)

    @property
    def owner(self) -> "Scope | None":
        """The class of which this scope is a method, if it is one."""
        is_method = self.is_function and self.parent and self.parent.is_class
        return self.parent if is_method else None

    @property
    def method(self) -> "Scope | None":
        """The innermost method that is or contains this scope."""
        if self.owner:
            return self
        return self.parent.method if self.parent else None

    @property
    def outermost(self) -> "Scope":
        """The top-level definition that is or contains this scope, or else the module."""
        return self.parent.outermost if self.parent and self.parent.parent else self

    @property
    def body(self) -> list[ast.stmt]:
        """The statements of a module, a class or a function."""
        if isinstance(self.node, FunctionNode) and self.module.outline:
            self.module.outline.complete(self.node)
        body = getattr(self.node, "body", None)
        return body if isinstance(body, list) else []

    @property
    def parameters(self) -> ast.arguments:
        """The parameters of a function or a lambda."""
        assert isinstance(self.node, FunctionNode | ast.Lambda)
        return self.node.args

    @property
    def decorators(self) -> list[ast.expr]:
        return getattr(self.node, "decorator_list", [])

    def has_decorator(self, *names: str) -> bool:
        """Return whether a decorator ends in one of these names, as `abc.abstractmethod` does."""
        return any(last_name(decorator) in names for decorator in self.decorators)

    def child(self, node: ast.AST) -> "Scope":
        """Return the scope of a definition, lambda or comprehension that lies in this one."""
        if node not in self._children:
            self._children[node] = Scope(self.module, node, self)
        return self._children[node]

    def definitions(self) -> Iterator["Scope"]:
        """Yield the scopes of the functions and classes that are defined directly in this one."""
        for bindings in self.bindings.values():
            for binding in bindings:
                if isinstance(binding.node, FunctionNode | ast.ClassDef):
                    yield self.child(binding.node)

    def lookup(self, name: str) -> Sequence[Binding]:
        """Return the bindings that a name in this scope refers to. Star imports are not read."""
        scope: Scope | None = self
        while scope:
            if name in scope.bindings and (scope is self or not scope.is_class):
                return scope.bindings[name]
            scope = scope.parent
        return ()

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        """The bindings of each name, in source order. Star imports stand under `*`."""
        return _BindingCollector(self).collect()


class _BindingCollector:
    """Reads the statements of one scope, without entering the definitions in it."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._bindings: dict[str, list[Binding]] = {}

    def collect(self) -> dict[str, list[Binding]]:
        scope, node = self._scope, self._scope.node
        for parameter in getattr(node, "type_params", ()):
            self._add(parameter.name, Binding(scope, parameter))
        if isinstance(node, FunctionNode | ast.Lambda):
            self._add_parameters(node.args)
        if isinstance(node, Comprehension):
            for generator in node.generators:
                self._add_target(generator.target)
        elif isinstance(node, ast.Lambda):
            self._add_walruses(node)
        else:
            self._add_block(scope.body, runs=True)
        if isinstance(node, ast.Module):
            self._add_globals(node)
        return self._bindings

    def _add(self, name: str, binding: Binding) -> None:
        self._bindings.setdefault(name, []).append(binding)

    def _add_parameters(self, parameters: ast.arguments) -> None:
        for one in [*parameters.posonlyargs, *parameters.args, *parameters.kwonlyargs]:
            self._add(one.arg, Binding(self._scope, one, annotation=one.annotation))
        for variadic in filter(None, [parameters.vararg, parameters.kwarg]):
            self._add(variadic.arg, Binding(self._scope, parameters))

    def _add_block(self, block: Sequence[ast.stmt], *, runs: bool) -> None:
        walrus_lines = self._scope.module.walrus_lines
        for statement in block:
            if isinstance(statement, FunctionNode | ast.ClassDef):
                self._add(statement.name, Binding(self._scope, statement, runs=runs))
                continue
            if walrus_lines and spans_any(statement, walrus_lines):
                self._add_walruses(statement)
            self._add_statement(statement, runs=runs)
            for_typing = isinstance(statement, ast.If) and is_type_checking(statement.test)
            for position, inner in enumerate(blocks_of(statement)):
                self._add_block(inner, runs=runs and not (for_typing and position == 0))

    def _add_statement(self, statement: ast.stmt, *, runs: bool) -> None:
        scope = self._scope
        match statement:
            case ast.Assign(targets=targets, value=value):
                for target in targets:
                    self._add_target(target, value, runs=runs)
            case ast.AnnAssign(target=ast.Name() as target, annotation=annotation, value=assigned):
                runs = runs and assigned is not None
                self._add(target.id, Binding(scope, target, assigned, annotation, runs=runs))
            case ast.Import() | ast.ImportFrom():
                self._add_import(statement, runs=runs)
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                for name in names:
                    self._add(name, Binding(scope, statement))
            case ast.Expr() | ast.Return() | ast.If() | ast.Raise() | ast.Assert():
                pass
            case _:
                for name, node in _other_targets(statement):
                    self._add(name, Binding(scope, node))

    def _add_target(
        self, target: ast.expr, value: ast.expr | None = None, *, runs: bool = True
    ) -> None:
        if isinstance(target, ast.Name):
            self._add(target.id, Binding(self._scope, target, value, runs=runs))
            return
        for name in _stored_names(target):
            self._add(name.id, Binding(self._scope, name, runs=runs))

    def _add_import(self, statement: ast.Import | ast.ImportFrom, *, runs: bool) -> None:
        scope = self._scope
        for alias in statement.names:
            if isinstance(statement, ast.ImportFrom):
                module = scope.module.imported_module(statement)
                binding = Binding(scope, alias, module=module, imported=alias.name, runs=runs)
                self._add(alias.asname or alias.name, binding)
            else:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                self._add(alias.asname or module, Binding(scope, alias, module=module, runs=runs))

    def _add_walruses(self, node: ast.AST) -> None:
        for inner in ast.walk(node):
            if isinstance(inner, ast.NamedExpr):
                self._add_target(inner.target)

    def _add_globals(self, module: ast.Module) -> None:
        """Add the names that a function may bind through a `global` statement."""
        for statement in statements_on(module.body, self._scope.module.lines_with("global ")):
            if isinstance(statement, ast.Global):
                for name in statement.names:
                    self._add(name, Binding(self._scope, statement))


def _other_targets(statement: ast.stmt) -> Iterator[tuple[str, ast.AST]]:
    """Yield the names that a loop, `with`, `except`, `case`, `+=` or `type` statement binds."""
    targets = [getattr(statement, "target", None), getattr(statement, "name", None)]
    targets += [item.optional_vars for item in getattr(statement, "items", ())]
    for target in filter(None, targets):
        for name in _stored_names(target):
            yield name.id, name
    clauses: list[ast.AST] = list(getattr(statement, "handlers", ()))
    for case in getattr(statement, "cases", ()):
        clauses += ast.walk(case.pattern)
    for clause in clauses:
        captured = getattr(clause, "name", None) or getattr(clause, "rest", None)
        if captured:
            yield captured, clause


def _stored_names(target: ast.expr) -> Iterator[ast.Name]:
    if isinstance(target, ast.Name):
        yield target
    elif isinstance(target, ast.Starred):
        yield from _stored_names(target.value)
    elif isinstance(target, ast.Tuple | ast.List):
        for element in target.elts:
            yield from _stored_names(element)


def qualified_name(node: ast.expr, scope: Scope) -> str:
    """Return the dotted name that the imports give an expression, such as `functools.wraps`.

    A name that nothing binds is returned as it is. Any other expression gives "".
    """
    if isinstance(node, ast.Attribute):
        owner = qualified_name(node.value, scope)
        return owner and f"{owner}.{node.attr}"
    if not isinstance(node, ast.Name):
        return ""
    bindings = scope.lookup(node.id)
    if not bindings:
        return node.id
    return ".".join(filter(None, [bindings[0].module, bindings[0].imported]))
