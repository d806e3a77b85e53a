"""Parse an indented block only when something looks inside it.

LibCST's parser is slow, and a patch touches few of a file's blocks. So CPython's parser finds
the blocks, and LibCST gets the file with a stub for each. A `FoldedBlock` then takes the
stub's place. It behaves like the block that LibCST would have made.
"""

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import takewhile
from typing import Any, NamedTuple, cast

import libcst as cst
from libcst._nodes.internal import CodegenState

from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.syntax import blocks_of
from wheelmend.patterns.nodes import NodeT, RoughWriter, block_fields, core_of, map_children

_STUB = "_folded_at_line_"
_FEWEST_LINES = 2  # a stub costs as much as one line
_REJECTIONS = (
    *(SyntaxError, RecursionError),
    *(cst.ParserSyntaxError, cst.CSTValidationError, cst.CSTLogicError),
)
_validate_concatenation = cst.ConcatenatedString._validate


def _validate_unless_templates(string: cst.ConcatenatedString) -> None:
    """Let LibCST build `t"a" t"b"`. It parses and writes that, but 1.10 fails to validate it."""
    if not isinstance(string.left, cst.TemplatedString):
        _validate_concatenation(string)


cst.ConcatenatedString._validate = _validate_unless_templates  # type: ignore[assignment, method-assign]


class _Fold(NamedTuple):
    """The lines from a block's first statement to its last, and the folds inside them.

    `start` and `stop` are indexes into the file's lines. `margin` is the indent of the statements.
    """

    start: int
    stop: int
    margin: bytes
    inner: Sequence["_Fold"]


class FoldedFile:
    """A file whose blocks are parsed as they are needed. `unfolded` counts those so far."""

    def __init__(self, source: bytes, tree: ast.Module) -> None:
        """Parse the file's top level. `tree` is CPython's tree of it."""
        self.unfolded = 0
        self._source = source
        self._lines = source.splitlines(keepends=True)
        folds = list(_folds_in(tree.body, self._lines)) if _can_fold(source) else []
        self.module = self._parse(self._outline(0, len(self._lines), folds))
        self.module = self._with_folded_blocks(self.module, folds)

    def text_of(self, fold: _Fold) -> str:
        """Return a fold's lines."""
        return b"".join(self._lines[fold.start : fold.stop]).decode(self.module.encoding)

    def statements_of(self, fold: _Fold) -> list[cst.BaseStatement]:
        """Parse a fold's statements. The blocks inside them stay folded."""
        self.unfolded += 1
        module = self.module
        # LibCST takes its default indent and newline from the first ones that it sees.
        frame = f"if _:\n{module.default_indent}pass\nif _:\n".replace("\n", module.default_newline)
        text = self._outline(fold.start, fold.stop, fold.inner).decode(module.encoding)
        holder = cast(cst.If, self._parse(frame + text).body[1])
        block = cast(cst.IndentedBlock, holder.body)
        return list(self._with_folded_blocks(block, fold.inner).body)

    def _parse(self, outline: bytes | str) -> cst.Module:
        """Parse a part of the file. Raise PatchError if LibCST rejects what CPython accepted."""
        try:
            try:
                return cst.parse_module(outline)
            except _REJECTIONS:
                cst.parse_module(self._source)  # raises too, and names the right line
                raise
        except _REJECTIONS as error:
            reason = str(error).partition("\n\n")[0].replace("\n", " ")
            raise PatchError(
                f"the file is valid Python, but the parser LibCST fails on it: {reason}",
                hint="Rewrite that code with `replace_text` in an earlier edit, or use only "
                "`replace_text` and `apply_diff` on this file.",
                kind=ErrorKind.SYNTAX_ERROR,
            ) from None

    def _outline(self, start: int, stop: int, folds: Iterable[_Fold]) -> bytes:
        """Return some lines, with a stub for each of these folds."""
        lines: list[bytes] = []
        for fold in folds:
            lines += self._lines[start : fold.start]
            ending = b"\r\n" if self._lines[fold.stop - 1].endswith(b"\r\n") else b"\n"
            lines += [fold.margin, f"{_STUB}{fold.start}".encode(), ending]
            start = fold.stop
        return b"".join([*lines, *self._lines[start:stop]])

    def _with_folded_blocks(self, root: NodeT, folds: Sequence[_Fold]) -> NodeT:
        """Return a parsed outline with a `FoldedBlock` in the place of each stub."""
        by_stub = {f"{_STUB}{fold.start}": fold for fold in folds}

        def convert(node: cst.CSTNode) -> cst.CSTNode:
            if type(node) is cst.IndentedBlock:
                first = core_of(node.body[0])
                if type(first) is cst.Name and first.value in by_stub:
                    return FoldedBlock(node, by_stub[first.value], self)
            return map_children(node, convert, block_fields(type(node)))

        return cast(NodeT, convert(root)) if folds else root


