"""Decides whether a module may get a name at run time that none of its statements binds."""

import ast
import re
from collections.abc import Iterator

from wheelmend.analysis.packages import Module
from wheelmend.analysis.scopes import Scope, statements_on
from wheelmend.formats.syntax import blocks_of, last_name, string_of

_REPLACES_ITSELF = rb"sys\.modules\[__name__\]\s*=[^=]"
_SILENCERS = rb"F821|name-defined|noqa(?!:)"
_MAX_DEPTH = 3  # of local variables that are defined by other ones
_TABLE_METHODS = ("get", "keys", "globals")
_TABLE_TYPES = ("dict", "set", "frozenset", "tuple", "list", "keys", "items")


def is_lazy(scope: Scope) -> bool:
    """Return whether the module provides names on demand.

    The names under its `if TYPE_CHECKING` then describe what it provides.
    """
    return "__getattr__" in scope.bindings or scope.module.matches(_REPLACES_ITSELF)


def is_spelled_out(module: Module) -> bool:
    """Return whether a module replaces itself, and lists its names for a type checker."""
    return module.matches(_REPLACES_ITSELF) and module.mentions("TYPE_CHECKING")


def may_provide(scope: Scope, name: str) -> bool:
    """Return whether the module may have this name, although nothing in it binds the name."""
    module = scope.module
    if module.matches(_REPLACES_ITSELF):
        return not is_spelled_out(module) or _lists(module, name)
    if module.writes_its_globals or is_added_from_outside(module, name) or is_taken_over(module):
        return True
    hooks = scope.bindings.get("__getattr__")
    if not hooks:
        return False
    hook = hooks[-1].node
    if isinstance(hook, ast.FunctionDef):
        is_table = len(hooks) == 1 and _only_serves_tables(scope.child(hook))
    else:
        # The convention of lazy loaders: `__getattr__, __dir__, __all__ = attach(tables)`.
        is_table = module.matches(rb"__getattr__,\s*__dir__,\s*__all__\s*=")
    return not is_table or _lists(module, name)


def is_taken_over(module: Module) -> bool:
    """Return whether the module, or one just below it, swaps it or hands it on when imported.

    del sys.modules["host.reactor"]  # and another object is installed there
    """
    entry = rb"(?m)^\w.*modules\[['\"]%s['\"]\](?!\.)" % module.name.encode()
    near = (module, *module.submodules)
    return any(b"modules[" in other.source and other.matches(entry) for other in near)


def replacement_of(scope: Scope) -> ast.expr | None:
    """Return what a module puts in its own place in `sys.modules`."""
    for statement in statements_on(scope.body, scope.module.lines_with("sys.modules[__name__]")):
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Subscript):
            return statement.value
    return None


def answers_by_spelling(hook: Scope, name: str) -> bool:
    """Return whether a `__getattr__` has a case for all names that start or end as this one does.

    if name.endswith("Fast"):
        return getattr(self, name.removesuffix("Fast"))
    """
    for node, _scope in hook.nodes():
        match node:
            case ast.Call(ast.Attribute(ast.Name(), "startswith" | "endswith" as test), [affixes]):
                texts = map(string_of, getattr(affixes, "elts", [affixes]))
                if getattr(name, test)(tuple(filter(None, texts))):
                    return True
    return False


def is_added_from_outside(module: Module, name: str) -> bool:
    """Return whether the module's stub, or a silenced use in it, says that it gets this name.

    Compiled code can add names to a module that is written in Python.
    """
    word = re.escape(name.encode())
    stub = module.package.files.get(f"{module.path}i", b"")
    declaration = rb"(?m)^(?:(?:def|class) %s\b|%s\s*[:=])" % (word, word)
    if name.encode() in stub and re.search(declaration, stub):
        return True
    use = rb"%s(?<![\w.]%s)\b.*#.*(%s)" % (word, word, _SILENCERS)
    return module.matches(_SILENCERS) and module.mentions(name) and module.matches(use)


