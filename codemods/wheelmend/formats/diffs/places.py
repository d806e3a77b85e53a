"""Find the one place in a file that a hunk is meant for.

A hunk's lines can fit in several places, its twins. A line number alone never chooses between them:
in another release, a twin may have moved to that very line.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from wheelmend.errors import ErrorKind, PatchError
from wheelmend.formats.diffs.damage import ORIGINAL, invisible_difference
from wheelmend.formats.diffs.model import CONTEXT, Hunk
from wheelmend.formats.text import nearest_text, to_text

UPSTREAM_CHANGED = (
    "If upstream changed this code, make the diff again or narrow `versions`. "
    "If upstream fixed it, add a `[[fixed_when]]`."
)
MORE_CONTEXT = "Make the diff again from this release with `git diff`, or with more context (-U10)."

_MAX_LINES_NAMED = 8
_DEFINITION = re.compile(rb"(?P<indent>\s*)(?:async\s+)?(?:def|class)\s+(?P<name>\w+)")
_DEFAULT_HEADING = re.compile(rb"[A-Za-z_$]")  # the lines that git and `diff -p` choose from


@dataclass(frozen=True, order=True, kw_only=True)
class HunkMatch:
    """Where one side of a hunk matches.

    Attributes:
        row: The index of the first line, from 0.
        length: The number of lines.
        is_applied: Whether it is the new side that matches.
        is_stated: Whether this is the row that the `@@` line gives.
    """

    row: int
    length: int
    is_applied: bool
    is_stated: bool

    @property
    def end(self) -> int:
        """The index of the line after the last."""
        return self.row + self.length


def matches(hunk: Hunk, lines: list[bytes]) -> list[HunkMatch]:
    """Return each place where the hunk's old lines or its new lines are, from the top down."""
    old, new, lines = _comparable(hunk, lines)
    places = []
    for side, stated_row in ((old, hunk.old_row), (new, hunk.new_row)):
        if not side and lines:
            continue
        for row in range(len(lines) - len(side) + 1):
            # The first line alone is much cheaper to compare, and rules out most rows.
            if lines[row : row + 1] == side[:1] and lines[row : row + len(side)] == side:
                is_stated = row == stated_row
                places.append(
                    HunkMatch(
                        row=row, length=len(side), is_applied=side is new, is_stated=is_stated
                    )
                )
    return sorted(places)


def places_of(hunks: Sequence[Hunk], lines: list[bytes]) -> list[HunkMatch]:
    """Return the place of each of a file's hunks. Raise PatchError if one has none, or several.

    A line number chooses among twins only between two hunks that have no twin and did not move.
    """
    candidates = [_candidates(hunk, lines) for hunk in hunks]
    certain = [places[0] for places in candidates if len(places) == 1]
    for hunk, places in zip(hunks, candidates, strict=True):
        for stated in [place for place in places if place.is_stated and not place.is_applied]:
            above = [place for place in certain if place.end <= stated.row][-1:]
            below = [place for place in certain if place.row >= stated.end][:1]
            if [place.is_stated for place in above + below] == [True, True]:
                places[:] = [stated]
        if len(places) > 1:
            raise PatchError(
                f"{_fits_at(hunk, places)}, and only its line number says which is meant",
                kind=ErrorKind.WRONG_COUNT,
                hint=f"{MORE_CONTEXT} Or name the place after its second `@@`, as in `def load(`.",
            )
    return [places[0] for places in candidates]


def _candidates(hunk: Hunk, lines: list[bytes]) -> list[HunkMatch]:
    """Return the places that everything but the line number allows. Raise if there is none."""
    if not hunk.old and lines:
        whole_file = [place for place in matches(hunk, lines) if place.length == len(lines)]
        if whole_file:
            return whole_file
        raise PatchError(
            f"{describe(hunk)} has no context, so nothing shows where it belongs",
            hint="Make the diff again with context, as `git diff` does by default.",
        )
    found = matches(hunk, lines)
    if not found:
        raise _no_match(hunk, lines)
    places = [place for place in found if _respects_file_ends(hunk, place, lines)]
    if not places:
        raise PatchError(
            f"{describe(hunk)} does not match: it is for the start or the end of the file, "
            f"and its lines are at line {found[0].row + 1}",
            kind=ErrorKind.NO_MATCH,
            hint=UPSTREAM_CHANGED,
        )
    places = [place for place in places if not _is_part_of_other_side(place, places)]
    places = _narrow_by_heading(hunk, places, lines)
    return [place for place in places if _is_at_stated_end(hunk, place, lines)] or places


def describe(hunk: Hunk) -> str:
    """Return the words that name a hunk in a message."""
    return f"the hunk at line {hunk.line} of the diff"


def _fits_at(hunk: Hunk, places: list[HunkMatch]) -> str:
    """Return the words that list a hunk's twins in a message."""
    numbers = ", ".join(str(place.row + 1) for place in places[:_MAX_LINES_NAMED])
    return f"{describe(hunk)} fits at lines {numbers}"


