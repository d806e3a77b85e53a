"""What the merge settles within one file. Each case is: base, ours, theirs, result."""

import ast

import pytest

from tests.merging.support import body, merge

STATEMENTS = {
    "neighbouring statements": (
        ["a = 1", "b = 1"],
        ["a = 2", "b = 1"],
        ["a = 1", "b = 2"],
        ["a = 2", "b = 2"],
    ),
    "an insertion beside an edit": (
        ["a = f(1)"],
        ["g()", "a = f(1)"],
        ["a = f(2)"],
        ["g()", "a = f(2)"],
    ),
    "different arguments": (["f(a, b)"], ["f(c, b)"], ["f(a, d)"], ["f(c, d)"]),
    "one value for two arguments": (["f(a, b)"], ["f(a, c)"], ["f(c, b)"], ["f(c, c)"]),
    "arguments that repeat": (["f(1, 0)"], ["f(0, 0)"], ["f(1, 1)"], ["f(0, 1)"]),
    "a wrapped argument, and a new one": (["f(a)"], ["f(a, b)"], ["f(g(a))"], ["f(g(a), b)"]),
    "new keywords": (["f(a)"], ["f(a, x=1)"], ["f(a, y=2)"], ["f(a, y=2, x=1)"]),
    "first keywords": (["f()"], ["f(x=1)"], ["f(y=2)"], ["f(y=2, x=1)"]),
    "reordered keywords": (["f(x=1, y=2)"], ["f(x=3, y=2)"], ["f(y=2, x=1)"], ["f(y=2, x=3)"]),
    "a renamed callee": (["f(a, b)"], ["f(a, b, x=1)"], ["g(a, b)"], ["g(a, b, x=1)"]),
    "a wrapped call": (["a = f(b)"], ["a = f(b, x=1)"], ["a = g(f(b))"], ["a = g(f(b, x=1))"]),
    "items of a list": (["a = [1, 2]"], ["a = [0, 1, 2]"], ["a = [1, 2, 3]"], ["a = [0, 1, 2, 3]"]),
    "a tuple of one": (["a = (1, 2, 3)"], ["a = (1, 2)"], ["a = (2, 3)"], ["a = (2,)"]),
    "keys of a dict": (
        ["a = {'x': 1, **b}"],
        ["a = {'x': 2, **b, 'y': 1}"],
        ["a = {'x': 1, **b, 'z': 1}"],
        ["a = {'x': 2, **b, 'z': 1, 'y': 1}"],
    ),
    "operands of and": (
        ["return a and b"],
        ["return (c or d) and b"],
        ["return a and b and e"],
        ["return (c or d) and b and e"],
    ),
    "an annotation and a value": (["x = f(1)"], ["x = f(2)"], ["x: int = f(1)"], ["x: int = f(2)"]),
    "a reformat keeps its layout": (
        ["f('x', b, y=(c))"],
        ["f('x', d, y=(c), z=1)"],
        ["f(", '    "x",', "    b,", "    y=c,", ")"],
        ["f(", '    "x",', "    d,", "    y=c,", "    z=1,", ")"],
    ),
    "joined strings": (
        ["f('x'", "  'y', a)"],
        ["f('x'", "  'y', b)"],
        ['f("xy", a)'],
        ['f("xy", b)'],
    ),
    "text that is not ASCII": (
        ["f('é', a, b)"],
        ["f('é', c, b)"],
        ["f('é', a, d)"],
        ["f('é', c, d)"],
    ),
    "pieces of a string": (
        ["f(", "    'one '", "    'two'", ")"],
        ["f(", "    'ONE '", "    'two'", ")"],
        ["f(", "    'one '", "    'TWO'", ")"],
        ["f(", "    'ONE '", "    'TWO'", ")"],
    ),
    "lines of a docstring": (
        ['"""Run it.', "a: one", '"""'],
        ['"""Run it now.', "a: one", '"""'],
        ['"""Run it.', "a: first", '"""'],
        ['"""Run it now.', "a: first", '"""'],
    ),
    "the indentation of a line of a docstring": (
        ['"""Run it.', "a:", "one", '"""'],
        ['"""Run it.', "a:", "    one", '"""'],
        ['"""Run it.', "b:", "one", '"""'],
        ['"""Run it.', "b:", "    one", '"""'],
    ),
    "a docstring that upstream unindented": (
        ['"""', "    Run it.", "    a: one", "    b: two", '"""'],
        ['"""', "    Run it now.", "    a: one", "    b: two", '"""'],
        ['"""', "Run it.", "a: one", "b: second", '"""'],
        ['"""', "Run it now.", "a: one", "b: second", '"""'],
    ),
    "the same change, and more": (
        ["f()"],
        ["f()", "g(a)"],
        ["f()", "g(a)", "h()"],
        ["f()", "g(a)", "h()"],
    ),
    "the same change, with our comment": (
        ["f()"],
        ["f()", "g(a)  # why"],
        ["f()", "# how", "g(a)"],
        ["f()", "# how", "g(a)  # why"],
    ),
    "a comment and a value": (["a = 1"], ["a = 1  # why"], ["a = 2"], ["a = 2  # why"]),
    "comments on items": (
        ["f(", "    a,  # first", ")"],
        ["f(", "    a,  # first", "    # ours", "    x=1,", ")"],
        ["f(", "    a,  # first", "    y=2,  # theirs", ")"],
        ["f(", "    a,  # first", "    y=2,  # theirs", "    # ours", "    x=1,", ")"],
    ),
    "a header and its block": (
        ["if a:", "    f()"],
        ["if a and b:", "    f()"],
        ["if a:", "    f(c)"],
        ["if a and b:", "    f(c)"],
    ),
    "headers that upstream swapped": (
        ["if a.x:", "    f(b, c, d)", "if a.y:", "    g(b, c, d)"],
        ["if a.x:", "    f(b, c, e)", "if a.y:", "    g(b, c, d)"],
        ["if a.y:", "    f(b, c, d)", "if a.x:", "    g(b, c, d)"],
        ["if a.y:", "    f(b, c, e)", "if a.x:", "    g(b, c, d)"],
    ),
    "a new first branch": (
        ["if a.x:", "    f(a, b)"],
        ["if a.x or c:", "    f(a, b)"],
        ["if d:", "    g()", "elif a.x:", "    f(a, b)"],
        ["if d:", "    g()", "elif a.x or c:", "    f(a, b)"],
    ),
    "a block on one line": (
        ["if a: f(b); g()"],
        ["if a: f(c); g()"],
        ["if a:", "    f(b)", "    g(d)"],
        ["if a:", "    f(c)", "    g(d)"],
    ),
    "a case": (
        ["match a:", "    case 1:", "        f(b)"],
        ["match a:", "    case 1:", "        f(c)"],
        ["match a:", "    case 1 | 2:", "        f(b)"],
        ["match a:", "    case 1 | 2:", "        f(c)"],
    ),
    "upstream wrapped what we edit": (
        ["if a:", "    f(b, c)"],
        ["if a and e:", "    f(b, c)"],
        ["if d:", "    if a:", "        f(b, c)"],
        ["if d:", "    if a and e:", "        f(b, c)"],
    ),
    "we wrapped what upstream edits": (
        ["f(a)", "g(b)"],
        ["try:", "    f(a)", "finally:", "    h()", "g(b)"],
        ["f(a, 1)", "g(b)"],
        ["try:", "    f(a, 1)", "finally:", "    h()", "g(b)"],
    ),
    "we wrapped a loop that upstream shortened, above a comment that it rewrapped": (
        ["for n in a:", "    f(n)", "    g(n)", "# one two", "h()"],
        ["if b:", "    for n in a:", "        f(n)", "        g(n)", "# one two", "h()"],
        ["for n in a:", "    f(n)", "# one", "# two", "h()"],
        ["if b:", "    for n in a:", "        f(n)", "# one", "# two", "h()"],
    ),
}

