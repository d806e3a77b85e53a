import pytest

from tests.support.specs import edit, mended, outcome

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
        ("first()\nthird()\n", ["first()", "third()"], "already_applied"),
        ("first()\nother()\nthird()\n", ["first()", "third()"], "failed"),
        ("other()\nsecond()\n", ["first()", "third()"], "applied"),
        ("first()\n", ["first()", ""], "already_applied"),
        ("third()\n", ["", "third()"], "already_applied"),
        ("other()\nthird()\n", ["", "third()"], "failed"),
    ],
)
def test_between_proves_a_deletion_and_does_not_choose_it(source, between, expected):
    assert outcome(source, edit("delete", match="second()", between=between)) == expected
