"""Finding code in a workspace, and saying what is there instead when it is not found."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import groupby
from textwrap import shorten
from typing import TypeVar

import libcst as cst

from wheelmend.editing.workspace import Workspace
from wheelmend.errors import PatchError
from wheelmend.patterns.document import Document
from wheelmend.patterns.nearest import advice_for, nearest
from wheelmend.patterns.pattern import Match, Pattern
from wheelmend.patterns.scope import Scope, qualified_name
from wheelmend.patterns.statements import Definition
from wheelmend.patterns.tree import Place

_MOST_LISTED = 8
UPSTREAM_CHANGED = (
    "If upstream changed this code, adapt the edit or narrow `versions`. "
    "If upstream fixed it, add a `[[fixed_when]]`."
)


@dataclass(frozen=True, eq=False)
class Region:
    """One scope of one file."""

    path: str
    document: Document
    scope: Place

    def __str__(self) -> str:
        name = qualified_name(self.scope)
        return f"{self.path}, {name}" if name else self.path


@dataclass(frozen=True, eq=False)
class Hit:
    """A match, with its region and the pattern that made it."""

    region: Region
    match: Match
    pattern: Pattern | None = None

    def excerpt(self, *, most: int = 6) -> str:
        places = self.match.places
        return self.region.document.excerpt(places[0].node, places[-1].node, most=most)


HitT = TypeVar("HitT", bound=Hit)


def find_regions(
    workspace: Workspace, files: Sequence[str], scopes: Sequence[str], clues: Sequence[Pattern] = ()
) -> list[Region]:
    """The named scopes in the named files. Of several files, those without a clue go unparsed."""
    paths = workspace.select(files)
    if len(paths) > 1 and clues:
        paths = [path for path in paths if _has_a_clue(workspace.read(path), clues)] or paths[:1]
    regions = {}
    for path in paths:
        document = workspace.document(path)
        for scope in scopes or [""]:
            try:
                places = Scope.parse(scope).resolve(document.module)
            except PatchError as error:
                error.where = path
                raise
            regions.update({(path, place.node): Region(path, document, place) for place in places})
    if not regions:
        raise _no_such_scope(paths[0], workspace.document(paths[0]), scopes, clues)
    return list(regions.values())


def search(
    regions: Sequence[Region], patterns: Sequence[Pattern], *, statements: bool = False
) -> list[Hit]:
    """The places that any of the patterns matches, each once."""
    hits: dict[object, Hit] = {}
    for region in regions:
        for pattern in patterns:
            for match in (pattern.find_statements if statements else pattern.find)(region.scope):
                hits.setdefault((region.path, match.routes), Hit(region, match, pattern))
    return list(hits.values())


def outside(hits: Sequence[HitT], others: Sequence[Hit]) -> list[HitT]:
    """The hits that lie in none of the others."""
    taken = {(other.region.path, place.node) for other in others for place in other.match.places}
    return [
        hit
        for hit in hits
        if not all(
            any((hit.region.path, above.node) in taken for above in place.lineage())
            for place in hit.match.places
        )
    ]


def rewrite_each(
    workspace: Workspace, hits: Sequence[HitT], change: Callable[[HitT, cst.Module], cst.Module]
) -> None:
    """Change each hit, from the last and innermost on, so that the others stay where they were."""
    _check_apart(hits)
    ordered = sorted(hits, key=lambda hit: (hit.region.path, hit.match.routes[0]), reverse=True)
    for path, group in groupby(ordered, lambda hit: hit.region.path):
        module = workspace.document(path).module
        for hit in group:
            try:
                module = change(hit, module)
            except cst.CSTValidationError as error:
                what = f"the edit would not be valid Python: {error}"
                raise failure(what, [hit], "Match and write more of the code around it.") from None
            except PatchError as error:
                raise failure(error.what, [hit], error.hint) from None
        workspace.write(path, module)


def quoted(patterns: Sequence[object]) -> str:
    return " or ".join(f"`{shorten(str(pattern), 90, placeholder=' ...')}`" for pattern in patterns)


def failure(what: str, hits: Sequence[Hit], hint: str = UPSTREAM_CHANGED) -> PatchError:
    """An error that shows the code at each of the hits."""
    lines: list[str] = []
    regions = [str(hit.region) for hit in hits[:_MOST_LISTED]]
    for hit in hits[:_MOST_LISTED]:
        owner = qualified_name(hit.match.place)
        label = f"{hit.region.path}, {owner}" if owner else hit.region.path
        if f"in {label}:" not in lines and {label} != set(regions):
            lines.append(f"in {label}:")
        if hit.match.place.parent is not None:
            lines.append(hit.excerpt(most=6 if len(hits) == 1 else 2))
    if len(hits) > _MOST_LISTED:
        lines.append(f"and {len(hits) - _MOST_LISTED} more")
    return PatchError(what, where=regions[0], details="\n".join(lines), hint=hint)


def not_found(patterns: Sequence[Pattern], regions: Sequence[Region]) -> PatchError:
    """An error that shows the nearest code, or the code itself if it is in another scope."""
    what = f"expected {quoted(patterns)}, and found no match"
    region = regions[0]
    whole_file = Region(region.path, region.document, Place(region.document.module))
    details, advice = [], ""
    if places := nearest(patterns[0], [one.scope for one in regions]):
        home = next(one for one in regions if one.scope in places[0].lineage())
        details += ["The nearest code:", Hit(home, Match(places, {})).excerpt()]
        region, advice = home, advice_for(patterns[0], places[0])
    elsewhere = outside(
        search([whole_file], patterns), [Hit(one, Match([one.scope], {})) for one in regions]
    )
    details += _elsewhere(elsewhere)
    hint = f"{advice} {UPSTREAM_CHANGED}".strip()
    return PatchError(what, where=str(region), details="\n".join(details), hint=hint)


def _has_a_clue(source: bytes, clues: Sequence[Pattern]) -> bool:
    return any(
        all(not word.isascii() or word.encode() in source for word in clue.words) for clue in clues
    )


def _check_apart(hits: Sequence[Hit]) -> None:
    seen: dict[object, Hit] = {}
    for hit in hits:
        for route in hit.match.routes:
            if (other := seen.setdefault((hit.region.path, route), hit)) is not hit:
                raise failure(
                    "two matches overlap", [other, hit], "Make the pattern more specific."
                )


def _no_such_scope(
    path: str, document: Document, scopes: Sequence[str], clues: Sequence[Pattern]
) -> PatchError:
    """Points to where the code matches now, or else to the definition with the nearest name."""
    root = Place(document.module)
    places = root.walk(lambda place: not isinstance(place.node, cst.BaseExpression))
    known = {qualified_name(one): one for one in places if isinstance(one.node, Definition)}
    whole_file = Region(path, document, root)
    namesakes = [name for name in known if name.split(".")[-1] == scopes[0].split(".")[-1]]
    guesses = get_close_matches(scopes[0], known, n=1) or namesakes[:1]
    details = [
        f"The nearest code:\n{Hit(whole_file, Match([known[name]], {})).excerpt(most=2)}"
        for name in guesses
    ]
    return PatchError(
        f"there is no class or function {quoted(scopes)}",
        where=path,
        details="\n".join([*details, *_elsewhere(search([whole_file], clues))]),
        hint="".join(f"Did you mean `{name}`? " for name in guesses)
        + "If upstream renamed or moved it, list both names in `scope`.",
    )


def _elsewhere(hits: Sequence[Hit]) -> Iterator[str]:
    for hit in hits[:2]:
        owner = qualified_name(hit.match.place) or "the module's top level"
        yield f"It matches outside the scope, in {owner}:\n{hit.excerpt(most=2)}"
