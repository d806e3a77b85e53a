"""Several edits at one place, on files that they have fixed before."""

import pytest

from tests.support.specs import edit, mended, outcome, run, undefined_in


def warnings_of(source, *edits):
    result, _ = run(source, *edits, head=undefined_in(source, *edits))
    assert result.outcome == "applied"
    return " ".join(result.warnings)


@pytest.mark.parametrize("location", [{}, {"scope": "*"}, {"file": "acme/*.py", "scope": "f"}])
def test_inserts_know_each_other_however_their_place_is_spelled(location):
    edits = [
        edit("insert", scope="f", after="a()", code="x()"),
        edit("insert", **{"file": "acme/core.py", **location}, after="a()", code="y()"),
    ]
    fixed = mended("def f():\n    a()\n", *edits)
    assert fixed == "def f():\n    a()\n    y()\n    x()\n"
    assert outcome(fixed, *edits) == "already_applied"


def test_positional_arguments_know_each_other():
    edits = [edit("add_item", part="arguments", match="f($$$)", code=code) for code in "bc"]
    assert mended("f(a)\n", *edits) == "f(a, b, c)\n"
    assert outcome("f(a, b, c)\n", *edits) == "already_applied"


def test_an_unwrapped_item_is_not_proved_by_another_wrapper():
    unwrap = edit("change_item", part="arguments", match="f($$$)", item="k=int($V)", code="k=$V")
    assert mended("f(k=int(1))\n", unwrap) == "f(k=1)\n"
    assert outcome("f(k=float(1))\n", unwrap) == "failed"


def test_a_patch_that_hides_its_own_result_is_warned_of():
    insert = edit("insert", after="a()", code="x(1)")
    assert "apply again" in warnings_of("a()\n", insert, edit("replace", match="x(1)", code="x(2)"))
    assert not warnings_of("a()\n", insert, edit("insert", after="x(1)", code="x(2)"))


def test_code_after_a_return_is_warned_of():
    source = "def f():\n    return 1\n"
    assert "never runs" in warnings_of(source, edit("insert", scope="f", at="end", code="z()"))
    assert not warnings_of(source, edit("insert", scope="f", at="start", code="z()"))
