"""Finds each `self.name` whose class had that member before a change, and has lost it."""

import ast
import re
from collections.abc import Iterator, Sequence

from wheelmend.analysis.packages import Module
from wheelmend.analysis.scopes import Scope, classes_in
from wheelmend.auditing.finding import Finding, Severity
from wheelmend.auditing.users import Users


def uses_of_lost_members(old: Module, users: Users) -> Iterator[Finding]:
    """Yield the uses of what the classes of `old` no longer have in the package of `users`."""
    new = users.package.modules.get(old.name)
    if not (old.scope and new and new.scope):
        return
    new_classes = classes_in(new.scope)
    for name, cls in classes_in(old.scope).items():
        if name not in new_classes or cls.code == new_classes[name].code:
            continue
        for member in sorted(_members(cls) - _members(new_classes[name])):
            if member.startswith("__") or f"super().{member}".encode() in cls.code:
                continue  # a base class has it
            family = list(_family(new_classes[name], users))
            if _may_get(member, family, users):
                continue
            what, symbol = f"`{name}` no longer has `{member}`", f"{name}.{member}"
            for relative in family:
                module = relative.module
                for use in _on_self(relative, module.lines_with(f"self.{member}"), ast.Load):
                    if use.attr == member:
                        rule, severity = "missing-attribute", Severity.ERROR
                        yield Finding(rule, severity, module.path, use.lineno, symbol, what)


def _on_self(
    cls: Scope, lines: Sequence[int], context: type[ast.expr_context]
) -> Iterator[ast.Attribute]:
    for node, _ in cls.nodes(deep=True, on=lines):
        match node:
            case ast.Attribute(ast.Name("self")) if isinstance(node.ctx, context):
                yield node


def _members(cls: Scope) -> set[str]:
    lines = sorted(line for lines in cls.module.self_assignments.values() for line in lines)
    return {*cls.bindings, *(stored.attr for stored in _on_self(cls, lines, ast.Store))}


def _bases(cls: Scope) -> set[str]:
    assert isinstance(cls.node, ast.ClassDef)
    return {word for base in cls.node.bases for word in re.findall(r"\w+", ast.unparse(base))}


def _family(cls: Scope, users: Users) -> Iterator[Scope]:
    """Yield a class and its subclasses."""
    yield cls
    names = users.names_for(cls.module, cls.name)
    for user, name in sorted(names, key=lambda known: (known[0].name, known[1])):
        other = classes_in(user.scope).get(name) if user.scope else None
        if other and other is not cls and any((user, base) in names for base in _bases(other)):
            yield other


def _may_get(member: str, family: Sequence[Scope], users: Users) -> bool:
    """Return whether these classes or their bases have a member, or other code may set it."""
    set_from_outside = rb"(?<!\bself)\.%s *=[^=]|[\"']%s[\"']" % ((member.encode(),) * 2)
    if any(module.matches(set_from_outside) for module in users.mentioning(member)):
        return True
    seen, pending = set[str](), list(family)
    while pending:
        cls = pending.pop()
        if _members(cls) & {member, "__getattr__"}:
            return True
        for base in _bases(cls) - seen:
            seen.add(base)
            tops = filter(None, (module.scope for module in users.mentioning(f"class {base}")))
            pending += filter(None, (classes_in(top).get(base) for top in tops))
    return False
