"""The rule `missing-name`."""

from collections.abc import Iterator

from wheelmend.analysis.packages import Module
from wheelmend.auditing.code.moves import where_it_went
from wheelmend.auditing.code.values import MISSING
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.remedies import redirected_import
from wheelmend.auditing.rule import Rule, RuleExample


class MissingName(Rule):
    """An import of a name that its module does not have.

    Star imports and tables of lazy imports are followed. A compiled module may have any name.
    So may one that writes to `globals()`, or whose `__getattr__` can answer for any name.
    """

    name = "missing-name"

    def findings(self) -> Iterator[Finding]:
        analysis = self.analysis
        for one in analysis.imports:
            module = analysis.program.module(one.module)
            if not isinstance(module, Module) or not one.name or one.name == "*":
                continue
            if analysis.resolver.attribute(module, one.name) is not MISSING:
                continue
            if analysis.guards.lets_fail(one.site, ImportError):
                yield self.finding(
                    one.site,
                    f"{one.module}.{one.name}",
                    f"`{one.module}` has no `{one.name}` in {module.package}",
                    instead=where_it_went(one.name, module, module.package),
                    hint="Import it from where it is now, or remove the code that needs it.",
                    remedy=redirected_import(one, module.package),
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
