"""The audited package together with its dependencies, as an interpreter would import them."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from wheelmend.analysis.packages import Module, Package, parents_of
from wheelmend.analysis.pythons import Python
from wheelmend.analysis.scopes import Site, qualified_name
from wheelmend.auditing.lazy import is_taken_over
from wheelmend.auditing.sites import Sites, own_imports, sites_in
from wheelmend.formats.syntax import last_name, string_of

_EXTENDS_PATH = rb"__path__(\s*\+?=|\.(append|extend|insert))|declare_namespace"
_MAKES_MODULES = rb"sys\.(modules(\[(?!__name__\]).*\]\s*=[^=]|\.setdefault|\.update)|meta_path)"
_ADDS_A_MODULE = rb"modules\[(?!__name__\])"
_HOOKS_IMPORTS = rb"sys\.modules\.(setdefault|update)|sys\.meta_path"


class Missing(Enum):
    """The answer that a module or a name is certainly not there."""

    MISSING = auto()


MISSING = Missing.MISSING


@dataclass(eq=False)
class Program:
    """The code that an audit can read. Any other module, such as `os`, is unknown.

    Attributes:
        package: The audited package. Its files are read on demand.
        dependencies: The packages that it is installed with.
        guards: For the name of a function that tests a version, the requirement that it stands
            for. `{}` in the requirement is the function's argument.
        python: The Python that will run it, if that is known.
        older: The dependencies of `--since`.
        seeks_excuses: Whether to search the package for code that makes a finding harmless.
    """

    package: Package
    dependencies: Sequence[Package]
    guards: Mapping[str, str] = field(default_factory=dict)
    python: Python | None = None
    older: Sequence[Package] = ()
    seeks_excuses: bool = True

    @property
    def packages(self) -> list[Package]:
        return [self.package, *self.dependencies]

    def mentioning(self, text: str) -> Iterator[Module]:
        """Yield the package's modules that have this text, or none without `seeks_excuses`."""
        return self.package.mentioning(text) if self.seeks_excuses else iter(())

    def sites_near(self, text: str) -> Iterator[Sites]:
        """Yield the sites in the package's statements that have this text, a module at a time."""
        for module in self.mentioning(text):
            yield sites_in([module], near=text)

    def references_to(self, name: str) -> Iterator[Site[ast.AST]]:
        """Yield the package's uses of a name, an attribute or a string such as in `__all__`."""
        for sites in self.sites_near(name):
            yield from (site for site in sites.names if site.node.id == name)
            yield from (site for site in sites.attributes if site.node.attr == name)
            yield from (found.site for found in sites.imports if found.alias and found.name == name)
            yield from (site for site in sites.strings if site.node.value == name)

    def imports_of(self, module: Module) -> Iterator[Site[ast.AST]]:
        """Yield the places outside one of the package's modules that import or name it."""

        def is_inside(other: Module) -> bool:
            return other is module or other.name.startswith(f"{module.name}.")

        stem = module.name.rpartition(".")[2]
        may_name_it = re.compile(rb"import|\.%s\b|^[\w\s,]*(\)|#|$)" % stem.encode())
        for user in self.mentioning(stem):
            lines = [n for n in user.lines_with(stem) if may_name_it.search(user.lines[n - 1])]
            if not lines:
                continue
            for site, imported in own_imports(sites_in([user], lines={user.path: lines})):
                if is_inside(imported) and not is_inside(site.scope.module):
                    yield site

    @cached_property
    def supplied_modules(self) -> frozenset[str]:
        """The modules that the audited package adds or replaces, in `sys.modules` or by a hook."""
        names = set()
        hooks = {module for module in self.mentioning("sys.m") if module.matches(_HOOKS_IMPORTS)}
        storing = (m for m in self.mentioning("modules[") if m.matches(_ADDS_A_MODULE))
        for site in sites_in(storing, near="modules[").item_stores:
            if qualified_name(site.node.value, site.scope) == "sys.modules":
                if name := string_of(site.node.slice):
                    names.add(name)
                elif last_name(site.node.slice) != "__name__":
                    hooks.add(site.scope.module)
        # A hook computes the name. It may add any module that its file names in a string,
        # and replace any that is the key of a table there.
        sites = sites_in(hooks)
        strings = {str(string.node.value) for string in sites.strings}
        names.update(text for text in strings if not self.file_of(text))
        for table in sites.tables:
            names.update(filter(None, map(string_of, table.node.keys)))
        return frozenset(name for name in names if name not in self._roots)

    def module(self, name: str) -> Module | Missing | None:
        """Return the module that `import name` gives, MISSING if that fails, or None if unknown."""
        if name in self.supplied_modules:
            return None
        found = self.file_of(name)
        if found:
            return found
        child = name
        for parent_name in parents_of(name):
            if parent_name in self.supplied_modules and not self.file_of(parent_name):
                return None
            parent = self.file_of(parent_name)
            if parent:
                is_folder = name in parent.package.folders
                return None if is_folder or self._may_gain(parent, child) else MISSING
            child = parent_name
        return None

    def file_of(self, name: str) -> Module | None:
        """Return the module of this name among the packages' files."""
        name = name.removesuffix(".__init__")  # `from .__init__ import test` works
        for package in self._roots.get(name.partition(".")[0], ()):
            if name in package.modules:
                return package.modules[name]
        return None

    def package_of(self, name: str) -> Package:
        """Return the package that holds the nearest parent of a missing module."""
        parents = filter(None, map(self.file_of, parents_of(name)))
        return next(parents).package

    @cached_property
    def _roots(self) -> dict[str, list[Package]]:
        roots: dict[str, list[Package]] = {}
        for package in self.packages:
            for name in package.modules:
                if "." not in name:
                    roots.setdefault(name, []).append(package)
        return roots

    def _may_gain(self, parent: Module, child: str) -> bool:
        """Return whether a submodule without a file may exist all the same."""
        word = child.rpartition(".")[2]
        if parent.scope is None or word.encode() in parent.package.build_scripts:
            return True
        if any(name.startswith(f"{child}.") for name in self.supplied_modules):
            return True
        chain = [parent, *filter(None, map(self.file_of, parents_of(parent.name)))]
        if _is_shared_folder(chain) or is_taken_over(parent):
            return True
        *inner, top = chain
        if parent.matches(_EXTENDS_PATH) or any(module.matches(_MAKES_MODULES) for module in inner):
            return True
        # Many top packages add a few aliases. The audited one's are read in `supplied_modules`.
        is_dependency = top.package is not self.package
        return is_dependency and top.matches(_MAKES_MODULES) and top.mentions(word)


def _is_shared_folder(chain: Sequence[Module]) -> bool:
    """Return whether other distributions may install into this folder, as into `google`."""
    folder = chain[0]
    if all(not module.path for module in chain):
        return True
    # Some families ship the same empty `__init__.py` in each member, and are named after it.
    words = folder.package.name.replace(".", "-").replace("_", "-").split("-")
    member = ".".join(words[:2])
    is_family = len(words) > 1 and folder.name == words[0] and member in folder.package.modules
    return is_family and not _has_code(folder)


def _has_code(module: Module) -> bool:
    body = module.scope.body if module.scope else []
    return any(not isinstance(statement, ast.Expr) for statement in body)