class FoldedBlock(cst.IndentedBlock):
    """An unedited block whose statements are parsed when `body` is first read.

    Every copy of it is an ordinary `IndentedBlock`.
    """

    _lines_above: Sequence[cst.EmptyLine]
    _fold: _Fold
    _file: FoldedFile

    def __init__(self, outline: cst.IndentedBlock, fold: _Fold, file: FoldedFile) -> None:
        assign = partial(object.__setattr__, self)  # nodes are frozen
        assign("header", outline.header)
        assign("indent", outline.indent)
        assign("footer", outline.footer)
        assign("_lines_above", cast(cst.SimpleStatementLine, outline.body[0]).leading_lines)
        assign("_fold", fold)
        assign("_file", file)

    @cached_property
    def text(self) -> str:
        """The block's lines, from its first statement to its last."""
        return self._file.text_of(self._fold)

    @cached_property
    def body(self) -> Sequence[cst.BaseStatement]:  # type: ignore[override]
        first, *rest = self._file.statements_of(self._fold)
        return (first.with_changes(leading_lines=self._lines_above), *rest)

    def with_changes(self, **changes: Any) -> Any:
        plain = cst.IndentedBlock(self.body, self.header, self.indent, self.footer)
        return plain.with_changes(**changes)

    def deep_clone(self) -> Any:
        return self.with_changes().deep_clone()

    def _codegen_impl(self, state: CodegenState) -> None:
        """Write the block's own text, unless it is parsed or must be indented differently."""
        indent = self.indent or state.default_indent
        module = self._file.module
        is_written_as_before = (
            "".join([*state.indent_tokens, indent]).encode() == self._fold.margin
            and state.default_indent == module.default_indent
            and state.default_newline == module.default_newline
        )
        if not (is_folded(self) and is_written_as_before) and type(state) is not RoughWriter:
            super()._codegen_impl(state)
            return
        self.header._codegen(state)
        state.increase_indent(indent)
        for line in self._lines_above:
            line._codegen(state)
        code = self.text.rstrip("\r\n")
        with state.record_syntactic_position(self):
            state.add_token(code)
        state.add_token(self.text[len(code) :])  # LibCST expects the newline as a token of its own
        state.decrease_indent()


def is_folded(node: cst.CSTNode) -> bool:
    """Return whether a node is a block whose statements have not been parsed so far."""
    return type(node) is FoldedBlock and "body" not in vars(node)


def lacks_words(node: cst.CSTNode, words: Collection[str]) -> bool:
    """Return whether a node is a block that is known, without parsing, to lack one of the words."""
    return type(node) is FoldedBlock and not all(word in node.text for word in words)


def _can_fold(source: bytes) -> bool:
    """Return whether the file is free of what would confuse the search for its blocks."""
    has_lone_return = source.count(b"\r") != source.count(b"\r\n")
    return not has_lone_return and b"\f" not in source and _STUB.encode() not in source


def _folds_in(statements: Iterable[ast.stmt], lines: Sequence[bytes]) -> Iterator[_Fold]:
    """Yield the outermost blocks of these statements that can be parsed by themselves."""
    for statement in statements:
        if cast(int, statement.end_lineno) - statement.lineno < _FEWEST_LINES:
            continue
        for block in blocks_of(statement):
            first = block[0]
            decorators = getattr(first, "decorator_list", ())
            start = (decorators[0] if decorators else first).lineno - 1
            margin, code = lines[start][: first.col_offset], lines[start][first.col_offset :]
            inner = tuple(_folds_in(block, lines))
            fold = _Fold(start, cast(int, block[-1].end_lineno), margin, inner)
            is_elif = isinstance(first, ast.If) and code.startswith(b"elif")
            is_inside_decorator = bool(decorators) and not code.startswith(b"@")
            if not is_elif and not is_inside_decorator and _stands_alone(fold, lines):
                yield fold
            else:
                yield from inner


def _stands_alone(fold: _Fold, lines: Sequence[bytes]) -> bool:
    """Return whether a block has whole lines to itself, and owns none of the lines below them."""
    if fold.stop - fold.start < _FEWEST_LINES or not fold.margin.isspace():
        return False
    above, last = lines[fold.start - 1], lines[fold.stop - 1]
    if above.rstrip().endswith(b"\\") or last.rstrip().endswith(b"\\") or not last.endswith(b"\n"):
        return False
    # An indented comment or blank line at the end belongs to one of the blocks above it.
    below = takewhile(_holds_no_code, map(lines.__getitem__, range(fold.stop, len(lines))))
    return not any(line.startswith(fold.margin) for line in below)


def _holds_no_code(line: bytes) -> bool:
    return line.lstrip()[:1] in (b"", b"#", b"\\")
