"""Lists what a person should read after a rebase: code that both sides changed."""

import ast
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from wheelmend.analysis.scopes import Definition
from wheelmend.editing.edit import alternatives
from wheelmend.formats.syntax import parse_with_ast
from wheelmend.formats.text import PYTHON_SUFFIXES, to_text
from wheelmend.workflows.rebase.goal import places_left_out
from wheelmend.workflows.rebase.outcomes import Outcomes
from wheelmend.workflows.rebase.result import EditResult, ReviewItem


def review_items(outcomes: Outcomes) -> list[ReviewItem]:
    """Return the places where a patch still applies, and may no longer be right."""
    task = outcomes.task
    scopes: dict[str, set[str]] = {}
    for number, result in outcomes.results.items():
        if result in (EditResult.CARRIED, EditResult.MERGED):
            named = alternatives(getattr(task.edits[number], "scope", None)) or ["*"]
            for path in outcomes.files_of(number):
                scopes.setdefault(path, set()).update(re.sub(r"\[.*\]", "", one) for one in named)
    items = []
    for path, globs in scopes.items():
        versions = [files.get(path) for files in (task.step.before, task.step.after, task.start)]
        for name in _changed_by_both(path, *versions):
            if any(fnmatchcase(name, glob) or name.startswith(f"{glob}.") for glob in globs):
                items.append(ReviewItem(task.patch.id, path, f"upstream changed `{name}`"))
    for move in outcomes.goal.moves:
        if move.old_scope != move.new_scope:
            reason = f"the patch followed `{move.old_scope}` to `{move.new_scope}`"
            items.append(ReviewItem(task.patch.id, move.new_path, reason))
    for path, line in _combined_lines(outcomes):
        items.append(ReviewItem(task.patch.id, path, f"the merge wrote `{line}`"))
    for path in outcomes.goal.new_places:
        items.append(ReviewItem(task.patch.id, path, "an edit finds more to do than on the base"))
    for path in places_left_out(task, outcomes.goal):
        reason = "an edit for every match finds one that your resolution leaves unchanged"
        items.append(ReviewItem(task.patch.id, path, reason))
    return items


def _combined_lines(outcomes: Outcomes) -> Iterator[tuple[str, str]]:
    """Yield each line of the result that neither the patch nor upstream has, with its file."""
    task, goal = outcomes.task, outcomes.goal
    patched = [task.step.after.get(path, b"") for path in task.step.result.paths]
    ours = _without_layout(b"".join(patched))
    for path in outcomes.selection.unfinished:
        if path in goal.resolved or path in goal.new_places:
            continue
        released = task.start.get(path, b"")
        theirs, their_lines = _without_layout(released), set(released.splitlines())
        for line in (goal.changes.get(path) or b"").splitlines():
            code = _without_layout(line)
            if line not in their_lines and code not in ours and code not in theirs:
                yield path, to_text(line.strip())


def _without_layout(code: bytes) -> bytes:
    """Return code without the characters that a formatter adds, removes or changes."""
    return code.translate(None, b" \t\r\n,()'\"")


def _changed_by_both(
    path: str, base: bytes | None, patched: bytes | None, upstream: bytes | None
) -> list[str]:
    """Return the classes and functions whose own code both the patch and upstream changed."""
    if not (base and patched and upstream and path.endswith(PYTHON_SUFFIXES)) or base == upstream:
        return []
    try:
        old, ours, theirs = _Outline(base), _Outline(patched), _Outline(upstream)
    except SyntaxError:
        return []
    return [name for name in old.nodes if old.differs(ours, name) and old.differs(theirs, name)]


class _Outline:
    """The classes and functions of a file, by dotted name. A function includes those inside it."""

    def __init__(self, source: bytes) -> None:
        self._lines = source.splitlines()
        nodes: dict[str, list[Definition]] = {}
        for name, node in _definitions(parse_with_ast(source), prefix=""):
            nodes.setdefault(name, []).append(node)
        self.nodes: Mapping[str, list[Definition]] = nodes

    def differs(self, other: "_Outline", name: str) -> bool:
        """Return whether the other file has this definition, with other code."""
        if name not in other.nodes or self._text(name) == other._text(name):
            return False
        return self._own_code(name) != other._own_code(name)

    def _text(self, name: str) -> list[list[bytes]]:
        starts = [
            min(one.lineno for one in [node, *node.decorator_list]) for node in self.nodes[name]
        ]
        ends = [node.end_lineno for node in self.nodes[name]]
        return [self._lines[start - 1 : end] for start, end in zip(starts, ends, strict=True)]

    def _own_code(self, name: str) -> list[str]:
        """Return a definition's syntax. That of a class leaves out its methods."""
        parts: list[ast.AST] = []
        for node in self.nodes[name]:
            if isinstance(node, ast.ClassDef):
                parts += [
                    one for one in ast.iter_child_nodes(node) if not isinstance(one, Definition)
                ]
            else:
                parts.append(node)
        return list(map(ast.dump, parts))


def _definitions(parent: ast.AST, prefix: str) -> Iterator[tuple[str, Definition]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, Definition):
            yield prefix + node.name, node
            yield from _definitions(node, prefix=f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _definitions(node, prefix)