def submodule_listing(scope: Scope, name: str) -> str | None:
    """Return the submodule under which a table such as `{"io": ["load"]}` lists the name."""
    if not is_lazy(scope):
        return None
    for statement in statements_on(scope.body, scope.module.lines_with(name)):
        if blocks_of(statement):
            continue
        tables = (node for node in ast.walk(statement) if isinstance(node, ast.Dict))
        for table in tables:
            for key, names in zip(table.keys, table.values, strict=True):
                if string_of(key) and name in map(string_of, getattr(names, "elts", ())):
                    return f"{scope.module.name}.{string_of(key)}"
    return None


def refusing_tables(scope: Scope) -> Iterator[ast.Name]:
    """Yield each `TABLE` for which the module's `__getattr__` has `if name in TABLE: raise`."""
    for hook in scope.bindings.get("__getattr__", ()):
        for statement in getattr(hook.node, "body", ()):
            match statement:
                case ast.If(
                    test=ast.Compare(ops=[ast.In()], comparators=[ast.Name() as table]),
                    body=[ast.Raise()],
                ):
                    yield table


def _lists(module: Module, name: str) -> bool:
    """Return whether the name ends a string in the module, or stands in its stub."""
    word = name.encode()
    stub = module.package.files.get(f"{module.path}i", b"")
    entry = rb"""['".:]%s['"]|\b%s=""" % (word, word)
    return word in stub or (module.mentions(name) and module.matches(entry))


def _only_serves_tables(hook: Scope) -> bool:
    """Return whether a `__getattr__` raises for every name that its module does not spell out."""
    body = hook.body
    if not _always_leaves(body) or any(_unconditional_returns(body)):
        return False
    branches = [node for node in ast.walk(hook.node) if isinstance(node, ast.If)]
    return all(_asks_only_tables(branch.test, hook) for branch in branches if _has_return(branch))


def _has_return(statement: ast.stmt) -> bool:
    return any(isinstance(node, ast.Return) for node in ast.walk(statement))


def _always_leaves(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return _always_leaves(last.body) and _always_leaves(last.orelse)
    return isinstance(last, ast.Raise | ast.Return)


def _unconditional_returns(block: list[ast.stmt]) -> Iterator[ast.Return]:
    """Yield the returns that a name reaches when every `if` is false."""
    for statement in block:
        if isinstance(statement, ast.Return):
            yield statement
        elif isinstance(statement, ast.If):
            yield from _unconditional_returns(statement.orelse)
        else:
            for inner in blocks_of(statement):
                yield from _unconditional_returns(inner)


def _asks_only_tables(test: ast.expr, hook: Scope, depth: int = 0) -> bool:
    """Return whether a condition only compares the name with literals and literal tables."""
    for node in ast.walk(test):
        if isinstance(node, ast.Call) and last_name(node) not in _TABLE_METHODS:
            return False
        if isinstance(node, ast.NotIn | ast.NotEq | ast.Not):
            return False
        if not isinstance(node, ast.Name):
            continue
        for binding in hook.lookup(node.id):
            if isinstance(binding.node, ast.arg | ast.Global):
                continue
            if binding.value is None or depth > _MAX_DEPTH:
                return False
            if binding.scope is hook:
                if not _asks_only_tables(binding.value, hook, depth + 1):
                    return False
            elif not _is_literal_table(binding.value) or _is_extended(node.id, hook.module):
                return False
    return True


def _is_extended(table: str, module: Module) -> bool:
    """Return whether the module adds entries to a table after it has defined it."""
    return module.matches(rb"%s(\.(update|add|append|extend)\(|\[.*\] =)" % table.encode())


def _is_literal_table(value: ast.expr) -> bool:
    if isinstance(value, ast.Dict):
        return bool(value.keys) and all(string_of(key) for key in value.keys)
    if isinstance(value, ast.List | ast.Tuple | ast.Set):
        return bool(value.elts) and all(string_of(element) for element in value.elts)
    if isinstance(value, ast.Call) and last_name(value) in _TABLE_TYPES:
        return all(map(_is_literal_table, value.args))
    return isinstance(value, ast.Constant)
