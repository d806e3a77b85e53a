"""Scopes: `Class.method.nested`, with `[qualifiers]` to tell same-named definitions apart."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import takewhile
from typing import cast

import libcst as cst

from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns.clauses import BRANCH_FIELDS, header_of
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.snippet import parse_items
from wheelmend.patterns.statements import Block, Definition
from wheelmend.patterns.tree import Place, code_of

_STEP = re.compile(
    r"(?P<name>[\w*]+)(?:\[(?P<qualifier>.+?)\](?=\.[\w*]|$))?(?:\.(?!$)|$)", re.DOTALL
)


@dataclass(frozen=True)
class _Qualifier:
    """`@decorator`, or the header of the definition or of a block around it."""

    pattern: Pattern
    is_decorator: bool
    negated: bool

    @classmethod
    def parse(cls, text: str) -> "_Qualifier":
        condition = text.strip().removeprefix("not ").strip()
        negated = condition != text.strip()
        if condition.startswith("@"):
            return cls(Pattern.of(parse_items(condition, cst.Decorator)), True, negated)
        return cls(Pattern.parse(condition.removesuffix(":") + ":"), False, negated)

    def admits(self, place: Place) -> bool:
        if self.is_decorator:
            decorators = cast(Definition, place.node).decorators
            found = any(self.pattern.captures_in([one]) is not None for one in decorators)
        else:
            found = any(self.pattern.at(header) for header in [place, *_blocks_around(place)])
        return found != self.negated


@dataclass(frozen=True)
class Scope:
    """A dotted path of classes and functions. The empty one is the module."""

    text: str
    steps: tuple[tuple[str, _Qualifier | None], ...]
    _last_step_at: int = 0

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str) -> "Scope":
        text, steps = text.strip(), []
        position = start = 0
        while position < len(text):
            if (step := _STEP.match(text, position)) is None:
                raise SpecError(
                    f"`{text}` is not a scope",
                    hint="Write dotted names, such as `Client.fetch` or `Client.url[@url.setter]`.",
                )
            qualifier = _Qualifier.parse(step["qualifier"]) if step["qualifier"] else None
            steps.append((step["name"], qualifier))
            start, position = step.span()
        return Scope(text, tuple(steps), start)

    @property
    def parent(self) -> "Scope":
        return Scope.parse(self.text[: self._last_step_at].removesuffix("."))

    def resolve(self, module: cst.Module) -> list[Place]:
        """The definitions that the scope names: one or none, unless it has a `*`."""
        places = [Place(module)]
        for name, qualifier in self.steps:
            places = [
                definition
                for outer in places
                for definition in definitions_in(outer)
                if _is_named(definition, name) and (not qualifier or qualifier.admits(definition))
            ]
        if len(places) > 1 and not any("*" in name for name, _ in self.steps):
            choices = ", ".join(f"`{qualified_name(place)}`" for place in places)
            raise PatchError(
                f"the scope `{self.text}` names {len(places)} definitions",
                hint=f"Say which one with a qualifier: {choices}.",
            )
        return places


def body_of(scope: Place) -> Place:
    """The block of a module, a class or a function."""
    return scope if isinstance(scope.node, cst.Module) else scope.child("body")


def depth_in(scope: Place, block: Place) -> int:
    """How many blocks deep a block lies in a scope. The scope's own body is at 0."""
    body = body_of(scope).node
    inner = takewhile(lambda place: place.node is not body, block.lineage())
    return sum(isinstance(place.node, Block) for place in inner)


def definitions_in(scope: Place) -> Iterator[Place]:
    """The classes and functions that a scope defines itself, also under `if`, `try` or `with`."""
    return _definitions_under(body_of(scope))


def _definitions_under(place: Place) -> Iterator[Place]:
    for field in ("body", *BRANCH_FIELDS):
        for child in place.children(field) if hasattr(place.node, field) else ():
            if type(child.node) in Definition.__args__:
                yield child
            elif type(child.node) is not cst.SimpleStatementLine:
                yield from _definitions_under(child)


def qualified_name(place: Place) -> str:
    """The scope that holds a place, with a qualifier wherever a name alone is not enough."""
    definitions = [above for above in place.lineage() if isinstance(above.node, Definition)]
    return ".".join(map(_step_for, reversed(definitions)))


def _step_for(place: Place) -> str:
    node = cast(Definition, place.node)
    outer = next(up for up in place.up.lineage() if isinstance(up.node, (Definition, cst.Module)))
    name = node.name.value
    twins = [
        twin for twin in definitions_in(outer) if _is_named(twin, name) and twin.node is not node
    ]
    if not twins:
        return name
    candidates = _descriptions(place)
    candidates += [f"not {text}" for twin in twins for text in _descriptions(twin)]
    for text in [*candidates, *sorted(_signatures(place), key=len)]:
        qualifier = _Qualifier.parse(text)
        if qualifier.admits(place) and not any(map(qualifier.admits, twins)):
            return f"{name}[{text}]"
    return name


def _descriptions(place: Place) -> list[str]:
    decorators = [f"@{code_of(one.decorator)}" for one in cast(Definition, place.node).decorators]
    return decorators + [header_of(block) for block in _blocks_around(place)]


def _signatures(place: Place) -> Iterator[str]:
    """The definition's header, and for a function each parameter of it alone."""
    yield header_of(place)
    if isinstance(node := place.node, cst.FunctionDef):
        keyword = "async def" if node.asynchronous else "def"
        for one in (*node.params.posonly_params, *node.params.params, *node.params.kwonly_params):
            bare = cst.Param(one.name, one.annotation, default=one.default, star="")
            yield f"{keyword} {node.name.value}($$$, {code_of(bare)}, $$$)"


def _blocks_around(place: Place) -> list[Place]:
    """The clauses whose own body holds the definition, up to its enclosing scope."""
    inside = takewhile(
        lambda up: not isinstance(up.up.node, (Definition, cst.Module)), place.lineage()
    )
    return [up.up for up in inside if isinstance(up.node, Block) and up.field not in BRANCH_FIELDS]


def _is_named(place: Place, name: str) -> bool:
    actual = cast(Definition, place.node).name.value
    return actual == name or ("*" in name and fnmatchcase(actual, name))
