"""Finds the modules of the audited package that its entry points lead to."""

from collections import defaultdict

from wheelmend.analysis.packages import Module, parents_of
from wheelmend.auditing.code.program import Program


def reachable_paths(program: Program) -> set[str]:
    """Return the files that imports and strings lead to, from the top packages and entry points.

    A registry of bare names can load other files too, so this only ranks findings.
    """
    package = program.package
    leads_to: dict[Module, list[Module]] = defaultdict(list)
    for site, module in program.own_imports:
        leads_to[site.scope.module].append(module)
    pending = [module for name, module in package.modules.items() if "." not in name]
    paths = set()
    for path, _line, entry in package.entry_points:
        paths.add(path)
        pending += filter(None, [package.nearest_module(entry.target.partition(":")[0].strip())])
    seen = set()
    while pending:
        module = pending.pop()
        if module not in seen:
            seen.add(module)
            pending += leads_to[module]
            pending += [package.modules[name] for name in parents_of(module.name)]
    return paths | {module.path for module in seen}
