"""Collects the names that each scope of a module binds and reads."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain
from typing import NamedTuple

from wheelmend.formats.syntax import (
    Comprehension,
    FunctionNode,
    blocks_of,
    is_type_checking,
    last_name,
)

BUILTINS = frozenset(name for name in dir(builtins) if not name.startswith("_"))
Definition = FunctionNode | ast.ClassDef
_Branching = ast.If | ast.Try | ast.Match | ast.For | ast.AsyncFor | ast.While
_HasEntries = ast.Dict | ast.ClassDef | ast.Try | ast.Match
_HasOwnNames = ast.Lambda | Comprehension
_JUMPS = (ast.Return, ast.Raise, ast.Continue, ast.Break)
# Decorators that let one name have several definitions.
_OVERLOADING = frozenset({"overload", "register", "dispatch", "multimethod", "_overload"})


class BindingKind(Enum):
    """How a name is bound."""

    IMPORT = auto()
    DEFINITION = auto()  # a function, a class, an annotated field or a member of an enum
    PARAMETER = auto()
    VARIABLE = auto()  # the target of an assignment, a loop, a `with` or the like


class Branch(NamedTuple):
    """A block that may be skipped.

    Attributes:
        line: Its first line.
        is_dead_end: Whether the code below never sees its names, as after a `return` or an
            `if TYPE_CHECKING:`.
    """

    line: int
    is_dead_end: bool


class NameBinding(NamedTuple):
    """One place that binds a name.

    Attributes:
        form: How it binds the name.
        meaning: What it imports, or else its code. It stays the same when lines move.
        line: Its first line.
        end: Its last line.
        branches: The blocks around it that may be skipped, outermost first.
        builds_on_its_name: Whether it reads the name first, as `f = cache(f)` or a setter does.
    """

    form: BindingKind
    meaning: str | bytes
    line: int
    end: int
    branches: tuple[Branch, ...]
    builds_on_its_name: bool


class Clash(NamedTuple):
    """Two places that give one name or key a meaning.

    Attributes:
        name: The name or key, as `allow_redefined` spells it.
        what: The problem, in words that follow "the edit".
        lines: The two places.
        undoes_edit: Whether the new code loses. If it wins, the author may have meant that.
    """

    name: str
    what: str
    lines: tuple[int, int]
    undoes_edit: bool = False


@dataclass(eq=False)
class Namespace:
    """A module, a class or a function.

    Attributes:
        path: The names of the definitions that lead to it.
        parent: The scope around it.
        is_function: Whether it is a function.
        bindings: The places that bind each name, in order.
        reads: The lines that read each name. A function's include those of the functions in it.
        idle_globals: The names that it declares `global` or `nonlocal`, and does not bind.
        lists: The dicts, class headers, `try` and `match` statements in its own code.
    """

    path: tuple[str, ...] = ()
    parent: "Namespace | None" = None
    is_function: bool = False
    bindings: dict[str, list[NameBinding]] = field(default_factory=lambda: defaultdict(list))
    reads: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    idle_globals: set[str] = field(default_factory=set)
    lists: list[ast.AST] = field(default_factory=list)

    def outer_bindings(self, name: str) -> list[NameBinding]:
        """Return the bindings that a name would refer to if this scope did not bind it."""
        scope = self.parent
        while scope:
            is_visible = scope.is_function or scope.parent is None
            if is_visible and name in scope.bindings:
                return scope.bindings[name]
            scope = scope.parent
        return []


class SourceFile(NamedTuple):
    """A module's tree and its lines."""

    tree: ast.Module
    lines: Sequence[bytes]

    def code_of(self, node: ast.stmt) -> bytes:
        """Return the lines of a statement, with its decorators."""
        decorators = getattr(node, "decorator_list", ())
        first = decorators[0].lineno if decorators else node.lineno
        return b"\n".join(self.lines[first - 1 : node.end_lineno])

    def definitions(self) -> set[bytes]:
        """Return the code of each class and function that is not inside a function."""
        found = set()
        todo = list(self.tree.body)
        while todo:
            node = todo.pop()
            if isinstance(node, Definition):
                found.add(self.code_of(node))
            if not isinstance(node, FunctionNode):
                todo.extend(chain.from_iterable(blocks_of(node)))
        return found


