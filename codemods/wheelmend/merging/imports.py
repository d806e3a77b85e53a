"""Treats import statements as sets of names."""

import ast
from collections.abc import Iterable, Iterator, Sequence

from wheelmend.analysis.packages import Module
from wheelmend.formats.imports import ImportedName
from wheelmend.merging.entries import Entry, Import, text_of
from wheelmend.merging.source import SourceText, comments_in


def imported_names(nodes: Iterable[ast.AST | None], at: Module | None = None) -> list[ImportedName]:
    """Return what the imports among these nodes import. With `at`, no module name is relative."""
    names = []
    for node in nodes:
        if isinstance(node, Import):
            module = None
            if isinstance(node, ast.ImportFrom):
                module = at.imported_module(node) if at else "." * node.level + (node.module or "")
            names += [ImportedName(module, one.name, one.asname) for one in node.names]
    return names


def imports_in(source: SourceText) -> Iterator[Import]:
    """Yield a file's import statements, at any depth."""
    todo: list[ast.AST] = [source.tree]
    while todo:
        node = todo.pop()
        if isinstance(node, Import):
            yield node
        elif not isinstance(node, ast.expr):
            todo.extend(ast.iter_child_nodes(node))


def merge_imports(
    base: Sequence[Entry], ours: Sequence[Entry], theirs: Sequence[Entry], indent: str
) -> str | None:
    """Return upstream's lines with the names that we add, or None if that is not all it takes.

    This settles a dispute in which our version and the base hold nothing but imports.
    """
    if not base or not all(isinstance(entry.node, Import) for entry in (*base, *ours)):
        return None
    if comments_in(text_of(base, "")) != comments_in(text_of(ours, "")):
        return None
    old, our, their = (imported_names(one.node for one in run) for run in (base, ours, theirs))
    added = [name for name in our if name not in old and name not in their]
    removed = {name.binding for name in old if name not in our}
    if any(name.binding in removed and name not in our for name in their):
        return None
    if any(name.binding in removed or name.name == "*" for name in added):
        return None  # we import it from another place, and upstream's use of it may have moved
    # If upstream imports the old names from another module now, ours may have moved with them.
    homes = {name.binding: name.module for name in their}
    left = {name.module for name in old if homes.get(name.binding, name.module) != name.module}
    if any(name.module in left for name in added):
        return None
    return "".join(indent + name.statement for name in added) + text_of(theirs, indent)


def with_imports(module: Entry, names: Iterable[ImportedName]) -> str:
    """Return a module's text with more imports, below those that it starts with."""
    position = 0
    for entry in module.children:
        if isinstance(entry.node, Import) or entry.head == "docstring":
            position = entry.end
        elif not entry.is_comment:
            break
    text, lines = module.source.text, "".join(name.statement for name in names)
    if position == 0:
        code = next(entry for entry in module.children if not entry.is_comment)
        while code.previous and not code.gap_above and code.previous.line_start:
            code = code.previous
        position, lines = code.line_start, lines + "\n\n"
    return text[:position] + lines + text[position:]
