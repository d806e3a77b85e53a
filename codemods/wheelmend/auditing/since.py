"""`audit --since`: finds what newer releases of the dependencies break in a package."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import unified_diff

from wheelmend.analysis.scopes import Scope, Site
from wheelmend.auditing.comparison import Breakage, Code, Kind, TypeCheck, compare
from wheelmend.auditing.finding import Finding, Severity
from wheelmend.auditing.replacements import Replacement
from wheelmend.auditing.resolver import Function
from wheelmend.auditing.rule import Codebase
from wheelmend.auditing.sites import sites_in
from wheelmend.formats.syntax import last_name
from wheelmend.formats.text import to_text

RULES_SINCE = {
    "lost-attribute": "A read of an attribute that its class had in the older release.",
    "rejected-call": "A call of a method that took these arguments in the older release.",
    "replaced-code-changed": "A function that replaces one which the newer release changed.",
}


def findings_since(new: Codebase, old: Codebase, type_check: TypeCheck) -> Iterator[Finding]:
    """Yield what only a comparison shows, for one package with newer and older dependencies."""
    code, before = (Code(side.program.package, side.program.dependencies) for side in (new, old))
    for broken in compare(code, [before], type_check):
        sites = sites_in([code.by_path[broken.path]], lines={broken.path: [broken.line]})
        if broken.kind is Kind.ATTRIBUTE:
            if _failing(broken, sites.attributes, AttributeError, new):
                yield _error("lost-attribute", broken, "Use what took its place.")
        elif broken.kind is Kind.CALL and (call := _failing(broken, sites.calls, TypeError, new)):
            at_call = replace(broken, line=call.line)  # where `bad-call` reports it, if it does
            yield _error("rejected-call", at_call, "Pass the arguments that it takes now.")
    originals = {known.symbol: known.original.scope for known in old.callers.replacements}
    for replacement in new.callers.replacements:
        if replacement.symbol in originals:
            yield from _changed_under(replacement, originals[replacement.symbol], new)


def _failing(
    broken: Breakage, sites: Sequence[Site[ast.AST]], error: type[Exception], codebase: Codebase
) -> Site[ast.AST] | None:
    """Return the site of a breakage, if it can run and nothing catches its error."""
    there = [
        site for site in sites if site.line <= broken.line <= getattr(site.node, "end_lineno", 0)
    ]
    named = [site for site in there if last_name(site.node) == broken.name.rpartition(".")[2]]
    site = next(reversed(named or there), None)  # the innermost
    return site if site and codebase.guards.lets_fail(site, error) else None


def _error(rule: str, broken: Breakage, hint: str) -> Finding:
    return Finding(
        rule=rule,
        severity=Severity.ERROR,
        file=broken.path,
        line=broken.line,
        symbol=broken.name,
        message=broken.message,
        instead=broken.instead,
        hint=hint,
    )


def _changed_under(replacement: Replacement, old: Scope, codebase: Codebase) -> Iterator[Finding]:
    """Yield a warning if the package's function hides a change that upstream made."""
    own, new = replacement.own.scope, replacement.original.scope
    if _behaviour(old) == _behaviour(new) or new.is_abstract:
        return
    site = replacement.assignment or Site(own.node, own.parent or own)
    if _calls_original(replacement, codebase) or not codebase.guards.lets_run(site):
        return
    before, after = (to_text(scope.code).splitlines() for scope in (old, new))
    old_title, new_title = (
        f"{scope.module.package}: {scope.module.path}:{scope.line}" for scope in (old, new)
    )
    yield Finding(
        rule="replaced-code-changed",
        severity=Severity.WARNING,
        file=site.scope.module.path,
        line=site.line,
        symbol=replacement.symbol,
        message=f"`{own.qualname}` replaces `{new.qualname}`, which {new.module.package} changed",
        hint="Make the same change in your function, if it needs it.",
        diff="\n".join(unified_diff(before, after, old_title, new_title, lineterm="")),
    )


def _calls_original(replacement: Replacement, codebase: Codebase) -> bool:
    original = replacement.original.scope
    for node, scope in replacement.own.scope.nodes(deep=True):
        match node:
            case ast.Attribute(ast.Call(ast.Name("super"), []), name) if name == original.name:
                return True
            case ast.Call(callee):
                value = codebase.as_shipped.resolve(callee, scope)
                if isinstance(value, Function) and value.scope is original and not value.receiver:
                    return True
    return False


def _behaviour(function: Scope) -> list[str]:
    """Return a function's code, without its layout, docstring and the types of its signature."""
    arguments = function.parameters
    names = [node.arg for node in ast.iter_child_nodes(arguments) if isinstance(node, ast.arg)]
    defaults = [*arguments.defaults, *filter(None, arguments.kw_defaults)]
    return [*names, *map(ast.dump, [*function.decorators, *defaults, *function.statements])]
