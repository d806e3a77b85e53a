"""Decides whether a failure would reach the user, or whether the code around it prevents that."""

import ast
import operator
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, Specifier
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelmend.analysis.packages import Module
from wheelmend.analysis.scopes import Scope, Site, qualified_name
from wheelmend.auditing.lazy import is_lazy
from wheelmend.auditing.program import Program
from wheelmend.auditing.resolver import Class, Function, Resolver
from wheelmend.formats.syntax import FunctionNode, blocks_of, is_type_checking, last_name, string_of

_CATCH_ALL = frozenset({"Exception", "BaseException"})
_FALLBACK_ERRORS = frozenset(
    {"ImportError", "ModuleNotFoundError", "AttributeError", "TypeError", "NameError"}
)
_INSPECTORS = ("hasattr", "getattr", "dir")
_EXITS = (ast.Return, ast.Continue, ast.Break)
_COMPARISONS: dict[type[ast.cmpop], Callable[[Version, Version], bool]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_PROBE_WORDS = re.compile(
    r"(?i)version|(^|_)ver($|_)|^(is_)?py\d|find_spec|signature|getfullargspec|python_impl"
    r"|(^|_)(greater|less|newer|older|ge|gt|le|lt|at_least)_.*\d|(greater|less)_(than|or)"
)
_PLATFORM_NAMES = ("sys.platform", "os.name", "platform.system", "platform.machine", "sys.modules")
_VERSION_LITERAL = re.compile(r"[<>=!~ ]*v?\d+\.\d+[\w.+]*")
_AVAILABILITY = re.compile(r"_?is_(\w+)_(?:available|installed)")
# With such a comment, the author says that a name exists although no reader can see it.
_SILENCED_BY: dict[type[Exception], bytes] = {
    AttributeError: rb"ignore\[.*attr-defined",
    ImportError: rb"ignore\[.*attr-defined",
}
_VERSION_TEST = re.compile(r"_?is_(\w+)_version")
_MAX_DEPTH = 4
_MAX_PREDICATE_STATEMENTS = 10


@dataclass(frozen=True)
class Conditions:
    """Says which way an `if` can go with the audited releases."""

    resolver: Resolver

    def may_be(self, outcome: bool, test: ast.expr, scope: Scope, *, if_unclear: bool) -> bool:
        """Return whether a condition can have this outcome with the audited releases.

        `if_unclear` is the answer if it probes the environment in a way that cannot be read.
        """
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return self.may_be(not outcome, test.operand, scope, if_unclear=if_unclear)
        if isinstance(test, ast.BoolOp):
            needs_all = isinstance(test.op, ast.And) == outcome
            possible = (
                self.may_be(outcome, operand, scope, if_unclear=if_unclear)
                for operand in test.values
            )
            return all(possible) if needs_all else any(possible)
        value = self._evaluate(test, scope, depth=0)
        if value is not None:
            return value == outcome
        return if_unclear or not self._probes_environment(test, scope, depth=0)

    def _evaluate(self, test: ast.expr, scope: Scope, depth: int) -> bool | None:
        if is_type_checking(test):
            return False
        if isinstance(test, ast.Constant):
            return bool(test.value)
        if isinstance(test, ast.Call):
            value = self._evaluate_call(test)
            return self._constant_result(test, scope) if value is None else value
        if isinstance(test, ast.Compare) and len(test.ops) == 1:
            left = self._version(test.left, scope, depth)
            right = self._version(test.comparators[0], scope, depth)
            compare = _COMPARISONS.get(type(test.ops[0]))
            return compare(left, right) if left and right and compare else None
        bindings = self.resolver.definitions_of(test, scope)
        if len(bindings) == 1 and depth < _MAX_DEPTH:
            assigned = bindings[0].value
            if isinstance(assigned, ast.Call | ast.Compare):
                return self._evaluate(assigned, bindings[0].scope, depth + 1)
        return None

    def _constant_result(self, call: ast.Call, scope: Scope) -> bool | None:
        """Return the value of a call of a function such as `def is_internal(): return False`."""
        callee = self.resolver.resolve(call.func, scope)
        if isinstance(callee, Function) and not callee.scope.owner:
            match [step for step in callee.scope.body if not isinstance(step, ast.Expr)]:
                case [ast.Return(ast.Constant(bool(result)))]:
                    return result
        return None

    def _evaluate_call(self, call: ast.Call) -> bool | None:
        name = last_name(call)
        available = _AVAILABILITY.fullmatch(name)
        if available and not call.args and self.resolver.program.file_of(available[1]):
            return True
        tested = _VERSION_TEST.fullmatch(name)
        if tested and len(call.args) == 2 and (version := self._version_of(tested[1])):
            with suppress(InvalidSpecifier):  # as in `is_torch_version(">=", "2.1")`
                specifier = Specifier("".join(string_of(part) or "?" for part in call.args))
                return specifier.contains(version.base_version)
        argument = string_of(call.args[0]) if call.args else ""
        guards = self.resolver.program.guards
        if name not in guards or argument is None:
            return None
        with suppress(InvalidRequirement):
            requirement = Requirement(guards[name].replace("{}", argument))
            version = self._version_of(requirement.name)
            if version:
                return requirement.specifier.contains(version, prereleases=True)
        return None

    def _version(self, node: ast.expr, scope: Scope, depth: int) -> Version | None:
        """Return the value of `Version(...)` or `parse(...)`, or of a name that holds one."""
        if isinstance(node, ast.Call) and last_name(node) in ("Version", "parse") and node.args:
            return self._parsed(node.args[0], scope)
        bindings = self.resolver.definitions_of(node, scope)
        if len(bindings) == 1 and bindings[0].value and depth < _MAX_DEPTH:
            return self._version(bindings[0].value, bindings[0].scope, depth + 1)
        return None

    def _parsed(self, node: ast.expr, scope: Scope) -> Version | None:
        match node:
            case ast.Constant(value=str(text)):
                with suppress(InvalidVersion):
                    return Version(text)
            case ast.Call(args=[ast.Constant(value=str(name))]) if last_name(node) == "version":
                return self._version_of(name)
        owner, _, attribute = qualified_name(node, scope).rpartition(".")
        module = self.resolver.program.file_of(owner)
        return module.package.version if module and attribute == "__version__" else None

    def _version_of(self, name: str) -> Version | None:
        for package in self.resolver.program.packages:
            if canonicalize_name(package.name) == canonicalize_name(name):
                return package.version
        return None

    def _probes_environment(self, test: ast.AST, scope: Scope, depth: int) -> bool:
        """Return whether a condition asks about versions, the platform, or what a module has."""
        available = isinstance(test, ast.Call) and _AVAILABILITY.fullmatch(last_name(test))
        if available and not getattr(test, "args", None):
            # Whether some other package is installed says nothing about the audited ones.
            names = [package.name.replace("-", "_") for package in self.resolver.program.packages]
            return any(name in available[1] for name in names)
        return any(self._is_probe(node, scope, depth) for node in ast.walk(test))

    def _is_probe(self, node: ast.AST, scope: Scope, depth: int) -> bool:
        if isinstance(node, ast.Constant):
            return bool(_VERSION_LITERAL.fullmatch(string_of(node) or ""))
        if isinstance(node, ast.Call) and last_name(node) in _INSPECTORS and node.args:
            inspected = node.args[0]
            value = self.resolver.resolve(inspected, scope)
            is_standard = (
                qualified_name(inspected, scope).partition(".")[0] in sys.stdlib_module_names
            )
            return isinstance(value, Module | Class | Function) or is_standard
        if isinstance(node, ast.ExceptHandler):
            return "Import" in ast.unparse(node.type) if node.type else True
        if not isinstance(node, ast.Name | ast.Attribute):
            return False
        if _PROBE_WORDS.search(last_name(node)) or qualified_name(node, scope) in _PLATFORM_NAMES:
            return True
        return depth < _MAX_DEPTH and self._is_defined_by_probe(node, scope, depth + 1)

    def _is_defined_by_probe(self, node: ast.expr, scope: Scope, depth: int) -> bool:
        bindings = self.resolver.definitions_of(node, scope)
        # A dependency's own flags and helpers test hardware and other packages, not its release.
        if not bindings or bindings[0].scope.module.package is not self.resolver.program.package:
            return False
        if len(bindings) > 1 and bindings[0].scope.parent is None:
            # A flag that a `try` or an `if` sets, such as HAS_FEATURE.
            return not any(isinstance(binding.node, ast.Global) for binding in bindings)
        for binding in bindings:
            if isinstance(binding.node, ast.FunctionDef):
                inner = binding.scope.child(binding.node)
                is_predicate = len(inner.body) <= _MAX_PREDICATE_STATEMENTS
                if is_predicate and self._probes_environment(binding.node, inner, depth + 1):
                    return True
            elif binding.value and self._probes_environment(binding.value, binding.scope, depth):
                return True
        return False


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
        silencers = _SILENCED_BY.get(error)
        if silencers and re.search(silencers, site.scope.module.lines[site.line - 1]):
            return False
        caught_as = frozenset(cls.__name__ for cls in error.__mro__)
        return self._is_unguarded(site, _Failure(caught_as, in_any_environment))

    def lets_run(self, site: Site[ast.AST]) -> bool:
        """Return whether the site can run with the audited releases."""
        return self._is_unguarded(site, _Failure())

    def _is_unguarded(self, site: Site[ast.AST], failure: _Failure) -> bool:
        """Return whether no condition keeps the site from running, and nothing catches it."""
        defers_annotations = (self.program.python or (3, 0)) >= (3, 14)
        if site.is_for_typing or (defers_annotations and site.is_in_annotation):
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
            is_open = True  # for code that the package itself never uses
            for use in self._uses_of(scope):
                if is_open := self._is_unguarded(use, failure):
                    break
            self._entered[scope, failure] = is_open
        return self._entered[scope, failure]

    def _uses_of(self, scope: Scope) -> Iterator[Site[ast.AST]]:
        if scope.module.package is not self.program.package:
            return
        if scope.parent is None and "." in scope.module.name:
            for site in self.program.imports_of(scope.module):
                # A lazy module imports on demand, whatever surrounds its list of imports.
                yield Site(site.scope.node, site.scope) if is_lazy(site.scope) else site
        elif scope.is_function and not scope.owner and not scope.decorators:
            uses = self.program.references_to(scope.name)
            yield from (use for use in uses if use.scope is not scope)


def _is_handled(parent: ast.AST, child: ast.AST, failure: _Failure) -> bool:
    """Return whether the parent catches the child's error, or runs the child as a fallback."""
    catching = failure.caught_as
    is_in_with = isinstance(parent, ast.With | ast.AsyncWith) and child in parent.body
    for item in getattr(parent, "items", ()) if is_in_with else ():
        if _expects(item.context_expr, catching):
            return True
    if isinstance(child, ast.Lambda | ast.Name) and _expects(parent, catching):
        return True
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


def _expects(call: ast.AST, catching: frozenset[str]) -> bool:
    """Return whether a call is given the error's class, as `raises(TypeError, lambda: f())` is."""
    if not isinstance(call, ast.Call):
        return False
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    named = (error for argument in arguments for error in getattr(argument, "elts", [argument]))
    return any(last_name(error) in catching for error in named if not isinstance(error, ast.Call))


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
