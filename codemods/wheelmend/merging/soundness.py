"""Turns a merge that is clean, but would not work, into a conflict."""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from wheelmend.errors import PatchError
from wheelmend.formats.syntax import shared_tree
from wheelmend.merging.markers import conflict, has_conflict, is_in_conflict
from wheelmend.merging.source import encode, lines_of
from wheelmend.planner.soundness import (
    CompileError,
    RedefinedNameError,
    UndefinedNameError,
    problems_in,
)

Problem = CompileError | RedefinedNameError | UndefinedNameError


def new_problems(path: str, draft: str, sides: Sequence[str]) -> list[Problem]:
    """Return what is wrong with a merged file, and with none of its sides."""
    merged = encode(draft, like=b"")
    problems: list[Problem] | None = None
    for side in sides:
        found = [
            one
            for one in problems_in(path, encode(side, like=b""), merged)
            if isinstance(one, Problem)
        ]
        labels = set(map(_label, found))
        problems = found if problems is None else [p for p in problems if _label(p) in labels]
        if not problems:
            break
    shared_tree.cache_clear()  # nothing reads these trees again
    return problems or []


def _label(problem: PatchError) -> tuple[type, str]:
    return type(problem), getattr(problem, "name", "")


def reasons_for(problems: Iterable[Problem], draft: str) -> Iterator[tuple[int, str]]:
    """Yield the line and the reason for each problem that no conflict of the draft explains."""
    for problem in problems:
        line = problem.line or 1
        if isinstance(problem, CompileError):
            if not has_conflict(draft):
                yield line, problem.what.replace("edited file", "merged file")
        elif is_in_conflict(problem.name, draft):
            continue
        elif isinstance(problem, UndefinedNameError):
            yield line, f"`{problem.name}` is used here, and is not defined after the merge"
        else:
            yield line, f"`{problem.name}` has two meanings after the merge"


def _one_for_each_name(reasons: Iterable[tuple[int, str]]) -> Iterable[tuple[int, str]]:
    """Return the reasons without those about a name that an earlier one is about."""
    first: dict[object, tuple[int, str]] = {}
    for line, reason in reasons:
        _, *quoted = reason.split("`")
        first.setdefault(quoted[0] if quoted else line, (line, reason))
    return first.values()


def with_conflicts(draft: str, reasons: Iterable[tuple[int, str]], ours: str, theirs: str) -> str:
    """Return the draft with a conflict around the change at each of these lines."""
    lines = lines_of(draft)
    marked: dict[range, str] = {}
    changes = []
    for side in (theirs, ours):
        side_lines = lines_of(side)
        for tag, start, stop, first, end in SequenceMatcher(None, side_lines, lines).get_opcodes():
            if tag != "equal":
                changes.append((range(first, end), "".join(side_lines[start:stop]), side is theirs))
    for number, reason in _one_for_each_name(reasons):
        index = min(number, len(lines)) - 1
        alone = (range(index, index + 1), lines[index], True)
        span, other, is_ours = next((one for one in changes if index in one[0]), alone)
        if has_conflict("".join(lines[span.start : span.stop])):
            continue
        if any(span.start < one.stop and one.start < span.stop for one in marked):
            continue
        text = "".join(lines[span.start : span.stop])
        if is_ours:
            marked[span] = conflict(other, text, other, reason, live="ours")
        else:
            marked[span] = conflict(other, other, text, reason)
    for span in sorted(marked, key=lambda span: span.start, reverse=True):
        lines[span.start : span.stop] = [marked[span]]
    return "".join(lines)
