"""Signatures, and whether they accept a call."""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from wheelmend.formats.wording import counted


@dataclass(frozen=True)
class Parameter:
    name: str
    is_required: bool
    by_position: bool = True
    by_keyword: bool = True


@dataclass(frozen=True)
class Signature:
    """The parameters that a caller sees.

    Attributes:
        parameters: The named parameters, in order.
        has_args: Whether it takes `*args`.
        has_kwargs: Whether it takes `**kwargs`.
        may_absorb: If a decorator changes the arguments first: whether it may handle a keyword.
    """

    parameters: tuple[Parameter, ...]
    has_args: bool = False
    has_kwargs: bool = False
    may_absorb: Callable[[str], bool] | None = None

    @classmethod
    def of(cls, arguments: ast.arguments) -> "Signature":
        """Return the signature of a `def`, including any `self`."""
        positional = [*arguments.posonlyargs, *arguments.args]
        required = len(positional) - len(arguments.defaults)
        parameters = []
        for index, one in enumerate(positional):
            by_keyword = index >= len(arguments.posonlyargs)
            parameters.append(Parameter(one.arg, index < required, by_keyword=by_keyword))
        for one, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True):
            parameters.append(Parameter(one.arg, default is None, by_position=False))
        return cls(tuple(parameters), arguments.vararg is not None, arguments.kwarg is not None)

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    def bound(self) -> "Signature":
        """Return the signature without its first parameter, which Python passes itself."""
        has_first = self.parameters and self.parameters[0].by_position
        return replace(self, parameters=self.parameters[1:]) if has_first else self

    def __str__(self) -> str:
        def spelled(parameter: Parameter) -> str:
            return parameter.name if parameter.is_required else f"{parameter.name}=..."

        parts = [spelled(one) for one in self.parameters if one.by_position]
        keyword_only = [spelled(one) for one in self.parameters if not one.by_position]
        if self.has_args or keyword_only:
            parts.append("*args" if self.has_args else "*")
        parts += keyword_only
        if self.has_kwargs:
            parts.append("**kwargs")
        return f"({', '.join(parts)})"

    def given_by(self, call: ast.Call) -> list[str]:
        """Return the parameters that the call certainly passes, by position or by keyword."""
        positional = [one.name for one in self.parameters if one.by_position]
        by_keyword = {one.name for one in self.parameters if one.by_keyword}
        keywords = [name for name in _keywords_of(call) if name in by_keyword]
        return positional[: _count_before_star(call)] + keywords

    def rejection(self, call: ast.Call) -> str | None:
        """Return why the call raises TypeError, as the end of a sentence, or None."""
        keywords = {one.name for one in self.parameters if one.by_keyword}
        unknown = [name for name in _keywords_of(call) if name not in keywords]
        if self.may_absorb:
            unknown = [name for name in unknown if not self.may_absorb(name)]
        if unknown and not self.has_kwargs:
            return f"has no {_named('parameter', unknown)}"
        if self.may_absorb:
            return None
        limit = sum(one.by_position for one in self.parameters)
        count = sum(not isinstance(argument, ast.Starred) for argument in call.args)
        if count > limit and not self.has_args:
            return f"takes at most {counted(limit, 'positional argument')}, not {count}"
        given = self.given_by(call)
        twice = sorted({name for name in given if given.count(name) > 1})
        if twice:
            return f"gets the {_named('argument', twice)} twice"
        absent = [one.name for one in self.parameters if one.is_required and one.name not in given]
        if absent and not has_unpacking(call):
            return f"needs the {_named('argument', absent)}"
        return None

    def accepts_all_calls_of(self, other: "Signature") -> bool:
        """Return whether every call that names the other's parameters also fits this signature."""
        mine, theirs = self.parameters, other.parameters
        for own, their in zip(mine, theirs, strict=False):
            if replace(own, is_required=own.is_required or their.is_required) != their:
                return False
        if len(mine) < len(theirs):
            return self.has_args and self.has_kwargs
        has_required_extra = any(one.is_required for one in mine[len(theirs) :])
        return not has_required_extra and self.has_kwargs >= other.has_kwargs


def has_unpacking(call: ast.Call) -> bool:
    """Return whether the call has a `*` or `**` argument."""
    has_star = _count_before_star(call) < len(call.args)
    return has_star or any(keyword.arg is None for keyword in call.keywords)


def _count_before_star(call: ast.Call) -> int:
    for count, argument in enumerate(call.args):
        if isinstance(argument, ast.Starred):
            return count
    return len(call.args)


def _keywords_of(call: ast.Call) -> list[str]:
    return [keyword.arg for keyword in call.keywords if keyword.arg]


def _named(noun: str, names: Sequence[str]) -> str:
    plural = "s" if len(names) > 1 else ""
    return f"{noun}{plural} {', '.join(f'`{name}`' for name in names)}"
