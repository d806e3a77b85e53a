"""Scopes: the code that each one evaluates, and the names that it binds and reads.

A scope works out each answer when it is first asked, so a large file costs only what is used.
`top_scope` in `packages.py` gives a file's first scope.
"""

import ast
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar, get_args

from wheelmend.formats.syntax import (
    Comprehension,
    FunctionNode,
    blocks_of,
    is_type_checking,
    last_name,
)

if TYPE_CHECKING:
    from wheelmend.analysis.packages import Module

Node = TypeVar("Node", bound=ast.AST, covariant=True)
Definition = FunctionNode | ast.ClassDef
SCOPE_NODES = frozenset(get_args(Definition | ast.Lambda | Comprehension))
"""The types of the nodes that have a scope of their own."""

_Clause = ast.stmt | ast.ExceptHandler | ast.match_case
_JUMPS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
_FIELDS_WITHOUT_CODE = ("ctx", "op", "ops")
# Decorators that let one name have several definitions.
_OVERLOADING = frozenset({"overload", "register", "dispatch", "multimethod", "_overload"})


class BindingKind(Enum):
    """How a name is bound."""

    IMPORT = auto()
    DEFINITION = auto()  # a function, a class, an annotated field or a member of an enum
    PARAMETER = auto()
    VARIABLE = auto()  # the target of an assignment, a loop, a `with` or the like
    SHARED = auto()  # `global` or `nonlocal`: code in another scope may assign it too


class Branch(NamedTuple):
    """A block that may be skipped.

    Attributes:
        first: Its first statement or clause.
        leaves: Whether it ends with a `return` or the like.
        is_for_typing: Whether it is the body of an `if TYPE_CHECKING`.
    """

    first: ast.AST
    leaves: bool
    is_for_typing: bool = False

    @property
    def is_dead_end(self) -> bool:
        """Whether the code below never sees its names."""
        return self.leaves or self.is_for_typing


