"""Make sure of an import."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import ScopedEdit
from wheelmend.editing.edit import Effect, Example, Payloads, in_key
from wheelmend.editing.imports import (
    Imported,
    ImportStatement,
    imported_by,
    parse_imports,
    without_names,
)
from wheelmend.editing.inserted import Location
from wheelmend.editing.search import Hit, quoted, rewrite_each
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.patterns import splice
from wheelmend.patterns.holes import core_of
from wheelmend.patterns.items import ItemList, Slot, members_of
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.scope import body_of
from wheelmend.patterns.statements import (
    Definition,
    Span,
    Statement,
    preamble_length,
    statements_of,
)
from wheelmend.patterns.tree import Place, code_of


class AddImport(ScopedEdit, frozen=True, kw_only=True, tag="add_import"):
    """Makes sure that names are imported, at the top of the module or of `scope`.

    A name joins an import from the same module if there is one. A name that is already bound to
    something else fails. To import at a certain place, use `insert`.
    """

    code: Annotated[str, Meta(description="One or more import statements.")]

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with in_key("code"):
            parse_imports(self.code)

    def inserted(self) -> Iterator[tuple[Location, Pattern]]:
        for line in parse_imports(self.code):
            yield self.location, Pattern.parse(code_of(line))

    def apply(self, workspace: Workspace) -> Effect:
        hits = [region.as_hit() for region in self.regions(workspace)]
        self.check_count(hits, quoted([self.scope or self.file]))
        wanted = {name for line in parse_imports(self.code) for name in imported_by(line)}
        todo = [hit for hit in hits if not wanted <= _imported_in(body_of(hit.match.place))]
        rewrite_each(workspace, todo, self._add)
        return Effect.CHANGED if todo else Effect.SATISFIED

    def _add(self, hit: Hit, module: cst.Module) -> cst.Module:
        for line in parse_imports(self.code):
            block = body_of(hit.match.place.within(module))
            present = list(_imported_in(block))
            if missing := [name for name in imported_by(line) if name not in present]:
                for name in missing:
                    _check_unbound(name, statements_of(block.node))
                (statement,) = line.body
                assert isinstance(statement, ImportStatement)
                module = _with_import(
                    block, line.with_changes(body=[without_names(statement, present)])
                )
        return module

    examples = (
        Example(
            "One name joins its module's import; another gets a line",
            """
            code = '''
            from os.path import join
            import sys
            '''
            """,
            """
            from os.path import exists

            ROOT = "/"
            """,
            """
            from os.path import exists, join
            import sys

            ROOT = "/"
            """,
        ),
    )


def _imported_in(block: Place) -> set[Imported]:
    """Only what the block imports for certain: not under `if TYPE_CHECKING` or `try`."""
    return {name for statement in statements_of(block.node) for name in imported_by(statement)}


def _check_unbound(name: Imported, statements: list[Statement]) -> None:
    for statement in statements:
        defines = isinstance(statement, Definition) and statement.name.value == name.binding
        rivals = [other for other in imported_by(statement) if other.binding == name.binding != "*"]
        targets = getattr(core_of(statement), "targets", ())
        defines = defines or any(code_of(one.target) == name.binding for one in targets)
        if defines or any(other.target != name.target for other in rivals):
            raise PatchError(
                f"`{name.binding}` is already bound to something else here",
                hint="Redirect it with `replace_import`, or import it under another name.",
            )


def _with_import(block: Place, line: cst.SimpleStatementLine) -> cst.Module:
    statements = statements_of(block.node)
    source = imported_by(line)[0].source
    start = preamble_length(statements)
    stop = (
        start
        if source == "__future__"
        else start + len(list(takewhile(imported_by, statements[start:])))
    )
    for place in Span(block, 0, stop).places:
        names = imported_by(place.node)
        has_comments = "#" in code_of(line)
        if (
            source
            and names
            and names[0].source == source
            and "*" not in (names[0].name, imported_by(line)[0].name)
        ) and not has_comments:
            items = ItemList.of(place.node)
            new = [Slot(alias) for alias in members_of(core_of(line))]
            return place.replace(items.owner_with([*items.slots, *new]))
    return splice.insert(Span(block, stop, stop), splice.Passage([line]), cling_to_next=False)
