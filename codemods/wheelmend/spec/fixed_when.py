"""How a patch knows that upstream has its own fix."""

from typing import Annotated

from msgspec import Meta, Struct

from wheelmend.errors import PatchError, SpecError
from wheelmend.ops.base import Alternatives, Files, Text, alternatives
from wheelmend.ops.code_edit import Scopes, check_location, patterns_in
from wheelmend.ops.search import find_regions, search
from wheelmend.ops.workspace import Workspace


class FixedWhen(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Matches when the file and the scope exist, and all else that is given holds in them."""

    file: Files
    scope: Scopes = None
    match: Annotated[Alternatives | None, Meta(description="A pattern that is there.")] = None
    absent: Annotated[Alternatives | None, Meta(description="A pattern that is not there.")] = None
    text: Annotated[
        Text | None, Meta(description="Literal text that is in the file, of any type.")
    ] = None

    def check(self) -> None:
        check_location(self.file, self.scope)
        if patterns_in(self, "absent") and not patterns_in(self, "match"):
            raise SpecError(
                "`absent` needs `match`: that code is gone does not show that it was fixed",
                hint="Add a `match` for the code that upstream has instead.",
            )
        patterns_in(self, "match")

    def holds(self, upstream: Workspace) -> bool:
        paths = upstream.existing(alternatives(self.file))
        paths = [path for path in paths if (self.text or "").encode() in upstream.read(path)]
        if not paths or not (self.scope or self.match):
            return bool(paths)
        wanted, unwanted = patterns_in(self, "match"), patterns_in(self, "absent")
        try:
            regions = find_regions(upstream, paths, alternatives(self.scope), wanted)
        except PatchError:
            return False  # the edits will say what is wrong with the file or the scope
        return any(
            (not wanted or search([region], wanted)) and not search([region], unwanted)
            for region in regions
        )
