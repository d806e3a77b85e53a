"""An edit must not leave a name undefined, also in code that it did not touch."""

import ast

import pytest

from wheelmend.analysis.names import attribute_uses, attributes_defined
from wheelmend.planner.soundness import problems_in

READER = """\
def reader(x):
    y: "Hint" = x
    z = helper(y)
    return z
"""
TOP = "from a import helper\nfrom b import Hint\n"
SETTER = "def setter():\n    global helper\n    x = 1\n    helper = x\n"
BROKEN = "def broken():\n    x = 1\n    y = 2\n    return missing\n"
FOR_TYPING = "from typing import TYPE_CHECKING\nHint = 1\nif TYPE_CHECKING:\n    import helper\n"
METHOD = "    def f():\n        x = 1\n        y = 2\n        return __class__\n"


def problems(old, new):
    return problems_in("a.py", old.encode(), new.encode())


@pytest.mark.parametrize(
    ("old", "new", "undefined"),
    [
        (TOP + READER, f"{TOP}x = 1\n{READER}", []),
        (f"import c\n{TOP}{READER}", TOP + READER, []),
        (TOP + READER, f"from b import Hint\n{READER}", ["helper"]),
        (TOP + READER, f"from a import helper\n{READER}", ["Hint"]),
        (TOP + READER, f"{TOP}{READER}del helper\n", ["helper"]),
        (TOP + READER, f"from b import Hint\nhelper: int\n{READER}", ["helper"]),
        (f"from a import *\n{READER}", f"from a import Hint\n{READER}", []),
        (
            f"if a:\n  helper = Hint = 1\n{READER}",
            f"def a():\n  helper = 1\nHint = 1\n{READER}",
            ["helper"],
        ),
        (f"Hint = 1\n{SETTER}{READER}", f"Hint = 1\n{READER}", ["helper"]),
        (f"Hint = 1\n{SETTER}{READER}", f"Hint = 1\n{SETTER}{READER}helper()\n", []),
        (BROKEN, f"x = 1\n{BROKEN}", []),
        (f"class A:\n{METHOD}", f"if True:\n{METHOD}", ["__class__"]),
        (TOP + READER, TOP + READER + BROKEN, ["missing"]),
        (f"missing\n{TOP}{READER}", f"missing\nx = 1\n{TOP}{READER}", []),
        (f"missing\n{TOP}{READER}", f"missing\nfrom b import Hint\n{READER}", ["helper"]),
        (f"missing\n{TOP}{READER}", f"missing\n{TOP}{READER}def f():\n    missing\n", ["missing"]),
        (f"{FOR_TYPING}import helper\n{READER}", FOR_TYPING + READER, ["helper"]),
        (f"{FOR_TYPING}else:\n    helper = 1\n{READER}", FOR_TYPING + READER, ["helper"]),
        (f"{FOR_TYPING}else: helper = 1\n{READER}", FOR_TYPING + READER, ["helper"]),
        (READER.replace("helper", "len"), f"del len\n{READER.replace('helper', 'len')}", ["len"]),
        (FOR_TYPING + SETTER + READER, FOR_TYPING + READER, ["helper"]),
        (f"{FOR_TYPING}helper = 1\n{READER}", f"{FOR_TYPING}helper: int\n{READER}", ["helper"]),
    ],
)
def test_a_name_that_loses_its_binding_is_undefined(old, new, undefined):
    assert [problem.name for problem in problems(old, new)] == undefined


DOCUMENTED = 'def f():\n    """Text."""\n    x = 1\n    return x\n'
ACCENTED = "def f():\n    x = 1\n    y = 'é'\n    return y\n"


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        (DOCUMENTED, f'x = """\n{DOCUMENTED}"""\n', "syntax_error"),
        (DOCUMENTED, f"{DOCUMENTED}\n    await x\n", "syntax_error"),
        (DOCUMENTED, f"{DOCUMENTED}\n    global x\n", "syntax_error"),
        (DOCUMENTED, DOCUMENTED + DOCUMENTED, "redefined_name"),
        (DOCUMENTED, f"{DOCUMENTED}from a import f\n", "redefined_name"),
        (ACCENTED, f"# coding: ascii\n{ACCENTED}", "syntax_error"),
    ],
)
def test_the_text_of_a_function_alone_does_not_make_it_unchanged(old, new, kind):
    assert [problem.kind for problem in problems(old, new)] == [kind]


