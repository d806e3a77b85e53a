"""Finds the signature of a function, a method or a class."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from wheelmend.analysis.scopes import Scope, qualified_name
from wheelmend.auditing.code.decorators import decorated, decorator_name
from wheelmend.auditing.code.resolver import Resolver
from wheelmend.auditing.code.signatures import Parameter, Signature
from wheelmend.auditing.code.values import Class, Function, Value
from wheelmend.formats.syntax import last_name

_DATACLASS = "dataclasses.dataclass"
_RECORD_BASES = ("typing.NamedTuple", "msgspec.Struct")


@dataclass
class Callables:
    """Gives signatures as a caller sees them. None means that the signature is unknown."""

    resolver: Resolver
    _signatures: dict[Value, Signature | None] = field(default_factory=dict)

    def signature(self, callee: Value) -> Signature | None:
        if callee not in self._signatures:
            found = None
            if isinstance(callee, Function):
                found = self._of_function(callee)
            elif isinstance(callee, Class):
                found = self._of_class(callee.scope)
            self._signatures[callee] = found
        return self._signatures[callee]

    def _of_function(self, function: Function) -> Signature | None:
        scope = function.scope
        if scope.name == "__init__" and scope.owner and self._generated_first(function):
            return None
        signature = self._after(scope.decorators, Signature.of(scope.parameters), scope)
        return signature.bound() if signature and function.is_bound else signature

    def _generated_first(self, constructor: Function) -> bool:
        """Return whether a decorator may have replaced this `__init__`."""
        owner = constructor.scope.owner
        return bool(owner and not self._after(self._other_decorators(owner), Signature(()), owner))

    def _after(
        self, decorators: list[ast.expr], signature: Signature | None, scope: Scope
    ) -> Signature | None:
        for decorator in reversed(decorators):
            if signature and scope.parent:
                signature = decorated(signature, decorator, scope.parent, self.resolver)
        return signature

    def _other_decorators(self, cls: Scope) -> list[ast.expr]:
        return [one for one in cls.decorators if one is not _dataclass_decorator(cls)]

    def _of_class(self, cls: Scope) -> Signature | None:
        mro = self.resolver.hierarchy.mro(cls)
        if any(isinstance(base, str) and base.startswith(("enum.", "?")) for base in mro):
            return None
        if any(map(_customises_creation, self.resolver.hierarchy.known_bases(cls))):
            return None
        for base in mro:
            if isinstance(base, str):
                return self._of_record(cls) if base in _RECORD_BASES else None
            if not self._after(self._other_decorators(base), Signature(()), base):
                return None
            if "__init__" in base.bindings:
                constructor = self.resolver.attribute(Class(cls), "__init__")
                if not isinstance(constructor, Function):
                    return None
                return self.signature(replace(constructor, is_bound=True))
            if _dataclass_decorator(base):
                return self._of_record(base)
        return None

    def _of_record(self, cls: Scope) -> Signature | None:
        """Return the constructor that a dataclass, a named tuple or a struct gets."""
        parameters: dict[str, Parameter] = {}
        mro = self.resolver.hierarchy.mro(cls)
        is_dataclass = _dataclass_decorator(cls) is not None
        for base in reversed(mro):
            if isinstance(base, str):
                if base not in _RECORD_BASES:
                    return None
            elif not self._after(self._other_decorators(base), Signature(()), base):
                return None
            elif not is_dataclass or _dataclass_decorator(base):
                if _has_option(_dataclass_decorator(base), "init"):
                    return None
                for name, parameter in _fields(base, mro):
                    if parameter:
                        parameters[name] = parameter
                    else:
                        parameters.pop(name, None)
        return Signature(tuple(sorted(parameters.values(), key=lambda one: not one.by_position)))


def _dataclass_decorator(cls: Scope) -> ast.expr | None:
    for decorator in cls.decorators:
        if decorator_name(decorator, cls.parent or cls) == _DATACLASS:
            return decorator
    return None


def _customises_creation(cls: Scope) -> bool:
    """Return whether a call of the class may do something other than call `__init__`."""
    for keyword in getattr(cls.node, "keywords", ()):
        value = qualified_name(keyword.value, cls.parent or cls)
        if keyword.arg == "metaclass" and value != "abc.ABCMeta":
            return True
    hooks = cls.bindings.get("__init_subclass__", ())
    return "__new__" in cls.bindings or any("__init__" in ast.unparse(one.node) for one in hooks)


def _fields(cls: Scope, mro: list[Scope | str]) -> Iterator[tuple[str, Parameter | None]]:
    """Yield each annotated name of a class with its parameter, or None if it is no parameter."""
    keyword_only = _has_option(_dataclass_decorator(cls) or cls.node, "kw_only")
    for statement in cls.body:
        if not isinstance(statement, ast.AnnAssign) or not isinstance(statement.target, ast.Name):
            continue
        name, value = statement.target.id, statement.value
        annotation = ast.unparse(statement.annotation)
        is_field_call = isinstance(value, ast.Call) and last_name(value) == "field"
        options = value if is_field_call else None
        if "KW_ONLY" in annotation:
            keyword_only = True
        elif "ClassVar" in annotation or _option(options, "init") is False:
            yield name, None
        else:
            if is_field_call:
                has_default = _has_option(options, "default", "default_factory")
            else:  # A dataclass also takes the default from an attribute of a base.
                has_default = any(_binds(base, name) for base in mro)
            by_position = not keyword_only and not _option(options, "kw_only")
            yield name, Parameter(name, not has_default, by_position=by_position)


def _binds(base: Scope | str, name: str) -> bool:
    return isinstance(base, Scope) and any(one.runs for one in base.bindings.get(name, ()))


def _has_option(call: ast.AST | None, *names: str) -> bool:
    return any(keyword.arg in names for keyword in getattr(call, "keywords", ()))


def _option(call: ast.AST | None, name: str) -> object:
    """Return the literal value of a keyword argument, or None."""
    for keyword in getattr(call, "keywords", ()):
        if keyword.arg == name and isinstance(keyword.value, ast.Constant):
            return keyword.value.value
    return None
