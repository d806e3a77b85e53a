"""Code to write, with the captures of a match put into its holes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import libcst as cst

from wheelmend.errors import PatchError, SpecError, did_you_mean
from wheelmend.patterns.holes import ANONYMOUS, Hole, case_hole, core_of, run_hole, statement_hole
from wheelmend.patterns.items import ItemList, Slot, has_items, members_of
from wheelmend.patterns.matcher import Captures
from wheelmend.patterns.pattern import check_runs
from wheelmend.patterns.precedence import fit
from wheelmend.patterns.shape import same
from wheelmend.patterns.snippet import Snippet
from wheelmend.patterns.splice import Passage, movable
from wheelmend.patterns.statements import Statement, lines_of, split_line, statements_of
from wheelmend.patterns.tree import Place, content_fields, descendants, map_children, map_tree

_HAVE_LINE_BREAKS = (cst.SimpleString, cst.FormattedStringText, cst.SimpleWhitespace)


def check_template(code: Snippet, captured: Iterable[str]) -> None:
    """Every placeholder in the code must be one that was captured."""
    captured = set(captured)
    for hole in code.holes:
        if hole.value == ANONYMOUS:
            raise SpecError(
                f"`{hole.spelling}` captures nothing, so it cannot be written back",
                hint="Name it, here and in the pattern: `$NAME` or `$$$NAME`.",
            )
        if hole.spelling not in captured:
            raise SpecError(
                f"`{hole.spelling}` is not captured by the pattern",
                hint=did_you_mean(hole.spelling, captured) or "Capture it there, or write it out.",
            )
    check_runs(code)


class TemplateRenderer:
    """Fills templates for one match. `matched` is the code that the captures came from."""

    def __init__(self, captures: Captures, matched: Sequence[Place], module: cst.Module) -> None:
        self._captures = captures
        self._matched = matched
        self._newline = module.default_newline

    def passage(self, code: Snippet) -> Passage:
        filled = self._statements([self._native(line) for line in code.nodes])
        return replace(filled, below=[*filled.below, *code.below])

    def node(self, template: Any) -> Any:
        """An expression, a clause, a header's statement or the holder of items."""
        return self._fill(Place(self._native(template)))

    def _native(self, template: Any) -> Any:
        """The template with the file's line ending, which leaves a literal's value as it is."""
        if self._newline == "\n":
            return template

        def convert(node: cst.CSTNode) -> cst.CSTNode:
            if isinstance(node, _HAVE_LINE_BREAKS) and "\n" in node.value:
                return node.with_changes(value=node.value.replace("\n", self._newline))
            return node

        return map_tree(template, convert)

    def _fill(self, place: Place) -> Any:
        node = place.node
        if isinstance(node, Hole):
            return self._expression(node, place)
        if (hole := case_hole(node)) and isinstance(self._captures[hole.value], cst.MatchPattern):
            return self._captures[hole.value]
        if isinstance(node, cst.BaseSuite) and any(map(statement_hole, statements_of(node))):
            block = node if isinstance(node, cst.IndentedBlock) else cst.IndentedBlock([])
            body = self._statements(lines_of(node))
            return block.with_changes(body=body.statements, footer=[*body.below, *block.footer])
        children = {
            child.node: child
            for field in content_fields(type(node))
            for child in place.children(field)
        }
        filled = map_children(
            node,
            lambda child: child if run_hole(child) else self._fill(children[child]),
            content_fields(type(node)),
        )
        if decorators := getattr(filled, "decorators", None):
            filled = filled.with_changes(decorators=self._decorators(decorators))
        return self._items(filled) if has_items(filled) else filled

    def _expression(self, hole: Hole, place: Place) -> cst.BaseExpression:
        value = self._captures[hole.value]
        if isinstance(value, list) and len(value) == 1:
            value = core_of(value[0])
        if not isinstance(value, cst.BaseExpression):
            raise _misplaced(hole, "an expression")
        if hole.lpar and not value.lpar:
            return value.with_changes(lpar=hole.lpar, rpar=hole.rpar)
        return fit(value, replace(place, node=value))

    def _statements(self, lines: Sequence[Statement]) -> Passage:
        filled: list[Statement] = []
        below: Sequence[cst.EmptyLine] = ()
        for whole in lines:
            parts = split_line(whole)
            for line in parts if any(map(statement_hole, parts)) else [whole]:
                hole = statement_hole(line)
                value = self._captures[hole.value] if hole else None
                if hole is None or isinstance(value, cst.BaseExpression):
                    new = [self._fill(Place(line))]
                else:
                    new = self._captured_statements(hole, cast(cst.SimpleStatementLine, line))
                if new and below:
                    new[0] = new[0].with_changes(leading_lines=[*below, *new[0].leading_lines])
                if new:
                    below = self._footers.get(value[-1], ()) if isinstance(value, list) else ()
                filled += new
        return Passage(filled, below)

    @cached_property
    def _footers(self) -> dict[cst.CSTNode, Sequence[cst.EmptyLine]]:
        """The comments that end each matched block, by the statement that they follow."""
        nodes = descendants([place.node for place in self._matched])
        return {node.body[-1]: node.footer for node in nodes if isinstance(node, cst.IndentedBlock)}

    def _captured_statements(self, hole: Hole, line: cst.SimpleStatementLine) -> list[Statement]:
        value = self._captures[hole.value]
        statements = value if isinstance(value, list) else [value]
        if not all(isinstance(statement, Statement) for statement in statements):
            raise _misplaced(hole, "statements")
        if not statements:
            return []
        # The comments above the match as a whole stay where they are.
        first, *rest = movable(statements, comments=not self._opens_match(statements[0]))
        note = line.trailing_whitespace.comment
        above = [*line.leading_lines, *([cst.EmptyLine(comment=note)] if note else [])]
        return [first.with_changes(leading_lines=[*above, *first.leading_lines]), *rest]

    def _opens_match(self, statement: Statement) -> bool:
        opening = self._matched[0] if self._matched else None
        return opening is not None and statement in (opening.node, opening.up.node)

    def _decorators(self, decorators: Sequence[cst.Decorator]) -> list[cst.Decorator]:
        return [
            self._converted(hole, item, cst.Decorator) if hole else item
            for decorator in decorators
            for hole in [run_hole(decorator)]
            for item in (self._captures[hole.value] if hole else [decorator])
        ]

    def _items(self, owner: Any) -> Any:
        """Expand runs. A one-line list that takes items from a longer one takes its layout too."""
        members = members_of(owner)
        origins = [self._origins.get(core_of(item)) for item in self._expanded(members)]
        own = ItemList.of(owner)
        models = (found for found in origins if found and type(found.owner) is type(owner))
        model = next(models, None)
        if model and not any(map(run_hole, members)) and not _succeeds(owner, model):
            model = None
        if model is None and not any(map(run_hole, members)):
            return owner
        slots = []
        for slot in own.slots:
            for index, item in enumerate(self._expanded([slot.item], owner)):
                slots.append(replace(slot, item=item) if index == 0 else Slot(item))
        if model is not None and not own.spans_lines:
            own = replace(model, owner=owner)
            slots = [_slot_in(model, slot.item) for slot in slots]
        return guard_generators(own.owner_with(slots))

    def _expanded(self, members: Sequence[Any], owner: cst.CSTNode | None = None) -> list[Any]:
        items = []
        for member in members:
            if (hole := run_hole(member)) is None:
                items.append(member)
            elif owner is None:
                items += self._captures[hole.value]
            else:
                items += [
                    self._converted(hole, item, type(member)) for item in self._captures[hole.value]
                ]
        return items

    def _converted(self, hole: Hole, item: Any, kind: type[cst.CSTNode]) -> Any:
        """A captured item as one of the list that it goes into."""
        family = _FAMILIES.get(kind, (kind,))
        if isinstance(item, family):
            return item
        if (
            kind is cst.Element
            and isinstance(item, cst.Arg)
            and not item.keyword
            and item.star != "**"
        ):
            value = fit(item.value, Place(cst.Element(item.value)).child("value"))
            return cst.StarredElement(value) if item.star else cst.Element(value)
        if kind is cst.Arg and isinstance(item, cst.BaseElement):
            return cst.Arg(item.value, star="*" if isinstance(item, cst.StarredElement) else "")
        raise _misplaced(hole, "items of another kind")

    @cached_property
    def _origins(self) -> dict[cst.CSTNode, ItemList]:
        """For each item of the matched code that stands in a list over several lines, that list."""
        owners = filter(has_items, descendants([place.node for place in self._matched]))
        lists = [found for found in map(ItemList.of, owners) if found.spans_lines]
        return {core_of(slot.item): found for found in lists for slot in found.slots}


