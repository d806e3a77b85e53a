"""Two versions of a file differ where their code or comments do, and not in their layout."""

import pytest

from wheelmend.rebasing.delta import Delta

SAME = {
    "quotes": ("a = 'x'\n", 'a = "x"\n'),
    "a wrapped call": ("f(a, b)\n", "f(\n    a,\n    b,\n)\n"),
    "a block on one line": ("if a: b\n", "if a:\n    b\n"),
    "blank lines": ("a\nb\n", "\na\n\n\nb\n"),
}
DIFFERENT = {
    "a method": ("class A:\n  def f(s): 1\n", "class A:\n  def f(s): 2\n", {"A.f"}),
    "an inner function": ("def f():\n  def g(): 1\n", "def f():\n  def g(): 2\n", {"f"}),
    "a decorator": ("@a\ndef f(): 1\n", "@b\ndef f(): 1\n", {"f"}),
    "indentation": ("if a:\n  b\n  c\n", "if a:\n  b\nc\n", {""}),
    "another branch": ("if a:\n  b\n  c\n", "if a:\n  b\nelse:\n  c\n", {""}),
    "order": ("def f():\n  a\n  b\n", "def f():\n  b\n  a\n", {"f"}),
    "a guard": ("match a:\n  case 1: b\n", "match a:\n  case 1 if c: b\n", {""}),
    "a line that two statements share": ("f(\n1); b\n", "f(\n2); b\n", {""}),
    "the first comment": ("# a\nb\n", "# c\nb\n", {""}),
    "the last comment": ("b\n# a", "b\n# c", {""}),
    "code that does not parse": ("a(\n", "a( \n", {""}),
}


@pytest.mark.parametrize(("old", "new"), SAME.values(), ids=SAME)
def test_layout_counts_only_outside_python(old, new):
    assert not Delta.between("a.py", old.encode(), new.encode())
    assert Delta.between("a.txt", old.encode(), new.encode())


@pytest.mark.parametrize(("old", "new", "scopes"), DIFFERENT.values(), ids=DIFFERENT)
def test_a_difference_is_found_in_its_definition(old, new, scopes):
    assert Delta.between("a.py", old.encode(), new.encode()).scopes == scopes


def test_an_empty_file_differs_from_none():
    assert Delta.between("a.py", None, b"")
