"""Finds what broke, by comparing runs of a type checker.

Nearly all that ty says about untyped code is noise. What it says about one version of the code,
and about no other, is not.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from wheelmend.analysis.names import attribute_uses, attributes_defined
from wheelmend.analysis.packages import Module, Package
from wheelmend.analysis.scopes import Scope
from wheelmend.auditing.moves import similar_module, where_it_went
from wheelmend.auditing.signatures import Signature
from wheelmend.formats.syntax import last_name, shared_tree
from wheelmend.formats.text import to_text

_QUOTED = re.compile(r"`([^`]*)`")
_WORD = re.compile(rb"\w+")
_TYPE_OF_SELF = re.compile(r"Object of type `Self@\w+`")
_CLASS_NAME = re.compile(r"\b[A-Z]\w*")
_STRING_OF_A_WORD = re.compile(rb"""["'](\w+)["']""")


class Kind(Enum):
    """What broke. All but the last fail for certain if their line is reached."""

    MODULE = auto()
    MEMBER = auto()  # of a module
    NAME = auto()
    ATTRIBUTE = auto()  # of a class or an instance
    CALL = auto()
    COROUTINE = auto()  # that is not awaited
    OVERRIDE = auto()
    FOR_REVIEW = auto()  # such as a value that may now be None


KINDS = {
    "import-not-found": Kind.MODULE,
    "missing-module-member": Kind.MEMBER,
    "unresolved-reference": Kind.NAME,
    "missing-attribute": Kind.ATTRIBUTE,
    "missing-argument": Kind.CALL,
    "unknown-argument": Kind.CALL,
    "too-many-positional-arguments": Kind.CALL,
    "parameter-already-assigned": Kind.CALL,
    "positional-only-parameter-as-kwarg": Kind.CALL,
    "unused-coroutine": Kind.COROUTINE,
    "incompatible-method-override": Kind.OVERRIDE,
}
"""The rules of ty that can mean a certain failure."""


class Diagnostic(NamedTuple):
    """What ty says about the code between two places, each a line and a column from 1."""

    rule: str
    path: str
    start: tuple[int, int]
    end: tuple[int, int]
    message: str


@dataclass(frozen=True)
class Breakage:
    """Something that is wrong with one version of some code, and with no other.

    Attributes:
        name: What is missing, or the function that is called or overridden. It may be empty.
        instead: A sentence with the name's new home or signature, if there is one.
    """

    kind: Kind
    path: str
    line: int
    name: str
    message: str
    instead: str = ""

    @property
    def is_certain(self) -> bool:
        return self.kind is not Kind.FOR_REVIEW


@dataclass(frozen=True)
class Code:
    """A package with all that it can import. With `paths`, only those files are checked."""

    package: Package
    dependencies: Sequence[Package] = ()
    paths: Collection[str] | None = None
    _mentions: dict[str, list[Module]] = field(default_factory=dict, compare=False)

    @property
    def packages(self) -> list[Package]:
        return [self.package, *self.dependencies]

    @cached_property
    def checked(self) -> list[Module]:
        """The modules to report on."""
        modules = [module for module in self.package.modules.values() if module.source]
        return [module for module in modules if self.paths is None or module.path in self.paths]

    @cached_property
    def by_path(self) -> dict[str, Module]:
        return {module.path: module for module in self.checked}

    def mentioning(self, word: str) -> list[Module]:
        """Return the modules whose text has this whole word."""
        if word not in self._mentions:
            likely = (module for package in self.packages for module in package.mentioning(word))
            self._mentions[word] = [module for module in likely if module.mentions(word)]
        return self._mentions[word]

    def owners_of(self, attribute: str) -> Iterator[Scope]:
        """Yield the classes that define an attribute."""
        for module in self.mentioning(attribute):
            yield from (cls for cls in _classes_in(module) if _defines(cls, attribute))

    def has_subclass_with(self, attribute: str, base: str) -> bool:
        """Return whether a class that names this base defines an attribute."""
        header = rb"class\s+\w+(?:\[[^]]*\])?\s*\([^:]*\b%s\b" % base.encode()
        for module in self.mentioning(attribute):
            for scope in _classes_in(module) if module.matches(header) else ():
                bases = map(last_name, getattr(scope.node, "bases", ()))
                if base in bases and _defines(scope, attribute):
                    return True
        return False

    def function(self, qualname: str) -> Scope | None:
        """Return the function with a name such as `Engine.step`, unless there are several."""
        found = [
            scope
            for module in self.mentioning(qualname.partition(".")[0])
            if module.mentions(f"def {qualname.rpartition('.')[2]}") and module.scope
            for scope in module.scope.walk()
            if scope.qualname == qualname and scope.is_function
        ]
        return found[0] if len(found) == 1 else None


TypeCheck = Callable[[Code], list[Diagnostic]]


def compare(code: Code, others: Sequence[Code], type_check: TypeCheck) -> list[Breakage]:
    """Return what is wrong with some code and with none of its other versions, by file and line.

    The versions may have the same code at other lines, and in other files.
    """
    remarks = [_Remark(diagnostic, code) for diagnostic in type_check(code)]
    for other in others:
        if remarks:
            remarks = _without(remarks, [_Remark(known, other) for known in type_check(other)])
    found = [remark.breakage(others) for remark in remarks]
    reported = {(broken.path, broken.line, broken.name) for broken in found if broken.is_certain}
    lost = _attributes_found_nowhere(code, others)
    found += [broken for broken in lost if (broken.path, broken.line, broken.name) not in reported]
    return sorted(found, key=lambda broken: (broken.path, broken.line))


@dataclass(frozen=True)
class _Remark:
    """A diagnostic, with the code that it is about."""

    diagnostic: Diagnostic
    code: Code

    @cached_property
    def lines(self) -> list[str]:
        _, path, (first, _), (last, _), _ = self.diagnostic
        return list(map(to_text, self.code.by_path[path].lines[first - 1 : last]))

    @cached_property
    def text(self) -> str:
        """The code that it marks, without spaces."""
        lines = self.lines.copy() or [""]
        lines[-1] = lines[-1][: self.diagnostic.end[1] - 1]
        lines[0] = lines[0][self.diagnostic.start[1] - 1 :]
        return "".join("".join(lines).split())

    @cached_property
    def may_be_a_subclass(self) -> bool:
        """Whether a missing attribute is one that a subclass has, so that the line may work.

        def trim(cache: Cache):
            cache.key_cache.pop()  # a DynamicCache has that
        """
        rule, *_, message = self.diagnostic
        if KINDS.get(rule) is not Kind.ATTRIBUTE or "has no attribute" not in message:
            return False
        kind, *_, attribute = _QUOTED.findall(message)
        return any(
            self.code.has_subclass_with(attribute, base) for base in _CLASS_NAME.findall(kind)
        )

    @property
    def cause(self) -> Hashable:
        """What stays the same when its line moves, or the name of a type in it changes."""
        rule = self.diagnostic.rule
        subject = self.diagnostic.message if KINDS.get(rule) is Kind.CALL else self.text
        return rule, subject, self.may_be_a_subclass

    @property
    def place(self) -> Hashable:
        return self.cause, self.diagnostic.path, "".join(self.lines[:1]).strip()

    def breakage(self, others: Sequence[Code]) -> Breakage:
        rule, path, (line, _), _, message = self.diagnostic
        kind, name, instead = KINDS.get(rule, Kind.FOR_REVIEW), "", ""
        if kind is Kind.ATTRIBUTE and message.startswith("Module"):
            kind = Kind.MEMBER
        if kind is not Kind.FOR_REVIEW and kind is not Kind.COROUTINE:
            name = str(["", *_QUOTED.findall(message)][-1])  # ty names it last
            instead = _instead(kind, name, self.code)
        if (kind is Kind.ATTRIBUTE and not self._is_lost(name, others)) or (
            kind is Kind.OVERRIDE and self._takes_the_calls_of(name)
        ):
            kind = Kind.FOR_REVIEW
        return Breakage(kind, path, line, name, _TYPE_OF_SELF.sub("`self`", message), instead)

    def _is_lost(self, attribute: str, others: Sequence[Code]) -> bool:
        """Return whether the line reads an attribute that a class had, and no longer has.

        ty also complains of an assignment, of a read under `hasattr`, and of what is set from
        outside once `def make()` becomes `def make() -> Model`. Those lines may well work.
        """
        message = self.diagnostic.message
        if "has no attribute" not in message or "<Protocol with members" in message:
            return False
        if self.may_be_a_subclass:
            return False
        owners = {owner.qualname for owner in self.code.owners_of(attribute)}
        before = (owner for other in others for owner in other.owners_of(attribute))
        return any(owner.qualname not in owners for owner in before)

    def _takes_the_calls_of(self, overridden: str) -> bool:
        """Return whether an override differs only in its types, as far as can be known."""
        path, line = self.diagnostic.path, self.diagnostic.start[0]
        top = self.code.by_path[path].scope
        own = next((scope for scope in top.walk() if scope.line == line), None) if top else None
        original = self.code.function(overridden)
        if not own or not own.is_function or not original:
            return True
        return Signature.of(own.parameters).accepts_all_calls_of(Signature.of(original.parameters))


def _without(remarks: list[_Remark], known: list[_Remark]) -> list[_Remark]:
    """Return the remarks that are not known: at the same place or, failing that, at another."""
    for key in (lambda remark: remark.place, lambda remark: remark.cause):
        remarks, known = _unmatched(remarks, known, key), _unmatched(known, remarks, key)
    return remarks


def _unmatched(
    remarks: list[_Remark], others: list[_Remark], key: Callable[[_Remark], Hashable]
) -> list[_Remark]:
    left = Counter(map(key, others))
    unmatched = []
    for remark in remarks:
        left[key(remark)] -= 1
        if left[key(remark)] < 0:
            unmatched.append(remark)
    return unmatched


def _instead(kind: Kind, name: str, code: Code) -> str:
    """Return a sentence with the new home or the signature of a name, or ""."""
    if kind in (Kind.CALL, Kind.OVERRIDE):
        function = code.function(name)
        return f"It is now `{name}{Signature.of(function.parameters)}`." if function else ""
    if kind is Kind.ATTRIBUTE:
        owners = {owner.qualname for owner in code.owners_of(name)}
        return f"Only `{owners.pop()}` has `{name}` now." if len(owners) == 1 else ""
    if kind is Kind.MODULE:
        top = name.partition(".")[0]
        packages = [package for package in code.packages if top in package.modules]
        return similar_module(name, packages[0]) if packages else ""
    mentions = (package for package in code.packages[::-1] if any(package.mentioning(name)))
    return where_it_went(name, None, next(mentions, code.package))


def _attributes_found_nowhere(code: Code, others: Sequence[Code]) -> Iterator[Breakage]:
    """Yield each use of an attribute that a class of another version had, and nothing has now.

    ty allows any attribute on a class with a base that it cannot see:

        class Model(torch.nn.Module):
            def forward(self): self.get_head_mask()
    """
    checked = [(module, shared_tree(module.source)) for module in code.checked if _parses(module)]
    uses = [(module.path, use) for module, tree in checked for use in attribute_uses(tree)]
    names = {use.name.encode() for _, use in uses}
    for module, tree in checked:
        names -= {name.encode() for name in attributes_defined(tree)}
        names -= set(_STRING_OF_A_WORD.findall(module.source))  # as in `hasattr` or `setattr`
    own = set(code.checked)
    for package in code.packages:
        for module in package.modules.values():
            if names and module not in own:
                names = names.difference(_WORD.findall(module.source))
    lost = {name for name in map(bytes.decode, names) if _was_defined(name, others)}
    for path, (owner, name, line) in uses:
        if name in lost:
            # `frame.plot` may be another library's. `runner.seq_lens_np` hardly is.
            is_certain = owner in ("self", "cls") or "_" in name
            kind = Kind.ATTRIBUTE if is_certain else Kind.FOR_REVIEW
            yield Breakage(kind, path, line, name, f"No class has the attribute `{name}` any more")


def _was_defined(attribute: str, versions: Sequence[Code]) -> bool:
    """Return whether a version defines an attribute, and none uses it without that."""
    is_used = False
    for version in versions:
        if version.mentioning(attribute):
            if not any(version.owners_of(attribute)):
                return False
            is_used = True
    return is_used


def _classes_in(module: Module) -> list[Scope]:
    return [scope for scope in module.scope.walk() if scope.is_class] if module.scope else []


def _defines(cls: Scope, attribute: str) -> bool:
    if attribute in cls.bindings:
        return True
    lines = cls.module.self_assignments.get(attribute, ())
    return any(cls.line <= line <= getattr(cls.node, "end_lineno", 0) for line in lines)


def _parses(module: Module) -> bool:
    try:
        shared_tree(module.source)
    except SyntaxError:
        return False
    return True
