"""Reads a package a part at a time, to find the few files that the audit must read together.

A syntax tree is 40 times as large as its source, so a large package's trees cannot all be kept.
The rules run on each part without seeking excuses in the rest. They may report too much that way,
but never too little.
"""

import gc
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from wheelmend.auditing.program import Program
from wheelmend.auditing.reach import Reach
from wheelmend.auditing.rule import Codebase
from wheelmend.auditing.rules.registry import findings_in
from wheelmend.editing.overlay import Overlay

_BYTES_PER_PART = 6_000_000


def screened(program: Program, guards: Mapping[str, str]) -> tuple[Program, Reach]:
    """Return the program, narrowed to the suspect files and the lines that monkey-patch."""
    modules = program.package.modules.values()
    sources = {module.path: module.source for module in modules if module.source}
    package = replace(program.package, files=Overlay(program.package.files, sources))
    reach, suspects = Reach(program.package), set[str]()
    patching: dict[str, set[int]] = defaultdict(set)

    def narrowed(whole: set[str], lines: Mapping[str, set[int]]) -> Program:
        unread = replace(package, read_whole=whole)  # a copy has no trees yet
        return replace(program, package=unread, only={*whole, *lines}, lines=lines)

    def read(part: set[str]) -> None:
        codebase = Codebase(replace(narrowed(part, {}), seeks_excuses=False), guards)
        reach.add(codebase.sites)
        suspects.update(finding.file for finding in findings_in(codebase))
        for store, _owner in codebase.monkey_patches:
            patching[store.site.scope.module.path].add(store.site.line)

    for part in _parts(sources):
        with collecting_afterwards():
            read(part)
    return narrowed(suspects, {path: patching[path] for path in patching.keys() - suspects}), reach


def _parts(sources: Mapping[str, bytes]) -> list[set[str]]:
    """Return the paths in parts. Neighbours stay together, since they import the same modules."""
    parts: dict[int, set[str]] = defaultdict(set)
    size = 0
    for path in sorted(sources):
        size += len(sources[path])
        parts[size // _BYTES_PER_PART].add(path)
    return list(parts.values())


@contextmanager
def collecting_afterwards() -> Iterator[None]:
    """Pause the garbage collector while millions of objects are made. Then free those alone."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
        gc.collect(0)
    finally:
        if was_enabled:
            gc.enable()
