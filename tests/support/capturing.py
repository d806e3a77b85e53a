"""Capturing an edit of small files, and carrying the patch to other versions of them."""

from packaging.version import Version

from tests.support.specs import FILE, as_files, vendor_of
from wheelmend.capturing.changes import Changes
from wheelmend.capturing.patch import capture_patch
from wheelmend.planner.planning import plan

ABOUT = {"summary": "A fix.", "versions": ">=0"}


def captured(old, new, executable=None):
    """The patch from `old` to `new`, each the text of `FILE` or a mapping of files."""
    old, new = as_files(old), as_files(new)
    changes = {path: new.get(path) for path in {*old, *new} if old.get(path) != new.get(path)}
    return capture_patch("fix_1", ABOUT, Version("1"), old, Changes(changes, executable or {}))


def edits_of(old, new):
    """The captured edits, less `file` and the line break that ends `code`."""
    return [
        {
            key: value.removesuffix("\n") if key == "code" else value
            for key, value in edit.items()
            if key != "file"
        }
        for edit in captured(old, new).edits
    ]


def replayed(patch, files):
    return plan(vendor_of(patch.text, payloads=patch.payloads), "1", files)


def carried(old, new, later):
    """What the captured patch makes of a later `FILE`; its outcome, unless it applies."""
    result = replayed(captured(old, new), as_files(later))
    return result.changes[FILE].decode() if result.changes else str(result.patches[0].outcome)
