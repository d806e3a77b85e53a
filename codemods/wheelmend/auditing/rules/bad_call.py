"""The rule `bad-call`."""

import ast
from collections.abc import Iterator
from itertools import chain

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
            if codebase.guards.lets_fail(site, TypeError):
                if isinstance(callee, Function) and self._a_subclass_may_accept(site, callee):
                    continue
                scope = callee.scope
                yield self.finding(
                    site,
                    ast.unparse(site.node.func),
                    f"`{scope.qualname}` {reason} in {scope.module.package}",
                    instead=f"{scope.module.path}:{scope.line} has `{scope.name}{signature}`.",
                    hint="Pass the arguments that it takes.",
                )

    def _a_subclass_may_accept(self, site: Site[ast.Call], method: Function) -> bool:
        codebase, receiver = self.codebase, method.receiver
        if receiver is None or not codebase.program.seeks_excuses:
            return False
        versions = {method.scope}
        mro = codebase.resolver.hierarchy.mro
        local = (cls for cls in codebase.sites.classes if receiver in mro(cls))
        for cls in chain(local, codebase.resolver.subclasses(receiver)):
            override = codebase.resolver.attribute(Instance(cls), method.scope.name)
            if not isinstance(override, Function):
                return True
            signature = codebase.callables.signature(override)
            if not signature or not signature.rejection(site.node):
                return True
            versions.add(override.scope)
        # What implements an abstract method may be made at run time.
        return len(versions) == 1 and method.scope.has_decorator("abstractmethod")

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