ONE = "def one(x):\n    return x + 1\n"
TWO = "def two():\n    pass\n"
SIX = "def six():\n    return 6\n"
LOAD = "def load(path, mode):\n    data = open(path, mode).read()\n    return data.strip()\n"

MODULES = {
    "names of one import": (
        "from m import b\n",
        "from m import a, b, c\n",
        "from m import b, d\n",
        "from m import a, b, c, d\n",
    ),
    "a key for a dict that upstream copied, where git puts it into the copy": (
        "A = {\n    1: 1,\n    2: 2,\n}\n",
        "A = {\n    1: 1,\n    2: 2,\n    3: 3,\n}\n",
        "A = {\n    2:  2,\n}\nB = {\n    3: 3,\n    1: 1,\n    2: 2,\n}\n",
        "A = {\n    2:  2,\n    3: 3,\n}\nB = {\n    3: 3,\n    1: 1,\n    2: 2,\n}\n",
    ),
    "new imports": (
        "import a\n",
        "import a\nimport b\n",
        "import a\nimport c\n",
        "import a\nimport b\nimport c\n",
    ),
    "an import that upstream dropped": (
        "import a\nfrom m import b\n",
        "import a\nfrom m import b, c\n",
        "import a\n",
        "import a\nfrom m import c\n",
    ),
    "__all__": (
        "from m import *\n__all__ = ['a']\n",
        "from m import *\n__all__ = ['a', 'c']\n",
        "from m import *\n__all__ = ['a', 'b']\n",
        "from m import *\n__all__ = ['a', 'b', 'c']\n",
    ),
    "new functions": (ONE, f"{ONE}\n\n{TWO}", f"{ONE}\n\n{SIX}", f"{ONE}\n\n{SIX}\n\n{TWO}"),
    "new fields, those without a default first": (
        "class A:\n    a: int\n",
        "class A:\n    a: int\n    b: int\n",
        "class A:\n    a: int\n    c: int = 0\n",
        "class A:\n    a: int\n    b: int\n    c: int = 0\n",
    ),
    "parameters": (
        "def f(a, b=1, *, c): pass\n",
        "def f(a, b=2, *, c, d=0): pass\n",
        "def f(a: int, b=1, *, c, e=0) -> None: pass\n",
        "def f(a: int, b=2, *, c, e=0, d=0) -> None: pass\n",
    ),
    "new parameters with defaults": (
        "def f(a):\n    pass\n",
        "def f(a, b=1):\n    pass\n",
        "def f(a, c=2):\n    pass\n",
        "def f(a, c=2, b=1):\n    pass\n",
    ),
    "a decorator and a signature": (
        "def f(a):\n    pass\n",
        "@staticmethod\ndef f(a):\n    pass\n",
        "def f(a, b):\n    pass\n",
        "@staticmethod\ndef f(a, b):\n    pass\n",
    ),
    "a renamed function": (
        LOAD,
        LOAD.replace("mode):", "mode='r'):"),
        LOAD.replace("load", "read_all"),
        LOAD.replace("load", "read_all").replace("mode):", "mode='r'):"),
    ),
    "a moved function": (
        f"{ONE}\n\n{TWO}\n\n{LOAD}",
        f"{ONE.replace('1', '2')}\n\n{TWO}\n\n{LOAD}",
        f"{TWO}\n\n{LOAD}\n\n{ONE}",
        f"{TWO}\n\n{LOAD}\n\n{ONE.replace('1', '2')}",
    ),
    "one function, added at two places": (
        LOAD,
        f"{TWO}\n\n{LOAD}",
        f"{LOAD}\n\n{TWO}",
        f"{LOAD}\n\n{TWO}",
    ),
    "one import, added at two places": (
        "import a\nimport b\n",
        "import a\nimport b\nimport c\n",
        "import c\nimport a\nimport b\n",
        "import c\nimport a\nimport b\n",
    ),
    "one keyword, added at two places": (
        "dict(\n    a=1,\n    b=2,\n)\n",
        "dict(\n    c=3,\n    a=1,\n    b=2,\n)\n",
        "dict(\n    a=1,\n    b=2,\n    c=3,\n)\n",
        "dict(\n    a=1,\n    b=2,\n    c=3,\n)\n",
    ),
    "another width of indentation": (
        "if a:\n  b = 1\n  c = 1\n",
        "if a:\n  b = 2\n  d = 1\n  c = 1\n",
        "if a:\n    b = 1\n    c = 1\n",
        "if a:\n    b = 2\n    d = 1\n    c = 1\n",
    ),
}


