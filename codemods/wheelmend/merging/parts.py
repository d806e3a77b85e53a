"""Splits one statement or header into a tree of parts, each with its place in the source."""

import ast
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from wheelmend.analysis.scopes import Definition
from wheelmend.formats.syntax import FunctionNode
from wheelmend.merging.sequences import Element
from wheelmend.merging.source import (
    BLANKED,
    LAYOUT_FIELDS,
    OUTSIDE_HEADER,
    SourceText,
    code_key,
    is_docstring,
    kind_of,
)

_SPACE = f" \t\r\n\\{BLANKED}"
_NAME_OF_DEFINITION = re.compile(r"(?:async\s+)?(?:def|class)\s+(\w+)")
_NAME_LISTS = ("__all__", "__slots__")
_SHIFT_POSITIONS = (ast.Starred, ast.keyword, "*", "/")  # of the items that follow them


class Part(Element):
    """A piece of a statement. It has named fields, or it is a list of items, or it is a leaf.

    Attributes:
        shape: All that it says apart from its fields and items, such as an operator.
        fields: The parts inside it, by their role, in the order of the source.
        items: Its items, if it is a list. Its span then includes its brackets.
        separator: What stands between its items.
        outer: Its span with the parentheses that only group it.
    """

    def __init__(self, source: SourceText, kind: Hashable, start: int, end: int) -> None:
        self.source, self.kind, self.start, self.end = source, kind, start, end
        self.outer = (start, end)
        self.shape: Hashable = kind
        self.fields: dict[str, Part] = {}
        self.items: list[Part] | None = None
        self.separator = ","

    @cached_property
    def text(self) -> str:
        return self.source.code[self.start : self.end]

    @cached_property
    def key(self) -> Hashable:
        if self.items is not None:
            return (self.shape, tuple(item.key for item in self.items))
        return (self.shape, tuple((role, part.key) for role, part in self.fields.items()))

    @cached_property
    def head(self) -> Hashable:
        if self.kind is ast.Call:
            return self.fields["func"].key
        return "string" if self.kind == "string" else self.name

    def encloses(self, other: Element) -> bool:
        return any(inner.key == other.key for inner in self.descendants())

    def takes_the_place_of(self, other: Element) -> bool:
        return self.kind == other.kind or {self.kind, other.kind}.isdisjoint(_SHIFT_POSITIONS)

    def descendants(self) -> Iterator["Part"]:
        """Yield the parts inside this one."""
        for part in self.items or self.fields.values():
            yield part
            yield from part.descendants()

    def include_parentheses(self, lowest: int, highest: int) -> None:
        """Widen `outer` over the parentheses around it that lie between two offsets."""
        code = self.source.code
        while True:
            start, end = _skip_back(code, self.outer[0]) - 1, _skip(code, self.outer[1]) + 1
            if start < lowest or end > highest or code[start] + code[end - 1] != "()":
                return
            self.outer = (start, end)


def statement_part(source: SourceText, node: ast.AST, start: int, end: int) -> Part:
    """Return the part for a simple statement, a decorator or a header that has this span."""
    part = Part(source, "line", start, end)
    if is_docstring(node):
        inner = Part(source, "docstring", source.start_of(node), source.end_of(node))
        inner.shape = code_key(node)
        part.fields = {"value": inner}
    elif isinstance(node, ast.expr):
        part.fields = {"value": _part_of(source, node)}
    else:
        _fill(part, node)
    return part


def _part_of(source: SourceText, node: ast.AST) -> Part:
    part = Part(source, kind_of(node), source.start_of(node), source.end_of(node))
    if isinstance(node, ast.Constant | ast.JoinedStr | ast.Name):
        part.shape = code_key(node)
        if isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", 0), str | bytes):
            part.kind = "string"
    elif isinstance(node, ast.List | ast.Tuple | ast.Set):
        part.kind = "collection"
        _set_items(part, [_part_of(source, item) for item in node.elts])
        if isinstance(node, ast.Set):
            _name_by_value(part)
    elif isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        _set_items(part, [_dict_item(source, key, value) for key, value in pairs])
    elif isinstance(node, ast.BoolOp):
        part.separator = " and" if isinstance(node.op, ast.And) else " or"
        part.kind = part.shape = part.separator
        _set_items(part, [_part_of(source, value) for value in node.values])
    else:
        _fill(part, node)
    return part


