"""Follows a name in text, such as `package.module:Class`, as an import would."""

from dataclasses import dataclass

from wheelmend.analysis.packages import Module
from wheelmend.auditing.code.moves import similar_module, where_it_went
from wheelmend.auditing.code.resolver import Resolver
from wheelmend.auditing.code.values import MISSING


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
