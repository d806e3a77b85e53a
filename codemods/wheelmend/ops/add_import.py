"""Add an import, unless it is there already."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.analysis.packages import top_scope
from wheelmend.analysis.scopes import BindingKind
from wheelmend.editing.code_edit import ScopedEdit, patterns_in
from wheelmend.editing.edit import Effect, Example, Payloads, Text, one_of
from wheelmend.editing.imports import (
    ImportStatement,
    first_use,
    imported_by,
    parse_imports,
    without_names,
)
from wheelmend.editing.search import Hit, no_match_error, quoted, rewrite_each, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError, located
from wheelmend.formats.imports import ImportedName
from wheelmend.patterns import splice
from wheelmend.patterns.items import ItemList, Slot, members_of
from wheelmend.patterns.lists import CommaList
from wheelmend.patterns.nodes import code_of, core_of, rough_code_of
from wheelmend.patterns.scope import body_of
from wheelmend.patterns.statements import (
    Span,
    lines_of,
    preamble_length,
    statement_places,
    statements_of,
)
from wheelmend.patterns.tree import Place


class AddImport(ScopedEdit, frozen=True, kw_only=True, tag="add_import"):
    """Imports names at the top of the module or of `scope`, unless they are imported already.

    An existing import counts only if it comes before the first use of the name. If there is an
    import from the same module, the name is added to it. The edit fails if the name already
    means something else, in any branch. To put an import at a certain place, use `insert`.

    To get one name on each line, write `code` in that way, and give `after` or `before`.
    """

    code: Annotated[str, Meta(description="One or more import statements.")]
    after: Annotated[
        Text | None,
        Meta(description="Put the names after this one, if it is imported from the same module."),
    ] = None
    before: Annotated[
        Text | None,
        Meta(description="Put the names before this one, if it is imported from the same module."),
    ] = None
    within: Annotated[
        Text | None,
        Meta(description="Import in the block under this header, such as `if TYPE_CHECKING:`."),
    ] = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        one_of(self, "before", "after", required=False)
        if not all(pattern.snippet.is_header for pattern in patterns_in(self, "within")):
            hint = "Write the first line of the block, up to its colon."
            raise SpecError("this is not a header", key="within", hint=hint)
        with located(key="code"):
            parse_imports(self.code)

    def find_inserted(self, workspace: Workspace) -> Iterator[cst.CSTNode]:
        for hit in self._owners(workspace):
            block = body_of(hit.match.place)
            for place in Span(block, 0, _end_of_first_imports(block)).places:
                names = set(imported_by(place.node))
                if names and names <= self._wanted:
                    yield place.node

    def could_have_inserted(self, node: cst.CSTNode) -> bool:
        return not self._wanted.isdisjoint(imported_by(node))

    @property
    def _wanted(self) -> set[ImportedName]:
        """The names that `code` imports."""
        return {name for line in parse_imports(self.code) for name in imported_by(line)}

    def apply(self, workspace: Workspace) -> Effect:
        hits = self._owners(workspace)
        self.check_count(hits, quoted([self.within or self.scope or self.file]))
        wanted = self._wanted
        todo = [hit for hit in hits if wanted != _imported_in(body_of(hit.match.place), wanted)]
        rewrite_each(workspace, todo, self._add)
        return Effect.CHANGED if todo else Effect.SATISFIED

    def is_needed_after_all(self, workspace: Workspace) -> bool:
        # A later edit may use a name above the import that seemed to be enough.
        for hit in self._owners(workspace):
            block = body_of(hit.match.place)
            imported = {name for line in statements_of(block.node) for name in imported_by(line)}
            if self._wanted <= imported and self._wanted != _imported_in(block, self._wanted):
                return True
        return False

    def _owners(self, workspace: Workspace) -> list[Hit]:
        """Return the modules, definitions or clauses whose bodies get the import."""
        regions = self.regions(workspace)
        headers = patterns_in(self, "within")
        if not headers:
            return [region.as_hit() for region in regions]
        hits = search(regions, headers, statements=True)
        hits = [hit for hit in hits if hasattr(hit.match.place.node, "body")]
        if not hits:
            raise no_match_error(headers, regions)
        return hits

    def _add(self, hit: Hit, module: cst.Module) -> cst.Module:
        """Return the module with the missing names imported in the hit's body."""
        for line in parse_imports(self.code):
            block = body_of(hit.match.place.within(module))
            present = list(_imported_in(block, self._wanted))
            missing = [name for name in imported_by(line) if name not in present]
            if not missing:
                continue
            for name in missing:
                _check_name_is_free(name, block, module)
            (statement,) = line.body
            assert isinstance(statement, ImportStatement)
            new_line = line.with_changes(body=[without_names(statement, present)])
            module = self._beside_neighbour(block, new_line) or _with_import(block, new_line)
        return module

    def _beside_neighbour(self, block: Place, line: cst.SimpleStatementLine) -> cst.Module | None:
        """Return the module with the names next to `after` or `before`, if that is imported."""
        neighbour = self.after or self.before
        if neighbour is None:
            return None
        for index, place in enumerate(statement_places(block)):
            names = [imported.name for imported in imported_by(place.node)]
            if neighbour in names and _can_merge(line, place.node):
                if any(first_use(block, new.binding, index) < index for new in imported_by(line)):
                    return None
                at = names.index(neighbour) + (1 if self.after else 0)
                new = [Slot(alias) for alias in members_of(core_of(line))]
                merged = CommaList(place.node).spliced(at, 0, new)
                return place.replace(_wrapped_like(core_of(line), merged))
        return None

    examples = (
        Example(
            "Add one name to an existing import, and another on a new line",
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


def _imported_in(block: Place, wanted: set[ImportedName]) -> set[ImportedName]:
    """Return the wanted names that the block always imports, and before it first uses them.

    An import under `if` or `try` does not count.
    """
    imported = set()
    for index, place in enumerate(statement_places(block)):
        for name in wanted.intersection(imported_by(place.node)):
            if first_use(block, name.binding, index) == index:
                imported.add(name)
    return imported


def _end_of_first_imports(block: Place) -> int:
    """Return the index below the docstring and the imports that open a block."""
    statements = statements_of(block.node)
    start = preamble_length(statements)
    return start + len(list(takewhile(imported_by, statements[start:])))


def _check_name_is_free(name: ImportedName, block: Place, module: cst.Module) -> None:
    """Raise if the block gives the name another meaning, also under `if` or `try`."""
    if name.binding == "*" or name.binding not in rough_code_of(block.node):
        return
    (wanted,) = top_scope(name.statement.encode()).bindings[name.binding]
    scope = top_scope(module.with_changes(body=lines_of(block.node)).bytes)
    for other in scope.bindings.get(name.binding, ()):
        is_same = (other.module, other.imported) == (wanted.module, wanted.imported)
        if not is_same and not other.is_bare_annotation and other.kind is not BindingKind.SHARED:
            raise PatchError(
                f"`{name.binding}` is already bound to something else here",
                hint="Redirect it with `replace_import`, or import it under another name.",
            )


def _with_import(block: Place, line: cst.SimpleStatementLine) -> cst.Module:
    """Return the module with the line merged into the block's first imports, or put below them."""
    if imported_by(line)[0].module == "__future__":
        end = preamble_length(statements_of(block.node))
    else:
        end = _end_of_first_imports(block)
    for place in Span(block, 0, end).places:
        if _can_merge(line, place.node):
            items = ItemList.of(place.node)
            new = [Slot(alias) for alias in members_of(core_of(line))]
            return place.replace(items.owner_with([*items.slots, *new]))
    return splice.insert(Span(block, end, end), splice.Passage([line]), attach_to_next=False)


def _wrapped_like(model: cst.CSTNode, statement: cst.ImportFrom) -> cst.ImportFrom:
    """Return a one-line import with a line for each name, if `model` is written in that way."""
    assert isinstance(model, cst.ImportFrom)
    line_break = model.lpar.whitespace_after if model.lpar else None
    if not isinstance(line_break, cst.ParenthesizedWhitespace) or "\n" in code_of(statement):
        return statement
    *others, last = members_of(statement)
    comma = cst.Comma(whitespace_after=line_break)
    names = [alias.with_changes(comma=comma) for alias in others]
    names.append(last.with_changes(comma=members_of(model)[-1].comma))
    return statement.with_changes(names=names, lpar=model.lpar, rpar=model.rpar)


def _can_merge(line: cst.SimpleStatementLine, existing: cst.CSTNode) -> bool:
    """Return whether the line's names can be added to an existing statement."""
    new = imported_by(line)[0]
    names = imported_by(existing)
    if not new.module or not names or names[0].module != new.module:
        return False
    has_star = "*" in (new.name, names[0].name)
    has_comment = "#" in code_of(line)  # merging would lose it
    return not has_star and not has_comment
