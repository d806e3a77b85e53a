"""Lists what a person should read after a rebase, and how risky each place is."""

import keyword
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial
from textwrap import dedent
from typing import NamedTuple

from wheelmend.analysis.packages import top_scope
from wheelmend.formats.text import to_text
from wheelmend.merging.result import renamed_files
from wheelmend.rebasing.delta import Delta
from wheelmend.rebasing.draft import ReviewItem
from wheelmend.rebasing.goal import edits_at_new_places
from wheelmend.rebasing.selection import Selection

# A definition that both sides changed has a risk of 1, plus some of these.
_INDENTED_ANEW = 8  # upstream's code runs under a condition that upstream has never seen
_NEXT_TO_EACH_OTHER = 3
_MOST_FOR_NAMES = 4  # one for each name that one side sets, and the other mentions
# The risks of the other places.
_LEFT_UNCHANGED, _DOUBTED, _COMBINED, _NEW_PLACE, _FOLLOWED = 9, 6, 5, 4, 1

_SET_NAME = re.compile(r"^\s*([\w., ]+?)(?:\[.*\])?(?::[^=\n]+)? [-+*|&]?= ", re.MULTILINE)


def review_items(selection: Selection) -> Iterator[ReviewItem]:
    """Yield the places where a patch still applies, and may no longer be right."""
    task, goal = selection.task, selection.goal
    item = partial(ReviewItem, task.patch.id)
    for path in goal.changes:
        yield from _changed_by_both(selection, path)
    for doubt in goal.doubts:
        yield item(doubt.path, f"line {doubt.line}: {doubt.reason}", _DOUBTED)
    for move in goal.moves:
        if move.old_scope != move.new_scope:
            reason = f"the patch followed `{move.old_scope}` to `{move.new_scope}`"
            yield item(move.new_path, reason, _FOLLOWED)
    for path, line in _combined_lines(selection):
        yield item(path, f"the merge wrote `{line}`", _COMBINED)
    for path in goal.new_places:
        yield item(path, "an edit finds more to do than on the base", _NEW_PLACE)
    if goal.resolved:
        for path in sorted(goal.resolved.intersection(edits_at_new_places(task, goal))):
            reason = "an edit for every match finds one that your resolution leaves unchanged"
            yield item(path, reason, _LEFT_UNCHANGED)


def _changed_by_both(selection: Selection, path: str) -> Iterator[ReviewItem]:
    """Yield the classes and functions whose own code both upstream and the patch change."""
    task = selection.task
    old_paths = {new: old for old, new in renamed_files(selection.goal.moves).items()}
    base, released = task.base.files.get(old_paths.get(path, path)), task.start.files.get(path)
    merged = selection.wanted.get(path)
    names = Delta.between(path, base, released).scopes - {""}
    names &= Delta.between(path, released, merged).scopes if names else set()
    if not (names and base and released and merged):
        return
    old, new, final = (_definitions(content) for content in (base, released, merged))
    for name in sorted(names.intersection(old, new)):
        theirs, ours = _hunks(old[name], new[name]), _hunks(new[name], final.get(name, []))
        risk, why = _risk(theirs, ours)
        reason = f"upstream changed `{name}`"
        # What lies nearest to the patch's change comes first.
        theirs.sort(key=lambda hunk: min((_gap(hunk.new, own.old) for own in ours), default=0))
        yield ReviewItem(task.patch.id, path, reason, risk, why, _as_diff(theirs), _as_diff(ours))


def _definitions(source: bytes) -> dict[str, list[str]]:
    """Return the lines of each function, and those of each class outside its methods."""
    found = {}
    for scope in top_scope(source).walk():
        code = scope.code
        for inner in scope.walk() if scope.is_class else ():
            if inner.parent is scope:
                code = code.replace(inner.code, b"", 1)
        found[scope.qualname] = dedent(to_text(code)).splitlines()
    return found


class _Hunk(NamedTuple):
    """The lines at some indexes, and those that replace them."""

    old: range
    new: range
    removed: list[str]
    added: list[str]


def _hunks(old: list[str], new: list[str]) -> list[_Hunk]:
    opcodes = SequenceMatcher(a=old, b=new, autojunk=False).get_opcodes()
    return [
        _Hunk(range(start, stop), range(first, last), old[start:stop], new[first:last])
        for tag, start, stop, first, last in opcodes
        if tag != "equal" and "".join([*old[start:stop], *new[first:last]]).strip()
    ]


def _as_diff(hunks: list[_Hunk]) -> str:
    parts = []
    for hunk in hunks:
        lines = dedent("\n".join([*hunk.removed, *hunk.added])).split("\n")
        signs = "-" * len(hunk.removed) + "+" * len(hunk.added)
        parts.append(
            "\n".join(f"{sign} {line}".rstrip() for sign, line in zip(signs, lines, strict=True))
        )
    return "\n...\n".join(parts)


def _gap(first: range, second: range) -> int:
    return max(first.start - second.stop, second.start - first.stop, 0)


def _risk(theirs: list[_Hunk], ours: list[_Hunk]) -> tuple[int, str]:
    """Return how risky two changes of one definition are, and why."""
    their_text, our_text = (
        "\n".join(line for hunk in hunks for line in (*hunk.removed, *hunk.added))
        for hunks in (theirs, ours)
    )
    shared = sorted(
        _names_set(their_text) & _words(our_text) | _names_set(our_text) & _words(their_text)
    )
    new_lines = {line for hunk in theirs for line in hunk.added if _words(line)}
    indented = {line.strip() for hunk in ours for line in hunk.added}
    is_indented = any(
        line in new_lines and line.strip() in indented for hunk in ours for line in hunk.removed
    )
    is_near = any(_gap(hunk.new, own.old) <= 1 for hunk in theirs for own in ours)
    risk = (
        1
        + _INDENTED_ANEW * is_indented
        + _NEXT_TO_EACH_OTHER * is_near
        + min(len(shared), _MOST_FOR_NAMES)
    )
    if is_indented:
        return risk, "the patch puts some of the new code into another block"
    names = ", ".join(f"`{name}`" for name in shared[:_MOST_FOR_NAMES])
    return risk, f"both sides use {names}" if names else ""


def _names_set(code: str) -> set[str]:
    return _words(" ".join(_SET_NAME.findall(code)))


def _words(code: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", re.sub(r"#.*", "", code))) - {*keyword.kwlist, "self", "_"}


def _combined_lines(selection: Selection) -> Iterator[tuple[str, str]]:
    """Yield each line of the result that neither the patch nor upstream has, with its file."""
    task, goal = selection.task, selection.goal
    patched = [task.step.after.get(path, b"") for path in task.step.result.paths]
    ours = _without_layout(b"".join(patched))
    for path in selection.unfinished:
        if path in goal.resolved or path in goal.new_places:
            continue
        released = task.start.files.get(path, b"")
        theirs, their_lines = _without_layout(released), set(released.splitlines())
        for line in (goal.changes.get(path) or b"").splitlines():
            code = _without_layout(line)
            if line not in their_lines and code not in ours and code not in theirs:
                yield path, to_text(line.strip())


def _without_layout(code: bytes) -> bytes:
    """Return code without the characters that a formatter adds, removes or changes."""
    return code.translate(None, b" \t\r\n,()'\"")
