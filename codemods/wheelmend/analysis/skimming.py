"""Reads a dependency without parsing all of it. Most of its text is never looked into.

An outline leaves out the bodies of functions until they are needed. The searches read strings and
comments as code, so the parsed module has the last word. Each of their regular expressions starts
with fixed text, which makes it many times faster.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from wheelmend.formats.syntax import FunctionNode, parse_with_ast
from wheelmend.formats.text import to_text

_FUNCTION = re.compile(
    rb"\n(?P<indent>(?: {4})?)(?:async )?def (?P<name>\w+)"
    rb"\([^()]*(?:\([^()]*\)[^()]*)*\)(?: -> [^:]*)?:\n"
    rb"(?P<body>(?:\n*(?:(?P=indent) |#)[^\n]*(?=\n)\n?)+)(?<=\n)"
)
# These bodies say which names a module or a class has, so they are always read.
_ALWAYS_READ = (b"__getattr__", b"__init_subclass__")
# A name that is called or passed on, but not through `self.` or `super().`.
_USE = rb"%(name)s(?<!\w%(name)s)(?<!def %(name)s)(?<!self\.%(name)s)(?<!super\(\)\.%(name)s)[(,)]"
_BRACKET = re.compile(rb"[()]")
_NAME = rb"([\w\x80-\xff]+)"
_KEYWORD_VALUE = re.compile(rb"=(?:[\w.()]*\.)?%s[,)]" % _NAME)
_BEFORE_BRACKET = re.compile(rb"\(%s" % _NAME)  # for reversed text
_WRITES_ITS_GLOBALS = rb"""(?mx)
    (globals|vars|locals)\(\) ( \[[^\]\n]*\]+\s*=[^=] | \.(update|setdefault) )  # writes to them
    | (globals|vars)\(\) ( \s*[,)] | \s*\n )                # hands them on
    | ^[ \t]{0,4} (\w+\s*=\s*)? locals\(\)                   # the same, at the top level
    | ^\s*exec\( | \bglobal_enum\b
    | sys\.modules\[__name__\] | ^\w[\w.]*\(\s*__name__\s*,  # hands on the module or its name
"""
_SIGNS_OF_WRITING = (
    *(b"globals()", b"locals()", b"vars()", b"exec(", b"global_enum"),
    *(b"__name__]", b"__name__,"),
)
_READS_ITS_GLOBALS = rb"\bin\s+globals\(\)|(list|sorted|set|dir|tuple)\(globals\(\)"
_CLASS = re.compile(rb"class %s(?:\[[^]]*\])?\(([^:]*)\):" % _NAME)
_ALIAS = re.compile(rb" as ([A-Z_]\w*)")
_CHANGES_ALL = re.compile(rb"__all__\s*(?:\+?=|:|,|\.\w+\(|\[)")
_LISTS_ALL = re.compile(rb"(?m)^__all__(?::.*?)? = (\[[^]]*\]|\([^)]*\))\s*(?:#.*)?$")


@dataclass
class Outline:
    """A module's tree. `bodies` holds the text of each body that is left out, by its last line."""

    tree: ast.Module
    bodies: dict[int, bytes] = field(default_factory=dict)

    @classmethod
    def parse(cls, source: bytes) -> "Outline":
        """Return the outline, or the whole tree if the text cannot be cut. Raise SyntaxError."""
        pieces, bodies = [], {}
        position, line = 0, 0
        while match := _FUNCTION.search(source, max(position - 1, 0)):
            start, end = match.span("body")
            body = match["body"]
            line += source.count(b"\n", position, end)
            if _can_be_left_out(match["name"], body):
                bodies[line] = body
                # The stand-in takes the last line, so that every node keeps its lines.
                body = b"\n" * (body.count(b"\n") - 1) + match["indent"] + b" ...\n"
            pieces += [source[position:start], body]
            position = end
        with suppress(SyntaxError):
            return cls(parse_with_ast(b"".join([*pieces, source[position:]])), bodies)
        return cls(parse_with_ast(source))

    def complete(self, function: FunctionNode) -> None:
        """Give a function its real body, if that was left out."""
        body = self.bodies.pop(function.end_lineno or 0, None)
        if body is not None:
            lines_above = (function.end_lineno or 0) - body.count(b"\n")
            with suppress(SyntaxError):
                block = parse_with_ast(b"\n" * (lines_above - 1) + b"if 1:\n" + body).body[0]
                function.body = getattr(block, "body", function.body)


def _can_be_left_out(name: bytes, body: bytes) -> bool:
    ends_inside_string = body.count(b'"""') % 2 or body.count(b"'''") % 2
    return not (ends_inside_string or name in _ALWAYS_READ or b"global " in body)


def defined_names(source: bytes) -> set[bytes]:
    """Return the names of all functions and classes, and every word outside the functions."""

    def unless_local(function: re.Match[bytes]) -> bytes:
        return b"" if _can_be_left_out(function["name"], function["body"]) else function[0]

    definitions = re.findall(rb"def %s" % _NAME, source) + re.findall(rb"class %s" % _NAME, source)
    return {*definitions, *re.findall(_NAME, _FUNCTION.sub(unless_local, source))}


def heirs_in(source: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield each class with each word of its bases, and each alias with the name that it has."""
    for name, bases in _CLASS.findall(source):
        yield from ((name, base) for base in re.findall(_NAME, bases))
    for alias in _ALIAS.finditer(source):
        line = source[source.rfind(b"\n", 0, alias.start()) + 1 : alias.start()]
        yield from ((alias[1], name) for name in re.findall(_NAME, line)[-1:])


def listed_names(source: bytes) -> set[str] | None:
    """Return the names in a module's `__all__`, if that is one list of plain strings."""
    if len(_CHANGES_ALL.findall(source)) == 1 and (listed := _LISTS_ALL.search(source)):
        with suppress(SyntaxError, ValueError, TypeError):
            return set(ast.literal_eval(to_text(listed[1])))
    return None


def writes_its_globals(source: bytes) -> bool:
    """Return whether a module may bind names through `globals()`, `exec` or the like."""
    if not any(word in source for word in _SIGNS_OF_WRITING):  # much faster than the full search
        return False
    return re.search(_WRITES_ITS_GLOBALS, re.sub(_READS_ITS_GLOBALS, b"", source)) is not None


def used_functions(source: bytes) -> set[bytes]:
    """Return the names that a bracket follows, or that end the value of a keyword argument."""
    called = b" ".join(_BEFORE_BRACKET.findall(source[::-1]))[::-1].split()
    return {*called, *_KEYWORD_VALUE.findall(source)}


def uses_in(source: bytes, name: str) -> list[ast.Call | None]:
    """Return each call of this name, parsed alone. None stands for any other possible use."""
    uses = re.finditer(_USE % {b"name": name.encode()}, source)
    return [_call_at(use) if use[0].endswith(b"(") else None for use in uses]


def _call_at(use: re.Match[bytes]) -> ast.Call | None:
    """Return the call that starts here, or None if a bracket in a string or comment misleads."""
    depth = 1
    for bracket in _BRACKET.finditer(use.string, use.end()):
        depth += 1 if bracket[0] == b"(" else -1
        if depth == 0:
            return _as_call(use.string[use.start() : bracket.end()])
    return None


def _as_call(text: bytes) -> ast.Call | None:
    try:
        statements = parse_with_ast(text).body
    except SyntaxError:
        return None
    match statements:
        case [ast.Expr(ast.Call(func=ast.Name()) as call)]:
            return call
    return None
