"""Finds the keys, bases, handlers and cases that an edit makes stand twice in one list."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelmend.planner.bindings import Clash, Namespace


class _Entry(NamedTuple):
    """A key of a dict, a base of a class, or what an `except` or a `case` matches."""

    kind: str
    key: ast.expr | ast.pattern
    whole: ast.AST


def new_duplicates(old: Sequence[Namespace], new: Sequence[Namespace]) -> Iterator[Clash]:
    """Yield a clash for each entry that newly stands twice in its list."""
    repeats = list(_repeats(new))
    if not repeats:
        return
    more = Counter(name for name, _, _ in repeats) - Counter(name for name, _, _ in _repeats(old))
    old_entries = {ast.dump(entry.whole) for entries in _lists(old) for entry in entries}
    for name, first, second in repeats:
        if name in more:
            loser = first if first.kind == "key" else second
            what = f"repeats the {first.kind} `{ast.unparse(first.key)}`"
            lines = (first.key.lineno, second.key.lineno)
            undoes_edit = first.kind == "base" or ast.dump(loser.whole) not in old_entries
            yield Clash(name, what, lines, undoes_edit)


def _repeats(scopes: Sequence[Namespace]) -> Iterator[tuple[str, _Entry, _Entry]]:
    """Yield the name of each repeated entry, and the two entries."""
    for entries in _lists(scopes):
        seen: dict[str, _Entry] = {}
        for entry in entries:
            code = ast.unparse(entry.key)
            if code in seen:
                yield code.strip("'"), seen[code], entry
            seen[code] = entry


def _lists(scopes: Sequence[Namespace]) -> Iterator[list[_Entry]]:
    """Yield each list whose entries should differ. Python itself refuses a keyword twice."""
    for scope in scopes:
        for node in scope.lists:
            yield list(_entries_of(node))


def _entries_of(node: ast.AST) -> Iterator[_Entry]:
    if isinstance(node, ast.Dict):
        for key, value in zip(node.keys, node.values, strict=True):
            if isinstance(key, ast.Constant | ast.Name | ast.Attribute | ast.Tuple | ast.UnaryOp):
                yield _Entry("key", key, ast.Tuple([key, value], ast.Load()))
    elif isinstance(node, ast.ClassDef):
        for base in node.bases:
            yield _Entry("base", base, base)
    elif isinstance(node, ast.Try):
        for handler in node.handlers:
            if handler.type:
                yield _Entry("handler of", handler.type, handler)
    elif isinstance(node, ast.Match):
        for case in node.cases:
            if not case.guard:
                yield _Entry("case", case.pattern, case)
