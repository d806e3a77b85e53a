"""What the merge refuses. Each case is: base, ours, theirs, and words from the reason."""

import pytest

from tests.merging.support import body, merge
from wheelmend.formats.markers import Labels, marked, sides, upstream_side
from wheelmend.merging.drafts import finished, from_markers
from wheelmend.merging.duplicates import is_indented_twice
from wheelmend.merging.entries import module_of

SAME_CODE = "changed the same code"
SAME_PLACE = "at the same place"

STATEMENTS = {
    "one value": (["a = 1"], ["a = 2"], ["a = 3"], SAME_CODE),
    "two statements at one place": (["f()"], ["f()", "g()"], ["f()", "h()"], SAME_PLACE),
    "two arguments at one place": (["f(a)"], ["f(a, b)"], ["f(a, c)"], SAME_CODE),
    "an argument after a new star": (["f(a)"], ["f(a, b)"], ["f(*c)"], SAME_CODE),
    "two items at one place": (["a = [1]"], ["a = [1, 2]"], ["a = [1, 3]"], SAME_CODE),
    "one keyword with two values": (["f(a)"], ["f(a, x=1)"], ["f(a, x=2)"], SAME_CODE),
    "both ends of a comparison": (["f(a < b)"], ["f(a + 1 < b)"], ["f(a < b - 1)"], SAME_CODE),
    "another call": (["a = f(b)"], ["a = f(b, x=1)"], ["c = f(b)", "a = g(c)"], ""),
    "await and the callee": (["a = f(b)"], ["a = g(b)"], ["a = await f(b)"], SAME_CODE),
    "two ends of a version": (["a = (2, 0)"], ["a = (3, 0)"], ["a = (2, 3)"], SAME_CODE),
    "another method, and an argument": (["a.f(b)"], ["a.f(b, x=1)"], ["a.g(b)"], SAME_CODE),
    "a callee that is still used": (
        ["b = f(a)", "b = g(b)"],
        ["b = f(a, x=1)", "b = g(b)"],
        ["b = g(a)", "b = f(b)"],
        SAME_CODE,
    ),
    "one wrapper, outside and inside": (["a = f(b)"], ["a = g(f(b))"], ["a = f(g(b))"], SAME_CODE),
    "swapped values of a conditional": (
        ["return f(a) if b else g(a)"],
        ["return f(a, x=1) if b else g(a)"],
        ["return g(a) if not b else f(a)"],
        SAME_CODE,
    ),
    "swapped calls": (
        ["if a:", "    return f(b)", "return f(c)"],
        ["if a:", "    return f(b, x=1)", "return f(c)"],
        ["if not a:", "    return f(c)", "return f(b)"],
        "at another place",
    ),
    "swapped branches, and a negated test": (
        ["if a:", "    f()", "else:", "    g()"],
        ["if not a:", "    f()", "else:", "    g()"],
        ["if a:", "    g()", "else:", "    f()"],
        "swapped these branches",
    ),
    "code that is now in two branches, which differ": (
        ["a = f(b, c)"],
        ["a = f(b, c, x=1)"],
        ["if d:", "    a = f(b, c, y=1)", "else:", "    a = f(b, c)"],
        SAME_CODE,
    ),
    "a continue in a new inner loop": (
        ["for x in a:", "    f(x)", "    g(x)", "    h(x)"],
        ["for x in a:", "    f(x)", "    if x:", "        continue", "    g(x)", "    h(x)"],
        ["for x in a:", "    for _ in b:", "        f(x)", "        g(x)", "    h(x)"],
        SAME_CODE,
    ),
    "one line of a string": (["f('a b')"], ["f('A b')"], ["f('a B')"], SAME_CODE),
    "one comment": (["f()  # a"], ["f()  # b"], ["f()  # c"], SAME_CODE),
    "one comment line": (["# a", "f()"], ["# b", "f()"], ["# c", "f()"], ""),
    "an edit in deleted code": (["f(a)", "g()"], ["f(a, 1)", "g()"], ["g()"], "upstream removed"),
    "a deletion of edited code": (["f(a)", "g()"], ["g()"], ["f(a, 1)", "g()"], "patch removes"),
    "an insertion in deleted code": (
        ["f(a)", "f(b)", "g()"],
        ["f(a)", "h()", "f(b)", "g()"],
        ["g()"],
        "upstream removed",
    ),
    "an insertion at the edge of a new block": (
        ["f(a)"],
        ["f(a)", "g()"],
        ["with b:", "    f(a)"],
        SAME_CODE,
    ),
    "an insertion after a new return": (["f(a)"], ["f(a)", "g()"], ["return f(a)"], SAME_CODE),
    "code that is now in two branches": (
        ["f(a, b)"],
        ["f(a, b, 1)"],
        ["if c:", "    f(a, b)", "else:", "    g()", "    f(a, b)"],
        SAME_CODE,
    ),
    "one statement at two places": (
        ["f(a)", "g(b)"],
        ["c += 1", "f(a, 1)", "g(b)"],
        ["f(a)", "g(b, 2)", "c += 1"],
        "another place",
    ),
    "one statement, made from another and added": (
        ["f(a)", "return f(a, b, c)"],
        ["f(a)", "return f(a, b, d)"],
        ["return f(a, b, d)", "f(a)", "return f(a,  b, c)"],
        "another place",
    ),
    "a statement that would stand twice in a row": (
        ["f('a')", "g(b)"],
        ['f("a")', "g(c)"],
        ["f('a')", 'f("a")', "g(b)"],
        SAME_CODE,
    ),
    "one line of a docstring at two places": (
        ['"""A', "B", "C", '"""'],
        ['"""A', "new", "B", "C", '"""'],
        ['"""Z', "B", "new", "C", '"""'],
        SAME_CODE,
    ),
    "an edit in deleted code, beside a shared change": (
        ["f(a, b)", "g()"],
        ["f(a, b, c)", "return h(d, e)"],
        ["return h(d, e)"],
        SAME_CODE,
    ),
    "upstream indented it": (
        ["f(a)", "g(b)"],
        ["f(a, 1)", "h('''", "''')", "g(b)"],
        ["with c:", "    f(a)", "    g(b)"],
        SAME_CODE,
    ),
    "upstream took the block away": (
        ["with c:", "    f(a)", "    g(b)"],
        ["with c:", "    f(a, 1)", "    g(b)"],
        ["f(a)", "g(b)"],
        SAME_CODE,
    ),
    "upstream indented what we delete": (
        ["f(a)", "g(b)"],
        ["g(b)"],
        ["if c:", "    f(a)", "    g(b)"],
        SAME_CODE,
    ),
    "upstream moved a statement": (
        ["f(a)", "g(b)", "h(c)"],
        ["f(a, 1)", "g(b)", "h(c)"],
        ["g(b)", "h(c)", "f(a)"],
        "upstream removed",
    ),
    "upstream moved what we delete": (
        ["f(a)", "g(b)", "h(c)"],
        ["g(b, 1)", "h(c)"],
        ["g(b)", "h(c)", "f(a)"],
        "upstream moved code",
    ),
    "upstream deleted what we move": (
        ["f(a)", "g(b)", "h(c)"],
        ["g(b)", "h(c)", "f(a)"],
        ["g(b, 1)", "h(c)"],
        "the patch moves",
    ),
    "nothing left of a block": (["f(a)", "g(b)"], ["f(a)"], ["g(b)"], ""),
    "a renamed variable": (
        ["x = f()", "g()", "h()"],
        ["x = f()", "g()", "h(x)"],
        ["y = f()", "g()", "h()"],
        "`x` is used here",
    ),
}

