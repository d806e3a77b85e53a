"""Reads a package a module at a time, to find the few lines that the audit must read together.

A syntax tree is 40 times as large as its source, so a large package's trees cannot all be kept.
The rules run on each module without seeking excuses in the others. They may report too much that
way, but never too little.
"""

from collections.abc import Iterator
from dataclasses import replace

from wheelmend.auditing.program import Program
from wheelmend.auditing.reach import Reach
from wheelmend.auditing.resolver import Resolver
from wheelmend.auditing.rule import Codebase
from wheelmend.auditing.rules.registry import RULES_OF_FILES, findings_in


def screen(program: Program) -> tuple[dict[str, set[int]], Reach]:
    """Return the lines that need an audit, by path, and what leads to each file."""
    resolver = Resolver(replace(program, seeks_excuses=False))
    lines, reach = {}, Reach(program.package)
    for module in program.package.modules.values():
        copy = module.whole_copy()
        codebase = Codebase(resolver, [copy])
        reach.add(codebase.sites)
        if leads := set(_leads(codebase)):
            lines[module.path] = leads
        resolver.forget(copy)
        copy.free_tree()
    return lines, reach


def _leads(codebase: Codebase) -> Iterator[int]:
    """Yield the line of each finding, monkey-patch and class that overrides a dependency's code."""
    yield from (finding.line for finding in findings_in(codebase, RULES_OF_FILES))
    yield from (store.site.line for store, _owner in codebase.monkey_patches)
    yield from (found.receiver.line for found in codebase.callers.overrides() if found.receiver)
