"""A Python file as a tree, which gives back every byte that an edit did not touch."""

import ast
import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import libcst as cst

from wheelmend.errors import PatchError
from wheelmend.patterns.holes import core_of
from wheelmend.patterns.lost_bytes import restore
from wheelmend.patterns.splice import split_leading

MAX_FILE_SIZE = 16 * 2**20
MAX_DEPTH = 2_500  # CPython gives up at about 3,000; LibCST's parser crashes some way beyond


def parse_with_ast(source: bytes | str) -> ast.Module:
    """CPython's own parse. Raises SyntaxError for whatever it cannot take."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except (RecursionError, MemoryError):
        raise SyntaxError("the code is nested too deeply") from None
    except ValueError as error:
        raise SyntaxError(str(error)) from None


def check_depth(tree: ast.AST, limit: int) -> None:
    level = [tree]
    for _ in range(limit):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return
    raise SyntaxError(f"the code is nested more than {limit:,} levels deep")


@dataclass(frozen=True, eq=False)
class _Parsed:
    source: bytes
    module: cst.Module

    @cached_property
    def lost_lines(self) -> dict[int, bytes]:
        """The lines that LibCST does not give back as they were, such as `except E :`."""
        theirs, ours = self.regenerated, self.source.splitlines(keepends=True)
        if self.module.footer and (dropped := len(ours) - len(theirs)) > 0:
            # At the file's end, LibCST skips the blank lines above one that holds spaces.
            at = len(theirs) - len(self.module.footer)
            if ours[at + dropped :] == theirs[at:]:
                ours[at : at + dropped + 1] = [b"".join(ours[at : at + dropped + 1])]
        if len(theirs) != len(ours):
            raise PatchError(
                "LibCST cannot reproduce this file's lines",
                hint="Edit it with `replace_text` or `apply_diff`.",
            )
        return {row: line for row, line in enumerate(ours) if line != theirs[row]}

    @cached_property
    def rows(self) -> Mapping[cst.CSTNode, tuple[int, int]]:
        return _rows_in(self.module)

    @cached_property
    def regenerated(self) -> list[bytes]:
        return self.module.bytes.splitlines(keepends=True)


@dataclass(frozen=True, eq=False)
class Document:
    """One version of a Python file. Later versions share the first one's parse."""

    module: cst.Module
    _parsed: _Parsed = field(repr=False)

    @classmethod
    def parse(cls, source: bytes) -> "Document":
        if len(source) > MAX_FILE_SIZE:
            raise PatchError(
                f"the file is larger than the {MAX_FILE_SIZE >> 20} MiB that wheelmend parses",
                hint="Edit it with `replace_text` or `apply_diff`.",
            )
        try:
            check_depth(parse_with_ast(source), MAX_DEPTH)
            module = cst.parse_module(source)
        except (SyntaxError, cst.ParserSyntaxError, cst.CSTValidationError) as error:
            reason = str(error).replace("<unknown>, ", "")
            raise PatchError(
                "Python {}.{} cannot parse this file: {}".format(*sys.version_info[:2], reason),
                hint="If it needs a newer Python, run wheelmend under that. If it is not valid "
                "Python at all, edit it with `replace_text`.",
            ) from None
        if source.endswith((b"\r", b"\n")):
            module = module.with_changes(has_trailing_newline=True)
        module = _with_first_comment_attached(module)
        return cls(module, _Parsed(source, module))

    def with_module(self, module: cst.Module) -> "Document":
        if not self._parsed.module.body:
            module = module.with_changes(has_trailing_newline=True)
        return replace(self, module=module)

    @cached_property
    def source(self) -> bytes:
        if self.module is self._parsed.module:
            return self._parsed.source
        try:
            generated = self.module.bytes
        except UnicodeEncodeError as error:
            raise PatchError(
                f"`{error.object[error.start : error.end]}` cannot be written in this file's "
                f"encoding, {self.module.encoding}",
                hint="Write it as an escape, such as `\\u00e9`.",
            ) from None
        if not (lost := self._parsed.lost_lines):
            return generated
        return restore(lost, self._parsed.regenerated, generated.splitlines(keepends=True))

    def first_line(self, first: cst.CSTNode, last: cst.CSTNode) -> int:
        """Return the number of the line at which `excerpt` starts for these nodes."""
        is_original = first in self._parsed.rows and last in self._parsed.rows
        rows = self._parsed.rows if is_original else self._rows
        return rows[first][0]

    def excerpt(self, first: cst.CSTNode, last: cst.CSTNode, *, most: int = 6) -> str:
        """Numbered lines from one node to another: upstream's, unless an edit changed them."""
        original = Document(self._parsed.module, self._parsed)
        is_original = first in self._parsed.rows and last in self._parsed.rows
        rows = self._parsed.rows if is_original else self._rows
        source = (original if is_original else self).source
        lines = [line.decode(self.module.encoding, "replace") for line in source.splitlines()]
        start, end = rows[first][0], rows[last][1]
        shown = [
            f"{row:>5} | {lines[row - 1]}" for row in range(start, min(end, start + most - 1) + 1)
        ]
        return "\n".join(shown + (["      | ..."] if end - start >= most else []))

    @cached_property
    def _rows(self) -> Mapping[cst.CSTNode, tuple[int, int]]:
        return _rows_in(self.module)


def _with_first_comment_attached(module: cst.Module) -> cst.Module:
    """LibCST gives the file all comments above its first statement, even that statement's own.

    Those are a paragraph that follows another, unless an import or a docstring comes next.
    """
    heading, attached = split_leading(module.header)
    if not (module.body and attached and any(line.comment for line in heading)):
        return module
    first, *rest = module.body
    if isinstance(core_of(first), (cst.Import, cst.ImportFrom, cst.BaseString)):
        return module
    first = first.with_changes(leading_lines=[*attached, *first.leading_lines])
    return module.with_changes(header=heading, body=[first, *rest])


def _rows_in(module: cst.Module) -> dict[cst.CSTNode, tuple[int, int]]:
    from libcst.metadata import MetadataWrapper, PositionProvider

    ranges = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
    return {node: (found.start.line, found.end.line) for node, found in ranges.items()}
