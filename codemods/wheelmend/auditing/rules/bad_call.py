"""The rule `bad-call`."""

import ast
from collections.abc import Iterator

from wheelmend.analysis.scopes import Site
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.resolver import Class, Function, Instance
from wheelmend.auditing.rule import Rule, RuleExample


class BadCall(Rule):
    """A call that the signature of its function, method or class rejects.

    A method call is reported only if every subclass's version rejects it too. A function is not
    checked if a decorator may change its signature, or if the package monkey-patches it.
    """

    name = "bad-call"

    def findings(self) -> Iterator[Finding]:
        codebase = self.codebase
        for site in codebase.sites.calls:
            callee = codebase.resolver.resolve(site.node.func, site.scope)
            signature = codebase.callables.signature(callee)
            reason = signature and signature.rejection(site.node)
            if not reason or not isinstance(callee, Function | Class):
                continue
            if isinstance(callee, Function) and self._a_subclass_may_accept(site, callee):
                continue
            if codebase.guards.lets_fail(site, TypeError):
                scope = callee.scope
                yield self.finding(
                    site,
                    ast.unparse(site.node.func),
                    f"`{scope.qualname}` {reason} in {scope.module.package}",
                    instead=f"{scope.module.path}:{scope.line} has `{scope.name}{signature}`.",
                    hint="Pass the arguments that it takes.",
                )

    def _a_subclass_may_accept(self, site: Site[ast.Call], method: Function) -> bool:
        if method.receiver is None:
            return False
        codebase, name = self.codebase, method.scope.name
        subclasses = [*codebase.sites.classes, *codebase.program.classes]
        for package in {codebase.program.package, method.receiver.module.package}:
            subclasses += filter(None, (version.owner for version in package.methods_named(name)))
        resolver = codebase.resolver
        overrides = {
            resolver.attribute(Instance(cls), name)
            for cls in subclasses
            if method.receiver in resolver.hierarchy.mro(cls)
        }
        for override in overrides:
            signature = isinstance(override, Function) and codebase.callables.signature(override)
            if not signature or not signature.rejection(site.node):
                return True
        # What implements an abstract method may be made at run time.
        versions = {found.scope for found in overrides if isinstance(found, Function)}
        return versions <= {method.scope} and method.scope.has_decorator("abstractmethod")

    examples = (
        RuleExample(
            "A parameter is gone",
            plugin="""
            from host import check_stop

            check_stop("request", 4096, None)
            """,
            host="def check_stop(request, max_length): ...",
            finds=["check_stop"],
        ),
        RuleExample(
            "The call is for another release",
            plugin="""
            import host
            from packaging.version import Version

            if Version(host.__version__) < Version("0.9"):
                host.check_stop("request", 4096, None)
            """,
            host="""
            __version__ = "1.0"

            def check_stop(request, max_length): ...
            """,
        ),
    )
