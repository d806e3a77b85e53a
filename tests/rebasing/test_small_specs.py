"""A rebase adds about as much to a spec as really changed."""

import pytest

from tests.support.specs import edit

FIRST, LAST = "def first():\n    return 1\n", "def last():\n    return 9\n"
NEW = "def new():\n    return 5\n"
OURS = "def ours(a):\n" + "".join(f"    a += {number}\n" for number in range(20)) + "    return a\n"


def module(*definitions):
    return "\n\n".join(definitions)


@pytest.mark.parametrize(
    "resolved",
    [(FIRST, OURS, NEW, LAST), (FIRST, NEW, OURS, LAST)],
    ids=["above upstream's", "below upstream's"],
)
def test_a_function_between_an_insertions_neighbours_costs_no_second_copy(project, resolved):
    project.releases(module(FIRST, LAST), module(FIRST, NEW, LAST.replace("9", "7")))
    project.patch(
        edit("insert", between=["def first(): $$$", "def last(): $$$"], code=OURS),
        edit("replace", file="acme/core.py", match="return 9", code="return 8"),
    )
    before = project.files("1.0")
    project.rebase(status=1)
    (project.work / "acme/core.py").write_text(module(*resolved).replace("return 9", "return 7"))
    project.resume()
    assert project.spec().count("a += 19") == 1
    assert "def new" not in project.spec()
    assert project.core("2.0") == module(*resolved).replace("return 9", "return 7")
    assert project.files("1.0") == before


def test_an_anchor_that_upstream_changed_gets_a_second_one(project):
    old = "def run(a):\n    a = abs(a)\n    b = 1\n    c = 2\n    return a + b + c\n"
    project.releases(old, old.replace("a = abs(a)", "a = int(a)").replace("b = 1", "b = 3"))
    project.patch(edit("insert", scope="run", after="a = abs(a)", code="print('ours')"))
    resolved = old.replace("a = abs(a)", "a = int(a)\n    print('ours')").replace("b = 1", "b = 3")
    assert project.results() == ["merged"]
    assert project.spec().count("[[edit]]") == 1
    assert 'after = ["a = abs(a)", "a = int($$$)"]' in project.spec()
    assert project.core("2.0") == resolved


@pytest.mark.parametrize(
    ("addition", "path"),
    [
        (edit("put_file", file="acme/ours.py", content=OURS), "acme/ours.py"),
        (edit("put_file", file="acme/ours.txt", content=OURS), "acme/ours.txt"),
        (edit("insert", at="end", code=OURS), "acme/core.py"),
    ],
    ids=["a module", "a text file", "a long function"],
)
def test_one_changed_line_of_added_code_is_a_small_edit_on_the_one_copy(project, addition, path):
    project.releases(module(FIRST, LAST), module(FIRST.replace("1", "5"), LAST))
    project.patch(addition, edit("replace", match="return 1", code="return 2"))
    before = project.files("1.0")
    project.rebase(status=1)
    core = project.work / "acme/core.py"
    core.write_text(before["acme/core.py"].decode())
    resolved = (project.work / path).read_text().replace("a += 7", "a -= 7")
    (project.work / path).write_text(resolved)
    assert [row["result"] for row in project.resume()["edits"]] == ["merged", "merged"]
    assert b"".join(project.folder().values()).count(b"a += 19") == 1
    assert project.files("2.0")[path].decode() == resolved
    assert project.files("1.0") == before
