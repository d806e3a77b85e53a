import pytest

from wheelmend.capturing.changes import Changes
from wheelmend.capturing.whitespace import split_whitespace

CASES = {
    "trailing spaces beside a change": (
        b"a = 1 \nb = 2\n",
        b"a = 1\nb = 3\n",
        b"a = 1 \nb = 3\n",
        [1],
    ),
    "a blank line": (b"a = 1\nb = 2\n", b"a = 1\n\nb = 2\n", None, [2]),
    "a wrapped call": (b"f(a,b)\n", b"f(\n    a, b\n)\n", None, [1]),
    "line endings": (b"a = 1\r\nb = 2\r\n", b"a = 1\nb = 3\n", b"a = 1\r\nb = 3\r\n", [1]),
    "the last line break": (b"a = 1", b"a = 1\n", None, [1]),
    "a line below the last": (b"a = 1", b"a = 1\nb = 2\n", b"a = 1\nb = 2\n", []),
    "an indent that means something": (
        b"if a:\n b\n c\n",
        b"if a:\n b\nc\n",
        b"if a:\n b\nc\n",
        [],
    ),
    "a space that ends a line of a string": (
        b'a = """b \n"""\n',
        b'a = """b\n"""\n',
        b'a = """b\n"""\n',
        [],
    ),
    "a space in a string": (b"a = ','\n", b"a = ', '\n", b"a = ', '\n", []),
}


@pytest.mark.parametrize(("old", "new", "rest", "lines"), CASES.values(), ids=CASES)
def test_changes_of_whitespace_alone_are_split_off(old, new, rest, lines):
    changes, found = split_whitespace(Changes({"a.py": new}), {"a.py": old})
    assert changes.files.get("a.py") == rest
    assert found.get("a.py", []) == lines


def test_an_indent_outside_python_is_a_change():
    changes = Changes({"a.yaml": b"a:\nb: 1\n"})
    assert split_whitespace(changes, {"a.yaml": b"a:\n  b: 1\n"}) == (changes, {})
