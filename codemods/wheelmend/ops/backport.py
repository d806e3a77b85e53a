"""Copy code from another release of the package."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.code_edit import check_location
from wheelmend.editing.edit import Edit, Effect, Example, Payloads, Text, alternatives
from wheelmend.editing.globs import is_glob
from wheelmend.editing.search import Region, error_at, find_regions
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError, located
from wheelmend.formats.paths import check_spec_path
from wheelmend.formats.versions import parse_version
from wheelmend.patterns import splice
from wheelmend.patterns.scope import ScopePath, body_of
from wheelmend.patterns.shape import same
from wheelmend.patterns.statements import Span, statements_of
from wheelmend.patterns.tree import Place

_OVERWRITE_HINT = "Set `overwrite = true` if the backport should replace it."


class Backport(Edit, frozen=True, kw_only=True, tag="backport"):
    """Copies a file, or one class or function, from another release. That release must be pinned.

    The code is read at build time, so the spec contains none of it. A new definition goes to
    the end of its class or module. Use `move` to put it somewhere else.
    """

    from_version: Annotated[Text, Meta(description="The release to copy from.")]
    file: Annotated[Text, Meta(description="The path inside the wheel.")]
    from_file: Annotated[
        Text | None, Meta(description="The file's path in the other release. Default: `file`.")
    ] = None
    definition: Annotated[
        Text | None,
        Meta(
            description="The class or function to copy, such as `Pool.drain`. "
            "Default: the whole file."
        ),
    ] = None
    overwrite: Annotated[
        bool,
        Meta(description="Replace the file or definition in this release. It must then exist."),
    ] = False

    @property
    def files(self) -> Sequence[str]:
        return alternatives(self.file)

    def check(self, payloads: Payloads) -> None:
        with located(key="from_version"):
            parse_version(self.from_version)
        check_location(self.file)
        with located(key="from_file"):
            for path in alternatives(self.from_file):
                check_spec_path(path)
        with located(key="definition"):
            ScopePath.parse(self.definition or "")
        if any(is_glob(text) for text in (self.file, self.from_file, self.definition) if text):
            raise SpecError("`backport` takes no globs", hint="Write an edit for each.")

    def apply(self, workspace: Workspace) -> Effect:
        release = self._other_release(workspace)
        path = self.from_file or self.file
        try:
            content = release.read(path)
            regions = find_regions(release, [path], [self.definition]) if self.definition else []
        except PatchError as error:
            error.subject = f"release {self.from_version}"
            raise
        with located(path=self.file):
            if regions:
                return self._copy_definition(workspace, regions[0].scope)
            return self._copy_file(workspace, content, executable=release.is_executable(path))

    def _other_release(self, workspace: Workspace) -> Workspace:
        """Return the files of the release that `from_version` names."""
        if workspace.releases is None:
            raise PatchError(
                f"the files of {self.from_version} are not available",
                path=self.file,
                hint="Pass `releases` to `plan`.",
            )
        return Workspace(workspace.releases(self.from_version))

    def _copy_file(self, workspace: Workspace, content: bytes, *, executable: bool) -> Effect:
        """Write the other release's file. An execute bit is copied, but never cleared."""
        if self.file not in workspace:
            if self.overwrite:
                raise workspace.no_such_file([self.file])
        elif not self.overwrite and workspace.read(self.file) != content:
            raise PatchError("this release has its own version of the file", hint=_OVERWRITE_HINT)
        changed = workspace.put(self.file, content, replaces=["any"], executable=executable or None)
        return Effect.CHANGED if changed else Effect.PRESENT

    def _copy_definition(self, workspace: Workspace, new: Place) -> Effect:
        """Replace this release's definition with the new one, or append the new one."""
        scope = ScopePath.parse(self.definition or "")
        statements = splice.movable(Span.around(new).statements, comments=True)
        document = workspace.document(self.file)
        existing = scope.resolve(document.module)
        if existing:
            (old,) = existing
            if same(old.node, new.node):
                return Effect.PRESENT
            if not self.overwrite:
                what = "this release has its own version of the definition"
                raise error_at(what, [Region(self.file, document, old).as_hit()], _OVERWRITE_HINT)
            # The comments above the old definition stay.
            replacement = splice.Passage(splice.movable(statements, comments=False))
            module = splice.replace(Span.around(old), replacement)
        else:
            # With `overwrite`, this raises, because the definition to replace is missing.
            required = scope if self.overwrite else scope.parent
            (region,) = find_regions(workspace, [self.file], [required.text])
            block = body_of(region.scope)
            end = len(statements_of(block.node))
            gap = Span(block, end, end)
            module = splice.insert(gap, splice.Passage(statements), attach_to_next=False)
        workspace.write(self.file, module)
        return Effect.CHANGED

    examples = (
        Example(
            "Copy one method from the next release",
            """
            from_version = "2.0"
            definition = "Pool.drain"
            """,
            """
            class Pool:
                def fill(self): ...
            """,
            """
            class Pool:
                def fill(self): ...

                def drain(self):
                    self.items.clear()
            """,
            releases={
                "2.0": {
                    "acme/core.py": """
                    class Pool:
                        def drain(self):
                            self.items.clear()

                        def fill(self, size): ...
                    """
                }
            },
        ),
    )