@dataclass(eq=False, slots=True)
class Binding:
    """One place that binds a name. If no field says more, its value is unknown.

    Attributes:
        name: The name, or `*` for a star import.
        scope: The scope in which `value` and `annotation` are evaluated.
        node: A definition, an imported name, a parameter, or the target of an assignment.
        statement: The statement, clause or `:=` that holds the node.
        branches: The blocks around it that may be skipped, outermost first.
        value: The expression that is assigned.
        annotation: The declared type.
        module: For an import, the absolute name of the module.
        imported: For a `from` import, the name in that module.
    """

    name: str
    scope: "Scope"
    node: ast.AST
    statement: ast.AST
    branches: tuple[Branch, ...] = ()
    value: ast.expr | None = None
    annotation: ast.expr | None = None
    module: str | None = None
    imported: str | None = None

    @property
    def kind(self) -> BindingKind:
        if self.module is not None:
            return BindingKind.IMPORT
        if isinstance(self.node, Definition):
            return BindingKind.DEFINITION
        if isinstance(self.node, ast.Global | ast.Nonlocal):
            return BindingKind.SHARED
        if self.statement is self.scope.node:
            return BindingKind.PARAMETER
        is_member = self.scope.is_class and (self.annotation or self.scope.is_enum)
        return BindingKind.DEFINITION if is_member else BindingKind.VARIABLE

    @property
    def line(self) -> int:
        return getattr(self._extent, "lineno", 1)

    @property
    def end(self) -> int:
        """Its last line."""
        return getattr(self._extent, "end_lineno", None) or self.line

    @property
    def _extent(self) -> ast.AST:
        return self.node if self.module is None else self.statement

    @property
    def meaning(self) -> str | bytes:
        """What it imports, or else its code. It stays the same when lines move."""
        if isinstance(self.statement, ast.ImportFrom):
            written = "." * self.statement.level + (self.statement.module or "")
            return f"{self.module or written}.{self.imported}"
        if isinstance(self.node, Definition):
            return self.scope.child(self.node).code
        return self.module or self.scope.module.lines[self.line - 1].strip()

    @property
    def is_for_typing(self) -> bool:
        """Whether it stands under `if TYPE_CHECKING`."""
        return bool(self.branches) and any(branch.is_for_typing for branch in self.branches)

    @property
    def is_bare_annotation(self) -> bool:
        return isinstance(self.statement, ast.AnnAssign) and self.statement.value is None

    @property
    def runs(self) -> bool:
        """Whether it gives the name a value at run time."""
        return not self.is_bare_annotation and not self.is_for_typing

    @property
    def is_overload(self) -> bool:
        """Whether it is one of several definitions that make up one function."""
        decorators = getattr(self.node, "decorator_list", ())
        return any(last_name(decorator) in _OVERLOADING for decorator in decorators)

    @property
    def builds_on_its_name(self) -> bool:
        """Whether it reads the name first, as `f = cache(f)` or a property's setter does."""
        reads = set(self.scope.reads.get(self.name, ()))
        inputs = _inputs_of(self.statement) if self.kind is not BindingKind.PARAMETER else []
        return any(not reads.isdisjoint(ast.walk(part)) for part in inputs)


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

    @cached_property
    def code(self) -> bytes:
        """The lines of a module, or of a definition with its decorators."""
        last = getattr(self.node, "end_lineno", None)
        return b"\n".join(self.module.lines[_first_line(self.node) - 1 : last])

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def is_enum(self) -> bool:
        """Whether it is an enum, going by the names of its bases."""
        bases = getattr(self.node, "bases", ())
        return any(last_name(base).endswith(("Enum", "Flag")) for base in bases)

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
    def statements(self) -> list[ast.stmt]:
        """Its body without the docstring, or a lone `...`."""
        return [
            statement
            for statement in self.body
            if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
        ]

    @property
    def is_abstract(self) -> bool:
        """Whether a function does nothing, or only raises."""
        return all(isinstance(statement, ast.Pass | ast.Raise) for statement in self.statements)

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

    def close(self) -> None:
        """Let go of the tree, which the garbage collector would take many times as long to free."""
        for child in self._children.values():
            child.close()
        vars(self).clear()

    def definitions(self) -> Iterator["Scope"]:
        """Yield the scopes of the functions and classes that are defined directly in this one."""
        for bindings in self.bindings.values():
            for binding in bindings:
                if isinstance(binding.node, Definition):
                    yield self.child(binding.node)

    def walk(self) -> Iterator["Scope"]:
        """Yield this scope, and that of each function and class in it, at any depth."""
        yield self
        for definition in self.definitions():
            yield from definition.walk()

    def nodes(
        self, *, deep: bool = False, on: Sequence[int] | None = None
    ) -> Iterator[tuple[ast.AST, "Scope"]]:
        """Yield each node that this scope evaluates, with the scope.

        A function's decorators and defaults belong to the scope around it, for example.

        Args:
            deep: Whether to go on into the scopes in this one.
            on: Ascending lines. Statements that span none of them are left out.
        """
        todo = _inside(self)[::-1]
        while todo:
            node = todo.pop()
            if on is not None and isinstance(node, ast.stmt) and not spans_any(node, on):
                continue
            yield node, self
            kind = type(node)
            if type(node) is ast.Attribute:
                todo.append(node.value)
            elif kind in SCOPE_NODES:
                todo += _outside(node)[::-1]
                if deep:
                    yield from self.child(node).nodes(deep=True, on=on)
            elif kind is not ast.Name and kind is not ast.Constant:
                todo += _parts(node)[::-1]

    @cached_property
    def bindings(self) -> dict[str, list[Binding]]:
        """The bindings of each name, in source order. Star imports stand under `*`."""
        found: dict[str, list[Binding]] = {}
        for binding in _bindings_of(self):
            found.setdefault(binding.name, []).append(binding)
        return found

    @cached_property
    def assignments(self) -> dict[str, list[Binding]]:
        """Those bindings of its own names that put a new value in the place of any earlier one."""
        found = {}
        for name, bindings in self.bindings.items():
            if name not in ("_", "*") and self.owns(name):
                found[name] = list(filter(_replaces_the_value, bindings))
        return {name: bindings for name, bindings in found.items() if bindings}

    def owns(self, name: str) -> bool:
        """Return whether it binds a name, and does not declare it `global` or `nonlocal`."""
        bindings = self.bindings.get(name, ())
        is_shared = self.parent and any(found.kind is BindingKind.SHARED for found in bindings)
        return bool(bindings) and not is_shared

    def lookup(self, name: str) -> Sequence[Binding]:
        """Return the bindings that a name in this scope refers to. Star imports are not read."""
        if name in self.bindings:
            return self.bindings[name]
        home = self.outer_home(name)
        return home.bindings[name] if home else ()

    def outer_home(self, name: str) -> "Scope | None":
        """Return the scope that a name would come from if this one did not bind it."""
        scope = self.parent
        while scope:
            if name in scope.bindings and scope._passes_on(name):
                return scope
            scope = scope.parent
        return None

    def _passes_on(self, name: str) -> bool:
        """Return whether inner scopes see one of its names. A class shows only type parameters."""
        return not self.is_class or self.bindings[name][0].kind is BindingKind.PARAMETER

    @cached_property
    def reads(self) -> dict[str, list[ast.Name]]:
        """The places that read each name, with those in inner scopes that do not bind it.

        For a module or a class, the definitions in it are left out: most run at another time.
        """
        found: dict[str, list[ast.Name]] = {}
        for read in self._reads(in_definitions=self.is_function):
            found.setdefault(read.id, []).append(read)
        return found

    def _reads(self, *, in_definitions: bool) -> Iterator[ast.Name]:
        for node, _scope in self.nodes():
            if read := _name_read_by(node):
                yield read
            elif type(node) in SCOPE_NODES and (in_definitions or not isinstance(node, Definition)):
                yield from self.child(node)._free_reads()

    def _free_reads(self) -> Iterator[ast.Name]:
        """Yield the reads in and below this scope that mean a name from outside it."""
        for node, scope in self.nodes(deep=True):
            if read := _name_read_by(node):
                home = scope if read.id in scope.bindings else scope.outer_home(read.id)
                while home and home is not self:
                    home = home.parent
                if home is None:
                    yield read


