"""Comparing a tree that has holes with one that has none."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import libcst as cst

from wheelmend.errors import PatchError
from wheelmend.patterns.holes import (
    ANONYMOUS,
    Hole,
    RunHole,
    case_hole,
    core_of,
    run_hole,
    statement_hole,
)
from wheelmend.patterns.shape import kind_of, same, shape_of

Captures = Mapping[str, Any]
"""By name: a node for `$NAME`, a list of nodes for `$$$NAME`."""
Unsaid = Mapping[cst.CSTNode, frozenset[str]]
"""By node of a pattern: the parts that the pattern says nothing about."""

MAX_BACKTRACKING = 5_000


class Matcher:
    """Yields the captures of each way in which a pattern fits."""

    def __init__(self, ignored_fields: Unsaid) -> None:
        self._unsaid = ignored_fields

    def part(self, pattern: Any, part: Any, captures: Captures) -> Iterator[Captures]:
        """Match a node, a list of parts or a plain value."""
        if isinstance(pattern, Hole):
            if isinstance(pattern, RunHole) or _is_expression(part):
                yield from _bind(pattern, part, captures)
        elif isinstance(pattern, cst.CSTNode):
            if isinstance(part, cst.CSTNode):
                yield from self._node(pattern, part, captures)
        elif isinstance(pattern, (list, tuple)):
            if isinstance(part, (list, tuple)):
                ways = self.prefix(pattern, part, 0, captures, to_end=True)
                yield from (found for _, found in ways)
        elif pattern == part:
            yield captures

    def prefix(
        self,
        patterns: Sequence[Any],
        parts: Sequence[Any],
        start: int,
        captures: Captures,
        *,
        to_end: bool,
    ) -> Iterator[tuple[int, Captures]]:
        """Match patterns from `start` on, and yield where each way stops, with its captures."""

        budget = MAX_BACKTRACKING + 4 * len(parts)
        visited: dict[tuple[int, int, int], Captures] = {}

        def step(index: int, at: int, captures: Captures) -> Iterator[tuple[int, Captures]]:
            if index == len(patterns):
                if not to_end or at == len(parts):
                    yield at, captures
            elif isinstance(patterns[index], cst.CSTNode) and (run := run_hole(patterns[index])):
                yield from spread(run, index, at, captures)
            elif at < len(parts):
                for found in self.part(patterns[index], parts[at], captures):
                    yield from step(index + 1, at + 1, found)

        def spread(
            run: RunHole, index: int, at: int, captures: Captures
        ) -> Iterator[tuple[int, Captures]]:
            for stop in range(len(parts) if index == len(patterns) - 1 else at, len(parts) + 1):
                if run.value == ANONYMOUS and (index, stop, id(captures)) in visited:
                    return  # the same state again, as are all after it
                for found in _bind(run, () if run.value == ANONYMOUS else parts[at:stop], captures):
                    visited[index, stop, id(found)] = found
                    if len(visited) > budget:
                        raise PatchError(
                            "the pattern has too many ways to fit this code",
                            hint="Use fewer `$$$` in one list, or spell out more between them.",
                        )
                    yield from step(index + 1, stop, found)

        return step(0, start, captures)

    def _node(
        self, pattern: cst.CSTNode, node: cst.CSTNode, captures: Captures
    ) -> Iterator[Captures]:
        if hole := statement_hole(pattern):
            core = core_of(node)
            return _bind(hole, core if _is_expression(core) else node, captures)
        if (hole := case_hole(pattern)) and isinstance(node, cst.MatchPattern):
            is_name = isinstance(node, cst.MatchAs) and node.pattern is None and node.name
            return _bind(hole, is_name or node, captures)
        if kind_of(pattern) is not kind_of(node) and not _is_any_braces(pattern, node):
            return iter(())
        ignored_fields = self._unsaid.get(pattern, ())
        wanted, found = shape_of(pattern).parts, shape_of(node).parts
        names = [name for name in wanted if name not in ignored_fields]
        return self._pairs([(wanted[name], found[name]) for name in names], captures)

    def _pairs(self, pairs: Sequence[tuple[Any, Any]], captures: Captures) -> Iterator[Captures]:
        if not pairs:
            yield captures
            return
        for found in self.part(*pairs[0], captures):
            yield from self._pairs(pairs[1:], found)


def _is_expression(part: object) -> bool:
    return isinstance(part, cst.BaseExpression) and not isinstance(part, cst.StarredElement)


def _is_any_braces(pattern: cst.CSTNode, node: cst.CSTNode) -> bool:
    """`{$$$}` parses as a dict, and fits a set as well."""
    if not isinstance(pattern, cst.Dict) or not isinstance(node, cst.Set):
        return False
    return bool(pattern.elements) and all(map(run_hole, pattern.elements))


def _bind(hole: Hole, value: Any, captures: Captures) -> Iterator[Captures]:
    if hole.value == ANONYMOUS:
        yield captures
    elif hole.value not in captures:
        yield {**captures, hole.value: value}
    elif same(captures[hole.value], value):
        yield captures
