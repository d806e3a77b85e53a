"""A failed edit says what went wrong, and where, in fields that a program can read."""

import pytest

from tests.support.specs import FILE, edit, run

SOURCE = """\
import os

class Pool:
    def fill(self):
        load(path, size=1)
        wait()
        wait()
"""
FILL = "Pool.fill"
ARGUMENTS = {"scope": FILL, "part": "arguments", "match": "load($$$)"}


def problem_of(change, **options):
    (problem,) = run(SOURCE, change, **options)[0].problems
    return problem


@pytest.mark.parametrize(
    ("op", "keys", "expected"),
    [
        ("delete", {"scope": "Pool.fil", "match": "wait()"}, ("no_such_scope", "Pool.fil", 4)),
        ("delete", {"scope": "Other", "match": "wait()"}, ("no_such_scope", "Other", None)),
        ("delete", {"scope": FILL, "match": "load(path, size=2)"}, ("unproven", FILL, 5)),
        ("replace", {"scope": FILL, "match": "load(path)", "code": "a()"}, ("no_match", FILL, 5)),
        ("delete", {"match": "wait()"}, ("wrong_count", None, 6)),
        ("delete", {"match": "load($$$)", "follows": "wait()"}, ("no_match", None, 5)),
        ("insert", {"after": "load($$$)", "depth": 0, "code": "a()"}, ("no_match", None, 5)),
        (
            "insert",
            {"after": ["load($$$)", "import os"], "count": 2, "code": "wait()"},
            ("half_applied", None, 5),
        ),
        ("move", {"scope": FILL, "match": "wait()", "at": "start"}, ("wrong_count", FILL, 6)),
        ("add_item", {**ARGUMENTS, "code": "size=2"}, ("does_not_fit", FILL, 5)),
        ("change_item", {**ARGUMENTS, "item": "mode", "code": "mode=1"}, ("no_match", FILL, 5)),
        ("remove_item", {**ARGUMENTS, "item": "sizes"}, ("unproven", FILL, 5)),
        ("add_import", {"code": "from a import Pool"}, ("does_not_fit", None, None)),
        ("replace_text", {"match": "wait", "code": "go", "count": 1}, ("wrong_count", None, 6)),
        ("replace_text", {"match": "stop", "code": "go", "count": 1}, ("no_match", None, None)),
        ("put_file", {"content": "new\n"}, ("does_not_fit", None, None)),
    ],
)
def test_gives_the_kind_the_scope_and_the_line(op, keys, expected):
    problem = problem_of(edit(op, **keys))
    assert (problem.kind, problem.scope, problem.line) == expected
    assert problem.path == FILE
    assert problem.where.count(FILE) == 1


@pytest.mark.parametrize(
    ("op", "keys", "kind"),
    [("delete", {"match": "wait()"}, "no_such_file"), ("delete_file", {}, "unproven")],
)
def test_names_a_missing_file(op, keys, kind):
    problem = problem_of(edit(op, file="acme/gone.py", **keys))
    assert (problem.kind, problem.path) == (kind, "acme/gone.py")


def test_a_backport_names_the_other_release_and_its_file():
    change = edit("backport", from_version="2.0", from_file="acme/gone.py")
    problem = problem_of(change, releases={"2.0": SOURCE})
    assert (problem.kind, problem.path) == ("no_such_file", "acme/gone.py")
    assert problem.subject == "release 2.0"
