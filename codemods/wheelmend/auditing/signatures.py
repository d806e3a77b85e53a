"""What a function, a method or a class accepts, after its decorators, and whether a call fits."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from wheelmend.analysis.scopes import Scope, qualified_name
from wheelmend.auditing.resolver import Class, Function, Resolver, Value
from wheelmend.formats.syntax import FunctionNode, blocks_of, last_name
from wheelmend.formats.wording import counted

_DATACLASS = "dataclasses.dataclass"
_RECORD_BASES = ("typing.NamedTuple", "msgspec.Struct")
_KEEP_THE_SIGNATURE = frozenset(
    {"staticmethod", "classmethod", "abc.abstractmethod", "functools.total_ordering"}
    | {"functools.cache", "functools.lru_cache", "contextlib.contextmanager"}
    | {"contextlib.asynccontextmanager", "warnings.deprecated", "typing.deprecated"}
    | {"typing.override", "typing.final", "typing.no_type_check"}
    | {"torch.no_grad", "torch.enable_grad", "torch.inference_mode", "torch.compile"}
)


@dataclass(frozen=True)
class Parameter:
    name: str
    is_required: bool
    by_position: bool = True
    by_keyword: bool = True


@dataclass(frozen=True)
class Signature:
    """The parameters that a caller sees.

    Attributes:
        parameters: The named parameters, in order.
        has_args: Whether it takes `*args`.
        has_kwargs: Whether it takes `**kwargs`.
        may_absorb: If a decorator changes the arguments first: whether it may handle a keyword.
    """

    parameters: tuple[Parameter, ...]
    has_args: bool = False
    has_kwargs: bool = False
    may_absorb: Callable[[str], bool] | None = None

    @classmethod
    def of(cls, arguments: ast.arguments) -> "Signature":
        """Return the signature of a `def`, including any `self`."""
        positional = [*arguments.posonlyargs, *arguments.args]
        required = len(positional) - len(arguments.defaults)
        parameters = []
        for index, parameter in enumerate(positional):
            by_keyword = index >= len(arguments.posonlyargs)
            parameters.append(Parameter(parameter.arg, index < required, by_keyword=by_keyword))
        for parameter, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
            parameters.append(Parameter(parameter.arg, default is None, by_position=False))
        return cls(tuple(parameters), arguments.vararg is not None, arguments.kwarg is not None)

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    def bound(self) -> "Signature":
        """Return the signature without its first parameter, which Python passes itself."""
        has_first = self.parameters and self.parameters[0].by_position
        return replace(self, parameters=self.parameters[1:]) if has_first else self

    def __str__(self) -> str:
        def spelled(parameter: Parameter) -> str:
            return parameter.name if parameter.is_required else f"{parameter.name}=..."

        parts = [spelled(parameter) for parameter in self.parameters if parameter.by_position]
        keyword_only = [
            spelled(parameter) for parameter in self.parameters if not parameter.by_position
        ]
        if self.has_args or keyword_only:
            parts.append("*args" if self.has_args else "*")
        parts += keyword_only
        if self.has_kwargs:
            parts.append("**kwargs")
        return f"({', '.join(parts)})"

    def given_by(self, call: ast.Call) -> list[str]:
        """Return the parameters that the call certainly passes, by position or by keyword."""
        positional = [parameter.name for parameter in self.parameters if parameter.by_position]
        by_keyword = {parameter.name for parameter in self.parameters if parameter.by_keyword}
        keywords = [name for name in _keywords_of(call) if name in by_keyword]
        return positional[: _count_before_star(call)] + keywords

    def rejection(self, call: ast.Call) -> str | None:
        """Return why the call raises TypeError, as the end of a sentence, or None."""
        keywords = {parameter.name for parameter in self.parameters if parameter.by_keyword}
        unknown = [name for name in _keywords_of(call) if name not in keywords]
        if self.may_absorb:
            unknown = [name for name in unknown if not self.may_absorb(name)]
        if unknown and not self.has_kwargs:
            return f"has no {_named('parameter', unknown)}"
        if self.may_absorb:
            return None
        limit = sum(parameter.by_position for parameter in self.parameters)
        count = sum(not isinstance(argument, ast.Starred) for argument in call.args)
        if count > limit and not self.has_args:
            return f"takes at most {counted(limit, 'positional argument')}, not {count}"
        given = self.given_by(call)
        twice = sorted({name for name in given if given.count(name) > 1})
        if twice:
            return f"gets the {_named('argument', twice)} twice"
        absent = [
            parameter.name
            for parameter in self.parameters
            if parameter.is_required and parameter.name not in given
        ]
        if absent and not has_unpacking(call):
            return f"needs the {_named('argument', absent)}"
        return None

    def accepts_all_calls_of(self, other: "Signature") -> bool:
        """Return whether every call that names the other's parameters also fits this signature."""
        mine, theirs = self.parameters, other.parameters
        for own, their in zip(mine, theirs, strict=False):
            if replace(own, is_required=own.is_required or their.is_required) != their:
                return False
        if len(mine) < len(theirs):
            return self.has_args and self.has_kwargs
        has_required_extra = any(parameter.is_required for parameter in mine[len(theirs) :])
        return not has_required_extra and self.has_kwargs >= other.has_kwargs