@dataclass(slots=True)
class Site(Generic[Node]):
    """A node, and the scope in which it is evaluated."""

    node: Node
    scope: Scope

    @property
    def line(self) -> int:
        return getattr(self.node, "lineno", 1)

    def ancestors(self) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Yield each node around the site, innermost first, with its child that holds the site."""
        top = self.scope.module.scope
        path = _path_to(self.node, self.line, top.node) if top else []
        return ((parent, child) for child, parent in pairwise(path))

    @property
    def is_for_typing(self) -> bool:
        """Whether only a type checker reads it: it is in an idle annotation, or the like."""
        return any(self._never_runs(parent, child) for parent, child in self.ancestors())

    @property
    def is_in_annotation(self) -> bool:
        return any(_is_annotation(parent, child) for parent, child in self.ancestors())

    def _never_runs(self, parent: ast.AST, child: ast.AST) -> bool:
        if isinstance(parent, ast.If):
            return is_type_checking(parent.test) and child in parent.body
        if isinstance(parent, ast.IfExp):
            return is_type_checking(parent.test) and child is parent.body
        if _is_annotation(parent, child):
            is_local = isinstance(parent, ast.AnnAssign) and self.scope.is_function
            return is_local or self.scope.module.postpones_annotations
        return type(parent).__name__ == "TypeAlias"  # since Python 3.12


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


def classes_in(scope: Scope) -> dict[str, Scope]:
    """Return the classes of a module that other code can name, by their qualified name."""
    classes: dict[str, Scope] = {}
    for inner in scope.definitions():
        if inner.is_class:
            classes |= {inner.qualname: inner, **classes_in(inner)}
    return classes


def statements_on(block: Sequence[ast.stmt], lines: Sequence[int]) -> Iterator[ast.stmt]:
    """Yield the statements, at any depth, that span one of these ascending lines."""
    for statement in block if lines else ():
        if spans_any(statement, lines):
            yield statement
            for inner in blocks_of(statement):
                yield from statements_on(inner, lines)


def spans_any(statement: ast.stmt, lines: Sequence[int]) -> bool:
    """Return whether one of these ascending lines lies in the statement or its decorators."""
    position = bisect_left(lines, _first_line(statement))
    return position < len(lines) and lines[position] <= (statement.end_lineno or 0)


def _is_annotation(parent: ast.AST, child: ast.AST) -> bool:
    return child in (getattr(parent, "annotation", None), getattr(parent, "returns", None))


def _first_line(node: ast.AST) -> int:
    """Return a node's first line. A definition's own `lineno` is below its decorators."""
    decorators = getattr(node, "decorator_list", None)
    return getattr(decorators[0] if decorators else node, "lineno", 1)


def _path_to(target: ast.AST, line: int, node: ast.AST) -> list[ast.AST]:
    """Return the nodes from the target up to `node`, or none if the target is not in it."""
    if node is target:
        return [node]
    for child in _parts(node):
        last = getattr(child, "end_lineno", None)
        if last and not _first_line(child) <= line <= last:
            continue
        if path := _path_to(target, line, child):
            return [*path, node]
    return []


# Which scope evaluates what


def _parts(node: ast.AST) -> list[ast.AST]:
    """Return a node's children, without operators and contexts."""
    parts: list[ast.AST] = []
    for name in node._fields:
        child = getattr(node, name)
        if type(child) is list:
            parts += [item for item in child if isinstance(item, ast.AST)]
        elif isinstance(child, ast.AST) and name not in _FIELDS_WITHOUT_CODE:
            parts.append(child)
    return parts


