"""Import names from another module, or wrap their import in other code."""

from typing import Annotated

import libcst as cst
from msgspec import Meta

from wheelmend.editing.code_edit import patterns_in
from wheelmend.editing.edit import Effect, Example, Payloads, Text, UnprovenError
from wheelmend.editing.imports import ImportEdit, import_hits, imported_at, imported_by
from wheelmend.editing.search import Hit, hits_outside, quoted, rewrite_each, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import SpecError, located
from wheelmend.patterns.pattern import Pattern
from wheelmend.patterns.snippet import Form
from wheelmend.patterns.template import TemplateRenderer, check_template


class ReplaceImport(ImportEdit, frozen=True, kw_only=True, tag="replace_import"):
    """Removes names from the statement that imports them, and adds code that defines them.

    `code` goes directly below that statement. If no other name is left, it replaces the statement.
    """

    code: Annotated[
        Text, Meta(description="The new import, or other statements such as a `try` block.")
    ]

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        with located(key="code"):
            code = Pattern.parse(self.code).snippet
            check_template(code, ())
            if code.is_header or code.form is not Form.STATEMENTS:
                raise SpecError("these are not whole statements", hint="Write them out in full.")

    def apply(self, workspace: Workspace) -> Effect:
        patterns = patterns_in(self, "match")
        result = Pattern.parse(self.code)
        regions = self.regions(workspace, [*patterns, result])
        imports = self.filter_by_surroundings(workspace, import_hits(regions))
        done = search(regions, [result], statements=True)

        def replace(hit: Hit, module: cst.Module) -> cst.Module:
            new = TemplateRenderer({}, [], module).passage(result.snippet)
            return self.replace_names(hit, module, new)

        todo = hits_outside(self.importing_names(imports), done)
        if todo:
            self.check_count(todo, quoted([self.match]))
            self.check_no_import_is_skipped(hits_outside(imports, [*todo, *done]))
            rewrite_each(workspace, todo, replace)
            return Effect.CHANGED

        # The new names also count as imported if they share a statement with other names.
        new_imports = [set(imported_by(line)) for line in result.nodes]
        imported = imported_at(imports)
        has_result = bool(done) or all(names and names <= imported for names in new_imports)
        error = self.no_import_error(workspace, regions)
        if not has_result:
            raise error
        # `code` may import some of the names again, in the same way.
        left = imported_at(hits_outside(imports, done)).difference(*new_imports)
        if left.intersection(self.names):
            raise error
        raise UnprovenError.like(error, seen="its replacement stands there already", is_likely=True)

    examples = (
        Example(
            "Import one name from another module",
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
            "Make an import optional",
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
