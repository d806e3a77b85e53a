"""Take code from another release of the package."""

from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta

from wheelmend.editing.code_edit import check_location
from wheelmend.editing.edit import Edit, Effect, Example, Payloads, Text, alternatives, in_key
from wheelmend.editing.globs import is_glob
from wheelmend.editing.overwrite import write_whole_file
from wheelmend.editing.search import Hit, Region, error_at, find_regions
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError
from wheelmend.formats.paths import check_spec_path
from wheelmend.formats.versions import parse_version
from wheelmend.patterns import splice
from wheelmend.patterns.pattern import Match
from wheelmend.patterns.scope import Scope, body_of
from wheelmend.patterns.shape import same
from wheelmend.patterns.statements import Span, statements_of

_OVERWRITE = "Set `overwrite = true` if the backport should take its place."


class Backport(Edit, frozen=True, kw_only=True, tag="backport"):
    """Takes a file, or one class or function, from another release, which must be pinned.

    Upstream's code is read at build time and never stands in the spec. A new definition goes to
    the end of its class or module; use `move` for another place.
    """

    from_version: Annotated[Text, Meta(description="The release to take it from.")]
    file: Annotated[Text, Meta(description="The path inside the wheel.")]
    from_file: Annotated[Text | None, Meta(description="Its path in that release, if another.")] = (
        None
    )
    definition: Annotated[
        Text | None, Meta(description="A dotted class or function. Default: the whole file.")
    ] = None
    overwrite: Annotated[
        bool, Meta(description="Take the place of the file or definition that this release has.")
    ] = False

    def check(self, payloads: Payloads) -> None:
        with in_key("from_version"):
            parse_version(self.from_version)
        check_location(self.file, None)
        with in_key("from_file"):
            for path in alternatives(self.from_file):
                check_spec_path(path)
        with in_key("definition"):
            Scope.parse(self.definition or "")
        if any(map(is_glob, [self.file, self.from_file or "", self.definition or ""])):
            raise SpecError("`backport` takes no globs", hint="Write an edit for each.")

    def apply(self, workspace: Workspace) -> Effect:
        donor = Workspace(self._release(workspace))
        path = self.from_file or self.file
        try:
            content = donor.read(path)
            regions = find_regions(donor, [path], [self.definition]) if self.definition else []
        except PatchError as error:
            raise PatchError(
                error.what,
                where=f"release {self.from_version}",
                kind=error.kind,
                details=error.details,
                hint=error.hint,
                **error.place,
            ).locate(path=path) from None
        if regions:
            return self._graft(workspace, regions[0])
        if self.overwrite:
            workspace.select([self.file])
        elif self.file in workspace and workspace.read(self.file) != content:
            raise PatchError(
                "this release has its own version of the file", path=self.file, hint=_OVERWRITE
            )
        changed = write_whole_file(
            workspace,
            self.file,
            content,
            replaces=["any"],
            executable=donor.is_executable(path) or None,
        )
        return Effect.CHANGED if changed else Effect.PRESENT

    def _release(self, workspace: Workspace) -> Mapping[str, bytes]:
        if workspace.releases is None:
            raise PatchError(
                f"the files of {self.from_version} are not at hand",
                path=self.file,
                hint="Pass `releases` to `plan`.",
            )
        return workspace.releases(self.from_version)

    def _graft(self, workspace: Workspace, donor: Region) -> Effect:
        scope = Scope.parse(self.definition or "")
        passage = splice.Passage(splice.movable(Span.around(donor.scope).statements, comments=True))
        document = workspace.document(self.file)
        if existing := scope.resolve(document.module):
            (old,) = existing
            if same(old.node, donor.scope.node):
                return Effect.PRESENT
            if not self.overwrite:
                hit = Hit(Region(self.file, document, old), Match([old], {}))
                raise error_at(
                    "this release has its own version of the definition", [hit], _OVERWRITE
                )
            bare = splice.Passage(splice.movable(passage.statements, comments=False))
            workspace.write(self.file, splice.replace(Span.around(old), bare))
            return Effect.CHANGED
        wanted = scope if self.overwrite else scope.parent  # what is to be overwritten must exist
        (region,) = find_regions(workspace, [self.file], [wanted.text])
        block = body_of(region.scope)
        end = len(statements_of(block.node))
        workspace.write(
            self.file, splice.insert(Span(block, end, end), passage, cling_to_next=False)
        )
        return Effect.CHANGED

    examples = (
        Example(
            "One method of the next release",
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
