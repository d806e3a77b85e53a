"""The base class of the operations that edit a list, such as the arguments of a call."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

from msgspec import Meta

from wheelmend.editing.code_edit import MatchingEdit, patterns_in
from wheelmend.editing.edit import Alternatives, Payloads, alternatives, in_key
from wheelmend.editing.list_owner import (
    PARTS,
    ListOwner,
    find_owner,
    item_patterns,
    parse_as_each_kind,
)
from wheelmend.editing.search import (
    Region,
    error_at,
    quoted,
    search,
)
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, SpecError
from wheelmend.patterns.pattern import Match
from wheelmend.patterns.snippet import Snippet

Part = Literal["arguments", "entries", "parameters", "decorators", "bases", "with_items"]
ItemPatterns = Annotated[
    Alternatives,
    Meta(description="The item to find: its name or key, or a pattern for the whole item."),
]

Position = Annotated[
    Annotated[int, Meta(ge=0)] | None,
    Meta(description="The item's index, from 0. `item` must then match the whole item."),
]


class ItemEdit(MatchingEdit, frozen=True, kw_only=True):
    """An edit of a list: arguments, entries, parameters, decorators, bases or `with` items."""

    part: Annotated[Part, Meta(description="The kind of list to edit.")]
    match: Annotated[
        Alternatives | None,
        Meta(
            description="A pattern for the call, definition, assignment or `return` that contains "
            "the list. Default: the class or function that `scope` names."
        ),
    ] = None
    positional: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        Meta(description="How many positional arguments the call must have before the edit."),
    ] = None

    def check(self, payloads: Payloads) -> None:
        super().check(payloads)
        if self.positional is not None and self.part != "arguments":
            hint = 'It goes with `part = "arguments"`.'
            raise SpecError(f"{self.part} are not positional", key="positional", hint=hint)
        if patterns_in(self, "match"):
            return
        is_in_header = self.part in ("parameters", "decorators", "bases")
        if is_in_header and self.scope:
            return
        needed = "`scope`" if is_in_header else '`match`, such as "load($$$)" or "MODELS = $_"'
        raise SpecError(f"nothing says whose {self.part} to edit", hint=f"Add a {needed}.")

    def items_in(self, key: str) -> list[Snippet]:
        """Parse a key as items of this `part`, in every possible way, or raise SpecError."""
        snippets = []
        with in_key(key):
            for text in alternatives(getattr(self, key)):
                snippets += parse_as_each_kind(text, self.part)
        return snippets

    def check_item_patterns(self, key: str) -> None:
        """Raise SpecError if the text in a key cannot name an item of this `part`."""
        with in_key(key):
            for text in alternatives(getattr(self, key)):
                item_patterns(text, self.part)

    def capture_names(self) -> list[frozenset[str]]:
        """Return the names that each alternative of `match` captures. No `match` captures none."""
        return [pattern.names for pattern in patterns_in(self, "match")] or [frozenset()]

    def list_owners(self, workspace: Workspace, position: int | None = None) -> list[ListOwner]:
        """Return the nodes whose list this edit names, or raise PatchError if there are none."""
        patterns = patterns_in(self, "match")
        regions = self.regions(workspace, patterns)
        if patterns:
            hits = self.filter_by_surroundings(workspace, search(regions, patterns))
        else:
            hits = [region.as_hit() for region in regions]
            self._warn_of_skipped_definitions(workspace, regions)
        if not hits:
            raise self.explain_no_match(workspace, regions, patterns)
        owners = []
        for hit in hits:
            place = find_owner(hit.match.place, PARTS[self.part].owners)
            if place is None:
                what = f"this code has no {self.part}"
                raise error_at(what, [hit], "Check `part` and `match`.", kind=ErrorKind.NO_MATCH)
            match = Match([place], hit.match.captures)
            owners.append(ListOwner(hit.region, match, hit.pattern, self.part, hit.match, position))
        return owners

    @property
    def means_every_definition(self) -> bool:
        """Whether the edit is for all of `scope = "*"`, with no `match`."""
        return not self.match and self.scope == "*" and self.count == "all"

    def owners_inside(self, regions: Sequence[Region]) -> list[Region]:
        """Return the definitions at any depth of the regions that can have this `part`."""
        found = {}
        for region in regions:
            for place in region.walk_statements():
                if isinstance(place.node, PARTS[self.part].owners):
                    found[region.path, place.node] = replace(region, scope=place)
        return list(found.values())

    def _warn_of_skipped_definitions(self, workspace: Workspace, regions: Sequence[Region]) -> None:
        """Warn if `scope = "*"` leaves out methods or nested definitions."""
        if self.means_every_definition and len(self.owners_inside(regions)) > len(regions):
            workspace.warnings.append(
                '`scope = "*"` names only top-level definitions, so those inside them were left '
                'as they are. Write `["*", "*.*"]` to edit them too, or `["*"]` if this is right.'
            )

    def check_positional(self, owners: Sequence[ListOwner]) -> None:
        """Raise if a call has another number of positional arguments than `positional`."""
        if self.positional is None:
            return
        for owner in owners:
            found = count_positional(owner.items.members)
            if found != self.positional:
                raise error_at(
                    f"the number of positional arguments is {found}, and not {self.positional}",
                    [owner],
                    "Check what each one means in this release, then change `positional`.",
                    kind=ErrorKind.NO_MATCH,
                )

    @property
    def quoted_target(self) -> str:
        """What a message calls the code that contains the list."""
        return quoted(alternatives(self.match or self.scope))


def count_positional(arguments: Sequence[Any]) -> int:
    """Return the number of arguments that are passed by position. `*rest` counts as one."""
    return sum(argument.keyword is None and argument.star != "**" for argument in arguments)
