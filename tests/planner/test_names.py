"""The quick check of an edited file skips unchanged functions, and misses nothing."""

import fileinput
import inspect
import random
import sched
import shlex

import pytest

from wheelmend.planner import soundness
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
def test_the_result_is_that_of_reading_the_whole_file(old, new, undefined, monkeypatch):
    quick = problems(old, new)
    monkeypatch.setattr(soundness, "excerpts_of", lambda *_: None)
    assert list(map(str, quick)) == list(map(str, problems(old, new)))
    assert [problem.name for problem in quick] == undefined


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
def test_the_text_of_a_function_alone_does_not_make_it_unchanged(old, new, kind, monkeypatch):
    quick = problems(old, new)
    monkeypatch.setattr(soundness, "excerpts_of", lambda *_: None)
    assert list(map(str, quick)) == list(map(str, problems(old, new)))
    assert [problem.kind for problem in quick] == [kind]


def test_random_changes_to_real_modules_give_the_same_problems_either_way(monkeypatch):
    chance = random.Random(1)
    pairs = []
    for module in (shlex, sched, fileinput):
        lines = inspect.getsource(module).splitlines(keepends=True)
        for _ in range(40):
            changed, row = list(lines), chance.randrange(len(lines))
            changed[row : row + chance.randrange(2)] = chance.sample(lines, chance.randrange(2))
            pairs.append(("".join(lines), "".join(changed)))
    quick = [list(map(str, problems(*pair))) for pair in pairs]
    monkeypatch.setattr(soundness, "excerpts_of", lambda *_: None)
    assert quick == [list(map(str, problems(*pair))) for pair in pairs]
    assert 20 < sum(map(bool, quick)) < 100


def test_an_unchanged_function_is_not_read(monkeypatch):
    monkeypatch.delattr(soundness, "_compile")
    assert problems(TOP + READER, f"{TOP}x = 1\n{READER}") == []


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
