"""Writes a module once, and reuses that text for the statements that an edit leaves alone."""

from typing import Any, NamedTuple

import libcst as cst
from libcst._nodes.internal import CodegenState

from wheelmend.patterns.folding import is_folded
from wheelmend.patterns.nodes import Writer, block_fields, map_children

_BLOCKS = (cst.Module, cst.IndentedBlock)
# Not `cst.If`: an edit can move one between the places of an `elif` and an `if`.
_STATEMENTS = {cst.SimpleStatementLine, cst.ClassDef, cst.FunctionDef, cst.For, cst.With, cst.Try}


class WrittenModule:
    """A module's text, as LibCST writes it.

    Attributes:
        source: What `module.bytes` returns.
    """

    def __init__(self, module: cst.Module) -> None:
        recorder = _Recorder(module.default_indent, module.default_newline)
        self.source = _write(module, recorder)
        self._statements = recorder.statements
        self._defaults = module.default_indent, module.default_newline

    def source_of(self, edited: cst.Module) -> bytes:
        """Return what `edited.bytes` does, and reuse the text of the unedited statements."""
        defaults = edited.default_indent, edited.default_newline
        if defaults == self._defaults:  # A transform can change them, and with them every line.
            edited = self._with_known_text(edited)
        return _write(edited, Writer(*defaults))

    def _with_known_text(self, node: cst.CSTNode) -> Any:
        """Return a copy of the tree in which each unedited statement is replaced by its text."""
        if is_folded(node):
            return node
        if isinstance(node, _BLOCKS):
            body = [self._statements.get(one) or self._with_known_text(one) for one in node.body]
            return node.with_changes(body=body)
        return map_children(node, self._with_known_text, block_fields(type(node)))


class _Text(NamedTuple):
    """A statement's text at one indent. It stands for the statement while a tree is written."""

    statement: cst.CSTNode
    indent: list[str]
    tokens: list[str]

    def _codegen(self, state: CodegenState) -> None:
        if state.indent_tokens == self.indent:
            state.tokens += self.tokens
        else:
            self.statement._codegen(state)


class _Recorder(Writer):
    """Also keeps the text of each statement."""

    def __init__(self, default_indent: str, default_newline: str) -> None:
        super().__init__(default_indent, default_newline)
        self.statements: dict[cst.CSTNode, _Text] = {}
        self._starts: list[int] = []

    def before_codegen(self, node: cst.CSTNode) -> None:
        if type(node) in _STATEMENTS:
            self._starts.append(len(self.tokens))

    def after_codegen(self, node: cst.CSTNode) -> None:
        if type(node) in _STATEMENTS:
            tokens = self.tokens[self._starts.pop() :]
            self.statements[node] = _Text(node, list(self.indent_tokens), tokens)


def _write(module: cst.Module, writer: Writer) -> bytes:
    module._codegen(writer)
    return "".join(writer.tokens).encode(module.encoding)
