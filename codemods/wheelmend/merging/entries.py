"""Splits a file into a tree of whole lines: statements, their clauses, and comments."""

import ast
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property, lru_cache
from itertools import pairwise

from wheelmend.analysis.scopes import Definition
from wheelmend.formats.imports import ImportedName
from wheelmend.merging.sequences import Element, versions_in
from wheelmend.merging.source import (
    BLANKED,
    OUTSIDE_HEADER,
    SourceText,
    code_key,
    comments_in,
    decode,
    kind_of,
    words_in,
)

Import = ast.Import | ast.ImportFrom

_CODE = re.compile(rf"[^\s{BLANKED};\\]")
_KEYWORD = re.compile(r"\w*")
_REPEATABLE_CLAUSES = ("if", "except", "case")
_ACCESSORS = ("setter", "deleter")


class Role(Enum):
    """What an entry is. A module holds statements, and a compound statement holds clauses."""

    MODULE = auto()
    SIMPLE = auto()
    COMPOUND = auto()
    DECORATOR = auto()
    CLAUSE = auto()  # a header, such as `else:` or `def f():`, and the statements below it
    COMMENT = auto()


class Entry(Element):
    """A statement, a clause, a decorator or a comment.

    Attributes:
        node: Its syntax. A clause has the node that holds its header, if it has more than a word.
        start: The offset of its first character, after the indentation.
        end: The offset after its last line, or before a semicolon.
        indent: The indentation of its block.
        body: The statements of a clause or a module.
    """

    def __init__(
        self,
        source: SourceText,
        role: Role,
        node: ast.AST | None,
        span: tuple[int, int],
        parent: "Entry | None" = None,
        body: Sequence[ast.AST] = (),
    ) -> None:
        self.source, self.role, self.node, self.parent, self.body = source, role, node, parent, body
        self.start, self.end = span
        self.indent = source.indent_at(self.start) if parent else ""
        self.previous: Entry | None = None
        self.is_comment = role is Role.COMMENT
        self.is_leaf = role not in (Role.MODULE, Role.COMPOUND, Role.CLAUSE)
        self.kind = _kind_of(self)
        if role in (Role.SIMPLE, Role.COMPOUND):
            self._classify()
        elif role is Role.CLAUSE and self.kind not in _REPEATABLE_CLAUSES:
            self.name = self.kind

    def _classify(self) -> None:
        """Set what identifies a statement, and whether its place matters."""
        node = self.node
        is_declared = self.parent is not None and self.parent.holds_declarations
        if isinstance(node, Definition):
            accessors = [getattr(decorator, "attr", "") for decorator in node.decorator_list]
            self.name = (node.name, *(name for name in accessors if name in _ACCESSORS))
            self.is_unordered, self.rank = is_declared, (4, "")
        elif isinstance(node, Import):
            self.is_unordered, self.rank = True, _import_rank(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and is_declared:
            target = _target_of(node)
            if isinstance(target, ast.Name):
                # A dataclass needs its fields without a default first.
                self.is_unordered, self.rank = True, (3 if node.value else 2, "")

    @property
    def holds_declarations(self) -> bool:
        """Whether this is a module or the body of a class."""
        return isinstance(self.node, ast.Module | ast.ClassDef)

    @property
    def depth(self) -> int:
        """How many entries it is inside."""
        return self.parent.depth + 1 if self.parent else 0

    @property
    def line_start(self) -> int:
        """The offset of its first line."""
        return self.source.line_start(self.start)

    @property
    def is_whole_lines(self) -> bool:
        """Whether it shares no line with other code, as in `if a: b` or `a; b`."""
        text = self.source.text
        return not text[self.line_start : self.start].strip() and text[self.end - 1] == "\n"

    def header(self, indent: str) -> str:
        """Return the lines of a leaf, or of a clause's header, with this indentation."""
        return self.lines_up_to(self.header_end, indent)

    @property
    def inner_indent(self) -> str:
        """How much further its children are indented."""
        return self.children[0].indent.removeprefix(self.indent) if self.children else ""

    @cached_property
    def text(self) -> str:
        return self.lines_up_to(self.end, self.indent)

    def lines_up_to(self, end: int, indent: str) -> str:
        """Return its text up to an offset, as whole lines with this indentation."""
        source, start = self.source, self.line_start
        if source.text[start : self.start].strip():
            text = indent + source.text[self.start : end]
        else:
            text = source.shifted(source.text[start:end], start, self.indent, indent)
        return text if text.endswith("\n") else text + "\n"

    @cached_property
    def header_end(self) -> int:
        """The offset after a clause's header line. For a leaf, it is its end."""
        if self.role is not Role.CLAUSE:
            return self.end if self.is_leaf else self.start
        first = _start_of(self.source, self.body[0])
        colon = self.source.code.rindex(":", self.start, first)
        line_end = self.source.line_end(colon)
        return line_end if line_end <= first else colon + 1

    @cached_property
    def key(self) -> Hashable:
        if self.role is Role.COMMENT:
            return ("#", *comments_in(self.text))
        if self.role is Role.CLAUSE:
            return (self.head, code_key(list(self.body)))
        return code_key(self.node)

    @cached_property
    def head(self) -> Hashable:
        node = self.node
        if not self.is_leaf:
            return (self.kind, code_key(node, OUTSIDE_HEADER))
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
            return code_key(_target_of(node))
        if isinstance(node, ast.ImportFrom):
            return (node.level, node.module)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return "docstring"
        call = node.value if isinstance(node, ast.Expr) else node
        if isinstance(call, ast.Call):
            return code_key(call.func)
        return "return" if isinstance(node, ast.Return) else None

    @cached_property
    def body_key(self) -> Hashable:
        return None if self.is_leaf else code_key(getattr(self.node, "body", None))

    @cached_property
    def words(self) -> Counter[str]:
        if isinstance(self.node, Import):
            return Counter(alias.asname or alias.name for alias in self.node.names)
        if self.is_comment:
            return Counter(words_in(self.text))
        return Counter(words_in(self.source.code[self.start : self.end]))

    @property
    def body_words(self) -> Counter[str]:
        """The words below a clause's header."""
        return Counter(words_in(self.source.code[self.header_end : self.end]))

    def is_same(self, other: Element) -> bool:
        if self.text == other.text:
            return True
        return self.key == other.key and _remarks(self.text) == _remarks(other.text)

    def encloses(self, other: Element) -> bool:
        if self.is_leaf or self.role is Role.CLAUSE:
            return False
        return any(inner.head == other.head for inner in self.descendants())

    def descendants(self) -> Iterator["Entry"]:
        """Yield the entries inside this one, in the order of the file."""
        for child in self.children:
            yield child
            yield from child.descendants()

    @cached_property
    def scope(self) -> str:
        """The dotted name of this definition, or of the one around this statement."""
        outer = self.parent.scope if self.parent else ""
        if self.role is Role.COMPOUND and isinstance(self.node, Definition):
            return f"{outer}.{self.node.name}".lstrip(".")
        return outer

    @cached_property
    def children(self) -> list["Entry"]:
        """The entries directly inside this one, with the comments between them."""
        if self.is_leaf:
            return []
        code = list(self._clauses() if self.role is Role.COMPOUND else self._statements())
        indent = code[0].indent if code else ""
        if self.role is Role.CLAUSE and self.source.text[self.header_end - 1] != "\n":
            indent = self.indent + "    "
        children: list[Entry] = []
        position = self.header_end if self.role is Role.CLAUSE else self.line_start
        for entry in code:
            children += [*self._comments(position, entry.line_start), entry]
            position = entry.end
        children += self._comments(position, self.end)
        position = self.header_end
        for child in children:
            child.indent = indent
            child.gap_above = self.source.text[position : max(child.line_start, position)]
            position = child.end
        for above, below in pairwise(children):
            if below.gap_above.strip():
                below.gap_above = ""  # a semicolon
            above.gap_below, below.previous = below.gap_above, above
            if above.kind is ast.Assign and above.is_unordered and below.head == "docstring":
                # It documents that attribute, and goes where that goes.
                below.is_unordered = below.is_trailer = True
                below.key, below.rank = (below.key, above.head), above.rank
        return children

    def _comments(self, start: int, end: int) -> Iterator["Entry"]:
        for line in re.compile(r"#.*\n").finditer(self.source.text, start, max(start, end)):
            yield Entry(self.source, Role.COMMENT, None, line.span(), self)

    def _statements(self) -> Iterator["Entry"]:
        source = self.source
        starts = [_start_of(source, node) for node in self.body]
        for node, start, limit in zip(self.body, starts, [*starts[1:], self.end], strict=False):
            if hasattr(node, "body") or isinstance(node, ast.Match):
                yield Entry(source, Role.COMPOUND, node, (start, self._end(node, start)), self)
            else:
                end = source.line_end(source.end_of(node))
                span = (start, end if end <= limit else source.end_of(node))
                yield Entry(source, Role.SIMPLE, node, span, self)

    def _clauses(self) -> Iterator["Entry"]:
        source, start = self.source, self.start
        for decorator in getattr(self.node, "decorator_list", ()):
            end = _logical_line_end(source, start, decorator)
            yield Entry(source, Role.DECORATOR, decorator, (start, end), self)
            start = _next_code(source, end)
        for node, body in _blocks_of(source, self.node):
            end = self._end(body[-1], start)
            yield Entry(source, Role.CLAUSE, node, (start, end), self, body)
            start = _next_code(source, end)

    def _end(self, last: ast.AST, start: int) -> int:
        """Return where a block ends: after its last node, and the comments indented under it."""
        source = self.source
        last = last.body[-1] if isinstance(last, ast.match_case) else last
        end = position = source.line_end(source.end_of(last) - 1)
        margin = len(source.indent_at(start))
        while position < len(source.text):
            line = source.text[position : source.line_end(position)]
            if line.strip():
                if not line.lstrip().startswith("#") or len(source.indent_at(position)) <= margin:
                    break
                end = position + len(line)
            position += len(line)
        return end


@lru_cache(maxsize=64)  # the steps of a merge ask for the same few versions of a file
def module_of(text: str) -> Entry:
    """Return the entry for a whole file. Raise SyntaxError if it does not parse."""
    source = SourceText(text)
    return Entry(source, Role.MODULE, source.tree, (0, len(text)), body=source.tree.body)


def parsed(text: str | bytes) -> Entry | None:
    """Return the entry for a whole file, or None if this Python cannot parse it."""
    try:
        return module_of(text if isinstance(text, str) else decode(text))
    except SyntaxError:
        return None


def imported_names(nodes: Iterable[ast.AST | None]) -> list[ImportedName]:
    """Return what the imports among these nodes import."""
    names = []
    for node in nodes:
        if isinstance(node, Import):
            module = None
            if isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
            names += [ImportedName(module, alias.name, alias.asname) for alias in node.names]
    return names


def text_of(entries: Sequence[Entry], indent: str) -> str:
    """Return the text of neighbouring entries, with the blank lines between them."""
    texts = [entry.gap_above + entry.lines_up_to(entry.end, indent) for entry in entries]
    return "".join(texts).removeprefix(entries[0].gap_above) if entries else ""


def versions_of(entry: Entry, other: Entry) -> dict[Entry, Entry]:
    """Return, for the entries inside one at any depth, their versions inside another."""
    found = children_in(entry, other)
    for child, version in list(found.items()):
        found |= versions_of(child, version)
    return found


def children_in(old: Entry, new: Entry) -> dict[Entry, Entry]:
    """Return what became of each child that is still there."""
    pairs = versions_in(old.children, new.children)
    return {old.children[i]: new.children[j] for i, j in pairs.items()}


def _remarks(text: str) -> list[str]:
    """Return the words of some code's comments, which stay the same when those are rewrapped."""
    return " ".join(comments_in(text)).split()


def _kind_of(entry: Entry) -> Hashable:
    if entry.role is Role.CLAUSE:
        if isinstance(entry.node, ast.AsyncFunctionDef):
            return "def"
        keyword = _KEYWORD.findall(entry.source.text, entry.start, entry.start + 10)[0]
        return "if" if keyword == "elif" else keyword
    return entry.role if entry.role is Role.DECORATOR else kind_of(entry.node)


def _target_of(node: ast.Assign | ast.AnnAssign | ast.AugAssign) -> ast.expr:
    return node.targets[0] if isinstance(node, ast.Assign) else node.target


def _import_rank(node: Import) -> tuple[int, str]:
    """Return a rank that puts imports before other code, in the usual order."""
    if isinstance(node, ast.Import):
        return (0, f"0{node.names[0].name}")
    return (0, "" if node.module == "__future__" else f"{node.level + 1}{node.module}")


def _blocks_of(
    source: SourceText, node: ast.AST | None
) -> Iterator[tuple[ast.AST | None, Sequence[ast.AST]]]:
    """Yield the header's node and the body for each clause of a compound statement."""
    yield node, getattr(node, "cases", None) or getattr(node, "body", ())
    for handler in getattr(node, "handlers", ()):
        yield handler, handler.body
    orelse = getattr(node, "orelse", [])
    if orelse and isinstance(orelse[0], ast.If) and _is_elif(source, orelse[0]):
        yield from _blocks_of(source, orelse[0])
    elif orelse:
        yield None, orelse
    if finalbody := getattr(node, "finalbody", []):
        yield None, finalbody


def _is_elif(source: SourceText, node: ast.If) -> bool:
    return source.text.startswith("elif", source.start_of(node))


def _start_of(source: SourceText, node: ast.AST) -> int:
    """Return where a statement starts. `ast` leaves out decorators, and has no place for a case."""
    if isinstance(node, ast.match_case):
        return source.code.rindex("case", 0, source.start_of(node.pattern))
    if isinstance(node, Definition) and node.decorator_list:
        return source.code.rindex("@", 0, source.start_of(node.decorator_list[0]))
    return source.start_of(node)


def _logical_line_end(source: SourceText, start: int, decorator: ast.expr) -> int:
    end = source.end_of(decorator)
    for _ in range(source.code.count("(", start, source.start_of(decorator))):
        end = source.code.index(")", end) + 1
    return source.line_end(end)


def _next_code(source: SourceText, offset: int) -> int:
    found = _CODE.search(source.code, offset)
    return found.start() if found else len(source.text)
