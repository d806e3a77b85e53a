"""An edit respects the role that code has at its place, and spells its result validly."""

import pytest

from tests.support.specs import FILE, edit, mended, refusal, run, undefined_in


def planned(source, change):
    return run(source, change, head=undefined_in(source, change))[0]


def replaced(source, match, code, **keys):
    change = edit("replace", match=match, code=code, **keys)
    result, after = run(source + "\n", change, head=undefined_in(source, change))
    assert result.outcome == "applied", "\n".join(map(str, result.problems))
    return after[FILE].decode().removesuffix("\n")


def in_case(pattern):
    return f"match k:\n    case {pattern}: pass"


@pytest.mark.parametrize(
    ("source", "change"),
    [
        ("y = pair(check(x), 2)\n", edit("delete", match="check(x)")),
        ("y = pair(k=check(x))\n", edit("delete", match="check(x)")),
        ("y = [check(x), 2]\n", edit("delete", match="check(x)")),
        ("if a:\n    f(check(x))\n", edit("delete", match="check(x)", within="if a:")),
        ("a()\nif b or check(x): c()\n", edit("delete", match="check(x)", follows="a()")),
        (
            "@register\ndef f(): ...\n",
            edit("replace", match="def f(): $$$", code="def helper(): ...\ndef g(): helper()"),
        ),
        ("@register\ndef f(): ...\n", edit("replace", match="def f(): $$$", code="f = g")),
        ("@register\ndef f(): ...\n", edit("replace", match="def f():", code="class f:")),
    ],
)
def test_an_edit_that_may_mean_something_else_fails(source, change):
    (problem,) = planned(source, change).problems
    assert "not a statement of its own" in problem.what or "which one keeps them" in problem.what


@pytest.mark.parametrize(
    ("source", "keys"),
    [
        ("y = pair(check(x), 2)\n", {"match": "check(x)", "within": "pair($$$)"}),
        ("y = [check(x), 2]\n", {"match": "check(x)", "within": "y = $_"}),
        ("y = pair(x, 2)\n", {"match": "x"}),
        ("if b or check(x): c()\n", {"match": "check(x)"}),
    ],
)
def test_a_part_that_is_clearly_meant_is_deleted(source, keys):
    result = planned(source, edit("delete", **keys))
    assert (result.outcome, list(result.warnings)) == ("applied", [])


def test_a_statement_that_became_a_with_item_is_not_deleted():
    change = edit("delete", match="check(x)")
    assert planned("with check(x), b(): c()\n", change).outcome == "failed"


@pytest.mark.parametrize("keys", [{"between": ["prepare(c)", "work(c)"]}, {"nested_in": []}])
def test_a_deletion_among_statements_is_no_operand(keys):
    change = edit("delete", match="c.verify()", **keys)
    source = "prepare(c)\nif c.trusted or c.verify():\n    work(c)\n"
    assert "not a statement of its own" in refusal(source, change)


@pytest.mark.parametrize(
    ("source", "match", "code"),
    [
        (in_case('"gelu"'), '"gelu"', "KIND"),
        (in_case('"gelu"'), '"gelu"', "_"),
        (in_case('"gelu"'), '"gelu"', "str(KIND)"),
        (in_case('"gelu"'), '"gelu"', '"gelu", KIND'),
        (in_case("(Status.OK, body)"), "Status.OK", "OK"),
        (in_case("Point(x=None)"), "None", "MISSING"),
        ("if k == KIND: pass", "if k == $V: pass", in_case("$V")),
    ],
)
def test_a_case_value_never_becomes_a_capture(source, match, code):
    assert "would not compare" in refusal(source + "\n", edit("replace", match=match, code=code))


@pytest.mark.parametrize(
    ("source", "match", "code", "expected"),
    [
        (in_case("None"), "None", "0", in_case("0")),
        (in_case("0"), "0", "None", in_case("None")),
        (in_case("'a'"), "'a'", "Kind.A", in_case("Kind.A")),
        (in_case("'a'"), "'a'", "'a' | 'b'", in_case("'a' | 'b'")),
        (in_case("P(x=0) if x"), "x", "y", in_case("P(x=0) if y")),
        (in_case("{**x} if k.a(x)"), "x", "y", in_case("{**x} if k.a(y)")),
        (in_case("1"), in_case("$V"), "if k == $V: pass", "if k == 1: pass"),
        ("if k == 1: pass", "if k == $V: pass", in_case("$V"), in_case("1")),
        (in_case("n"), "case $V:", "case $V if $V:", in_case("n if n")),
        ("with a as b.c: pass", "b.c", "b.d", "with a as b.d: pass"),
        ("with a as (b.c, e): pass", "b", "d", "with a as (d.c, e): pass"),
        ("with a as (b, c): b", "b", "f(b)", "with a as (b, c): f(b)"),
        ("g = lambda x=x: 1", "x", "y", "g = lambda x=y: 1"),
    ],
)
def test_values_change_and_labels_stay(source, match, code, expected):
    assert replaced(source, match, code) == expected


