"""Finds where a missing name or module went, and the edit that follows it there."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from wheelmend.analysis.packages import Module, Package
from wheelmend.auditing.finding import EditKeys
from wheelmend.auditing.program import MISSING
from wheelmend.auditing.resolver import Resolver
from wheelmend.auditing.sites import Import
from wheelmend.formats.wording import list_some

_MOST_NAMED = 3
_STAND_INS = re.compile(r"\b_?(tests?\b|test_|conftest\b|dummy|examples?\b)")


def homes_of(name: str, package: Package) -> list[Module]:
    """Return the modules that define the name at their top level, and do not just import it."""
    homes = []
    for module in package.defining(name):
        scope = module.scope
        if scope and any(
            binding.runs and not binding.module for binding in scope.bindings.get(name, ())
        ):
            homes.append(module)
    return homes


def certain_home(name: str, old_module: str, package: Package) -> Module | None:
    """Return the one module that the name has moved to, or None if that is not certain.

    Among several, it is the old module itself if that only became private or public.
    `history.py` has the last word, as the name may be all that the two have in common.
    """
    homes = [home for home in homes_of(name, package) if not _STAND_INS.search(home.name)]
    if len(homes) > 1:
        homes = [home for home in homes if _public(home.name) == _public(old_module)]
    return homes[0] if len(homes) == 1 else None


def where_it_went(name: str, old: Module | None, package: Package) -> str:
    """Return a sentence that says where the package defines the name, or what is nearest to it."""
    homes = [module.name for module in homes_of(name, package)]
    if homes:
        return f"`{name}` is defined in {_listed(homes)}."
    old_names = old.scope.bindings if old and old.scope else {}
    similar = get_close_matches(name, old_names, n=1, cutoff=0.75)
    if similar and similar != [name]:
        return f"No module defines `{name}`. The nearest name in that one is `{similar[0]}`."
    return f"No module of {package} defines `{name}`."


def similar_module(name: str, package: Package) -> str:
    """Return a sentence that names the modules with the same file name, or "" if none has it."""
    stem = _public(name).rpartition(".")[2]
    namesakes = [other for other in package.modules if _public(other).rpartition(".")[2] == stem]
    if not namesakes or len(namesakes) > _MOST_NAMED:
        return ""
    return f"{package} has {_listed(namesakes)}."


def _public(module: str) -> str:
    """Return `a.b` for `a._b`."""
    return module.replace("._", ".")


def _listed(names: Sequence[str]) -> str:
    return list_some([f"`{name}`" for name in names], most=_MOST_NAMED)


def redirected_import(broken: Import, package: Package) -> list[EditKeys]:
    """Return the edit that imports a name from the one module that it moved to, if it did."""
    home = certain_home(broken.name, broken.module, package) if broken.name else None
    if home is None or home.name == broken.site.scope.module.name:
        return []
    return import_from(home.name, broken)


def import_from(home: str, broken: Import) -> list[EditKeys]:
    """Return the edit that makes a `from` import take its name from another module."""
    statement = broken.site.node
    if not isinstance(statement, ast.ImportFrom):
        return []
    name = f"{broken.name} as {broken.alias}" if broken.alias else broken.name
    written = "." * statement.level + (statement.module or "")
    match, code = f"from {written} import {name}", f"from {home} import {name}"
    return [{"op": "replace_import", "match": match, "code": code}]


@dataclass(frozen=True)
class DeadEnd:
    """Why a name leads nowhere, what is there instead, and the error that loading it raises."""

    reason: str
    instead: str
    error: type[Exception]


def dead_end(module_name: str, name: str, resolver: Resolver) -> DeadEnd | None:
    """Return why the module, or the name in it, is certainly missing. `name` may be empty."""
    program = resolver.program
    module = program.module(module_name)
    if module is MISSING:
        package = program.package_of(module_name)
        instead = where_it_went(name, None, package) if name else ""
        reason = f"{package} has no module `{module_name}`"
        return DeadEnd(reason, instead or similar_module(module_name, package), ModuleNotFoundError)
    if isinstance(module, Module) and name and resolver.attribute(module, name) is MISSING:
        reason = f"`{module_name}` has no `{name}` in {module.package}"
        return DeadEnd(reason, where_it_went(name, module, module.package), AttributeError)
    return None