LOAD = "def load(path, mode):\n    data = open(path, mode).read()\n    return data.strip()\n"
CLASS = "class A:\n    def old(self):\n        pass\n\n    def run(self):\n        pass\n"

MODULES = {
    "an import that is gone": (
        "import os\n\na = 1\n",
        "import os\n\na = os.sep\n",
        "\na = 1\n",
        "`os` is used here",
    ),
    "an import that we removed": (
        "import os\n\na = 1\n",
        "b = 1\n\na = 1\n",
        "import os\n\na = os.sep\n",
        "`os` is used here",
    ),
    "each side removes one of two imports": (
        "import os\n\na = 1\n\nimport os, re\ndef f():\n    return os.sep\n",
        "\na = 1\n\nimport os, re\ndef f():\n    return os.sep\n",
        "import os\n\na = 1\n\nimport re\ndef f():\n    return os.sep\n",
        "`os` is used here",
    ),
    "the module of an import, and its name": (
        "from collections import Iterable\n",
        "from collections.abc import Iterable\n",
        "from collections import abc\n",
        SAME_CODE,
    ),
    "the name of an import, and its module": (
        "from m import a\n",
        "from m import b\n",
        "from n import a\n",
        SAME_CODE,
    ),
    "a name for an import that now has another module": (
        "from m import a\n",
        "from m import a, b\n",
        "from n import a\n",
        "`n` may not have that name",
    ),
    "a renamed parameter that hid a builtin": (
        "def f(type, b):\n    return b(type)\n",
        "def f(type, b):\n    return b(type, name=type)\n",
        "def f(kind, b):\n    return b(kind)\n",
        "the local `type`",
    ),
    "one function with two bodies, of which ours is used first": (
        LOAD,
        f"def f():\n    return 1\nX = f()\n{LOAD}",
        f"{LOAD}def f():\n    return 2\n",
        "both define `f`",
    ),
    "one value for two members of an enum": (
        "from enum import Enum\nclass A(Enum):\n    X = 1\n",
        "from enum import Enum\nclass A(Enum):\n    X = 1\n    Y = 2\n",
        "from enum import Enum\nclass A(Enum):\n    X = 1\n    Z = 2\n",
        "have the same value",
    ),
    "a setting that another class has": (
        "class Reader:\n    size = 1\n    mode = 'r'\n",
        "class Reader:\n    size = 2\n    mode = 'r'\n",
        "class Writer:\n    size = 1\n    mode = 'w'\n",
        SAME_CODE,
    ),
    "a method that is gone": (
        CLASS,
        CLASS + "        self.old()\n",
        CLASS.replace("old", "new"),
        "`self` has no attribute `old`",
    ),
    "one function with two bodies": (
        LOAD,
        f"def f():\n    return 1\n{LOAD}",
        f"{LOAD}def f():\n    return 2\n",
        "`f` has two meanings",
    ),
    "one variable with two values": (LOAD, f"X = 1\n{LOAD}", f"{LOAD}X = 2\n", "both define `X`"),
    "one variable with two values of several lines": (
        LOAD,
        f"X = [\n    1,\n]\n{LOAD}",
        f"{LOAD}X = [\n    2,\n]\n",
        "both define `X`",
    ),
    "one variable at one place": ("a = 1\n", "a = 1\nX = 1\n", "a = 1\nX = 2\n", ""),
    "one key with two values": (
        "x = {\n    1: 1,\n}\n",
        "x = {\n    2: 2,\n    1: 1,\n}\n",
        "x = {\n    1: 1,\n    2: 3,\n}\n",
        "the same item",
    ),
    "one keyword with two values": (
        "dict(\n    a=1,\n)\n",
        "dict(\n    b=2,\n    a=1,\n)\n",
        "dict(\n    a=1,\n    b=3,\n)\n",
        "does not compile",
    ),
    "a parameter that we pass by position": (
        "def f(a):\n    pass\nf(1)\n",
        "def f(a, b=0):\n    pass\nf(1, 2)\n",
        "def f(a, c=0):\n    pass\nf(1)\n",
        SAME_CODE,
    ),
    "two candidates for a rename": (
        LOAD,
        LOAD.replace("mode):", "mode='r'):"),
        LOAD.replace("load", "one") + LOAD.replace("load", "two"),
        SAME_CODE,
    ),
    "a file that does not parse": ("a = (\nb\n", "c = (\nb\n", "a = (\nd\n", SAME_CODE),
}


