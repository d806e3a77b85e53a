"""A Python file as text, with its syntax tree and the offsets that connect the two."""

import ast
import re
from collections.abc import Collection, Hashable, Iterator
from functools import cached_property
from itertools import accumulate
from keyword import kwlist
from textwrap import dedent

from wheelmend.formats.syntax import parse_with_ast, shared_tree
from wheelmend.formats.text import encoding_of

BLANKED = "\0"  # stands for a character of a comment; Python source cannot hold it

STRING = (
    r'"""(?:[^"\\]|\\.|"(?!""))*"""'
    r"|'''(?:[^'\\]|\\.|'(?!''))*'''"
    r'|"(?:[^"\\\n]|\\.)*"'
    r"|'(?:[^'\\\n]|\\.)*'"
)
_STRING_OR_COMMENT = re.compile(rf"(?P<comment>#[^\n]*)|{STRING}", re.DOTALL)
# The fields of a compound statement that lie outside the header of its first clause.
OUTSIDE_HEADER = frozenset({"body", "orelse", "handlers", "finalbody", "cases", "decorator_list"})
LAYOUT_FIELDS = frozenset({"ctx", "kind", "type_comment"})
_WORD = re.compile(r"\w+")
_COMMON_WORDS = frozenset({*kwlist, "self", "cls"}) - {"True", "False", "None"}
_BYTE_ORDER_MARK = "\ufeff"


class SourceText:
    """The text of a Python file. The constructor raises SyntaxError if it does not parse."""

    def __init__(self, text: str) -> None:
        self.text = text
        # The planner reads the same files, as bytes. Only ASCII is the same in every encoding.
        self.tree = shared_tree(text.encode()) if text.isascii() else parse_with_ast(text)
        self.lines = lines_of(text)
        self._line_starts = [0, *accumulate(map(len, self.lines))]

    @cached_property
    def code(self) -> str:
        """The text with each comment blanked out, so that offsets stay the same."""
        return _STRING_OR_COMMENT.sub(_blank_comment, self.text)

    @cached_property
    def most_positional_arguments(self) -> dict[str, int]:
        """The most positional arguments that a call passes, by the last name of what it calls."""
        most: dict[str, int] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Call):
                name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
                most[name] = max(most.get(name, 0), len(node.args))
        return most

    def start_of(self, node: ast.AST) -> int:
        """Return the offset of a node's first character."""
        return self._offset(node.lineno, node.col_offset)  # type: ignore[attr-defined]

    def end_of(self, node: ast.AST) -> int:
        """Return the offset after a node's last character."""
        return self._offset(node.end_lineno, node.end_col_offset)  # type: ignore[attr-defined]

    def _offset(self, number: int, column: int) -> int:
        line = self.lines[number - 1]
        if not line.isascii():
            column = len(line.encode()[:column].decode())  # `ast` counts bytes
        return self._line_starts[number - 1] + column

    def line_start(self, offset: int) -> int:
        """Return the offset at which the line of this offset starts."""
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        """Return the offset at which the next line starts."""
        return self.text.find("\n", offset) + 1 or len(self.text)

    def indent_at(self, offset: int) -> str:
        """Return the indentation of the line of this offset."""
        return indent_of(self.text[self.line_start(offset) : self.line_end(offset)])

    def shifted(self, text: str, start: int, old: str, new: str) -> str:
        """Return the text that starts at this offset, with the indentation `old` made `new`.

        The lines inside a string stay as they are, unless it is a docstring.
        """
        if old == new:
            return text
        lines = []
        for line in lines_of(text):
            is_whole = start == self.line_start(start)
            can_shift = is_whole and line.strip() and start not in self._starts_inside_strings
            lines.append(new + line[len(old) :] if can_shift and line.startswith(old) else line)
            start += len(line)
        return "".join(lines)

    @cached_property
    def _starts_inside_strings(self) -> set[int]:
        starts: set[int] = set()
        todo: list[ast.AST] = [self.tree]
        while todo:
            node = todo.pop()
            if isinstance(node, ast.Constant | ast.JoinedStr):
                if node.lineno != node.end_lineno:
                    starts.update(self._line_starts_in_literals(node))
            elif not is_docstring(node):
                todo.extend(ast.iter_child_nodes(node))
        return starts

    def _line_starts_in_literals(self, node: ast.expr) -> Iterator[int]:
        for token in _STRING_OR_COMMENT.finditer(self.text, self.start_of(node), self.end_of(node)):
            for newline in re.finditer("\n", token[0]):
                yield token.start() + newline.end()


