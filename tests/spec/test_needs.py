"""A `fixed_when` that matches wherever the edits apply is refused."""

import pytest
import tomlkit

from tests.support.specs import FILE, edit, patch_toml, vendor_of
from wheelmend import SpecError

REPLACE = edit("replace", scope="C.f", match="x = g(5, $Y)", code="x = g(6, $Y)")
TEXT = edit("replace_text", match="T = 5", code="T = 6", count=1)
NEW_FILE = edit("put_file", file="acme/new.py", content="")
DIFF = f"--- a/{FILE}\n+++ b/{FILE}\n@@ -1 +1 @@\n-T = 5\n+T = 6\n"


def load(edits, condition):
    head = "[[fixed_when]]\n" + tomlkit.dumps({"file": FILE, **condition})
    return vendor_of(patch_toml(*edits, head=head), payloads={"a.diff": DIFF}).patches


@pytest.mark.parametrize(
    ("edits", "condition"),
    [
        ([TEXT], {}),
        ([TEXT], {"text": "T ="}),
        ([TEXT], {"match": "T = $_"}),
        ([NEW_FILE, TEXT], {}),
        ([edit("apply_diff", source="a.diff")], {}),
        ([edit("delete_file")], {}),
        ([edit("put_file", content="", replaces="any")], {}),
        ([REPLACE], {"file": "acme/*.py"}),
        ([REPLACE], {"scope": "C"}),
        ([REPLACE], {"scope": ["D", "*.f"]}),
        ([REPLACE], {"scope": "C.f", "match": "g($$$)"}),
        ([REPLACE], {"all_of": ["x", ["h()", "x = g(5, $_)"]]}),
        ([TEXT, REPLACE], {"scope": "C"}),
        ([edit("insert", after="a()", code="b()")], {"match": "a( )"}),
    ],
)
def test_a_condition_that_the_edits_need_is_refused(edits, condition):
    with pytest.raises(SpecError, match="matches the broken code too"):
        load(edits, condition)


@pytest.mark.parametrize(
    ("edits", "condition"),
    [
        ([REPLACE], {"file": "acme/other.py"}),
        ([REPLACE], {"scope": "C.retry"}),
        ([REPLACE], {"scope": "C.f.inner"}),
        ([REPLACE], {"match": "g(6, $_)"}),
        ([REPLACE], {"match": "g(5, None)"}),
        ([REPLACE], {"match": "g($$$)", "absent": "g(5, $_)"}),
        ([REPLACE], {"all_of": ["g($$$)", "h()"]}),
        ([REPLACE], {"scope": "D", "match": "g($$$)"}),
        ([edit("put_file", content=""), TEXT], {}),
        ([edit("insert", at="end", code="class C: pass"), REPLACE], {"scope": "C"}),
        ([edit("delete", match="a()", versions="<2"), NEW_FILE], {"match": "a()"}),
        ([edit("replace", match=["a()", "b()"], code="c()")], {"match": "b()"}),
    ],
)
def test_a_condition_that_can_tell_the_releases_apart_is_accepted(edits, condition):
    assert load(edits, condition)
