"""Find code in a workspace, rewrite what was found, and explain a search that fails."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import groupby
from textwrap import shorten
from typing import TypeVar

import libcst as cst

from wheelmend.editing.edit import UPSTREAM_CHANGED
from wheelmend.editing.workspace import Workspace
from wheelmend.errors import ErrorKind, ErrorPlace, PatchError, located
from wheelmend.patterns.advice import advice_for, nearest
from wheelmend.patterns.document import Document
from wheelmend.patterns.pattern import Match, Pattern
from wheelmend.patterns.scope import ScopePath, qualified_name
from wheelmend.patterns.statements import Definition
from wheelmend.patterns.tree import Place, descendants
from wheelmend.progress import SILENT

MOST_LISTED = 8  # how many matches an error shows
_errors_are_brief = ContextVar("errors_are_brief", default=False)


@dataclass(frozen=True, eq=False)
class Region:
    """The part of a file that is searched: the whole module, a class or a function."""

    path: str
    document: Document
    scope: Place

    @property
    def error_fields(self) -> ErrorPlace:
        """The `path` and `scope` of an error in this region."""
        return ErrorPlace(path=self.path, scope=qualified_name(self.scope) or None)

    def as_hit(self) -> "Hit":
        """Return a hit that covers the whole region."""
        return Hit(self, Match([self.scope], {}))

    def walk_statements(self, *, words: Collection[str] = ()) -> Iterator[Place]:
        """Yield the nodes of the region that are outside expressions. See `Place.walk`."""
        return self.scope.walk(
            lambda place: not isinstance(place.node, cst.BaseExpression), words=words
        )


@dataclass(frozen=True, eq=False)
class Hit:
    """A match, with the region that it is in and the pattern that found it."""

    region: Region
    match: Match
    pattern: Pattern | None = None

    @property
    def line(self) -> int | None:
        """The number of the first matched line, or None if the hit is the whole module."""
        if self.match.place.parent is None:
            return None
        places = self.match.places
        return self.region.document.lines_of(places[0].node, places[-1].node)[0]

    def excerpt(self, *, most: int = 6) -> str:
        """Return up to `most` numbered lines of the matched code."""
        places = self.match.places
        return self.region.document.excerpt(places[0].node, places[-1].node, most=most)


HitT = TypeVar("HitT", bound=Hit)


def find_regions(
    workspace: Workspace, files: Sequence[str], scopes: Sequence[str], clues: Sequence[Pattern] = ()
) -> list[Region]:
    """Return the named scopes in the named files, or raise PatchError if there are none.

    `clues` are the patterns that will be searched for. Parsing is slow, so of several files,
    those that cannot match any clue are skipped.
    """
    paths = workspace.select(files)
    if len(paths) > 1 and clues:
        candidates = [path for path in paths if _may_match(workspace.read(path), clues)]
        paths = candidates or paths[:1]  # an error needs one file to point at
    regions = {}
    reporter = workspace.reporter if len(paths) > 1 else SILENT
    with reporter.counted_work("Parsing files", len(paths)) as advance:
        for path in paths:
            document = workspace.document(path)
            for scope in scopes or [""]:
                with located(path=path):
                    places = ScopePath.parse(scope).resolve(document.module)
                for place in places:
                    regions[path, place.node] = Region(path, document, place)
            advance()
    if not regions:
        raise _no_such_scope(paths[0], workspace.document(paths[0]), scopes, clues)
    return list(regions.values())


def search(
    regions: Sequence[Region], patterns: Sequence[Pattern], *, statements: bool = False
) -> list[Hit]:
    """Return each place that any pattern matches, once. `statements` keeps whole statements."""
    hits: dict[object, Hit] = {}
    for region in regions:
        for pattern in patterns:
            find = pattern.find_statements if statements else pattern.find
            for match in find(region.scope):
                hits.setdefault((region.path, match.routes), Hit(region, match, pattern))
    return list(hits.values())


def hits_outside(hits: Sequence[HitT], others: Sequence[Hit]) -> list[HitT]:
    """Return the hits that have some code outside the `others`."""
    covered = {(other.region.path, place.node) for other in others for place in other.match.places}

    def is_covered(path: str, place: Place) -> bool:
        return any((path, ancestor.node) in covered for ancestor in place.lineage())

    kept = []
    for hit in hits:
        if not all(is_covered(hit.region.path, place) for place in hit.match.places):
            kept.append(hit)
    return kept


def nodes_in(capture: cst.CSTNode | Sequence[cst.CSTNode]) -> Iterator[cst.CSTNode]:
    """Yield every node of what one placeholder captured."""
    return descendants([capture] if isinstance(capture, cst.CSTNode) else capture)


def rewrite_each(
    workspace: Workspace, hits: Sequence[HitT], change: Callable[[HitT, cst.Module], cst.Module]
) -> None:
    """Call `change(hit, module)` for each hit, and write the changed modules to the workspace.

    The last and innermost hit goes first, so that no change moves a hit that is still waiting.
    An error from `change` gets the path, the scope and the line of its hit.
    """
    _check_no_overlap(hits)
    ordered = sorted(hits, key=lambda hit: (hit.region.path, hit.match.routes[0]), reverse=True)
    for path, hits_in_file in groupby(ordered, lambda hit: hit.region.path):
        module = workspace.document(path).module
        for hit in hits_in_file:
            try:
                module = change(hit, module)
            except cst.CSTValidationError as error:
                what = f"the edit would not be valid Python: {error}"
                hint = "Check its `code`."
                raise error_at(what, [hit], hint, kind=ErrorKind.SYNTAX_ERROR) from None
            except PatchError as error:
                raise error_at(error.what, [hit], error.hint, kind=error.kind) from None
        workspace.write(path, module)


def quoted(patterns: Sequence[object]) -> str:
    """Return the patterns as a message shows them: shortened, in backticks, joined by "or"."""
    return " or ".join(f"`{shorten(str(pattern), 90, placeholder=' ...')}`" for pattern in patterns)


@contextmanager
def brief_errors() -> Iterator[None]:
    """Leave line numbers and quoted code out of errors, for a caller that only tries an edit.

    Finding them takes far longer than the edit itself.
    """
    token = _errors_are_brief.set(True)
    try:
        yield
    finally:
        _errors_are_brief.reset(token)


def errors_are_brief() -> bool:
    """Return whether the caller is inside `brief_errors`, and so will not show an error."""
    return _errors_are_brief.get()


def error_at(
    what: str,
    hits: Sequence[Hit],
    hint: str = UPSTREAM_CHANGED,
    *,
    kind: ErrorKind = ErrorKind.DOES_NOT_FIT,
) -> PatchError:
    """Return an error that points at the first hit and shows the code at each hit."""
    if errors_are_brief():
        return PatchError(what, kind=kind, hint=hint)
    listed = hits[:MOST_LISTED]
    region_headings = {_heading(hit.region.path, hit.region.scope) for hit in listed}
    lines: list[str] = []
    for hit in listed:
        heading = _heading(hit.region.path, hit.match.place)
        repeats_the_error_place = region_headings == {heading}
        if heading not in lines and not repeats_the_error_place:
            lines.append(heading)
        if hit.line is not None:
            lines.append(hit.excerpt(most=6 if len(hits) == 1 else 2))
    if len(hits) > MOST_LISTED:
        lines.append(f"and {len(hits) - MOST_LISTED} more")
    error = PatchError(what, kind=kind, line=hits[0].line, details="\n".join(lines), hint=hint)
    return error.locate(**hits[0].region.error_fields)


def no_match_error(patterns: Sequence[Pattern], regions: Sequence[Region]) -> PatchError:
    """Return an error that points at the most similar code and lists matches in other scopes."""
    what = f"expected {quoted(patterns)}, and found no match"
    if errors_are_brief():
        return PatchError(what, kind=ErrorKind.NO_MATCH)
    region = regions[0]
    whole_file = Region(region.path, region.document, Place(region.document.module))
    details = []
    advice = ""
    line = None
    places = nearest(patterns[0], [region.scope for region in regions])
    if places:
        region = next(region for region in regions if region.scope in places[0].lineage())
        similar = Hit(region, Match(places, {}))
        details += ["The nearest code:", similar.excerpt()]
        advice = advice_for(patterns[0], places, [region.scope for region in regions])
        line = similar.line
    searched = [region.as_hit() for region in regions]
    details += _describe_other_scopes(hits_outside(search([whole_file], patterns), searched))
    return PatchError(
        what,
        kind=ErrorKind.NO_MATCH,
        line=line,
        details="\n".join(details),
        hint=f"{advice} {UPSTREAM_CHANGED}".strip(),
    ).locate(**region.error_fields)


def _heading(path: str, place: Place) -> str:
    """Return the line that names the file and the scope above an excerpt."""
    scope = qualified_name(place)
    return f"in {path}, {scope}:" if scope else f"in {path}:"


def _may_match(source: bytes, patterns: Sequence[Pattern]) -> bool:
    """Return whether the source has all the words of some pattern."""
    for pattern in patterns:
        # The bytes of other words depend on the file's encoding.
        ascii_words = (word for word in pattern.words if word.isascii())
        if all(word.encode() in source for word in ascii_words):
            return True
    return False


def _check_no_overlap(hits: Sequence[Hit]) -> None:
    """Raise if two hits share a node."""
    seen: dict[object, Hit] = {}
    for hit in hits:
        for route in hit.match.routes:
            first = seen.setdefault((hit.region.path, route), hit)
            if first is not hit:
                hint = "Make the pattern more specific."
                raise error_at("two matches overlap", [first, hit], hint)


def _no_such_scope(
    path: str, document: Document, scopes: Sequence[str], clues: Sequence[Pattern]
) -> PatchError:
    """Return an error that suggests a similar name and shows where the clues match now."""
    what = f"there is no class or function {quoted(scopes)}"
    if errors_are_brief():
        return PatchError(what, kind=ErrorKind.NO_SUCH_SCOPE)
    whole_file = Region(path, document, Place(document.module))
    definitions = {
        qualified_name(place): place
        for place in whole_file.walk_statements()
        if isinstance(place.node, Definition)
    }
    last_name = scopes[0].split(".")[-1]
    same_last_name = [name for name in definitions if name.split(".")[-1] == last_name]
    guesses = get_close_matches(scopes[0], definitions, n=1) or same_last_name
    details = []
    hint = "If upstream renamed or moved it, list both names in `scope`."
    line = None
    if guesses:
        similar = Hit(whole_file, Match([definitions[guesses[0]]], {}))
        details += ["The nearest code:", similar.excerpt(most=2)]
        hint = f"Did you mean `{guesses[0]}`? {hint}"
        line = similar.line
    details += _describe_other_scopes(search([whole_file], clues))
    return PatchError(
        what,
        kind=ErrorKind.NO_SUCH_SCOPE,
        path=path,
        scope=scopes[0],
        line=line,
        details="\n".join(details),
        hint=hint,
    )


def _describe_other_scopes(hits: Sequence[Hit]) -> Iterator[str]:
    """Yield a note on each of the first two matches outside the edit's scope."""
    for hit in hits[:2]:
        scope = qualified_name(hit.match.place) or "the module's top level"
        yield f"It matches outside the scope, in {scope}:\n{hit.excerpt(most=2)}"