def test_every_successor_of_the_same_name_keeps_the_decorators():
    code = "if a:\n    def f(): 1\nelse:\n    def f(): 2"
    assert replaced("@d\ndef f(): 0", "def f(): $$$", code).count("@d") == 2


@pytest.mark.parametrize(
    ("source", "match", "code", "expected"),
    [
        ("c[k, j]", "c[$K]", "c.get($K)", "c.get((k, j))"),
        ("c[(k, j)]", "c[$K]", "c.get($K)", "c.get((k, j))"),
        ("c[k,]", "c[$K]", "c.get($K)", "c.get((k,))"),
        ("c[k, j]", "c[$K]", "d[$K]", "d[k, j]"),
        ("c[k, j]", "c[$K]", "d[$K, 0]", "d[(k, j), 0]"),
        ("c[1:, ::2]", "c[$K]", "d[$K]", "d[1:, ::2]"),
        ("c[1:]", "c[$K]", "d[0, $K]", "d[0, 1:]"),
        ("c[1:, 2]", "c[$A, $B]", "d[$B, $A]", "d[2, 1:]"),
        ("c[1:]", "c[$_]", "$MATCH.copy()", "c[1:].copy()"),
        ("c[k,]", "c[$$$K]", "d[$$$K]", "d[k,]"),
        ("c[k, j]", "c[$$$K]", "c.at($$$K)", "c.at(k, j)"),
        ("c.at(k, j)", "c.at($$$K)", "c[$$$K]", "c[k, j]"),
        ("c[k, j] = f((k, j))", "c[$K] = f($K)", "fill($K)", "fill((k, j))"),
    ],
)
def test_a_placeholder_matches_every_key(source, match, code, expected):
    assert replaced(source, match, code) == expected


@pytest.mark.parametrize(("match", "code"), [("c[$K]", "d[$K]"), ("y = c[$_]", "y = d[a]")])
def test_tuples_and_slices_count_as_keys(match, code):
    source = "y = c[a]\ny = c[a, b]\ny = c[1:]"
    assert "and found 3" in refusal(source, edit("replace", match=match, code=code))


@pytest.mark.parametrize("key", ["1:", "1:, 2"])
def test_a_slice_stays_between_brackets(key):
    change = edit("replace", match="c[$K]", code="c.get($K)", count="all")
    assert "captured a slice" in refusal(f"c[a]\nc[{key}]\n", change)


@pytest.mark.parametrize(
    ("source", "match", "code", "reason"),
    [
        ("sync()\ny = sync()\n", "sync()", "pass", "not a whole statement"),
        ("a and b\nx and a and b\n", "a and b", "c", "groups the operands"),
        ("f(a)\nwith b as a: pass\n", "a", "c", "after `as`"),
        ("if a: b\nelif a: c\n", "if a:", "if d:", "`elif`"),
        ("def f(): 1\nasync def g(): 1\n", "def $N():", "def $N(a):", "`async`"),
    ],
)
def test_all_fails_at_a_place_that_it_would_leave(source, match, code, reason):
    change = edit("replace", match=match, code=code, count="all")
    (problem,) = planned(source, change).problems
    assert problem.line == 2
    assert reason in problem.hint


