import pytest

from tests.support.evidence import UNPROVEN, verdict
from tests.support.specs import edit, mended

SOURCE = "first()\n\n# About second.\nsecond()  # slow\nthird()\n"


@pytest.mark.parametrize(
    ("below", "expected"),
    [
        ("blank_lines", "first()\n\nnew()\n# About second.\nsecond()  # slow\nthird()\n"),
        ("comments", "first()\n\n# About second.\nnew()\nsecond()  # slow\nthird()\n"),
    ],
)
@pytest.mark.parametrize("anchor", [{"after": "first()"}, {"before": "second()"}])
def test_an_insertion_goes_below_the_lines_in_its_gap(below, anchor, expected):
    assert mended(SOURCE, edit("insert", **anchor, below=below, code="new()")) == expected


def test_an_insertion_goes_below_a_blocks_last_comment():
    insertion = edit("insert", after="first()", below="comments", code="new()")
    assert mended("if x:\n    first()\n    # Last.\n", insertion).endswith("# Last.\n    new()\n")


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ({"op": "delete"}, ""),
        ({"op": "replace", "code": "new()"}, "new()\n"),
        ({"op": "replace", "code": "x = 1  # fast"}, "x = 1  # fast\n"),
    ],
)
def test_comments_go_with_their_code(keys, line):
    change = edit(**keys, match="second()", keep_comments=False)
    assert mended(SOURCE, change) == f"first()\n\n{line}third()\n"


@pytest.mark.parametrize(
    ("source", "between", "expected"),
    [
        ("first()\nthird()\n", ["first()", "third()"], UNPROVEN),
        ("first()\nother()\nthird()\n", ["first()", "third()"], UNPROVEN),
        ("other()\nsecond()\n", ["first()", "third()"], "applied"),
        ("first()\n", ["first()", ""], UNPROVEN),
        ("third()\n", ["", "third()"], UNPROVEN),
        ("other()\nthird()\n", ["", "third()"], UNPROVEN),
    ],
)
def test_between_neither_proves_a_deletion_nor_chooses_it(source, between, expected):
    assert verdict(source, edit("delete", match="second()", between=between)) == expected
