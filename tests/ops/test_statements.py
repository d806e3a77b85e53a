"""`insert`, `replace`, `delete` and `move`: the bytes that come out, and the refusals."""

import pytest

from tests.support.evidence import FAILED, PROVEN, UNPROVEN, verdict
from tests.support.specs import edit, mended, outcome, refusal, run


@pytest.mark.parametrize(
    ("source", "keys", "expected"),
    [
        (
            '"""Doc."""\nfrom __future__ import annotations\nimport a\n',
            {"at": "start"},
            '"""Doc."""\nfrom __future__ import annotations\nnew()\nimport a\n',
        ),
        (
            "#!/bin/python\n# Licence\nimport a\n",
            {"at": "start"},
            "#!/bin/python\n# Licence\nnew()\nimport a\n",
        ),
        ("", {"at": "start"}, "new()\n"),
        ("# only a comment", {"at": "end"}, "# only a comment\nnew()\n"),
        ("a()", {"at": "end"}, "a()\nnew()"),
        ("def f(): a()\n", {"scope": "f", "at": "start"}, "def f():\n    new()\n    a()\n"),
        ("def f():\n\t'doc'\n", {"scope": "f", "at": "start"}, "def f():\n\t'doc'\n\tnew()\n"),
        ("x; y\na(); b()  # c\nz; w\n", {"after": "a()"}, "x; y\na()\nnew()\nb()  # c\nz; w\n"),
        ("a()  # of a\n# of b\nb()\n", {"after": "a()"}, "a()  # of a\nnew()\n# of b\nb()\n"),
        ("a()\n\n# of b\nb()\n", {"before": "b()"}, "a()\n\nnew()\n# of b\nb()\n"),
        (
            "if x:\n  a()\nelse:\n  b()\n",
            {"after": "if x: $$$\nelse: $$$"},
            "if x:\n  a()\nelse:\n  b()\nnew()\n",
        ),
        (
            "if x:\n  a()\nelse:\n  b()\n",
            {"within": "else:", "at": "end"},
            "if x:\n  a()\nelse:\n  b()\n  new()\n",
        ),
        ("new()\nb()\na()\n", {"before": "a()"}, "new()\nb()\nnew()\na()\n"),
        (
            "a()\nif x:\n  a()\n",
            {"before": "a()", "count": 2},
            "new()\na()\nif x:\n  new()\n  a()\n",
        ),
        ("a()\nb()\na()\n", {"after": "a()", "follows": "b()"}, "a()\nb()\na()\nnew()\n"),
        ("b(1)\n", {"before": ["a()", "b($_)"]}, "new()\nb(1)\n"),
        ("b()\n", {"between": ["a()", "b()"]}, "new()\nb()\n"),
        ("a()\nc()\na()\nb()\n", {"between": ["a()", "b()"]}, "a()\nc()\na()\nnew()\nb()\n"),
        (
            "def f():\n  'doc'\n  a()\n",
            {"scope": "f", "before": "a()", "first": True},
            "def f():\n  'doc'\n  new()\n  a()\n",
        ),
    ],
)
def test_insert(source, keys, expected):
    assert mended(source, edit("insert", code="new()", **keys)) == expected
    assert outcome(expected, edit("insert", code="new()", **keys)) == "already_applied"


def test_insert_indents_code_but_not_its_strings():
    code = (
        '# Why.\nif y:\n    s = """a\n  b\n"""  # $5\n\n    t = (\n        1\n    )\n# The end.\n'
    )
    assert mended("def f():\n\ta()\n\tb()\n", edit("insert", after="a()", code=code)) == (
        'def f():\n\ta()\n\t# Why.\n\tif y:\n\t\ts = """a\n  b\n"""  # $5\n'
        "\n\t\tt = (\n\t\t    1\n\t\t)\n"
        "\t# The end.\n\tb()\n"
    )


def test_insert_uses_the_anchors_captures():
    change = edit("insert", after="$X = load($$$)", code="check($X)")
    assert mended("w = load(p)\n", change) == "w = load(p)\ncheck(w)\n"


