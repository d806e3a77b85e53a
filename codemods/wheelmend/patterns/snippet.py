"""Parse the fragments of Python in a spec: statements, expressions, clauses and items."""

import re
import tokenize
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, lru_cache
from typing import Any, cast

import libcst as cst

from wheelmend.errors import SpecError
from wheelmend.formats.syntax import parse_with_ast
from wheelmend.patterns.clauses import clause_places
from wheelmend.patterns.document import check_depth
from wheelmend.patterns.items import members_of
from wheelmend.patterns.nodes import core_of, map_tree
from wheelmend.patterns.placeholders import Placeholder, PlaceholderEncoder, tokens_of
from wheelmend.patterns.shape import same
from wheelmend.patterns.statements import Statement
from wheelmend.patterns.tree import Place, descendants

MAX_LENGTH = 500_000
MAX_DEPTH = 100
_MARGIN = "    "
_MAY_SPAN_LINES = re.compile(r"""'{3}|"{3}|\\\n|(?i:[ft]r?)["'].*\{[^}]*\n""")
ELLIPSIS_HINT = "`...` is not a placeholder: write `$$$` for any items or statements, `$_` for one."
_BODIES = {"try": "    pass\nfinally: pass", "match": "    case _: pass"}
_ITEM_FRAMES: dict[type[cst.CSTNode], tuple[str, str]] = {
    cst.Arg: ("_(", ")"),
    cst.DictElement: ("{", "}"),
    cst.Element: ("[", "]"),
    cst.Param: ("def _(", "): pass"),
    cst.WithItem: ("with (", "): pass"),
}


class Form(Enum):
    """What the nodes of a snippet are. An expression counts as one statement."""

    STATEMENTS = "statements"
    CLAUSES = "clauses"
    ITEMS = "items"


@dataclass(frozen=True, eq=False)
class Snippet:
    """A parsed fragment of code, which may contain placeholders.

    Attributes:
        text: The source text, without its common indent.
        is_header: Whether it is a header such as `if x:`. Its node then has a dummy body.
        below: The comments and blank lines after the last statement.
        holder: For items, the dummy call, list or definition in which they were parsed.
    """

    text: str
    form: Form
    nodes: Sequence[Any]
    is_header: bool = False
    below: Sequence[cst.EmptyLine] = ()
    holder: cst.CSTNode | None = None

    @property
    def expression(self) -> cst.BaseExpression | None:
        """The snippet as an expression, if it is one."""
        is_one_statement = self.form is Form.STATEMENTS and len(self.nodes) == 1
        core = core_of(self.nodes[0]) if is_one_statement else None
        return core if isinstance(core, cst.BaseExpression) else None

    @cached_property
    def placeholders(self) -> tuple[Placeholder, ...]:
        if "$" not in self.text:
            return ()
        return tuple(node for node in descendants(self.nodes) if isinstance(node, Placeholder))


@dataclass(frozen=True)
class _Frame:
    """Lines to put around a snippet, so that it parses."""

    above: str = ""
    below: str = ""
    depth: int = 1
    skipped_clauses: int = 0


_OPENERS = {
    "elif": _Frame("if _: pass", skipped_clauses=1),
    "else": _Frame("try: pass\nexcept _: pass", skipped_clauses=2),
    "except": _Frame("try: pass", skipped_clauses=1),
    "finally": _Frame("try: pass", skipped_clauses=1),
    "case": _Frame("match _:", depth=2, skipped_clauses=1),
}


