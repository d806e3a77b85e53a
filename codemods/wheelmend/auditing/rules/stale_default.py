"""The rule `stale-default`."""

import ast
from collections.abc import Iterator

from wheelmend.analysis.scopes import Scope, Site
from wheelmend.auditing.finding import Finding, Severity
from wheelmend.auditing.replacements import Replacement
from wheelmend.auditing.rule import Rule, RuleExample
from wheelmend.auditing.signatures import Signature
from wheelmend.formats.syntax import last_name

# `argument.name`, or the name as `getattr` takes it.
_READS_ATTRIBUTE = rb"""[.'"](?<!\bself\.)(%s)\b"""


class StaleDefault(Rule):
    """An override that reads an optional parameter which the dependency no longer passes.

    Nothing fails: the override always gets the default. It is reported only if the dependency's
    own versions of the method read a value of that name from one of their other arguments.
    """

    name = "stale-default"
    severity = Severity.WARNING

    def findings(self) -> Iterator[Finding]:
        for replacement in self.codebase.callers.called_by_name:
            function = replacement.own.scope
            site = Site(function.node, function.parent or function)
            sources = self._stale_parameters(replacement)
            if sources and self.codebase.guards.lets_run(replacement.assignment or site):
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
        own = self.codebase.callables.signature(replacement.own)
        original = self.codebase.callables.signature(replacement.original)
        if not own or not original or original.has_kwargs or replacement.receiver is None:
            return {}
        function = replacement.own.scope
        optional = [parameter.name for parameter in own.parameters if not parameter.is_required]
        extra = [name for name in optional if name not in original.names]
        if not extra:
            return {}
        # The package's own calls come first, because the dependency is slow to search.
        own_calls = self._own_calls(replacement.original.scope.name)
        passed = {name for call in own_calls for name in own.given_by(call)}
        read = _read_as_passed(function, [name for name in extra if name not in passed])
        sources = self._read_by_dependency(replacement, read) if read else {}
        if not sources:
            return {}

        def passes_one(call: ast.Call) -> bool:
            return not sources.keys().isdisjoint(own.given_by(call))

        for site in self.codebase.callers.calls_of(replacement, passes_one):
            passed.update(own.given_by(site.node))
        return {name: sources[name] for name in read if name in sources and name not in passed}

    def _read_by_dependency(self, replacement: Replacement, names: list[str]) -> dict[str, str]:
        """Return the expressions `argument.name` that the dependency's versions read, by name."""
        sources = {}
        method, family = replacement.original.scope.name, self._family(replacement)
        reading = _READS_ATTRIBUTE % "|".join(names).encode()
        for version in replacement.dependency.methods_named(method, matching=reading):
            bases = self.codebase.as_shipped.hierarchy.known_bases(version.owner or version)
            if family.intersection(bases):
                sources.update(_attributes_of_arguments(version, names))
        return sources

    def _family(self, replacement: Replacement) -> set[Scope]:
        """Return the bases that declare the method."""
        original = replacement.original.scope
        bases = self.codebase.as_shipped.hierarchy.known_bases(original.owner or original)
        return {base for base in bases if original.name in base.bindings}

    def _own_calls(self, name: str) -> list[ast.Call]:
        """Return the package's calls of anything with this name."""
        near = self.codebase.program.sites_near(f"{name}(")
        return [call.node for sites in near for call in sites.calls if last_name(call.node) == name]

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


def _read_as_passed(function: Scope, parameters: list[str]) -> list[str]:
    """Return the parameters whose value the function uses, and never looks up itself."""
    undecided = set(parameters).difference(_attributes_of_arguments(function, parameters))
    read = set()
    for statement in function.body:
        uses = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        read |= undecided & {use.id for use in uses if isinstance(use.ctx, ast.Load)}
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            undecided -= {use.id for use in uses}
    return [name for name in parameters if name in read]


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
