"""Says which of a package's files its users can reach, by its imports and strings."""

import re
from collections.abc import Iterable
from functools import cached_property
from posixpath import dirname, join
from typing import NamedTuple

from wheelmend.analysis.packages import Module, Package, parents_of
from wheelmend.analysis.scopes import Scope
from wheelmend.auditing.program import Program
from wheelmend.auditing.sites import Sites, own_imports
from wheelmend.formats.paths import top_folders

_NOT_FOR_USERS = re.compile(
    r"(^|/)(_?tests|templates|examples|benchmarks)/"
    r"|(^|/)(test_\w*|\w*_test|\w*_benchmark|conftest)\.py$"
)
_GENERATED_FROM = re.compile(rb"(?i)#.*generated from \S*?(\w+\.py)\b")
_LONGEST_HEADER = 2000
_LOADS_ITS_FOLDER = rb"import_module|__import__|iter_modules|walk_packages"
_PYTHON_2_METHOD = re.compile(r"__(unicode|cmp|coerce|long|hex|oct|[ri]?div|...slice)__")


def is_never_called(function: Scope, program: Program) -> bool:
    """Return whether it is a special method of Python 2, or a private function with no use."""
    if function.owner:
        return bool(_PYTHON_2_METHOD.fullmatch(function.name))
    is_private = function.name.startswith("_") and not function.name.endswith("__")
    if not function.is_function or not is_private or function.decorators:
        return False
    return not any(program.references_to(function.name))


class Links(NamedTuple):
    """The package's modules that one module imports, and the last words of its strings."""

    modules: set[str]
    words: set[str]

    @classmethod
    def of(cls, sites: Sites) -> "Links":
        words = (str(string.node.value).rpartition(".")[2] for string in sites.strings)
        modules = {module.name for _site, module in own_imports(sites)}
        return cls(modules, set(filter(str.isidentifier, words)))


class Reach:
    """Which module leads to which. `add` each module of the package before you ask."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._leads_to: dict[str, set[str]] = {}
        self._unnamed = {name.rpartition(".")[2] for name in package.modules}

    def add(self, module: str, links: Links) -> None:
        self._leads_to[module] = links.modules
        self._unnamed -= links.words

    @cached_property
    def reachable_paths(self) -> set[str]:
        """The files that imports and strings lead to, from the top packages and entry points.

        A registry of bare names can load other files too, so this only ranks findings.
        """
        package = self._package
        declaring = {path for path, _line, _entry in package.entry_points}
        declaring |= {f"{folder}/METADATA" for folder in top_folders(package.files, ".dist-info")}
        return declaring | self._paths_from(name for name in package.modules if "." not in name)

    @cached_property
    def dormant_paths(self) -> set[str]:
        """The files that no user runs: tests, templates, and private modules that nothing names.

        A user can import any public module, so that and all that it leads to counts as in use.
        """
        modules = self._package.modules
        # `# This file was generated from modular_a.py` makes that neighbour a template.
        templates = {
            join(dirname(module.path), header[1].decode())
            for module in modules.values()
            if (header := _GENERATED_FROM.search(module.source, endpos=_LONGEST_HEADER))
        }

        def is_open(module: Module) -> bool:
            parent, _, stem = module.name.rpartition(".")
            if module.path in templates or _NOT_FOR_USERS.search(module.path):
                return False
            if not re.search(r"\._(?!_main__)", module.name) or stem not in self._unnamed:
                return True
            return modules[parent].matches(_LOADS_ITS_FOLDER)

        in_use = self._paths_from(name for name, module in modules.items() if is_open(module))
        return {module.path for module in modules.values()} - in_use

    def _paths_from(self, starts: Iterable[str]) -> set[str]:
        """Return the files that these modules and the entry points lead to, with their own."""
        package, pending, seen = self._package, list(starts), set[str]()
        for _path, _line, entry in package.entry_points:
            if loaded := package.nearest_module(entry.target.partition(":")[0].strip()):
                pending.append(loaded.name)
        while pending:
            name = pending.pop()
            if name not in seen:
                seen.add(name)
                pending += [*self._leads_to[name], *parents_of(name)]
        return {package.modules[name].path for name in seen}
