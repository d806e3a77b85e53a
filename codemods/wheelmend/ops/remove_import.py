"""Remove imported names."""

from collections.abc import Sequence

import libcst as cst

from wheelmend.editing.code_edit import patterns_in
from wheelmend.editing.edit import Effect, Example, MissingOk, absence, may_be_misspelled
from wheelmend.editing.imports import ImportEdit, import_hits, imported_at
from wheelmend.editing.search import Hit, quoted, rewrite_each
from wheelmend.editing.workspace import Workspace
from wheelmend.patterns.splice import Passage


class RemoveImport(ImportEdit, frozen=True, kw_only=True, tag="remove_import"):
    """Removes names from the statement that imports them. An emptied statement is removed too."""

    missing_ok: MissingOk = False

    def apply(self, workspace: Workspace) -> Effect:
        patterns = patterns_in(self, "match")
        regions = self.regions(workspace, patterns)
        imports = import_hits(regions)
        todo = self.importing_names(self.filter_by_surroundings(workspace, imports))
        if todo:
            self.check_count(todo, quoted([self.match]))
            rewrite_each(workspace, todo, self._remove)
            return Effect.CHANGED
        error = self.explain_no_match(workspace, regions, patterns)
        if not self.missing_ok:
            self.check_none_is_left(self.importing_any_name(imports), error)
        return absence(error, missing_ok=self.missing_ok, is_likely=self._looks_removed(imports))

    def _remove(self, hit: Hit, module: cst.Module) -> cst.Module:
        return self.replace_names(hit, module, Passage([]))

    def _looks_removed(self, imports: Sequence[Hit]) -> bool:
        """Return whether other names are still imported from the module, in `count` places."""
        source = self.names[0].module
        from_source = [
            hit for hit in imports if source in {one.module for one in imported_at([hit])}
        ]
        if source is None or len(from_source) < self.fewest_matches:
            return False
        words = [word for other in imported_at(imports) for word in (other.name, other.binding)]
        return not any(may_be_misspelled(removed.name, words) for removed in self.names)

    examples = (
        Example(
            "Remove one of three imported names",
            'match = "from hub import cached_download"',
            "from hub import cached_download, fetch, model_info\n",
            "from hub import fetch, model_info\n",
        ),
    )
