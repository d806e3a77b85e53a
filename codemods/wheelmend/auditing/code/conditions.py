"""Evaluates the conditions with which code adapts to the packages around it."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelmend.analysis.packages import Module
from wheelmend.analysis.scopes import Scope, qualified_name
from wheelmend.auditing.code.resolver import Resolver
from wheelmend.auditing.code.values import Class, Function
from wheelmend.formats.syntax import is_type_checking, last_name, string_of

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
_MAX_DEPTH = 4
_MAX_PREDICATE_STATEMENTS = 10


@dataclass(frozen=True)
class Conditions:
    """Reads conditions.

    Attributes:
        resolver: Resolves the names in a condition.
        guards: For a function's name, the requirement under which a call of it is true.
            `{}` in the requirement stands for the call's argument.
    """

    resolver: Resolver
    guards: Mapping[str, str]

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
            return self._evaluate_call(test)
        if isinstance(test, ast.Compare) and len(test.ops) == 1:
            left = self._version(test.left, scope, depth)
            right = self._version(test.comparators[0], scope, depth)
            compare = _COMPARISONS.get(type(test.ops[0]))
            return compare(left, right) if left and right and compare else None
        bindings = self.resolver.definitions_of(test, scope)
        if len(bindings) == 1 and depth < _MAX_DEPTH:
            value = bindings[0].value
            if isinstance(value, ast.Call | ast.Compare):
                return self._evaluate(value, bindings[0].scope, depth + 1)
        return None

    def _evaluate_call(self, call: ast.Call) -> bool | None:
        name = last_name(call)
        available = _AVAILABILITY.fullmatch(name)
        if available and not call.args and self.resolver.program.file_of(available[1]):
            return True
        argument = string_of(call.args[0]) if call.args else ""
        if name not in self.guards or argument is None:
            return None
        with suppress(InvalidRequirement):
            requirement = Requirement(self.guards[name].replace("{}", argument))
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
        if isinstance(node, ast.Call) and last_name(node) in ("hasattr", "getattr", "dir"):
            inspected = self.resolver.resolve(node.args[0], scope) if node.args else None
            return isinstance(inspected, Module | Class | Function)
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
            return not any(isinstance(one.node, ast.Global) for one in bindings)
        for binding in bindings:
            if isinstance(binding.node, ast.FunctionDef):
                inner = binding.scope.child(binding.node)
                is_predicate = len(inner.body) <= _MAX_PREDICATE_STATEMENTS
                if is_predicate and self._probes_environment(binding.node, inner, depth + 1):
                    return True
            elif binding.value and self._probes_environment(binding.value, binding.scope, depth):
                return True
        return False
