"""The rule `stale-default`."""

import ast
from collections.abc import Iterator

from wheelmend.auditing.code.callers import Replacement
from wheelmend.auditing.code.scopes import Scope
from wheelmend.auditing.code.signatures import Signature
from wheelmend.auditing.code.sites import Site
from wheelmend.auditing.finding import Finding, Severity
from wheelmend.auditing.rule import Rule, RuleExample
from wheelmend.formats.syntax import last_name


class StaleDefault(Rule):
    """An override that reads an optional parameter which the dependency no longer passes.

    Nothing fails: the override always gets the default. It is reported only if the dependency's
    own versions of the method read a value of that name from one of their other arguments.
    """

    name = "stale-default"
    severity = Severity.WARNING

    def findings(self) -> Iterator[Finding]:
        for replacement in self.analysis.callers.replacements:
            function = replacement.own.scope
            site = Site(function.node, function.parent or function)
            sources = self._stale_parameters(replacement)
            if sources and self.analysis.guards.lets_run(replacement.assignment or site):
                names = ", ".join(f"`{name}`" for name in sources)
                reads = ", ".join(f"`{source}`" for source in sources.values())
                yield self.finding(
                    site,
                    replacement.symbol,
                    f"`{function.qualname}` always gets the default of {names}: "
                    f"{replacement.dependency} does not pass that",
                    instead=f"Its own versions of the method read {reads}.",
                    hint="Read each value from where the dependency does.",
                )

    def _stale_parameters(self, replacement: Replacement) -> dict[str, str]:
        """Return each stale parameter, with the expression that the dependency reads instead."""
        own = self.analysis.callables.signature(replacement.own)
        original = self.analysis.callables.signature(replacement.original)
        if not own or not original or original.has_kwargs or replacement.receiver is None:
            return {}
        function = replacement.own.scope
        optional = [one.name for one in own.parameters if not one.is_required]
        extra = [name for name in optional if name not in original.names]
        read = [name for name in extra if _is_read_before_assigned(name, function)]
        if not read:
            return {}
        sources = {}
        name = replacement.original.scope.name
        family = self._family(replacement)
        spellings = [spelling % one for one in read for spelling in (".%s", '"%s"', "'%s'")]
        for version in replacement.dependency.methods_named(name, mentioning=spellings):
            bases = self.analysis.as_shipped.hierarchy.known_bases(version.owner or version)
            if family.intersection(bases):
                sources.update(_attributes_of_arguments(version, read))
        passed = self._passed(replacement, own) if sources else set()
        return {name: sources[name] for name in read if name in sources and name not in passed}

    def _family(self, replacement: Replacement) -> set[Scope]:
        """Return the bases that declare the method."""
        original = replacement.original.scope
        bases = self.analysis.as_shipped.hierarchy.known_bases(original.owner or original)
        return {base for base in bases if original.name in base.bindings}

    def _passed(self, replacement: Replacement, own: Signature) -> set[str]:
        """Return the parameters that some call passes, in the dependency or in the package."""
        name = replacement.original.scope.name
        calls = [site for site in self.analysis.sites.calls if last_name(site.node) == name]
        calls += self.analysis.callers.calls_of(replacement, own.given_by)
        return {given for site in calls for given in own.given_by(site.node)}

    examples = (
        RuleExample(
            "The setting moved from the call to the layer",
            plugin="""
            from host import Method

            class Int8Method(Method):
                def apply(self, layer, x, scoring="softmax"):
                    return x, scoring
            """,
            host="""
            class Method:
                def apply(self, layer, x):
                    return x, layer.scoring
            """,
            finds=["Int8Method.apply"],
        ),
        RuleExample(
            "The override assigns the parameter first",
            plugin="""
            from host import Method

            class Int8Method(Method):
                def apply(self, layer, x, scoring="softmax"):
                    scoring = layer.scoring
                    return x, scoring
            """,
            host="""
            class Method:
                def apply(self, layer, x):
                    return x, layer.scoring
            """,
        ),
    )


def _is_read_before_assigned(name: str, function: Scope) -> bool:
    """Return whether the function uses the parameter's own value, and never looks it up itself."""
    if name in _attributes_of_arguments(function, [name]):
        return False
    for statement in function.body:
        uses = [node for node in ast.walk(statement) if getattr(node, "id", None) == name]
        if any(isinstance(getattr(use, "ctx", None), ast.Load) for use in uses):
            return True
        if uses and isinstance(statement, ast.Assign | ast.AnnAssign):
            return False
    return False


def _attributes_of_arguments(function: Scope, names: list[str]) -> dict[str, str]:
    """Return the expressions `argument.name` that a method reads, by name. `self` is left out."""
    arguments = Signature.of(function.parameters).names[1:]
    found = {}
    for node in ast.walk(ast.Module(function.body, type_ignores=[])):
        match node:
            case (
                ast.Attribute(value=ast.Name(id=owner), attr=name)
                | ast.Call(
                    func=ast.Name(id="getattr"),
                    args=[ast.Name(id=owner), ast.Constant(str(name)), *_],
                )
            ) if owner in arguments and name in names:
                found[name] = f"{owner}.{name}"
    return found
