"""Read and change import statements, one imported name at a time."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import CodeEdit, patterns_in, skipped_error
from wheelmend.editing.edit import UPSTREAM_CHANGED, Payloads, Text
from wheelmend.editing.search import Hit, Region, quoted
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError, located
from wheelmend.formats.imports import ImportedName
from wheelmend.patterns import splice
from wheelmend.patterns.items import ItemList, members_of
from wheelmend.patterns.nodes import code_of, core_of, rough_code_of
from wheelmend.patterns.pattern import Match
from wheelmend.patterns.scope import definitions_at
from wheelmend.patterns.snippet import parse_snippet
from wheelmend.patterns.statements import (
    Span,
    flattened,
    preamble_length,
    statement_places,
    statements_of,
)
from wheelmend.patterns.tree import Place

ImportStatement = cst.Import | cst.ImportFrom


_LAZY_ANNOTATIONS = ImportedName("__future__", "annotations", None)


def imported_by(statement: cst.CSTNode) -> list[ImportedName]:
    """Return the names that a statement imports. The list is empty for any other statement."""
    node = core_of(statement)
    if not isinstance(node, ImportStatement):
        return []
    source = None
    if isinstance(node, cst.ImportFrom):
        module = code_of(node.module) if node.module else ""
        source = "." * len(node.relative) + module
    names = []
    for alias in members_of(node):
        if isinstance(alias, cst.ImportStar):
            names.append(ImportedName(source, "*", None))
        else:
            names.append(ImportedName(source, alias.evaluated_name, alias.evaluated_alias))
    return names


def imported_at(hits: Sequence[Hit]) -> set[ImportedName]:
    """Return all the names that are imported at these hits."""
    return {name for hit in hits for name in imported_by(hit.match.place.node)}


def parse_imports(code: str) -> list[cst.SimpleStatementLine]:
    """Return the code as one import to a line. Raise SpecError if it holds anything else."""
    snippet = parse_snippet(code)
    lines = flattened(snippet.nodes)
    if not lines or snippet.placeholders or not all(map(imported_by, lines)):
        raise SpecError(
            "this is not an import statement without placeholders",
            hint="Write `import x` or `from x import y`, or use `insert` or `replace`.",
        )
    return [cst.ensure_type(line, cst.SimpleStatementLine) for line in lines]


def without_names(statement: ImportStatement, names: Sequence[ImportedName]) -> ImportStatement:
    items = ItemList.of(statement)
    for index, imported in reversed(list(enumerate(imported_by(statement)))):
        if imported in names:
            items = items.without(index)
    result: ImportStatement = items.owner_with()
    return result


def first_use(block: Place, binding: str, stop: int) -> int:
    """Return the index of the first statement that reads a name as it runs, or else `stop`.

    A function's body counts from the statement that may call it:

        def load(): return json.loads(TEXT)
        DEFAULTS = load()  # this reads `json`
        import json
    """
    *_, module = block.lineage()
    not_run = {"attr", "keyword", "name", "names", "module"}  # these only label something
    statements = statements_of(module.node)
    preamble = statements[: preamble_length(statements)]
    if any(_LAZY_ANNOTATIONS in imported_by(line) for line in preamble):
        not_run |= {"annotation", "returns"}

    def runs_now(place: Place) -> bool:
        if place.field == "target" and isinstance(place.node, cst.Name):  # assigned, not read
            return False
        is_in_function = isinstance(place.up.node, (cst.FunctionDef, cst.Lambda))
        return place.field not in not_run and not (is_in_function and place.field == "body")

    def reads(statement: Place, name: str) -> bool:
        nodes = (place.node for place in statement.walk(runs_now, words=[name]))
        return any(isinstance(node, cst.Name) and node.value == name for node in nodes)

    def calls(statement: Place) -> bool:
        return any(isinstance(at.node, cst.Call | cst.Decorator) for at in statement.walk(runs_now))

    places = statement_places(block)[:stop]
    words: dict[str, set[str]] = {}  # of each definition so far
    for index, statement in enumerate(places):
        if reads(statement, binding):
            return index
        if any(reads(statement, user) for user in _users_of(binding, words)) and calls(statement):
            return index
        for place in definitions_at(statement):
            name = cst.ensure_type(place.child("name").node, cst.Name).value
            words[name] = set(re.findall(r"\w+", rough_code_of(place.node)))
    return len(places)


def _users_of(name: str, words: Mapping[str, set[str]]) -> set[str]:
    """Return the definitions that mention a name, or another definition that does."""
    users: set[str] = set()
    found = {name}
    while found := {user for user in words if user not in users and found & words[user]}:
        users |= found
    return users


def _similar_import(wanted: ImportedName, imported: set[ImportedName]) -> ImportedName | None:
    """Return the import that differs only by a slip in its name, its module or its alias."""
    for part in ImportedName._fields:
        spelling = getattr(wanted, part)
        others = {
            getattr(other, part) or "": other
            for other in imported
            if other._replace(**{part: spelling}) == wanted
        }
        for close in get_close_matches(spelling or "", others, n=1):
            return others[close]
    return None


def import_hits(regions: Sequence[Region]) -> list[Hit]:
    """Return a hit for each import statement in the regions."""
    hits = []
    for region in regions:
        for place in region.walk_statements(words=["import"]):
            if isinstance(place.node, ImportStatement):
                hits.append(Hit(region, Match([place], {}, Span.around(place))))
    return hits


class ImportEdit(CodeEdit, frozen=True, kw_only=True):
    """An edit that takes names out of the statement that imports them."""

    match: Annotated[
        Text,
        Meta(
            description="An import statement with only the names to edit. "
            "The statement in the file may import other names too."
        ),
    ]

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with located(key="match"):
            if len(parse_imports(self.match)) > 1:
                raise SpecError("there are several statements", hint="Write an edit for each.")

    @property
    def names(self) -> list[ImportedName]:
        """The names that `match` imports."""
        return imported_by(parse_imports(self.match)[0])

    def importing_names(self, hits: Sequence[Hit]) -> list[Hit]:
        """Return the hits that import all of the names in `match`."""
        return [hit for hit in hits if set(self.names) <= imported_at([hit])]

    def importing_any_name(self, hits: Sequence[Hit]) -> list[Hit]:
        """Return the hits that import at least one of the names in `match`."""
        return [hit for hit in hits if imported_at([hit]).intersection(self.names)]

    def check_no_import_is_skipped(self, others: Sequence[Hit]) -> None:
        """Raise if `count = "all"` leaves out one of these imports, which has a name of `match`."""
        if self.count != "all":
            return
        wanted = {(name.module, name.name) for name in self.names}
        for hit in others:
            if any((name.module, name.name) in wanted for name in imported_at([hit])):
                reason = "It has only some of the names, or another alias."
                raise skipped_error(hit, quoted([self.match]), reason)

    def no_import_error(self, workspace: Workspace, regions: Sequence[Region]) -> PatchError:
        """Return the error for names that are not imported. It suggests a similar import."""
        error = self.explain_no_match(workspace, regions, patterns_in(self, "match"))
        imported = imported_at(import_hits(regions))
        for wanted in self.names:
            if wanted not in imported and (meant := _similar_import(wanted, imported)):
                error.hint = f"Did you mean `{meant.statement.strip()}`? {UPSTREAM_CHANGED}"
                break
        return error

    def replace_names(self, hit: Hit, module: cst.Module, new: splice.Passage) -> cst.Module:
        """Return the module with the names taken out of the hit, and `new` added below it.

        If the statement imports no other name, `new` replaces it.
        """
        span = hit.match.statement.within(module)
        (place,) = span.places
        assert isinstance(place.node, ImportStatement)
        if set(imported_by(place.node)) <= set(self.names):
            return splice.replace(span, new)
        module = place.replace(without_names(place.node, self.names))
        if not new.statements:
            return module
        below = Span(span.block, span.stop, span.stop).within(module)
        return splice.insert(below, new, attach_to_next=False)
