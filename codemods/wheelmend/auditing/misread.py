"""Drops the findings about a module that gets its names in a way that the audit cannot read.

    # host/constants.py
    add_constants(current_module())

Such a module runs code when it is imported, and seems to lack most of the names that its own
package takes from it. The package's authors would have noticed if that failed.
"""

import ast
from collections.abc import Iterator, Sequence
from functools import cache

from wheelmend.analysis.packages import Module
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.program import MISSING
from wheelmend.auditing.resolver import Resolver
from wheelmend.auditing.rules.missing_attribute import MissingAttribute
from wheelmend.auditing.rules.missing_name import MissingName
from wheelmend.auditing.sites import sites_in

_MIN_NAMES = 4
_MIN_FILES = 3


def without_misread(findings: Sequence[Finding], resolver: Resolver) -> list[Finding]:
    @cache
    def is_misread(name: str) -> bool:
        module = resolver.program.file_of(name)
        if not module or not _acts_when_imported(module):
            return False
        uses = list(_names_taken_from(module, resolver))
        names = {taken for _user, taken in uses}
        lacking = {taken for taken in names if resolver.attribute(module, taken) is MISSING}
        files = {user for user, taken in uses if taken in lacking}
        return len(lacking) >= max(_MIN_NAMES, len(names) / 2) and len(files) >= _MIN_FILES

    return [
        finding
        for finding in findings
        if finding.rule not in (MissingName.name, MissingAttribute.name)
        or not is_misread(finding.symbol.rpartition(".")[0])
    ]


def _acts_when_imported(module: Module) -> bool:
    """Return whether its top level has a loop, or a call whose result is not kept."""
    return any(
        isinstance(node, ast.For)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
        for node, _scope in (module.scope.nodes() if module.scope else ())
    )


def _names_taken_from(module: Module, resolver: Resolver) -> Iterator[tuple[Module, str]]:
    """Yield each name that a module of the same package imports or reads from this one."""
    stem = module.name.rpartition(".")[2]
    for user in module.package.mentioning(stem):
        for found in sites_in([user], near=stem).imports:
            if found.module == module.name and found.name not in (None, "*"):
                yield user, str(found.name)
            elif module.name in (found.module, f"{found.module}.{found.name}"):
                for site in sites_in([user], near=f"{found.alias or stem}.").attributes:
                    if resolver.module_named_by(site.node.value, site.scope) is module:
                        yield user, site.node.attr
