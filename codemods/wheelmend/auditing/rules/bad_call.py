"""The rule `bad-call`."""

import ast
from collections.abc import Iterator

from wheelmend.analysis.scopes import Site
from wheelmend.auditing.code.values import Class, Function, Instance
from wheelmend.auditing.finding import Finding
from wheelmend.auditing.rule import Rule, RuleExample


class BadCall(Rule):
    """A call that the signature of its function, method or class rejects.

    A method call is reported only if every subclass's version rejects it too. A function is not
    checked if a decorator may change its signature, or if the package monkey-patches it.
    """

    name = "bad-call"

    def findings(self) -> Iterator[Finding]:
        analysis = self.analysis
        for site in analysis.sites.calls:
            callee = analysis.resolver.resolve(site.node.func, site.scope)
            signature = analysis.callables.signature(callee)
            reason = signature and signature.rejection(site.node)
            if not reason or not isinstance(callee, Function | Class):
                continue
            if isinstance(callee, Function) and self._a_subclass_may_accept(site, callee):
                continue
            if analysis.guards.lets_fail(site, TypeError):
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
        analysis, name = self.analysis, method.scope.name
        subclasses = list(analysis.sites.classes)
        for package in {analysis.program.package, method.receiver.module.package}:
            subclasses += filter(None, (one.owner for one in package.methods_named(name)))
        for cls in subclasses:
            if method.receiver in analysis.resolver.hierarchy.mro(cls):
                override = analysis.resolver.attribute(Instance(cls), name)
                signature = isinstance(override, Function) and analysis.callables.signature(
                    override
                )
                if not signature or not signature.rejection(site.node):
                    return True
        return False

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
