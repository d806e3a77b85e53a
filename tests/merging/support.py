"""Short ways to merge small files."""

from textwrap import dedent

from wheelmend.formats.markers import Labels
from wheelmend.merging.release import merge_patch
from wheelmend.workflows.git_merge import line_merge


def as_bytes(text):
    return dedent(text).lstrip("\n").encode() if isinstance(text, str) else text


def merge_files(base, changes, release):
    base, changes, release = (
        {path: as_bytes(text) for path, text in files.items()} for files in (base, changes, release)
    )
    return merge_patch(base, changes, release, line_merge=line_merge, labels=Labels())


def merge(base, ours, theirs, path="m.py"):
    """Return the merged text of one file, and the reasons for its conflicts."""
    merged = merge_files({path: base}, {path: ours}, {path: theirs})
    content = merged.changes.get(path, as_bytes(theirs))
    lines = content.splitlines()
    marked = [number for number, line in enumerate(lines, 1) if line.startswith(b"<<<<<<< ")]
    assert [conflict.line for conflict in merged.conflicts] == marked
    return content.decode(), [conflict.reason for conflict in merged.conflicts]


def body(*lines):
    """Return a function with these lines, in which the names a to e and f to h are defined."""
    return "def run(a, b, c, d, e, f, g, h):\n" + "".join(f"    {line}\n" for line in lines)
