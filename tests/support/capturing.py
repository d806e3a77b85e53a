"""Capturing an edit of small files, and carrying the patch to other versions of them."""

from packaging.version import Version

from tests.support.specs import FILE, as_files, vendor_of
from wheelmend.capturing.adding import NewPatches
from wheelmend.capturing.changes import Changes
from wheelmend.capturing.patch import Options
from wheelmend.planner.planning import plan
from wheelmend.planner.release import Release
from wheelmend.planner.series import Series
from wheelmend.spec.vendor import Vendor


class EveryName:
    def __contains__(self, name: object) -> bool:
        return True


EVERY_NAME = EveryName()


def patch_making(changes, files, version="1"):
    """The patch that `capture` writes for these `Changes` to a release's files."""
    settings = {"vendor.toml": b'format = 2\npackage = "acme"\n'}
    new = NewPatches(
        Series.start(Vendor("acme", settings), Release(Version(version), files)),
        Options(allow_undefined=EVERY_NAME, allow_redefined=EVERY_NAME),
    )
    new.add("fix_1", {"summary": "A fix.", "versions": f">={version}"}, changes)
    return new.finish()["fix_1"]


def captured(old, new, executable=None):
    """The patch from `old` to `new`, each the text of `FILE` or a mapping of files."""
    old, new = as_files(old), as_files(new)
    changes = {path: new.get(path) for path in {*old, *new} if old.get(path) != new.get(path)}
    return patch_making(Changes(changes, executable or {}), old)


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
    return plan(vendor_of(patch.text, payloads=patch.payloads), "1", files, ignore_ranges=True)


def carried(old, new, later):
    """What the captured patch makes of a later `FILE`; its outcome, unless it applies."""
    result = replayed(captured(old, new), as_files(later))
    return result.changes[FILE].decode() if result.changes else str(result.patches[0].outcome)
