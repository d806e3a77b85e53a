"""Find classes and functions by a dotted name, such as `Client.url[@url.setter]`.

A qualifier in brackets chooses between definitions that have the same name.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import cast

import libcst as cst

from wheelmend.errors import ErrorKind, PatchError, SpecError
from wheelmend.patterns.clauses import BRANCH_FIELDS, header_of
from wheelmend.patterns.folding import lacks_words
from wheelmend.patterns.nodes import block_fields, code_of
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.snippet import parse_items
from wheelmend.patterns.statements import Block, Definition
from wheelmend.patterns.tree import Place

_STEP = re.compile(
    r"(?P<name>[\w*]+)(?:\[(?P<qualifier>.+?)\](?=\.[\w*]|$))?(?:\.(?!$)|$)", re.DOTALL
)


@dataclass(frozen=True)
class _Qualifier:
    """A condition on a definition: a decorator, its header, or the header of a block around it."""

    pattern: Pattern
    is_decorator: bool
    negated: bool

    @classmethod
    def parse(cls, text: str) -> "_Qualifier":
        condition = text.strip().removeprefix("not ").strip()
        negated = condition != text.strip()
        if condition.startswith("@"):
            return cls(
                Pattern.of(parse_items(condition, cst.Decorator)),
                is_decorator=True,
                negated=negated,
            )
        return cls(
            Pattern.parse(condition.removesuffix(":") + ":"), is_decorator=False, negated=negated
        )

    def matches(self, place: Place) -> bool:
        """Return whether the definition meets the condition."""
        if self.is_decorator:
            decorators = cast(Definition, place.node).decorators
            found = any(self.pattern.captures_in([node]) is not None for node in decorators)
        else:
            found = any(self.pattern.at(header) for header in [place, *_blocks_around(place)])
        return found != self.negated


@dataclass(frozen=True)
class ScopePath:
    """A dotted path of classes and functions. The empty path means the module."""

    text: str
    steps: tuple[tuple[str, _Qualifier | None], ...]
    _last_step_at: int = 0

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str) -> "ScopePath":
        """Parse a dotted path. Raise SpecError if it is not valid."""
        text, steps = text.strip(), []
        position = start = 0
        while position < len(text):
            step = _STEP.match(text, position)
            if step is None:
                raise SpecError(
                    f"`{text}` is not a scope",
                    hint="Write dotted names, such as `Client.fetch` or `Client.url[@url.setter]`.",
                )
            qualifier = _Qualifier.parse(step["qualifier"]) if step["qualifier"] else None
            steps.append((step["name"], qualifier))
            start, position = step.span()
        return ScopePath(text, tuple(steps), start)

    @property
    def parent(self) -> "ScopePath":
        """The scope without its last name."""
        return ScopePath.parse(self.text[: self._last_step_at].removesuffix("."))

    def resolve(self, module: cst.Module) -> list[Place]:
        """Return the definitions that the scope names.

        Raise PatchError if there are several and the scope has no `*`.
        """
        places = [Place(module)]
        for number, (name, qualifier) in enumerate(self.steps, 1):
            # `*.forward` is every such method, also that of a class inside a function.
            at_any_depth = "*" in name and number < len(self.steps)
            found = {
                place.node: place
                for outer in places
                for place in _definitions_named(name, outer, at_any_depth=at_any_depth)
            }
            places = [
                place for place in found.values() if not qualifier or qualifier.matches(place)
            ]
        if len(places) > 1 and not any("*" in name for name, _ in self.steps):
            choices = ", ".join(f"`{qualified_name(place)}`" for place in places)
            raise PatchError(
                f"the scope `{self.text}` names {len(places)} definitions",
                hint=f"Say which one with a qualifier: {choices}.",
                kind=ErrorKind.WRONG_COUNT,
                scope=self.text,
            )
        return places


def body_of(scope: Place) -> Place:
    """Return the block of a module, a class or a function."""
    return scope if isinstance(scope.node, cst.Module) else scope.child("body")


def depth_in(scope: Place, block: Place) -> int:
    """Return how many blocks deep a block is in a scope. The scope's own body is at 0."""
    body = body_of(scope).node
    depth = 0
    for place in block.lineage():
        if place.node is body:
            break
        if isinstance(place.node, Block):
            depth += 1
    return depth


