"""The operations on lists of items, and on imported names."""

import pytest

from tests.support.evidence import FAILED, PROVEN, UNPROVEN, verdict
from tests.support.specs import edit, mended, outcome, refusal

CALL = {"part": "arguments", "match": "f($$$)"}
ENTRIES = {"part": "entries", "match": "x = $_"}
PARAMETERS = {"part": "parameters", "scope": "f"}
DECORATORS = {"part": "decorators", "scope": "f"}
BASES = {"part": "bases", "scope": "A"}


@pytest.mark.parametrize(
    ("source", "keys", "expected"),
    [
        ("f()", CALL | {"code": "a"}, "f(a)"),
        ("f(a, k=1)", CALL | {"code": "b"}, "f(a, b, k=1)"),
        ("f(a, k=1)", CALL | {"code": "b", "at": "start"}, "f(b, a, k=1)"),
        ("f(a, k=1)", CALL | {"code": "j=0", "at": "start"}, "f(a, j=0, k=1)"),
        ("f(None, a)", CALL | {"code": "None"}, "f(None, a, None)"),
        ("f(\n    a, b\n)", CALL | {"code": "k=1"}, "f(\n    a, b, k=1\n)"),
        ("f(\n    a, b\n)", CALL | {"code": "z", "at": "start"}, "f(\n    z, a, b\n)"),
        ("f(a,\n  b)", CALL | {"code": "k=1"}, "f(a,\n  b,\n  k=1)"),
        ("f(\n    a  # of a\n)", CALL | {"code": "k=1"}, "f(\n    a,  # of a\n    k=1\n)"),
        ("f(i for i in a)", CALL | {"code": "k=1"}, "f((i for i in a), k=1)"),
        ("x = (a,)", ENTRIES | {"code": "b"}, "x = (a, b)"),
        ("x = ()", ENTRIES | {"code": "b"}, "x = (b,)"),
        ("x = {}", ENTRIES | {"code": "'k': 1"}, "x = {'k': 1}"),
        ("x = frozenset({a})", ENTRIES | {"code": "b"}, "x = frozenset({a, b})"),
        (
            "x = [\n    # of a\n    a,\n]",
            ENTRIES | {"code": "z", "before": "a"},
            "x = [\n    z,\n    # of a\n    a,\n]",
        ),
        (
            "x = [  # all\n    a,\n    # the end\n]",
            ENTRIES | {"code": "# why\nz,  # how"},
            "x = [  # all\n    a,\n    # why\n    z,  # how\n    # the end\n]",
        ),
        (
            "x = {\n    'a': 1,\n}",
            ENTRIES | {"code": "'b': (\n    2,\n)"},
            "x = {\n    'a': 1,\n    'b': (\n        2,\n    ),\n}",
        ),
        ("def f(a, b=1): 0", PARAMETERS | {"code": "c"}, "def f(a, c, b=1): 0"),
        (
            "def f(a, /, *b, c): 0",
            PARAMETERS | {"code": "d: int = 1"},
            "def f(a, /, *b, c, d: int = 1): 0",
        ),
        ("def f(\n    a,\n): 0", PARAMETERS | {"code": "**kw"}, "def f(\n    a,\n    **kw,\n): 0"),
        (
            "# c\n@a\ndef f(): 0",
            DECORATORS | {"code": "@b(1)", "at": "start"},
            "# c\n@b(1)\n@a\ndef f(): 0",
        ),
        ("class A: 0", BASES | {"code": "B"}, "class A(B): 0"),
        ("class A(B, metaclass=M): 0", BASES | {"code": "C"}, "class A(B, C, metaclass=M): 0"),
        (
            "with a: 0",
            {"part": "with_items", "match": "with $$$:", "code": "b as c"},
            "with a, b as c: 0",
        ),
    ],
)
def test_add_item(source, keys, expected):
    assert mended(source, edit("add_item", **keys)) == expected
    assert verdict(expected, edit("add_item", **keys)) in (PROVEN, UNPROVEN)  # see test_no_guesses


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ("f(k=2)", CALL | {"code": "k=1"}, "`k` is already among the arguments"),
        ("x = {'k': 2}", ENTRIES | {"code": "'k': 1"}, "already among the entries"),
        ("x = dict([('k', 2)])", ENTRIES | {"code": "('k', 1)"}, "already among the entries"),
        ("x = [a, b]", ENTRIES | {"code": "b", "before": "a"}, "at another place"),
        ("x = [alpha]", ENTRIES | {"code": "b", "after": "alpho"}, "Did you mean `alpha`?"),
        ("x = {'k': 2}", ENTRIES | {"code": "b"}, "cannot be an item"),
        ("x = 3", ENTRIES | {"code": "b"}, "has no entries"),
        ("f(1)\nf(2)", CALL | {"code": "k=1"}, "found 2"),
    ],
)
def test_add_item_refuses(source, keys, message):
    assert message in refusal(source, edit("add_item", **keys))


