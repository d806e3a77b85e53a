"""Short ways to merge small files."""

from dataclasses import replace
from textwrap import dedent

from packaging.version import Version

from wheelmend.formats.markers import Labels, marker_lines
from wheelmend.merging.judging import Fault, Judge
from wheelmend.merging.release import merge_patch
from wheelmend.merging.result import Conflict
from wheelmend.workflows.git_merge import line_merge
from wheelmend.workflows.type_check import type_check


def as_bytes(text):
    return dedent(text).lstrip("\n").encode() if isinstance(text, str) else text


def merge_files(base, changes, release):
    """Return the merged patch, with what `Judge` finds among its conflicts."""
    base, changes, release = (
        {path: as_bytes(text) for path, text in files.items()} for files in (base, changes, release)
    )
    merged = merge_patch(base, changes, release, line_merge=line_merge, labels=Labels())
    marked = [
        (path, number)
        for path, content in sorted(merged.changes.items())
        for number in marker_lines(content or b"", own_lines=b"")
    ]
    textual = [conflict for conflict in merged.conflicts if "binary" not in conflict.reason]
    assert [(conflict.path, conflict.line) for conflict in textual] == marked
    judge = Judge(base, changes, release, merged.changes, merged.moves, Version("2"), type_check)
    unsound = (
        Conflict(finding.path, finding.line, finding.reason)
        for finding in judge.findings()
        if finding.fault is not Fault.DOUBT
    )
    return replace(merged, conflicts=(*merged.conflicts, *unsound))


def merge(base, ours, theirs, path="m.py"):
    """Return the merged text of one file, and the reasons for its conflicts."""
    merged = merge_files({path: base}, {path: ours}, {path: theirs})
    content = merged.changes.get(path, as_bytes(theirs))
    return content.decode(), [conflict.reason for conflict in merged.conflicts]


def body(*lines):
    """Return a function with these lines, in which the names a to e and f to h are defined."""
    return "def run(a, b, c, d, e, f, g, h):\n" + "".join(f"    {line}\n" for line in lines)
