"""Collects the places in a module that the rules look at, each with its scope."""

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import cast

from wheelmend.analysis.packages import Module
from wheelmend.analysis.scopes import Scope, Site, qualified_name
from wheelmend.auditing.lazy import is_lazy
from wheelmend.formats.syntax import last_name, string_of

_STATEMENTS_WITH_SITES = {ast.Assign, ast.AnnAssign, ast.ClassDef, ast.Import, ast.ImportFrom}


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

    @property
    def is_for_typing(self) -> bool:
        """Whether only `if TYPE_CHECKING` binds its name."""
        bindings = self.site.scope.bindings.get(self.alias or self.name or "", ())
        return bool(bindings) and not any(binding.runs for binding in bindings)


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


def sites_in(
    modules: Iterable[Module],
    *,
    near: str | None = None,
    lines: Mapping[str, Collection[int]] | None = None,
) -> Sites:
    """Return the sites of these modules.

    With `near`, read only the statements with that text. With `lines`, only those on these
    lines of the files that it has.
    """
    sites = Sites()
    for module in modules:
        if module.scope:
            on = module.lines_with(near) if near else (lines or {}).get(module.path)
            for node, scope in module.scope.nodes(deep=True, on=None if on is None else sorted(on)):
                _add(sites, node, scope)
    return sites


def own_imports(sites: Sites) -> Iterator[tuple[Site[ast.AST], Module]]:
    """Yield each site that imports a module of its own package, or names it in a string.

    Imports under `if TYPE_CHECKING` are left out, unless they describe lazy imports.
    """
    named: list[tuple[Site[ast.AST], str]] = []
    for imported in sites.imports:
        if not imported.is_for_typing or is_lazy(imported.site.scope):
            named.append((imported.site, f"{imported.module}.{imported.name}"))
    for string in sites.strings:
        text = str(string.node.value)
        if "." in text and text.partition(".")[0] in string.scope.module.package.modules:
            named.append((string, text.replace(":", ".")))
    for site, name in named:
        if module := site.scope.module.package.nearest_module(name):
            yield site, module


def _add(sites: Sites, node: ast.AST, scope: Scope) -> None:
    """File one node. This runs for every node of a package, so the commonest come first."""
    if type(node) is ast.Name:
        if type(node.ctx) is ast.Load:
            sites.names.append(Site(node, scope))
    elif type(node) is ast.Attribute:
        if type(node.ctx) is ast.Load:
            sites.attributes.append(Site(node, scope))
    elif type(node) is ast.Constant:
        if type(node.value) is str:
            sites.strings.append(Site(node, scope))
    elif type(node) is ast.Call:
        _add_call(sites, Site(node, scope))
    elif type(node) is ast.Dict:
        sites.tables.append(Site(node, scope))
    elif type(node) in _STATEMENTS_WITH_SITES:
        _add_statement(sites, Site(cast(ast.stmt, node), scope))


def _add_statement(sites: Sites, site: Site[ast.stmt]) -> None:
    match site.node:
        case ast.Assign(targets, value):
            for target in targets:
                _add_store(sites, site, target, value)
        case ast.AnnAssign(target=target, value=assigned):
            _add_store(sites, site, target, assigned)
        case ast.ClassDef():
            sites.classes.append(site.scope.child(site.node))
        case ast.Import(aliases):
            sites.imports += [Import(site, alias.name, alias=alias.asname) for alias in aliases]
        case ast.ImportFrom(names=aliases):
            module = site.scope.module.imported_module(site.node)
            sites.imports += [Import(site, module, alias.name, alias.asname) for alias in aliases]


def _add_store(
    sites: Sites, site: Site[ast.stmt], target: ast.expr, value: ast.expr | None
) -> None:
    if isinstance(target, ast.Attribute):
        sites.stores.append(Store(site, target.value, target.attr, value))
    elif isinstance(target, ast.Subscript):
        sites.item_stores.append(Site(target, site.scope))
    elif isinstance(target, ast.Tuple | ast.List):
        for element in target.elts:
            _add_store(sites, site, element, None)


def _add_call(sites: Sites, site: Site[ast.Call]) -> None:
    sites.calls.append(site)
    if last_name(site.node.func) not in ("setattr", "import_module"):
        return
    match site.node:
        case ast.Call(func=ast.Name(id="setattr"), args=[owner, name, value]):
            sites.stores.append(Store(site, owner, string_of(name) or "*", value))
        case ast.Call(func=callee, args=[ast.Constant(value=str(module))], keywords=[]):
            if qualified_name(callee, site.scope) == "importlib.import_module":
                sites.imports.append(Import(site, module))