_FAMILIES: dict[type[cst.CSTNode], tuple[type[cst.CSTNode], ...]] = {
    cst.Element: (cst.BaseElement,),
    cst.ImportAlias: (cst.ImportAlias, cst.ImportStar),
    cst.Param: (cst.Param, cst.ParamStar, cst.ParamSlash),
    cst.StarredDictElement: (cst.BaseDictElement,),
}


def guard_generators(owner: Any) -> Any:
    """The owner, with parentheses around a generator that is no longer a call's only argument."""
    if not isinstance(owner, cst.Call):
        return owner
    arguments = Place(owner).children("args")
    return owner.with_changes(
        args=[
            argument.with_changes(value=fit(argument.value, place.child("value")))
            if isinstance(argument.value, cst.GeneratorExp)
            else argument
            for argument, place in zip(owner.args, arguments, strict=True)
        ]
    )


def _succeeds(owner: Any, model: ItemList) -> bool:
    """Whether a list stands for the model, and is not a new one around an item: `f(int($A))`."""
    shared = [item for item in members_of(owner) if _slot_in(model, item).lead is not None]
    return len(shared) > 1 or same(getattr(owner, "func", None), getattr(model.owner, "func", None))


def _slot_in(model: ItemList, item: Any) -> Slot:
    """The item in the slot that it, or its twin, had in the model."""
    own = [slot for slot in model.slots if core_of(slot.item) is core_of(item)]
    found = own or [slot for slot in model.slots if same(slot.item, item)]
    return replace(found[0], item=item) if found else Slot(item)


def _misplaced(hole: Hole, wanted: str) -> PatchError:
    return PatchError(
        f"`{hole.spelling}` stands where `code` needs {wanted}, but it captured something else",
        hint="Use it in the same kind of place as in the pattern.",
    )
