"""Follows names, attributes and annotations to the module, class or function that they mean."""

import ast
import re
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from types import ModuleType

from wheelmend.analysis.packages import Module
from wheelmend.analysis.scopes import Binding, Scope
from wheelmend.auditing import lazy
from wheelmend.auditing.hierarchy import Hierarchy
from wheelmend.auditing.program import MISSING, Missing, Program
from wheelmend.formats.syntax import FunctionNode, last_name, string_of
from wheelmend.formats.text import to_text

Replaced = frozenset[tuple[Module | Scope, str]]

_MAX_REEXPORTS = 4
_BELOW_ALL_CODE = 10**9  # a line, for an annotation in quotes, which may name what comes later
_CLASS_METHODS = ("__init_subclass__", "__class_getitem__")  # without a decorator
_PROPERTIES = ("property", "cached_property")
_TYPE_WRAPPERS = ("Optional", "Final", "ClassVar")
_MODULE_ATTRIBUTES = frozenset(
    {*dir(ModuleType), "__builtins__", "__cached__", "__file__", "__loader__", "__name__"}
    | {"__package__", "__path__", "__spec__"}
)


@dataclass(frozen=True)
class Class:
    scope: Scope


@dataclass(frozen=True)
class Instance:
    """An instance of a class, or of one of its subclasses."""

    scope: Scope


@dataclass(frozen=True)
class Function:
    """A function or a method.

    Attributes:
        scope: Its definition.
        is_bound: Whether Python passes the first argument.
        receiver: The class that it was looked up on, if a subclass may override it.
    """

    scope: Scope
    is_bound: bool = False
    receiver: Scope | None = None


Value = Module | Class | Instance | Function | None
"""None stands for a value that is unknown."""