@pytest.mark.parametrize("case", STATEMENTS)
def test_statements_merge(case):
    base, ours, theirs, expected = (body(*lines) for lines in STATEMENTS[case])
    assert merge(base, ours, theirs) == (expected, [])


@pytest.mark.parametrize("case", MODULES)
def test_declarations_merge(case):
    base, ours, theirs, expected = MODULES[case]
    assert merge(base, ours, theirs) == (expected, [])


def test_the_result_has_upstreams_line_endings_and_byte_order_mark():
    theirs = "\ufeffa = 1\r\nb = 2\r\n".encode()
    assert merge("a = 1\nb = 1\n", "a = 2\nb = 1\n", theirs) == ("\ufeffa = 2\r\nb = 2\r\n", [])


UNUSUAL = """\
  # indented
from . import (a as b,)
from m import *
@(b)
@b.c(
    1)  # why
class A(): x = ...; y = (); z: int
async def f(p, /, q=(1), *r: int, s=lambda t, *u: (t), **v) -> (int):
    global w
    async with (p as w, q): pass
    try: del r[1:2, ::3]
    except (b) as e: raise e from None
    else: w = {**v, (1): [*r], 2: {i for i in r if i}}
    finally:
        # under
        print(f"{p!r:>{q}}#", (i for i in r), \\
            sep=(s), **v)
    match p:
        # first
        case [1, *_] | {"a": None} if q: return sum(i for i in r)
        case A(x=1): w = p if q else not (p and (q or s))
"""