@pytest.mark.parametrize(
    "edits",
    [
        [edit("insert", before="a()", code="one()"), edit("insert", before="a()", code="two()")],
        [edit("insert", after="a()", code="one()"), edit("insert", after="a()", code="two()")],
        [edit("insert", at="start", code="one()"), edit("insert", at="start", code="two()")],
        [edit("insert", at="start", code="one()"), edit("add_import", code="import os")],
        [edit("insert", after="a()", code="a()")],
        [edit("insert", before="a($$$)", code="if x:\n    a(1)")],
    ],
)
def test_insert_knows_its_work_among_that_of_other_edits(edits):
    assert outcome(mended("a()\n", *edits), *edits) == "already_applied"


def test_insert_does_not_repeat_its_code_once_a_later_edit_has_replaced_its_anchor():
    edits = [edit("insert", before="a()", code="one()"), edit("replace", match="a()", code="b()")]
    assert verdict(mended("a()\n", *edits), *edits) == UNPROVEN


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ("a()\na()\n", {"before": "a()"}, "expected 1 of `a()`, and found 2"),
        ("x = a()\n", {"before": "a()"}, "is not a whole statement"),
        ("pass\nb()\n", {"after": "a()"}, "found no match"),
        ("b()\na()\n", {"before": "a()", "first": True}, "is not the scope's first statement"),
        ("if x:\n  a()\n", {"before": "a()", "first": True}, "is not the scope's first statement"),
        ("a()\nc()\nb()\n", {"between": ["a()", "b()"]}, "no longer neighbours"),
        ("pass\na()\na()\n", {"before": "a()", "count": 2}, "half made"),
        ("def f(): a()\n", {"scope": "g", "at": "end"}, "no class or function `g`"),
    ],
)
def test_insert_refuses(source, keys, message):
    assert message in refusal(source, edit("insert", code="pass", **keys))


def test_insert_refuses_a_second_definition_of_a_name():
    change = edit("insert", at="start", code="def f(): return 2")
    assert "`f` is already defined" in refusal("def f(): return 1\n", change)


