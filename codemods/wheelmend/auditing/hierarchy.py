"""The method resolution order, and the attributes that a class gives its instances."""

import ast
from collections.abc import Callable, Iterator, Sequence

from wheelmend.analysis.scopes import Binding, Scope, qualified_name, spans_any, statements_on
from wheelmend.formats.syntax import FunctionNode

Base = Scope | str
"""A class, or the dotted name of one that the audit cannot read."""

_EMPTY_BASES = ("object", "abc.ABC", "typing.Generic", "typing.Protocol")


class Hierarchy:
    """Answers questions about base classes. `resolve` gives the class that a base names."""

    def __init__(self, resolve: Callable[[ast.expr, Scope], Scope | None]) -> None:
        self._resolve = resolve
        self._orders: dict[Scope, list[Base]] = {}
        self._assigned: dict[tuple[Scope, str], list[Binding]] = {}

    def mro(self, cls: Scope) -> list[Base]:
        """Return the class and its bases, in the order in which Python searches them."""
        if cls not in self._orders:
            self._orders[cls] = [cls, "?"]  # stands in while a class is its own base
            bases = self._bases(cls)
            orders = [self.mro(base) if isinstance(base, Scope) else [base] for base in bases]
            self._orders[cls] = [cls, *_merged([*orders, bases])]
        return self._orders[cls]

    def known_bases(self, cls: Scope) -> list[Scope]:
        """Return the classes of `mro` that the audit can read."""
        return [base for base in self.mro(cls) if isinstance(base, Scope)]

    def definer(self, cls: Scope, name: str, *, skip: int = 0) -> Base | None:
        """Return the first base that binds a name or cannot be read, or None if there is none."""
        mro = self.mro(cls)
        for base in mro[skip:]:
            if isinstance(base, str):
                return base
            if any(binding.runs for binding in base.bindings.get(name, ())):
                if base.module.package is cls.module.package:
                    return base
                # An unreadable base may derive from this one, and so come before it.
                rivals = (
                    other for other in mro if isinstance(other, str) and other not in self.mro(base)
                )
                return next(rivals, base)
        return None

    def instance_bindings(self, cls: Scope, name: str) -> list[Binding]:
        """Return the assignments to `self.name` in the methods of one class."""
        if (cls, name) not in self._assigned:
            lines = cls.module.self_assignments.get(name, [])
            self._assigned[cls, name] = [
                binding
                for node in (cls.body if lines else ())
                if isinstance(node, FunctionNode) and spans_any(node, lines)
                for binding in _assignments_to_self(name, cls.child(node), lines)
            ]
        return self._assigned[cls, name]

    def _bases(self, cls: Scope) -> list[Base]:
        outer = cls.parent or cls
        bases: list[Base] = []
        for written in getattr(cls.node, "bases", ()):
            node = written.value if isinstance(written, ast.Subscript) else written
            name = qualified_name(node, outer).replace("typing_extensions", "typing")
            base = self._resolve(node, outer)
            if base and base is not cls:
                bases.append(base)
            elif name not in _EMPTY_BASES:
                bases.append(name or "?")
        return bases


def _merged(orders: Sequence[Sequence[Base]]) -> list[Base]:
    """Merge the bases' orders by Python's C3 rule. If that fails, the rest is unknown."""
    remaining = [list(order) for order in orders if order]
    merged: list[Base] = []
    while remaining:
        tails = [base for order in remaining for base in order[1:]]
        heads = [order[0] for order in remaining if order[0] not in tails]
        if not heads:
            return [*merged, "?"]
        merged.append(heads[0])
        remaining = [[base for base in order if base != heads[0]] for order in remaining]
        remaining = [order for order in remaining if order]
    return merged


def _assignments_to_self(name: str, method: Scope, lines: list[int]) -> Iterator[Binding]:
    for statement in statements_on(method.body, lines):
        if not isinstance(statement, ast.Assign | ast.AnnAssign):
            continue
        annotation = getattr(statement, "annotation", None)
        for target in getattr(statement, "targets", None) or [getattr(statement, "target", None)]:
            for element in getattr(target, "elts", [target]):
                match element:
                    case ast.Attribute(value=ast.Name(id="self"), attr=found) if found == name:
                        value = statement.value if element is target else None
                        yield Binding(name, method, element, statement, (), value, annotation)
