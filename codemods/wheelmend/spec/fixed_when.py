"""`[[fixed_when]]`: a condition that shows that upstream has its own fix."""

from typing import Annotated

from msgspec import Meta, Struct

from wheelmend.editing.code_edit import Scopes, check_location, patterns_in
from wheelmend.editing.edit import Alternatives, Files, Text, alternatives, in_key
from wheelmend.editing.search import find_regions, search
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError, SpecError
from wheelmend.patterns.pattern import Pattern


class FixedWhen(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Matches when the file and the scope exist, and all else that is given holds in them."""

    file: Files
    scope: Scopes = None
    match: Annotated[Alternatives | None, Meta(description="A pattern that is there.")] = None
    all_of: Annotated[
        tuple[Alternatives, ...],
        Meta(description="Patterns that are all there. An entry can be a list of alternatives."),
    ] = ()
    absent: Annotated[Alternatives | None, Meta(description="A pattern that is not there.")] = None
    text: Annotated[
        Text | None, Meta(description="Literal text that is in the file, of any type.")
    ] = None
    check: Annotated[
        bool,
        Meta(description="If false, skip the patch's check: upstream's fix has another shape."),
    ] = True

    def validate(self) -> None:
        """Raise SpecError if the condition is invalid."""
        check_location(self.file, self.scope)
        required, unwanted = self.required_patterns(), patterns_in(self, "absent")
        if unwanted and not required:
            raise SpecError(
                "`absent` needs `match`: that code is gone does not show that it was fixed",
                key="absent",
                hint="Add a `match` for the code that upstream has instead.",
            )

    def holds(self, upstream: Workspace) -> bool:
        """Return whether upstream's files meet the condition."""
        paths = upstream.existing(alternatives(self.file))
        if self.text:
            paths = [path for path in paths if self.text.encode() in upstream.read(path)]
        required, unwanted = self.required_patterns(), patterns_in(self, "absent")
        if not paths:
            return False
        if not self.scope and not required:
            return True
        clues = required[0] if required else []
        try:
            regions = find_regions(upstream, paths, alternatives(self.scope), clues)
        except PatchError:
            return False  # the edits will say what is wrong with the file or the scope
        for region in regions:
            has_required = all(search([region], wanted) for wanted in required)
            if has_required and not search([region], unwanted):
                return True
        return False

    def required_patterns(self) -> list[list[Pattern]]:
        """Return lists of alternative patterns. One pattern of each list must be there."""
        groups = [patterns_in(self, "match")]
        with in_key("all_of"):
            for entry in self.all_of:
                groups.append([Pattern.parse(text) for text in alternatives(entry)])
        return [group for group in groups if group]