def _blank_comment(token: re.Match[str]) -> str:
    return BLANKED * len(token[0]) if token["comment"] else token[0]


def is_docstring(node: ast.AST) -> bool:
    """Return whether a node is a statement that is only a string."""
    if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Constant):
        return False
    return isinstance(node.value.value, str)


def kind_of(node: ast.AST | None) -> type:
    """Return a node's type. An annotation or `async` does not make it another kind."""
    alike: dict[type, type] = {ast.AnnAssign: ast.Assign, ast.AsyncFunctionDef: ast.FunctionDef}
    return alike.get(type(node), type(node))


def code_key(node: object, skipped: Collection[str] = ()) -> Hashable:
    """Return a value that is equal for nodes that differ only in layout and comments."""
    if isinstance(node, list):
        return tuple(map(code_key, node))
    if not isinstance(node, ast.AST):
        return node
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Constant):
        return ("constant", repr(node.value))
    if isinstance(node, ast.JoinedStr) and not _has_placeholders(node):
        return ("constant", repr("".join(ast.literal_eval(part) for part in node.values)))
    if isinstance(node, ast.Expr) and is_docstring(node):
        return _docstring_key(ast.literal_eval(node.value))
    key: list[Hashable] = [type(node)]
    for field in node._fields:
        if field not in LAYOUT_FIELDS and field not in skipped:
            key.append(code_key(getattr(node, field, None)))
    return tuple(key)


def _docstring_key(docstring: str) -> Hashable:
    """Return a docstring without its margin and the other spaces that a formatter changes."""
    first, *rest = (line.rstrip() for line in docstring.expandtabs().split("\n"))
    return ("docstring", (first + "\n" + dedent("\n".join(rest))).strip())


def _has_placeholders(node: ast.JoinedStr) -> bool:
    return not all(isinstance(part, ast.Constant) for part in node.values)


def lines_of(text: str) -> list[str]:
    """Split text at line feeds only, and keep them."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def indent_of(line: str) -> str:
    """Return the spaces and tabs that a line starts with."""
    return line[: len(line) - len(line.lstrip(" \t"))]


def comments_in(text: str) -> list[str]:
    """Return the comments in some code, without the spacing that a formatter may change."""
    if "#" not in text:
        return []
    tokens = _STRING_OR_COMMENT.finditer(text)
    return [token[0][1:].strip() for token in tokens if token["comment"]]


def words_in(text: str) -> list[str]:
    """Return the names, numbers and words of some code, without those that all code has."""
    return [word for word in _WORD.findall(text) if word not in _COMMON_WORDS]


def spliced(text: str, edits: list[tuple[int, int, str]]) -> str:
    """Return the text with each range replaced. The ranges must not overlap."""
    for start, end, replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text


def decode(content: bytes) -> str:
    """Return a Python file's text, with line feeds. Raise SyntaxError if it is not text."""
    try:
        text = content.decode(encoding_of(".py", content)).removeprefix(_BYTE_ORDER_MARK)
    except UnicodeError as error:
        raise SyntaxError(str(error)) from None
    if _has_only_crlf(content):
        text = text.replace("\r\n", "\n")
    if re.search(r"\r(?!\n)", text):
        raise SyntaxError("a line ends in a bare carriage return")
    return text if text.endswith("\n") or not text else text + "\n"


def encode(text: str, *, like: bytes) -> bytes | None:
    """Return the bytes of a Python file, with the line endings and byte order mark of another.

    Return None if the encoding that the text declares cannot hold it.
    """
    if _has_only_crlf(like):
        text = text.replace("\r\n", "\n").replace("\n", "\r\n")
    if like.startswith(_BYTE_ORDER_MARK.encode()):
        text = _BYTE_ORDER_MARK + text
    try:
        return text.encode(encoding_of(".py", text.encode(errors="replace")), "surrogateescape")
    except UnicodeError:
        return None


def _has_only_crlf(content: bytes) -> bool:
    return content.count(b"\r\n") == content.count(b"\n") > 0
