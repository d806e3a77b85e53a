"""Redirect or guard an import."""

from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import patterns_in
from wheelmend.editing.edit import Effect, Example, Payloads, Text, UnprovenError, in_key
from wheelmend.editing.imports import Imported, ImportEdit, import_hits, imported_at, imported_by
from wheelmend.editing.search import Hit, hits_outside, quoted, rewrite_each, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import SpecError
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.snippet import Form
from wheelmend.patterns.template import TemplateRenderer, check_template


class ReplaceImport(ImportEdit, frozen=True, kw_only=True, tag="replace_import"):
    """Takes names out of the statement that imports them, and binds them in another way.

    `code` goes directly below that statement, or in its place if no other name is left.
    """

    code: Annotated[Text, Meta(description="Another import, or any statements, such as a `try`.")]

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with in_key("code"):
            code = Pattern.parse(self.code).snippet
            check_template(code, ())
            if code.is_header or code.form is not Form.STATEMENTS:
                raise SpecError("these are not whole statements", hint="Write them out in full.")

    def apply(self, workspace: Workspace) -> Effect:
        result = Pattern.parse(self.code)
        regions = self.regions(workspace, [*patterns_in(self, "match"), result])
        imports = self.chosen(workspace, import_hits(regions))
        done = search(regions, [result], statements=True)

        def replace(hit: Hit, module: cst.Module) -> cst.Module:
            return self.take_names(
                hit, module, TemplateRenderer({}, [], module).passage(result.snippet)
            )

        if todo := hits_outside(self.having_names(imports), done):
            self.check_count(todo, quoted([self.match]))
            rewrite_each(workspace, todo, replace)
            return Effect.CHANGED
        wanted = [set(imported_by(line)) for line in result.nodes]
        there = imported_at(imports)
        is_there = bool(done) or all(names and names <= there for names in wanted)
        if is_there and not self._lingers(hits_outside(imports, done), wanted):
            return Effect.PRESENT
        error = self.missing(workspace, regions, patterns_in(self, "match"))
        raise UnprovenError.like(error) if is_there else error

    def _lingers(self, imports: list[Hit], wanted: list[set[Imported]]) -> bool:
        """Whether a name is still imported in some third way, which may be as broken."""
        return any(
            other.name == name.name and bool(other.source) == bool(name.source)
            for other in imported_at(imports).difference(*wanted, self.names)
            for name in self.names
        )

    examples = (
        Example(
            "Redirect one name",
            """
            match = "from vision.tensor import to_gray"
            code = "from vision.functional import to_gray"
            """,
            "from vision.tensor import crop, to_gray\n",
            """
            from vision.tensor import crop
            from vision.functional import to_gray
            """,
        ),
        Example(
            "Guard an import",
            """
            match = "import triton"
            code = '''
            try:
                import triton
            except ImportError:
                triton = None
            '''
            """,
            "import triton\n",
            """
            try:
                import triton
            except ImportError:
                triton = None
            """,
        ),
    )
