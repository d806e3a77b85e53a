"""Remove imported names."""

from difflib import get_close_matches

from wheelmend.editing.code_edit import patterns_in
from wheelmend.editing.edit import Effect, Example, MissingOk, absence
from wheelmend.editing.imports import ImportEdit, import_hits, imported_at
from wheelmend.editing.search import quoted, rewrite_each
from wheelmend.editing.workspace import Workspace
from wheelmend.patterns.splice import Passage


class RemoveImport(ImportEdit, frozen=True, kw_only=True, tag="remove_import"):
    """Removes names from the statement that imports them, and the statement with its last name.

    They count as already removed when their module is still imported from, without them.
    """

    missing_ok: MissingOk = False

    def apply(self, workspace: Workspace) -> Effect:
        regions = self.regions(workspace, patterns_in(self, "match"))
        imports = import_hits(regions)
        if todo := self.having_names(self.chosen(workspace, imports)):
            self.check_count(todo, quoted([self.match]))
            rewrite_each(
                workspace, todo, lambda hit, module: self.take_names(hit, module, Passage([]))
            )
            return Effect.CHANGED
        there = imported_at(imports)
        source = self.names[0].source
        is_still_used = source is not None and any(name.source == source for name in there)
        spelled = [word for name in there for word in (name.name, name.binding)]
        lingers = any(get_close_matches(name.name, spelled, cutoff=0.8) for name in self.names)
        if is_still_used and not lingers and not self.missing_ok:
            return Effect.PRESENT
        error = self.missing(workspace, regions, patterns_in(self, "match"))
        return absence(error, missing_ok=self.missing_ok)

    examples = (
        Example(
            "One name of three",
            'match = "from hub import cached_download"',
            "from hub import cached_download, fetch, model_info\n",
            "from hub import fetch, model_info\n",
        ),
    )