@pytest.mark.parametrize(
    ("source", "keys", "expected"),
    [
        ("f(a, b)", CALL | {"item": "a"}, "f(b)"),
        ("f(\n    a, b\n)", CALL | {"item": "a"}, "f(\n    b\n)"),
        ("f(a,\n  b)", CALL | {"item": "a"}, "f(b)"),
        ("f(\n    a,\n)", CALL | {"item": "a"}, "f()"),
        ("f(\n    a,  # of a\n    b,  # of b\n)", CALL | {"item": "b"}, "f(\n    a,  # of a\n)"),
        ("f(\n    # group\n    a,\n    b,\n)", CALL | {"item": "a"}, "f(\n    # group\n    b,\n)"),
        ("x = (a, b)", ENTRIES | {"item": "b"}, "x = (a,)"),
        ("x = {'a': 1, 'b': 2}", ENTRIES | {"item": "'a'"}, "x = {'b': 2}"),
        ("x = {a}", ENTRIES | {"item": "a"}, "x = set()"),
        ("def f(a, *, b=1): 0", PARAMETERS | {"item": "b"}, "def f(a): 0"),
        (
            "def f(\n    a,\n    *,\n    b=1,\n): 0",
            PARAMETERS | {"item": "b"},
            "def f(\n    a,\n): 0",
        ),
        ("def f(*a, b=1): 0", PARAMETERS | {"item": "a"}, "def f(*, b=1): 0"),
        ("class A(B): 0", BASES | {"item": "B"}, "class A: 0"),
    ],
)
def test_remove_item(source, keys, expected):
    assert mended(source, edit("remove_item", **keys)) == expected


@pytest.mark.parametrize(
    ("source", "item", "expected"),
    [
        ("f(size)", "dtype", UNPROVEN),
        ("f(size, dtype)", "dtype=$_", UNPROVEN),
        ("f(size, dtype=half)", "dtype=full", UNPROVEN),
        ("f(size, dtype=half)", "dtpye", UNPROVEN),
        ("g(size)", "dtype", FAILED),
    ],
)
def test_a_missing_item_does_not_prove_that_it_was_removed(source, item, expected):
    assert verdict(source, edit("remove_item", item=item, **CALL)) == expected


@pytest.mark.parametrize(
    ("source", "item", "code", "expected"),
    [
        ("f(\n    k=1,  # of k\n)", "k", "k=2", "f(\n    k=2,  # of k\n)"),
        ("f(k=n)", "k=$V", "k=int($V)", "f(k=int(n))"),
        ("f(k=int(n))", "k=int($V)", "k=$V", "f(k=n)"),
        ("f(old=a or b)", "old=$V", "new=not $V", "f(new=not (a or b))"),
    ],
)
def test_change_item(source, item, code, expected):
    assert mended(source, edit("change_item", item=item, code=code, **CALL)) == expected


@pytest.mark.parametrize(
    ("source", "code", "expected"),
    [
        ('"""Doc."""\n\nx = 1\n', "import os", '"""Doc."""\nimport os\n\nx = 1\n'),
        (
            "import a\n",
            "from __future__ import annotations",
            "from __future__ import annotations\nimport a\n",
        ),
        ("from a import *\n", "from a import b", "from a import *\nfrom a import b\n"),
        ("from a import b\n", "from a import b, c as d", "from a import b, c as d\n"),
        ("import a.b\n", "import a.c", "import a.b\nimport a.c\n"),
        ("if x:\n  import a\n", "import a", "import a\nif x:\n  import a\n"),
        (
            "x = 1\nfrom a import b\n",
            "from a import c",
            "from a import c\nx = 1\nfrom a import b\n",
        ),
    ],
)
def test_add_import(source, code, expected):
    assert mended(source, edit("add_import", code=code)) == expected


def test_add_import_refuses_a_name_that_means_something_else():
    assert "already bound" in refusal(
        "from a import b\n", edit("add_import", code="from c import b")
    )


def test_an_import_that_is_there_does_not_make_a_patch_half_applied():
    edits = edit("add_import", code="import os"), edit("replace", match="'/'", code="os.sep")
    assert mended("import os\nx = '/'\n", *edits) == "import os\nx = os.sep\n"


@pytest.mark.parametrize(
    ("source", "match", "expected"),
    [
        ("import a, b\n", "import a", "import b\n"),
        ("def f():\n  from .m import a as b\n", "from .m import a as b", "def f():\n  pass\n"),
        (
            "from m import (\n  a,\n  b,  # kept\n  c,\n)\n",
            "from m import c, a",
            "from m import (\n  b,  # kept\n)\n",
        ),
    ],
)
def test_remove_import(source, match, expected):
    assert mended(source, edit("remove_import", match=match)) == expected


@pytest.mark.parametrize(
    "source", ["from moved import name\n", "from m import name as alias\n", "x = 1\n"]
)
def test_an_import_that_changed_is_not_taken_for_removed(source):
    assert outcome(source, edit("remove_import", match="from m import name")) == "failed"


@pytest.mark.parametrize(
    ("op", "keys", "expected"),
    [
        ("add_item", {"code": "like=$X"}, "f(f(a, n=1, like=a), n=1, like=f(a, n=1, like=a))"),
        ("change_item", {"item": "n", "code": "like=$X"}, "f(f(a, like=a), like=f(a, like=a))"),
    ],
)
def test_a_capture_that_holds_another_match_is_copied_with_its_edit(op, keys, expected):
    nested = edit(op, part="arguments", match="f($X, $$$)", count=2, **keys)
    assert mended("f(f(a, n=1), n=1)\n", nested) == f"{expected}\n"