def has_unpacking(call: ast.Call) -> bool:
    """Return whether the call has a `*` or `**` argument."""
    has_star = _count_before_star(call) < len(call.args)
    return has_star or any(keyword.arg is None for keyword in call.keywords)


def _count_before_star(call: ast.Call) -> int:
    for count, argument in enumerate(call.args):
        if isinstance(argument, ast.Starred):
            return count
    return len(call.args)


def _keywords_of(call: ast.Call) -> list[str]:
    return [keyword.arg for keyword in call.keywords if keyword.arg]


def _named(noun: str, names: Sequence[str]) -> str:
    plural = "s" if len(names) > 1 else ""
    return f"{noun}{plural} {', '.join(f'`{name}`' for name in names)}"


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
        if _is_implemented_elsewhere(function):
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
        return [
            decorator for decorator in cls.decorators if decorator is not _dataclass_decorator(cls)
        ]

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
        return Signature(
            tuple(sorted(parameters.values(), key=lambda parameter: not parameter.by_position))
        )


def _is_implemented_elsewhere(function: Function) -> bool:
    """Return whether an empty function only stands for others, whose parameters may differ.

    class IWorker(Interface):       def dot(): pass
        def do(task): pass          @overload(dot)
    """
    scope = function.scope
    if scope.owner:
        first = Signature.of(scope.parameters).names[:1]
        stands_in = function.is_bound and first not in (["self"], ["cls"])
    else:
        stands_in = scope.name.encode() in scope.module.decorator_arguments
    return stands_in and scope.is_abstract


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
    return "__new__" in cls.bindings or any(
        "__init__" in ast.unparse(binding.node) for binding in hooks
    )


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
    return isinstance(base, Scope) and any(binding.runs for binding in base.bindings.get(name, ()))


def _has_option(call: ast.AST | None, *names: str) -> bool:
    return any(keyword.arg in names for keyword in getattr(call, "keywords", ()))


def _option(call: ast.AST | None, name: str) -> object:
    """Return the literal value of a keyword argument, or None."""
    for keyword in getattr(call, "keywords", ()):
        if keyword.arg == name and isinstance(keyword.value, ast.Constant):
            return keyword.value.value
    return None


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
    values = [statement.value for statement in _returns(function.body)]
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
    variadic = {parameter.arg for parameter in (arguments.vararg, arguments.kwarg) if parameter}
    uses = forwarded = 0
    for node in ast.walk(wrapper.node):
        if isinstance(node, ast.Name) and node.id in variadic:
            uses += 1
        elif isinstance(node, ast.Starred) or (isinstance(node, ast.keyword) and not node.arg):
            forwarded += getattr(node.value, "id", "") in variadic
    return uses == forwarded
