"""What stands around an edit comes through it."""

import pytest

from tests.support.specs import edit, mended, refusal


@pytest.mark.parametrize(
    ("source", "match", "code", "expected"),
    [
        (
            "with a():  # why\n    x()\n    # end\ny()\n",
            "with a(): $$$B",
            "$$$B",
            "# why\nx()\n# end\ny()\n",
        ),
        (
            "if a:  # why\n    x()\n    # end\n# other\nelse:  # e\n    z()\n",
            "if a: $$$B\nelse: $$$C",
            "if b: $$$B\nelse: $$$C",
            "if b:  # why\n    x()\n    # end\n# other\nelse:  # e\n    z()\n",
        ),
        (
            "for a in b:\n    x()\n    # end\n",
            "for a in b: $$$B",
            "for a in b:\n    $$$B\n    y()",
            "for a in b:\n    x()\n    # end\n    y()\n",
        ),
        (
            "a(1)  # a\n\n# of b\nb(1)  # b\nc()\n",
            "a(1)\nb(1)\nc()",
            "a(2)\nb(2)\nc()",
            "a(2)  # a\n\n# of b\nb(2)  # b\nc()\n",
        ),
        (
            "f(\n  a=1,\n  b=2)\n",
            "f($$$A, b=$B)",
            "f($$$A, b=int($B))",
            "f(\n  a=1,\n  b=int(2))\n",
        ),
        ("try: a\nexcept E :  # n: m\n  b\n", "E", "F", "try: a\nexcept F :  # n: m\n  b\n"),
        ("a = 1\n\fx = f(1)\n", "f(1)", "g(2)", "a = 1\n\fx = g(2)\n"),
        ("f\"{d['a']}\"\n", "d['a']", 'd.get("a")', "f\"{d.get('a')}\"\n"),
        (
            "match v:\n  case 1 | 2: a\n",
            "case $P:",
            "case $P if ok:",
            "match v:\n  case 1 | 2 if ok: a\n",
        ),
    ],
)
def test_replace(source, match, code, expected):
    assert mended(source, edit("replace", match=match, code=code)) == expected


def test_a_deleted_operand_takes_its_own_comment():
    source = "x = (a  # one\n  and b  # two\n  and c)\n"
    assert mended(source, edit("delete", match="b")) == "x = (a  # one\n  and c)\n"


def test_common_lines_keep_their_odd_spacing_between_edits():
    block = "try: a({})\nexcept E : pass\n"
    source = block.format(1) * 150
    replace = edit("replace", match="a(1)", code="a(2)", count="all")
    assert mended(source, replace) == block.format(2) * 150


def test_a_header_does_not_delete_branches_that_it_leaves_out():
    assert "other branches" in refusal("if a: x\nelse: y\n", edit("delete", match="if a:"))


def test_an_import_is_not_added_over_a_variable():
    assert "already bound" in refusal("os = 1\n", edit("add_import", code="import os"))


@pytest.mark.parametrize(
    ("source", "match", "advice"),
    [
        ("if a: x\nelif b: y\n", "if b:", "`elif`"),
        ("if a: x\nelse: y\n", "if a: $$$", "`else: $$$`"),
        ("async def f(): x\n", "def f():", "`async`"),
        ("f(a=1)\n", "a=1", "`change_item`"),
    ],
)
def test_a_near_miss_says_what_to_write(source, match, advice):
    assert advice in refusal(source, edit("delete", match=match))


def test_a_capture_changes_its_quotes_inside_an_f_string():
    assert (
        mended("x('a')\n", edit("replace", match="x($A)", code="y(f'{$A}')")) == """y(f'{"a"}')\n"""
    )


def test_a_definition_keeps_its_decorator_under_a_new_branch():
    guard = edit("replace", match="def f(): $$$", code="if x:\n    def f(): b")
    assert mended("@d\ndef f(): a\n", guard) == "if x:\n    @d\n    def f(): b\n"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("# Licence\n\n# Of a.\na()\n", "# Licence\n\nz()\n# Of a.\na()\n"),
        ("# Licence\na()\n", "# Licence\nz()\na()\n"),
        ("#!python\n\n# Licence\nimport a\n", "#!python\n\n# Licence\nz()\nimport a\n"),
    ],
)
def test_the_first_statement_keeps_its_comment_and_the_file_its_header(source, expected):
    assert mended(source, edit("insert", at="start", code="z()")) == expected


@pytest.mark.parametrize("end", ["\n  \n", "\n\n  \n# end", "# c\n\n\t\n\n", "# c:\\\n"])
def test_the_lines_that_end_a_file_stay(end):
    assert mended(f"a()\n{end}", edit("replace", match="a()", code="b()")) == f"b()\n{end}"


@pytest.mark.parametrize(
    ("condition", "left"),
    [
        ("a and a and b", "b"),
        ("p and a and q and a", "p and q"),
        ("p and (a or q) and a", "p and (q)"),
    ],
)
def test_several_operands_are_deleted_at_once(condition, left):
    assert mended(f"x = {condition}\n", edit("delete", match="a", count=2)) == f"x = {left}\n"


def test_nested_lists_are_all_changed():
    rename = edit(
        "change_item", part="arguments", match="f($$$)", item="k=$V", code="j=$V", count=2
    )
    assert mended("f(k=f(k=1))\n", rename) == "f(j=f(j=1))\n"
