"""Applies a diff to a release. If it does not fit, applies what does and marks the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from wheelmend.capturing.changes import Changes, changes_between
from wheelmend.capturing.draft import workspace_on
from wheelmend.editing.overlay import Overlay, overlaid
from wheelmend.errors import PatchError
from wheelmend.formats.diffs.hunks import apply_hunks
from wheelmend.formats.diffs.model import FileDiff, Hunk
from wheelmend.formats.diffs.places import UPSTREAM_CHANGED
from wheelmend.formats.markers import Labels, marked
from wheelmend.formats.text import lines_with_endings
from wheelmend.formats.wording import counted
from wheelmend.ops.apply_diff import SEE_KEYS, apply_diffs
from wheelmend.progress import Reporter

_LABELS = Labels(ours="after the diff", base="before the diff", theirs="this release")


@dataclass(frozen=True)
class Diff:
    """A diff that becomes one patch.

    Attributes:
        label: Where it comes from, for messages.
        strip: How many folders to drop from its paths, or None to find that out.
        upstream: The link for its patch.
    """

    label: str
    id: str
    summary: str
    files: tuple[FileDiff, ...]
    strip: int | None = None
    upstream: str | None = None

    def reversed(self) -> "Diff":
        """Return the diff that undoes this one."""
        files = tuple(file.reversed() for file in reversed(self.files))
        return replace(self, files=files, summary=f"Revert: {self.summary}")


class MisfitError(PatchError):
    """Parts of a diff do not fit a release.

    Attributes:
        files: The release with the other parts applied, and conflict markers for these.
    """

    files: Overlay


def changes_in_diff(diffs: Sequence[FileDiff], files: Overlay, reporter: Reporter) -> Changes:
    """Return the changes that the diffs of some files make, or raise MisfitError."""
    fitting, failed = list(diffs), []
    while True:
        workspace, results = workspace_on(files), []
        try:
            for _, has_changed in apply_diffs(fitting, workspace):
                results.append(has_changed)
        except PatchError as error:
            diff = fitting.pop(len(results))
            failed.append((diff, error))
            if diff.hunks and diff.new and diff.old in workspace:  # its new name or mode may fit
                fitting.insert(len(results), replace(diff, hunks=(), old_blob="", new_blob=""))
        else:
            break
    if failed:
        raise _misfit(failed, workspace.copy())
    for diff, has_changed in zip(diffs, results, strict=True):
        if not has_changed:
            reporter.note(f"{diff.path} has the diff's changes already")
    return changes_between(files, workspace, workspace.written_since(files))


def fits(diffs: Sequence[FileDiff], files: Overlay) -> bool:
    """Return whether the diffs of some files apply, and each changes its file."""
    try:
        return all(has_changed for _, has_changed in apply_diffs(diffs, workspace_on(files)))
    except PatchError:
        return False


def _misfit(failed: Sequence[tuple[FileDiff, PatchError]], files: Overlay) -> MisfitError:
    reasons: list[str] = []
    hints: dict[str, None] = {}
    for diff, error in failed:
        content, errors = _with_conflicts(diff, files.get(diff.path))
        files = overlaid(files, {diff.path: content})
        reasons += [f"{diff.path}: {problem.what}" for problem in errors or [error]]
        hints |= dict.fromkeys(problem.hint for problem in errors or [error])
    nearest = failed[0][1].details if len(reasons) == 1 else ""
    misfit = MisfitError(
        f"{counted(len(reasons), 'part')} of the diff cannot be applied, so nothing was written",
        kind=failed[0][1].kind,
        details="\n".join(filter(None, [*reasons, nearest])),
        hint=" ".join(hint.removesuffix(SEE_KEYS) for hint in hints if hint != UPSTREAM_CHANGED),
    )
    misfit.files = files
    return misfit


def _with_conflicts(diff: FileDiff, content: bytes | None) -> tuple[bytes, list[PatchError]]:
    """Return a file with each hunk applied or marked, and the error of each marked hunk."""
    if content is None or diff.old is None or diff.new is None or not diff.hunks:
        old = [line for hunk in diff.hunks for line in hunk.old]
        new = [line for hunk in diff.hunks for line in hunk.new]
        return _marked(old, new, lines_with_endings(content or b"")), []
    errors = []
    for hunk in reversed(diff.hunks):  # so that those above keep their line numbers
        alone = replace(diff, hunks=(hunk,), old_blob="", new_blob="")
        try:
            patched = apply_hunks(content, alone)
            content = content if patched is None else patched
        except PatchError as error:
            errors.append(error)
            lines = lines_with_endings(content)
            place = _likely_place(hunk, lines)
            lines[place] = [_marked(hunk.old, hunk.new, lines[place])]
            content = b"".join(lines)
    return content, errors[::-1]


def _likely_place(hunk: Hunk, lines: list[bytes]) -> slice:
    """Return the lines most like a hunk's old ones. They lie above any conflict that is marked."""
    old, stripped = [line.strip() for line in hunk.old], [line.strip() for line in lines]
    first_marker = f"<<<<<<< {_LABELS.ours}".encode()
    end = stripped.index(first_marker) if first_marker in stripped else len(lines)
    stripped, wanted = stripped[:end], set(old) - {b""}

    def likeness(row: int) -> tuple[int, int]:
        return len(wanted.intersection(stripped[row : row + len(old)])), -abs(row - hunk.old_row)

    row = max(range(end + 1), key=likeness)
    start = max(row - len(old), 0)
    blocks = SequenceMatcher(None, old, stripped[start : row + 2 * len(old)]).get_matching_blocks()
    shared = [block for block in blocks if any(old[block.a : block.a + block.size])]
    if not shared:
        return slice(row, row)
    return slice(start + shared[0].b, start + shared[-1].b + shared[-1].size)


def _marked(old: list[bytes], new: list[bytes], found: list[bytes]) -> bytes:
    # Latin-1 takes any bytes there and back.
    sides = (b"".join(lines).decode("latin-1") for lines in (old, new, found))
    base, ours, theirs = (side.removesuffix("\n") + "\n" if side else "" for side in sides)
    return marked(base, ours, theirs, _LABELS).encode("latin-1")
