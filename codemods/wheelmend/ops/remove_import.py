"""Remove imported names."""

import libcst as cst

from wheelmend.editing.code_edit import patterns_in
from wheelmend.editing.edit import Effect, Example, MissingOk, absence
from wheelmend.editing.imports import ImportEdit, import_hits
from wheelmend.editing.search import Hit, hits_outside, quoted, rewrite_each
from wheelmend.editing.workspace import Workspace
from wheelmend.patterns.splice import Passage


class RemoveImport(ImportEdit, frozen=True, kw_only=True, tag="remove_import"):
    """Removes names from the statement that imports them. An emptied statement is removed too."""

    missing_ok: MissingOk = False

    def apply(self, workspace: Workspace) -> Effect:
        regions = self.regions(workspace, patterns_in(self, "match"))
        imports = import_hits(regions)
        chosen = self.filter_by_surroundings(workspace, imports)
        todo = self.importing_names(chosen)
        if todo:
            self.check_count(todo, quoted([self.match]))
            self.check_no_import_is_skipped(hits_outside(chosen, todo))
            rewrite_each(workspace, todo, self._remove)
            return Effect.CHANGED
        error = self.no_import_error(workspace, regions)
        if not self.missing_ok:
            self.check_none_is_left(self.importing_any_name(imports), error)
        return absence(error, missing_ok=self.missing_ok)

    def _remove(self, hit: Hit, module: cst.Module) -> cst.Module:
        return self.replace_names(hit, module, Passage([]))

    examples = (
        Example(
            "Remove one of three imported names",
            'match = "from hub import cached_download"',
            "from hub import cached_download, fetch, model_info\n",
            "from hub import fetch, model_info\n",
        ),
    )
