"""Code that no edit has touched is never taken for an edit's result."""

import pytest

from tests.support.evidence import FAILED, PROVEN, UNPROVEN, planned, verdict
from tests.support.specs import FILE, edit, mended, outcome
from wheelmend.errors import ErrorKind


def lines(names):
    return "".join(f"{name}()\n" for name in names.split())


def insert(name, **place):
    return edit("insert", code=f"{name}()", **place)


def move(name, **place):
    return edit("move", match=f"{name}()", **place)


@pytest.mark.parametrize(
    ("match", "code", "source", "expected"),
    [
        ("alloc($N, $$$)", "size=$N", "alloc(n, size=10)\n", "alloc(n, size=n)\n"),
        ("z($X.shape, $$$)", "size=$X.n", "z(x.shape, size=c.n)\n", "z(x.shape, size=x.n)\n"),
        ("f(size=$V)", "size=int($V)", "f(size=a)\n", "f(size=int(a))\n"),
    ],
)
def test_an_item_is_compared_with_its_result_as_filled_in(match, code, source, expected):
    change = edit("change_item", part="arguments", match=match, item="size", code=code)
    assert mended(source, change) == expected


@pytest.mark.parametrize(
    ("match", "code", "source", "expected"),
    [
        ("f($$$A)", "f($$$A, k=1)", "f([f(b)], k=1)\n", "f([f(b, k=1)], k=1)\n"),
        ("f($$$)", "g($MATCH)", "g(f(f(b)))\n", "g(f(g(f(b))))\n"),
        ("f($X)", "f(f($X))", "f(a)\n", "f(f(a))\n"),
        ("f()", "f() or f()", "x = f()\n", "x = f() or f()\n"),
        (
            "with a, $$$R:",
            "with a, $$$R, lock:",
            "with a, lock:\n    with a:\n        b\n",
            "with a, lock:\n    with a, lock:\n        b\n",
        ),
        (
            "def f($$$P):",
            "def f($$$P, **kw):",
            "def f(x, **kw):\n    def f(y): ...\n",
            "def f(x, **kw):\n    def f(y, **kw): ...\n",
        ),
    ],
)
def test_a_match_inside_a_finished_one_is_still_replaced(match, code, source, expected):
    assert mended(source, edit("replace", match=match, code=code, count="all")) == expected


@pytest.mark.parametrize(
    ("source", "edits", "expected"),
    [
        # Upstream's own code looks like the code that another edit adds somewhere else.
        ("a s c d", [move("c", after="a()"), insert("s", after="d()")], "a c s d s"),
        ("f w c d", [insert("f", before="c()"), insert("w", after="d()")], "f w f c d w"),
        ("a b c d", [move("c", after="a()"), move("b", after="d()")], "a c d b"),
        # Two results do not vouch for each other when neither is at its anchor.
        ("a y x b", [insert("x", after="a()"), insert("y", before="b()")], "a x y x y b"),
        # Several edits at one place.
        ("a b", [insert(name, after="a()") for name in "xyz"], "a z y x b"),
        ("a b", [insert(name, between=["a()", "b()"]) for name in "xyz"], "a z y x b"),
        ("a b", [insert(name, before="b()", follows="a()") for name in "xy"], "a x y b"),
        ("a b", [insert(name, before="a()", first=True) for name in "xy"], "x y a b"),
        ("a b", [insert("x", at="end"), move("a", at="end"), insert("y", at="end")], "b x a y"),
    ],
)
@pytest.mark.parametrize("in_one_patch", [True, False])
def test_inserted_code_is_known_by_its_place(source, edits, expected, in_one_patch):
    patches = [edits] if in_one_patch else [[one] for one in edits]
    assert planned(lines(source), *patches).changes == {FILE: lines(expected).encode()}
    second = planned(lines(expected), *patches)
    assert {result.outcome for result in second.patches} == {"already_applied"}


