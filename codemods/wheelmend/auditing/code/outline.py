"""Parses a module without the bodies of its functions, which are parsed when they are needed.

Most of a dependency's text is function bodies, and the audit looks into few of them.
"""

import ast
import re
from contextlib import suppress
from dataclasses import dataclass, field

from wheelmend.formats.syntax import FunctionNode, parse_with_ast

_FUNCTION = re.compile(
    rb"\n(?P<indent>(?: {4})?)(?:async )?def (?P<name>\w+)"
    rb"\([^()]*(?:\([^()]*\)[^()]*)*\)(?: -> [^:]*)?:\n"
    rb"(?P<body>(?:\n*(?:(?P=indent) |#)[^\n]*(?=\n)\n?)+)(?<=\n)"
)
# These bodies say which names a module or a class has, so they are always read.
_ALWAYS_READ = (b"__getattr__", b"__init_subclass__")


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
