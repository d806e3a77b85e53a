"""The rule `missing-module`."""

from collections.abc import Iterator
from itertools import groupby

from wheelmend.auditing.code.moves import similar_module, where_it_went
from wheelmend.auditing.code.sites import Import
from wheelmend.auditing.code.values import MISSING
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.remedies import redirected_import
from wheelmend.auditing.rule import Rule, RuleExample

_MOST_TRACED = 3


class MissingModule(Rule):
    """An import of a module that a dependency, or the package itself, does not have.

    It is not reported if the package puts it into `sys.modules`, or names it in an import hook.
    """

    name = "missing-module"

    def findings(self) -> Iterator[Finding]:
        program = self.analysis.program
        broken = [one for one in self.analysis.imports if program.module(one.module) is MISSING]
        for (_node, module), group in groupby(broken, lambda one: (one.site.node, one.module)):
            imports = list(group)
            if self.analysis.guards.lets_fail(imports[0].site, ModuleNotFoundError):
                yield self._missing(module, imports)

    def _missing(self, module: str, imports: list[Import]) -> Finding:
        """Return the finding for one statement. It has a remedy only if each of its names has."""
        package = self.analysis.program.package_of(module)
        names = [one.name for one in imports if one.name and one.name != "*"]
        sentences = [where_it_went(name, None, package) for name in names[:_MOST_TRACED]]
        edits = [redirected_import(one, package) for one in imports]
        return self.finding(
            imports[0].site,
            module,
            f"{package} has no module `{module}`",
            instead=" ".join(sentences) or similar_module(module, package),
            hint="Import each name from where it is now, or remove the code that needs it.",
            remedy=[edit for found in edits for edit in found] if all(edits) else [],
        )

    examples = (
        RuleExample(
            "The module was renamed",
            plugin="from host.metadata import Sampling",
            host={"host/__init__.py": "", "host/sampling.py": "class Sampling: ..."},
            finds=["host.metadata"],
        ),
        RuleExample(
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