@pytest.mark.parametrize(
    ("source", "match", "code", "expected"),
    [
        ("y = f(a + b) * 2", "f($X)", "$X", "y = (a + b) * 2"),
        ("y = f(a + b)", "f($X)", "-$X ** 2", "y = -(a + b) ** 2"),
        ("y = c - f", "f", "a - b", "y = c - (a - b)"),
        ("y = f - c", "f", "a - b", "y = a - b - c"),
        ("y = f.real", "f", "10", "y = (10).real"),
        ("y = not f", "f", "a if b else c", "y = not (a if b else c)"),
        ("y = g(f)", "f", "a, b", "y = g((a, b))"),
        ("y = [*f]", "f", "a or b", "y = [*(a or b)]"),
        ("y = f'{f}'", "f", "lambda: g", "y = f'{(lambda: g)}'"),
        ("y = (  f  )", "f", "a + b", "y = (  a + b  )"),
        ("y = (a, b)", "a, b", "[$MATCH]", "y = [(a, b)]"),
        ("y = f(x for x in z)", "f($X)", "f($X, 2)", "y = f((x for x in z), 2)"),
        ("y = f(x for x in z)", "f($$$A)", "g($$$A, k=2)", "y = g((x for x in z), k=2)"),
        ("y = f(x for x in z)", "f($X)", "g($X)", "y = g(x for x in z)"),
        ("y = f(a\n      or b)", "f($X)", "g and $X", "y = g and (a\n      or b)"),
        ("y = f(a\n      + b)", "f($X)", "g or $X", "y = g or (a\n      + b)"),
        ("y = f()", "f($$$A)", "f($$$A, k=1)", "y = f(k=1)"),
        ("y = f(a, *b)", "f($$$A)", "g([$$$A])", "y = g([a, *b])"),
        (
            "f(\n    a,  # first\n    b,\n)",
            "f($$$A)",
            "f($$$A, k=1)",
            "f(\n    a,  # first\n    b,\n    k=1,\n)",
        ),
        (
            "f(\n    a,  # first\n    b,\n)",
            "f($X, b)",
            "g($X, b)",
            "g(\n    a,  # first\n    b,\n)",
        ),
        ("g(\n    f,\n)", "f", "h(\n    1,\n)", "g(\n    h(\n        1,\n    ),\n)"),
        ("y = f()", "f()", "g()  # why", "# why\ny = g()"),
        ("if a: x = 1; z  # c", "x = 1", "x = 2", "if a: x = 2; z  # c"),
        (
            "z\n# above\nx = 1  # old",
            "x = 1",
            "y = 2\nx = y  # new",
            "z\n# above\ny = 2\nx = y  # new  # old",
        ),
        ("z\n\n# of a\na()  # a\n", "a()", "b()\n$MATCH", "z\n\nb()\n# of a\na()  # a\n"),
        ("z\n# of a\na()  # a\n", "a()", "if c:\n    $MATCH", "z\n# of a\nif c:\n    a()  # a\n"),
        ("z\n# of a\na()  # a\n", "a()", "if c:\n    b()", "z\n# of a\n# a\nif c:\n    b()\n"),
        ("a()\n\n# of b\nb( )", "a()\nb()", "a()\nc()\nb()", "a()\nc()\n\n# of b\nb( )"),
        ("a()\n\nb()", "a()\nb()", "with c:\n    $MATCH", "with c:\n    a()\n\n    b()"),
        (
            "if a:  # c\n  x\nelse:\n  y",
            "if a:",
            "if a and b:",
            "if a and b:  # c\n  x\nelse:\n  y",
        ),
        ("if a: x\nelif b: y\nelse: z", "elif b:", "elif c:", "if a: x\nelif c: y\nelse: z"),
        ("if a: x\nelif b: y\nelse: z", "elif b: $$$", "elif c: w", "if a: x\nelif c: w\nelse: z"),
        ("try: x\nexcept A: y", "except A:", "except (A, B):", "try: x\nexcept (A, B): y"),
        ("class A(B):\n  x", "class A($$$B):", "class A(M, $$$B):", "class A(M, B):\n  x"),
        ("def f(a, *, b): x", "def f($$$P):", "def f($$$P, c=1):", "def f(a, *, b, c=1): x"),
        (
            "@d\n@e\ndef f(): x",
            "@d\n@$$$R\ndef f(): $$$B",
            "@$$$R\ndef g(): $$$B",
            "@e\ndef g():\n    x",
        ),
        ("from a import b, c", "from a import $$$N", "from z import $$$N", "from z import b, c"),
        ("if c:\n  a()", "a()", "", "if c:\n  pass"),
    ],
)
def test_replace(source, match, code, expected):
    assert mended(source, edit("replace", match=match, code=code)) == expected


def test_replace_all_reaches_matches_inside_matches():
    change = edit("replace", match="old($X)", code="new($X)", count="all")
    assert mended("old(old(1)) + old(2)\n", change) == "new(new(1)) + new(2)\n"


def test_a_swap_applies_and_warns_that_it_cannot_know_its_result():
    result, files = run("max(1, 2)\n", edit("replace", match="max($A, $B)", code="max($B, $A)"))
    assert files["acme/core.py"] == b"max(2, 1)\n"
    assert "would apply again" in result.warnings[0]


@pytest.mark.parametrize(
    ("source", "match", "code", "expected"),
    [
        ("x = f(y, k=1)", "f($$$A)", "f($$$A, k=1)", UNPROVEN),
        ("x = g(f(y))", "f($X)", "g($MATCH)", UNPROVEN),
        ("x = new(y)", "old($X)", "new($X)", UNPROVEN),
        ("x = other(y)", "old($X)", "new($X)", FAILED),
        ("x = renamed\ny = False", "enabled", "False", UNPROVEN),
        ("x = f(y, k=2)", "f($$$A, k=1)", "f($$$A)", UNPROVEN),
        ("x = renamed or b", "a or b", "b", UNPROVEN),
        ("@other\ndef f(): pass", "@jit\ndef f(): $$$B", "def f(): $$$B", FAILED),
    ],
)
def test_replace_is_unproven_beside_its_result_and_fails_without_it(source, match, code, expected):
    assert verdict(source, edit("replace", match=match, code=code)) == expected


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ("f(1, 0, 2, 0)", {"match": "f($$$A, 0, $$$B)", "code": "g($$$A)"}, "several ways"),
        ("a\na\na\n", {"match": "a\na", "code": "b", "count": "all"}, "overlap"),
        ("a = 1\n", {"match": "a = 1", "code": "return 1"}, "does not compile"),
        ("a = 1\nprint(a)\n", {"match": "a = 1", "code": "b = 1"}, "leaves `a` undefined"),
        ("a = 1\n", {"match": "1", "code": "os.sep"}, "leaves `os` undefined"),
        (
            "@c(5)\ndef f(): 1\n",
            {"match": "def f(): $$$", "code": "@c(9)\ndef f(): 2"},
            "has a decorator",
        ),
        ("g(f(1))\nf(2)\n", {"match": "f($X)", "code": "g($MATCH)"}, "found 2"),
    ],
)
def test_replace_refuses(source, keys, message):
    assert message in refusal(source, edit("replace", **keys))


