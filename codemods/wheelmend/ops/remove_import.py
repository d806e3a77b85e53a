"""Remove imported names."""

from difflib import get_close_matches

import libcst as cst

from wheelmend.editing.code_edit import patterns_in
from wheelmend.editing.edit import Effect, Example, MissingOk, absence
from wheelmend.editing.imports import Imported, ImportEdit, import_hits, imported_at
from wheelmend.editing.search import Hit, quoted, rewrite_each
from wheelmend.editing.workspace import Workspace
from wheelmend.patterns.splice import Passage

_SIMILAR_NAME = 0.8  # the difflib ratio from which a name may be a typo of another


class RemoveImport(ImportEdit, frozen=True, kw_only=True, tag="remove_import"):
    """Removes names from the statement that imports them. An emptied statement is removed too.

    The names count as already removed if other names are still imported from the same module,
    and no imported name looks like them.
    """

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
        if not self.missing_ok and self._is_already_removed(imported_at(imports)):
            return Effect.PRESENT
        error = self.explain_no_match(workspace, regions, patterns)
        return absence(error, missing_ok=self.missing_ok)

    def _remove(self, hit: Hit, module: cst.Module) -> cst.Module:
        return self.replace_names(hit, module, Passage([]))

    def _is_already_removed(self, imported: set[Imported]) -> bool:
        """Return whether the module is still imported from, and no similar name is left."""
        source = self.names[0].source
        if source is None or all(other.source != source for other in imported):
            return False
        words = [word for other in imported for word in (other.name, other.binding)]
        return not any(
            get_close_matches(removed.name, words, cutoff=_SIMILAR_NAME) for removed in self.names
        )

    examples = (
        Example(
            "Remove one of three imported names",
            'match = "from hub import cached_download"',
            "from hub import cached_download, fetch, model_info\n",
            "from hub import fetch, model_info\n",
        ),
    )
