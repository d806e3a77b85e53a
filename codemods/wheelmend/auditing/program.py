"""The audited package together with its dependencies, as an interpreter would import them."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from posixpath import dirname, join

from wheelmend.analysis.packages import Module, Package, parents_of
from wheelmend.analysis.pythons import Python
from wheelmend.analysis.scopes import Site, qualified_name
from wheelmend.auditing.lazy import is_lazy
from wheelmend.auditing.sites import Sites, sites_in
from wheelmend.formats.paths import top_folders
from wheelmend.formats.syntax import last_name, string_of

_EXTENDS_PATH = rb"__path__(\s*\+?=|\.(append|extend|insert))|declare_namespace"
_MAKES_MODULES = rb"sys\.(modules(\[(?!__name__\]).*\]\s*=[^=]|\.setdefault|\.update)|meta_path)"
_NOT_FOR_USERS = re.compile(
    r"(^|/)(_?tests|templates|examples|benchmarks)/|(^|/)(test_\w*|\w*_test|conftest)\.py$"
)
_GENERATED_FROM = re.compile(rb"(?i)#.*generated from \S*?(\w+\.py)\b")
_LONGEST_HEADER = 2000
_LOADS_ITS_FOLDER = rb"import_module|__import__|iter_modules|walk_packages"


class Missing(Enum):
    """The answer that a module or a name is certainly not there."""

    MISSING = auto()


MISSING = Missing.MISSING


@dataclass(eq=False)
class Program:
    """The code that an audit can read. Any other module, such as `os`, is unknown.

    With `only`, just the files with these paths are audited, and the others are read on demand.
    With `lines`, just the statements on those lines of a file. `python` is the one that will run
    it, if that is known, and `older` has the dependencies of `--since`.
    """

    package: Package
    dependencies: Sequence[Package]
    only: Collection[str] | None = None
    lines: Mapping[str, Collection[int]] = field(default_factory=dict)
    python: Python | None = None
    older: Sequence[Package] = ()

    def __post_init__(self) -> None:
        self.package.is_read_whole = self.only is None

    @property
    def packages(self) -> list[Package]:
        return [self.package, *self.dependencies]

    @property
    def _audited(self) -> list[Module]:
        modules = self.package.modules.values()
        return [module for module in modules if self.only is None or module.path in self.only]

    @cached_property
    def sites(self) -> Sites:
        """The sites of the audited package."""
        return sites_in(self._audited, lines=self.lines)

    @cached_property
    def supplied_modules(self) -> frozenset[str]:
        """The modules that the audited package adds or replaces, in `sys.modules` or by a hook."""
        names = set()
        hook_modules = set()
        for site in self.sites.item_stores:
            if qualified_name(site.node.value, site.scope) == "sys.modules":
                name = string_of(site.node.slice)
                if name:
                    names.add(name)
                elif last_name(site.node.slice) != "__name__":
                    hook_modules.add(site.scope.module)
        for module in self._audited:
            if module.matches(rb"sys\.modules\.(setdefault|update)|sys\.meta_path"):
                hook_modules.add(module)
        # A hook computes the name. It may add any module that its file names in a string,
        # and replace any that is the key of a table there.
        for string in self.sites.strings:
            if string.scope.module in hook_modules and not self.file_of(str(string.node.value)):
                names.add(str(string.node.value))
        for table in self.sites.tables:
            if table.scope.module in hook_modules:
                names.update(filter(None, map(string_of, table.node.keys)))
        return frozenset(name for name in names if name not in self._roots)

    @cached_property
    def own_imports(self) -> list[tuple[Site[ast.AST], Module]]:
        """Each place where the package imports one of its own modules, or names it in a string.

        Imports under `if TYPE_CHECKING` are left out, unless they describe lazy imports.
        """
        named: list[tuple[Site[ast.AST], str]] = []
        for imported in self.sites.imports:
            bindings = imported.site.scope.bindings.get(imported.alias or imported.name or "", ())
            for_typing = bindings and not any(binding.runs for binding in bindings)
            if not for_typing or is_lazy(imported.site.scope):
                named.append((imported.site, f"{imported.module}.{imported.name}"))
        for string in self.sites.strings:
            text = str(string.node.value)
            if "." in text and text.partition(".")[0] in self.package.modules:
                named.append((string, text.replace(":", ".")))
        found = [(site, self.package.nearest_module(name)) for site, name in named]
        return [(site, module) for site, module in found if module]

    @cached_property
    def reachable_paths(self) -> set[str]:
        """The files that imports and strings lead to, from the top packages and entry points.

        A registry of bare names can load other files too, so this only ranks findings.
        """
        tops = [module for name, module in self.package.modules.items() if "." not in name]
        declaring = {path for path, _line, _entry in self.package.entry_points}
        folders = top_folders(self.package.files, ".dist-info")
        declaring |= {f"{folder}/METADATA" for folder in folders}
        return declaring | self._paths_from(tops)

    @cached_property
    def dormant_paths(self) -> set[str]:
        """The files that no user runs: tests, templates, and private modules that nothing names.

        A user can import any public module, so that and all that it leads to counts as in use.
        """
        modules = self.package.modules.values()
        named = {str(string.node.value).rpartition(".")[2] for string in self.sites.strings}
        # `# This file was generated from modular_a.py` makes that neighbour a template.
        templates = {
            join(dirname(module.path), header[1].decode())
            for module in modules
            if (header := _GENERATED_FROM.search(module.source, endpos=_LONGEST_HEADER))
        }

        def is_open(module: Module) -> bool:
            parent, _, stem = module.name.rpartition(".")
            if module.path in templates or _NOT_FOR_USERS.search(module.path):
                return False
            if not re.search(r"\._(?!_main__)", module.name) or stem in named:
                return True
            return self.package.modules[parent].matches(_LOADS_ITS_FOLDER)

        in_use = self._paths_from(list(filter(is_open, modules)))
        return {module.path for module in modules} - in_use

    def _paths_from(self, starts: Sequence[Module]) -> set[str]:
        """Return the files that these modules and the entry points lead to, with their own."""
        package = self.package
        leads_to: dict[Module, list[Module]] = defaultdict(list)
        for site, module in self.own_imports:
            leads_to[site.scope.module].append(module)
        pending = list(starts)
        for _path, _line, entry in package.entry_points:
            name = entry.target.partition(":")[0].strip()
            pending += filter(None, [package.nearest_module(name)])
        seen = set()
        while pending:
            module = pending.pop()
            if module not in seen:
                seen.add(module)
                pending += leads_to[module]
                pending += [package.modules[name] for name in parents_of(module.name)]
        return {module.path for module in seen}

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
        if _is_shared_folder(chain):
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
