"""Several edits at one place, on files that they have fixed before."""

import pytest

from tests.support.evidence import UNPROVEN, verdict
from tests.support.specs import edit, mended, outcome, refusal, run, undefined_in
from wheelmend.errors import SpecError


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
    assert verdict("f(a, b, c)\n", *edits) == UNPROVEN


def test_an_unwrapped_item_is_not_proved_by_another_wrapper():
    unwrap = edit("change_item", part="arguments", match="f($$$)", item="k=int($V)", code="k=$V")
    assert mended("f(k=int(1))\n", unwrap) == "f(k=1)\n"
    assert outcome("f(k=float(1))\n", unwrap) == "failed"


def test_a_patch_that_hides_its_own_result_is_warned_of():
    insert = edit("insert", after="a()", code="x(1)")
    assert "apply again" in warnings_of("a()\n", insert, edit("replace", match="x(1)", code="x(2)"))
    assert not warnings_of("a()\n", insert, edit("insert", after="x(1)", code="x(2)"))


@pytest.mark.parametrize("other", ["from old import a as b", "from old.moved import a"])
def test_an_import_that_lingers_is_not_taken_for_redirected(other):
    redirect = edit("replace_import", match="from old import a", code="from new import a")
    assert "nothing proves" in refusal(f"{other}\ndef f():\n    from new import a\n", redirect)


def test_a_name_that_became_an_alias_is_not_taken_for_removed():
    remove = edit("remove_import", match="from a import c")
    assert outcome("from a import b as c\n", remove) == "failed"


@pytest.mark.parametrize("scope", ["", 'scope = "f"'])
def test_fixed_when_must_name_more_than_the_place_of_the_edit(scope):
    head = f'[[fixed_when]]\nfile = "acme/core.py"\n{scope}'
    with pytest.raises(SpecError, match="matches the broken code too"):
        run("def f(): a\n", edit("delete", scope="f", match="a"), head=head)


def test_edits_that_change_nothing_are_not_applied():
    assert "as it was" in refusal("def f():\n    pass\n", edit("delete", match="pass"))


def test_moves_to_one_place_know_each_other():
    edits = [edit("move", match=match, after="c()") for match in ("a()", "b()")]
    assert mended("a()\nb()\nc()\n", *edits) == "c()\nb()\na()\n"
    assert outcome("c()\nb()\na()\n", *edits) == "already_applied"


def test_a_move_does_not_look_past_the_statement_that_it_moves_over():
    move = edit("move", match="a()", after="c()")
    assert mended("c()\nb()\na()\n", move) == "c()\na()\nb()\n"


def test_a_twin_that_takes_a_deleted_statements_place_is_warned_of():
    source = "a()\nx()\nx()\nb()\n"
    assert "would apply again" in warnings_of(source, edit("delete", match="x()", follows="a()"))
    assert not warnings_of(source, edit("delete", match="x()", follows="a()", precedes="x()"))


def test_a_scope_that_deletes_itself_is_not_searched_again():
    delete = edit("delete", scope="f", match="def f(): $$$", follows="a()")
    assert not warnings_of("a()\ndef f(): ...\n", delete)


def test_code_after_a_return_is_refused():
    source = "def f():\n    return 1\n"
    assert "never runs" in refusal(source, edit("insert", scope="f", at="end", code="print()"))
    assert not warnings_of(source, edit("insert", scope="f", at="start", code="print()"))
