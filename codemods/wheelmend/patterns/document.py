"""Parse a Python file and write it back, keeping every byte that no edit touched."""

import ast
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from itertools import accumulate

import libcst as cst

from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.syntax import shared_tree
from wheelmend.patterns.folding import FoldedFile
from wheelmend.patterns.nodes import bytes_of, core_of
from wheelmend.patterns.splice import split_leading

MAX_FILE_SIZE = 16 * 2**20
MAX_DEPTH = 2_500  # CPython gives up at about 3,000; LibCST's parser crashes some way beyond
_LEVELS_WITHOUT_CHARACTERS = 10  # such as the statement around a lone name, and its context
_COLON = re.compile(rb"\s*except\b[^#]*?([ \t]*):(?!=)")


def check_depth(tree: ast.AST, source: bytes, limit: int) -> None:
    """Raise SyntaxError if the tree of this source is more than `limit` levels deep."""
    line_ends = [0, *accumulate(map(len, source.splitlines(keepends=True)))]

    def is_short(node: ast.AST, levels_left: int) -> bool:
        """Return whether a statement has too few characters to reach the limit."""
        if not isinstance(node, ast.stmt) or getattr(node, "decorator_list", None):
            return False
        characters = line_ends[node.end_lineno or -1] - line_ends[node.lineno - 1]
        return characters + _LEVELS_WITHOUT_CHARACTERS < levels_left

    level = [tree]
    for levels_left in range(limit, 0, -1):
        children: list[ast.AST] = []
        for node in level:
            if not is_short(node, levels_left):
                children.extend(ast.iter_child_nodes(node))
        if not children:
            return
        level = children
    raise SyntaxError(f"the code is nested more than {limit:,} levels deep")


@dataclass(frozen=True, eq=False)
class _Layout:
    """How LibCST writes a tree, while this many of the file's folded blocks are parsed."""

    source: bytes
    module: cst.Module
    unfolded: int

    @cached_property
    def lost_lines(self) -> dict[int, bytes]:
        """The original lines that LibCST writes differently, such as `except E :`, by index."""
        written = self.regenerated
        original = self.source.splitlines(keepends=True)
        dropped = len(original) - len(written)
        if self.module.footer and dropped > 0:
            # At the file's end, LibCST skips the blank lines above one that holds spaces.
            at = len(written) - len(self.module.footer)
            if original[at + dropped :] == written[at:]:
                original[at : at + dropped + 1] = [b"".join(original[at : at + dropped + 1])]
        if len(written) != len(original):
            raise PatchError(
                "LibCST cannot reproduce this file's lines",
                hint="Edit it with `replace_text` or `apply_diff`.",
            )
        return {row: line for row, line in enumerate(original) if line != written[row]}

    @cached_property
    def regenerated(self) -> list[bytes]:
        """The lines that LibCST writes for the unedited tree."""
        return bytes_of(self.module).splitlines(keepends=True)


@dataclass(eq=False)
class _Parsed:
    """The original bytes and tree of a file, shared by all its edited versions."""

    source: bytes
    module: cst.Module
    file: FoldedFile
    _layout: _Layout | None = None

    @property
    def layout(self) -> _Layout:
        if self._layout is None or self._layout.unfolded != self.file.unfolded:
            self._layout = _Layout(self.source, self.module, self.file.unfolded)
        return self._layout


@dataclass(frozen=True, eq=False)
class Document:
    """One version of a Python file. Later versions share the first one's parse.

    Each indented block is parsed when it is first read: see `folding`.
    """

    module: cst.Module
    _parsed: _Parsed = field(repr=False)

    @classmethod
    def parse(cls, source: bytes) -> "Document":
        """Parse a file. Raise PatchError if it is too large or is not valid Python."""
        if len(source) > MAX_FILE_SIZE:
            raise PatchError(
                f"the file is larger than the {MAX_FILE_SIZE >> 20} MiB that wheelmend parses",
                hint="Edit it with `replace_text` or `apply_diff`.",
            )
        try:
            tree = shared_tree(source)
            check_depth(tree, source, MAX_DEPTH)
        except SyntaxError as error:
            raise _cannot_parse_error(error) from None
        file = FoldedFile(source, tree)
        module = file.module
        if source.endswith((b"\r", b"\n")):
            module = module.with_changes(has_trailing_newline=True)
        module = _with_first_comment_attached(module)
        return cls(module, _Parsed(source, module, file))

    def with_module(self, module: cst.Module) -> "Document":
        """Return the version of this file that has an edited tree."""
        if not self._parsed.module.body:
            module = module.with_changes(has_trailing_newline=True)
        return replace(self, module=module)

    @cached_property
    def source(self) -> bytes:
        """The bytes of this version, in the file's own encoding."""
        if self.module is self._parsed.module:
            return self._parsed.source
        try:
            generated = bytes_of(self.module)
        except UnicodeEncodeError as error:
            raise PatchError(
                f"`{error.object[error.start : error.end]}` cannot be written in this file's "
                f"encoding, {self.module.encoding}",
                hint="Write it as an escape, such as `\\u00e9`.",
            ) from None
        layout = self._parsed.layout
        if not layout.lost_lines:
            return generated
        return _restore_lost_bytes(
            layout.lost_lines, layout.regenerated, generated.splitlines(keepends=True)
        )

    def excerpt(self, first: cst.CSTNode, last: cst.CSTNode, *, most: int = 6) -> str:
        """Return up to `most` numbered lines, from the node `first` to the node `last`.

        The lines and numbers are those of the original file, unless an edit changed the nodes.
        """
        start, lines = self.lines_of(first, last)
        shown = [f"{row:>5} | {line}" for row, line in enumerate(lines[:most], start)]
        if len(lines) > most:
            shown.append("      | ...")
        return "\n".join(shown)

    def lines_of(self, first: cst.CSTNode, last: cst.CSTNode) -> tuple[int, list[str]]:
        """Return the number of the first line and all the lines of an `excerpt`, as plain text."""
        original = self._parsed
        rows, source = _rows_in(original.module, original.file.unfolded), original.source
        if first not in rows or last not in rows:
            rows, source = _rows_in(self.module, original.file.unfolded), self.source
        start, end = rows[first][0], rows[last][1]
        lines = source.splitlines()[start - 1 : end]
        return start, [line.decode(self.module.encoding, "replace") for line in lines]


