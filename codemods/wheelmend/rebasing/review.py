"""Lists what a person should read after a rebase: code that both sides changed."""

from collections.abc import Iterator

from wheelmend.analysis.packages import top_scope
from wheelmend.formats.text import to_text
from wheelmend.rebasing.delta import Delta
from wheelmend.rebasing.draft import ReviewItem
from wheelmend.rebasing.goal import edits_at_new_places
from wheelmend.rebasing.selection import Selection


def review_items(selection: Selection) -> list[ReviewItem]:
    """Return the places where a patch still applies, and may no longer be right."""
    return [ReviewItem(selection.task.patch.id, *place) for place in _places(selection)]


def _places(selection: Selection) -> Iterator[tuple[str, str]]:
    goal = selection.goal
    for path in goal.changes:
        for name in _changed_by_both(selection, path):
            yield path, f"upstream changed `{name}`"
    for move in goal.moves:
        if move.old_scope != move.new_scope:
            yield move.new_path, f"the patch followed `{move.old_scope}` to `{move.new_scope}`"
    for path, line in _combined_lines(selection):
        yield path, f"the merge wrote `{line}`"
    for path in goal.new_places:
        yield path, "an edit finds more to do than on the base"
    if goal.resolved:
        for path in sorted(goal.resolved.intersection(edits_at_new_places(selection.task, goal))):
            yield path, "an edit for every match finds one that your resolution leaves unchanged"


def _changed_by_both(selection: Selection, path: str) -> list[str]:
    """Return the classes and functions whose own code both upstream and the patch change."""
    base, released = selection.task.base.files, selection.task.start.files
    upstreams = Delta.over([path], base, released).scopes - {""}
    if not upstreams:
        return []
    names = upstreams & Delta.over([path], released, selection.wanted).scopes
    for files in (base, released):  # one that upstream added or renamed was not changed
        names &= {scope.qualname for scope in top_scope(files[path]).walk()}
    return sorted(names)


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
