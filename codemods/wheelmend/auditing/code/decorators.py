"""Decides what a decorator does to the signature of a function or a class."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from wheelmend.analysis.scopes import Scope, qualified_name
from wheelmend.auditing.code.resolver import Resolver
from wheelmend.auditing.code.signatures import Signature
from wheelmend.auditing.code.values import Function
from wheelmend.formats.syntax import FunctionNode, blocks_of

_KEEP_THE_SIGNATURE = frozenset(
    {"staticmethod", "classmethod", "abc.abstractmethod", "functools.total_ordering"}
    | {"functools.cache", "functools.lru_cache", "contextlib.contextmanager"}
    | {"contextlib.asynccontextmanager", "warnings.deprecated", "typing.deprecated"}
    | {"typing.override", "typing.final", "typing.no_type_check"}
    | {"torch.no_grad", "torch.enable_grad", "torch.inference_mode", "torch.compile"}
)


def decorator_name(decorator: ast.expr, scope: Scope) -> str:
    """Return the dotted name of a decorator, whether or not it is called."""
    node = decorator.func if isinstance(decorator, ast.Call) else decorator
    return qualified_name(node, scope).replace("typing_extensions", "typing")


def decorated(
    signature: Signature, decorator: ast.expr, scope: Scope, resolver: Resolver
) -> Signature | None:
    """Return the signature after the decorator, which is evaluated in `scope`. None is unknown."""
    if decorator_name(decorator, scope) in _KEEP_THE_SIGNATURE:
        return signature
    function = _applied_function(decorator, scope, resolver)
    if function is None:
        return None
    parameters = Signature.of(function.scope.parameters)
    names = (parameters.bound() if function.is_bound else parameters).names
    returned = _returned_name(function.scope)
    if not names or returned is None or len(function.scope.bindings[names[0]]) > 1:
        return None
    if returned == names[0]:
        changes_constructor = "__init__" in ast.unparse(function.scope.node)
        return None if changes_constructor else signature
    wrapper = _inner_function(function.scope, returned)
    if wrapper is None or not _forwards_to(wrapper, names[0]):
        return None
    if _only_forwards(wrapper):
        return signature
    written, earlier = ast.unparse(decorator), signature.may_absorb

    def may_absorb(keyword: str) -> bool:
        is_named = keyword in written or wrapper.module.mentions(keyword)
        return is_named or bool(earlier and earlier(keyword))

    return replace(signature, may_absorb=may_absorb)


def _applied_function(decorator: ast.expr, scope: Scope, resolver: Resolver) -> Function | None:
    """Return the function that receives the definition: for `@f(...)`, the one that `f` returns."""
    is_factory = isinstance(decorator, ast.Call)
    value = resolver.resolve(getattr(decorator, "func", decorator), scope)
    if not isinstance(value, Function):
        return None
    if not is_factory:
        return value
    inner = _inner_function(value.scope, _returned_name(value.scope))
    return Function(inner) if inner else None


def _returned_name(function: Scope) -> str | None:
    """Return the one name that every `return` of the function returns, if there is one."""
    values = [one.value for one in _returns(function.body)]
    names = {value.id if isinstance(value, ast.Name) else None for value in values}
    return names.pop() if len(names) == 1 else None


def _returns(block: list[ast.stmt]) -> Iterator[ast.Return]:
    for statement in block:
        if isinstance(statement, ast.Return):
            yield statement
        elif not isinstance(statement, FunctionNode | ast.ClassDef):
            for inner in blocks_of(statement):
                yield from _returns(inner)


def _inner_function(function: Scope, name: str | None) -> Scope | None:
    bindings = function.bindings.get(name or "", [])
    if len(bindings) == 1 and isinstance(bindings[0].node, FunctionNode):
        return function.child(bindings[0].node)
    return None


def _forwards_to(wrapper: Scope, wrapped: str) -> bool:
    """Return whether the wrapper takes `*args, **kwargs`, and calls `wrapped` with just those."""
    arguments = wrapper.parameters
    if not arguments.vararg or not arguments.kwarg or Signature.of(arguments).parameters:
        return False
    # A filter may drop any keyword. A named helper is taken to drop only those that it names.
    for binding in wrapper.bindings[arguments.kwarg.arg][1:]:
        if not isinstance(binding.value, ast.Call):
            return False
    forwarding = f"{wrapped}(*{arguments.vararg.arg}, **{arguments.kwarg.arg})"
    calls = [node for node in ast.walk(wrapper.node) if isinstance(node, ast.Call)]
    own_calls = {ast.unparse(call) for call in calls if getattr(call.func, "id", "") == wrapped}
    return own_calls == {forwarding}


def _only_forwards(wrapper: Scope) -> bool:
    """Return whether the wrapper uses its arguments for nothing but `*args` and `**kwargs`."""
    arguments = wrapper.parameters
    variadic = {one.arg for one in (arguments.vararg, arguments.kwarg) if one}
    uses = forwarded = 0
    for node in ast.walk(wrapper.node):
        if isinstance(node, ast.Name) and node.id in variadic:
            uses += 1
        elif isinstance(node, ast.Starred) or (isinstance(node, ast.keyword) and not node.arg):
            forwarded += getattr(node.value, "id", "") in variadic
    return uses == forwarded
