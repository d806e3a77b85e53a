"""Finds the names that a module lacks, and the attributes that code defines and uses."""

import ast
import builtins
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from wheelmend.analysis.pythons import THIS_PYTHON, Python
from wheelmend.analysis.scopes import BindingKind, Definition, Scope, Site, statements_on


class UndefinedUse(NamedTuple):
    """A use of a name that the module does not bind when it runs.

    Attributes:
        name: The name.
        line: The line of the use.
        is_certain: False if an `import *` may bind the name.
        is_for_typing: Whether it is bound under `if TYPE_CHECKING`.
    """

    name: str
    line: int
    is_certain: bool = True
    is_for_typing: bool = False


def newly_undefined(
    old: Scope, new: Scope, python: Python = THIS_PYTHON
) -> dict[str, list[UndefinedUse]]:
    """Return the uses of each name that a module lacks more often than its old version did."""
    uses = undefined_uses(new, python)
    if not uses:
        return _lost_submodules(old, new)
    before = undefined_uses(old, python)
    # Under `import *` any name may exist, so only one that lost its definition is known to be gone.
    was_bound = {name for scope in old.walk() for name in scope.bindings}
    uses = [use for use in uses if use.is_certain or use.name in was_bound]
    more_uses = Counter(use.name for use in uses) - Counter(use.name for use in before)
    # One more use beside upstream's own changes nothing: that block fails either way.
    failing = {(use.name, _block_at(old.module.lines, use.line)) for use in before}
    found: dict[str, list[UndefinedUse]] = {}
    for use in uses:
        if (
            use.name in more_uses
            and (use.name, _block_at(new.module.lines, use.line)) not in failing
        ):
            found.setdefault(use.name, []).append(use)
    lost = _lost_submodules(old, new).items()
    return found | {name: uses for name, uses in lost if name.partition(".")[0] not in found}


def _lost_submodules(old: Scope, new: Scope) -> dict[str, list[UndefinedUse]]:
    """Return the uses of each submodule that only the old version imported.

    Without `import xml.sax`, an `import xml.dom` still binds `xml`, but `xml.sax.parse` fails.
    """
    imported = _modules_imported(new, with_from=True)
    lost = {
        name
        for name in _modules_imported(old, with_from=False) - {"os.path"}  # `os` always has it
        if "." in name and not any(f"{other}.".startswith(f"{name}.") for other in imported)
    }
    found: dict[str, list[UndefinedUse]] = {}
    for node in ast.walk(new.node) if lost else ():
        if isinstance(node, ast.Attribute) and (name := ast.unparse(node)) in lost:
            found.setdefault(name, []).append(UndefinedUse(name, node.lineno))
    return found


def _modules_imported(top: Scope, *, with_from: bool) -> set[str]:
    """Return the dotted names in the imports of all scopes."""
    names: set[str] = set()
    for statement in statements_on(top.body, top.module.lines_with("import")):
        if isinstance(statement, ast.Import):
            names.update(alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and with_from:
            module = top.module.imported_module(statement)
            names.update(f"{module}.{alias.name}" for alias in statement.names)
    return names


def undefined_uses(top: Scope, python: Python = THIS_PYTHON) -> list[UndefinedUse]:
    """Return the uses of names that a module does not bind by the time that they run.

    pyflakes follows the order of the statements, `del`, `__all__` and annotations in strings.
    """
    from pyflakes import checker, messages

    class Checker(checker.Checker):  # type: ignore[misc]
        """Evaluates annotations when the given Python does, and not when the running one does."""

        def handleAnnotation(self, annotation: ast.expr | None, node: ast.AST) -> None:  # noqa: N802
            if python >= (3, 14) or self.annotationsFutureEnabled:
                self.handle_annotation_always_deferred(annotation, node)
            else:
                with self._enter_annotation():
                    self.handleNode(annotation, node)

    undefined = (messages.UndefinedName, messages.UndefinedLocal, messages.UndefinedExport)
    uses = [
        UndefinedUse(message.message_args[0], message.lineno, isinstance(message, undefined))
        for message in Checker(top.node, filename=top.module.path).messages
        if isinstance(message, (*undefined, messages.ImportStarUsage))
    ]
    return [*uses, *_uses_of_typing_names(top)]


def _uses_of_typing_names(top: Scope) -> Iterator[UndefinedUse]:
    """Yield the uses at run time of what only `if TYPE_CHECKING` binds. pyflakes allows them."""
    lines_with = top.module.lines_with
    homes = {scope for _, scope in top.nodes(deep=True, on=lines_with("TYPE_CHECKING"))}
    names = {
        name
        for home in homes
        for name, bindings in home.bindings.items()
        if any(binding.is_for_typing for binding in bindings)
    }
    has_star_import = any(star.runs for star in top.bindings.get("*", ()))
    for node, scope in top.nodes(deep=True, on=sorted(chain(*map(lines_with, names)))):
        if not isinstance(node, ast.Name) or not isinstance(node.ctx, ast.Load):
            continue
        bindings = scope.lookup(node.id)
        if not any(binding.is_for_typing for binding in bindings):
            continue
        home = bindings[0].scope
        if home.is_class or (home is top and (has_star_import or hasattr(builtins, node.id))):
            continue  # the name may come from elsewhere
        is_bound = any(
            scope is not top or binding.line <= node.lineno or binding.kind is BindingKind.SHARED
            for binding in bindings
            if binding.runs
        )
        if not is_bound and not Site(node, scope).is_for_typing:
            yield UndefinedUse(node.id, node.lineno, is_for_typing=True)


def _block_at(lines: Sequence[bytes], number: int) -> tuple[bytes, ...]:
    """Return the less indented lines that lead to a line. They stay the same when it moves."""
    headers = []
    margin = _margin(lines[number - 1])
    for line in reversed(lines[: number - 1]):
        if line.strip() and _margin(line) < margin:
            margin = _margin(line)
            headers.append(line)
    return tuple(headers)


def _margin(line: bytes) -> int:
    return len(line) - len(line.lstrip())


class AttributeUse(NamedTuple):
    """`owner.name` on a line. `owner` is "" unless it is a plain name, such as `self`."""

    owner: str
    name: str
    line: int


def attribute_uses(code: ast.AST) -> list[AttributeUse]:
    """Return the attributes that some code reads, by line."""
    uses = [
        AttributeUse(getattr(node.value, "id", ""), node.attr, node.end_lineno or node.lineno)
        for node in ast.walk(code)
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Store)
    ]
    return sorted(uses, key=lambda use: use.line)


def attributes_defined(code: ast.AST) -> set[str]:
    """Return the names that some code gives to a module, a class or an instance.

    They are its functions and classes, its variables outside functions, and what it assigns to
    `self` or `cls`. The code may be any statement, so a lone assignment counts too.
    """
    names = set()
    todo = [(code, False)]
    while todo:
        node, is_local = todo.pop()
        match node:
            case ast.Attribute(ast.Name("self" | "cls"), name, ast.Store()):
                names.add(name)
            case ast.Name(name, ast.Store()) if not is_local:
                names.add(name)
            case _ if isinstance(node, Definition):
                names.add(node.name)
                is_local = not isinstance(node, ast.ClassDef)
        todo += [(child, is_local) for child in ast.iter_child_nodes(node)]
    return names
