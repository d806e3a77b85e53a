"""Match a pattern's tree against a tree of code, and capture what the placeholders match."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import libcst as cst

from wheelmend.errors import PatchError
from wheelmend.patterns.nodes import core_of, is_node
from wheelmend.patterns.placeholders import (
    ANONYMOUS,
    Placeholder,
    RunPlaceholder,
    as_value,
    captured_key,
    case_placeholder,
    index_placeholder,
    key_placeholder,
    run_placeholder,
    statement_placeholder,
)
from wheelmend.patterns.shape import kind_of, same, shape_of

Captures = Mapping[str, Any]
"""What each placeholder matched, by name: a node for `$NAME`, a list of nodes for `$$$NAME`."""
IgnoredFields = Mapping[cst.CSTNode, frozenset[str]]
"""For each node of a pattern, the fields that are not compared."""

MAX_BACKTRACKING = 5_000
_NO_MATCH: Iterator[Captures] = iter(())
# For the commonest nodes, the fields that most often tell two of them apart.
_FIRST_TO_COMPARE: dict[type, tuple[str, ...]] = {
    cst.AnnAssign: ("target",),
    cst.Arg: ("keyword",),
    cst.Assign: ("targets", "value"),
    cst.AssignTarget: ("target",),
    cst.Attribute: ("attr", "value"),
    cst.AugAssign: ("target",),
    cst.Call: ("func",),
    cst.ClassDef: ("name",),
    cst.Expr: ("value",),
    cst.For: ("iter",),
    cst.FunctionDef: ("name",),
    cst.If: ("test",),
    cst.Import: ("names",),
    cst.ImportAlias: ("name",),
    cst.ImportFrom: ("module",),
    cst.Return: ("value",),
    cst.Try: (),
}


class Matcher:
    """A backtracking matcher. Its methods yield the captures of every possible match."""

    def __init__(self, ignored_fields: IgnoredFields) -> None:
        self._ignored_fields = ignored_fields

    def part(self, pattern: Any, part: Any, captures: Captures) -> Iterator[Captures]:
        """Match a node, a list of parts or a plain value."""
        if type(pattern) is RunPlaceholder:
            return _bind(pattern, part, captures)
        if type(pattern) is Placeholder:
            return _bind(pattern, part, captures) if _is_expression(part) else _NO_MATCH
        if is_node(pattern):
            if not is_node(part) or cannot_match(pattern, part):
                return _NO_MATCH
            return self._node(pattern, part, captures)
        if isinstance(pattern, (list, tuple)):
            if not isinstance(part, (list, tuple)):
                return _NO_MATCH
            return (found for _, found in self.prefix(pattern, part, 0, captures, to_end=True))
        return iter([captures]) if pattern == part else _NO_MATCH

    def prefix(
        self,
        patterns: Sequence[Any],
        parts: Sequence[Any],
        start: int,
        captures: Captures,
        *,
        to_end: bool,
    ) -> Iterator[tuple[int, Captures]]:
        """Match patterns against `parts[start:]`, and yield each end index with its captures.

        With `to_end`, a match must use all remaining parts.
        Raise PatchError if there are too many possibilities to try.
        """

        budget = MAX_BACKTRACKING + 4 * len(parts)
        visited: dict[tuple[int, int, int], Captures] = {}

        def match_from(index: int, at: int, captures: Captures) -> Iterator[tuple[int, Captures]]:
            if index == len(patterns):
                if not to_end or at == len(parts):
                    yield at, captures
                return
            pattern = patterns[index]
            run = run_placeholder(pattern) if is_node(pattern) else None
            if run:
                yield from match_run(run, index, at, captures)
            elif at < len(parts):
                for found in self.part(pattern, parts[at], captures):
                    yield from match_from(index + 1, at + 1, found)

        def match_run(
            run: RunPlaceholder, index: int, at: int, captures: Captures
        ) -> Iterator[tuple[int, Captures]]:
            is_last = index == len(patterns) - 1
            first_stop = len(parts) if is_last else at  # a final `$$$` takes all that is left
            for stop in range(first_stop, len(parts) + 1):
                if run.value == ANONYMOUS and (index, stop, id(captures)) in visited:
                    return  # this state and all later ones were tried already
                taken = () if run.value == ANONYMOUS else parts[at:stop]
                for found in _bind(run, taken, captures):
                    visited[index, stop, id(found)] = found
                    if len(visited) > budget:
                        raise PatchError(
                            "the pattern has too many ways to fit this code",
                            hint="Use fewer `$$$` in one list, or spell out more between them.",
                        )
                    yield from match_from(index + 1, stop, found)

        return match_from(0, start, captures)

    def _node(
        self, pattern: cst.CSTNode, node: cst.CSTNode, captures: Captures
    ) -> Iterator[Captures]:
        """Match one node against another, field by field."""
        placeholder = statement_placeholder(pattern)
        if placeholder:
            core = core_of(node)
            return _bind(placeholder, core if _is_expression(core) else node, captures)
        placeholder = case_placeholder(pattern)
        if placeholder and isinstance(node, cst.MatchPattern):
            if isinstance(node, cst.MatchAs) and node.pattern is None and node.name:
                return _bind(placeholder, node.name, captures)
            return _bind(placeholder, node, captures)
        matches = self._key(pattern, node, captures)
        if matches is not None:
            return matches
        if kind_of(pattern) is not kind_of(node) and not _is_any_braces(pattern, node):
            return _NO_MATCH
        ignored_fields = self._ignored_fields.get(pattern, ())
        wanted, found = shape_of(pattern).parts, shape_of(node).parts
        names = [name for name in wanted if name not in ignored_fields]
        return self._pairs([(wanted[name], found[name]) for name in names], captures)

    def _key(
        self, pattern: cst.CSTNode, node: cst.CSTNode, captures: Captures
    ) -> Iterator[Captures] | None:
        """Match a placeholder that is a subscript's key or a slice. Return None for other nodes."""
        if type(pattern) is cst.Subscript and type(node) is cst.Subscript:
            placeholder = key_placeholder(pattern)
            key = captured_key(placeholder, node) if placeholder else None
            if placeholder and key is not None:
                matches = self.part(pattern.value, node.value, captures)
                return (bound for found in matches for bound in _bind(placeholder, key, found))
        if type(node) is cst.SubscriptElement and isinstance(node.slice, cst.Slice):
            placeholder = index_placeholder(pattern)
            if placeholder:
                return _bind(placeholder, node.slice, captures)
        return None

    def _pairs(self, pairs: Sequence[tuple[Any, Any]], captures: Captures) -> Iterator[Captures]:
        """Match every (pattern, part) pair, passing the captures from each to the next."""
        if not pairs:
            yield captures
            return
        for found in self.part(*pairs[0], captures):
            yield from self._pairs(pairs[1:], found)


