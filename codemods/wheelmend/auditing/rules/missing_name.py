"""The rule `missing-name`."""

from collections.abc import Iterator

from wheelmend.analysis.packages import Module
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.moves import redirected_import, where_it_went
from wheelmend.auditing.program import MISSING
from wheelmend.auditing.rule import Rule, RuleExample


class MissingName(Rule):
    """An import of a name that its module does not have.

    Star imports and tables of lazy imports are followed. A compiled module may have any name.
    So may one that writes to `globals()`, or whose `__getattr__` can answer for any name.
    """

    name = "missing-name"

    def findings(self) -> Iterator[Finding]:
        codebase = self.codebase
        for imported in codebase.imports:
            module = codebase.program.module(imported.module)
            if not isinstance(module, Module) or not imported.name or imported.name == "*":
                continue
            if imported.is_for_typing:  # A lazy package lists all its names so.
                continue
            if codebase.resolver.attribute(module, imported.name) is not MISSING:
                continue
            if codebase.guards.lets_fail(imported.site, ImportError):
                yield self.finding(
                    imported.site,
                    f"{imported.module}.{imported.name}",
                    f"`{imported.module}` has no `{imported.name}` in {module.package}",
                    instead=where_it_went(imported.name, module, module.package),
                    hint="Import it from where it is now, or remove the code that needs it.",
                    remedy=redirected_import(imported, module.package),
                )

    examples = (
        RuleExample(
            "The name moved to another module",
            plugin="from host import Logprob",
            host={"host/__init__.py": "", "host/logprobs.py": "class Logprob: ..."},
            finds=["host.Logprob"],
        ),
        RuleExample(
            "Only a type checker reads the import",
            plugin="""
            from typing import TYPE_CHECKING

            if TYPE_CHECKING:
                from host import Logprob
            """,
            host="",
        ),
    )
