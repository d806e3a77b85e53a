"""The rule `missing-module`."""

from collections.abc import Iterator
from itertools import groupby

from wheelmend.auditing.finding import Finding
from wheelmend.auditing.moves import redirected_import, similar_module, where_it_went
from wheelmend.auditing.program import MISSING
from wheelmend.auditing.rule import Rule, RuleExample
from wheelmend.auditing.sites import Import

_MOST_TRACED = 3


class MissingModule(Rule):
    """An import of a module that a dependency, or the package itself, does not have.

    It is not reported if the package puts it into `sys.modules`, or names it in an import hook.
    """

    name = "missing-module"

    def findings(self) -> Iterator[Finding]:
        program = self.codebase.program
        broken = [
            imported
            for imported in self.codebase.imports
            if program.module(imported.module) is MISSING
        ]
        for (_node, module), group in groupby(
            broken, lambda imported: (imported.site.node, imported.module)
        ):
            imports = list(group)
            if self.codebase.guards.lets_fail(imports[0].site, ModuleNotFoundError):
                yield self._missing(module, imports)

    def _missing(self, module: str, imports: list[Import]) -> Finding:
        """Return the finding for one statement. It has a remedy only if each of its names has."""
        package = self.codebase.program.package_of(module)
        names = [imported.name for imported in imports if imported.name and imported.name != "*"]
        sentences = [where_it_went(name, None, package) for name in names[:_MOST_TRACED]]
        edits = [redirected_import(imported, package) for imported in imports]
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