def _inside(scope: Scope) -> list[ast.AST]:
    """Return the parts of a scope's node that the scope itself evaluates."""
    node = scope.node
    if isinstance(node, ast.Lambda):
        return [node.body]
    if isinstance(node, Comprehension):
        first = node.generators[0]
        return [first.target, *first.ifs, *(part for part in _parts(node) if part is not first)]
    return list(scope.body)


def _outside(node: ast.AST) -> list[ast.AST]:
    """Return the parts of a scope's node that the scope around it evaluates."""
    if isinstance(node, Comprehension):
        return [node.generators[0].iter]
    if getattr(node, "type_params", None):
        # The rest of a generic header sees its type parameters, in a scope that is not modelled.
        return [*node.decorator_list, *_defaults_of(node)]  # type: ignore[attr-defined]
    if isinstance(node, FunctionNode):
        return [*node.decorator_list, node.args, *filter(None, [node.returns])]
    return _inputs_of(node)


def _inputs_of(node: ast.AST) -> list[ast.AST]:
    """Return the expressions from which a statement makes the value that it binds."""
    if isinstance(node, ast.Lambda):
        return _defaults_of(node)
    if isinstance(node, FunctionNode):
        return [*node.decorator_list, *_defaults_of(node)]
    if isinstance(node, ast.ClassDef):
        return [*node.decorator_list, *node.bases, *node.keywords]
    if isinstance(node, ast.AugAssign):
        return [node.target, node.value]
    sources = [getattr(node, "value", None), getattr(node, "iter", None)]
    return [*filter(None, sources), *getattr(node, "items", ())]


def _defaults_of(node: ast.AST) -> list[ast.AST]:
    if not isinstance(node, FunctionNode | ast.Lambda):
        return []
    return [*node.args.defaults, *filter(None, node.args.kw_defaults)]


def _name_read_by(node: ast.AST) -> ast.Name | None:
    if isinstance(node, ast.Name):
        return None if isinstance(node.ctx, ast.Store) else node
    is_updated = isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name)
    return getattr(node, "target", None) if is_updated else None


# What binds a name


def _bindings_of(scope: Scope) -> Iterator[Binding]:
    """Yield a scope's bindings. Only its statements are read, and expressions only for a `:=`."""
    node, module = scope.node, scope.module
    for parameter in getattr(node, "type_params", ()):
        yield Binding(parameter.name, scope, parameter, node)
    if isinstance(node, FunctionNode | ast.Lambda):
        named = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
        for parameter in named:
            yield Binding(parameter.arg, scope, parameter, node, annotation=parameter.annotation)
        for parameter in filter(None, [node.args.vararg, node.args.kwarg]):
            yield Binding(parameter.arg, scope, parameter, node)
    if isinstance(node, ast.Lambda):
        yield from _walruses([node.body], scope, ())
    for loop in getattr(node, "generators", ()):
        for target in _stored_names(loop.target):
            yield Binding(target.id, scope, target, loop)
    walrus_lines = module.walrus_lines
    for clause, branches in _clauses_in(scope.body):
        if walrus_lines and isinstance(clause, ast.stmt) and spans_any(clause, walrus_lines):
            yield from _walruses(_parts(clause), scope, branches)
        yield from _bound_by(clause, scope, branches)
    if scope.parent is None:
        for statement in statements_on(scope.body, module.lines_with("global ")):
            if isinstance(statement, ast.Global):
                yield from _bound_by(statement, scope, ())


def _clauses_in(block: Sequence[ast.stmt]) -> Iterator[tuple[_Clause, tuple[Branch, ...]]]:
    """Yield a scope's statements, handlers and cases, each with the branches that it is in."""
    todo: list[tuple[_Clause, tuple[Branch, ...]]] = [(first, ()) for first in reversed(block)]
    while todo:
        clause, branches = todo.pop()
        yield clause, branches
        for inner, branch in reversed(_blocks_in(clause)):
            around = (*branches, branch) if branch else branches
            todo += [(statement, around) for statement in reversed(inner)]


