"""The rule `missing-module`."""

from collections.abc import Iterator

from wheelmend.auditing.code.values import MISSING
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.remedies import redirected_import
from wheelmend.auditing.rule import Example, Rule
from wheelmend.auditing.targets import dead_end


class MissingModule(Rule):
    """An import of a module that a dependency, or the package itself, does not have.

    A module that the package puts into `sys.modules`, or that its import hook names, is there.
    """

    name = "missing-module"

    def findings(self) -> Iterator[Finding]:
        program = self.analysis.program
        for one in self.analysis.imports:
            if program.module(one.module) is not MISSING:
                continue
            if not self.analysis.guards.lets_fail(one.site, ModuleNotFoundError):
                continue
            name = one.name if one.name and one.name != "*" else ""
            end = dead_end(one.module, name, self.analysis.resolver)
            assert end
            yield self.finding(
                one.site,
                one.module,
                end.reason,
                instead=end.instead,
                hint="Import each name from where it is now, or remove the code that needs it.",
                remedy=redirected_import(one, program.package_of(one.module)),
            )

    examples = (
        Example(
            "The module was renamed",
            plugin="from host.metadata import Sampling",
            host={"host/__init__.py": "", "host/sampling.py": "class Sampling: ..."},
            finds=["host.metadata"],
        ),
        Example(
            "The import has a fallback",
            plugin="""
            try:
                from host.metadata import Sampling
            except ImportError:
                from host.sampling import Sampling
            """,
            host={"host/__init__.py": "", "host/sampling.py": "class Sampling: ..."},
        ),
    )
