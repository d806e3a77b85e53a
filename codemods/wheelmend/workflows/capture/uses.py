"""Finds out whether new code uses a module or a name that an earlier patch added."""

import ast
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise

from wheelmend.formats.syntax import parse_with_ast
from wheelmend.formats.text import PYTHON_SUFFIXES
from wheelmend.planner.steps import PatchStep

_Names = Callable[[ast.AST, list[str]], Iterator[str]]
"""Yields the names in one node, given the parts of its file's path."""


def patches_used_by(
    step: PatchStep, earlier: Mapping[str, PatchStep], upstream: Mapping[str, bytes]
) -> set[str]:
    """Return the ids of the earlier patches that add a name which this patch starts to use.

    An import names its module. An attribute or a keyword does not, so it counts only if
    upstream has no such word anywhere.
    """
    used = _new_names(step, _used_in) if earlier else set()
    if not used:
        return set()
    found = set()
    for patch_id, other in earlier.items():
        shared = used & _new_names(other, _defined_in)
        if any("." in name or not _occurs_in(upstream, name) for name in shared):
            found.add(patch_id)
    return found


def imports_lost(user: PatchStep, old: PatchStep, new: PatchStep) -> set[str]:
    """Return what one patch imports, as `module.name`, and another defined until it was amended."""
    lost = _new_names(old, _defined_in) - _new_names(new, _defined_in)
    return {name for name in lost & _new_names(user, _used_in) if "." in name}


def _new_names(step: PatchStep, names: _Names) -> set[str]:
    """Return the names that a file has after a patch and did not have before."""
    found: set[str] = set()
    for path in step.result.paths:
        if path.endswith(PYTHON_SUFFIXES):
            found |= _names_in(step.after, path, names) - _names_in(step.before, path, names)
    return found


def _names_in(files: Mapping[str, bytes], path: str, names: _Names) -> set[str]:
    try:
        tree = parse_with_ast(files[path])
    except (KeyError, SyntaxError):
        return set()
    parts = path.rpartition(".")[0].split("/")
    return {name for node in ast.walk(tree) for name in names(node, parts)}


def _defined_in(node: ast.AST, parts: list[str]) -> Iterator[str]:
    """Yield what a node defines: as a plain name, and as `module.name` for imports."""
    module = [part for part in parts if part != "__init__"]
    match node:
        case ast.Module():
            yield from _pairs(module[-2:])
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            yield from (name, *_pairs([*module[-1:], name]))
        case ast.Name(id=name, ctx=ast.Store()):
            yield from (name, *_pairs([*module[-1:], name]))
        case ast.alias():
            yield from _pairs([*module[-1:], node.asname or node.name])
        case ast.Attribute(attr=name, ctx=ast.Store()) | ast.arg(arg=name):
            yield name


def _used_in(node: ast.AST, parts: list[str]) -> Iterator[str]:
    """Yield the names that a node may take from another file."""
    match node:
        case ast.Import():
            for alias in node.names:
                yield from _pairs(alias.name.split("."))
        case ast.ImportFrom():
            module = parts[: -node.level] if node.level else []
            module += node.module.split(".") if node.module else []
            for alias in node.names:
                yield from _pairs([*module, alias.name])
        case ast.Attribute(attr=name, ctx=ast.Load()) | ast.keyword(arg=str(name)):
            yield name


def _pairs(parts: list[str]) -> list[str]:
    """Return `a.b` and `b.c` for the parts of `a.b.c`."""
    return [f"{parent}.{child}" for parent, child in pairwise(parts)]


def _occurs_in(files: Mapping[str, bytes], name: str) -> bool:
    return any(name.encode() in files[path] for path in files if path.endswith(PYTHON_SUFFIXES))