@pytest.mark.parametrize("case", STATEMENTS)
def test_statements_conflict(case):
    *versions, words = STATEMENTS[case]
    _, reasons = merge(*(body(*lines) for lines in versions))
    assert words in reasons[0]
    assert all("upstream moved code" in reason for reason in reasons[1:])  # at its new place


@pytest.mark.parametrize("case", MODULES)
def test_declarations_conflict(case):
    *versions, words = MODULES[case]
    _, reasons = merge(*versions)
    assert len(reasons) == 1
    assert words in reasons[0]


def test_markers_enclose_a_whole_statement_as_each_side_wrote_it():
    call = "dict(\n    a={},\n    b={},\n    c={},\n)\n"
    base, ours, theirs = call.format(0, 0, 0), call.format(1, 1, 0), call.format(0, 2, 2)
    merged, _ = merge(f"x = 1\n{base}", f"x = 1\n{ours}", f"x = 1\n{theirs}")
    assert merged == "x = 1\n" + marked(base, ours, theirs, Labels())


def test_keeping_both_sides_of_two_appended_calls_compiles():
    base, call = "print(0)\n", "print(\n    {},\n    end='',\n)\n"
    merged, _ = merge(base, base + call.format(1), base + call.format(2))
    assert merged == base + marked("", call.format(1), call.format(2), Labels())


def test_an_argument_inside_a_rewritten_with_stays_on_the_patchs_side():
    base = ["with a(b):", "    f(c, d)"]
    ours = ["with a(b):", "    f(c, d, npu=1)"]
    theirs = ["try:", "    with e(), g():", "        f(c, d)", "finally:", "    h()"]
    merged, _ = merge(*(body(*lines) for lines in (base, ours, theirs)))
    assert b"npu=1" in b"".join(sides(merged.encode(), "ours"))
    assert upstream_side(merged.encode()).decode() == body(*theirs)


def test_gits_markers_are_widened_to_whole_statements():
    text = "a = 1\nf(\n" + marked("    0,\n", "    1,\n", "    2,\n", Labels()) + ")\nb = 1\n"
    widened = finished(from_markers(text, "why"), Labels(), like=b"").content.decode()
    calls = (f"f(\n    {number},\n)\n" for number in range(3))
    assert widened == "a = 1\n" + marked(*calls, Labels()) + "b = 1\n"


def test_other_files_get_only_the_line_merge():
    assert merge("a\n\nb\n", "A\n\nb\n", "a\n\nB\n", path="x.txt") == ("A\n\nB\n", [])
    assert merge("a\nb\n", "A\nb\n", "a\nB\n", path="x.txt")[1]


@pytest.mark.parametrize(
    ("merged", "is_right"),
    [
        (["if c:", "    f(a)", "    g(b)"], True),
        (["if c:", "    if c:", "        f(a)", "    g(b)"], False),
    ],
)
def test_what_both_sides_indented_may_not_be_so_twice(merged, is_right):
    side = ["if c:", "    f(a)", "    g(b)"]
    modules = [module_of(body(*lines)) for lines in (["f(a)"], side, side, merged)]
    assert is_indented_twice(*modules) != is_right
