"""Collects the places in a module that the rules look at, each with its scope."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Generic, TypeVar

from wheelmend.auditing.code.nodes import spans_any, string_of
from wheelmend.auditing.code.package import Module
from wheelmend.auditing.code.scopes import Scope, qualified_name
from wheelmend.formats.syntax import Comprehension, FunctionNode

Node = TypeVar("Node", bound=ast.AST, covariant=True)
_NO_CHILDREN = ("ctx", "op", "ops")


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


def _path_to(target: ast.AST, line: int, node: ast.AST) -> list[ast.AST]:
    """Return the nodes from the target up to `node`, or none if the target is not in it."""
    if node is target:
        return [node]
    for child in ast.iter_child_nodes(node):
        # A definition's first line is that of its `def` or `class`, below the decorators.
        if isinstance(child, ast.stmt):
            first = min(one.lineno for one in [child, *getattr(child, "decorator_list", ())])
            if not first <= line <= (child.end_lineno or line):
                continue
        path = _path_to(target, line, child)
        if path:
            return [*path, node]
    return []


@dataclass(frozen=True)
class Import:
    """One imported name. `name` is None for `import a.b` and for `import_module("a.b")`."""

    site: Site[ast.stmt | ast.expr]
    module: str
    name: str | None = None
    alias: str | None = None

    @property
    def is_relative(self) -> bool:
        return getattr(self.site.node, "level", 0) > 0


@dataclass(frozen=True)
class Store:
    """An assignment to an attribute: `owner.name = value`, or the same through `setattr`."""

    site: Site[ast.stmt | ast.expr]
    owner: ast.expr
    name: str
    value: ast.expr | None


@dataclass
class Sites:
    """What some code contains. `names` and `attributes` hold only those that are read."""

    imports: list[Import] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    item_stores: list[Site[ast.Subscript]] = field(default_factory=list)
    names: list[Site[ast.Name]] = field(default_factory=list)
    attributes: list[Site[ast.Attribute]] = field(default_factory=list)
    calls: list[Site[ast.Call]] = field(default_factory=list)
    strings: list[Site[ast.Constant]] = field(default_factory=list)
    tables: list[Site[ast.Dict]] = field(default_factory=list)
    classes: list[Scope] = field(default_factory=list)


def sites_in(modules: Iterable[Module], *, near: str | None = None) -> Sites:
    """Return the sites of these modules. With `near`, read only statements with that text."""
    sites = Sites()
    for module in modules:
        if module.scope:
            lines = None if near is None else module.lines_with(near)
            _SiteCollector(sites, lines).visit(module.scope.node, module.scope)
    return sites


class _SiteCollector:
    """Walks a tree. This is the audit's hot path, so the commonest nodes are tested first."""

    def __init__(self, sites: Sites, lines: Sequence[int] | None) -> None:
        self._sites = sites
        self._lines = lines

    def visit(self, node: ast.AST, scope: Scope) -> None:
        if type(node) is ast.Name:
            if type(node.ctx) is ast.Load:
                self._sites.names.append(Site(node, scope))
        elif type(node) is ast.Attribute:
            if type(node.ctx) is ast.Load:
                self._sites.attributes.append(Site(node, scope))
            self.visit(node.value, scope)
        elif type(node) is ast.Constant:
            if type(node.value) is str:
                self._sites.strings.append(Site(node, scope))
        elif type(node) is ast.keyword:
            self.visit(node.value, scope)
        elif isinstance(node, ast.stmt):
            if self._lines is None or spans_any(node, self._lines):
                self._visit_statement(node, scope)
        else:
            self._visit_other(node, scope)

    def _visit_children(self, node: ast.AST, scope: Scope) -> None:
        for name in node._fields:
            child = getattr(node, name)
            if child is None or name in _NO_CHILDREN:
                continue
            if type(child) is list:
                for item in child:
                    if isinstance(item, ast.AST):
                        self.visit(item, scope)
            elif isinstance(child, ast.AST):
                self.visit(child, scope)

    def _visit_statement(self, node: ast.stmt, scope: Scope) -> None:
        if isinstance(node, ast.Assign):
            for target in node.targets:
                self._add_store(Site(node, scope), target, node.value)
        elif isinstance(node, FunctionNode | ast.ClassDef):
            self._visit_definition(node, scope)
            return
        elif isinstance(node, ast.AnnAssign):
            self._add_store(Site(node, scope), node.target, node.value)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self._add_import(node, scope)
            return
        self._visit_children(node, scope)

    def _visit_other(self, node: ast.AST, scope: Scope) -> None:
        if type(node) is ast.Call:
            self._add_call(Site(node, scope))
        elif type(node) is ast.Dict:
            self._sites.tables.append(Site(node, scope))
        elif type(node) is ast.Lambda:
            self.visit(node.args, scope)
            self.visit(node.body, scope.child(node))
            return
        elif isinstance(node, Comprehension):
            self._visit_comprehension(node, scope)
            return
        self._visit_children(node, scope)

    def _visit_definition(self, node: FunctionNode | ast.ClassDef, scope: Scope) -> None:
        inner = scope.child(node)
        header: list[ast.AST | None] = [*node.decorator_list]
        if isinstance(node, ast.ClassDef):
            self._sites.classes.append(inner)
            header += [*node.bases, *node.keywords]
        else:
            header += [node.args, node.returns]
        # The header of a generic definition sees its type parameters, which no scope here models.
        if not getattr(node, "type_params", None):
            for part in filter(None, header):
                self.visit(part, scope)
        for statement in inner.body:
            self.visit(statement, inner)

    def _visit_comprehension(self, node: Comprehension, scope: Scope) -> None:
        inner, first = scope.child(node), node.generators[0]
        self.visit(first.iter, scope)  # Only the first iterable is evaluated outside.
        for part in [*ast.iter_child_nodes(node), *first.ifs]:
            if part is not first:
                self.visit(part, inner)

    def _add_store(self, site: Site[ast.stmt], target: ast.expr, value: ast.expr | None) -> None:
        if isinstance(target, ast.Attribute):
            self._sites.stores.append(Store(site, target.value, target.attr, value))
        elif isinstance(target, ast.Subscript):
            self._sites.item_stores.append(Site(target, site.scope))
        elif isinstance(target, ast.Tuple | ast.List):
            for element in target.elts:
                self._add_store(site, element, None)

    def _add_import(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        site = Site(node, scope)
        for alias in node.names:
            if isinstance(node, ast.Import):
                found = Import(site, alias.name, alias=alias.asname)
            else:
                found = Import(site, scope.module.imported_module(node), alias.name, alias.asname)
            self._sites.imports.append(found)

    def _add_call(self, site: Site[ast.Call]) -> None:
        self._sites.calls.append(site)
        match site.node:
            case ast.Call(func=ast.Name(id="setattr"), args=[owner, name, value]):
                self._sites.stores.append(Store(site, owner, string_of(name) or "*", value))
            case ast.Call(func=callee, args=[ast.Constant(value=str(module))], keywords=[]):
                if qualified_name(callee, site.scope) == "importlib.import_module":
                    self._sites.imports.append(Import(site, module))