def _comparable(hunk: Hunk, lines: list[bytes]) -> tuple[list[bytes], list[bytes], list[bytes]]:
    """Return the hunk's two sides and the file, without line endings that the hunk leaves alone."""
    texts = [hunk.old, hunk.new, lines]
    endings = {text.endswith(b"\r\n") for _, text in hunk.lines if text.endswith(b"\n")}
    if len(endings) < 2:
        texts = [[line.replace(b"\r\n", b"\n") for line in text] for text in texts]
    old, new, lines = ([line.removesuffix(b"\n") for line in text] for text in texts)
    if old == new:  # Only the newline at the end of the file changes.
        old, new, lines = texts
    return old, new, lines


def _context(hunk: Hunk) -> tuple[int, int]:
    """Return the number of context lines above the changes, and the number below."""
    marks = b"".join(mark for mark, _ in hunk.lines)
    return len(marks) - len(marks.lstrip(CONTEXT)), len(marks) - len(marks.rstrip(CONTEXT))


def _respects_file_ends(hunk: Hunk, place: HunkMatch, lines: list[bytes]) -> bool:
    """Return whether a hunk that was made at the start or the end of its file would be there."""
    above, below = _context(hunk)
    if above < below and hunk.old_row == 0 and place.row != 0:
        return False
    lacks_newline = any(not text.endswith(b"\n") for _, text in hunk.lines)
    must_be_last = lacks_newline or (above > 0 and below == 0)
    return place.end == len(lines) or not must_be_last


def _is_at_stated_end(hunk: Hunk, place: HunkMatch, lines: list[bytes]) -> bool:
    """Return whether the end of the file, at its stated line, explains a hunk's short context."""
    above, below = _context(hunk)
    return below < above and place.is_stated and place.end == len(lines)


def _is_part_of_other_side(place: HunkMatch, places: list[HunkMatch]) -> bool:
    """Return whether a hunk's shorter side matches here only because its longer side does."""
    for other in places:
        is_inside = other.row <= place.row and place.end <= other.end
        if other != place and is_inside and (other.is_stated or not place.is_stated):
            return True
    return False


def _narrow_by_heading(hunk: Hunk, places: list[HunkMatch], lines: list[bytes]) -> list[HunkMatch]:
    """Return the places under the hunk's heading. Raise if the line number points elsewhere."""
    under = [place for place in places if is_under(hunk.heading, lines[: place.row])]
    stated = [place for place in places if place.is_stated]
    if under:
        if stated and not any(place.is_stated for place in under):
            raise PatchError(
                f"{_fits_at(hunk, places)}, and its line number and its heading "
                f"`{to_text(hunk.heading)}` point at different ones",
                kind=ErrorKind.WRONG_COUNT,
                hint=MORE_CONTEXT,
            )
        return under
    if not names_a_definition(hunk.heading):
        return places
    if len(places) == 1 and stated:
        # The definition may have a new name, or be one of the hunk's own lines.
        outside = lines[: stated[0].row] + lines[stated[0].end :]
        if not any(defines(line, hunk.heading) for line in outside):
            return places
    raise PatchError(
        f"{describe(hunk)} does not match under `{to_text(hunk.heading)}`, "
        f"only at line {places[0].row + 1}",
        kind=ErrorKind.NO_MATCH,
        hint=UPSTREAM_CHANGED,
    )


def _no_match(hunk: Hunk, lines: list[bytes]) -> PatchError:
    error = PatchError(
        f"{describe(hunk)} does not match, and wheelmend allows no fuzz",
        kind=ErrorKind.NO_MATCH,
        details=nearest_text(hunk.old, lines),
        hint=UPSTREAM_CHANGED,
    )
    if difference := invisible_difference(hunk.old, lines):
        error.what = f"{describe(hunk)} does not match: it differs only in {difference}"
        error.hint = f"{ORIGINAL} If it is the original, make the diff again from this release."
    return error


def names_a_definition(heading: bytes) -> bool:
    """Return whether the heading is the start of a Python function or class."""
    return _DEFINITION.match(heading) is not None


def defines(line: bytes, heading: bytes) -> bool:
    """Return whether the line starts the function or class that the heading names."""
    named = _DEFINITION.match(heading)
    definition = _DEFINITION.match(line)
    if named is None or definition is None:
        return False
    if named.end() == len(heading):  # A long heading is cut short.
        return definition["name"].startswith(named["name"])
    return definition["name"] == named["name"]


def is_under(heading: bytes, lines_above: Sequence[bytes]) -> bool:
    """Return whether a hunk below these lines could have this heading.

    Git names the nearest line that is not indented or, if it is set up for Python, the nearest
    definition at any depth.
    """
    if not names_a_definition(heading):
        nearest = next(filter(_DEFAULT_HEADING.match, reversed(lines_above)), b"")
        return nearest.startswith(heading)
    is_nearest = True
    for line in reversed(lines_above):
        definition = _DEFINITION.match(line)
        if definition is None:
            continue
        if not definition["indent"]:
            return defines(line, heading)
        if is_nearest and defines(line, heading):
            return True
        is_nearest = False
    return False
