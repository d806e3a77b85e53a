"""Render replacement code by putting the captures of a match into its placeholders."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import libcst as cst

from wheelmend.errors import PatchError, SpecError, did_you_mean
from wheelmend.patterns.fstrings import edited_fstring
from wheelmend.patterns.items import ItemList, Slot, has_items, is_positional, members_of
from wheelmend.patterns.matcher import Captures
from wheelmend.patterns.nodes import (
    FieldString,
    StringText,
    content_fields,
    core_of,
    map_children,
    map_tree,
)
from wheelmend.patterns.pattern import check_runs
from wheelmend.patterns.placeholders import (
    ANONYMOUS,
    Placeholder,
    TupleKey,
    as_value,
    case_placeholder,
    index_placeholder,
    key_placeholder,
    run_placeholder,
    statement_placeholder,
)
from wheelmend.patterns.precedence import fit
from wheelmend.patterns.roles import case_value, is_label
from wheelmend.patterns.shape import same
from wheelmend.patterns.snippet import Snippet
from wheelmend.patterns.splice import Passage, movable
from wheelmend.patterns.statements import Statement, lines_of, split_line, statements_of
from wheelmend.patterns.tree import Place, descendants

_HAVE_LINE_BREAKS = (cst.SimpleString, StringText, cst.SimpleWhitespace)
_COMPATIBLE_ITEMS: dict[type[cst.CSTNode], tuple[type[cst.CSTNode], ...]] = {
    cst.Element: (cst.BaseElement,),
    cst.ImportAlias: (cst.ImportAlias, cst.ImportStar),
    cst.Param: (cst.Param, cst.ParamStar, cst.ParamSlash),
    cst.StarredDictElement: (cst.BaseDictElement,),
}


def check_template(code: Snippet, captured: Iterable[str]) -> None:
    """Raise SpecError if the code uses a placeholder that the pattern does not capture."""
    captured = set(captured)
    for placeholder in code.placeholders:
        if placeholder.value == ANONYMOUS:
            raise SpecError(
                f"`{placeholder.spelling}` captures nothing, so it cannot be written back",
                hint="Name it, here and in the pattern: `$NAME` or `$$$NAME`.",
            )
        if placeholder.spelling not in captured:
            raise SpecError(
                f"`{placeholder.spelling}` is not captured by the pattern",
                hint=did_you_mean(placeholder.spelling, captured)
                or "Capture it there, or write it out.",
            )
    check_runs(code)


class TemplateRenderer:
    """Fills the placeholders of replacement code with what one match in `module` captured."""

    def __init__(self, captures: Captures, matched: Sequence[Place], module: cst.Module) -> None:
        self._captures = captures
        self._matched = matched
        self._newline = module.default_newline

    def passage(self, code: Snippet) -> Passage:
        """Render statements, with the comments and blank lines below them."""
        lines = [self._with_file_newlines(line) for line in code.nodes]
        filled = self._statements(lines) if code.placeholders else Passage(lines, ())
        return replace(filled, below=[*filled.below, *code.below])

    def node(self, template: Any) -> Any:
        """Render one node: an expression, a clause, a header, or the holder of items."""
        return self._fill(Place(self._with_file_newlines(template)))

    def _with_file_newlines(self, template: Any) -> Any:
        """Return the template with the file's line endings. No literal changes its value."""
        if self._newline == "\n":
            return template

        def convert(node: cst.CSTNode) -> cst.CSTNode:
            if isinstance(node, _HAVE_LINE_BREAKS) and "\n" in node.value:
                return node.with_changes(value=node.value.replace("\n", self._newline))
            return node

        return map_tree(template, convert)

    def _fill(self, place: Place) -> Any:
        """Return the node with all placeholders in it filled."""
        node = place.node
        if isinstance(node, Placeholder):
            return self._expression(node, place)
        placeholder = case_placeholder(node)
        if placeholder:
            return self._case_pattern(placeholder, place)
        placeholder = key_placeholder(node)
        if placeholder and isinstance(self._captures[placeholder.value], TupleKey):
            value = self._fill(place.child("value"))
            return node.with_changes(value=value, slice=list(self._captures[placeholder.value]))
        placeholder = index_placeholder(node)
        if placeholder and isinstance(self._captures[placeholder.value], cst.Slice):
            return node.with_changes(slice=self._captures[placeholder.value])
        if isinstance(node, cst.BaseSuite) and any(map(statement_placeholder, statements_of(node))):
            block = node if isinstance(node, cst.IndentedBlock) else cst.IndentedBlock([])
            body = self._statements(lines_of(node))
            return block.with_changes(body=body.statements, footer=[*body.below, *block.footer])
        filled = self._fill_children(place)
        if isinstance(node, FieldString) and isinstance(filled, FieldString):
            return edited_fstring(node, filled)
        decorators = getattr(filled, "decorators", None)
        if decorators:
            filled = filled.with_changes(decorators=self._decorators(decorators))
        return self._items(filled) if has_items(filled) else filled

    def _fill_children(self, place: Place) -> cst.CSTNode:
        """Fill every child but `$$$NAME`, which is expanded with the list that holds it."""
        fields = content_fields(type(place.node))
        places = {}
        for field in fields:
            for child in place.children(field):
                places[child.node] = child

        def fill(child: cst.CSTNode) -> Any:
            return child if run_placeholder(child) else self._fill(places[child])

        return map_children(place.node, fill, fields)

    def _case_pattern(self, placeholder: Placeholder, place: Place) -> Any:
        """Return a capture as the pattern of a `case`. A value must not become a name to assign."""
        value = self._captures[placeholder.value]
        if isinstance(value, cst.MatchPattern):
            return value
        if isinstance(value, cst.Name) and not self._was_value(value):
            return place.node.with_changes(name=value)
        return case_value(self._expression(placeholder, place.child("name")))

    def _was_value(self, name: cst.Name) -> bool:
        """Return whether a captured name is an expression in the matched code, and not a label."""
        for matched in self._matched:
            for place in matched.walk():
                if place.node is name:
                    return not is_label(place)
        return False

    def _expression(self, placeholder: Placeholder, place: Place) -> cst.BaseExpression:
        """Return the expression that a placeholder captured, in parentheses if needed."""
        value = as_value(self._captures[placeholder.value])
        if isinstance(value, (cst.Slice, TupleKey)):
            raise PatchError(
                f"`{placeholder.spelling}` captured a slice, which fits only between `[` and `]`",
                hint="Give this place its own edit first, and write `slice(...)` there.",
            )
        if isinstance(value, list) and len(value) == 1:
            value = core_of(value[0])
        if isinstance(value, (cst.MatchValue, cst.MatchSingleton)):
            value = value.value
        if not isinstance(value, cst.BaseExpression):
            raise _misplaced_error(placeholder, "an expression")
        if placeholder.lpar and not value.lpar:
            return value.with_changes(lpar=placeholder.lpar, rpar=placeholder.rpar)
        return fit(value, replace(place, node=value))

    def _statements(self, lines: Sequence[Statement]) -> Passage:
        """Render lines. Captured statements bring the comments that ended their old block."""
        filled: list[Statement] = []
        below: Sequence[cst.EmptyLine] = ()
        for line in _with_placeholders_on_own_lines(lines):
            placeholder = statement_placeholder(line)
            value = as_value(self._captures[placeholder.value]) if placeholder else None
            if placeholder is None or isinstance(value, cst.BaseExpression):
                new = [self._fill(Place(line))]
            else:
                new = self._captured_statements(placeholder, cast(cst.SimpleStatementLine, line))
            if not new:
                continue
            if below:
                new[0] = new[0].with_changes(leading_lines=[*below, *new[0].leading_lines])
            below = self._footers.get(value[-1], ()) if isinstance(value, list) else ()
            filled += new
        return Passage(filled, below)

    @cached_property
    def _footers(self) -> dict[cst.CSTNode, Sequence[cst.EmptyLine]]:
        """The comments that end each matched block, by the statement that they follow."""
        nodes = descendants([place.node for place in self._matched])
        return {node.body[-1]: node.footer for node in nodes if isinstance(node, cst.IndentedBlock)}

    def _captured_statements(
        self, placeholder: Placeholder, line: cst.SimpleStatementLine
    ) -> list[Statement]:
        """Return the statements that a placeholder captured, below the comments of its line."""
        value = self._captures[placeholder.value]
        statements = value if isinstance(value, list) else [value]
        if not all(isinstance(statement, Statement) for statement in statements):
            raise _misplaced_error(placeholder, "statements")
        if not statements:
            return []
        # The comments above the match as a whole stay where they are.
        first, *rest = movable(statements, comments=not self._opens_match(statements[0]))
        above = list(line.leading_lines)
        if line.trailing_whitespace.comment:
            above.append(cst.EmptyLine(comment=line.trailing_whitespace.comment))
        return [first.with_changes(leading_lines=[*above, *first.leading_lines]), *rest]

    def _opens_match(self, statement: Statement) -> bool:
        """Return whether this is the first statement of the match."""
        opening = self._matched[0] if self._matched else None
        return opening is not None and statement in (opening.node, opening.up.node)

    def _decorators(self, decorators: Sequence[cst.Decorator]) -> list[cst.Decorator]:
        """Return the decorators with each `@$$$NAME` expanded."""
        expanded = []
        for decorator in decorators:
            expanded += self._expand(decorator)
        return expanded

    def _items(self, owner: Any) -> Any:
        """Return the owner with each `$$$NAME` in its list expanded.

        A one-line list that takes its items from a multi-line list also takes that list's layout.
        """
        owner = self._as_set_if_needed(owner)
        model = self._layout_model(owner)
        has_runs = any(map(run_placeholder, members_of(owner)))
        if not has_runs and (model is None or not _replaces_list(owner, model)):
            return owner
        own = ItemList.of(owner)
        slots = []
        for slot in own.slots:
            for index, item in enumerate(self._expand(slot.item)):
                slots.append(replace(slot, item=item) if index == 0 else Slot(item))
        if model is not None and not own.spans_lines:
            own = replace(model, owner=owner)
            slots = [_slot_in(model, slot.item) for slot in slots]
        return guard_generators(own.owner_with(slots))

    def _as_set_if_needed(self, owner: Any) -> Any:
        """Return `{$$$NAME}`, which parses as a dict, as a set if it gets items without keys."""
        placeholders = [
            placeholder for placeholder in map(run_placeholder, members_of(owner)) if placeholder
        ]
        if not isinstance(owner, cst.Dict) or len(placeholders) < len(owner.elements):
            return owner
        items = [item for placeholder in placeholders for item in self._captures[placeholder.value]]
        if all(isinstance(item, cst.BaseDictElement) for item in items):
            return owner
        elements = [
            cst.Element(placeholder, comma=element.comma)
            for placeholder, element in zip(placeholders, members_of(owner), strict=True)
        ]
        return cst.Set(elements, owner.lbrace, owner.rbrace, owner.lpar, owner.rpar)

    def _layout_model(self, owner: Any) -> ItemList | None:
        """Return the first matched multi-line list of the same type that gave the owner an item."""
        for member in members_of(owner):
            placeholder = run_placeholder(member)
            items = self._captures[placeholder.value] if placeholder else [member]
            for item in items:
                origin = self._multiline_lists.get(core_of(item))
                if origin and type(origin.owner) is type(owner):
                    return origin
        return None

    def _expand(self, member: Any) -> list[Any]:
        """Return the items that a `$$$NAME` captured, or any other item by itself."""
        placeholder = run_placeholder(member)
        if placeholder is None:
            return [member]
        return [
            self._converted(placeholder, item, type(member))
            for item in self._captures[placeholder.value]
        ]

    def _converted(self, placeholder: Placeholder, item: Any, kind: type[cst.CSTNode]) -> Any:
        """Convert a captured item for a list of `kind` items. Raise PatchError if impossible."""
        converted = as_item_of(kind, item)
        if converted is None:
            raise _misplaced_error(placeholder, "items of another kind")
        return converted

    @cached_property
    def _multiline_lists(self) -> dict[cst.CSTNode, ItemList]:
        """The multi-line lists in the matched code, by each of their items."""
        lists = {}
        for node in descendants([place.node for place in self._matched]):
            if not has_items(node):
                continue
            items = ItemList.of(node)
            if items.spans_lines:
                for slot in items.slots:
                    lists[core_of(slot.item)] = items
        return lists