@pytest.mark.parametrize(
    ("source", "match", "code", "expected"),
    [
        ("y = {a, b}", "y = {$$$A}", "y = frozenset({$$$A})", "y = frozenset({a, b})"),
        ("y = {a: b}", "y = {$$$A}", "y = dict({$$$A})", "y = dict({a: b})"),
        (
            "from m import (\n    a,  # noqa\n    b,\n)",
            "from m import $$$N",
            "from n import $$$N",
            "from n import (\n    a,  # noqa\n    b,\n)",
        ),
        (
            "with (\n    a as x,\n    b,\n):\n    c()",
            "with $$$I: $$$B",
            "with $$$I:\n    d()\n    $$$B",
            "with (\n    a as x,\n    b,\n):\n    d()\n    c()",
        ),
        ("y = (\n a,\n b,\n)", "y = ($$$A)", "z = $$$A, c", "z = (\n a,\n b,\n c,\n)"),
        ("assert(a, 'm')", "(a, 'm')", "a", "assert a"),
        ("y = a if b else[]", "[]", "list()", "y = a if b else list()"),
        ("y = a if b else[]", "[]", "{}", "y = a if b else{}"),
        ("try: a\nexcept(A, B): b", "(A, B)", "os.error", "try: a\nexcept os.error: b"),
        ('g("k")', "g($$$A)", 'f"{h($$$A)}"', "f\"{h('k')}\""),
        ('f"{a}"', "a", '"it\'s"', 'f"""{"it\'s"}"""'),
    ],
)
def test_the_result_is_spelled_validly(source, match, code, expected):
    assert replaced(source, match, code) == expected


@pytest.mark.parametrize(
    ("source", "op", "keys", "expected"),
    [
        ('f"{g(m=1)}"', "change_item", {"item": "m", "code": 'm="k"'}, "f\"{g(m='k')}\""),
        ('f"{g(a)}"', "add_item", {"code": 'm="k"'}, "f\"{g(a, m='k')}\""),
        (
            "with[a]as b: c",
            "change_item",
            {"part": "with_items", "match": "with $$$:", "item": "[a] as b", "code": "d as b"},
            "with d as b: c",
        ),
        (
            "h = lambda*a: 1",
            "add_item",
            {"part": "parameters", "match": "h = $_", "code": "b", "at": "start"},
            "h = lambda b, *a: 1",
        ),
        (
            "y = not{a}",
            "remove_item",
            {"part": "entries", "match": "{$$$}", "item": "a"},
            "y = not set()",
        ),
    ],
)
def test_an_edit_of_items_is_spelled_validly(source, op, keys, expected):
    change = edit(op, **{"part": "arguments", "match": "g($$$)", **keys})
    assert mended(source + "\n", change) == expected + "\n"


def test_a_backslash_cannot_go_into_an_fstring():
    change = edit("replace", match="a", code=r"'\n'.join(a)")
    assert "only Python 3.12" in refusal('f"{a}"\n', change)


@pytest.mark.parametrize(
    ("source", "match", "advice"),
    [
        ("send(a, b)", "send(...)", "`...` is not a placeholder"),
        ("send(a, b, k=1)", "send(..., k=...)", "`...` is not a placeholder"),
        ("def f(a):\n    a()\n    b()", "def f(a): ...", "`...` is not a placeholder"),
        ("y = {1: 2}", "y = {1: ...}", "`...` is not a placeholder"),
        ("y = x and a and b", "a and b", "groups the operands"),
        ("y = a + b * c", "$A + b", "groups the operands"),
        ("y = not a == b", "not a", "groups the operands"),
        ("log('a\u00a0b')", "log('a b')", r"a\xa0b"),
        ("log('ab')", "log('a\u200bb')", r"a\u200bb"),
        ("log('e\u0301')", "log('\u00e9')", "invisible"),
    ],
)
def test_a_failed_pattern_names_the_authors_mistake(source, match, advice):
    assert advice in refusal(source + "\n", edit("delete", match=match))


@pytest.mark.parametrize(
    ("source", "match"),
    [("post(a, b)", "send(...)"), ("y = x and (a or z) and b", "a and b"), ("f('ab')", "f('a b')")],
)
def test_a_change_by_upstream_is_not_blamed_on_the_author(source, match):
    message = refusal(source + "\n", edit("replace", match=match, code="new()"))
    assert message.splitlines()[-1].startswith("If upstream changed")


@pytest.mark.parametrize(
    ("source", "match", "shown"),
    [
        ("a:\n\tb = 1\n", "    b = 1", r"'\tb = 1'"),
        ("a = 1  \nb = 2\n", "a = 1\nb = 2", "'a = 1  '"),
        ("a\nb\u00a0= 2\n", "b = 2", r"'b\xa0= 2'"),
    ],
)
def test_text_that_differs_invisibly_is_shown(source, match, shown):
    change = edit("replace_text", file="acme/a.txt", match=match, code="c", count=1)
    assert f"the file has {shown}" in refusal({"acme/a.txt": source}, change)
