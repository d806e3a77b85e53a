"""Finds what differs between two versions of a module, and the lines that may depend on that.

The search reads text, so that a large package need not be parsed. It may find too much.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product

from wheelmend.analysis.packages import Module, Package
from wheelmend.analysis.scopes import Binding, Scope, classes_in
from wheelmend.formats.text import to_text

Lines = dict[str, set[int]]
"""Line numbers, by path."""

_AFFECTS_ANY_NAME = {"*", "__all__", "__getattr__"}
_FROM_IMPORT = re.compile(r"from[\s\\]*(?:\w*\.)*(\w*)[\s\\]*\bimport\b *(\([^)]*|(?:\\\r?\n|.)*)")


class Users:
    """Searches one package for the code that uses a module or a name."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.mentioning = cache(lambda text: list(package.mentioning(text)))
        self._taken_by, self._aliases_in = cache(_taken_by), cache(_aliases_in)

    def affected_by(self, old: Module) -> Lines:
        """Return the lines that may use what the package's version of a module changed or lost."""
        lines: Lines = defaultdict(set)
        new = self.package.modules.get(old.name)
        if not new or not new.scope or not old.scope:
            for user in self.mentioning(_last_part(old)):
                lines[user.path].update(user.lines_with(_last_part(old)))
            return lines
        changed = _changed_names(old.scope, new.scope)
        if "*" in changed:  # any name that came through the import may be gone
            changed |= self._names_taken_from(new) - new.scope.bindings.keys()
        if "__getattr__" in changed:
            changed |= self._names_taken_from(new)
        if "__all__" in changed:
            changed |= _exported(old.scope) - _exported(new.scope)
        for name in changed - _AFFECTS_ANY_NAME:
            for user, alias in self.names_for(new, name):
                lines[user.path].update(user.lines_with(alias))
        new_classes = classes_in(new.scope)
        for name, cls in classes_in(old.scope).items():
            members = _changed_names(cls, new_classes[name]) if name in new_classes else ()
            for user, alias in self.names_for(new, name.partition(".")[0]) if members else ():
                for member in members:
                    lines[user.path].update(user.lines_with(member))
                    if member.startswith("__"):
                        lines[user.path].update(user.lines_with(alias))
        return lines

    def names_for(self, module: Module, name: str) -> set[tuple[Module, str]]:
        """Return each module that knows a top-level name, or a subclass, with its word for it."""
        found = {(module, name)}
        pending = [*found]
        while pending:
            new = set(self._known_through(*pending.pop())) - found
            found |= new
            pending += new
        return found

    def _known_through(self, module: Module, name: str) -> Iterator[tuple[Module, str]]:
        for alias in self._aliases_in(module)[name]:
            yield module, alias
        # `from . import x` names no module, and `from .core import *` no name.
        home, word = _last_part(module), name.encode()
        takes = set(product((home, ""), (name, "*")))
        for user in dict.fromkeys([*self.mentioning(name), *self.mentioning("import *")]):
            is_near = user.name.startswith(f"{module.name}.")
            if not is_near and home.encode() not in user.source:
                continue
            if takes & self._taken_by(user) or user.matches(rb"%s(?<=[.:\"']%s)\b" % (word, word)):
                yield user, name

    def _names_taken_from(self, module: Module) -> set[str]:
        """Return the words that other modules may import from a module, or read from it."""
        home, names = _last_part(module), set()
        for user in self.mentioning(home):
            names |= {name for source, name in self._taken_by(user) if source == home}
            names |= set(re.findall(rf"\b{home}\.([A-Za-z_]\w*)", to_text(user.source)))
        return names


def _taken_by(module: Module) -> set[tuple[str, str]]:
    """Return each word that a `from` import may take, after the last part of its module's name."""
    imports = _FROM_IMPORT.findall(to_text(module.source))
    return {(home, word) for home, listed in imports for word in re.findall(r"\w+|\*", listed)}


def _aliases_in(module: Module) -> defaultdict[str, set[str]]:
    """Return the other words that a module has for each name, with the names of its subclasses."""
    text, aliases = to_text(module.source), defaultdict(set)
    imported = " ".join(listed for _, listed in _FROM_IMPORT.findall(text))
    for name, alias in re.findall(r"(\w+)\s+as\s+(\w+)", imported):
        aliases[name].add(alias)
    for alias, name in re.findall(r"\n(\w+) = (?:\w+\.)*(\w+)(?=\s)", text):
        aliases[name].add(alias)
    for subclass, bases in re.findall(r"class\s+(\w+)\(([^)]*)", text):
        for name in re.findall(r"\w+", bases):
            aliases[name].add(subclass)
    return aliases


def changed_lines(old: bytes, new: bytes) -> set[int]:
    """Return the lines of a file that are new, or that follow another line than they did."""
    had = set(pairwise([b"", *old.splitlines()]))
    pairs = enumerate(pairwise([b"", *new.splitlines()]), 1)
    return {number for number, pair in pairs if pair not in had}


def _last_part(module: Module) -> str:
    return module.name.rpartition(".")[2]


def _exported(top: Scope) -> set[str]:
    statements = (binding.statement for binding in top.bindings.get("__all__", ()))
    constants = (node for statement in statements for node in ast.walk(statement))
    return {str(node.value) for node in constants if isinstance(node, ast.Constant)}


def _changed_names(old: Scope, new: Scope) -> set[str]:
    """Return the names of a module or a class that are gone, or are bound in another way."""
    if old.code == new.code:
        return set()
    before, after = _interface(old), _interface(new)
    changed = {name for name in before if before[name] != after.get(name)}
    for name in after.keys() - before.keys() if old.is_class else ():
        if name.startswith("__") or new.bindings[name][0].is_bare_annotation:
            changed.add("__init__")  # a new field of a dataclass is a new parameter
    return changed


def _interface(scope: Scope) -> dict[str, list[str]]:
    """Return how a module or a class binds each name, as far as other code can notice."""
    return {
        name: [_outside_of(binding) for binding in bindings if binding.runs or scope.is_class]
        for name, bindings in scope.bindings.items()
    }


def _outside_of(binding: Binding) -> str:
    match binding.node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() if binding.name != "__getattr__":
            parts: list[ast.AST] = [binding.node.args, *binding.node.decorator_list]
        case ast.ClassDef():
            parts = [*binding.node.bases, *binding.node.decorator_list]
        case ast.alias():
            return f"{binding.module}:{binding.imported}"
        case _ if isinstance(binding.value, ast.Constant):
            parts = []
        case _:
            parts = [binding.statement]
    return " ".join(map(ast.dump, parts))