@pytest.mark.parametrize(
    ("source", "match", "expected"),
    [
        ("a  # of a\n# note\nb  # of b\n# of c\nc\n", "b", "a  # of a\n# note\n# of c\nc\n"),
        ("# Licence\nimport a\nimport b\n", "import a", "# Licence\nimport b\n"),
        (
            "def a(): 1\n\n\ndef b(): 2\n\n\ndef c(): 3\n",
            "def b():",
            "def a(): 1\n\n\ndef c(): 3\n",
        ),
        ("def a(): 1\n\n\ndef b(): 2\n", "def b():", "def a(): 1\n"),
        ("a\n\nb\nc\n", "b", "a\n\nc\n"),
        ("a; b; c\n", "b", "a\nc\n"),
        ("if a: b\n", "b", "if a:\n    pass\n"),
        ("if a: x\nelif b: y\nelse: z\n", "elif b:", "if a: x\nelse: z\n"),
        ("try: x\nexcept A: y\nexcept B: z\n", "except A:", "try: x\nexcept B: z\n"),
        ("y = (a or b) and c\n", "a", "y = (b) and c\n"),
        ("f(a, k=b)\n", "b", "f(a)\n"),
        ("@a\n@b\ndef f(): 1\n", "a", "@b\ndef f(): 1\n"),
    ],
)
def test_delete(source, match, expected):
    assert mended(source, edit("delete", match=match)) == expected


@pytest.mark.parametrize(
    ("source", "keys", "expected"),
    [
        ("a()\nc()\n", {}, UNPROVEN),
        ("a()\nc()\n", {"missing_ok": True}, PROVEN),
        ("a()\nc()\n", {"follows": "a()", "precedes": "c()"}, UNPROVEN),
        ("a()\nb(1)\nc()\n", {"follows": "a()", "precedes": "c()"}, UNPROVEN),
        ("a()\n", {"follows": "a()"}, UNPROVEN),
        ("a()\nb(1)\n", {"follows": "a()"}, UNPROVEN),
    ],
)
def test_a_missing_statement_alone_does_not_prove_that_it_was_deleted(source, keys, expected):
    assert verdict(source, edit("delete", match="b()", **keys)) == expected


@pytest.mark.parametrize(
    ("source", "keys", "expected"),
    [
        ("a\nb\nm\n", {"before": "a"}, "m\na\nb\n"),
        ("m\na\nb\n", {"at": "end"}, "a\nb\nm\n"),
        ("a\nb\nm\n", {"after": "a"}, "a\nm\nb\n"),
        ("m\nif c:\n  a\n", {"after": "a"}, "if c:\n  a\n  m\n"),
        ("if c:\n  m\na\n", {"after": "a"}, "if c:\n  pass\na\nm\n"),
        ("if c:\n  m\n", {"before": "if c:"}, "m\nif c:\n  pass\n"),
    ],
)
def test_move(source, keys, expected):
    assert mended(source, edit("move", match="m", **keys)) == expected
    assert outcome(expected, edit("move", match="m", **keys)) == "already_applied"


def test_overloads_leave_their_name_free_for_the_implementation():
    stub, real = "@overload\ndef load(path: str): ...\n", "def load(path): ...\n"
    assert mended(stub, edit("insert", at="end", code=real)) == f"{stub}\n\n{real}"
