"""Tells the code that runs from the code that only a type checker reads."""

import ast
from collections.abc import Iterator

from wheelmend.formats.syntax import FunctionNode, is_type_checking
from wheelmend.planner.bindings import Definition

_LAZY_NODES = ("TypeAlias", "TypeVar", "ParamSpec", "TypeVarTuple")  # since Python 3.12
_LEAVES = (ast.Name, ast.Constant, ast.Import, ast.ImportFrom)


def without_typing_blocks(tree: ast.Module) -> tuple[ast.Module, set[str]]:
    """Return a module without its top-level `if TYPE_CHECKING:` blocks, and what they import."""
    body: list[ast.stmt] = []
    names: set[str] = set()
    for statement in tree.body:
        if not isinstance(statement, ast.If) or not is_type_checking(statement.test):
            body.append(statement)
            continue
        imports = [one for one in statement.body if isinstance(one, ast.Import | ast.ImportFrom)]
        aliases = [alias for one in imports for alias in one.names]
        names.update(alias.asname or alias.name.partition(".")[0] for alias in aliases)
        body += statement.orelse
    return ast.Module(body, type_ignores=[]), names


def evaluated_names(tree: ast.Module) -> Iterator[ast.Name]:
    """Yield a module's names, except those in annotations that Python does not evaluate."""
    is_postponed = any(map(_postpones_annotations, tree.body))
    todo: list[tuple[ast.AST, bool]] = [(tree, False)]
    while todo:
        node, in_function = todo.pop()
        if isinstance(node, ast.Name):
            yield node
        if isinstance(node, _LEAVES):
            continue
        if isinstance(node, Definition):
            in_function = isinstance(node, FunctionNode)
        skipped = None
        if is_postponed or (in_function and isinstance(node, ast.AnnAssign)):
            skipped = getattr(node, "annotation", None) or getattr(node, "returns", None)
        for child in ast.iter_child_nodes(node):
            if child is not skipped and type(child).__name__ not in _LAZY_NODES:
                todo.append((child, in_function))


def _postpones_annotations(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.ImportFrom) or statement.module != "__future__":
        return False
    return any(alias.name == "annotations" for alias in statement.names)
