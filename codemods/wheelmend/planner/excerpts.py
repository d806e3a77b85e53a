"""Cuts the unchanged functions out of two versions of a file, so that checks read only the rest."""

import ast
import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import NamedTuple, TypeVar

from wheelmend.formats.syntax import FunctionNode, parse_with_ast
from wheelmend.formats.text import encoding_of
from wheelmend.planner.bindings import Definition, SourceFile

Node = TypeVar("Node", bound=ast.AST)

_FEWEST_LINES = 3  # leaving out a shorter body saves nothing
_STUB = "the body at line "
_DECLARATIONS = (b"global", b"nonlocal")  # they reach outside the function
_MARGIN_OF_NEXT_CODE = re.compile(rb"(?:[ \t]*(?:#.*)?\r?\n)*([ \t]*)")


class Excerpts(NamedTuple):
    """Two versions of a file, with a stub for the body of each function that both have.

    Attributes:
        old: The old version.
        new: The new version.
        left_out: The text of those bodies.
    """

    old: SourceFile
    new: SourceFile
    left_out: bytes


class _Body(NamedTuple):
    """A function's lines from its first statement on. `rows` are their indexes in the old file."""

    header: bytes
    text: bytes
    margin: bytes
    rows: slice

    @property
    def label(self) -> str:
        """The string that stands for it. No two bodies have the same one."""
        return f"{_STUB}{self.rows.start}"

    @property
    def stub(self) -> list[bytes]:
        """Its replacement: blank lines and then its label, so that no line number changes."""
        blank = [b"\n"] * (self.rows.stop - self.rows.start - 1)
        return [*blank, self.margin + f'"{self.label}"\n'.encode()]

    def offset_in(self, source: bytes, start: int) -> int | None:
        """Return where it stands in another text, below its header and with nothing added to it."""
        found = source.find(self.header + self.text, start)
        offset = found + len(self.header)
        below = _MARGIN_OF_NEXT_CODE.match(source, offset + len(self.text))
        goes_on = below is not None and below[1].startswith(self.margin)
        return None if found < 0 or goes_on else offset


def excerpts_of(old: bytes, old_tree: ast.Module, new: bytes) -> Excerpts | None:
    """Return the excerpts, or None if they cannot stand for the files. Raise SyntaxError.

    The new file is searched as text, so it is never parsed whole. Its excerpt then shows whether
    each text that was found is still the body of a function, and not part of a string.
    """
    old_lines = old.splitlines(keepends=True)
    bodies: dict[ast.AST, _Body] = {}
    new_pieces, position = [], 0
    for _owners, function in _functions_in(old_tree.body):
        body = _body_of(function, old_lines)
        offset = body and body.offset_in(new, position)
        if body and offset:
            bodies[function] = body
            new_pieces += [new[position:offset], *body.stub]
            position = offset + len(body.text)
    if not bodies or encoding_of(".py", old) != encoding_of(".py", new):
        return None
    for body in bodies.values():
        old_lines[body.rows] = body.stub
    before = SourceFile(_with_stubs(old_tree, bodies), b"".join(old_lines).splitlines())
    excerpt = b"".join([*new_pieces, new[position:]])
    after = SourceFile(parse_with_ast(excerpt), excerpt.splitlines())
    if list(_stubs_in(before.tree)) != list(_stubs_in(after.tree)):
        return None
    return Excerpts(before, after, b"".join(body.text for body in bodies.values()))


def _functions_in(
    block: Sequence[ast.stmt], owners: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], FunctionNode]]:
    """Yield the plain functions and methods, with the type parameters of the classes around."""
    for node in block:
        if isinstance(node, FunctionNode):
            yield owners, node
        elif isinstance(node, ast.ClassDef):
            parameters = ", ".join(map(ast.unparse, getattr(node, "type_params", ())))
            yield from _functions_in(node.body, (*owners, parameters))


def _body_of(function: FunctionNode, lines: Sequence[bytes]) -> _Body | None:
    """Return a function's body if it has whole lines to itself, and can be left out."""
    first = function.body[0]
    rows = slice(first.lineno - 1, function.end_lineno)
    text, margin = b"".join(lines[rows]), lines[rows.start][: first.col_offset]
    if not margin.isspace() or isinstance(first, Definition) or text.count(b"\n") < _FEWEST_LINES:
        return None
    if not text.endswith(b"\n") or text.rstrip().endswith(b"\\"):
        return None
    if any(word in text and re.search(rb"\b%s\b" % word, text) for word in _DECLARATIONS):
        return None
    return _Body(b"".join(lines[function.lineno - 1 : rows.start]), text, margin, rows)


def _with_stubs(node: Node, bodies: Mapping[ast.AST, _Body]) -> Node:
    """Return a copy of the old tree in which these functions have their stubs."""
    if not isinstance(node, ast.Module | Definition):
        return node
    stubbed = copy(node)
    if node in bodies:
        line = bodies[node].rows.stop
        stub = ast.Expr(ast.Constant(bodies[node].label), lineno=line, end_lineno=line)
        stubbed.body = [ast.fix_missing_locations(stub)]
    else:
        stubbed.body = [_with_stubs(inner, bodies) for inner in node.body]
    return stubbed


def _stubs_in(tree: ast.Module) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each stub that is the whole body of a function, with the classes around it."""
    for owners, function in _functions_in(tree.body):
        match function.body:
            case [ast.Expr(ast.Constant(str(text)))] if text.startswith(_STUB):
                yield owners, text