class Resolver:
    """Resolves expressions in a program. An answer is None unless it is certain.

    Args:
        program: The code to read.
        replaced: The attributes of modules and classes that are assigned from outside. They exist,
            but their values are unknown. The name `*` stands for any attribute.
    """

    def __init__(self, program: Program, replaced: Replaced = frozenset()) -> None:
        self.program = program
        self.hierarchy = self._new_hierarchy()
        self._replaced = replaced
        self._answers: dict[Module, dict[Hashable, Value | Missing]] = defaultdict(dict)
        self._exports: dict[Module, set[str] | None] = {}

    def forget(self, module: Module) -> None:
        """Drop the answers that keep a module's tree alive."""
        self._answers.pop(module, None)
        self.hierarchy = self._new_hierarchy()

    def _new_hierarchy(self) -> Hierarchy:
        weak = weakref.proxy(self)  # A cycle would keep every tree until the collector runs.
        return Hierarchy(lambda node, scope: weak._class_named_by(node, scope))

    def resolve(self, node: ast.expr, scope: Scope) -> Value:
        """Return what an expression stands for."""
        if type(node) is ast.Name:
            if (scope.is_class or not scope.parent) and _is_bound_only_below(node, scope):
                return _known(self.name(node.id, scope.parent)) if scope.parent else None
            return _known(self.name(node.id, scope))
        if type(node) is ast.Attribute:
            if isinstance(node.value, ast.Call) and last_name(node.value) == "super":
                return self._through_super(node.value, node.attr, scope)
            return _known(self.attribute(self.resolve(node.value, scope), node.attr))
        if type(node) is ast.Call:
            return self._result_of(self.resolve(node.func, scope))
        return None

    def subclasses(self, cls: Scope) -> Iterator[Scope]:
        """Yield a class, its subclasses in its own package, and theirs in the audited one."""
        own, mro = self.program.package, self.hierarchy.mro
        for heir in chain([cls], cls.module.package.classes_below(cls.name)):
            if cls in mro(heir):
                yield heir
                if heir.module.package is not own:
                    yield from (mine for mine in own.classes_below(heir.name) if cls in mro(mine))

    def _class_named_by(self, node: ast.expr, scope: Scope) -> Scope | None:
        value = self.resolve(node, scope)
        return value.scope if isinstance(value, Class) else None

    def module_named_by(self, node: ast.expr, scope: Scope) -> Module | None:
        """Return the module that an expression stands for. It parses less than `resolve` does."""
        if type(node) is ast.Attribute:
            owner = self.module_named_by(node.value, scope)
            value = self.attribute(owner, node.attr)
        elif type(node) is ast.Name and all(map(_may_be_a_module, scope.lookup(node.id))):
            value = self.name(node.id, scope)
        else:
            return None
        return value if isinstance(value, Module) else None

    def name(self, name: str, scope: Scope) -> Value | Missing:
        """Return what a name stands for in a scope. A builtin is MISSING too."""
        bindings = scope.lookup(name)
        if bindings:
            return self._agreed_value(bindings)
        top = scope.module.scope
        return self.from_star_imports(top, name) if top else None

    def attribute(self, owner: Value, name: str) -> Value | Missing:
        """Return an attribute of a value. Only a module's or a class's can be MISSING."""
        if owner is None or isinstance(owner, Function):
            return None
        home = owner if isinstance(owner, Module) else owner.scope.module
        return self._once(home, (owner, name), lambda: self._attribute(owner, name))

    def _once(
        self, home: Module, key: Hashable, find: Callable[[], Value | Missing]
    ) -> Value | Missing:
        """Remember an answer. A question that leads back to itself is answered with unknown."""
        answers = self._answers[home]
        if key not in answers:
            answers[key] = None
            answers[key] = find()
        return answers[key]

    def _attribute(self, owner: Module | Class | Instance, name: str) -> Value | Missing:
        if isinstance(owner, Module):
            return self._of_module(owner, name)
        if isinstance(owner, Class):
            return self._of_class(owner.scope, name, on_instance=False)
        assigned = []
        for base in self.hierarchy.known_bases(owner.scope):
            declared = [binding for binding in base.bindings.get(name, ()) if binding.annotation]
            assigned = declared + self.hierarchy.instance_bindings(base, name)
            if assigned:
                value = self._agreed_value(assigned)
                return value if isinstance(value, Instance) else None
        return _known(self._of_class(owner.scope, name, on_instance=True))

    def is_replaced(self, owner: Module | Scope, name: str) -> bool:
        """Return whether the audited package assigns this attribute of a module or a class."""
        return (owner, name) in self._replaced or (owner, "*") in self._replaced

    def _of_module(self, module: Module, name: str) -> Value | Missing:
        """Look for a name in a module's statements, submodules, star imports and lazy tables."""
        scope = module.scope
        if scope is None or name in _MODULE_ATTRIBUTES or self.is_replaced(module, name):
            return None
        submodule = self.program.module(f"{module.name}.{name}") if module.is_folder else MISSING
        bindings = []
        for binding in scope.bindings.get(name, ()):
            imports_submodule = (binding.module, binding.imported) == (module.name, name)
            if (binding.runs or lazy.is_lazy(scope)) and not imports_submodule:
                bindings.append(binding)
        if bindings:
            is_rebound = self._star_binds(scope, name, below=bindings[-1].line)
            return None if is_rebound else self._agreed_value(bindings)
        if submodule is not MISSING:
            return None if self._star_binds(scope, name) else submodule
        if any(name in self._keys_of(table, scope) for table in lazy.refusing_tables(scope)):
            return MISSING
        starred = self.from_star_imports(scope, name)
        if starred is not MISSING:
            return starred
        if not lazy.may_provide(scope, name):
            return None if self._stand_in_answers(scope, name) else MISSING
        provider = self.program.file_of(lazy.submodule_listing(scope, name) or "")
        return _known(self.attribute(provider, name))

    def _star_binds(self, scope: Scope, name: str, below: int = 0, depth: int = 0) -> bool:
        """Return whether a star import below a line brings another definition of the name.

        from .logger import *  # has `class logger`, which takes the submodule's place
        """
        for star in scope.bindings.get("*", ()) if depth < _MAX_REEXPORTS else ():
            module = self.program.file_of(star.module or "")
            if star.runs and star.line > below and module and self._may_export(module, name):
                if any(binding.module is None for binding in _bindings_in(module, name)):
                    return not name.startswith("_") or module.mentions("__all__")
                if module.scope and self._star_binds(module.scope, name, depth=depth + 1):
                    return True
        return False

    def _stand_in_answers(self, scope: Scope, name: str) -> bool:
        """Return whether the object that replaces a lazy module serves a name beyond its table."""
        replacement = lazy.replacement_of(scope)
        stand_in = self.resolve(replacement, scope) if replacement else None
        hook = self.attribute(stand_in, "__getattr__")
        return isinstance(hook, Function) and lazy.answers_by_spelling(hook.scope, name)

    def _keys_of(self, table: ast.expr, scope: Scope) -> list[str | None]:
        """Return the keys of a dict display, or of a dict that is made from a list of pairs."""
        bindings = self.definitions_of(table, scope)
        if len(bindings) > 1:  # A name that is used again means the last value above this line.
            bindings = [
                binding
                for binding in bindings
                if binding.value and binding.value.lineno < table.lineno
            ]
        match bindings[-1].value if bindings else table:
            case ast.Dict(keys=keys):
                return list(map(string_of, keys))
            case ast.List(elts=pairs):
                return [string_of(getattr(pair, "elts", [pair])[0]) for pair in pairs]
            case ast.DictComp(key=ast.Name(), generators=[ast.comprehension(iter=rows, ifs=[])]):
                return self._keys_of(rows, scope)
        return []

    def definitions_of(self, node: ast.expr, scope: Scope) -> list[Binding]:
        """Return the statements that bind a name or a module's attribute, following imports."""
        bindings: list[Binding] = []
        if isinstance(node, ast.Name):
            bindings = list(scope.lookup(node.id))
        elif isinstance(node, ast.Attribute):
            bindings = _bindings_in(self.module_named_by(node.value, scope), node.attr)
        for _ in range(_MAX_REEXPORTS):
            if len(bindings) == 1 and bindings[0].imported:
                module = self.program.file_of(bindings[0].module or "")
                bindings = _bindings_in(module, bindings[0].imported)
        return bindings

    def from_star_imports(self, scope: Scope, name: str) -> Value | Missing:
        """Return what a module gets under this name from its star imports."""
        answer: Value | Missing = MISSING
        for star in scope.bindings.get("*", ()):
            if not star.runs and not lazy.is_lazy(scope):
                continue
            module = self.program.module(star.module or "")
            sibling = f"{scope.module.name}.{star.module}"
            if not star.runs and (module is MISSING or self.program.file_of(sibling)):
                continue  # A misspelt import that never runs says nothing about the names.
            if not isinstance(module, Module):
                answer = None
            elif self._may_export(module, name):
                found = self.attribute(module, name)
                if found is not MISSING:
                    answer = found if answer in (MISSING, found) else None
        return answer

    def _may_export(self, module: Module, name: str) -> bool:
        names = self._exports_of(module)
        return names is None or name in names

    def _exports_of(self, module: Module) -> set[str] | None:
        """Return every name that `import *` may give, or None if it may give any."""
        if module not in self._exports:
            self._exports[module] = None  # the answer for a cycle of star imports
            self._exports[module] = module.listed_names or self._names_in(module)
        return self._exports[module]

    def _names_in(self, module: Module) -> set[str] | None:
        if not (scope := module.scope):
            return None
        has_stub = f"{module.path}i" in module.package.files
        is_open = module.writes_its_globals or lazy.is_lazy(scope)
        if has_stub or (is_open and not lazy.is_spelled_out(module)):
            return None
        names = set(scope.bindings)
        if module.is_folder or is_open:  # A submodule, or a name in a lazy table.
            names.update(re.findall(r"\w+", to_text(module.source)))
        for star in scope.bindings.get("*", ()):
            source = self.program.module(star.module or "")
            if source is MISSING:
                continue
            starred = self._exports_of(source) if isinstance(source, Module) else None
            if starred is None:
                return None
            names |= starred
        return names

    def _of_class(
        self, cls: Scope, name: str, *, on_instance: bool, skip: int = 0
    ) -> Value | Missing:
        """Look for a method or a property in a class's bases, after the first `skip` of them."""
        if any(self.is_replaced(base, name) for base in self.hierarchy.known_bases(cls)):
            return None
        definer = self.hierarchy.definer(cls, name, skip=skip)
        if definer is None:
            return None if hasattr(type, name) else MISSING
        if isinstance(definer, str):
            return None
        bindings = definer.bindings[name]
        first = bindings[0].node
        if isinstance(first, FunctionNode) and definer.child(first).has_decorator(*_PROPERTIES):
            return self._annotated(first.returns, definer) if on_instance else None
        value = self._agreed_value(bindings)
        if not isinstance(value, Function) or value.scope.parent is not definer:
            return None  # Any other attribute of a class may be a descriptor.
        is_static = name == "__new__" or value.scope.has_decorator("staticmethod")
        is_of_class = name in _CLASS_METHODS or value.scope.has_decorator("classmethod")
        is_bound = is_of_class or (on_instance and not is_static)
        receiver = cls if on_instance and not skip else None
        return Function(value.scope, is_bound=is_bound, receiver=receiver)

    def _through_super(self, call: ast.Call, name: str, scope: Scope) -> Value:
        """Return `super().name` in a plain method."""
        method = scope.method
        if not method or not method.owner or method.has_decorator("classmethod", "staticmethod"):
            return None
        if call.args and self.resolve(call.args[0], scope) != Class(method.owner):
            return None
        if name in ("__new__", *_CLASS_METHODS):
            return None
        return _known(self._of_class(method.owner, name, on_instance=True, skip=1))

    def _agreed_value(self, bindings: Sequence[Binding]) -> Value:
        """Return the value that all bindings give. A declared type outranks what is assigned."""
        if len(bindings) == 1:
            return self._value_of(bindings[0])
        declared = [
            binding
            for binding in bindings
            if binding.annotation and not isinstance(binding.node, ast.arg)
        ]
        values = set()
        for binding in declared or bindings:
            if not _is_typing_overload(binding) and not _is_none(binding.value):
                values.add(self._value_of(binding))
        return values.pop() if len(values) == 1 else None

    def _value_of(self, binding: Binding) -> Value:
        return _known(self._once(binding.scope.module, binding, lambda: self._evaluate(binding)))

    def _evaluate(self, binding: Binding) -> Value | Missing:
        """Return the value that one binding gives its name."""
        node, scope = binding.node, binding.scope
        if binding.module is not None:
            module = _known(self.program.module(binding.module))
            return self.attribute(module, binding.imported) if binding.imported else module
        if isinstance(node, ast.ClassDef):
            return Class(scope.child(node))
        if isinstance(node, FunctionNode):
            return Function(scope.child(node))
        if isinstance(node, ast.arg) and node.arg == "self" and scope.owner:
            is_plain_method = not scope.has_decorator("classmethod", "staticmethod")
            return Instance(scope.owner) if is_plain_method and not node.annotation else None
        if binding.annotation:
            return self._annotated(binding.annotation, scope)
        return self.resolve(binding.value, scope) if binding.value else None

    def _result_of(self, callee: Value) -> Value:
        """Return what a call gives: an instance of the class, or of the annotated return type."""
        if isinstance(callee, Class):
            makes_a_class = "type" in self.hierarchy.mro(callee.scope)
            return None if makes_a_class else Instance(callee.scope)
        if not isinstance(callee, Function) or callee.scope.has_decorator("contextmanager"):
            return None
        node = callee.scope.node
        is_plain = isinstance(node, ast.FunctionDef)  # not a coroutine
        return self._annotated(getattr(node, "returns", None), callee.scope) if is_plain else None

    def _annotated(self, annotation: ast.expr | None, scope: Scope) -> Instance | None:
        """Return an instance of the one class that an annotation names, apart from None."""
        match annotation:
            case ast.Constant(value=str(text)):
                with suppress(SyntaxError, ValueError):
                    quoted = ast.increment_lineno(ast.parse(text, mode="eval"), _BELOW_ALL_CODE)
                    return self._annotated(quoted.body, scope)
            case ast.BinOp(left=left, right=right) if _is_none(right):
                return self._annotated(left, scope)
            case ast.Subscript(value=generic, slice=inner):
                is_wrapper = last_name(generic) in _TYPE_WRAPPERS
                return self._annotated(inner if is_wrapper else generic, scope)
            case ast.Name() | ast.Attribute():
                value = self.resolve(annotation, scope)
                if isinstance(value, Class) and not _is_protocol(value.scope):
                    return Instance(value.scope)
        return None


def _is_bound_only_below(name: ast.Name, scope: Scope) -> bool:
    """Return whether a class or a module reads a name before it binds it.

    from .generated import *
    _printf = printf
    def printf(): ...
    """
    return name.id in scope.bindings and scope.bindings[name.id][0].line > name.lineno


def _may_be_a_module(binding: Binding) -> bool:
    """Return whether a binding is an import, or passes on another name or a stand-in `None`."""
    is_alias = isinstance(binding.value, ast.Name | ast.Attribute | ast.Constant)
    return binding.module is not None or (is_alias and not binding.annotation)


def _bindings_in(module: Module | None, name: str) -> list[Binding]:
    return module.scope.bindings.get(name, []) if module and module.scope else []


def _is_protocol(cls: Scope) -> bool:
    """Return whether the class only describes its values, which need not be its instances."""
    return any("Protocol" in ast.unparse(base) for base in getattr(cls.node, "bases", ()))


def _known(answer: Value | Missing) -> Value:
    return None if answer is MISSING else answer


def _is_none(node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _is_typing_overload(binding: Binding) -> bool:
    return binding.is_overload and binding.scope.child(binding.node).has_decorator("overload")