def _cannot_parse_error(cause: SyntaxError) -> PatchError:
    """Return the error for a file that CPython's parser has rejected."""
    reason = str(cause).replace("<unknown>, ", "")
    return PatchError(
        "Python {}.{} cannot parse this file: {}".format(*sys.version_info[:2], reason),
        hint="If it needs a newer Python, run wheelmend under that. If it is not valid "
        "Python at all, edit it with `replace_text`.",
        kind=ErrorKind.SYNTAX_ERROR,
        line=cause.lineno,
    )


def _with_first_comment_attached(module: cst.Module) -> cst.Module:
    """Move the first statement's own comments from the module's header to that statement.

    LibCST puts all comments above the first statement in the header. The last paragraph of several
    belongs to the statement, unless that is an import or a docstring.
    """
    heading, attached = split_leading(module.header)
    if not (module.body and attached and any(line.comment for line in heading)):
        return module
    first, *rest = module.body
    if isinstance(core_of(first), (cst.Import, cst.ImportFrom, cst.BaseString)):
        return module
    first = first.with_changes(leading_lines=[*attached, *first.leading_lines])
    return module.with_changes(header=heading, body=[first, *rest])


@lru_cache(maxsize=2)
def _rows_in(module: cst.Module, _unfolded: int) -> dict[cst.CSTNode, tuple[int, int]]:
    """Return the first and last line number of every node that has been parsed so far."""
    from libcst.metadata import MetadataWrapper, PositionProvider

    ranges = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
    return {node: (found.start.line, found.end.line) for node, found in ranges.items()}


def _restore_lost_bytes(
    lost: Mapping[int, bytes], before: Sequence[bytes], after: Sequence[bytes]
) -> bytes:
    """Return the edited file with what LibCST drops, such as the space in `except E :`.

    Args:
        lost: The original lines that LibCST writes differently, by index.
        before: The lines that LibCST writes for the unedited file.
        after: The lines that LibCST writes for the edited file.
    """
    lines = list(after)
    for old, new in _corresponding_rows(before, after):
        if old in lost:
            lines[new] = _restore_line(lost[old], before[old], after[new])
    return b"".join(lines)


def _corresponding_rows(
    before: Sequence[bytes], after: Sequence[bytes], *, roughly: bool = True
) -> Iterator[tuple[int, int]]:
    """Yield the index in `before` and in `after` of each line that was kept or changed.

    An exact diff is slow, so it runs only on the parts that a rough diff could not match.
    """
    matcher = SequenceMatcher(None, before, after, autojunk=roughly)
    for kind, old, old_stop, new, new_stop in matcher.get_opcodes():
        if kind == "replace" and roughly:
            rest = _corresponding_rows(before[old:old_stop], after[new:new_stop], roughly=False)
            for old_offset, new_offset in rest:
                yield old + old_offset, new + new_offset
        else:
            yield from zip(range(old, old_stop), range(new, new_stop), strict=False)


def _restore_line(original: bytes, regenerated: bytes, edited: bytes) -> bytes:
    """Return an edited line with the original's form feed and its space before the colon."""
    if edited == regenerated:
        return original
    old, new = _COLON.match(original), _COLON.match(edited)
    if old and new and not new[1]:
        edited = edited[: new.start(1)] + old[1] + edited[new.end(1) :]
    if b"\f" in edited:
        return edited
    margin = original[: len(original) - len(original.lstrip())]
    return margin[: margin.rfind(b"\f") + 1] + edited
