"""Finds where a missing name or module went."""

from collections.abc import Sequence
from difflib import get_close_matches

from wheelmend.analysis.packages import Module, Package
from wheelmend.formats.wording import list_some

_MOST_NAMED = 3


def homes_of(name: str, package: Package) -> list[Module]:
    """Return the modules that define the name at their top level, and do not just import it."""
    homes = []
    for module in package.defining(name):
        scope = module.scope
        if scope and any(one.runs and not one.module for one in scope.bindings.get(name, ())):
            homes.append(module)
    return homes


def certain_home(name: str, old_module: str, package: Package) -> Module | None:
    """Return the one module that the name has moved to, or None if that is not certain.

    Among several, it is the old module itself if that only became private or public.
    """
    homes = homes_of(name, package)
    if len(homes) > 1:
        homes = [one for one in homes if _public(one.name) == _public(old_module)]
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
    namesakes = [one for one in package.modules if _public(one).rpartition(".")[2] == stem]
    if not namesakes or len(namesakes) > _MOST_NAMED:
        return ""
    return f"{package} has {_listed(namesakes)}."


def _public(module: str) -> str:
    """Return `a.b` for `a._b`."""
    return module.replace("._", ".")


def _listed(names: Sequence[str]) -> str:
    return list_some([f"`{name}`" for name in names], most=_MOST_NAMED)