def _blocks_in(clause: _Clause) -> list[tuple[Sequence[_Clause], Branch | None]]:
    """Return the blocks of a compound statement. One that is never skipped has no branch."""
    if isinstance(clause, ast.Match):
        return [([case], _branch(case.body)) for case in clause.cases]
    body, orelse = getattr(clause, "body", []), getattr(clause, "orelse", [])
    if not body or isinstance(clause, Definition):
        return []
    if hasattr(clause, "handlers"):  # with `except` or `except*`
        success = _branch([*body, *orelse])
        handlers = [([handler], _branch(handler.body)) for handler in clause.handlers]
        final = getattr(clause, "finalbody", [])
        return [(body, success), *handlers, (orelse, success), (final, None)]
    if not hasattr(clause, "orelse"):
        return [(body, None)]
    is_for_typing = isinstance(clause, ast.If) and is_type_checking(clause.test)
    return [(body, _branch(body, is_for_typing)), (orelse, _branch(orelse) if orelse else None)]


def _branch(block: Sequence[ast.stmt], is_for_typing: bool = False) -> Branch:
    return Branch(block[0], isinstance(block[-1], _JUMPS), is_for_typing)


def _bound_by(clause: _Clause, scope: Scope, branches: tuple[Branch, ...]) -> Iterator[Binding]:
    """Yield what a statement or a clause binds itself, and not in its blocks."""
    match clause:
        case ast.Expr() | ast.Return() | ast.If():
            pass
        case ast.Assign(targets, value):
            for target in targets:
                for name in _stored_names(target):
                    whole = value if name is target else None
                    yield Binding(name.id, scope, name, clause, branches, whole)
        case ast.AnnAssign(ast.Name() as name, annotation, assigned):
            yield Binding(name.id, scope, name, clause, branches, assigned, annotation)
        case ast.Import(aliases):
            for alias in aliases:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                yield Binding(alias.asname or module, scope, alias, clause, branches, module=module)
        case ast.ImportFrom(names=aliases):
            module = scope.module.imported_module(clause)
            for alias in aliases:
                bound = alias.asname or alias.name
                yield Binding(bound, scope, alias, clause, branches, None, None, module, alias.name)
        case _:
            for bound, node in _other_targets(clause):
                yield Binding(bound, scope, node, clause, branches)


def _other_targets(clause: _Clause) -> Iterator[tuple[str, ast.AST]]:
    """Yield the names that a definition, loop, `with`, `except`, `case` or the like binds."""
    if isinstance(clause, ast.Global | ast.Nonlocal):
        yield from ((name, clause) for name in clause.names)
    elif isinstance(clause, ast.match_case):
        for pattern in ast.walk(clause.pattern):
            if captured := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                yield captured, pattern
    elif isinstance(clause, Definition | ast.ExceptHandler):
        if clause.name:
            yield clause.name, clause
    else:
        targets = [getattr(clause, "target", None), getattr(clause, "name", None)]
        targets += [item.optional_vars for item in getattr(clause, "items", ())]
        for target in filter(None, targets):
            yield from ((name.id, name) for name in _stored_names(target))


def _walruses(todo: list[ast.AST], scope: Scope, branches: tuple[Branch, ...]) -> Iterator[Binding]:
    """Yield each `:=` in these expressions. One in a comprehension binds outside it."""
    while todo:
        node = todo.pop()
        if isinstance(node, ast.NamedExpr):
            yield Binding(node.target.id, scope, node.target, node, branches)
        if not isinstance(node, ast.stmt | ast.Lambda):
            todo += _parts(node)


def _stored_names(target: ast.expr) -> Iterator[ast.Name]:
    if isinstance(target, ast.Name):
        yield target
    elif isinstance(target, ast.Starred):
        yield from _stored_names(target.value)
    elif isinstance(target, ast.Tuple | ast.List):
        for element in target.elts:
            yield from _stored_names(element)


def _replaces_the_value(binding: Binding) -> bool:
    is_update = isinstance(binding.statement, ast.AugAssign | ast.Global | ast.Nonlocal)
    return not (is_update or binding.is_bare_annotation or binding.is_overload)
