"""Turns a merge that is clean, but would not work, into a conflict."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain

from wheelmend.errors import PatchError
from wheelmend.merging.entries import module_of
from wheelmend.merging.markers import conflict, has_conflict, is_in_conflict
from wheelmend.merging.source import encode, lines_of, words_in
from wheelmend.planner.bindings import Definition, Function
from wheelmend.planner.soundness import (
    CompileError,
    RedefinedNameError,
    UndefinedNameError,
    problems_in,
)

Problem = CompileError | RedefinedNameError | UndefinedNameError

_WORD = re.compile(r"\w+")


def new_problems(path: str, draft: str, base: str, sides: Sequence[str]) -> list[Problem]:
    """Return what is wrong with a merged file, and with none of its sides."""
    bodies = _untouched_bodies(draft, base, sides)
    merged = _hollowed(draft, bodies)
    problems: list[Problem] | None = None
    for side in sides:
        found = [
            one
            for one in problems_in(path, _hollowed(side, bodies), merged)
            if isinstance(one, Problem)
        ]
        labels = set(map(_label, found))
        problems = found if problems is None else [p for p in problems if _label(p) in labels]
        if not problems:
            break
    return problems or []


def _untouched_bodies(draft: str, base: str, sides: Sequence[str]) -> dict[str, str]:
    """Return a stub for each function that the merge cannot have broken, by its text.

    These are most of a file, and checking them would take most of the time.
    """
    try:
        module = module_of(draft)
    except SyntaxError:
        return {}
    # Each side may have removed one of two definitions of a name.
    removed = [set(words_in("".join({*lines_of(base)} - {*lines_of(side)}))) for side in sides]
    risky = set.intersection(*removed) | {"global"}
    stubs = {}
    lines = module.source.lines
    classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
    for node in chain(module.body, *(one.body for one in classes)):
        if not isinstance(node, Function) or not node.end_lineno:
            continue
        first = node.body[0]
        text = "".join(lines[node.lineno - 1 : node.end_lineno])
        indent = lines[first.lineno - 1][: first.col_offset]
        is_plain = indent.isspace() and not isinstance(first, Definition)
        if (
            is_plain
            and all(text in side for side in sides)
            and risky.isdisjoint(_WORD.findall(text))
        ):
            header = "".join(lines[node.lineno - 1 : first.lineno - 1])
            stubs[text] = f"{header}{indent}pass" + "\n" * (node.end_lineno - first.lineno + 1)
    return stubs


def _hollowed(text: str, stubs: dict[str, str]) -> bytes:
    # One function's text may be the start of another's, so the longer goes first.
    for function in sorted(stubs, key=len, reverse=True):
        text = text.replace(function, stubs[function])
    return encode(text, like=b"")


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
    for number, reason in reasons:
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
