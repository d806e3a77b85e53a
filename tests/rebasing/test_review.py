"""The review puts the riskiest place first, and shows what each side changed there."""

import pytest

from tests.support.specs import edit, text

CORE = text("""
    def apart(a):
        print(a)
        b = 1
        c = 2
        return b + c


    def tangled(a):
        limit = 1
        b = 1
        c = 2
        return b + c
    """)


@pytest.fixture
def project(project):
    project.releases(
        CORE, CORE.replace("print(a)", "print(a, a)").replace("limit = 1", "limit = 0")
    )
    project.patch(
        edit("replace", scope="apart", match="return b + c", code="return b - c"),
        edit("replace", scope="tangled", match="return b + c", code="return b / limit"),
    )
    return project


def test_a_name_that_both_sides_use_ranks_a_function_first(project):
    first, second = project.rebase()["review"]
    assert (first["reason"], first["why"]) == (
        "upstream changed `tangled`",
        "both sides use `limit`",
    )
    assert first["upstream_change"] == "- limit = 1\n+ limit = 0"
    assert first["patch_change"] == "- return b + c\n+ return b / limit"
    assert (second["reason"], second["why"]) == ("upstream changed `apart`", "")


def test_the_text_has_the_changes_side_by_side(project):
    lines = project.run("rebase", "acme", "--version", "2.0").stdout.splitlines()
    assert "+ limit = 0 | + return b / limit" in [" ".join(line.split()) for line in lines]


def test_the_markdown_has_them_in_two_cells_after_the_patches(project):
    report = project.run("upgrade", "--markdown").stdout
    parts = ["| fix |", "tangled", "```diff\n- limit = 1", "</td><td", "b / limit", "apart"]
    assert sorted(parts, key=report.index) == parts


def test_a_value_that_may_now_be_none_is_for_the_review(project):
    old = "def name() -> str:\n    return 'a'\n\n\ndef run():\n    return 1\n"
    project.release("3.0", old)
    project.release("4.0", old.replace("-> str", "-> 'str | None'"))
    project.patch(edit("replace", match="return 1", code="return name().upper()"), versions="==3.0")
    (item,) = project.rebase(to="4.0")["review"]
    assert item["reason"].startswith("line 6: the type checker has a new doubt")