def test_a_lookalike_of_inserted_code_parts_two_neighbours():
    delete = edit("delete", match="b()", follows="a()")
    assert verdict(lines("a s b d"), insert("s", after="d()"), delete) == FAILED
    assert mended(lines("a b d"), insert("s", after="a()"), delete) == lines("a s d")


def test_inserted_code_is_still_known_when_its_anchor_has_changed():
    rename = edit("replace", match="a()", code="z()")
    delete = edit("delete", match="b()", follows="z()")
    assert mended(lines("a b"), insert("x", after="a()"), rename, delete) == lines("z x")


def test_a_patch_that_replaces_its_own_anchor_is_unproven_on_its_fixed_files():
    edits = [insert("x", before="b()"), edit("replace", match="b()", follows="a()", code="y()")]
    assert verdict(mended(lines("a b"), *edits), *edits) == UNPROVEN


def test_inserted_code_is_still_known_after_a_text_edit():
    comment = edit("replace_text", match="# old", code="# new", count=1)
    delete = edit("delete", match="b()", follows="a()")
    source = "# old\na()\nb()\n"
    assert mended(source, insert("x", after="a()"), comment, delete) == "# new\na()\nx()\n"


def test_items_and_branches_at_one_anchor_know_each_other():
    items = [
        edit("add_item", part="entries", match="X = $_", after="A1", code=f"Net{n}") for n in "23"
    ]
    assert verdict(mended("X = [A1, 9]\n", *items), *items) == PROVEN
    branches = [edit("insert", after="if a:", code=f"elif {name}: pass") for name in "bc"]
    assert verdict(mended("if a: pass\n", *branches), *branches) == PROVEN


def test_an_added_import_does_not_hide_code_at_the_start():
    edits = [insert("x", at="start"), edit("add_import", code="import os")]
    assert verdict(mended("a()\n", *edits), *edits) == PROVEN


@pytest.mark.parametrize("in_one_patch", [True, False])
def test_a_name_that_an_earlier_edit_inserted_is_not_a_result(in_one_patch):
    define = edit("insert", before="run($$$)", code="device = pick()")
    use = edit("replace", match='"cuda"', code="device")
    patches = [[define, use]] if in_one_patch else [[define], [use]]
    result = planned('run("cuda:0")\n', *patches).patches[-1]
    assert [problem.kind for problem in result.problems] == [ErrorKind.NO_MATCH]


UNWRAP = edit("replace", match="with lock: $$$BODY", follows="first()", code="$$$BODY")


def test_unwrapping_with_surroundings_comes_to_an_end():
    assert mended("first()\nwith lock:\n    second()\n", UNWRAP) == "first()\nsecond()\n"


def test_an_unwrapped_body_is_not_mistaken_for_any_statement():
    assert outcome("first()\nother()\nwith lock:\n    second()\n", UNWRAP) == "failed"


@pytest.mark.parametrize("top", ["@jit\ndef f(): ...\n", "def f(): ...\n"])
def test_removing_an_item_everywhere_includes_methods(top):
    remove = edit("remove_item", scope="*", part="decorators", item="jit", count="all")
    source = f"{top}class Net:\n    @jit\n    def g(self):\n        @jit\n        def h(): ...\n"
    expected = "def f(): ...\nclass Net:\n    def g(self):\n        def h(): ...\n"
    assert mended(source, remove) == expected


IMPORT = edit("add_import", code="import os")
USE = edit("replace", match="'a'", code="os.sep")


@pytest.mark.parametrize("edits", [[IMPORT, USE], [USE, IMPORT]])
def test_an_import_goes_above_its_use_when_there_is_one_only_below(edits):
    assert mended("A = 'a'\nimport os\n", *edits) == "import os\nA = os.sep\nimport os\n"


@pytest.mark.parametrize(
    "above",
    ["def f():\n    return os.sep\n", "from __future__ import annotations\nx: os.PathLike\n"],
)
def test_a_late_import_is_enough_for_code_that_runs_later(above):
    assert verdict(f"{above}import os\n", IMPORT) == PROVEN
