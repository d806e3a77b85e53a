"""A package's modules. Each is read and parsed when it is first needed."""

import ast
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from posixpath import splitext

from packaging.version import Version

from wheelmend.analysis.scopes import Scope, classes_in
from wheelmend.analysis.skimming import (
    Outline,
    defined_names,
    heirs_in,
    listed_names,
    used_functions,
    writes_its_globals,
)
from wheelmend.formats.entry_points import EntryPoint, EntryPointsFile
from wheelmend.formats.paths import installed_path, top_folders
from wheelmend.formats.syntax import parse_with_ast, shared_tree
from wheelmend.formats.text import to_text

_MODULE_FILE = re.compile(r"(?P<stem>[\w/]+)(?:\.py|\.pyi|\.pyc|(?:\.[\w-]+)?\.(?:so|pyd))")
_WORD_CHARACTER = re.compile(rb"\w")
_SELF_ASSIGNMENT = re.compile(
    rb"self\.(\w+)(?=\s*(=[^=]|: |,(\s*[\w.]+,)*\s*[\w.]*\)?\s*=[^=])|\)\s*=[^=])"
)


@dataclass(eq=False)
class Package:
    """One release of a distribution.

    Attributes:
        name: The name of the distribution.
        version: Its version.
        files: Its files, by their path in the wheel.
        build_scripts: The text of its build files, if it was read from an sdist without a build.
        unparsed: Why a file does not parse, by path. It grows as modules are read.
    """

    name: str
    version: Version
    files: Mapping[str, bytes]
    build_scripts: bytes = b""
    unparsed: dict[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    def __reduce__(self) -> tuple[type["Package"], tuple[object, ...]]:
        """Leave out what was read so far."""
        return Package, (self.name, self.version, self.files, self.build_scripts)

    @cached_property
    def modules(self) -> dict[str, "Module"]:
        """Every module and folder that can be imported, by its dotted name."""
        modules: dict[str, Module] = {}
        # A later path wins: source over a stub or an extension, and a package over a module.
        for path in sorted(self.files, key=lambda path: (path.endswith(".py"), path)):
            match = _MODULE_FILE.fullmatch(installed_path(path))
            if match:
                name = match["stem"].removesuffix("/__init__").replace("/", ".")
                modules[name] = Module(self, name, path)
        for name in list(modules):
            for folder in parents_of(name):
                if folder not in modules:
                    modules[folder] = Module(self, folder, path="")
        return modules

    @cached_property
    def folders(self) -> set[str]:
        """The dotted name of each folder. Even one without Python files can be imported."""
        innermost = {
            installed_path(path).rpartition("/")[0].replace("/", ".") for path in self.files
        }
        return innermost.union(*map(parents_of, innermost))

    def free_trees(self) -> None:
        """Let go of the modules' syntax trees, and keep their text."""
        for module in self.modules.values():
            module.free_tree()

    def nearest_module(self, name: str) -> "Module | None":
        """Return the module with this dotted name, or else the nearest of its parents."""
        return next(filter(None, map(self.modules.get, [name, *parents_of(name)])), None)

    @property
    def entry_points(self) -> Iterator[tuple[str, int, EntryPoint]]:
        """Each entry point, with the path and the line that declare it."""
        for folder in top_folders(self.files, ".dist-info"):
            path = f"{folder}/entry_points.txt"
            for index, entry in EntryPointsFile.parse(self.files.get(path, b"")).entries().items():
                yield path, index + 1, entry

    def mentioning(self, text: str) -> Iterator["Module"]:
        """Yield the modules whose source contains this text. None of them is parsed for that."""
        wanted = text.encode()
        return (module for module in self.modules.values() if wanted in module.source)

    def defining(self, name: str) -> list["Module"]:
        """Return the modules that may define this name. Their scopes have the last word."""
        wanted = name.encode()
        return [module for module in self.mentioning(name) if wanted in module.defined_names]

    def using(self, function: str) -> list["Module"]:
        """Return the modules whose text calls or passes on a function of this name."""
        wanted = function.encode()
        return [module for module in self.modules.values() if wanted in module.used_functions]

    def classes_below(self, name: str) -> Iterator[Scope]:
        """Yield the classes that may derive from one of this name, going by their bases' names."""
        names, pending = {name.encode()}, deque([name.encode()])
        while pending:
            for heir, module in self._heirs.get(pending.popleft(), ()):
                if heir not in names:
                    names.add(heir)
                    pending.append(heir)
                classes = classes_in(module.scope).values() if module.scope else ()
                yield from (cls for cls in classes if cls.name.encode() == heir)

    @cached_property
    def _heirs(self) -> dict[bytes, list[tuple[bytes, "Module"]]]:
        """For each word, the classes that have it among their bases, and its other names."""
        heirs = defaultdict(list)
        for module in self.modules.values():
            for heir, word in heirs_in(module.source):
                heirs[word].append((heir, module))
        return heirs

    def methods_named(self, name: str, *, matching: bytes) -> Iterator[Scope]:
        """Yield the methods of this name, from the modules that match a regular expression."""
        for module in self.mentioning(f"def {name}"):
            if module.matches(matching) and module.scope:
                for cls in module.scope.definitions():
                    if cls.is_class and name in cls.bindings:
                        methods = (inner for inner in cls.definitions() if inner.owner)
                        yield from (method for method in methods if method.name == name)


@dataclass(eq=False)
class Module:
    """A module of a package. `path` is empty for a folder without an `__init__.py`.

    Unless it `is_read_whole`, the body of a function is parsed when it is first needed.
    """

    package: Package
    name: str
    path: str
    is_read_whole: bool = False
    _matches: dict[bytes, bool] = field(default_factory=dict, repr=False)

    @property
    def is_folder(self) -> bool:
        return not self.path or self.path.rpartition("/")[2].startswith("__init__.")

    @cached_property
    def submodules(self) -> list["Module"]:
        modules = self.package.modules.items() if self.is_folder else ()
        return [module for name, module in modules if name.rpartition(".")[0] == self.name]

    @cached_property
    def source(self) -> bytes:
        """The module's Python source. It is empty for a compiled module."""
        return self.package.files[self.path] if self.path.endswith(".py") else b""

    def whole_copy(self) -> "Module":
        """Return a copy that is parsed whole, and that the package does not keep."""
        copy = Module(self.package, self.name, self.path, is_read_whole=True)
        copy.source = self.source
        return copy

    def free_tree(self) -> None:
        """Let go of the syntax tree. The scopes that were taken from it cannot be used again."""
        if scope := vars(self).pop("scope", None):
            scope.close()
        vars(self).pop("outline", None)
        vars(self).pop("lines", None)

    @cached_property
    def lines(self) -> list[bytes]:
        return self.source.splitlines()

    @cached_property
    def outline(self) -> Outline | None:
        """The parsed source. It is None if the module is compiled or does not parse."""
        if self.path and not self.path.endswith(".py"):
            return None
        try:
            if self.is_read_whole:
                return Outline(parse_with_ast(self.source))
            return Outline.parse(self.source)
        except SyntaxError as error:
            self.package.unparsed[self.path] = f"line {error.lineno or 1}: {error.msg}"
            return None

    @cached_property
    def scope(self) -> Scope | None:
        """The top-level scope, or None if there is no outline."""
        return Scope(self, self.outline.tree, parent=None) if self.outline else None

    @cached_property
    def postpones_annotations(self) -> bool:
        """Whether it has `from __future__ import annotations`."""
        return any(
            alias.name == "annotations"
            for statement in (self.scope.body if self.scope else ())
            if isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
            for alias in statement.names
        )

    @cached_property
    def defined_names(self) -> set[bytes]:
        """The names that it may define: at its top level, or as a function or class anywhere."""
        return defined_names(self.source)

    @cached_property
    def listed_names(self) -> set[str] | None:
        """The names in its `__all__`, if that is one list of plain strings."""
        return listed_names(self.source)

    @cached_property
    def used_functions(self) -> set[bytes]:
        """The names that may be called or passed on as functions."""
        return used_functions(self.source)

    @cached_property
    def decorator_arguments(self) -> set[bytes]:
        """The names that are a decorator's first argument."""
        return set(re.findall(rb"@[\w.]+\((\w+)[,)]", self.source))

    @cached_property
    def writes_its_globals(self) -> bool:
        return writes_its_globals(self.source)

    @cached_property
    def walrus_lines(self) -> list[int]:
        """The lines that may hold a `:=`. Other statements need not be searched for one."""
        return self.lines_with(":=")

    @cached_property
    def self_assignments(self) -> dict[str, list[int]]:
        """For each name, the lines that may assign to `self.name`."""
        lines: dict[str, list[int]] = {}
        position, line = 0, 1
        for match in _SELF_ASSIGNMENT.finditer(self.source):
            line += self.source.count(b"\n", position, match.start())
            position = match.start()
            lines.setdefault(to_text(match[1]), []).append(line)
        return lines

    def mentions(self, word: str) -> bool:
        """Return whether the source contains this whole word, in code, strings or comments."""
        wanted, source = word.encode(), self.source
        start = source.find(wanted)
        while start >= 0:
            end = start + len(wanted)
            if not _WORD_CHARACTER.search(
                source[max(start - 1, 0) : start] + source[end : end + 1]
            ):
                return True
            start = source.find(wanted, start + 1)
        return False

    def matches(self, regex: bytes) -> bool:
        """Return whether a regular expression matches. It is fastest if it starts with a word."""
        if regex not in self._matches:
            self._matches[regex] = re.search(regex, self.source) is not None
        return self._matches[regex]

    def lines_with(self, text: str) -> list[int]:
        """Return the numbers of the lines that contain this text, in order."""
        lines, line = [], 1
        for before in self.source.split(text.encode())[:-1]:
            line += before.count(b"\n")
            lines.append(line)
        return lines

    def imported_module(self, statement: ast.ImportFrom) -> str:
        """Return the absolute name of the module that a `from` import in this module names."""
        if not statement.level:
            return statement.module or ""
        parts = self.name.split(".")
        levels_up = statement.level - 1 if self.is_folder else statement.level
        if levels_up >= len(parts):
            return ""
        base = parts[: len(parts) - levels_up]
        return ".".join([*base, statement.module] if statement.module else base)


def top_scope(source: bytes, path: str = "module.py") -> Scope:
    """Return the scope of one file that is read alone. Raise SyntaxError if it does not parse.

    The path, as in a wheel, gives relative imports their absolute names.
    """
    stem = splitext(installed_path(path))[0]
    package = Package("", Version("0"), {f"{stem}.py": source})
    module = Module(package, stem.removesuffix("/__init__").replace("/", "."), f"{stem}.py")
    module.outline = Outline(shared_tree(source))
    assert module.scope
    return module.scope


def parents_of(name: str) -> Iterator[str]:
    """Yield the parents of a dotted name, nearest first: `a.b` and `a` for `a.b.c`."""
    while "." in name:
        name = name.rpartition(".")[0]
        yield name