def _fill(part: Part, node: ast.AST) -> None:
    """Give a part the fields and the shape of a node that is not a list."""
    source = part.source
    fields = dict(_special_fields(part, node))
    skipped = {"args", "keywords", "bases", "names", "name"} if fields else set()
    if isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case):
        skipped |= OUTSIDE_HEADER
    scalars: list[Hashable] = [type(node)]
    for role, value in _flattened(node, skipped):
        if hasattr(value, "lineno") and isinstance(value, ast.AST):
            fields["target" if role == "targets.0" else role] = inner = _part_of(source, value)
            inner.include_parentheses(part.start, part.end)
        else:
            scalars.append((role, value))
    part.kind = kind_of(node)
    part.fields = dict(sorted(fields.items(), key=lambda field: field[1].start))
    part.shape = (*scalars, *part.fields)
    if isinstance(node, ast.keyword | ast.alias):
        name = node.arg if isinstance(node, ast.keyword) else node.asname or node.name
        part.name, part.is_unordered = name, name is not None
        if isinstance(node, ast.alias):
            part.rank = _name_rank(node.name)
    if "target" in fields and fields["target"].text in _NAME_LISTS and "value" in fields:
        _name_by_value(fields["value"])


def _flattened(node: ast.AST, skipped: set[str]) -> Iterator[tuple[str, object]]:
    """Yield the fields of a node. Those without a position, such as operators, are opened up."""
    for field, content in ast.iter_fields(node):
        if field in skipped or field in LAYOUT_FIELDS:
            continue
        values = content if isinstance(content, list) else [content]
        for index, value in enumerate(values):
            role = f"{field}.{index}" if isinstance(content, list) else field
            if isinstance(value, ast.AST) and not hasattr(value, "lineno"):
                yield role, type(value)
                yield from ((f"{role}.{name}", inner) for name, inner in _flattened(value, set()))
            elif value is not None:
                yield role, value


def _special_fields(part: Part, node: ast.AST) -> Iterator[tuple[str, Part]]:
    """Yield the names and the lists of a node, for which `ast` has no node of their own."""
    source, code = part.source, part.source.code
    if isinstance(node, ast.Call):
        items = [_part_of(source, argument) for argument in (*node.args, *node.keywords)]
        yield "arguments", _list(source, code.index("(", source.end_of(node.func)), part.end, items)
    elif isinstance(node, ast.Import | ast.ImportFrom):
        items = [_part_of(source, alias) for alias in node.names]
        before = _skip_back(code, items[0].start) - 1
        start = before if code[before] == "(" else items[0].start
        yield "names", _list(source, start, source.end_of(node), items)
    elif isinstance(node, Definition) and (found := _NAME_OF_DEFINITION.match(code, part.start)):
        name = Part(source, "name", *found.span(1))
        name.shape = node.name
        yield "name", name
        yield from _signature(part, node, name.end)


def _signature(part: Part, node: Definition, start: int) -> Iterator[tuple[str, Part]]:
    """Yield the parameters of a function, or the bases of a class that has some."""
    source, code = part.source, part.source.code
    if type_parameters := getattr(node, "type_params", None):
        start = source.end_of(type_parameters[-1])
    if isinstance(node, ast.ClassDef):
        items = [_part_of(source, base) for base in (*node.bases, *node.keywords)]
        if items:
            end = code.rindex(")", start, part.end) + 1
            yield "bases", _list(source, code.index("(", start), end, items)
        return
    start = code.index("(", start)
    limit = source.start_of(node.returns) if node.returns else part.end
    end = code.rindex(")", start, limit) + 1
    yield "parameters", _list(source, start, end, _parameters(source, node, start, end))