@lru_cache(maxsize=4096)
def parse_snippet(text: str) -> Snippet:
    """Parse an expression, statements, clauses such as `elif`, or a header without a body.

    Raise SpecError if the text is none of these.
    """
    text = _normalize(text)
    encoder = PlaceholderEncoder(text)
    code_lines = [line for line in text.split("\n") if is_code_line(line)]
    keyword = re.split(r"\W", code_lines[0])[0] if code_lines else ""
    error = None
    for frame, is_header in _frames_for(keyword, code_lines[-1] if code_lines else ""):
        try:
            *lines, end = _parse(encoder, frame)
        except SyntaxError as failure:
            error = _later_error(error, failure)
            continue
        if frame.skipped_clauses and len(lines) == 1:
            clauses = [place.node for place in clause_places(Place(lines[0]))]
            nodes: list[Any] = clauses[frame.skipped_clauses :]
            form = Form.CLAUSES
        else:
            nodes, form = lines, Form.STATEMENTS
        if frame.skipped_clauses and form is not Form.CLAUSES:
            raise SpecError(
                f"statements follow the `{keyword}` clause", hint="Give them their own edit."
            )
        if is_header and (len(nodes) > 1 or not _is_bare_header(nodes[0], code_lines)):
            break
        return Snippet(text, form, nodes, is_header, end.leading_lines)
    expression = _as_bracketed_expression(encoder)
    if expression is not None:
        return Snippet(text, Form.STATEMENTS, [cst.SimpleStatementLine([cst.Expr(expression)])])
    assert error is not None
    raise _invalid_python_error(error, text, encoder)


@lru_cache(maxsize=4096)
def parse_items(text: str, kind: type[cst.CSTNode]) -> Snippet:
    """Parse items of one `kind`: arguments, entries, parameters, `with` items or decorators."""
    text = _normalize(text).strip("\n")
    if kind is cst.Decorator:
        prefix = "" if text.startswith(("@", "#")) else "@"
        framed = f"{prefix}{text}\ndef _(): pass"
    else:
        opening, closing = _ITEM_FRAMES[kind]
        framed = f"{opening}\n{text}\n{closing}"
    encoder = PlaceholderEncoder(framed)
    try:
        line, *others = _parse(encoder, _Frame())[:-1]
    except SyntaxError as error:
        raise _invalid_python_error(error, framed, encoder) from None
    holder: Any = core_of(line)
    if kind is cst.Decorator and isinstance(holder, cst.FunctionDef) and holder.decorators:
        first, *rest = holder.decorators
        nodes = [first.with_changes(leading_lines=holder.leading_lines), *rest]
    elif isinstance(holder, (cst.Call, cst.Dict, cst.List, cst.FunctionDef, cst.With)):
        nodes = members_of(holder)
    else:
        nodes = []
    # Text such as `a)(b` closes the dummy call and starts another.
    escapes_call = isinstance(holder, cst.Call) and not same(holder.func, cst.Name("_"))
    if others or not nodes or escapes_call:
        raise SpecError(
            f"`{text}` is not an item of such a list", hint="Write it as in the source."
        )
    return Snippet(text, Form.ITEMS, nodes, holder=holder)


def _normalize(text: str) -> str:
    """Return the text unindented, with Unix line endings. Raise SpecError if it is too long."""
    if len(text) > MAX_LENGTH:
        raise SpecError(
            f"the code is longer than {MAX_LENGTH:,} characters", hint="Use `put_file` for it."
        )
    return with_margin(re.sub(r"\r\n?", "\n", text).rstrip(" \t"), "").removesuffix("\n")


def _frames_for(keyword: str, last_line: str) -> list[tuple[_Frame, bool]]:
    """Return the frames to try in order, each with whether it treats the snippet as a header."""
    frames = [_Frame()]
    if keyword in _OPENERS:
        frames.append(_OPENERS[keyword])
    attempts = [(frame, False) for frame in frames]
    if re.search(r":\s*(#.*)?$", last_line):
        body = _BODIES.get(keyword, "    pass")
        attempts += [(replace(frame, below=body), True) for frame in frames]
    return attempts


def _is_bare_header(node: cst.CSTNode, code_lines: list[str]) -> bool:
    """Return whether the dummy `pass` is the whole body of the node's only clause."""
    if isinstance(node, (cst.Try, cst.Match)):
        return len(code_lines) == 1
    body: Sequence[cst.CSTNode] = getattr(getattr(node, "body", None), "body", ())
    is_only_pass = len(body) == 1 and isinstance(core_of(body[0]), cst.Pass)
    return is_only_pass and len(clause_places(Place(node))) == 1