def namespaces_in(source: SourceFile, skipped: Collection[bytes]) -> list[Namespace]:
    """Return a module's scopes, without looking into the definitions whose code is `skipped`."""
    collector = _Collector(source, skipped)
    collector.visit(source.tree)
    return collector.namespaces


class _Collector(ast.NodeVisitor):
    def __init__(self, source: SourceFile, skipped: Collection[bytes]) -> None:
        self.namespaces = [Namespace()]
        self._source = source
        self._skipped = skipped
        self._scope = self.namespaces[0]
        self._owner: ast.AST = source.tree
        self._statement: ast.stmt | None = None
        self._read_by_statement: set[str] = set()
        self._branches: tuple[Branch, ...] = ()
        self._ignored: frozenset[str] = frozenset()  # names that belong to another scope

    def visit(self, node: ast.AST) -> None:
        if isinstance(node, ast.stmt):
            self._statement = node
            self._read_by_statement.clear()
        if isinstance(node, _HasEntries):
            self._scope.lists.append(node)
        match node:
            case ast.Name(name, ast.Store()):
                self._bind(name, self._form_of_assignment(), node)
            case ast.Name(name) if name not in self._ignored:
                self._scope.reads[name].append(node.lineno)
                self._read_by_statement.add(name)
            case ast.Attribute(value) | ast.keyword(_, value):
                self.visit(value)
            case ast.Assign() | ast.AnnAssign() | ast.AugAssign():
                self._visit_all(_parts_of_assignment(node))
            case ast.Global(names) | ast.Nonlocal(names):
                self._ignored |= set(names)
                self._scope.idle_globals.update(names)
            case ast.Import() | ast.ImportFrom():
                self._bind_imports(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._define(node)
            case _ if isinstance(node, _Branching):
                self._visit_branches(node)
            case _ if isinstance(node, _HasOwnNames):
                self._visit_with_own_names(node)
            case ast.ExceptHandler(_, str(name)) | ast.MatchAs(_, str(name)):
                self._bind(name, BindingKind.VARIABLE, node)
                self.generic_visit(node)
            case _ if type(node) is not ast.Constant:
                self.generic_visit(node)

    def _visit_all(self, nodes: Iterable[ast.AST]) -> None:
        for node in nodes:
            self.visit(node)

    def _bind(
        self,
        name: str,
        form: BindingKind,
        node: ast.stmt | ast.expr | ast.arg | ast.excepthandler | ast.pattern,
        meaning: str | bytes = "",
    ) -> None:
        self._scope.idle_globals.discard(name)
        if name in self._ignored or name == "_":
            return
        binding = NameBinding(
            form=form,
            meaning=meaning or self._source.lines[node.lineno - 1].strip(),
            line=node.lineno,
            end=node.end_lineno or node.lineno,
            branches=self._branches,
            builds_on_its_name=name in self._read_by_statement,
        )
        self._scope.bindings[name].append(binding)

    def _bind_imports(self, node: ast.Import | ast.ImportFrom) -> None:
        for name, target in _imported_by(node):
            self._bind(name, BindingKind.IMPORT, node, target)

    def _form_of_assignment(self) -> BindingKind:
        """Return DEFINITION if the current statement declares a field or an enum's member."""
        if not isinstance(self._owner, ast.ClassDef):
            return BindingKind.VARIABLE
        if is_enum(self._owner) or isinstance(self._statement, ast.AnnAssign):
            return BindingKind.DEFINITION
        return BindingKind.VARIABLE

    def _define(self, node: Definition) -> None:
        code = self._source.code_of(node)
        self._visit_all(node.decorator_list)
        self._visit_all(node.bases if isinstance(node, ast.ClassDef) else node.args.defaults)
        if not _adds_to_its_name(node):
            self._bind(node.name, BindingKind.DEFINITION, node, code)
        outer = self._scope
        if code in self._skipped and not outer.is_function:
            return
        inner = Namespace((*outer.path, node.name), outer, isinstance(node, FunctionNode))
        self.namespaces.append(inner)
        saved = self._owner, self._branches, self._ignored
        self._scope, self._owner, self._branches, self._ignored = inner, node, (), frozenset()
        if isinstance(node, FunctionNode):
            for parameter in _parameters_of(node.args):
                self._bind(parameter.arg, BindingKind.PARAMETER, parameter)
        self._visit_all(node.body)
        self._scope = outer
        self._owner, self._branches, self._ignored = saved
        if outer.is_function:
            for name in inner.reads.keys() - inner.bindings.keys():
                outer.reads[name] += inner.reads[name]

    def _visit_branches(self, node: _Branching) -> None:
        blocks: list[Sequence[ast.stmt | ast.ExceptHandler]]
        if isinstance(node, ast.If | ast.While):
            self.visit(node.test)
            blocks = [node.body, node.orelse]
        elif isinstance(node, ast.For | ast.AsyncFor):
            self._visit_all([node.iter, node.target])
            blocks = [node.body, node.orelse]
        elif isinstance(node, ast.Try):
            blocks = [[*node.body, *node.orelse], *([handler] for handler in node.handlers)]
        else:
            self.visit(node.subject)
            self._visit_all(case.pattern for case in node.cases)
            blocks = [case.body for case in node.cases]
        outside = self._branches
        for block in filter(None, blocks):
            self._branches = (*outside, Branch(block[0].lineno, _is_dead_end(block, node)))
            self._visit_all(block)
        self._branches = outside
        if isinstance(node, ast.Try):
            self._visit_all(node.finalbody)

    def _visit_with_own_names(self, node: _HasOwnNames) -> None:
        if isinstance(node, ast.Lambda):
            own = {parameter.arg for parameter in _parameters_of(node.args)}
        else:
            targets = [part for loop in node.generators for part in ast.walk(loop.target)]
            own = {target.id for target in targets if isinstance(target, ast.Name)}
        outside = self._ignored
        self._ignored |= own
        self.generic_visit(node)
        self._ignored = outside


def is_enum(node: ast.ClassDef) -> bool:
    """Return whether a class is an enum, going by the names of its bases."""
    return any(last_name(base).endswith(("Enum", "Flag")) for base in node.bases)


def _is_dead_end(block: Sequence[ast.stmt | ast.ExceptHandler], owner: _Branching) -> bool:
    if isinstance(owner, ast.If) and block is owner.body and is_type_checking(owner.test):
        return True
    last = block[-1].body[-1] if isinstance(block[-1], ast.ExceptHandler) else block[-1]
    return isinstance(last, _JUMPS)


def _imported_by(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    """Yield each name that an import binds, and the dotted path of what it is bound to."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            target = alias.name if alias.asname else alias.name.partition(".")[0]
            yield alias.asname or target, target
        elif alias.name != "*":
            source = "." * node.level + (node.module or "")
            yield alias.asname or alias.name, f"{source}.{alias.name}"


def _parts_of_assignment(node: ast.Assign | ast.AnnAssign | ast.AugAssign) -> list[ast.expr]:
    """Return what an assignment reads, and then what it binds."""
    if isinstance(node, ast.Assign):
        return [node.value, *node.targets]
    if isinstance(node, ast.AnnAssign):
        return [node.annotation, node.value, node.target] if node.value else [node.annotation]
    if isinstance(node.target, ast.Name):
        return [node.value, ast.copy_location(ast.Name(node.target.id, ast.Load()), node)]
    return [node.value, node.target]


def _parameters_of(arguments: ast.arguments) -> list[ast.arg]:
    return [node for node in ast.iter_child_nodes(arguments) if isinstance(node, ast.arg)]


def _adds_to_its_name(node: Definition) -> bool:
    """Return whether a definition is an overload or the like, which replaces no other."""
    return any(last_name(decorator) in _OVERLOADING for decorator in node.decorator_list)