def _parameters(source: SourceText, function: FunctionNode, start: int, end: int) -> list[Part]:
    arguments, code = function.args, source.code
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = dict(zip(reversed(positional), reversed(arguments.defaults), strict=False))
    keyword_only = dict(zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True))
    items: list[Part] = []
    for node in filter(None, [*positional, arguments.vararg, *keyword_only, arguments.kwarg]):
        item = Part(source, "parameter", source.start_of(node), source.end_of(node))
        for role, value in (
            ("annotation", node.annotation),
            ("default", defaults.get(node) or keyword_only.get(node)),
        ):
            if value:
                item.fields[role] = field = _part_of(source, value)
                field.include_parentheses(item.start, end - 1)
                item.end = max(item.end, field.outer[1])
        stars = {arguments.vararg: "*", arguments.kwarg: "**"}.get(node, "")
        if stars:
            item.start = code.rindex(stars, start, item.start)
        item.name, item.shape = node.arg, (stars, node.arg, *item.fields)
        item.outer = (item.start, item.end)
        item.is_unordered = node in keyword_only
        if node in defaults:
            item.is_unordered = not _is_passed_by_position(source, function, positional.index(node))
        items.append(item)
    gaps = zip([start, *(item.end for item in items)], [*(item.start for item in items), end])  # noqa: B905
    for gap in list(gaps):
        for found in re.compile(r"[*/]").finditer(code, *gap):
            marker = Part(source, found[0], *found.span())
            marker.name = found[0]
            items.append(marker)
    return items


def _is_passed_by_position(source: SourceText, function: FunctionNode, index: int) -> bool:
    """Return whether a call in this file may pass a function's parameter by its position."""
    if function.args.args and function.args.args[0].arg in ("self", "cls"):
        index -= 1
    if function.name == "__init__":
        classes = [node for node in source.tree.body if isinstance(node, ast.ClassDef)]
        names = [function.name, *(cls.name for cls in classes if function in cls.body)]
    else:
        names = [function.name]
    return any(source.most_positional_arguments.get(name, 0) > index for name in names)


def _dict_item(source: SourceText, key: ast.expr | None, value: ast.expr) -> Part:
    fields = {"value": _part_of(source, value)}
    if key:
        fields = {"key": _part_of(source, key), **fields}
    for field in fields.values():
        field.include_parentheses(0, len(source.text))
    start, end = fields["value"].outer
    start = fields["key"].outer[0] if key else source.code.rindex("**", 0, start)
    item = Part(source, "pair", start, end)
    item.fields, item.shape = fields, tuple(fields)
    if key:
        item.name, item.is_unordered = fields["key"].key, True
    return item


def _list(source: SourceText, start: int, end: int, items: Sequence[Part]) -> Part:
    part = Part(source, "list", start, end)
    _set_items(part, items)
    return part


def _set_items(part: Part, items: Sequence[Part]) -> None:
    part.items = sorted(items, key=lambda item: item.start)
    is_sole = len(items) == 1  # then it could take the brackets of the list for its own
    for item in items:
        item.include_parentheses(part.start + is_sole, part.end - is_sole)


def _name_by_value(part: Part) -> None:
    """Mark the items of a set, or of a list such as `__all__`, as unordered."""
    for item in part.items or ():
        item.name, item.is_unordered = item.key, item.kind is not ast.Starred
        item.rank = _name_rank(item.text.strip("'\""))


def _name_rank(name: str) -> tuple[int, str]:
    """Return a name's place in the usual order: constants, then classes, then the rest."""
    return (2 - name[:1].isupper() - name.isupper(), name.lower())


def _skip(code: str, offset: int) -> int:
    while offset < len(code) and code[offset] in _SPACE:
        offset += 1
    return offset


def _skip_back(code: str, offset: int) -> int:
    while offset > 0 and code[offset - 1] in _SPACE:
        offset -= 1
    return offset
