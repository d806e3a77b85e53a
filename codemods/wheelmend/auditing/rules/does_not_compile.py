"""The rule `does-not-compile`."""

from collections.abc import Iterator

from wheelmend.analysis.packages import Module
from wheelmend.analysis.pythons import THIS_PYTHON, python_name, syntax_error_for
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.rule import Rule, RuleExample


class DoesNotCompile(Rule):
    """A file that the target's Python cannot compile.

    It needs `--python-version` or an installed package, and a wheelmend whose Python is no older.
    """

    name = "does-not-compile"

    def findings(self) -> Iterator[Finding]:
        python = self.codebase.program.python
        if python is None or python > THIS_PYTHON:
            return
        for module in self.codebase.modules:
            # This Python has parsed the file already, and to compile it too would find little.
            parses = module.scope and module.path not in module.package.unparsed
            if not module.source or (python == THIS_PYTHON and parses):
                continue
            error = syntax_error_for(module.source, python)
            if error and not self._is_guarded(module):
                yield Finding(
                    self.name,
                    self.severity,
                    module.path,
                    min(error.lineno or 1, len(module.lines)),
                    symbol=module.name,
                    message=f"{python_name(python)} cannot compile `{module.name}`: {error.msg}",
                    hint="Rewrite that line, or use a newer Python.",
                )

    def _is_guarded(self, module: Module) -> bool:
        """Return whether the package imports a module, but only where it has asked first."""
        sites = list(self.codebase.program.imports_of(module))
        return bool(sites) and not any(
            self.codebase.guards.lets_fail(site, SyntaxError) for site in sites
        )

    examples = (
        RuleExample(
            "The syntax is too new",
            plugin="""
            match 1:
                case _: pass
            """,
            python=(3, 9),
            finds=["plugin"],
        ),
        RuleExample(
            "Only a newer Python imports it",
            plugin={
                "plugin/__init__.py": """
                import sys

                if sys.version_info >= (3, 10):
                    from plugin import newer
                """,
                "plugin/newer.py": "match 1:\n    case _: pass",
            },
            python=(3, 9),
        ),
    )
