"""The quick look for undefined names skips unchanged functions, and misses nothing."""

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
    ],
)
def test_the_result_is_that_of_reading_the_whole_file(old, new, undefined, monkeypatch):
    quick = problems(old, new)
    monkeypatch.setattr(soundness, "surely_adds_no_unknown_name", lambda *_: False)
    assert list(map(str, quick)) == list(map(str, problems(old, new)))
    assert [problem.name for problem in quick] == undefined


def test_an_unchanged_function_is_not_read(monkeypatch):
    monkeypatch.delattr(soundness, "names_in")
    assert problems(TOP + READER, f"{TOP}x = 1\n{READER}") == []