TYPING = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from a import helper\n"
POSTPONED = f"from __future__ import annotations\n{TYPING}"


@pytest.mark.parametrize(
    ("top", "code", "undefined"),
    [
        (TYPING, "helper()", ["helper"]),
        (TYPING, "def f(x):\n    return isinstance(x, helper)", ["helper"]),
        (TYPING, "def f(x: helper): ...", ["helper"]),
        (TYPING, "class A:\n    x: helper", ["helper"]),
        (POSTPONED, "def f(x: int = helper): ...", ["helper"]),
        (TYPING, "helper()\nfrom a import helper", ["helper"]),
        (TYPING, "if TYPE_CHECKING:\n    Alias = int\nx = Alias", ["Alias"]),
        (TYPING, "def f():\n    if TYPE_CHECKING:\n        import b\n    return b", ["b"]),
        (TYPING, "Base = helper if TYPE_CHECKING else object", []),
        (TYPING, "def f():\n    if TYPE_CHECKING:\n        helper()", []),
        (TYPING, "def f(x: 'helper'): ...", []),
        (TYPING, "def f():\n    x: helper = 1", []),
        (TYPING, "def f():\n    from a import helper\n    helper()", []),
        (TYPING, "def f(helper):\n    helper()", []),
        (TYPING, "__all__ = ['helper']", []),
        (POSTPONED, "def f(x: list[helper]) -> helper: ...", []),
        (f"{TYPING}else:\n    helper = object\n", "helper()", []),
        (f"{TYPING}from b import *\n", "helper()", []),
    ],
)
def test_an_import_for_the_type_checker_is_not_there_at_run_time(top, code, undefined):
    found = problems(top, f"{top}{code}\n")
    assert [problem.name for problem in found] == undefined
    assert all("only under `if TYPE_CHECKING`" in problem.hint for problem in found)


def test_an_import_cannot_move_under_type_checking_while_old_code_needs_it():
    (problem,) = problems(TOP + READER, f"{TYPING}from b import Hint\n{READER}")
    assert (problem.kind, problem.name) == ("undefined_name", "helper")
    moved_hint = TYPING.replace("a import helper", "b import Hint") + "from a import helper\n"
    assert problems(TOP + READER, moved_hint + READER) == []


LARGEST = "def largest(x):\n    y = list(x)\n    y.sort()\n    return max(y)\n"


@pytest.mark.parametrize(
    ("new", "shadowed"),
    [
        (f"from numpy import max\n{LARGEST}", ["max"]),
        (f"{LARGEST}def list(): ...\n", ["list"]),
        (LARGEST.replace("(x):", "(x, max=3):"), ["max"]),
        (LARGEST.replace("    y.sort", "    max = 3\n    y.sort"), ["max"]),
        (f"from numpy import min\n{LARGEST}min(1)\n", []),
        (f"{LARGEST}def other(max): return max\n", []),
        (f"{LARGEST}class A:\n    def max(self): ...\n", []),
        (f"try:\n    from fast import max\nexcept ImportError:\n    pass\n{LARGEST}", []),
    ],
)
def test_a_new_name_must_not_hide_a_builtin_that_old_code_uses(new, shadowed):
    found = problems(LARGEST, new)
    assert [(one.kind, one.name) for one in found] == [("redefined_name", n) for n in shadowed]


RUNNER = ast.parse("""\
LIMIT = 1
class Runner:
    size: int
    def load(self, path):
        self.model, local = self.read(path), "self.text"
        other.cache = path.parent.name
""")


def test_attributes_are_defined_outside_functions_and_on_self():
    assert attributes_defined(RUNNER) == {"LIMIT", "Runner", "size", "load", "model"}


def test_attributes_are_used_where_they_are_read():
    assert set(attribute_uses(RUNNER)) == {
        ("self", "read", 5),
        ("path", "parent", 6),
        ("", "name", 6),
    }