def _parse(encoder: PlaceholderEncoder, frame: _Frame) -> list[Statement]:
    """Parse the text inside a frame, and return its statements followed by an extra `pass`.

    The `pass` holds the comments and blank lines that end the text.
    """
    above = with_margin(frame.above, _MARGIN) + "\n" if frame.above else ""
    code = encoder.text + (f"\n{frame.below}" if frame.below else "")
    code = with_margin(code, _MARGIN * frame.depth) + "\n" if code else ""
    source = f"if _:\n{above}{code}{_MARGIN}pass\n"
    try:
        # CPython words errors better than LibCST, and survives nesting that crashes it.
        check_depth(parse_with_ast(source), source.encode(), MAX_DEPTH)
        block = cast(cst.If, cst.parse_module(source).body[0]).body
    except SyntaxError as error:
        error.lineno = (error.lineno or 1) - 1 - above.count("\n")
        raise
    except (cst.ParserSyntaxError, cst.CSTValidationError) as error:
        raise SyntaxError(str(error).splitlines()[0]) from None

    def finish(node: cst.CSTNode) -> cst.CSTNode:
        if isinstance(node, (cst.IndentedBlock, cst.Match)):
            return node.with_changes(indent=None)  # nested blocks take the file's own indent
        return encoder.decode_node(node)

    return cast(list[Statement], list(map_tree(block, finish).body))


def _as_bracketed_expression(encoder: PlaceholderEncoder) -> cst.BaseExpression | None:
    """Parse an expression that is valid only in brackets, or return None."""
    text = encoder.decode_text(encoder.text).strip()
    try:
        line, *others = _parse(PlaceholderEncoder(f"({text})"), _Frame())[:-1]
    except SyntaxError:
        return None
    expression = core_of(line)
    if others or not isinstance(expression, cst.BaseExpression) or not expression.lpar:
        return None
    return expression.with_changes(lpar=expression.lpar[1:], rpar=expression.rpar[:-1])


def _later_error(previous: SyntaxError | None, new: SyntaxError) -> SyntaxError:
    """Return the error of the attempt that parsed more lines."""
    if previous is None or (new.lineno or 0) >= (previous.lineno or 0):
        return new
    return previous


def _invalid_python_error(error: SyntaxError, text: str, encoder: PlaceholderEncoder) -> SpecError:
    """Return the error for a snippet that does not parse, with the faulty line and a hint."""
    lines = text.split("\n")
    row = min(max(error.lineno or 1, 1), len(lines))
    reason = re.sub(r" (on|\(detected at) line \d+\)?", "", encoder.decode_text(error.msg))
    if re.fullmatch(r"""@.*|(["']).*?\1\s*:.*""", text):
        hint = "For a decorator or a dict's entry, use `add_item`, `change_item` or `remove_item`."
    elif "..." in lines[row - 1]:
        hint = ELLIPSIS_HINT
    else:
        hint = "Write whole statements or a whole expression; `$$$` can stand for a body."
    details = f"{row:>5} | {lines[row - 1][:200]}"
    return SpecError(f"this is not valid Python: {reason}", details=details, hint=hint)


def with_margin(text: str, margin: str) -> str:
    """Return the code re-indented so that it starts at `margin`. String literals do not change."""
    lines = text.split("\n")
    first = next(filter(is_code_line, lines), text)
    old_margin = first[: len(first) - len(first.lstrip(" \t"))]
    in_strings = _rows_inside_strings(text)
    moved = []
    for row, line in enumerate(lines, 1):
        if row in in_strings:
            moved.append(line)
        elif not line.strip():
            moved.append("")
        elif line.startswith(old_margin):
            moved.append(margin + line.removeprefix(old_margin))
        else:
            moved.append(margin + line.lstrip(" \t"))
    return "\n".join(moved)


def is_code_line(line: str) -> bool:
    """Return whether a line is neither blank nor a comment."""
    stripped = line.strip()
    return bool(stripped) and not stripped.startswith("#")


def _rows_inside_strings(text: str) -> set[int]:
    """Return the numbers of the lines that begin inside a string literal."""
    rows: set[int] = set()
    if not _MAY_SPAN_LINES.search(text):  # tokenizing is slow
        return rows
    opened_at: list[int] = []
    for token in tokens_of(text):
        name = tokenize.tok_name[token.type]
        if name in ("STRING", "FSTRING_START", "TSTRING_START"):
            opened_at.append(token.start[0])
        if name in ("STRING", "FSTRING_END", "TSTRING_END"):
            rows.update(range(opened_at.pop() + 1, token.end[0] + 1))
    return rows