def cannot_match(pattern: Any, node: Any) -> bool:
    """Return True if a quick look shows that a pattern does not match a node."""
    kind = type(pattern)
    if kind is cst.Name:
        return not isinstance(node, cst.Name) or node.value != pattern.value
    if kind is cst.SimpleStatementLine and not statement_placeholder(pattern):
        return type(node) is not kind or cannot_match(pattern.body[0], node.body[0])
    if kind is tuple or kind is list:
        return bool(pattern and node) and cannot_match(pattern[0], node[0])
    if kind not in _FIRST_TO_COMPARE or run_placeholder(pattern):
        return False
    if type(node) is not kind:
        return True
    for field in _FIRST_TO_COMPARE[kind]:
        if cannot_match(getattr(pattern, field), getattr(node, field)):
            return True
    return False


def _is_expression(part: object) -> bool:
    return isinstance(part, cst.BaseExpression) and not isinstance(part, cst.StarredElement)


def _is_any_braces(pattern: cst.CSTNode, node: cst.CSTNode) -> bool:
    """Return whether the pattern is `{$$$}`, which parses as a dict, and the node is a set."""
    if not isinstance(pattern, cst.Dict) or not isinstance(node, cst.Set):
        return False
    return bool(pattern.elements) and all(map(run_placeholder, pattern.elements))


def _bind(placeholder: Placeholder, value: Any, captures: Captures) -> Iterator[Captures]:
    """Yield the captures with `value` added, or nothing if the name has a different value."""
    if placeholder.value == ANONYMOUS:
        yield captures
    elif placeholder.value not in captures:
        yield {**captures, placeholder.value: value}
    elif same(as_value(captures[placeholder.value]), as_value(value)):
        yield captures
