"""A captured patch is refused on a release that only looks as if it had the fix."""

import pytest

from tests.support.capturing import captured
from tests.support.specs import FILE, as_files, vendor_of
from wheelmend.planner.planning import plan

BRANCHES = "if x:\n        kind = single\n    else:\n        kind = "


def module(body):
    return {FILE: f"from lib import *\n\ndef f(x):\n    {body}\n"}


@pytest.mark.parametrize(
    ("original", "edited", "later"),
    [
        (f"{BRANCHES}float16", f"{BRANCHES}single", f"{BRANCHES}half"),
        ("load(x, dtype=half, to=cpu)", "load(x, to=cpu)", "load(x, torch_dtype=half, to=cpu)"),
        ("attend(x, mask)", "attend(x)", "attend(x, attention_mask)"),
        ("a()\n    check()\n    b()", "a()\n    b()", "check(x)\n    a()\n    b()"),
    ],
)
def test_a_defect_in_another_spelling_is_not_taken_for_fixed(original, edited, later):
    patch = captured(module(original), module(edited))
    vendor = vendor_of(patch.text, payloads={"vendor.toml": 'format = 2\npackage = "acme"\n'})
    assert plan(vendor, "1.0", as_files(module(original))).changes == as_files(module(edited))
    assert plan(vendor, "1.0", as_files(module(later))).patches[0].outcome == "failed"
