"""The keys that keep an edit off code that upstream changed, or that only looks the same."""

from hashlib import sha256

import pytest

from tests.support.specs import edit, mended, outcome, refusal, run, undefined_in

BRANCHES = "flush()\nif a:\n    flush()\nelif b:\n    flush()\nelse:\n    flush()\n"


@pytest.mark.parametrize(
    ("nested_in", "line"), [([], 0), (["if a:"], 2), (["elif b:"], 4), (["if a:", "else:"], 6)]
)
def test_nested_in_chooses_one_block(nested_in, line):
    lines = BRANCHES.splitlines(keepends=True)
    lines[line] = lines[line].replace("flush", "sync")
    change = edit("replace", nested_in=nested_in, match="flush()", code="sync()")
    assert mended(BRANCHES, change) == "".join(lines)


@pytest.mark.parametrize(
    ("source", "change", "message"),
    [
        ("if a:\n    f()\n", edit("delete", nested_in=[], match="f()"), "scope's own body"),
        (
            "if a:\n    if b:\n        f()\n",
            edit("delete", nested_in=["if a:"], match="f()"),
            "directly in `if a:`",
        ),
        ("@a\ndef f(): pass\n", edit("delete", exact=True, match="def f(): pass"), "a decorator"),
        ("def f() -> a: 1\n", edit("delete", exact=True, match="def f(): 1"), "a return type"),
        (
            "f(a, 1)\n",
            edit("add_item", part="arguments", match="f($$$)", positional=1, code="dim=0"),
            "positional arguments is 2, and not 1",
        ),
        (
            "f(a, 8, 0)\n",
            edit("change_item", part="arguments", match="f($$$)", position=1, item="0", code="1"),
            "at position 1",
        ),
    ],
)
def test_a_lookalike_is_refused(source, change, message):
    assert message in refusal(source, change, head=undefined_in(source))


def test_position_chooses_among_equal_items():
    change = edit("change_item", part="arguments", match="f($$$)", position=1, item="0", code="1")
    assert mended("f(0, 0, 0)\n", change) == "f(0, 1, 0)\n"


@pytest.mark.parametrize("line", ["wait: 50", "max_wait: 5", "  wait: 5", "# wait: 5"])
def test_whole_lines_does_not_match_part_of_a_line(line):
    change = edit("replace_text", match="wait: 5", code="wait: 9", count=1, whole_lines=True)
    assert outcome(f"{line}\n", change) == "failed"


@pytest.mark.parametrize("text", [b"%s", b"a\r\n%s\r\nb", b"\xef\xbb\xbf%s\n"])
def test_whole_lines_knows_every_start_and_end_of_a_line(text):
    change = edit("replace_text", match="x = 5", code="x = 9", count=1, whole_lines=True)
    assert mended(text % b"x = 5", change) == text % b"x = 9"


def test_a_file_is_deleted_only_with_the_expected_content():
    change = edit("delete_file", sha256=sha256(b"x = 1\n").hexdigest())
    assert run("x = 1\n", change)[1] == {}
    assert sha256(b"x = 2\n").hexdigest() in refusal("x = 2\n", change)


@pytest.mark.parametrize(
    ("keys", "names"),
    [({"after": "a"}, "a, b, c"), ({"before": "a"}, "b, a, c"), ({"after": "gone"}, "a, c, b")],
)
def test_an_imported_name_goes_beside_its_neighbour(keys, names):
    change = edit("add_import", code="from m import b", **keys)
    assert mended("from m import a, c\n", change) == f"from m import {names}\n"


def test_an_import_goes_under_a_header():
    change = edit("add_import", within="if TYPING:", code="from m import b")
    assert mended("if TYPING:\n    from m import a\n", change).endswith("    from m import a, b\n")
    assert outcome("from m import a\n", change) == "failed"