@pytest.mark.parametrize("number", range(1, UNUSUAL.count("\n")))
def test_unusual_syntax_merges_with_a_reformat(number):
    lines = UNUSUAL.splitlines()
    if "#" in lines[number] or lines[number].endswith("\\"):
        lines[number] = lines[number].replace("# ", "# ours ").replace("sep", "end")
    else:
        lines[number] += "  # ours"
    ours = "\n".join(lines).encode() + b"\n"
    theirs = UNUSUAL.replace(", ", ",  ").replace(": ", ":  ").encode()
    merged, conflicts = merge(UNUSUAL.encode(), ours, theirs)
    assert not conflicts
    assert ast.dump(ast.parse(merged)) == ast.dump(ast.parse(ours))
    assert merged.count("# ours") == ours.count(b"# ours")


def test_a_clean_line_merge_keeps_its_bytes():
    merged = merge(b"a = 1\r\n\nb = 1", b"a = 2\r\n\nb = 1", b"a = 1\r\n\nb = 2")
    assert merged == ("a = 2\r\n\nb = 2", [])


def test_one_removal_among_repeated_statements_is_made_once():
    """A diff may count the `g()` above the removed code, or the one below, as part of it."""
    above, below = ["f(1)", "g()", "f(2)"], ["f(4)", "g()", "f(5)", "g()", "f(6)"]
    base = [*above, "g()", "f(3)", "g()", *below]
    ours = [*above, "g()", *below[:1], "h()", *below[1:]]
    theirs = ["h(0)", *above[2:], "g()", *below]
    expected = ["h(0)", *above[2:], "g()", *below[:1], "h()", *below[1:]]
    reformatted = [line.replace("(", "( ") for line in theirs]
    merged, reasons = merge(body(*base), body(*ours), body(*reformatted))
    assert (merged.replace("( ", "("), reasons) == (body(*expected), [])