def definitions_in(scope: Place) -> Iterator[Place]:
    """Yield a scope's own classes and functions, including those under `if`, `try` or `with`."""
    return _definitions_under(body_of(scope), words=())


def definitions_at(statement: Place) -> list[Place]:
    """Return the statement if it is a definition, or else those in its branches."""
    if isinstance(statement.node, Definition):
        return [statement]
    return list(_definitions_under(statement, words=()))


def _definitions_under(place: Place, words: Collection[str]) -> Iterator[Place]:
    """Yield the outermost definitions below a place. Blocks that lack a word may be skipped."""
    if lacks_words(place.node, words):
        return
    for field in block_fields(type(place.node)):
        for child in place.children(field):
            if type(child.node) in Definition.__args__:
                yield child
            elif type(child.node) is not cst.SimpleStatementLine:
                yield from _definitions_under(child, words)


def qualified_name(place: Place) -> str:
    """Return the dotted name of the scope that holds a place, with qualifiers where needed."""
    definitions = [above for above in place.lineage() if isinstance(above.node, Definition)]
    return ".".join(map(_step_for, reversed(definitions)))


def _step_for(place: Place) -> str:
    """Return a definition's name, with a qualifier if another one has the same name."""
    node = cast(Definition, place.node)
    outer = next(up for up in place.up.lineage() if isinstance(up.node, (Definition, cst.Module)))
    name = node.name.value
    same_named = [other for other in _definitions_named(name, outer) if other.node is not node]
    if not same_named:
        return name
    candidates = _qualifier_texts(place)
    for other in same_named:
        candidates += [f"not {text}" for text in _qualifier_texts(other)]
    for text in [*candidates, *sorted(_signature_texts(place), key=len)]:
        qualifier = _Qualifier.parse(text)
        if qualifier.matches(place) and not any(map(qualifier.matches, same_named)):
            return f"{name}[{text}]"
    return name


def _qualifier_texts(place: Place) -> list[str]:
    """Return a definition's decorators and the headers of the blocks around it."""
    decorators = [f"@{code_of(line.decorator)}" for line in cast(Definition, place.node).decorators]
    return decorators + [header_of(block) for block in _blocks_around(place)]


def _signature_texts(place: Place) -> Iterator[str]:
    """Yield the definition's header, then a header pattern for each of its parameters."""
    yield header_of(place)
    node = place.node
    if isinstance(node, cst.FunctionDef):
        keyword = "async def" if node.asynchronous else "def"
        for param in (*node.params.posonly_params, *node.params.params, *node.params.kwonly_params):
            bare = cst.Param(param.name, param.annotation, default=param.default, star="")
            yield f"{keyword} {node.name.value}($$$, {code_of(bare)}, $$$)"


def _blocks_around(place: Place) -> list[Place]:
    """Return the clauses whose own body holds the definition, up to its enclosing scope."""
    clauses = []
    for child in place.lineage():
        if isinstance(child.up.node, (Definition, cst.Module)):
            break
        if isinstance(child.node, Block) and child.field not in BRANCH_FIELDS:
            clauses.append(child.up)
    return clauses


def _definitions_named(name: str, scope: Place, *, at_any_depth: bool = False) -> Iterator[Place]:
    """Yield a scope's definitions with this name, in which `*` matches any text."""
    for place in _definitions_under(body_of(scope), words=name.split("*")):
        actual = cast(Definition, place.node).name.value
        if actual == name or ("*" in name and fnmatchcase(actual, name)):
            yield place
        if at_any_depth:
            yield from _definitions_named(name, place, at_any_depth=True)
