"""Reads a package a module at a time, to find the few lines that the audit must read together.

A syntax tree is 40 times as large as its source, so a large package's trees cannot all be kept.
The rules run on each module without seeking excuses in the others. They may report too much that
way, but never too little.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from posixpath import dirname
from typing import NamedTuple

from wheelmend.auditing.program import Program
from wheelmend.auditing.reach import Links, Reach
from wheelmend.auditing.resolver import Resolver
from wheelmend.auditing.rule import Codebase
from wheelmend.auditing.rules.registry import RULES_OF_FILES, findings_in
from wheelmend.planner.stack import on_a_deep_stack


class Screened(NamedTuple):
    """What one module holds. `unparsed` says why it does not parse, if it does not."""

    lines: set[int]
    links: Links
    unparsed: str | None


_Screen = Callable[[list[str]], list[Screened]]
MapFolders = Callable[[_Screen, list[list[str]]], Iterable[list[Screened]]]


def screen(program: Program, map_folders: MapFolders) -> tuple[dict[str, set[int]], Reach]:
    """Return the lines that need an audit, by path, and what leads to each file."""
    package = program.package
    folders = defaultdict(list)  # Neighbours import each other, so they go to the same process.
    for module in package.modules.values():
        folders[dirname(module.path)].append(module.name)
    results = chain.from_iterable(map_folders(_Screener(program), list(folders.values())))
    lines, reach = {}, Reach(package)
    for name, screened in zip(chain(*folders.values()), results, strict=True):
        module = package.modules[name]
        reach.add(module.name, screened.links)
        if screened.lines:
            lines[module.path] = screened.lines
        if screened.unparsed:
            package.unparsed[module.path] = screened.unparsed
    return lines, reach


class _Screener:
    """Screens modules by name. In each process, it looks into an imported module only once."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._resolver = Resolver(replace(program, seeks_excuses=False))

    def __reduce__(self) -> tuple[type["_Screener"], tuple[Program]]:
        return _Screener, (self._program,)

    def __call__(self, names: list[str]) -> list[Screened]:
        return on_a_deep_stack(lambda: list(map(self._screen, names)))

    def _screen(self, name: str) -> Screened:
        package = self._program.package
        copy = package.modules[name].whole_copy()
        codebase = Codebase(self._resolver, [copy])
        lines, links = set(_leads(codebase)), Links.of(codebase.sites)
        self._resolver.forget(copy)
        copy.free_tree()
        return Screened(lines, links, package.unparsed.get(copy.path))


def _leads(codebase: Codebase) -> Iterator[int]:
    """Yield the line of each finding, monkey-patch and class that overrides a dependency's code."""
    yield from (finding.line for finding in findings_in(codebase, RULES_OF_FILES))
    yield from (store.site.line for store, _owner in codebase.monkey_patches)
    yield from (found.receiver.line for found in codebase.callers.overrides() if found.receiver)
