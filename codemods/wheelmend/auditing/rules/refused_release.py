"""The rule `refused-release`."""

import ast
from collections.abc import Iterator

from wheelmend.analysis.scopes import Site
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.rule import Rule, RuleExample


class RefusedRelease(Rule):
    """A test of a dependency's version that raises as soon as its module is imported."""

    name = "refused-release"

    def findings(self) -> Iterator[Finding]:
        guards, modules = self.codebase.guards, self.codebase.modules
        for scope in filter(None, (module.scope for module in modules)):
            for statement in scope.body:
                if not isinstance(statement, ast.If) or not isinstance(
                    statement.body[-1], ast.Raise
                ):
                    continue
                test, site = statement.test, Site(statement, scope)
                if isinstance(test, ast.Call | ast.Compare | ast.BoolOp | ast.Name):
                    may_pass = guards.conditions.may_be(False, test, scope, if_unclear=True)
                    if not may_pass and guards.lets_fail(site, ImportError):
                        text = ast.unparse(test)
                        yield self.finding(
                            site,
                            text,
                            f"importing `{scope.module.name}` raises, because `{text}`",
                            hint="Install a release that it accepts, or patch the test.",
                        )

    examples = (
        RuleExample(
            "The dependency is too new",
            plugin="""
            import host
            from packaging.version import Version

            if Version(host.__version__) >= Version("0.9"):
                raise RuntimeError("This needs an older host.")
            """,
            host="__version__ = '1.0'",
            finds=["Version(host.__version__) >= Version('0.9')"],
        ),
        RuleExample(
            "A helper tests the version",
            plugin="""
            from helpers import is_host_version

            if is_host_version("<", "0.5"):
                raise RuntimeError("This needs a newer host.")
            if is_host_version(">=", "0.9"):
                raise RuntimeError("This needs an older host.")
            """,
            host="",
            finds=["is_host_version('>=', '0.9')"],
        ),
    )
