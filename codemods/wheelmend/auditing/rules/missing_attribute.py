"""The rule `missing-attribute`."""

from collections.abc import Iterator

from wheelmend.analysis.packages import Module
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.moves import where_it_went
from wheelmend.auditing.program import MISSING
from wheelmend.auditing.rule import Rule, RuleExample


class MissingAttribute(Rule):
    """A use of an attribute that a module does not have.

    It is not reported if the package itself sets it on the module.
    """

    name = "missing-attribute"

    def findings(self) -> Iterator[Finding]:
        resolver = self.codebase.resolver
        for site in self.codebase.sites.attributes:
            name = site.node.attr
            module = resolver.module_named_by(site.node.value, site.scope)
            if not isinstance(module, Module) or resolver.attribute(module, name) is not MISSING:
                continue
            if self.codebase.guards.lets_fail(site, AttributeError):
                yield self.finding(
                    site,
                    f"{module.name}.{name}",
                    f"`{module.name}` has no `{name}` in {module.package}",
                    instead=where_it_went(name, module, module.package),
                    hint="Use what took its place, or remove the code that needs it.",
                )

    examples = (
        RuleExample(
            "A setting is gone from a table",
            plugin="""
            import host

            capture = host.FULL_GRAPH and host.USE_V1
            """,
            host="""
            SETTINGS = {"USE_V1": True}

            def __getattr__(name):
                if name in SETTINGS:
                    return SETTINGS[name]
                raise AttributeError(name)
            """,
            finds=["host.FULL_GRAPH"],
        ),
        RuleExample(
            "The code asks first",
            plugin="""
            import host

            capture = hasattr(host, "FULL_GRAPH") and host.FULL_GRAPH
            """,
            host="",
        ),
    )