def _with_placeholders_on_own_lines(lines: Sequence[Statement]) -> list[Statement]:
    """Split each `a; b` in which a whole statement is a placeholder."""
    result = []
    for line in lines:
        parts = split_line(line)
        result += parts if any(map(statement_placeholder, parts)) else [line]
    return result


def _replaces_list(owner: Any, model: ItemList) -> bool:
    """Return whether a list replaces the model, and does not just wrap an item: `f(int($A))`."""
    shared = [item for item in members_of(owner) if _slot_in(model, item).lead is not None]
    return len(shared) > 1 or same(getattr(owner, "func", None), getattr(model.owner, "func", None))


def _slot_in(model: ItemList, item: Any) -> Slot:
    """Return the item in the slot that it, or an equal item, had in the model."""
    for slot in model.slots:
        if core_of(slot.item) is core_of(item):
            return replace(slot, item=item)
    for slot in model.slots:
        if same(slot.item, item):
            return replace(slot, item=item)
    return Slot(item)


def _misplaced_error(placeholder: Placeholder, wanted: str) -> PatchError:
    return PatchError(
        f"`{placeholder.spelling}` stands where `code` needs {wanted}, but captured other code",
        hint="Use it in the same kind of place as in the pattern.",
    )


def as_item_of(kind: type[cst.CSTNode], item: Any) -> Any:
    """Return the item for a list of `kind` items, or None if it cannot be one."""
    if isinstance(item, _COMPATIBLE_ITEMS.get(kind, (kind,))):
        return item
    if isinstance(item, cst.SubscriptElement):
        item = item.slice
    is_argument = isinstance(item, cst.Arg) and is_positional(item)
    if not is_argument and not isinstance(item, (cst.BaseElement, cst.Index)):
        return None
    is_starred = isinstance(item, cst.StarredElement) or bool(getattr(item, "star", None))
    if kind is cst.Arg:
        return cst.Arg(item.value, star="*" if is_starred else "")
    element = cst.StarredElement(item.value) if is_starred else cst.Element(item.value)
    value = fit(item.value, Place(element).child("value"))
    if kind is cst.SubscriptElement:
        return cst.SubscriptElement(cst.Index(value, star="*" if is_starred else None))
    return element.with_changes(value=value) if kind is cst.Element else None


def guard_generators(owner: Any) -> Any:
    """Return a call with parentheses around each generator that is not its only argument."""
    if not isinstance(owner, cst.Call):
        return owner
    arguments = []
    for argument, place in zip(owner.args, Place(owner).children("args"), strict=True):
        if isinstance(argument.value, cst.GeneratorExp):
            argument = argument.with_changes(value=fit(argument.value, place.child("value")))
        arguments.append(argument)
    return owner.with_changes(args=arguments)
